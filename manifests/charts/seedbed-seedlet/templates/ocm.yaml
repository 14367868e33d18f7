{{- if .Values.ocm }}
{{- include "seedbed.roles" (dict "root" . "file" "courier" "account" "seedbed-seedlet") }}
---
# OCM adds this role to the permissions of its work agent.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedbed-work-agent
  labels: {{ set (include "seedbed.labels" . | fromYaml) "open-cluster-management.io/aggregate-to-work" "true" | toJson }}
rules:
- apiGroups: [seedbed.dev]
  resources: [parcels]
  verbs: [get, list, watch, create, update, patch, delete]
{{- end }}
