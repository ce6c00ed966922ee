kind: AnsibleJob
group: tower.ansible.com
plural: ansiblejobs
singular: ansiblejob
shortNames: []
namespaced: true
version: v1alpha1
statusSubresource: true
description: One run of an Ansible job or workflow template; the record of a PolicyAutomation having fired.
columns: []
fields:
  spec: object | What to run.
  spec.job_template_name: string | The job template to launch.
  spec.workflow_template_name: string | The workflow template to launch in place of a job template.
  spec.inventory: string | The Ansible inventory to run against.
  spec.extra_vars: json | Variables for the run; an automation adds target_clusters and the violations. Values whose key names a secret are redacted.
  spec.job_tags: string | Run only tasks with these tags, separated by commas.
  spec.skip_tags: string | Leave out tasks with these tags, separated by commas.
  spec.connection_secret: string | Name of the Secret with the Ansible controller's address and token.
  spec.tower_auth_secret: string | The earlier name of connection_secret.
  spec.job_ttl: int64 | Seconds for which the finished Kubernetes Job is kept.
  spec.request_timeout: int64 | Seconds allowed for each call to the Ansible controller.
  spec.runner_image: string | Container image of the pod that launches the run.
  spec.runner_version: string | Tag of that image.
  spec.runner_pull_policy: string | When that image is pulled, such as Always or IfNotPresent.
  status: json | The outcome, free-form. Its ansibleJobResult has status (such as successful or error), started, finished and elapsed (seconds), and error_message says why a job failed.
