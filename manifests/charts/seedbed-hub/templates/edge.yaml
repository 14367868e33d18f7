{{- with .Values.edge }}
{{- if .enabled }}
{{- $host := splitList ":" .domain | first }}
{{- $routed := or .ingress.enabled (not (empty .httpRoute.parentRefs)) }}
{{- if and (or $routed .tlsSecret) (not .domain) }}
{{- fail "edge.tlsSecret, edge.ingress and edge.httpRoute need edge.domain" }}
{{- end }}
{{- $ownTLS := and (ne .tlsSecret "") (not $routed) }}
{{- $metadata := dict "name" "seedbed-edge" "namespace" $.Release.Namespace "labels" (include "seedbed.labels" $ | fromYaml) }}
{{- $selector := dict "app.kubernetes.io/name" "seedbed-edge" "app.kubernetes.io/part-of" "seedbed" }}
{{- include "seedbed.account" (dict "root" $ "name" "seedbed-edge") }}
{{- include "seedbed.roles" (dict "root" $ "file" "edge" "account" "seedbed-edge") }}
{{- $args := list "edge" (printf "--relay-port=%d" (int $.Values.link.port)) (printf "--key-rate=%d" (int .keyRate)) }}
{{- with .domain }}
{{- $args = append $args (printf "--domain=%s" .) }}
{{- end }}
{{- $ports := dict "http" 8000 }}
{{- if $ownTLS }}
{{- $args = concat $args (list "--tls-cert-file=/etc/seedbed/tls.crt" "--tls-key-file=/etc/seedbed/tls.key") }}
{{- $_ := set $ports "https" 8443 }}
{{- end }}
{{- $values := merge (pick . "replicas" "resources" "extraArgs" "extraEnv") (omit $.Values "replicas" "resources" "extraArgs" "extraEnv") }}
{{- include "seedbed.deployment" (dict "root" $ "name" "seedbed-edge" "values" $values "args" $args "ports" $ports "drains" true "secret" (ternary .tlsSecret "" $ownTLS)) }}
---
# The gateway reads the URL for "seedbed url" from here.
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $metadata }}
data:
  url: {{ printf "%s://%s" (ternary "http" "https" (or .plainHTTP (not .domain))) (.domain | default "localhost:8000") | quote }}
---
# An edge with a certificate of its own offers no plain port here, so that no key is sent in the clear by mistake.
apiVersion: v1
kind: Service
metadata: {{ merge (dict "annotations" .service.annotations) $metadata | toJson }}
spec:
  type: {{ .service.type }}
  selector: {{ toJson $selector }}
  ports:
  - name: {{ ternary "https" "http" $ownTLS }}
    port: {{ ternary 443 80 $ownTLS }}
    targetPort: {{ ternary "https" "http" $ownTLS }}
    {{- with .service.nodePort }}
    nodePort: {{ int . }}
    {{- end }}
{{- if .ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{ merge (dict "annotations" .ingress.annotations) $metadata | toJson }}
spec:
  {{- with .ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls:
  - {hosts: [{{ quote $host }}, {{ printf "*.%s" $host | quote }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
  {{- range list $host (printf "*.%s" $host) }}
  - host: {{ quote . }}
    http:
      paths:
      - {path: /, pathType: Prefix, backend: {service: {name: seedbed-edge, port: {number: 80}}}}
  {{- end }}
{{- end }}
{{- with .httpRoute.parentRefs }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {{ toJson $metadata }}
spec:
  parentRefs: {{ toJson . }}
  hostnames: [{{ quote $host }}, {{ printf "*.%s" $host | quote }}]
  rules:
  # A command's output is one response, which can last for hours.
  - {backendRefs: [{name: seedbed-edge, port: 80}], timeouts: {request: 0s}}
{{- end }}
{{- if $.Values.monitoring.serviceMonitor }}
---
# The hub's ServiceMonitor selects this Service too.
apiVersion: v1
kind: Service
metadata: {{ merge (dict "name" "seedbed-edge-metrics") $metadata | toJson }}
spec:
  clusterIP: None
  selector: {{ toJson $selector }}
  ports:
  - {name: metrics, port: 8080}
{{- end }}
{{- end }}
{{- end }}
