{{- $read := "get, list, watch" }}
{{- $write := "get, list, watch, create, update, patch, delete, deletecollection" }}
{{- $workloads := "apiGroups: [agents.kruise.io], resources: [sandboxes, sandboxtemplates, sandboxsets, sandboxsets/scale, sandboxclaims]" }}
{{- $erdas := "apiGroups: [core.erda.cloud], resources: [erdas]" }}
{{- $fleet := "apiGroups: [seedbed.dev], resources: [seeds, fleets, tombstones]" }}
{{- $own := "apiGroups: [seedbed.dev], resources: [podspecapps, placementpolicies, apikeys]" }}
{{- $quotas := "apiGroups: [seedbed.dev], resources: [fleetquotas, datadeletions]" }}
{{- /* "seedbed explain" reads the namespace's labels. */}}
{{- $namespaces := "apiGroups: [''], resources: [namespaces]" }}
{{- $looks := "apiGroups: [access.seedbed.dev], resources: ['*/log', '*/pods', '*/events']" }}
{{- $enters := "apiGroups: [access.seedbed.dev], resources: ['*/exec', '*/attach', '*/portforward', '*/proxy', '*/url']" }}
{{- $methods := "get, create, update, patch, delete" }}
{{- /* The dashboard shows the Events of a Seed. */}}
{{- $events := "apiGroups: [''], resources: [events]" }}
{{- $roles := dict
  "tenant" (dict "into" (ternary (list "edit") list .Values.rbac.aggregateToEdit) "rules" (dict $workloads $write $erdas $write $own $write $enters $methods $quotas $read $namespaces "get" $looks "get"))
  "tenant-viewer" (dict "into" (ternary (list "view") list .Values.rbac.aggregateToView) "rules" (dict $workloads $read $erdas $read $own $read $quotas $read $namespaces "get" $looks "get"))
  "viewer" (dict "rules" (dict $workloads $read $erdas $read $own $read $quotas $read $namespaces "get" $looks "get" $fleet $read $events $read))
  "admin" (dict "rules" (dict $workloads $write $erdas $write $own $write $enters $methods $quotas $write $namespaces "get" $looks "get" $fleet $write $events $read "apiGroups: [seedbed.dev], resources: [seeds]" "bind" "apiGroups: [access.seedbed.dev], resources: [seeds/copies]" "get"))
}}
{{- range $name, $role := $roles }}
{{- $labels := include "seedbed.labels" $ | fromYaml }}
{{- range $role.into }}
{{- $_ := set $labels (printf "rbac.authorization.k8s.io/aggregate-to-%s" .) "true" }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedbed-{{ $name }}
  labels: {{ toJson $labels }}
rules:
{{- range $resources, $verbs := $role.rules }}
- { {{- $resources }}, verbs: [{{ $verbs }}]}
{{- end }}
{{- end }}
---
# The permissions that "seedbed join" and "seedbed token create" need in the hub's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seedbed-admin
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" . }}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [get, create, update, patch, delete]}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get, create, patch, delete]}
- {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [create]}
---
# A tenant can read nothing else outside their namespace. The leader's Lease tells them whether a hub is running, and so whether status is current.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seedbed-liveness
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" . }}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [seedbed-hub], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seedbed-liveness
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "seedbed.labels" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: seedbed-liveness}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
