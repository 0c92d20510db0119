# Copy to .github/workflows/. The runner needs relobs, kubectl and a kubeconfig.
name: Release

on:
  push:
    branches: [main]

permissions:
  contents: read

# A second run would supersede the first.
concurrency:
  group: release-invoice-api
  cancel-in-progress: false

jobs:
  release:
    runs-on: self-hosted
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: relobs run --owner billing-release-on-call -n billing --fail-fast -- kubectl apply -f manifests/
