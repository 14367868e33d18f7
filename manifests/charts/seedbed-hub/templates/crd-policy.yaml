{{- include "seedbed.crdPolicy" . }}
