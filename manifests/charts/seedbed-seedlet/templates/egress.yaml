{{- if and .Values.network.isolate .Values.egressProxy.enabled }}
{{- include "seedbed.account" (dict "root" . "name" "seedbed-egress") }}
{{- include "seedbed.roles" (dict "root" . "file" "egress" "account" "seedbed-egress") }}
{{- $values := merge (pick .Values.egressProxy "resources") (omit .Values "resources" "extraArgs" "extraEnv") }}
{{- include "seedbed.deployment" (dict "root" . "name" "seedbed-egress" "values" $values "args" (list "egress-proxy")) }}
---
# The address of this Service is in the DNS settings of Sandboxes' Pods.
apiVersion: v1
kind: Service
metadata:
  name: seedbed-egress
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" . }}
spec:
  selector: {app.kubernetes.io/name: seedbed-egress, app.kubernetes.io/part-of: seedbed}
  ports:
  - {name: dns, protocol: UDP, port: 53, targetPort: 8053}
  - {name: dns-tcp, protocol: TCP, port: 53, targetPort: 8053}
  - {name: http, protocol: TCP, port: 80, targetPort: 8000}
  - {name: tls, protocol: TCP, port: 443, targetPort: 8443}
  # A Pod tries these ports to learn whether its NetworkPolicy is in force.
  {{- range until 4 }}
  - {name: check-{{ . }}, protocol: TCP, port: {{ add 28480 . }}}
  {{- end }}
{{- end }}
