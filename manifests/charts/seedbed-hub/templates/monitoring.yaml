{{- $labels := merge (include "seedbed.labels" . | fromYaml) (.Values.monitoring.labels | default dict) }}
{{- $metadata := dict "name" "seedbed-hub" "namespace" .Release.Namespace "labels" $labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  clusterIP: None
  selector: {{ include "seedbed.labels" . }}
  ports:
  - {name: metrics, port: 8080}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: {{ include "seedbed.labels" . }}
  endpoints:
  # Without honorLabels, the label namespace of a tenant's metrics would become that of the hub's Pod.
  - {port: metrics, interval: 30s, honorLabels: true}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec: {{ .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ merge (dict "name" "seedbed-grafana" "labels" (dict "grafana_dashboard" "1")) $metadata | toJson }}
data:
  seedbed.json: {{ .Files.Get "monitoring/grafana.json" | toJson }}
{{- end }}
