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
    resources: [namespaces, nodes]
    verbs: [list, watch]
  {{- end }}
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
