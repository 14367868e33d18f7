# RBAC lets a join token replace one Secret. This policy allows it to write nothing but a credential there.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: seedbed-join
  labels: {{ include "seedbed.labels" . }}
spec:
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [secrets]}
  matchConditions:
  - name: join-token
    expression: request.userInfo.username.startsWith('system:serviceaccount:{{ .Release.Namespace }}:join-')
  validations:
  - message: a join token may only hand over one kubeconfig, with the annotation seedbed.dev/renew-for
    expression: >-
      has(object.data) && size(object.data) == 1 && !has(object.immutable) &&
      !has(object.metadata.labels) && !has(object.metadata.finalizers) && !has(object.metadata.ownerReferences) &&
      has(object.metadata.annotations) && object.metadata.annotations.all(key, key == 'seedbed.dev/renew-for')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: seedbed-join
  labels: {{ include "seedbed.labels" . }}
spec:
  policyName: seedbed-join
  validationActions: [Deny]
