"""`relobs apply` and `preflight`: sending manifests to the API server."""
