# The config file with which 0.1.0 wrote database.sql.gz, in two imports: on 1 and 2 March 2025.
kinds:
  - resource: machinedeployments.cluster.x-k8s.io
    indexed: [spec.replicas]
  - resource: machinesets.cluster.x-k8s.io
    name: WorkerSet
  - resource: events
  - resource: Machine
    relations:
      machineDeployment:
        target: machinedeployments.cluster.x-k8s.io
        by:
          - name: metadata.labels.pool
        reverse: {name: members}
