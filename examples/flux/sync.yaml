apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: invoice-api
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./examples/flux/app
  targetNamespace: billing
  interval: 30m
  retryInterval: 2m
  # Longer than the gate's timeoutSeconds.
  timeout: 16m
  wait: true
  # A revert brings back an earlier record's name. Pruning makes it a new record, with a new verdict.
  prune: true
