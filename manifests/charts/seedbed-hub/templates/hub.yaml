{{- include "seedbed.account" (dict "root" . "name" "seedbed-hub") }}
{{- include "seedbed.roles" (dict "root" . "file" "hub" "account" "seedbed-hub") }}
{{- $args := list "hub" }}
{{- with .Values.fleetID }}
{{- $args = append $args (printf "--fleet-id=%s" .) }}
{{- end }}
{{- $ports := dict "relay" (int .Values.link.port) }}
{{- if .Values.gateway.enabled }}
{{- $_ := set $ports "gateway" (int .Values.gateway.port) }}
{{- $args = append $args (printf "--gateway-bind-address=:%d" $ports.gateway) }}
{{- end }}
{{- $args = append $args (printf "--relay-bind-address=:%d" (int .Values.link.port)) }}
{{- with .Values.link.address }}
{{- $args = append $args (printf "--link-address=%s" .) }}
{{- end }}
{{- if .Values.ocm.enabled }}
{{- include "seedbed.roles" (dict "root" . "file" "hub-ocm" "account" "seedbed-hub") }}
{{- $image := set (deepCopy .Values.image) "tag" (.Values.image.tag | default .Chart.AppVersion) }}
{{- $seedlet := mergeOverwrite (dict "image" $image) (.Values.ocm.seedlet | default dict) }}
{{- $args = concat $args (list "--ocm" (printf "--ocm-selector=%s" .Values.ocm.selector) (printf "--ocm-seedlet-values=%s" (toJson $seedlet))) }}
{{- range $flag, $value := dict "ocm-hub-server" .Values.ocm.hubServer "ocm-hub-ca" .Values.ocm.hubCA }}
{{- if $value }}
{{- $args = append $args (printf "--%s=%s" $flag $value) }}
{{- end }}
{{- end }}
{{- end }}
{{- include "seedbed.deployment" (dict "root" . "args" $args "ports" $ports "drains" true) }}
