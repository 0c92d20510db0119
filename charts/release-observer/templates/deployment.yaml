{{- if and (not .Values.leaderElection.enabled) (gt (int .Values.replicaCount) 1) }}
{{- fail "more than one replica needs leaderElection.enabled: turn it on, or set replicaCount to 1" }}
{{- end }}
{{- $selector := dict "matchLabels" (include "release-observer.selectorLabels" . | fromYaml) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "release-observer.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicaCount }}
  strategy:
    {{- /* Not Recreate without a Lease: server-side apply cannot switch to it from a defaulted rollingUpdate. */}}
    type: RollingUpdate
    rollingUpdate:
      maxSurge: {{ ternary 1 0 .Values.leaderElection.enabled }}
      maxUnavailable: {{ ternary 0 1 .Values.leaderElection.enabled }}
  selector:
    {{- toYaml $selector | nindent 4 }}
  template:
    metadata:
      labels:
        {{- include "release-observer.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "release-observer.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: operator
          image: {{ include "release-observer.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - operator
            - --listen=:{{ int .Values.port }}
            {{- range .Values.watchNamespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- if .Values.leaderElection.enabled }}
            - --leader-elect
            - --lease-namespace=$(POD_NAMESPACE)
            - --lease-name={{ include "release-observer.fullname" . }}
            {{- end }}
            - --retain-count={{ int .Values.retention.count }}
            - --retain-days={{ int .Values.retention.days }}
            {{- if .Values.retention.commands }}
            - --retain-commands
            {{- end }}
            {{- if .Values.gitopsSource.enabled }}
            - --gitops-source
            - --argocd-namespace={{ .Values.gitopsSource.argocdNamespace }}
            {{- end }}
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ int .Values.port }}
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
          {{- range $field := list "resources" "securityContext" }}
          {{- with get $.Values $field }}
          {{ $field }}:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  {{- toYaml $selector | nindent 18 }}
        {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        - {{ hasKey . "labelSelector" | ternary . (merge (dict "labelSelector" $selector) .) | toYaml | nindent 10 | trim }}
        {{- end }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "imagePullSecrets" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
