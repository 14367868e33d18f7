{{- /* The CRDs are templates, so that they are upgraded with the chart. The annotations keep them, and with them every workload, when the chart is uninstalled. */}}
{{- range $path, $_ := .Files.Glob "generated/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- $_ := set $crd.metadata.annotations "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
---
{{ toYaml $crd }}
{{- end }}
