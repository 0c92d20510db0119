{{- /* None of these reaches a status: whoever can write that can forge a verdict. */}}
{{- $name := include "release-observer.fullname" . }}
{{- if ternary .Values.rbac.aggregate (empty .Values.watchNamespaces) (kindIs "bool" .Values.rbac.aggregate) }}
{{- $toView := dict "rbac.authorization.k8s.io/aggregate-to-view" "true" }}
{{- $toEdit := dict "rbac.authorization.k8s.io/aggregate-to-edit" "true" }}
---
{{ include "release-observer.rbacHeader" (dict "root" . "name" (printf "%s-view" $name) "labels" $toView) }}
rules:
  - apiGroups: [relobs.dev]
    resources: [releaseobservations, releasesets]
    verbs: [get, list, watch]
---
{{ include "release-observer.rbacHeader" (dict "root" . "name" (printf "%s-edit" $name) "labels" $toEdit) }}
rules:
  - apiGroups: [relobs.dev]
    resources: [releaseobservations, releasesets]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
{{- end }}
{{- if .Values.rbac.pipelineRole }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
---
{{ include "release-observer.rbacHeader" (dict "root" $ "name" (printf "%s-pipeline" $name) "namespace" $namespace) }}
rules:
  - apiGroups: [relobs.dev]
    resources: [releaseobservations, releasesets]
    verbs: [get, list, watch, create, update, patch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods, events, services, resourcequotas, limitranges]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
{{- end }}
{{- end }}
