{{- if .Values.rbac.create }}
{{- $name := include "release-observer.fullname" . }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
{{- $role := dict "root" $ "name" $name "namespace" $namespace }}
---
{{ include "release-observer.rbacHeader" $role }}
rules:
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [replicasets, controllerrevisions]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create]
  {{- /* The other objects of a release, and what they point at. Never ConfigMaps or Secrets. */}}
  - apiGroups: [""]
    resources: [services, persistentvolumeclaims, serviceaccounts, resourcequotas, limitranges, replicationcontrollers]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, httproutes, grpcroutes, tlsroutes, tcproutes, udproutes, referencegrants]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [list, watch]
  - apiGroups: [relobs.dev]
    resources: [releaseobservations]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [relobs.dev]
    resources: [releasesets]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [relobs.dev]
    resources: [releaseobservations/status, releasesets/status]
    verbs: [update]
  {{- if $namespace }}
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [{{ quote $namespace }}]
    verbs: [get]
  {{- else }}
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gatewayclasses]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  {{- end }}
---
{{ include "release-observer.binding" $role }}
{{- end }}
{{- if and (empty .Values.watchNamespaces) (ne (toString .Values.rbac.aggregate) "false") }}
{{- $role := dict "root" . "name" (printf "%s-custom-kinds" $name) "namespace" "" }}
---
{{ include "release-observer.rbacHeader" $role }}
{{- /* What the makers of custom kinds add to view. Kubernetes' own share of it has ConfigMaps. */}}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        rbac.authorization.k8s.io/aggregate-to-view: "true"
      matchExpressions:
        - key: kubernetes.io/bootstrapping
          operator: DoesNotExist
---
{{ include "release-observer.binding" $role }}
{{- end }}
{{- if .Values.gitopsSource.enabled }}
{{- $role := dict "root" . "name" (printf "%s-gitops-source" $name) "namespace" "" }}
---
{{ include "release-observer.rbacHeader" $role }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [get]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get]
---
{{ include "release-observer.binding" $role }}
{{- end }}
{{- if .Values.leaderElection.enabled }}
{{- $role := dict "root" . "name" (printf "%s-leader-election" $name) "namespace" .Release.Namespace }}
---
{{ include "release-observer.rbacHeader" $role }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, update]
  {{- /* RBAC cannot limit create to a name. */}}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
{{ include "release-observer.binding" $role }}
{{- end }}
{{- end }}
