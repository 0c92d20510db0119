# Copy this into any chart's templates/. `helm --wait` and a HelmRelease then pass only if all that it selects works.
apiVersion: relobs.dev/v1alpha1
kind: ReleaseSet
metadata:
  # One set is one release, so each of Helm's revisions gets its own.
  name: {{ .Release.Name }}-{{ .Release.Revision }}
spec:
  owner: billing-release-on-call
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  timeoutSeconds: 900
---
# A failed upgrade can leave its set behind, and a rollback to it would adopt that verdict. This hook makes Helm delete
# the set first.
apiVersion: relobs.dev/v1alpha1
kind: ReleaseSet
metadata:
  name: {{ .Release.Name }}-{{ .Release.Revision }}
  # Flux refuses two objects of one name, unless only one of them spells out its namespace.
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
spec:
  owner: billing-release-on-call
  blocking: false
