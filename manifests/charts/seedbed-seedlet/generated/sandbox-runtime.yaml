---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedbed-sandbox-runtime
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - pods/ephemeralcontainers
  - pods/resize
  verbs:
  - patch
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
