---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedbed-edge
rules:
- apiGroups:
  - agents.kruise.io
  resources:
  - sandboxclaims
  verbs:
  - create
  - delete
  - get
- apiGroups:
  - agents.kruise.io
  resources:
  - sandboxes
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - agents.kruise.io
  resources:
  - sandboxsets
  - sandboxtemplates
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - seedbed.dev
  resources:
  - apikeys
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seedbed-edge
  namespace: seedbed-system
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - seedbed-edge
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
