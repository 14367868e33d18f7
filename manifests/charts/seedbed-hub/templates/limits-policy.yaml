{{- /* CEL has no recursion, so this template repeats the test of the value v once for each level that is allowed. */}}
{{- define "seedbed.withinLimits" -}}
{{ repeat . "type(v) != map && type(v) != list || size(v) <= 10000 && (type(v) == map ? v.map(k, v[k]) : v).all(v, " -}}
type(v) != map && type(v) != list{{ repeat . ")" }}
{{- end }}
# The API server does not look into templates, an Erda's gateway policies or managedFields. One object that
# nests very deeply there would break the lists and watches of every client, kubectl's included.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: seedbed-limits
  labels: {{ include "seedbed.labels" . }}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [agents.kruise.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [sandboxes, sandboxsets, sandboxtemplates, sandboxclaims]}
    - {apiGroups: [core.erda.cloud], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [erdas]}
    - {apiGroups: [seedbed.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: ["*"]}
  matchConditions:
  - name: not-the-hub
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:seedbed-hub'
  variables:
  # Fields that an update does not change are not checked, so that an object which is older than this policy can be fixed or deleted.
  - name: spec
    expression: "oldObject != null && object.metadata.generation == oldObject.metadata.generation ? dyn({}) : dyn(object).?spec.orValue({})"
  - name: templatesAreWithinTheLimitOfValues
    expression: >-
      ([?variables.spec.?template] + variables.spec.?volumeClaimTemplates.orValue([])).all(v, {{ include "seedbed.withinLimits" 20 }})
  - name: policiesAreWithinTheLimitOfValues
    expression: >-
      variables.spec.?applications.orValue([]).all(a, a.?components.orValue([]).all(c, !has(c.network) ||
      ['microservice', 'microservices', 'microcomponent', 'microcomponents'].all(key, c.network[?key].?endpoints.orValue([]).all(e,
      [?e.?policies.?cors, ?e.?policies.?rateLimit].all(v, {{ include "seedbed.withinLimits" 20 }})))))
  - name: managedFieldsAreWithinTheLimitOfValues
    expression: >-
      dyn(object).metadata.?managedFields.orValue([]).all(entry,
      oldObject != null && entry in dyn(oldObject).metadata.?managedFields.orValue([]) ||
      [?entry.?fieldsV1].all(v, {{ include "seedbed.withinLimits" 32 }}))
  validations:
  - expression: variables.templatesAreWithinTheLimitOfValues
    message: spec.template and each of spec.volumeClaimTemplates may nest at most 20 levels deep, with at most 10,000 entries in one list or map
  - expression: variables.policiesAreWithinTheLimitOfValues
    message: an endpoint's policies.cors and policies.rateLimit may nest at most 20 levels deep, with at most 10,000 entries in one list or map
  # The pattern in the CRDs accepts exponents that Go refuses, or takes minutes to parse.
  - expression: >-
      ([?variables.spec.?hard] + variables.spec.?datacenters.orValue({}).map(name, variables.spec.datacenters[name].?capacity.orValue({}))).all(amounts,
      amounts.all(name, type(amounts[name]) != string ||
      size(amounts[name]) <= 64 && !amounts[name].matches('[eE][-+]?[0-9]{3}') && isQuantity(amounts[name])))
    message: each amount must be a quantity such as 500m or 2Gi, of at most 64 characters, and with an exponent of at most two digits
  - expression: variables.managedFieldsAreWithinTheLimitOfValues
    message: metadata.managedFields may nest at most 32 levels deep, with at most 10,000 entries in one map
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: seedbed-limits
  labels: {{ include "seedbed.labels" . }}
spec:
  policyName: seedbed-limits
  validationActions: [Deny]
