# This policy guards the binding. A workload that lost its binding would leave its copy running, and one that was created with a binding would skip placement.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: seedbed-binding
  labels: {{ include "seedbed.labels" . }}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [agents.kruise.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [sandboxes]}
    - {apiGroups: [core.erda.cloud], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [erdas]}
    - {apiGroups: [seedbed.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [podspecapps]}
  matchConditions:
  - name: not-the-hub
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:seedbed-hub'
  - name: not-a-plain-create # the commonest call, which so costs the API server least
    expression: >-
      oldObject != null || has(object.metadata.finalizers) || object.metadata.?annotations[?'seedbed.dev/binding'].hasValue() ||
      object.metadata.?labels[?'seedbed.dev/seed'].hasValue() || object.metadata.?labels[?'seedbed.dev/datacenter'].hasValue()
  variables:
  - name: parts # before and after, each as seed, datacenter, binding and finalizer, with null for absent
    expression: >-
      [oldObject, object].map(o, [
        dyn(o.?metadata.?labels[?'seedbed.dev/seed'].orValue(null)),
        dyn(o.?metadata.?labels[?'seedbed.dev/datacenter'].orValue(null)),
        dyn(o.?metadata.?annotations[?'seedbed.dev/binding'].orValue(null)),
        dyn('seedbed.dev/binding' in o.?metadata.?finalizers.orValue([]))])
  validations:
  - expression: variables.parts[0][2] == null || [0, 1, 2].all(i, variables.parts[0][i] == null || variables.parts[1][i] != null)
    message: >-
      this would drop the workload's binding, and leave its copy running: use apply, edit or patch, not replace
  # The garbage collector would remove this finalizer at once, and a hub that was down would never learn that the owner wants to keep the copy.
  - expression: >-
      !variables.parts[1][3] || !('orphan' in oldObject.?metadata.?finalizers.orValue([])) || 'orphan' in object.metadata.finalizers
    message: the finalizer "orphan" cannot be removed until the hub has released the workload's copy
  - expression: >-
      variables.parts[0] == variables.parts[1] || variables.parts.all(p, p.all(v, v == null || v == false) ||
        authorizer.group('seedbed.dev').resource('seeds').name(p[0] == null ? '' : p[0]).check('bind').allowed())
    message: >-
      the labels seedbed.dev/seed and seedbed.dev/datacenter, and the annotation and finalizer seedbed.dev/binding, are the hub's to set:
      leave them out of a new workload and as they are on an old one, and choose a Seed with the annotation seedbed.dev/seed-selector
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: seedbed-binding
  labels: {{ include "seedbed.labels" . }}
spec:
  policyName: seedbed-binding
  validationActions: [Deny]
