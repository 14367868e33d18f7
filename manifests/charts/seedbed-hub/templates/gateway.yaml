{{- with .Values.gateway }}
{{- if .enabled }}
apiVersion: v1
kind: Service
metadata:
  name: seedbed-gateway
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" $ }}
spec:
  {{- if .externalName }}
  type: ExternalName
  externalName: {{ quote .externalName }}
  {{- else }}
  selector: {{ include "seedbed.labels" $ }}
  {{- end }}
  ports:
  - {name: https, port: {{ int .port }}}
---
# The hub sets caBundle.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.access.seedbed.dev
  labels: {{ include "seedbed.labels" $ }}
spec:
  group: access.seedbed.dev
  version: v1alpha1
  groupPriorityMinimum: 100
  versionPriority: 10
  service: {name: seedbed-gateway, namespace: {{ $.Release.Namespace | quote }}, port: {{ int .port }}}
{{- end }}
{{- end }}
