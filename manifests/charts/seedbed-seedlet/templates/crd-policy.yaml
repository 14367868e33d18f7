{{- /* The work agent of Open Cluster Management may not make admission policies. Claims outlive a deleted CRD all the same. */}}
{{- if not .Values.ocm }}
{{- include "seedbed.crdPolicy" . }}
{{- end }}
