---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedbed-egress
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seedbed-egress
  namespace: seedbed-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - seedbed-egress
  resources:
  - services
  verbs:
  - get
