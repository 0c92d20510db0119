apiVersion: relobs.dev/v1alpha1
kind: ReleaseObservation
metadata:
  name: invoice-api-release
  annotations:
    # An image that Flux or an overlay sets changes the intent but not the name. Flux then makes the record anew.
    kustomize.toolkit.fluxcd.io/force: enabled
spec:
  target:
    kind: Deployment
    name: invoice-api
  intent:
    images:
      - container: app
        image: copied-from-the-workload
    templateAnnotations:
      example.com/release: invoice-api-release
  owner: billing-release-on-call
  timeoutSeconds: 900
  followRestarts: true
