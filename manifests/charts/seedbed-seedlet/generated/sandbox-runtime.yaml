---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedbed-sandbox-runtime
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
  resourceNames:
  - sandboxes.agents.kruise.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - update
