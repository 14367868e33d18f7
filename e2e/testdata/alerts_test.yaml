# For "promtool test rules". Each alert is quiet after 20 minutes, and fires after 65.
rule_files: [../../manifests/charts/seedbed-hub/monitoring/alerts.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'seedbed_fleet_heartbeat_timestamp_seconds', values: 0+60x50 3000x20}
  alert_rule_test:
  - {alertname: SeedbedHubDown, eval_time: 20m}
  - alertname: SeedbedHubDown
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: No Seedbed hub is leading
        runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedhubdown
- interval: 1m
  input_series:
  - {series: 'seedbed_seed_phase{seed="east", phase="Invalid"}', values: 0x50 1x20}
  alert_rule_test:
  - {alertname: SeedbedSeedInvalid, eval_time: 20m}
  - alertname: SeedbedSeedInvalid
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: critical, seed: east}
      exp_annotations:
        summary: The hub cannot use its credential for Seed east
        runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedseedinvalid
- interval: 1m
  input_series:
  - {series: 'seedbed_seed_phase{seed="east", phase="Unhealthy"}', values: 0x17 1x2 0x29 1x20}
  alert_rule_test:
  - {alertname: SeedbedSeedUnhealthy, eval_time: 20m}
  - alertname: SeedbedSeedUnhealthy
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: warning, seed: east}
      exp_annotations:
        summary: Seed east is unhealthy
        runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedseedunhealthy
- interval: 1m
  input_series:
  - {series: 'seedbed_seed_condition{seed="east", condition="Linked", status="false"}', values: 1x70}
  - {series: 'seedbed_seed_phase{seed="east", phase="Healthy"}', values: 0x40 1x30}
  alert_rule_test:
  - {alertname: SeedbedSeedNotLinked, eval_time: 20m}
  - alertname: SeedbedSeedNotLinked
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: warning, seed: east}
      exp_annotations:
        summary: Seed east has no link for users' connections
        runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedseednotlinked
- interval: 1m
  input_series:
  - {series: 'seedbed_seed_credential_expiring{seed="east"}', values: 0x50 1x20}
  alert_rule_test:
  - {alertname: SeedbedCredentialExpiring, eval_time: 20m}
  - alertname: SeedbedCredentialExpiring
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: warning, seed: east}
      exp_annotations:
        summary: The credential for Seed east has not been renewed
        runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedcredentialexpiring
- interval: 1m
  input_series:
  - {series: 'seedbed_seed_free{seed="east", resource="cpu"}', values: 50x25 5x45}
  - {series: 'seedbed_seed_capacity{seed="east", resource="cpu"}', values: 100x70}
  alert_rule_test:
  - {alertname: SeedbedSeedNearlyFull, eval_time: 20m}
  - alertname: SeedbedSeedNearlyFull
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: info, seed: east, resource: cpu}
      exp_annotations:
        summary: Seed east has under a tenth of its cpu free
        runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedseednearlyfull
- interval: 1m
  input_series:
  - {series: 'seedbed_fleet_waiting_workloads{reason="NoSeedFits"}', values: 3x70}
  - {series: 'seedbed_fleet_waiting_workloads{reason="OverQuota"}', values: 3x70}
  alert_rule_test:
  - {alertname: SeedbedWorkloadsWaiting, eval_time: 20m}
  - alertname: SeedbedWorkloadsWaiting
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: warning, reason: NoSeedFits}
      exp_annotations:
        summary: Workloads are waiting, with the reason NoSeedFits
        runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedworkloadswaiting
- interval: 1m
  input_series:
  - {series: 'seedbed_spoke_errors_total{seed="east", cause="server"}', values: 0+1x30 30+60x40}
  alert_rule_test:
  - {alertname: SeedbedSpokeErrors, eval_time: 20m}
  - alertname: SeedbedSpokeErrors
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: warning, seed: east}
      exp_annotations:
        summary: Calls to Seed east keep failing
        runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedspokeerrors
- interval: 1m
  input_series:
  - {series: 'seedbed_dispatch_duration_seconds_bucket{le="5"}', values: 0+10x25 250x45}
  - {series: 'seedbed_dispatch_duration_seconds_bucket{le="10"}', values: 0+10x70}
  - {series: 'seedbed_dispatch_duration_seconds_bucket{le="+Inf"}', values: 0+10x70}
  alert_rule_test:
  - {alertname: SeedbedDispatchSlow, eval_time: 20m}
  - alertname: SeedbedDispatchSlow
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: Most workloads take over 5 s to reach their spoke
        runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbeddispatchslow
- interval: 1m
  input_series:
  - {series: 'seedbed_fleet_failover_held', values: 0x50 1x20}
  alert_rule_test:
  - {alertname: SeedbedFailoverHeld, eval_time: 20m}
  - alertname: SeedbedFailoverHeld
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: Most Seeds are unreachable, so failover is held
        runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedfailoverheld
- interval: 1m
  input_series:
  - {series: 'seedbed_seed_orphans{seed="east"}', values: 0x50 1x20}
  alert_rule_test:
  - {alertname: SeedbedOrphans, eval_time: 20m}
  - alertname: SeedbedOrphans
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: info, seed: east}
      exp_annotations:
        summary: Seed east runs copies that the hub has no record of
        runbook_url: https://github.com/seedbed-dev/seedbed/blob/main/docs/admins/monitoring.md#seedbedorphans
