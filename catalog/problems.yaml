# What counts as wrong, by kind, in the form of a kind's `problems` in the config file.
# Keep a rule's own `where` to indexed paths: every new revision is tested against it, and only those that pass
# have their documents opened.

Agent:
  # assisted-service, agent_controller.go: `validated`, `connected` and `requirementsMet`. A failing entry of
  # `validationsInfo` decides nothing, as some validations only advise and others can be ignored.
  host-blocked:
    description: The host is not ready to be installed.
    report: blocked-hosts
    where:
      status:
        debugInfo:
          state:
            notIn: [
              discovering, discovering-unbound, disconnected-unbound, disabled, disabled-unbound, binding, unbinding,
              unbinding-pending-user-action, reclaiming, reclaiming-rebooting, resetting, preparing-for-installation,
              preparing-successful, installing, installing-in-progress, installing-pending-user-action, installed,
              added-to-existing-cluster, error, cancelled,
            ]
        progress: {currentStage: {ne: Done}}
        conditions: {none: {type: {eq: Installed}, status: {eq: "True"}}}
    unless: &being-deleted {metadata: {deletionTimestamp: {exists: true}}}
    cases:
      - description: The host is disconnected.
        where:
          spec: &bound {clusterDeploymentName: {name: {exists: true, ne: ""}}}
          _or:
            - status: {debugInfo: {state: {eq: disconnected}}}
            - status: {conditions: {some: {type: {eq: Connected}, status: {eq: "False"}}}}
        since: status.conditions[?(@.type=="Connected" && @.status=="False")].lastTransitionTime
        message:
          - status.conditions[?(@.type=="Connected" && @.status=="False")].message
          - status.debugInfo.stateInfo
      - description: The host fails a validation.
        where:
          _or:
            - status: {debugInfo: {state: {in: [insufficient, insufficient-unbound, pending-for-input]}}}
            - status: {conditions: {some: {type: {eq: Validated}, status: {eq: "False"}}}}
        since: status.conditions[?(@.type=="Validated" && @.status=="False")].lastTransitionTime
        message:
          - status.conditions[?(@.type=="Validated" && @.status=="False")].message
          - status.debugInfo.stateInfo
      - description: The host is not approved.
        where: {spec: {<<: *bound, approved: {eq: false}}}
        since: &unmet-since status.conditions[?(@.type=="RequirementsMet" && @.status=="False")].lastTransitionTime
        message: &unmet-message status.conditions[?(@.type=="RequirementsMet" && @.status=="False")].message
      - where:
          spec: *bound
          status: {conditions: {some: {type: {eq: RequirementsMet}, status: {eq: "False"}}}}
        since: *unmet-since
        message: [*unmet-message, status.debugInfo.stateInfo]

  # assisted-service, internal/host/config.go: the default timeouts, which count from the last new progress message.
  host-stuck:
    description: The installation has made no progress for longer than its stage allows.
    report: stuck-installs
    where:
      status:
        progress: {currentStage: {notIn: [Done, Failed]}}
        conditions: {none: {type: {eq: Installed}, status: {eq: "True"}}}
        debugInfo:
          _or:
            - state: {in: [installing, installing-in-progress, installing-pending-user-action]}
            # Old releases of the installer do not write the state.
            - state: {exists: false}
    unless:
      _or:
        - *being-deleted
        - &install-failed {status: {conditions: {some: {type: {eq: Installed}, reason: {eq: InstallationFailed}}}}}
    since: [status.progress.stageUpdateTime, status.progress.stageStartTime]
    message: [status.progress.progressInfo, status.debugInfo.stateInfo]
    cases:
      - description: The installation waits for a person.
        where: {status: {debugInfo: {state: {eq: installing-pending-user-action}}}}
        since: []
        message: status.debugInfo.stateInfo
      - where: {status: {progress: {currentStage: {in: [Starting installation, Writing image to disk]}}}}
        for: 30m
      - where:
          status:
            progress: {currentStage: {eq: Rebooting}}
            _not: &single-node
              bootstrap: {eq: true}
              progress: {progressStages: {none: {eq: Waiting for control plane}}}
        for: 40m
      - where: {status: {progress: {currentStage: {eq: Rebooting}}, _and: [*single-node]}}
        for: 80m
      - where: {status: {progress: {currentStage: {eq: Copying registry data to disk}}}}
        for: 90m
      - where: {status: {progress: {currentStage: {eq: Waiting for ignition}}}}
        for: 24h
      - where:
          status:
            progress:
              currentStage:
                exists: true
                notIn: [
                  "", Starting installation, Writing image to disk, Rebooting, Copying registry data to disk,
                  Waiting for ignition,
                ]
        for: 60m

  # assisted-service, internal/host/host.go: a host that fails keeps its stage and all its times, so nothing in it
  # says when that was.
  host-failed:
    description: The installation failed.
    report: stuck-installs
    where:
      status: {debugInfo: {_or: [{state: {eq: error}}, {state: {exists: false}}]}}
    message:
      - status.debugInfo.stateInfo
      - status.conditions[?(@.type=="Installed" && @.reason=="InstallationFailed")].message
      - status.progress.progressInfo
    cases:
      - where: {_or: [{status: {debugInfo: {state: {eq: error}}}}, *install-failed]}

AgentClusterInstall:
  # assisted-service, clusterdeployments_controller.go: `clusterFailed`.
  install-failed:
    description: The cluster's installation failed.
    where:
      _or:
        - status: {conditions: {some: {type: {eq: Failed}, status: {eq: "True"}}}}
        - status: {conditions: {some: {type: {eq: Completed}, reason: {eq: InstallationFailed}}}}
        - status: {debugInfo: {state: {eq: error}}}
    unless: *being-deleted
    since: status.conditions[?(@.type=="Failed" && @.status=="True")].lastTransitionTime
    message:
      - status.conditions[?(@.type=="Failed" && @.status=="True")].message
      - status.conditions[?(@.type=="Completed" && @.reason=="InstallationFailed")].message
      - status.debugInfo.stateInfo

ClusterDeployment:
  # Hive, clusterprovisions.go and clusterinstalls.go. An agent install that succeeds has ProvisionStopped too.
  install-failed:
    description: Hive could not install the cluster.
    where: {spec: {installed: {eq: false}}}
    unless:
      _or:
        - *being-deleted
        # Hive only copies what the AgentClusterInstall says.
        - install: {_exists: true}
        - status: {conditions: {some: {type: {eq: ClusterInstallCompleted}, status: {eq: "True"}}}}
    message:
      - status.conditions[?(@.type=="ProvisionFailed" && @.status=="True")].message
      - status.conditions[?(@.type=="ProvisionStopped" && @.status=="True")].message
    cases:
      - where: {status: {conditions: {some: {type: {eq: ProvisionStopped}, status: {eq: "True"}}}}}
        since: status.conditions[?(@.type=="ProvisionStopped")].lastTransitionTime
      # Without a limit on its attempts Hive never stops, and clears this only when one succeeds.
      - where: {status: {conditions: {some: {type: {eq: ProvisionFailed}, status: {eq: "True"}}}}}
        since: status.conditions[?(@.type=="ProvisionFailed")].lastTransitionTime
        for: 2h

  # Hive, unreachable_controller.go, which tries hibernating clusters too.
  cluster-unavailable:
    description: Hive cannot reach the cluster.
    where:
      spec: {installed: {eq: true}}
      status: {conditions: {some: {type: {eq: Unreachable}, status: {eq: "True"}}}}
    unless:
      _or:
        - *being-deleted
        - &hibernating {spec: {powerState: {eq: Hibernating}}}
    since: status.conditions[?(@.type=="Unreachable")].lastTransitionTime
    message: status.conditions[?(@.type=="Unreachable")].message

ManagedCluster:
  # Open Cluster Management, pkg/registration/hub/lease/controller.go.
  cluster-unavailable:
    description: The hub has lost contact with the cluster.
    where:
      status: {conditions: {some: {type: {eq: ManagedClusterConditionAvailable}, status: {in: ["False", Unknown]}}}}
    unless:
      _or:
        - *being-deleted
        - clusterDeployments: {some: *hibernating}
        # The lease starts when the hub accepts a cluster, and so runs out while that is still being installed.
        - status:
            conditions:
              some: {type: {eq: HubAcceptedManagedCluster}}
              none: {type: {eq: ManagedClusterJoined}, status: {eq: "True"}}
    since: status.conditions[?(@.type=="ManagedClusterConditionAvailable")].lastTransitionTime
    message: status.conditions[?(@.type=="ManagedClusterConditionAvailable")].message

