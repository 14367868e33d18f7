# The seedlet stores the key here with which it proves itself to the agents and wardens in Sandboxes. The chart leaves the data alone.
apiVersion: v1
kind: Secret
metadata:
  name: seedbed-agent
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" . }}
