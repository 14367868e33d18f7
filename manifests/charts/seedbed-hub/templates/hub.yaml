{{- include "seedbed.account" (dict "root" . "name" "seedbed-hub") }}
{{- include "seedbed.roles" (dict "root" . "file" "hub" "account" "seedbed-hub") }}
{{- $args := list "hub" }}
{{- with .Values.fleetID }}
{{- $args = append $args (printf "--fleet-id=%s" .) }}
{{- end }}
{{- $port := ternary (int .Values.gateway.port) 0 .Values.gateway.enabled }}
{{- with $port }}
{{- $args = append $args (printf "--gateway-bind-address=:%d" .) }}
{{- end }}
{{- if .Values.ocm.enabled }}
{{- include "seedbed.roles" (dict "root" . "file" "hub-ocm" "account" "seedbed-hub") }}
{{- $image := set (deepCopy .Values.image) "tag" (.Values.image.tag | default .Chart.AppVersion) }}
{{- $seedlet := mergeOverwrite (dict "image" $image) (.Values.ocm.seedlet | default dict) }}
{{- $args = concat $args (list "--ocm" (printf "--ocm-selector=%s" .Values.ocm.selector) (printf "--ocm-seedlet-values=%s" (toJson $seedlet))) }}
{{- end }}
{{- include "seedbed.deployment" (dict "root" . "args" $args "gatewayPort" $port) }}
