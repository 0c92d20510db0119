{{- $spec := include "app.recordSpec" . | fromYaml }}
{{- if .Values.observation.argocd }}
# Argo CD replaces a hook at every sync, so one name is enough.
apiVersion: relobs.dev/v1alpha1
kind: ReleaseObservation
metadata:
  name: {{ .Release.Name }}-sync
  annotations:
    # The workload's own phase and wave: earlier would wait for a rollout that it blocks, later would miss a failure.
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  {{- toYaml $spec | nindent 2 }}

{{- else if dig "blocking" true $spec }}
# The gate. It must be an ordinary resource: Helm does not wait for a hook of this kind.
apiVersion: relobs.dev/v1alpha1
kind: ReleaseObservation
metadata:
  name: {{ include "app.recordName" . }}
spec:
  {{- toYaml $spec | nindent 2 }}
---
# A retry or a rollback has an earlier attempt's intent, and so its name. Helm would adopt a record that is left under
# that name, verdict and all. This hook exists for a moment, only to make Helm delete such a record first.
apiVersion: relobs.dev/v1alpha1
kind: ReleaseObservation
metadata:
  name: {{ include "app.recordName" . }}
  # Flux refuses two objects of one name, unless only one of them spells out its namespace.
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
spec:
  target:
    {{- toYaml $spec.target | nindent 4 }}
  intent:
    templateAnnotations:
      example.com/release: matches-no-release
  owner: {{ $spec.owner | quote }}
  blocking: false

{{- else }}
# As a hook, it holds nothing up even while the operator is down. Helm never prunes hooks, hence the TTL.
apiVersion: relobs.dev/v1alpha1
kind: ReleaseObservation
metadata:
  name: {{ include "app.recordName" . }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- mergeOverwrite (dict "ttlSecondsAfterFinished" 604800) $spec | toYaml | nindent 2 }}
{{- end }}
