# Routes each release alert to its owner. Replace the owners and the receivers with your own.
route:
  # Takes the owner `unassigned`, owners with no route, and `release-observer`, which owns the operator's own alerts.
  receiver: platform
  # Without the record's name, so that a workload's attempts share one thread.
  # Where the label `namespace` is enforced, the release's is in `exported_namespace`.
  group_by: [owner, namespace, exported_namespace, kind, target]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    - matchers: ['owner="billing-release-on-call"']
      receiver: billing-chat
      routes:
        - matchers: ['severity="critical"']
          receiver: billing-pager
    # A pause has its own owner, who need not be the release's.
    - matchers: ['owner="change-management"']
      receiver: change-management

receivers:
  - name: platform
    webhook_configs:
      - url: https://alerts.example/platform
        send_resolved: true
  - name: billing-chat
    webhook_configs:
      - url: https://alerts.example/billing-chat
        send_resolved: true
  - name: billing-pager
    webhook_configs:
      - url: https://alerts.example/billing-pager
        send_resolved: true
  - name: change-management
    webhook_configs:
      - url: https://alerts.example/change-management
        send_resolved: true
