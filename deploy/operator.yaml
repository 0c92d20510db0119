# Generated from charts/release-observer/ by `make generate`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: release-observer
  namespace: release-observer
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: release-observer
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
rules:
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  - daemonsets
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
  - apps
  resources:
  - replicasets
  - controllerrevisions
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - list
  - watch
  - create
- apiGroups:
  - ''
  resources:
  - services
  - persistentvolumeclaims
  - serviceaccounts
  - resourcequotas
  - limitranges
  - replicationcontrollers
  verbs:
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - cronjobs
  verbs:
  - list
  - watch
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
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
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  - networkpolicies
  verbs:
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gateways
  - httproutes
  - grpcroutes
  - tlsroutes
  - tcproutes
  - udproutes
  - referencegrants
  verbs:
  - list
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - roles
  - rolebindings
  verbs:
  - list
  - watch
- apiGroups:
  - relobs.dev
  resources:
  - releaseobservations
  verbs:
  - get
  - list
  - watch
  - create
  - delete
- apiGroups:
  - relobs.dev
  resources:
  - releasesets
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - relobs.dev
  resources:
  - releaseobservations/status
  - releasesets/status
  verbs:
  - update
- apiGroups:
  - ''
  resources:
  - namespaces
  - nodes
  - persistentvolumes
  verbs:
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingressclasses
  verbs:
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gatewayclasses
  verbs:
  - list
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterroles
  - clusterrolebindings
  verbs:
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingwebhookconfigurations
  - mutatingwebhookconfigurations
  verbs:
  - list
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - list
  - watch
- apiGroups:
  - apiregistration.k8s.io
  resources:
  - apiservices
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: release-observer-custom-kinds
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.authorization.k8s.io/aggregate-to-view: 'true'
    matchExpressions:
    - key: kubernetes.io/bootstrapping
      operator: DoesNotExist
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: release-observer
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: release-observer
subjects:
- kind: ServiceAccount
  name: release-observer
  namespace: release-observer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: release-observer-custom-kinds
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: release-observer-custom-kinds
subjects:
- kind: ServiceAccount
  name: release-observer
  namespace: release-observer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: release-observer-leader-election
  namespace: release-observer
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  resourceNames:
  - release-observer
  verbs:
  - get
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: release-observer-leader-election
  namespace: release-observer
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: release-observer-leader-election
subjects:
- kind: ServiceAccount
  name: release-observer
  namespace: release-observer
---
apiVersion: v1
kind: Service
metadata:
  name: release-observer
  namespace: release-observer
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/instance: release-observer
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: release-observer
  namespace: release-observer
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/instance: release-observer
      app.kubernetes.io/name: release-observer
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: release-observer
        app.kubernetes.io/name: release-observer
        app.kubernetes.io/version: 0.3.0
    spec:
      serviceAccountName: release-observer
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: operator
        image: release-observer:0.3.0
        imagePullPolicy: IfNotPresent
        args:
        - operator
        - --listen=:8080
        - --leader-elect
        - --lease-namespace=$(POD_NAMESPACE)
        - --lease-name=release-observer
        - --retain-count=20
        - --retain-days=90
        - --log-level=info
        - --log-format=json
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        ports:
        - name: metrics
          containerPort: 8080
        startupProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 60
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 100m
            memory: 192Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: release-observer
                  app.kubernetes.io/name: release-observer
      nodeSelector:
        kubernetes.io/os: linux
