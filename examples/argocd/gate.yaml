# Add this to the application's manifests. A sync then succeeds only if everything that it selects works.
apiVersion: relobs.dev/v1alpha1
kind: ReleaseSet
metadata:
  name: invoice
  annotations:
    # Argo CD makes a hook anew at every sync. It gates its own wave and the earlier ones, so give it the last.
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  owner: billing-release-on-call
  # Any labels that the workloads already have. `selector: {}` takes the whole namespace.
  selector:
    matchLabels:
      app.kubernetes.io/part-of: invoice
  timeoutSeconds: 900
