{{- /* The work agent of Open Cluster Management may not create admission policies. PVCs survive a deleted CRD even without this policy. */}}
{{- if not .Values.ocm }}
{{- include "seedbed.crdPolicy" . }}
{{- end }}
