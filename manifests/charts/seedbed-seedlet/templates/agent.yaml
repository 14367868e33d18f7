# The seedlet stores the key here with which it proves itself to the agents in Sandboxes. The chart leaves the data alone.
apiVersion: v1
kind: Secret
metadata:
  name: seedbed-agent
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" . }}
