# promtool test rules monitoring/rules_test.yaml. The clock starts at Unix time 0.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: a stall fires with its cause, and ends with the repair
    interval: 1m
    input_series:
      - &leader {series: 'relobs_leader{instance="a"}', values: 1x60}
      - &ready {series: 'relobs_ready{instance="a"}', values: 1x60}
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Stalled", reason="NoProgress",
          blocker="ImagePull"}
        values: 0x5 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: ReleaseStalled, exp_alerts: []}
      - eval_time: 1m
        alertname: ReleaseStalled
        exp_alerts: &stalled
          - exp_labels:
              {namespace: billing, name: green, kind: Deployment, target: api, owner: billing, severity: critical}
            exp_annotations:
              summary: The release of Deployment billing/api has stalled
              cause: ImagePull
              description: >-
                It has stopped making progress. billing chooses repair, hold or rollback. Run: relobs explain green -n
                billing
              runbook_url: docs/alerts.md#releasestalled
      - {eval_time: 5m, alertname: ReleaseBlocked, exp_alerts: []}  # one alert at a time
      - {eval_time: 6m, alertname: ReleaseStalled, exp_alerts: []}

  - name: a change of cause does not interrupt the alert
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Stalled", reason="NoProgress"}
        values: 0x2 stale
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Stalled",
          reason="ProgressDeadlineExceeded", blocker="ImagePull"}
        values: _x3 0x5
    alert_rule_test:
      - eval_time: 2m
        alertname: ReleaseStalled
        exp_alerts:
          - exp_labels:
              {namespace: billing, name: green, kind: Deployment, target: api, owner: billing, severity: critical}
            exp_annotations:
              summary: The release of Deployment billing/api has stalled
              cause: NoProgress
              description: >-
                It has stopped making progress. billing chooses repair, hold or rollback. Run: relobs explain green -n
                billing
              runbook_url: docs/alerts.md#releasestalled
      - eval_time: 3m
        alertname: ReleaseStalled
        exp_alerts: *stalled

  - name: a hold silences until it expires
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Stalled", reason="NoProgress",
          blocker="ImagePull"}
        values: 0x20
      - series: 'relobs_observation_hold_expiry_timestamp_seconds{namespace="billing", name="green"}'
        values: _x3 600x17
    alert_rule_test:
      - eval_time: 2m
        alertname: ReleaseStalled
        exp_alerts: *stalled
      - {eval_time: 3m, alertname: ReleaseStalled, exp_alerts: []}
      - {eval_time: 9m, alertname: ReleaseStalled, exp_alerts: []}
      - eval_time: 11m
        alertname: ReleaseStalled
        exp_alerts: *stalled

  - name: a scrape that renames the namespace changes nothing
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="release-observer",
          exported_namespace="billing", name="green", kind="Deployment", target="api", owner="billing",
          phase="Stalled", reason="NoProgress", blocker="ImagePull"}
        values: 0x20
      - series: >-
          relobs_observation_hold_expiry_timestamp_seconds{namespace="release-observer",
          exported_namespace="billing", name="green"}
        values: _x3 600x17
      - series: >-
          relobs_observation_hold_expiry_timestamp_seconds{namespace="release-observer",
          exported_namespace="other", name="green"}
        values: 9000x20
    alert_rule_test:
      - eval_time: 2m
        alertname: ReleaseStalled
        exp_alerts: *stalled
      - {eval_time: 3m, alertname: ReleaseStalled, exp_alerts: []}
      - eval_time: 11m
        alertname: ReleaseStalled
        exp_alerts: *stalled

  - name: an outage and a new leader neither end the alert nor repeat it
    interval: 1m
    input_series:
      - series: 'relobs_leader{instance="a"}'
        values: 1x2 stale
      - series: 'relobs_ready{instance="a"}'
        values: 1x2 stale
      - series: 'relobs_leader{instance="b"}'
        values: _x20 1x10
      - series: 'relobs_ready{instance="b"}'
        values: _x20 0 0 1x8
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Stalled", reason="NoProgress",
          blocker="ImagePull", instance="a"}
        values: 0x2 stale
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Stalled", reason="NoProgress",
          blocker="ImagePull", instance="b"}
        values: _x22 0x2 stale
    alert_rule_test:
      - eval_time: 3m
        alertname: ReleaseStalled
        exp_alerts: *stalled
      - eval_time: 19m
        alertname: ReleaseStalled
        exp_alerts: *stalled
      - eval_time: 21m
        alertname: ReleaseStalled
        exp_alerts: *stalled
      - eval_time: 22m
        alertname: ReleaseStalled
        exp_alerts: *stalled
      - {eval_time: 25m, alertname: ReleaseStalled, exp_alerts: []}
      - {eval_time: 7m, alertname: ReleaseObserverAbsent, exp_alerts: []}
      - eval_time: 8m
        alertname: ReleaseObserverAbsent
        exp_alerts:
          - exp_labels: {severity: critical, owner: release-observer}
            exp_annotations:
              summary: release-observer has no leader that Prometheus can see
              cause: NoLeader
              description: >-
                No verdicts are written, gates wait, and new release alerts cannot fire.
              runbook_url: docs/alerts.md#releaseobserverabsent
      - {eval_time: 20m, alertname: ReleaseObserverAbsent, exp_alerts: []}

  - name: a blocker fires after five minutes, and ends when it clears
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Progressing", reason="RollingOut",
          blocker="ResourceQuota"}
        values: 0x7 stale
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Progressing", reason="RollingOut"}
        values: _x8 0x5
      - series: >-
          relobs_observation_blocker_since_timestamp_seconds{namespace="billing", name="green",
          blocker="ResourceQuota"}
        values: 0x7 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: ReleaseBlocked, exp_alerts: []}
      - eval_time: 6m
        alertname: ReleaseBlocked
        exp_alerts:
          - exp_labels:
              {namespace: billing, name: green, kind: Deployment, target: api, owner: billing, severity: warning}
            exp_annotations:
              summary: The release of Deployment billing/api is blocked
              cause: ResourceQuota
              description: >-
                Something has held it up for five minutes, and it will stall unless billing clears that. Run: relobs
                explain green -n billing
              runbook_url: docs/alerts.md#releaseblocked
      - {eval_time: 6m, alertname: ReleaseStalled, exp_alerts: []}
      - {eval_time: 8m, alertname: ReleaseBlocked, exp_alerts: []}

  - name: a spent budget fires
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Verifying", reason="ChecksOpen"}
        values: 0x4 stale
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="TimedOut", reason="ChecksMissing"}
        values: _x5 300x5
    alert_rule_test:
      - {eval_time: 4m, alertname: ReleaseTimedOut, exp_alerts: []}
      - eval_time: 6m
        alertname: ReleaseTimedOut
        exp_alerts:
          - exp_labels:
              {namespace: billing, name: green, kind: Deployment, target: api, owner: billing, severity: warning}
            exp_annotations:
              summary: The release of Deployment billing/api has used up its time
              cause: ChecksMissing
              description: >-
                It has no verdict within the record's budget, and is still observed. billing decides whether to wait.
                Run: relobs explain green -n billing
              runbook_url: docs/alerts.md#releasetimedout

  - name: inconclusive evidence fires when it lasts
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Inconclusive",
          reason="ArtifactMismatch"}
        values: 0x15
    alert_rule_test:
      - {eval_time: 9m, alertname: ReleaseInconclusive, exp_alerts: []}
      - eval_time: 10m
        alertname: ReleaseInconclusive
        exp_alerts:
          - exp_labels:
              {namespace: billing, name: green, kind: Deployment, target: api, owner: billing, severity: warning}
            exp_annotations:
              summary: The release of Deployment billing/api cannot be proved
              cause: ArtifactMismatch
              description: >-
                The evidence shows neither success nor failure, and no stall will be reported until billing settles
                it. Run: relobs explain green -n billing
              runbook_url: docs/alerts.md#releaseinconclusive

  - name: a pause warns, expires, and is extended
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Paused", reason="Partitioned"}
        values: 0x29 stale _x4 2100x10
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="PauseExpired", reason="Partitioned"}
        values: _x30 1800x4 stale
      - series: 'relobs_observation_pause_expiry_timestamp_seconds{namespace="billing", name="green"}'
        values: 1800x34 7200x10
    alert_rule_test:
      - {eval_time: 14m, alertname: ReleasePauseExpiring, exp_alerts: []}
      - eval_time: 17m
        alertname: ReleasePauseExpiring
        exp_alerts:
          - exp_labels:
              {namespace: billing, name: green, kind: Deployment, target: api, owner: billing, severity: warning}
            exp_annotations:
              summary: The pause of Deployment billing/api is about to expire
              cause: Partitioned
              description: >-
                It runs out at 1970-01-01 00:30:00 +0000 UTC. billing resumes the release or extends the pause. Run:
                relobs explain green -n billing
              runbook_url: docs/alerts.md#releasepauseexpiring
      - {eval_time: 29m, alertname: ReleasePauseExpired, exp_alerts: []}
      - {eval_time: 31m, alertname: ReleasePauseExpiring, exp_alerts: []}
      - eval_time: 31m
        alertname: ReleasePauseExpired
        exp_alerts: &pause-expired
          - exp_labels:
              {namespace: billing, name: green, kind: Deployment, target: api, owner: billing, severity: critical}
            exp_annotations:
              summary: Deployment billing/api has been paused too long
              cause: Partitioned
              description: >-
                The pause has run out, and the release is still withheld. billing resumes it or extends the pause.
                Run: relobs explain green -n billing
              runbook_url: docs/alerts.md#releasepauseexpired
      - {eval_time: 35m, alertname: ReleasePauseExpired, exp_alerts: []}
      - {eval_time: 40m, alertname: ReleasePauseExpiring, exp_alerts: []}

  - name: a record that speaks for no attempt is silent, as at zero replicas or beside a declared record
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: 'relobs_observation_phase{namespace="billing", name="green", phase="PauseExpired"}'
        values: 1x10
      - series: 'relobs_observation_pause_expiry_timestamp_seconds{namespace="billing", name="green"}'
        values: 0x10
      - series: >-
          relobs_observation_blocker_since_timestamp_seconds{namespace="billing", name="green",
          blocker="ImagePull"}
        values: 0x10
    alert_rule_test:
      - {eval_time: 9m, alertname: ReleasePauseExpired, exp_alerts: []}
      - {eval_time: 9m, alertname: ReleasePauseExpiring, exp_alerts: []}
      - {eval_time: 9m, alertname: ReleaseBlocked, exp_alerts: []}

  - name: a rejection fires until the release is replaced
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Rejected", reason="CheckFailed"}
        values: 0x5 stale
    alert_rule_test:
      - eval_time: 5m
        alertname: ReleaseRejected
        exp_alerts: &rejected
          - exp_labels:
              {namespace: billing, name: green, kind: Deployment, target: api, owner: billing, severity: critical}
            exp_annotations:
              summary: The release of Deployment billing/api failed its checks
              cause: CheckFailed
              description: >-
                It failed an acceptance check, and is still serving. billing chooses repair, hold or rollback. Run:
                relobs explain green -n billing
              runbook_url: docs/alerts.md#releaserejected
      - {eval_time: 6m, alertname: ReleaseRejected, exp_alerts: []}

  - name: a refusal fires until it is a day old
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Refused", reason="SubmissionRefused",
          blocker="AdmissionPolicy"}
        values: -85800x15
    alert_rule_test:
      - eval_time: 9m
        alertname: ReleaseRefused
        exp_alerts:
          - exp_labels:
              {namespace: billing, name: green, kind: Deployment, target: api, owner: billing, severity: warning}
            exp_annotations:
              summary: The latest release of Deployment billing/api was refused
              cause: AdmissionPolicy
              description: >-
                A gate refused the submission, so nothing changed. billing corrects it and submits it again. Run:
                relobs explain green -n billing
              runbook_url: docs/alerts.md#releaserefused
      - {eval_time: 11m, alertname: ReleaseRefused, exp_alerts: []}

  - name: an operator that was never scraped is absent
    interval: 1m
    input_series:
      - series: 'up{job="other"}'
        values: 1x10
    alert_rule_test:
      - eval_time: 6m
        alertname: ReleaseObserverAbsent
        exp_alerts:
          - exp_labels: {severity: critical, owner: release-observer}
            exp_annotations:
              summary: release-observer has no leader that Prometheus can see
              cause: NoLeader
              description: >-
                No verdicts are written, gates wait, and new release alerts cannot fire.
              runbook_url: docs/alerts.md#releaseobserverabsent

  - name: standbys alone are no leader
    interval: 1m
    input_series:
      - series: 'relobs_leader{instance="b"}'
        values: 0x10
    alert_rule_test:
      - eval_time: 6m
        alertname: ReleaseObserverAbsent
        exp_alerts:
          - exp_labels: {severity: critical, owner: release-observer}
            exp_annotations:
              summary: release-observer has no leader that Prometheus can see
              cause: NoLeader
              description: >-
                No verdicts are written, gates wait, and new release alerts cannot fire.
              runbook_url: docs/alerts.md#releaseobserverabsent

  - name: one install among several is missed
    interval: 1m
    input_series:
      - series: 'relobs_leader{service="east"}'
        values: 1x20
      - series: 'relobs_leader{service="west"}'
        values: 1x5 stale
    alert_rule_test:
      - {eval_time: 5m, alertname: ReleaseObserverAbsent, exp_alerts: []}
      - eval_time: 12m
        alertname: ReleaseObserverAbsent
        exp_alerts:
          - exp_labels: {service: west, severity: critical, owner: release-observer}
            exp_annotations:
              summary: release-observer has no leader that Prometheus can see
              cause: NoLeader
              description: >-
                No verdicts are written, gates wait, and new release alerts cannot fire.
              runbook_url: docs/alerts.md#releaseobserverabsent

  - name: the leader's broken watch fires, and a standby's does not
    interval: 1m
    input_series:
      - *leader
      - series: 'relobs_leader{instance="b"}'
        values: 0x30
      - series: 'relobs_ready{instance="b"}'
        values: 0x30
      - series: 'relobs_ready{instance="a"}'
        values: 1x9 0x9 1x10
      - series: 'relobs_watch_healthy{instance="a", resource="pods"}'
        values: 1x9 0x9 1x10
      - series: 'relobs_watch_healthy{instance="a", resource="deployments"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 9m, alertname: ReleaseObserverBlind, exp_alerts: []}
      - eval_time: 16m
        alertname: ReleaseObserverBlind
        exp_alerts:
          - exp_labels: {severity: critical, owner: release-observer}
            exp_annotations:
              summary: release-observer cannot see the cluster
              cause: WatchDown pods
              description: >-
                A watch of the leader is not working, so verdicts and release alerts are out of date.
              runbook_url: docs/alerts.md#releaseobserverblind
      - {eval_time: 21m, alertname: ReleaseObserverBlind, exp_alerts: []}

  - name: lasting write errors fire, and conflicts do not
    interval: 1m
    input_series:
      - series: 'relobs_write_errors_total{code="409"}'
        values: 0+9x60
      - series: 'relobs_write_errors_total{code="403"}'
        values: 0x30 1+1x30
    alert_rule_test:
      - {eval_time: 30m, alertname: ReleaseObserverFailing, exp_alerts: []}
      - eval_time: 50m
        alertname: ReleaseObserverFailing
        exp_alerts:
          - exp_labels: {severity: warning, owner: release-observer}
            exp_annotations:
              summary: release-observer keeps failing to write verdicts
              cause: Errors HTTP 403
              description: >-
                Some records are out of date. The operator's log names them, with the error.
              runbook_url: docs/alerts.md#releaseobserverfailing

  - name: one error is not enough, and lasting evaluation errors are
    interval: 1m
    input_series:
      - series: 'relobs_reconcile_errors_total'
        values: 0 1x29 2+1x30
    alert_rule_test:
      - {eval_time: 17m, alertname: ReleaseObserverFailing, exp_alerts: []}
      - eval_time: 50m
        alertname: ReleaseObserverFailing
        exp_alerts:
          - exp_labels: {severity: warning, owner: release-observer}
            exp_annotations:
              summary: release-observer keeps failing to write verdicts
              cause: Errors
              description: >-
                Some records are out of date. The operator's log names them, with the error.
              runbook_url: docs/alerts.md#releaseobserverfailing

  - name: equal names in two namespaces are two alerts, each with its own cause, change and hold
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Stalled", reason="NoProgress",
          blocker="ImagePull"}
        values: 0x9
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="staging", name="green",
          kind="Deployment", target="api", owner="billing", phase="Stalled", reason="NoProgress",
          blocker="CrashLoop"}
        values: 0x9
      - series: 'relobs_attempt_info{namespace="staging", name="green", description="Changed: image 1 -> 2."}'
        values: 1x9
      - series: 'relobs_observation_hold_expiry_timestamp_seconds{namespace="staging", name="green"}'
        values: _x3 9000x6
    alert_rule_test:
      - eval_time: 2m
        alertname: ReleaseStalled
        exp_alerts:
          - exp_labels:
              {namespace: billing, name: green, kind: Deployment, target: api, owner: billing, severity: critical}
            exp_annotations:
              summary: The release of Deployment billing/api has stalled
              cause: ImagePull
              description: >-
                It has stopped making progress. billing chooses repair, hold or rollback. Run: relobs explain green -n
                billing
              runbook_url: docs/alerts.md#releasestalled
          - exp_labels:
              {namespace: staging, name: green, kind: Deployment, target: api, owner: billing, severity: critical}
            exp_annotations:
              summary: The release of Deployment staging/api has stalled
              cause: CrashLoop
              description: >-
                It has stopped making progress. billing chooses repair, hold or rollback. Changed: image 1 -> 2. Run:
                relobs explain green -n staging
              runbook_url: docs/alerts.md#releasestalled
      - {eval_time: 4m, alertname: ReleaseStalled, exp_alerts: *stalled}

  - name: a member that another covers does not alert
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", phase="Stalled", reason="NoProgress",
          blocker="ImagePull"}
        values: 0x9
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="worker-green",
          kind="Deployment", target="worker", owner="billing", phase="Stalled", reason="NoProgress"}
        values: 0x9
      - series: 'relobs_attempt_covered{namespace="billing", name="worker-green", set="shop"}'
        values: 1x9
      - series: >-
          relobs_set_phase_timestamp_seconds{namespace="billing", name="shop", owner="billing", phase="Failed",
          reason="BackoffLimitExceeded"}
        values: 0x9
    alert_rule_test:
      - {eval_time: 5m, alertname: ReleaseStalled, exp_alerts: *stalled}
      - {eval_time: 5m, alertname: ReleaseSetFailed, exp_alerts: []}

  - name: a set that an object has stalled alerts, and one that a record has stalled does not
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_set_phase_timestamp_seconds{namespace="billing", name="shop", owner="billing", phase="Stalled",
          reason="ObjectFailing", object="Service/api"}
        values: 0x3 stale
      - series: >-
          relobs_set_phase_timestamp_seconds{namespace="billing", name="mail", owner="billing", phase="Stalled",
          reason="NoProgress"}
        values: 0x9
    alert_rule_test:
      - eval_time: 2m
        alertname: ReleaseObjectStalled
        exp_alerts:
          - exp_labels: {namespace: billing, name: shop, owner: billing, severity: critical}
            exp_annotations:
              summary: The release billing/shop has stalled
              cause: Service/api
              description: >-
                One of its objects does not work. billing mends it, or releases again. Run: relobs explain
                releaseset/shop -n billing
              runbook_url: docs/alerts.md#releaseobjectstalled
      - {eval_time: 6m, alertname: ReleaseObjectStalled, exp_alerts: []}

  - name: a regression fires while it lasts, and a hold silences it
    interval: 1m
    input_series:
      - *leader
      - *ready
      - series: >-
          relobs_attempt_regressed_since_timestamp_seconds{namespace="billing", name="green",
          kind="Deployment", target="api", owner="billing", blocker="OutOfMemory"}
        values: 0x9 stale
      - series: 'relobs_observation_hold_expiry_timestamp_seconds{namespace="billing", name="green"}'
        values: _x3 300x17
    alert_rule_test:
      - eval_time: 1m
        alertname: ReleaseRegressed
        exp_alerts: &regressed
          - exp_labels:
              {namespace: billing, name: green, kind: Deployment, target: api, owner: billing, severity: critical}
            exp_annotations:
              summary: The release of Deployment billing/api turned bad after its rollout
              cause: OutOfMemory
              description: >-
                It rolled out, and its own containers have been failing since. billing chooses repair, hold or
                rollback. Run: relobs explain green -n billing
              runbook_url: docs/alerts.md#releaseregressed
      - {eval_time: 4m, alertname: ReleaseRegressed, exp_alerts: []}
      - {eval_time: 9m, alertname: ReleaseRegressed, exp_alerts: *regressed}
      - {eval_time: 10m, alertname: ReleaseRegressed, exp_alerts: []}

  - name: a failed Job and a failed command fire for a day
    interval: 1m
    input_series:
      - *leader
      - *ready
      # Five minutes short of a day ago.
      - series: >-
          relobs_attempt_phase_since_timestamp_seconds{namespace="billing", name="migrate-1", kind="Job",
          target="migrate", owner="billing", phase="Failed", reason="BackoffLimitExceeded", blocker="CrashLoop"}
        values: -86100x9
      - series: >-
          relobs_set_phase_timestamp_seconds{namespace="billing", name="shop", owner="billing", phase="Failed",
          reason="CommandFailed"}
        values: -86100x9
      - series: >-
          relobs_set_phase_timestamp_seconds{namespace="billing", name="ledger", owner="billing", phase="Refused",
          reason="WriteRefused"}
        values: -86100x9
      # Its member has the alert.
      - series: >-
          relobs_set_phase_timestamp_seconds{namespace="billing", name="mail", owner="billing", phase="Refused",
          reason="SubmissionRefused"}
        values: -86100x9
    alert_rule_test:
      - eval_time: 2m
        alertname: ReleaseFailed
        exp_alerts:
          - exp_labels:
              {namespace: billing, name: migrate-1, kind: Job, target: migrate, owner: billing, severity: critical}
            exp_annotations:
              summary: Job billing/migrate has failed
              cause: CrashLoop
              description: >-
                The verdict is final. billing corrects the cause and releases again. Run: relobs explain migrate-1 -n
                billing
              runbook_url: docs/alerts.md#releasefailed
      - eval_time: 2m
        alertname: ReleaseSetFailed
        exp_alerts:
          - exp_labels: {namespace: billing, name: shop, owner: billing, reason: CommandFailed, severity: warning}
            exp_annotations:
              summary: The release billing/shop did not finish
              cause: CommandFailed
              description: >-
                No member has failed, but the deploy command did, or one of its writes got no record, so the release
                may be half applied. billing runs it again. Run: relobs explain releaseset/shop -n billing
              runbook_url: docs/alerts.md#releasesetfailed
          - exp_labels: {namespace: billing, name: ledger, owner: billing, reason: WriteRefused, severity: warning}
            exp_annotations:
              summary: The release billing/ledger did not finish
              cause: WriteRefused
              description: >-
                No member has failed, but the deploy command did, or one of its writes got no record, so the release
                may be half applied. billing runs it again. Run: relobs explain releaseset/ledger -n billing
              runbook_url: docs/alerts.md#releasesetfailed
      - {eval_time: 6m, alertname: ReleaseFailed, exp_alerts: []}
      - {eval_time: 6m, alertname: ReleaseSetFailed, exp_alerts: []}

  - name: a clock that is off either way fires
    interval: 1m
    input_series:
      - series: 'relobs_clock_skew_seconds{instance="a", service="relobs"}'
        values: 2x19 -300x20
    alert_rule_test:
      - {eval_time: 19m, alertname: ReleaseObserverClockSkew, exp_alerts: []}
      - eval_time: 36m
        alertname: ReleaseObserverClockSkew
        exp_alerts:
          - exp_labels: {service: relobs, owner: release-observer, severity: warning}
            exp_annotations:
              summary: release-observer's clock and the API server's disagree
              cause: ClockSkew
              description: >-
                They are 5m 0s apart. Verdicts follow the API server's clock, so check the time on the control plane
                and on the operator's nodes.
              runbook_url: docs/alerts.md#releaseobserverclockskew

  - name: a target that takes nothing, or rejects one message, fires, and one that is only busy does not
    interval: 1m
    input_series:
      - {series: 'relobs_notify_backlog{service="notify", target="down"}', values: 0x4 2x20 0x60}
      - {series: 'relobs_notify_sent_total{service="notify", target="down"}', values: 7x25 9x60}
      - {series: 'relobs_notify_backlog{service="notify", target="busy"}', values: 5x90}
      - {series: 'relobs_notify_sent_total{service="notify", target="busy"}', values: 0+9x90}
      - {series: 'relobs_notify_dropped_total{service="notify", target="picky", cause="rejected"}', values: 0x39 1x50}
    alert_rule_test:
      - {eval_time: 15m, alertname: ReleaseNotificationsNotSent, exp_alerts: []}
      - eval_time: 22m
        alertname: ReleaseNotificationsNotSent
        exp_alerts:
          - exp_labels: {service: notify, target: down, owner: release-observer, severity: warning}
            exp_annotations:
              summary: Messages about releases do not reach down
              cause: NotSent
              description: >-
                It has taken none for 15 minutes, or one was dropped in the past hour. The notifier's log has its answer.
              runbook_url: docs/alerts.md#releasenotificationsnotsent
      - eval_time: 45m
        alertname: ReleaseNotificationsNotSent
        exp_alerts:
          - exp_labels: {service: notify, target: picky, owner: release-observer, severity: warning}
            exp_annotations:
              summary: Messages about releases do not reach picky
              cause: NotSent
              description: >-
                It has taken none for 15 minutes, or one was dropped in the past hour. The notifier's log has its answer.
              runbook_url: docs/alerts.md#releasenotificationsnotsent

  - name: a notifier that is not ready fires
    interval: 1m
    input_series:
      - {series: 'relobs_notify_ready{service="notify"}', values: 1x4 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: ReleaseNotifierDown, exp_alerts: []}
      - eval_time: 16m
        alertname: ReleaseNotifierDown
        exp_alerts:
          - exp_labels: {service: notify, owner: release-observer, severity: warning}
            exp_annotations:
              summary: The notifier is down, or cannot use the cluster
              cause: NotifierDown
              description: Messages about releases are late. It catches up on three days once it is back.
              runbook_url: docs/alerts.md#releasenotifierdown
