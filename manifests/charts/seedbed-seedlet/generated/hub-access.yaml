---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedbed-hub-access
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - create
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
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
  - core.erda.cloud
  resources:
  - erdas
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - seedbed.dev
  resources:
  - podspecapps
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - seedbed.dev
  resourceNames:
  - default
  resources:
  - seedlets
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seedbed-hub-access
  namespace: seedbed-system
rules:
- apiGroups:
  - ""
  resources:
  - pods/portforward
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - seedbed-link
  resources:
  - secrets
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resourceNames:
  - seedbed-hub-access
  resources:
  - serviceaccounts/token
  verbs:
  - create
