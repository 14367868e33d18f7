---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedbed-seedlet
rules:
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  - pods
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - agents.kruise.io
  resources:
  - sandboxes
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - agents.kruise.io
  resources:
  - sandboxes/finalizers
  - sandboxes/status
  verbs:
  - update
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - create
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - sandboxes.agents.kruise.io
  - seedlets.seedbed.dev
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - update
- apiGroups:
  - seedbed.dev
  resources:
  - seedlets
  verbs:
  - create
  - get
  - list
  - watch
- apiGroups:
  - seedbed.dev
  resources:
  - seedlets/status
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seedbed-seedlet
  namespace: seedbed-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
