image:
  # No image is published: build the Dockerfile, push it, and name it here.
  repository: release-observer
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:... It takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
# For a private registry: [{name: my-registry}]
imagePullSecrets: []

# Empty means the whole cluster. With a list, the operator gets a Role in each and no cluster-wide rights.
# The namespaces must exist, and no two installs may watch the same one.
watchNamespaces: []

# One leads. The others keep a warm cache and take over.
replicaCount: 2
leaderElection:
  # Without it, replicaCount must be 1 or 0, and nothing is observed while that Pod is replaced.
  enabled: true

# When final records are deleted: automatic ones, and those of `relobs run`. A live workload's last good release is always kept.
retention:
  # How many to keep for each workload.
  count: 20
  # How long to keep them.
  days: 90
  # Also the records and sets of apply, observe and rollback, which otherwise grow without bound.
  commands: false

# It has no effect: a termination message is never stored.
terminationMessages: true

# Put the commit, and from Argo CD who synced, on automatic records. It grants get on Applications, Kustomizations and
# HelmReleases in every namespace, and their specs can hold inline values.
gitopsSource:
  enabled: false
  argocdNamespace: argocd

# `relobs notify`, in a Deployment and with a role of its own (docs/notify.md).
notify:
  enabled: false
  # Each is a value of --to, such as "slack+file:/etc/relobs/slack-url#outcome=failed". Put no secret here.
  targets: []
  # A Secret of yours. Each of its keys becomes a file in /etc/relobs.
  secretName: ""
  # What messages call this cluster.
  clusterName: ""
  # Environment variables, such as HTTPS_PROXY.
  extraEnv: []
  resources:
    requests:
      cpu: 20m
      memory: 128Mi
    limits:
      memory: 512Mi

log:
  # debug, info, warning or error.
  level: info
  # json or text.
  format: json

crds:
  # Install and upgrade the CRDs. Only one install in a cluster may. Helm never deletes them, so records outlive the install.
  enabled: true

rbac:
  # Create the operator's roles and bindings.
  create: true
  # Add records and sets to the built-in view, edit and admin roles. This takes ClusterRoles, so null means: only without watchNamespaces.
  aggregate: null
  # Create a role for pipelines, bound to nobody: a ClusterRole, or a Role in each of watchNamespaces.
  pipelineRole: true

serviceAccount:
  create: true
  # Empty means the install's full name. Required when create is false.
  name: ""
  annotations: {}

# The port of /metrics, /healthz and /readyz.
port: 8080

# The request covers about 2,000 Deployments with full history (docs/evidence.md#sizing).
# There is no CPU limit, since throttling delays the renewal of the Lease.
resources:
  requests:
    cpu: 100m
    memory: 192Mi
  limits:
    memory: 512Mi

# No user or group is named, so that OpenShift can assign its own. Elsewhere the image's 65532 applies.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
# The container's.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Empty means that replicas prefer different nodes.
affinity: {}
# A constraint without a labelSelector gets the operator's.
topologySpreadConstraints: []
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
priorityClassName: ""

# Replaces the name of every object, and of the Lease.
fullnameOverride: ""
# Labels for every object.
commonLabels: {}
podLabels: {}
podAnnotations: {}
# More environment variables for the container, as in a Pod's spec.
extraEnv: []

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

networkPolicy:
  enabled: false
  # Who may reach the metrics port, as a NetworkPolicy's `from`. Empty means anyone.
  metricsFrom: []
  # The API server's own addresses, as a NetworkPolicy's `to`: see `kubectl get endpointslice kubernetes -n default`. Empty means anywhere.
  apiServerTo: []
  # The API server's own ports, from the same EndpointSlice.
  apiServerPorts: [443, 6443]

# This and prometheusRule need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  # The labels that your Prometheus selects, such as {release: kube-prometheus-stack}.
  labels: {}
  interval: 30s

# The alerts. Enable them in one install of a cluster only.
prometheusRule:
  enabled: false
  # The labels that your Prometheus selects.
  labels: {}
  # Where your people can read docs/alerts.md. Each alert's runbook_url is this and an anchor.
  runbookUrl: ""

# The Grafana dashboard, in a ConfigMap.
dashboard:
  enabled: false
  # The labels that Grafana's sidecar selects.
  labels:
    grafana_dashboard: "1"
  annotations: {}
