# A seedlet dials the relays with a ServiceAccount of this namespace. This role only lets the call through to a relay, which checks
# that the credential is that Seed's own.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedbed-link
  labels: {{ include "seedbed.labels" . }}
rules:
- {apiGroups: [access.seedbed.dev], resources: [seeds/attach], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: seedbed-link
  labels: {{ include "seedbed.labels" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seedbed-link}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ printf "system:serviceaccounts:%s" .Release.Namespace | quote }}}
{{- with .Values.link }}
{{- if .address }}
---
# link.address must lead to this Service.
apiVersion: v1
kind: Service
metadata:
  name: seedbed-link
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" $ }}
  {{- with .service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .service.type }}
  selector: {{ include "seedbed.labels" $ }}
  ports:
  - name: https
    port: 443
    targetPort: {{ int .port }}
    appProtocol: https
    {{- with .service.nodePort }}
    nodePort: {{ int . }}
    {{- end }}
{{- end }}
{{- end }}
