# Add this to what a Kustomization with `wait: true` applies. It is then Ready only if all that it selects works.
apiVersion: relobs.dev/v1alpha1
kind: ReleaseSet
metadata:
  name: invoice-api
  annotations:
    kustomize.toolkit.fluxcd.io/force: enabled
spec:
  # The operator switches this on, and the API server refuses the way back. So Flux makes the set anew each time.
  claimed: false
  owner: billing-release-on-call
  # Flux puts this label on all that it applies. The value is the Kustomization's name.
  selector:
    matchLabels:
      kustomize.toolkit.fluxcd.io/name: invoice-api
  timeoutSeconds: 900
