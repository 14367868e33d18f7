# The rights that OCM gives its work agent on a spoke.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: work-execution}
rules:
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, roles], verbs: [get, list, watch, create, update, patch, delete, escalate, bind]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings, rolebindings], verbs: [get, list, watch, create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: work-aggregate}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {open-cluster-management.io/aggregate-to-work: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: work-execution}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: work-execution}
subjects: [{kind: User, name: work-agent}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: work-aggregate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: work-aggregate}
subjects: [{kind: User, name: work-agent}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: work-admin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
subjects: [{kind: User, name: work-agent}]
