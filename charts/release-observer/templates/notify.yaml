{{- if .Values.notify.enabled }}
{{- $name := printf "%s-notify" (include "release-observer.fullname" . | trunc 56 | trimSuffix "-") }}
{{- /* Another name than the operator's, so that its Service, budget and network policy leave this Pod alone. */}}
{{- $selector := dict "app.kubernetes.io/name" "release-observer-notify" "app.kubernetes.io/instance" .Release.Name }}
{{- $labels := mergeOverwrite (include "release-observer.labels" . | fromYaml) $selector }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- toYaml $metadata | nindent 2 }}
automountServiceAccountToken: false
{{- if .Values.rbac.create }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
{{- $role := dict "root" $ "name" $name "namespace" $namespace "account" $name }}
---
{{ include "release-observer.rbacHeader" $role }}
rules:
  - apiGroups: [relobs.dev]
    resources: [releaseobservations, releasesets]
    verbs: [list, watch]
---
{{ include "release-observer.binding" $role }}
{{- end }}
{{- $role := dict "root" . "name" (printf "%s-state" $name) "namespace" .Release.Namespace "account" $name }}
---
{{ include "release-observer.rbacHeader" $role }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $name }}]
    verbs: [get, patch]
  {{- /* RBAC cannot limit create to a name. */}}
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
---
{{ include "release-observer.binding" $role }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- /* Two at once would each send every message. */}}
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- mergeOverwrite (include "release-observer.labelsWith" (list . .Values.podLabels) | fromYaml) $selector | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: notify
          image: {{ include "release-observer.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - notify
            - --listen=:{{ int .Values.port }}
            {{- range .Values.notify.targets | default nil | required "notify.targets needs at least one target" }}
            - {{ printf "--to=%s" . | quote }}
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- with .Values.notify.clusterName }}
            - {{ printf "--cluster-name=%s" . | quote }}
            {{- end }}
            - --state-namespace={{ .Release.Namespace }}
            - --state-name={{ $name }}
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
          {{- with .Values.notify.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: {{ int .Values.port }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 12
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with .Values.notify.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.securityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with .Values.notify.secretName }}
          volumeMounts:
            - name: secrets
              mountPath: /etc/relobs
              readOnly: true
      volumes:
        - name: secrets
          secret:
            secretName: {{ quote . }}
      {{- end }}
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "imagePullSecrets" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- toYaml $selector | nindent 4 }}
  ports:
    - name: metrics
      port: {{ int .Values.port }}
      targetPort: metrics
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "release-observer.labelsWith" (list . .Values.serviceMonitor.labels) | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
{{- end }}
