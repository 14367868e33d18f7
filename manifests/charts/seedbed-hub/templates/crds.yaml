{{- /* As templates they upgrade with the chart. The annotations keep them, and so every workload, when it is removed. */}}
{{- range $path, $_ := .Files.Glob "generated/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- $_ := set $crd.metadata.annotations "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
---
{{ toYaml $crd }}
{{- end }}
