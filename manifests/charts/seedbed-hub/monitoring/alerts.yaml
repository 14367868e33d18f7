groups:
- name: seedbed
  rules:
  - alert: SeedbedHubDown
    expr: absent(seedbed_fleet_heartbeat_timestamp_seconds) or time() - max(seedbed_fleet_heartbeat_timestamp_seconds) > 120
    for: 3m
    labels: {severity: critical}
    annotations:
      summary: No Seedbed hub is leading
      runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedhubdown
  - alert: SeedbedSeedInvalid
    expr: max by (seed) (seedbed_seed_phase{phase="Invalid"}) == 1
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The hub cannot use its credential for Seed {{ $labels.seed }}
      runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedseedinvalid
  - alert: SeedbedSeedUnhealthy
    expr: max by (seed) (seedbed_seed_phase{phase="Unhealthy"}) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Seed {{ $labels.seed }} is unhealthy
      runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedseedunhealthy
  - alert: SeedbedSeedNotLinked
    expr: max by (seed) (seedbed_seed_condition{condition="Linked", status="false"}) == 1 and max by (seed) (seedbed_seed_phase{phase="Healthy"}) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Seed {{ $labels.seed }} has no link for users' connections
      runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedseednotlinked
  - alert: SeedbedCredentialExpiring
    expr: max by (seed) (seedbed_seed_credential_expiring) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The credential for Seed {{ $labels.seed }} has not been renewed
      runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedcredentialexpiring
  - alert: SeedbedSeedNearlyFull
    expr: max by (seed, resource) (seedbed_seed_free{resource=~"cpu|memory|pods"} / seedbed_seed_capacity) < 0.1
    for: 30m
    labels: {severity: info}
    annotations:
      summary: Seed {{ $labels.seed }} has under a tenth of its {{ $labels.resource }} free
      runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedseednearlyfull
  - alert: SeedbedWorkloadsWaiting
    expr: max by (reason) (seedbed_fleet_waiting_workloads{reason=~"NoSeedFits|NoRoom|SpokeRefused|BindingRefused|CopyRemains"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: Workloads are waiting, with the reason {{ $labels.reason }}
      runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedworkloadswaiting
  - alert: SeedbedSpokeErrors
    expr: sum by (seed) (rate(seedbed_spoke_errors_total{cause=~"throttled|server"}[5m])) > 0.2
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Calls to Seed {{ $labels.seed }} keep failing
      runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedspokeerrors
  - alert: SeedbedDispatchSlow
    expr: histogram_quantile(0.5, sum by (le) (rate(seedbed_dispatch_duration_seconds_bucket[10m]))) > 5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Most workloads take over 5 s to reach their spoke
      runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbeddispatchslow
  - alert: SeedbedFailoverHeld
    expr: max(seedbed_fleet_failover_held) == 1
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: Most Seeds are unreachable, so failover is held
      runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedfailoverheld
  - alert: SeedbedOrphans
    expr: max by (seed) (seedbed_seed_orphans) > 0
    for: 10m
    labels: {severity: info}
    annotations:
      summary: Seed {{ $labels.seed }} runs copies that the hub has no record of
      runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedorphans
