{{- include "seedbed.account" (dict "root" . "name" "seedbed-seedlet") }}
{{- include "seedbed.roles" (dict "root" . "file" "seedlet" "account" "seedbed-seedlet") }}
{{- if eq .Values.sandboxRuntime "builtin" }}
{{- include "seedbed.roles" (dict "root" . "file" "sandbox-runtime" "account" "seedbed-seedlet") }}
{{- end }}
{{- if .Values.applications.enabled }}
{{- include "seedbed.roles" (dict "root" . "file" "application-runtime" "account" "seedbed-seedlet") }}
{{- with .Values.applications.trustedNamespaces }}
{{- include "seedbed.roles" (dict "root" $ "file" "application-powers" "account" "seedbed-seedlet" "annotations" (dict "seedbed.dev/trusted-namespaces" (join " " .))) }}
{{- end }}
{{- end }}

{{- $join := .Values.join }}
{{- if and $join.token $join.existingSecret }}
{{- fail "set join.token or join.existingSecret, not both" }}
{{- end }}
{{- $args := list "seedlet" (printf "--sandbox-runtime=%s" .Values.sandboxRuntime) }}
{{- if not .Values.applications.enabled }}
{{- $args = append $args "--applications=false" }}
{{- end }}
{{- with .Values.link.proxyURL }}
{{- $args = append $args (printf "--hub-proxy-url=%s" .) }}
{{- end }}
{{- if not .Values.network.isolate }}
{{- $args = append $args "--isolate=false" }}
{{- end }}
{{- range $flag, $ranges := dict "allow-ingress" .Values.network.allowIngress "allow-egress" .Values.network.allowEgress }}
{{- range $ranges }}
{{- $args = append $args (printf "--%s=%s" $flag .) }}
{{- end }}
{{- end }}
{{- with .Values.sidecarNamespace }}
{{- $args = append $args (printf "--sidecar-namespace=%s" .) }}
{{- end }}
{{- if .Values.warden.enabled }}
{{- $args = append $args (printf "--warden-image=%s" (.Values.warden.image | default (include "seedbed.image" .))) }}
{{- $args = append $args (printf "--lease-url=http://seedbed-seedlet.%s.svc:8082" .Release.Namespace) }}
{{- end }}
{{- if .Values.agent.enabled }}
{{- $args = append $args (printf "--agent-image=%s" (.Values.warden.image | default (include "seedbed.image" .))) }}
{{- end }}
{{- if and .Values.network.isolate .Values.egressProxy.enabled }}
{{- $args = append $args (printf "--network-check-image=%s" (.Values.warden.image | default (include "seedbed.image" .))) }}
{{- end }}
{{- range .Values.warden.imagePullSecrets }}
{{- $args = append $args (printf "--warden-pull-secret=%s" .name) }}
{{- end }}
{{- $secret := ternary "seedbed-join" $join.existingSecret (ne $join.token "") }}
{{- if $secret }}
{{- if $join.tunnel }}
{{- $args = append $args "--tunnel" }}
{{- end }}
{{- $args = append $args "--join-token-file=/etc/seedbed/token" }}
{{- $args = append $args (ternary "--permanent-credential" (printf "--credential-ttl=%s" .Values.credential.ttl) .Values.credential.permanent) }}
{{- range $flag, $value := dict "seed" $join.seed "spoke-server" $join.server "tls-server-name" $join.tlsServerName "proxy-url" $join.proxyURL }}
{{- if $value }}
{{- $args = append $args (printf "--%s=%s" $flag $value) }}
{{- end }}
{{- end }}
{{- end }}
{{- $annotations := ternary (dict "seedbed.dev/join-token-digest" (sha256sum $join.token)) dict (ne $join.token "") }}
{{- include "seedbed.deployment" (dict "root" . "args" $args "secret" $secret "annotations" $annotations) }}
{{- with $join.token }}
---
apiVersion: v1
kind: Secret
metadata:
  name: seedbed-join
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" $ }}
data:
  token: {{ b64enc . }}
{{- end }}
{{- if .Values.warden.enabled }}
---
# The wardens of Fenced Pods request their fencing leases from this Service.
apiVersion: v1
kind: Service
metadata:
  name: seedbed-seedlet
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" . }}
spec:
  selector: {{ include "seedbed.labels" . }}
  ports:
  - {name: lease, port: 8082}
{{- end }}
