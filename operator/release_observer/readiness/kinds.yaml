# Rules for the kinds that the generic rule would get wrong. An object gets the first entry that names its kind.
#
#   kinds          group/Kind, in which * stands for any text.
#   rules          Tried in order, once the status is about the present generation. Each gives Working, Waiting, Failing,
#                  Unverified or Paused if its `kubectl wait --for` expression holds, or all of its list do. If none
#                  does, the generic rule decides.
#   ignore         Types of conditions, and fields of the status, that the generic rule must not read.
#   withoutStatus  The state of an object that has no status, for a kind that may never get one.
#
# A set's selector takes the kinds that are named here, so an entry with no rules is of use too.

# cert-manager. A Certificate stays Ready while it is renewed, and Issuing turns False only when an attempt has failed.
- kinds: [cert-manager.io/Certificate]
  rules:
    - Working: condition=Ready
    - Failing: condition=Issuing=False
    - Waiting: condition=Issuing
- kinds: [cert-manager.io/*]
- kinds: [acme.cert-manager.io/*]
  rules:
    - Waiting: jsonpath={.status.state}=ready
    - Failing: jsonpath={.status.state}=expired

# External Secrets
- kinds: [external-secrets.io/ClusterExternalSecret]
  rules:
    - Failing: jsonpath={.status.failedNamespaces}
    - Working: condition=Ready
- kinds: [external-secrets.io/*SecretStore]
  rules:
    - Unverified: jsonpath={.status.conditions[?(@.type=="Ready")].reason}=ValidationUnknown
- kinds: [external-secrets.io/*]
- kinds: [generators.external-secrets.io/*]
  withoutStatus: Working

# Sealed Secrets gives no reason, and Synced is False only after an error.
- kinds: [bitnami.com/SealedSecret]
  rules:
    - Failing: condition=Synced=False

# Prometheus operator. Available is Degraded while only some Pods are ready, as in every rollout.
- kinds:
    - monitoring.coreos.com/Prometheus
    - monitoring.coreos.com/PrometheusAgent
    - monitoring.coreos.com/Alertmanager
    - monitoring.coreos.com/ThanosRuler
  rules:
    - Failing: condition=Reconciled=False
    - Waiting: condition=Available=Degraded
    - Waiting: condition=Available=False
- kinds: [monitoring.coreos.com/*]
  withoutStatus: Unverified

# CloudNativePG. A Cluster's phase is a sentence, and its Ready may outlast a change.
- kinds: [postgresql.cnpg.io/Cluster]
  rules:
    - Paused: jsonpath={.metadata.annotations.cnpg\.io/hibernation}=on
    - Paused: jsonpath={.metadata.annotations.cnpg\.io/reconciliationLoop}=disabled
    - Paused: jsonpath={.status.phase}=Waiting for user action
    - Paused: jsonpath={.status.phase}=Cluster upgrade delayed
    - Waiting: jsonpath={.status.phase}=Failing over
    - Waiting: jsonpath={.status.phase}=Setting up primary
  ignore: [LastBackupSucceeded, ConsistentSystemID, instancesStatus, instancesReportedState, managedRolesStatus]
- kinds: [postgresql.cnpg.io/Database, postgresql.cnpg.io/Publication, postgresql.cnpg.io/Subscription]
  rules:
    - Failing: jsonpath={.status.applied}=false
- kinds: [postgresql.cnpg.io/*ImageCatalog, barmancloud.cnpg.io/ObjectStore]
  withoutStatus: Working
  rules:
    - Working: create
- kinds: [postgresql.cnpg.io/ScheduledBackup]
  rules:
    - Working: jsonpath={.status.lastCheckTime}

# Strimzi. NotReady has the reason Creating at first, and otherwise the name of an exception.
- kinds: [kafka.strimzi.io/KafkaRebalance]
  rules:
    - Working: jsonpath={.metadata.annotations.strimzi\.io/rebalance-template}=true
    - Working: condition=ProposalReady
    - Waiting: condition=PendingProposal
- kinds: [kafka.strimzi.io/KafkaNodePool]
  rules:
    - Working: jsonpath={.status.clusterId}
- kinds: [kafka.strimzi.io/*]
  ignore: [kafkaMetadataState, autoRebalance]

# KEDA. Active only says whether there is work just now. Metrics may be late, so its HPA's are not awaited.
- kinds: [keda.sh/ScaledObject, keda.sh/ScaledJob]
  rules:
    - Paused: condition=Paused
    - Paused: jsonpath={.metadata.annotations.autoscaling\.keda\.sh/paused-replicas}
    - Failing: condition=Fallback
  ignore: [Active, HPAActive, Running, health]
- kinds: [keda.sh/*TriggerAuthentication]
  withoutStatus: Working
  rules:
    - Working: create

# Knative. Ready is Unknown while work goes on, so False is a failure. A Revision that is scaled to zero is not Active.
- kinds: [serving.knative.dev/*]
  rules:
    - Failing: condition=Ready=False
    - Working: condition=Ready
    - Waiting: condition=Ready=Unknown

# Crossplane. A package is unhealthy until its Pod is ready. Compositions and providers' settings are only read.
- kinds: [pkg.crossplane.io/Provider, pkg.crossplane.io/Configuration, pkg.crossplane.io/Function]
  rules:
    - Working: [condition=Installed, condition=Healthy]
    - Paused: jsonpath={.status.conditions[*].reason}=InactivePackageRevision
    - Waiting: condition=Installed=False
    - Waiting: condition=Healthy=False
- kinds: [ops.crossplane.io/CronOperation, ops.crossplane.io/WatchOperation]
  rules:
    - Failing: condition=Synced=False
    - Working: condition=Scheduling
    - Working: condition=Watching
- kinds:
    - apiextensions.crossplane.io/Composition
    - apiextensions.crossplane.io/EnvironmentConfig
    - pkg.crossplane.io/*Config
    - "*.crossplane.io/*ProviderConfig"
    - "*.upbound.io/*ProviderConfig"
    - "*.crossplane.io/ProviderConfigUsage"
    - "*.upbound.io/ProviderConfigUsage"
  withoutStatus: Working
  rules:
    - Working: jsonpath={.status.users}
# A managed resource is Synced as soon as its provider has asked for it, and Ready only once it is there.
- kinds: ["*.*.crossplane.io/*", "*.upbound.io/*"]
  rules:
    - Paused: jsonpath={.status.conditions[*].reason}=ReconcilePaused
    - Failing: condition=Synced=False
    - Failing: jsonpath={.status.conditions[?(@.type=="UpToDate")].reason}=UpdateFailed
    - Waiting: jsonpath={.status.conditions[?(@.type=="UpToDate")].reason}=UpdateRequested
    - Working: condition=Ready
    - Waiting: condition=Synced

# Elastic. Everything is red until its first Pod is ready. Elasticsearch stays yellow if a replica has no second node.
- kinds: [elasticsearch.k8s.elastic.co/Elasticsearch]
  rules:
    - Paused: condition=OrchestrationPaused
    - Failing: jsonpath={.status.phase}=Invalid
    - Failing: jsonpath={.status.phase}=Stalled
    - Waiting: jsonpath={.status.phase}=ApplyingChanges
    - Waiting: jsonpath={.status.phase}=MigratingData
    - Paused: jsonpath={.metadata.annotations.eck\.k8s\.elastic\.co/managed}=false
    - Waiting: condition=ReconciliationComplete=False
    - Waiting: condition=RunningDesiredVersion=False
    - Unverified: ["jsonpath={.status.phase}=Ready", "jsonpath={.status.health}=yellow"]
  ignore: [ResourcesAwareManagement, inProgressOperations]
- kinds: ["*.k8s.elastic.co/*"]
  rules:
    - Failing: jsonpath={.status.associationStatus}=Failed
    - Failing: jsonpath={.status.elasticsearchAssociationStatus}=Failed
    - Failing: jsonpath={.status.kibanaAssociationStatus}=Failed
    - Waiting: jsonpath={.status.health}=red

# Istio writes a status only if it is told to.
- kinds: ["*.istio.io/*"]
  withoutStatus: Unverified
  rules:
    - Failing: jsonpath={.status.validationMessages[*].level}=ERROR

# Flux. It retries for ever, and Ready is False for as long as a dependency is at work. Some of its kinds are only read.
- kinds:
    - notification.toolkit.fluxcd.io/Alert
    - notification.toolkit.fluxcd.io/Provider
    - flagger.app/AlertProvider
    - flagger.app/MetricTemplate
  withoutStatus: Working
- kinds: [source.toolkit.fluxcd.io/HelmRepository]
  rules:
    - Working: ["jsonpath={.spec.type}=oci", "jsonpath={.apiVersion}=source.toolkit.fluxcd.io/v1"]
- kinds: ["*.toolkit.fluxcd.io/*"]
  ignore: [inventory]

# Argo CD. An Application that nobody syncs by itself stays OutOfSync until somebody does.
- kinds: [argoproj.io/Application]
  rules:
    - Failing: jsonpath={.status.conditions[*].type}=InvalidSpecError
    - Failing: jsonpath={.status.conditions[*].type}=ComparisonError
    - Failing: jsonpath={.status.conditions[*].type}=UnknownError
    - Waiting: jsonpath={.status.operationState.phase}=Running
    - Working: ["jsonpath={.status.health.status}=Healthy", "jsonpath={.status.sync.status}=Synced"]
    - Failing: jsonpath={.status.conditions[*].type}=SyncError
    - Failing: jsonpath={.status.health.status}=Degraded
    - Paused: jsonpath={.status.health.status}=Suspended
    - Waiting: jsonpath={.status.health.status}=Progressing
    - Waiting: jsonpath={.spec.syncPolicy.automated}
    - Unverified: jsonpath={.status.sync.status}=OutOfSync
  ignore: [resources, operationState]
- kinds: [argoproj.io/ApplicationSet]
  ignore: [resources]
- kinds: [argoproj.io/AppProject, argoproj.io/*Template]
  withoutStatus: Working
  rules:
    - Working: create

# Argo Rollouts. In a release a Rollout has a record, so this is for one that was saved to a file.
- kinds: [argoproj.io/Rollout]
  rules:
    - Paused: jsonpath={.status.pauseConditions}
    - Working: jsonpath={.status.phase}=Healthy

# Gloo's older releases give a state as a number: Pending, Accepted, Rejected, Warning.
- kinds: [gloo.solo.io/*, gateway.solo.io/*, enterprise.gloo.solo.io/*]
  rules:
    - Failing: jsonpath={.status.statuses.*.state}=2
    - Failing: jsonpath={.status.statuses.*.state}=3
    - Failing: jsonpath={.status.statuses.*.state}=Warning
    - Waiting: jsonpath={.status.statuses.*.state}=0
    - Working: jsonpath={.status.statuses.*.state}=1
    - Failing: jsonpath={.status.state}=2
    - Failing: jsonpath={.status.state}=3
    - Waiting: jsonpath={.status.state}=0
    - Working: jsonpath={.status.state}=1
