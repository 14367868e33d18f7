{{- if not .Values.ocm }}
# "seedbed join --tunnel", or the hub, stores the seedlet's link credential here. The chart leaves the data alone.
apiVersion: v1
kind: Secret
metadata:
  name: seedbed-link
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" . }}
{{- end }}
