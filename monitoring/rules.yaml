# Prometheus rules for release-observer. docs/alerts.md says what to do about each alert.
groups:
  - name: release-observer.releases
    rules:
      # The Prometheus Operator's enforcedNamespaceLabel gives every rule's result the operator's own `namespace`.
      # This series has that label only then.
      - record: relobs:namespace_label:enforced
        expr: vector(1)

      # The alerts read the series below, which
      # - drop the scraped replica's labels, so that a change of leader does not page again;
      # - undo the renaming of `namespace` by a scrape without honor_labels or, where that label is enforced and
      #   nothing can, keep the release's namespace in `exported_namespace`;
      # - keep their last value while no ready leader reports, so that an outage does not pass for a repair.
      - record: relobs:attempt_phase_since:unheld
        expr: |
          max by (namespace, exported_namespace, name, kind, target, owner, phase, reason, blocker) (
            (
              relobs_attempt_phase_since_timestamp_seconds
              or label_replace(relobs_attempt_regressed_since_timestamp_seconds, "phase", "Regressed", "", "")
            )
            unless on (namespace, exported_namespace, name)
            (relobs_observation_hold_expiry_timestamp_seconds > time() or relobs_attempt_covered)
          ) and on () relobs:namespace_label:enforced{namespace!=""}
          or max by (namespace, name, kind, target, owner, phase, reason, blocker) (
            label_replace(
              (
                relobs_attempt_phase_since_timestamp_seconds
                or label_replace(relobs_attempt_regressed_since_timestamp_seconds, "phase", "Regressed", "", "")
              )
              unless on (namespace, exported_namespace, name)
              (relobs_observation_hold_expiry_timestamp_seconds > time() or relobs_attempt_covered),
              "namespace", "$1", "exported_namespace", "(.+)"
            )
          ) unless on () relobs:namespace_label:enforced{namespace!=""}
          or on (namespace, exported_namespace, name)
          (relobs:attempt_phase_since:unheld unless on () (relobs_leader == 1 and relobs_ready == 1))

      - record: relobs:observation_pause_expiry:max
        expr: |
          max by (namespace, exported_namespace, name) (
            relobs_observation_pause_expiry_timestamp_seconds
          ) and on () relobs:namespace_label:enforced{namespace!=""}
          or max by (namespace, name) (
            label_replace(
              relobs_observation_pause_expiry_timestamp_seconds,
              "namespace", "$1", "exported_namespace", "(.+)"
            )
          ) unless on () relobs:namespace_label:enforced{namespace!=""}
          or on (namespace, exported_namespace, name)
          (relobs:observation_pause_expiry:max unless on () (relobs_leader == 1 and relobs_ready == 1))

      - record: relobs:observation_blocker_since:min
        expr: |
          min by (namespace, exported_namespace, name) (
            relobs_observation_blocker_since_timestamp_seconds
          ) and on () relobs:namespace_label:enforced{namespace!=""}
          or min by (namespace, name) (
            label_replace(
              relobs_observation_blocker_since_timestamp_seconds,
              "namespace", "$1", "exported_namespace", "(.+)"
            )
          ) unless on () relobs:namespace_label:enforced{namespace!=""}
          or on (namespace, exported_namespace, name)
          (relobs:observation_blocker_since:min unless on () (relobs_leader == 1 and relobs_ready == 1))

      - record: relobs:attempt_info:max
        expr: |
          max by (namespace, exported_namespace, name, description) (
            relobs_attempt_info
          ) and on () relobs:namespace_label:enforced{namespace!=""}
          or max by (namespace, name, description) (
            label_replace(
              relobs_attempt_info,
              "namespace", "$1", "exported_namespace", "(.+)"
            )
          ) unless on () relobs:namespace_label:enforced{namespace!=""}
          or on (namespace, exported_namespace, name)
          (relobs:attempt_info:max unless on () (relobs_leader == 1 and relobs_ready == 1))

      - record: relobs:set_phase:failed
        expr: |
          max by (namespace, exported_namespace, name, owner, reason) (
            relobs_set_phase_timestamp_seconds{reason=~"CommandFailed|WriteNotRecorded|WriteRefused"}
          ) and on () relobs:namespace_label:enforced{namespace!=""}
          or max by (namespace, name, owner, reason) (
            label_replace(
              relobs_set_phase_timestamp_seconds{reason=~"CommandFailed|WriteNotRecorded|WriteRefused"},
              "namespace", "$1", "exported_namespace", "(.+)"
            )
          ) unless on () relobs:namespace_label:enforced{namespace!=""}
          or on (namespace, exported_namespace, name)
          (relobs:set_phase:failed unless on () (relobs_leader == 1 and relobs_ready == 1))

      - record: relobs:set_phase:stalled_by_object
        expr: |
          max by (namespace, exported_namespace, name, owner, object) (
            relobs_set_phase_timestamp_seconds{phase="Stalled", object!=""}
          ) and on () relobs:namespace_label:enforced{namespace!=""}
          or max by (namespace, name, owner, object) (
            label_replace(
              relobs_set_phase_timestamp_seconds{phase="Stalled", object!=""},
              "namespace", "$1", "exported_namespace", "(.+)"
            )
          ) unless on () relobs:namespace_label:enforced{namespace!=""}
          or on (namespace, exported_namespace, name)
          (relobs:set_phase:stalled_by_object unless on () (relobs_leader == 1 and relobs_ready == 1))

      # The cause is an annotation: as a label, each change of it would end the alert and start another.
      - alert: ReleaseStalled
        expr: |
          max by (namespace, exported_namespace, name, kind, target, owner) (
            relobs:attempt_phase_since:unheld{phase="Stalled"}
          )
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            The release of {{ $labels.kind }}
            {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.target }} has stalled
          cause: &cause >-
            {{ range printf "relobs:attempt_phase_since:unheld{namespace=%q,exported_namespace=%q,name=%q}"
            $labels.namespace $labels.exported_namespace $labels.name | query }}{{
            or .Labels.blocker .Labels.reason }}{{ end }}
          description: >-
            It has stopped making progress. {{ $labels.owner }} chooses repair, hold or rollback.
            {{ range printf "relobs:attempt_info:max{namespace=%q,exported_namespace=%q,name=%q}"
            $labels.namespace $labels.exported_namespace $labels.name | query }}{{ .Labels.description }} {{ end -}}
            Run: relobs explain {{ $labels.name }} -n {{ or $labels.exported_namespace $labels.namespace }}
            {{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}
          runbook_url: docs/alerts.md#releasestalled

      - alert: ReleaseBlocked
        expr: |
          max by (namespace, exported_namespace, name, kind, target, owner) (
            relobs:attempt_phase_since:unheld{phase="Progressing"}
          )
          and on (namespace, exported_namespace, name) (time() - relobs:observation_blocker_since:min > 4 * 60)
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            The release of {{ $labels.kind }}
            {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.target }} is blocked
          cause: *cause
          description: >-
            Something has held it up for five minutes, and it will stall unless {{ $labels.owner }} clears that.
            {{ range printf "relobs:attempt_info:max{namespace=%q,exported_namespace=%q,name=%q}"
            $labels.namespace $labels.exported_namespace $labels.name | query }}{{ .Labels.description }} {{ end -}}
            Run: relobs explain {{ $labels.name }} -n {{ or $labels.exported_namespace $labels.namespace }}
            {{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}
          runbook_url: docs/alerts.md#releaseblocked

      - alert: ReleaseTimedOut
        expr: |
          max by (namespace, exported_namespace, name, kind, target, owner) (
            relobs:attempt_phase_since:unheld{phase="TimedOut"}
          )
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            The release of {{ $labels.kind }}
            {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.target }} has used up its time
          cause: *cause
          description: >-
            It has no verdict within the record's budget, and is still observed. {{ $labels.owner }} decides whether
            to wait.
            {{ range printf "relobs:attempt_info:max{namespace=%q,exported_namespace=%q,name=%q}"
            $labels.namespace $labels.exported_namespace $labels.name | query }}{{ .Labels.description }} {{ end -}}
            Run: relobs explain {{ $labels.name }} -n {{ or $labels.exported_namespace $labels.namespace }}
            {{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}
          runbook_url: docs/alerts.md#releasetimedout

      - alert: ReleaseInconclusive
        expr: |
          max by (namespace, exported_namespace, name, kind, target, owner) (
            relobs:attempt_phase_since:unheld{phase="Inconclusive"}
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            The release of {{ $labels.kind }}
            {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.target }} cannot be proved
          cause: *cause
          description: >-
            The evidence shows neither success nor failure, and no stall will be reported until {{ $labels.owner }}
            settles it.
            {{ range printf "relobs:attempt_info:max{namespace=%q,exported_namespace=%q,name=%q}"
            $labels.namespace $labels.exported_namespace $labels.name | query }}{{ .Labels.description }} {{ end -}}
            Run: relobs explain {{ $labels.name }} -n {{ or $labels.exported_namespace $labels.namespace }}
            {{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}
          runbook_url: docs/alerts.md#releaseinconclusive

      - alert: ReleasePauseExpiring
        expr: |
          (relobs:observation_pause_expiry:max < time() + 15 * 60)
          * on (namespace, exported_namespace, name) group_right ()
          group by (namespace, exported_namespace, name, kind, target, owner) (
            relobs:attempt_phase_since:unheld{phase="Paused"}
          )
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            The pause of {{ $labels.kind }} {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.target }}
            is about to expire
          cause: *cause
          description: >-
            It runs out at {{ $value | humanizeTimestamp }}. {{ $labels.owner }} resumes the release or extends the
            pause.
            {{ range printf "relobs:attempt_info:max{namespace=%q,exported_namespace=%q,name=%q}"
            $labels.namespace $labels.exported_namespace $labels.name | query }}{{ .Labels.description }} {{ end -}}
            Run: relobs explain {{ $labels.name }} -n {{ or $labels.exported_namespace $labels.namespace }}
            {{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}
          runbook_url: docs/alerts.md#releasepauseexpiring

      - alert: ReleasePauseExpired
        expr: |
          max by (namespace, exported_namespace, name, kind, target, owner) (
            relobs:attempt_phase_since:unheld{phase="PauseExpired"}
          )
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.kind }} {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.target }} has been
            paused too long
          cause: *cause
          description: >-
            The pause has run out, and the release is still withheld. {{ $labels.owner }} resumes it or extends the
            pause.
            {{ range printf "relobs:attempt_info:max{namespace=%q,exported_namespace=%q,name=%q}"
            $labels.namespace $labels.exported_namespace $labels.name | query }}{{ .Labels.description }} {{ end -}}
            Run: relobs explain {{ $labels.name }} -n {{ or $labels.exported_namespace $labels.namespace }}
            {{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}
          runbook_url: docs/alerts.md#releasepauseexpired

      - alert: ReleaseRejected
        expr: |
          max by (namespace, exported_namespace, name, kind, target, owner) (
            relobs:attempt_phase_since:unheld{phase="Rejected"}
          )
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            The release of {{ $labels.kind }}
            {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.target }} failed its checks
          cause: *cause
          description: >-
            It failed an acceptance check, and is still serving. {{ $labels.owner }} chooses repair, hold or rollback.
            {{ range printf "relobs:attempt_info:max{namespace=%q,exported_namespace=%q,name=%q}"
            $labels.namespace $labels.exported_namespace $labels.name | query }}{{ .Labels.description }} {{ end -}}
            Run: relobs explain {{ $labels.name }} -n {{ or $labels.exported_namespace $labels.namespace }}
            {{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}
          runbook_url: docs/alerts.md#releaserejected

      - alert: ReleaseRegressed
        expr: |
          max by (namespace, exported_namespace, name, kind, target, owner) (
            relobs:attempt_phase_since:unheld{phase="Regressed"}
          )
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            The release of {{ $labels.kind }}
            {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.target }} turned bad after its rollout
          cause: *cause
          description: >-
            It rolled out, and its own containers have been failing since. {{ $labels.owner }} chooses repair, hold or
            rollback.
            {{ range printf "relobs:attempt_info:max{namespace=%q,exported_namespace=%q,name=%q}"
            $labels.namespace $labels.exported_namespace $labels.name | query }}{{ .Labels.description }} {{ end -}}
            Run: relobs explain {{ $labels.name }} -n {{ or $labels.exported_namespace $labels.namespace }}
            {{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}
          runbook_url: docs/alerts.md#releaseregressed

      # A failed Job may be gone at once, and never get a successor, so this ends by itself after a day.
      - alert: ReleaseFailed
        expr: |
          max by (namespace, exported_namespace, name, kind, target, owner) (
            relobs:attempt_phase_since:unheld{phase="Failed"} > time() - 24 * 3600
          )
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.kind }} {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.target }} has failed
          cause: *cause
          description: >-
            The verdict is final. {{ $labels.owner }} corrects the cause and releases again.
            {{ range printf "relobs:attempt_info:max{namespace=%q,exported_namespace=%q,name=%q}"
            $labels.namespace $labels.exported_namespace $labels.name | query }}{{ .Labels.description }} {{ end -}}
            Run: relobs explain {{ $labels.name }} -n {{ or $labels.exported_namespace $labels.namespace }}
            {{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}
          runbook_url: docs/alerts.md#releasefailed

      # A refusal leaves nothing in the cluster to repair, so it ends by itself after a day.
      - alert: ReleaseRefused
        expr: |
          max by (namespace, exported_namespace, name, kind, target, owner) (
            relobs:attempt_phase_since:unheld{phase="Refused"} > time() - 24 * 3600
          )
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            The latest release of {{ $labels.kind }}
            {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.target }} was refused
          cause: *cause
          description: >-
            A gate refused the submission, so nothing changed. {{ $labels.owner }} corrects it and submits it again.
            {{ range printf "relobs:attempt_info:max{namespace=%q,exported_namespace=%q,name=%q}"
            $labels.namespace $labels.exported_namespace $labels.name | query }}{{ .Labels.description }} {{ end -}}
            Run: relobs explain {{ $labels.name }} -n {{ or $labels.exported_namespace $labels.namespace }}
            {{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}
          runbook_url: docs/alerts.md#releaserefused

      # A set that fails through a member has that member's alert.
      - alert: ReleaseSetFailed
        expr: |
          relobs:set_phase:failed > time() - 24 * 3600
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            The release {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.name }} did not finish
          cause: "{{ $labels.reason }}"
          description: >-
            No member has failed, but the deploy command did, or one of its writes got no record, so the release may
            be half applied. {{ $labels.owner }} runs it again. Run: relobs explain releaseset/{{ $labels.name }} -n
            {{ or $labels.exported_namespace $labels.namespace }}
            {{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}
          runbook_url: docs/alerts.md#releasesetfailed

      # An object, or a workload that one owns, has no record to alert for it.
      - alert: ReleaseObjectStalled
        expr: |
          max by (namespace, exported_namespace, name, owner) (relobs:set_phase:stalled_by_object)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            The release {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.name }} has stalled
          cause: >-
            {{ range printf "relobs:set_phase:stalled_by_object{namespace=%q,exported_namespace=%q,name=%q}"
            $labels.namespace $labels.exported_namespace $labels.name | query }}{{ .Labels.object }}{{ end }}
          description: >-
            One of its objects does not work. {{ $labels.owner }} mends it, or releases again. Run: relobs explain
            releaseset/{{ $labels.name }} -n {{ or $labels.exported_namespace $labels.namespace }}
            {{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}
          runbook_url: docs/alerts.md#releaseobjectstalled

  - name: release-observer.operator
    rules:
      # The second part notices the loss of one install among several.
      - alert: ReleaseObserverAbsent
        expr: |
          absent(relobs_leader == 1)
          or (
            group by (service) (last_over_time(relobs_leader[1h]))
            unless on (service) (relobs_leader == 1)
            and on () (relobs_leader == 1)
          )
        for: 5m
        labels:
          severity: critical
          owner: release-observer
        annotations:
          summary: "release-observer has no leader that Prometheus can see"
          cause: NoLeader
          description: >-
            No verdicts are written, gates wait, and new release alerts cannot fire.
          runbook_url: docs/alerts.md#releaseobserverabsent

      - alert: ReleaseObserverBlind
        expr: |
          max by (service) (
            (relobs_ready == 0 or relobs_watch_healthy == 0) and on (job, instance) (relobs_leader == 1)
          )
        for: 5m
        labels:
          severity: critical
          owner: release-observer
        annotations:
          summary: "release-observer cannot see the cluster"
          cause: >-
            WatchDown{{ range query "group by (resource) (relobs_watch_healthy == 0)" | sortByLabel "resource" }}
            {{ .Labels.resource }}{{ end }}
          description: >-
            A watch of the leader is not working, so verdicts and release alerts are out of date.
          runbook_url: docs/alerts.md#releaseobserverblind

      # 404 and 409 are ordinary: a record was deleted or edited during the write.
      - alert: ReleaseObserverFailing
        expr: |
          sum by (service) (rate(relobs_write_errors_total{code!~"404|409"}[10m])) > 0
          or sum by (service) (rate(relobs_reconcile_errors_total[10m])) > 0
        for: 15m
        labels:
          severity: warning
          owner: release-observer
        annotations:
          summary: "release-observer keeps failing to write verdicts"
          cause: >-
            Errors{{ range query `sum by (code) (rate(relobs_write_errors_total{code!~"404|409"}[10m])) > 0`
            | sortByLabel "code" }} HTTP {{ .Labels.code }}{{ end }}
          description: >-
            Some records are out of date. The operator's log names them, with the error.
          runbook_url: docs/alerts.md#releaseobserverfailing

      # The operator keeps the API server's time itself, and the alerts compare its timestamps with Prometheus' clock.
      - alert: ReleaseObserverClockSkew
        expr: |
          max by (service) (abs(relobs_clock_skew_seconds)) > 30
        for: 15m
        labels:
          severity: warning
          owner: release-observer
        annotations:
          summary: "release-observer's clock and the API server's disagree"
          cause: ClockSkew
          description: >-
            They are {{ $value | humanizeDuration }} apart. Verdicts follow the API server's clock, so check the time
            on the control plane and on the operator's nodes.
          runbook_url: docs/alerts.md#releaseobserverclockskew

      - alert: ReleaseNotificationsNotSent
        expr: |
          max by (service, target) (
            min_over_time(relobs_notify_backlog[15m]) > 0 and increase(relobs_notify_sent_total[15m]) == 0
            and relobs_notify_backlog offset 15m
          )
          or sum by (service, target) (increase(relobs_notify_dropped_total[1h])) > 0
        labels:
          severity: warning
          owner: release-observer
        annotations:
          summary: "Messages about releases do not reach {{ $labels.target }}"
          cause: NotSent
          description: >-
            It has taken none for 15 minutes, or one was dropped in the past hour. The notifier's log has its answer.
          runbook_url: docs/alerts.md#releasenotificationsnotsent

      - alert: ReleaseNotifierDown
        expr: |
          max by (service) (up{job="release-observer-notify"} == 0 or relobs_notify_ready == 0)
        for: 10m
        labels:
          severity: warning
          owner: release-observer
        annotations:
          summary: "The notifier is down, or cannot use the cluster"
          cause: NotifierDown
          description: >-
            Messages about releases are late. It catches up on three days once it is back.
          runbook_url: docs/alerts.md#releasenotifierdown
