{{- if .Values.crds.enabled }}
{{- /* A template, because Helm never upgrades what is in crds/. Deleting a CRD deletes all its records. */}}
{{- range $path, $_ := .Files.Glob "files/crd*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "labels" (include "release-observer.labels" $ | fromYaml) }}
{{- $_ = set $crd.metadata "annotations" (dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
  "kustomize.toolkit.fluxcd.io/prune" "disabled") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
