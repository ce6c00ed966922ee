kind: PolicyAutomation
group: policy.open-cluster-management.io
plural: policyautomations
singular: policyautomation
shortNames: [plca]
namespaced: true
version: v1beta1
statusSubresource: true
description: A rule that starts an Ansible job when clusters violate a Policy.
columns: []
fields:
  spec: object | Which policy to follow, and what to run when.
  spec.policyRef: string | Name of the root Policy, in the automation's own namespace.
  spec.mode: string | How often to run (once, everyEvent or disabled). After a run in once, the controller itself sets disabled.
  spec.eventHook: string | What triggers a run; noncompliant is the only choice.
  spec.delayAfterRunSeconds: int64 | In everyEvent mode, seconds after a run before the same cluster can trigger another; 0 if absent.
  spec.rescanAfter: string | Reserved; normally absent.
  spec.automationDef: object | The job to start.
  spec.automationDef.type: string | Sort of automation, usually AnsibleJob.
  spec.automationDef.name: string | The Ansible job template to launch.
  spec.automationDef.secret: string | Name of the Secret with the Ansible controller's address and token.
  spec.automationDef.extra_vars: json | Variables handed to the job. Values whose key names a secret are redacted.
  spec.automationDef.jobTtl: int64 | Seconds for which a finished Kubernetes Job is kept; 86400 if absent.
  spec.automationDef.policyViolationsLimit: int64 | How many clusters' violation details the job gets at most; 1000 if absent, and 0 for all.
  status: object | What the controller remembers between runs. The runs themselves are AnsibleJobs.
  status.clustersWithEvent: map of object | Clusters that triggered a run lately, by name. Written only in everyEvent mode; an entry goes once its cluster complies and the delay is over.
  status.clustersWithEvent.automationStartTime: string | When the last run for this cluster began, as RFC 3339 text.
  status.clustersWithEvent.eventTime: string | When the controller last noted a compliance event for this cluster, as RFC 3339 text.
