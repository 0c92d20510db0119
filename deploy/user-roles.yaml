# Generated from charts/release-observer/ by `make generate`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: release-observer-view
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - relobs.dev
  resources:
  - releaseobservations
  - releasesets
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: release-observer-edit
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
rules:
- apiGroups:
  - relobs.dev
  resources:
  - releaseobservations
  - releasesets
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: release-observer-pipeline
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
rules:
- apiGroups:
  - relobs.dev
  resources:
  - releaseobservations
  - releasesets
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  - daemonsets
  - replicasets
  - controllerrevisions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - argoproj.io
  resources:
  - rollouts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - pods
  - events
  - services
  - resourcequotas
  - limitranges
  verbs:
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
