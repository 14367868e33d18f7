---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedbed-hub
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  - namespaces
  - podtemplates
  - secrets
  - serviceaccounts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - agents.kruise.io
  resources:
  - sandboxclaims
  verbs:
  - delete
  - get
  - list
  - watch
- apiGroups:
  - agents.kruise.io
  resources:
  - sandboxclaims/status
  - sandboxes/status
  - sandboxsets/finalizers
  - sandboxsets/status
  verbs:
  - update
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
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - agents.kruise.io
  resources:
  - sandboxtemplates
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - erdas.core.erda.cloud
  - podspecapps.seedbed.dev
  - sandboxes.agents.kruise.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
- apiGroups:
  - apiregistration.k8s.io
  resourceNames:
  - v1alpha1.access.seedbed.dev
  resources:
  - apiservices
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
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
  - erdas/status
  verbs:
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - seedbed.dev
  resources:
  - datadeletions
  - tombstones
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - seedbed.dev
  resources:
  - fleetquotas
  - placementpolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - seedbed.dev
  resources:
  - fleetquotas/status
  - fleets/status
  - podspecapps/status
  - seeds/status
  verbs:
  - update
- apiGroups:
  - seedbed.dev
  resources:
  - fleets
  verbs:
  - create
  - get
  - list
  - update
  - watch
- apiGroups:
  - seedbed.dev
  resources:
  - podspecapps
  - seeds
  verbs:
  - get
  - list
  - patch
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seedbed-hub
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
  resources:
  - secrets
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
