---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedbed-application-runtime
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
  - services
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
  - pods
  verbs:
  - delete
  - list
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - erdas.core.erda.cloud
  - podspecapps.seedbed.dev
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - update
- apiGroups:
  - apps
  resources:
  - daemonsets
  - deployments
  - statefulsets
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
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
  - get
  - list
  - patch
  - watch
- apiGroups:
  - core.erda.cloud
  resources:
  - erdas/finalizers
  - erdas/status
  verbs:
  - update
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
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
  - get
  - list
  - patch
  - watch
- apiGroups:
  - seedbed.dev
  resources:
  - podspecapps/finalizers
  - podspecapps/status
  verbs:
  - update