Cluster:
  # Cluster API, cluster_controller_status.go. v1beta2 has no phase Failed, and copies its provider's condition.
  cluster-failed:
    description: The cluster has failed.
    unless: *being-deleted
    cases:
      - where: &machine-or-cluster-failed
          status: {_or: [{phase: {eq: Failed}}, {failureReason: &given {exists: true, ne: ""}}, {failureMessage: *given}]}
        message: [status.failureMessage, status.failureReason]
      - where: {status: {conditions: {some: {type: {eq: InfrastructureReady}, status: {eq: "False"}, reason: {eq: Failed}}}}}
        since: status.conditions[?(@.type=="InfrastructureReady")].lastTransitionTime
        message: status.conditions[?(@.type=="InfrastructureReady")].message
      - where: {status: {conditions: {some: {type: {eq: Ready}, status: {eq: "False"}, severity: {eq: Error}}}}}
        since: status.conditions[?(@.type=="Ready")].lastTransitionTime
        message: status.conditions[?(@.type=="Ready")].message

  # Until its control plane has been up once, every new cluster fails the probe.
  cluster-unavailable:
    description: The cluster's API server does not answer.
    where:
      status:
        initialization: {controlPlaneInitialized: {eq: true}}
        conditions: {some: {type: {eq: RemoteConnectionProbe}, status: {eq: "False"}}}
    unless: {_or: [*being-deleted, *machine-or-cluster-failed]}
    for: 5m
    since: status.conditions[?(@.type=="RemoteConnectionProbe")].lastTransitionTime
    message: status.conditions[?(@.type=="RemoteConnectionProbe")].message

AzureMachine:
  # cluster-api-provider-azure, azuremachine_controller.go and azure/scope/machine.go.
  vm-failed:
    description: The VM has failed.
    report: machine-failures
    unless: &moved {metadata: {annotations: {key: clusterctl.cluster.x-k8s.io/delete-for-move, exists: true}}}
    cases:
      - where:
          status: {_or: [{vmState: {eq: Failed}}, {failureReason: *given}, {failureMessage: *given}]}
        since: status.conditions[?(@.type=="VMRunning" && @.status=="False")].lastTransitionTime
        message:
          - status.failureMessage
          - status.conditions[?(@.type=="VMRunning" && @.status=="False")].message
          - status.failureReason
      # What Azure refuses shows only in a condition, and the network interface comes before the VM. A VM that is
      # ready gets the same condition when Azure merely throttles a read.
      - where: &step-failed
          status:
            _or:
              - ready: {eq: false}
                conditions: {some: {status: {eq: "False"}, reason: {in: [Failed, VMProvisionFailed]}}}
              - conditions: {some: {type: {eq: BootstrapSucceeded}, status: {eq: "False"}, reason: {eq: Failed}}}
        since:
          - status.conditions[?(@.status=="False" && @.reason=="Failed")].lastTransitionTime
          - status.conditions[?(@.reason=="VMProvisionFailed")].lastTransitionTime
        message:
          - status.conditions[?(@.type!="Ready" && @.status=="False" && @.reason=="Failed")].message
          - status.conditions[?(@.status=="False" && @.reason=="Failed")].message
          - status.conditions[?(@.reason=="VMProvisionFailed")].message
      - where: {machine: *machine-or-cluster-failed}
        message: [machine.status.failureMessage, machine.status.failureReason]

  # The bootstrap extension is off by default, and a VM that never joins is then ready. The ten minutes are those
  # that Cluster API's health checks give a node to start.
  vm-without-node:
    description: The VM runs, but its Machine has no node.
    report: vms-without-node
    where: {status: {vmState: {eq: Succeeded}, failureReason: {exists: false}}}
    unless: {_or: [*being-deleted, *moved, *step-failed]}
    cases:
      # Old releases misspell the condition's type.
      - description: Bootstrapping has not succeeded.
        where:
          status:
            conditions:
              some:
                type: {in: [BootstrapSucceeded, BoostrapSucceeded]}
                status: {eq: "False"}
                reason: {eq: BootstrapFailed}
        since: status.conditions[?(@.reason=="BootstrapFailed")].lastTransitionTime
        message: status.conditions[?(@.reason=="BootstrapFailed")].message
      - description: The VM runs, but is not ready.
        where: {status: {ready: {eq: false}}}
        for: 20m
        since: ['status.conditions[?(@.type=="VMRunning")].lastTransitionTime', metadata.creationTimestamp]
        message: status.conditions[?(@.type=="BootstrapSucceeded" && @.status=="False")].message
      - where:
          status: {ready: {eq: true}}
          _not: {machine: {status: {nodeRef: {name: {exists: true}}}}}
        for: 10m
        since:
          - status.conditions[?(@.type=="Ready")].lastTransitionTime
          - status.conditions[?(@.type=="VMRunning")].lastTransitionTime
          - metadata.creationTimestamp
        message: machine.status.conditions[?(@.type=="NodeHealthy" && @.status!="True")].message
      # A Machine whose Node is deleted keeps its `nodeRef`.
      - description: The VM's node has been deleted.
        where:
          machine: {status: {conditions: {some: {type: {eq: NodeHealthy}, reason: {in: [NodeDeleted, NodeNotFound]}}}}}
        since: machine.status.conditions[?(@.type=="NodeHealthy")].lastTransitionTime
        message: machine.status.conditions[?(@.type=="NodeHealthy")].message

