apiVersion: v2
name: release-observer
description: Keeps a true, lasting verdict on each release of a workload.
type: application
version: 0.3.0
appVersion: 0.3.0
# The suffix admits the versions of hosted clusters, such as v1.31.4-eks-1.
kubeVersion: ">=1.30.0-0"
keywords: [deployment, release, rollout, operator]
