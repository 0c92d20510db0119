apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: invoice-api
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example/billing/invoice-api.git
    targetRevision: main
    path: examples/helm
    helm:
      valuesObject:
        observation:
          argocd: true
  destination:
    server: https://kubernetes.default.svc
    namespace: billing
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    # The first retry only deletes the failed hook, and the second makes a new one. So the limit must be even.
    retry:
      limit: 2
