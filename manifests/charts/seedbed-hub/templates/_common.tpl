{{/* Both charts use this file. Edit the one in the hub's chart: "make generate" copies it to the other. */}}

{{- define "seedbed.labels" -}}
{app.kubernetes.io/name: {{ .Chart.Name }}, app.kubernetes.io/part-of: seedbed}
{{- end }}

{{- define "seedbed.account" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .name }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" .root }}
{{- end }}

{{/* Renders the roles in a generated file, and binds each to a ServiceAccount if one is given. */}}
{{- define "seedbed.roles" }}
{{- range .root.Files.Get (printf "generated/%s.yaml" .file) | splitList "\n---\n" }}
{{- $role := fromYaml . }}
{{- $metadata := dict "name" $role.metadata.name "labels" (include "seedbed.labels" $.root | fromYaml) }}
{{- with $.annotations }}
{{- $_ := set $metadata "annotations" . }}
{{- end }}
{{- if eq $role.kind "Role" }}
{{- $_ := set $metadata "namespace" $.root.Release.Namespace }}
{{- end }}
---
{{ set $role "metadata" $metadata | toYaml }}
{{- if $.account }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}Binding
metadata: {{ toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role.kind }}, name: {{ $metadata.name }}}
subjects:
- {kind: ServiceAccount, name: {{ $.account }}, namespace: {{ $.root.Release.Namespace | quote }}}
{{- end }}
{{- end }}
{{- end }}

{{- define "seedbed.image" -}}
{{- with .Values.image -}}
{{ ternary (printf "%s@%s" .repository .digest) (printf "%s:%s" .repository (.tag | default $.Chart.AppVersion)) (ne .digest "") }}
{{- end }}
{{- end }}

{{/*
Renders a Deployment and its PodDisruptionBudget. It takes args, and optionally annotations, ports by name, a Secret to mount at /etc/seedbed, and
drains for a process that waits for its open streams. A name and values make it a second Deployment of the chart, which elects no leader.
*/}}
{{- define "seedbed.deployment" }}
{{- $values := .values | default .root.Values }}
{{- $name := .name | default .root.Chart.Name }}
{{- $podLabels := set (include "seedbed.labels" .root | fromYaml) "app.kubernetes.io/name" $name | toJson }}
{{- $election := ternary list (list "--leader-elect-id=$(POD_NAME)") (hasKey . "name") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" .root }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{ $podLabels }}
  template:
    metadata:
      labels: {{ $podLabels }}
      {{- with merge (.annotations | default dict) ($values.podAnnotations | default dict) }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- if .drains }}
      # The process gives its open streams two minutes to end. With none open, the Pod stops at once.
      terminationGracePeriodSeconds: 150
      {{- end }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "priorityClassName" }}
      {{- with get $values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      tolerations:
      {{- range $values.tolerations }}
      - {{ toJson . }}
      {{- end }}
      # By default, a Pod on a dead node is replaced after 300 s, which is longer than a workload waits before it fails over.
      - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
      - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        # Without this, the Pods that an upgrade is about to delete would count, and the new ones could all end up on one node.
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {{ $podLabels }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: seedbed
        image: {{ include "seedbed.image" .root | quote }}
        imagePullPolicy: {{ $values.image.pullPolicy }}
        args: {{ concat .args (list "--namespace=$(POD_NAMESPACE)") $election ($values.extraArgs | default list) | toYaml | nindent 8 }}
        env:
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        {{- range $values.extraEnv }}
        - {{ toJson . }}
        {{- end }}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        {{- range $portName, $port := .ports }}
        - {name: {{ $portName }}, containerPort: {{ $port }}}
        {{- end }}
        startupProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 1
          failureThreshold: 180
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 5
        resources: {{ toJson $values.resources }}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
      {{- with .secret }}
        volumeMounts:
        - {name: secret, mountPath: /etc/seedbed, readOnly: true}
      volumes:
      - name: secret
        secret: {secretName: {{ quote . }}, optional: true}
      {{- end }}
{{- if gt (int $values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" .root }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ $podLabels }}
{{- end }}
{{- end }}

{{- /* The policy that keeps Seedbed's CRDs from being deleted by mistake. The hub and the seedlet each have one. */}}
{{- define "seedbed.crdPolicy" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .Chart.Name }}-crds
  labels: {{ include "seedbed.labels" . }}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {app.kubernetes.io/part-of: seedbed}}
    resourceRules:
    - {apiGroups: [apiextensions.k8s.io], apiVersions: ["*"], operations: [DELETE], resources: [customresourcedefinitions]}
  validations:
  - expression: oldObject.metadata.?annotations[?'seedbed.dev/allow-deletion'].hasValue()
    message: >-
      deleting this CRD would delete every object of its kind: use "seedbed uninstall", or first give the CRD the annotation seedbed.dev/allow-deletion
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .Chart.Name }}-crds
  labels: {{ include "seedbed.labels" . }}
spec:
  policyName: {{ .Chart.Name }}-crds
  validationActions: [Deny]
{{- end }}
