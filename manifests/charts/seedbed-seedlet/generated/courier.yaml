---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedbed-courier
rules:
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - parcels.seedbed.dev
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - update
- apiGroups:
  - seedbed.dev
  resources:
  - parcels
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - seedbed.dev
  resources:
  - parcels/status
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seedbed-courier
  namespace: seedbed-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - seedbed-hub-access
  resources:
  - serviceaccounts
  verbs:
  - impersonate
