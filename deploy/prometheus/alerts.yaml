# Example rules. docs/operations.md says what to do about each.
# Every replica reports the state of every source, so those rules aggregate over replicas.
groups:
  - name: fleetgraph
    rules:
      - alert: FleetgraphDown
        expr: absent(fleetgraph_database_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No gateway can be scraped.

      - alert: FleetgraphDatabaseDown
        expr: fleetgraph_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its database."

      - alert: FleetgraphKindStale
        expr: max by (source, kind) (fleetgraph_kind_state{state="STALE"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} of {{ $labels.source }} is behind its cluster."

      - alert: FleetgraphKindForbidden
        expr: max by (source, kind) (fleetgraph_kind_state{state="FORBIDDEN"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The gateway may not read {{ $labels.kind }} in {{ $labels.source }}."

      - alert: FleetgraphSyncSlow
        expr: max by (source, kind) (fleetgraph_kind_state{state="SYNCING"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The list of {{ $labels.kind }} in {{ $labels.source }} does not finish."

      - alert: FleetgraphRelisting
        expr: sum by (source, kind) (increase(fleetgraph_lists_total[1h])) > 6
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} of {{ $labels.source }} is listed again and again, which leaves gaps."

      - alert: FleetgraphWatchLag
        expr: histogram_quantile(0.95, sum by (le, source) (rate(fleetgraph_watch_lag_seconds_bucket[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Changes in {{ $labels.source }} take {{ $value | humanizeDuration }} to be stored."

      - alert: FleetgraphObjectsSetAside
        expr: max by (source, kind) (fleetgraph_objects_set_aside) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} objects of {{ $labels.kind }} in {{ $labels.source }} cannot be stored."

      - alert: FleetgraphRequestsFailing
        expr: |
          sum(rate(fleetgraph_request_duration_seconds_count{route=~"/graphql|/api/v1|/k8s", status=~"5..|429"}[5m]))
            / sum(rate(fleetgraph_request_duration_seconds_count{route=~"/graphql|/api/v1|/k8s"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail or are turned away."

      - alert: FleetgraphRequestsSlow
        expr: |
          histogram_quantile(0.95,
            sum by (le, route) (rate(fleetgraph_request_duration_seconds_bucket{route=~"/graphql|/api/v1|/k8s"}[5m]))) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One request in twenty to {{ $labels.route }} takes over {{ $value | humanizeDuration }}."

      - alert: FleetgraphDatabaseGrowing
        # Put the size of the database's disk in the place of 100 GB.
        expr: max(predict_linear(fleetgraph_database_size_bytes[1d], 14 * 86400)) > 100e9
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: At this rate the database outgrows its disk within two weeks.

      # A problem is what a rule in the catalog or the config file finds. Those of an imported source never end by
      # themselves, so they raise no alert.
      - alert: FleetgraphClustersDown
        expr: |
          max by (source, rule) (fleetgraph_problems{rule=~"cluster-unavailable|cluster-failed"}) > 0
            unless on (source) fleetgraph_kind_state{state="IMPORTED"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Clusters are unavailable or have failed in {{ $labels.source }}: {{ $value }} of {{ $labels.rule }}."

      - alert: FleetgraphInstallsFailing
        expr: |
          max by (source, rule) (fleetgraph_problems{rule=~"install-failed|host-failed|host-stuck"}) > 0
            unless on (source) fleetgraph_kind_state{state="IMPORTED"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Installations have failed or are stuck in {{ $labels.source }}: {{ $value }} of {{ $labels.rule }}."

      - alert: FleetgraphVMsFailing
        expr: |
          max by (source, rule) (fleetgraph_problems{rule=~"vm-failed|vm-without-node"}) > 0
            unless on (source) fleetgraph_kind_state{state="IMPORTED"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "VMs have failed or have no node in {{ $labels.source }}: {{ $value }} of {{ $labels.rule }}."

      - alert: FleetgraphPoliciesViolated
        expr: |
          max by (source, rule) (fleetgraph_problems{rule="policy-violated"}) > 0
            unless on (source) fleetgraph_kind_state{state="IMPORTED"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Policies are violated in {{ $labels.source }}: {{ $value }} of {{ $labels.rule }}."

      - alert: FleetgraphOtherProblems
        expr: |
          max by (source, rule) (fleetgraph_problems{
            rule!~"cluster-unavailable|cluster-failed",
            rule!~"install-failed|host-failed|host-stuck",
            rule!~"vm-failed|vm-without-node",
            rule!~"policy-violated"
          }) > 0
            unless on (source) fleetgraph_kind_state{state="IMPORTED"} == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Problems are open in {{ $labels.source }}: {{ $value }} of {{ $labels.rule }}."