AzureMachinePoolMachine:
  # cluster-api-provider-azure, azuremachinepoolmachine_controller.go: no condition tells of a failure, so nothing says
  # since when. Only releases before v1.20 write `failureReason`.
  vm-failed:
    description: The VM has failed.
    where:
      status: {_or: [{provisioningState: {eq: Failed}}, {failureReason: *given}, {failureMessage: *given}]}
    unless: *moved
    message:
      - status.failureMessage
      - status.conditions[?(@.reason=="BootstrapFailed")].message
      - status.failureReason

  # azure/scope/machinepoolmachine.go, `UpdateNodeStatus`. NodeHealthy is False from when the VM is first seen, so its
  # time includes the VM's creation.
  vm-without-node:
    description: The VM runs, but has no node.
    where: {status: {provisioningState: {eq: Succeeded}, failureReason: {exists: false}}}
    unless: {_or: [*being-deleted, *moved]}
    cases:
      - description: Bootstrapping has not succeeded.
        where:
          status:
            nodeRef: {name: {exists: false}}
            conditions: {some: {status: {eq: "False"}, reason: {eq: BootstrapFailed}}}
        since: status.conditions[?(@.reason=="BootstrapFailed")].lastTransitionTime
        message: status.conditions[?(@.reason=="BootstrapFailed")].message
      - where: {status: {nodeRef: {name: {exists: false}}, ready: {eq: false}}}
        for: 20m
        since: ['status.conditions[?(@.type=="NodeHealthy")].lastTransitionTime', metadata.creationTimestamp]
      - description: The VM's node has been deleted.
        where: {status: {conditions: {some: {type: {eq: NodeHealthy}, reason: {eq: NodeNotFound}}}}}
        since: status.conditions[?(@.type=="NodeHealthy")].lastTransitionTime

Policy:
  # governance-policy-propagator, common_status_update.go: a root policy repeats each replica's verdict, without
  # its time or its words.
  policy-violated:
    description: The cluster does not comply with the policy.
    report: policy-compliance
    where:
      spec: {disabled: {eq: false}}
      _or: [{isRoot: {eq: true}}, {status: {compliant: {eq: NonCompliant}}}]
    cases:
      - where: {isRoot: {eq: false}}
        reportedAs: root
        since: status.details[?(@.compliant=="NonCompliant")].history[0].lastTimestamp
        message:
          - status.details[?(@.compliant=="NonCompliant")].history[0].message
          - status.details[0].history[0].message
      - where: {isRoot: {eq: true}}
        clusters: status.status[?(@.compliant=="NonCompliant")].clustername

PolicyAutomation:
  # governance-policy-propagator, policyautomation_controller.go: after its one run, `once` becomes `disabled`.
  automation-spent:
    description: The automation is disabled while its policy is violated.
    report: automation-runs
    where:
      spec: {mode: {eq: disabled}}
      policy: {spec: {disabled: {eq: false}}, status: {compliant: {eq: NonCompliant}}}

OperatorResourceMapping:
  # turbonomic/orm, registry/orm.go: the state stays `ok` while entries fail, and no time in it means anything.
  mapping-broken:
    description: The controller cannot apply the mapping.
    report: orm-health
    cases:
      - where: {status: {state: {exists: true, notIn: [ok, ""]}}}
        message: [status.message, status.reason]
      - where: {status: {ownerValues: {some: {reason: *given}}}}
        message: ["status.ownerValues[?(@.reason)].message", "status.ownerValues[?(@.reason)].reason"]
