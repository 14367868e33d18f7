{{- /* The ServiceAccount that the hub uses in this cluster. */}}
{{- include "seedbed.account" (dict "root" . "name" "seedbed-hub-access") }}
{{- include "seedbed.roles" (dict "root" . "file" "hub-access" "account" "seedbed-hub-access") }}
{{- /* The seedlet binds this role in each namespace that the hub uses. */}}
{{- include "seedbed.roles" (dict "root" . "file" "hub-supply") }}
{{- if .Values.credential.permanent }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: seedbed-hub-access
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" . }}
  annotations: {kubernetes.io/service-account.name: seedbed-hub-access}
{{- end }}
