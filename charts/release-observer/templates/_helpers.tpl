{{- define "release-observer.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-release-observer" .Release.Name) (contains "release-observer" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "release-observer.selectorLabels" -}}
app.kubernetes.io/name: release-observer
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ extraLabels). The selector's labels win, so no value can cut the Pods off from their Deployment. */}}
{{- define "release-observer.labelsWith" -}}
{{- $root := first . -}}
{{- $standard := dict
  "app.kubernetes.io/version" $root.Chart.AppVersion
  "app.kubernetes.io/managed-by" $root.Release.Service
  "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" | trunc 63) -}}
{{- $selector := include "release-observer.selectorLabels" $root | fromYaml -}}
{{- mergeOverwrite $standard ($root.Values.commonLabels | default dict) (last . | default dict) $selector | toYaml -}}
{{- end }}

{{- define "release-observer.labels" -}}
{{- include "release-observer.labelsWith" (list . dict) -}}
{{- end }}

{{/* The name, namespace and labels of an object in the install's own namespace. */}}
{{- define "release-observer.metadata" -}}
name: {{ include "release-observer.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "release-observer.labels" . | nindent 2 }}
{{- end }}

{{- define "release-observer.serviceAccountName" -}}
{{- if .Values.serviceAccount.create -}}
{{- .Values.serviceAccount.name | default (include "release-observer.fullname" .) -}}
{{- else -}}
{{- required "serviceAccount.name is required when serviceAccount.create is false" .Values.serviceAccount.name -}}
{{- end -}}
{{- end }}

{{- define "release-observer.image" -}}
{{- with .Values.image -}}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end }}

{{/* The start of a role or binding. Takes root, name and namespace; an empty namespace makes it cluster-wide. */}}
{{- define "release-observer.rbacHeader" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}{{ .kind | default "Role" }}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "release-observer.labelsWith" (list .root .labels) | nindent 4 }}
{{- end }}

{{/* Binds the role with the same arguments to the operator or, if one is given, to that account. */}}
{{- define "release-observer.binding" -}}
{{ include "release-observer.rbacHeader" (set (omit . "kind") "kind" "RoleBinding") }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ if not .namespace }}Cluster{{ end }}Role
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ .account | default (include "release-observer.serviceAccountName" .root) | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
