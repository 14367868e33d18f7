---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: sandboxsets.agents.kruise.io
spec:
  group: agents.kruise.io
  names:
    kind: SandboxSet
    listKind: SandboxSetList
    plural: sandboxsets
    shortNames:
    - sbs
    singular: sandboxset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.availableReplicas
      name: Available
      type: integer
    - jsonPath: .status.updatedReplicas
      name: UpdatedReplicas
      type: integer
    - jsonPath: .status.updatedAvailableReplicas
      name: UpdatedAvailableReplicas
      priority: 1
      type: integer
    - jsonPath: .status.updateRevision
      name: UpdateRevision
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          SandboxSet is a warm pool: it keeps a number of unclaimed Sandboxes ready, across the
          fleet, for SandboxClaims to take.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec describes the desired pool.
            properties:
              pauseStrategy:
                description: pauseStrategy chooses how to pause. Only a spoke that
                  runs OpenKruise's own controller acts on it.
                properties:
                  hibernateStrategy:
                    description: hibernateStrategy has the settings for the type Hibernate.
                    properties:
                      type:
                        description: type is the method of hibernation, such as Snapshot.
                        type: string
                    type: object
                  type:
                    description: type is Stop or Hibernate.
                    enum:
                    - Stop
                    - Hibernate
                    type: string
                type: object
              persistentContents:
                description: 'persistentContents lists what a pause must keep: ip,
                  memory or filesystem. Any of them keeps all three.'
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              replicas:
                description: replicas is the number of unclaimed members to keep.
                  Members that are still starting count.
                format: int32
                maximum: 10000
                minimum: 0
                type: integer
              runtimes:
                description: runtimes names the sidecars to inject.
                items:
                  description: Runtime names a sidecar.
                  properties:
                    name:
                      description: name is the name of the sidecar, such as agent-runtime
                        or csi.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              scaleStrategy:
                description: scaleStrategy limits how many members may be starting
                  at once. By default all may.
                properties:
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    description: maxUnavailable is a number, or a percentage of replicas
                      that is rounded up. With zero, the pool makes no such change.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number of at least 0, or a percentage such
                        as 20%
                      rule: 'type(self) == int ? (self >= 0 && self <= 1000000) :
                        self.matches(''^(100|[0-9]{1,2})%$'')'
                type: object
              template:
                description: |-
                  template is a core/v1 PodTemplateSpec: the metadata and spec of the Pod. See
                  "kubectl explain podtemplate.template".
                type: object
                x-kubernetes-preserve-unknown-fields: true
              templateRef:
                description: |-
                  templateRef names a template in the same namespace. Set either this or template. Editing that template replaces the
                  unclaimed members.
                properties:
                  apiVersion:
                    description: apiVersion is the API version of the template's kind.
                    type: string
                  kind:
                    description: kind is PodTemplate or SandboxTemplate. If it is
                      unset, the two are tried in that order.
                    type: string
                  name:
                    description: name is the name of the template.
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              updateStrategy:
                description: updateStrategy limits how many members may be unavailable
                  while outdated members are replaced. The default is 20%.
                properties:
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    description: maxUnavailable is a number, or a percentage of replicas
                      that is rounded up. With zero, the pool makes no such change.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number of at least 0, or a percentage such
                        as 20%
                      rule: 'type(self) == int ? (self >= 0 && self <= 1000000) :
                        self.matches(''^(100|[0-9]{1,2})%$'')'
                type: object
              volumeClaimTemplates:
                description: |-
                  volumeClaimTemplates lists core/v1 PersistentVolumeClaims. For each, the Sandbox gets a PVC named TEMPLATE-SANDBOX, and
                  its Pod gets a volume with the template's name, for containers to mount. The PVCs are deleted with the Sandbox.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-type: atomic
            required:
            - replicas
            type: object
            x-kubernetes-validations:
            - message: set exactly one of template and templateRef
              rule: has(self.template) != has(self.templateRef)
          status:
            description: status counts the pool's unclaimed members.
            properties:
              availableBySeed:
                additionalProperties:
                  format: int32
                  type: integer
                description: availableBySeed breaks availableReplicas down by Seed.
                  It is an addition by Seedbed.
                type: object
              availableReplicas:
                description: |-
                  availableReplicas is the number of unclaimed members that are ready. It includes outdated members, which a claim takes
                  only as a last resort.
                format: int32
                type: integer
              conditions:
                description: conditions holds Ready, which says whether the pool is
                  full and up to date, and if not, why.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              currentRevision:
                description: currentRevision is the name in templateRef, if that is
                  set.
                type: string
              observedGeneration:
                description: observedGeneration is the last generation that the hub
                  has acted on.
                format: int64
                type: integer
              replicas:
                description: replicas is the number of unclaimed members that are
                  starting or ready.
                format: int32
                type: integer
              selector:
                description: selector is a label selector that matches the unclaimed
                  members.
                type: string
              updateRevision:
                description: updateRevision is a hash of everything that a new member
                  is created from.
                type: string
              updatedAvailableReplicas:
                description: updatedAvailableReplicas is the number of unclaimed members
                  that are both up to date and ready.
                format: int32
                type: integer
              updatedReplicas:
                description: |-
                  updatedReplicas is the number of unclaimed members that are up to date: they were created from updateRevision, and started
                  with the present data of their ConfigMaps and Secrets.
                format: int32
                type: integer
            required:
            - availableReplicas
            - replicas
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name becomes a label, so it can have 63 characters at most
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
