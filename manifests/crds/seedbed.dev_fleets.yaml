---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: fleets.seedbed.dev
spec:
  group: seedbed.dev
  names:
    categories:
    - seedbed
    kind: Fleet
    listKind: FleetList
    plural: fleets
    singular: fleet
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.id
      name: ID
      type: string
    - jsonPath: .status.seeds.total
      name: Seeds
      type: integer
    - jsonPath: .status.seeds.phases.Healthy
      name: Healthy
      type: integer
    - jsonPath: .status.workloads
      name: Workloads
      type: integer
    - jsonPath: .status.lastHeartbeatTime
      name: Heartbeat
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Fleet holds the identity of a hub and its spokes, and the totals over all of them. A hub has one Fleet, named "default",
          and creates it if it is missing.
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
            description: spec is the fleet's identity.
            properties:
              id:
                description: |-
                  id marks the spokes, namespaces and copies that belong to this fleet. The hub chooses a random id if this is unset. The id
                  cannot change, and a restored hub needs the same one.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
            type: object
          status:
            description: status has the totals over all Seeds and workloads.
            properties:
              conditions:
                description: conditions holds FailoverHeld, which is True while the
                  hub starts no failover because the fault may be its own.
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
              hubVersion:
                description: hubVersion is the version of the leading hub process.
                type: string
              lastHeartbeatTime:
                description: lastHeartbeatTime is updated every 30 seconds while a
                  hub is running.
                format: date-time
                pattern: ^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              linkAddress:
                description: linkAddress is the link's own address. It is unset unless
                  the hub's chart has the value link.address.
                properties:
                  ca:
                    description: ca is the certificate authority of the relays, in
                      PEM.
                    format: byte
                    type: string
                  server:
                    description: server is a URL such as https://link.example.com.
                    type: string
                required:
                - ca
                - server
                type: object
              namespace:
                description: namespace is the namespace that the hub runs in, which
                  holds the Seeds' Secrets.
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the Fleet that
                  this status describes.
                format: int64
                type: integer
              seeds:
                description: seeds counts the Seeds.
                properties:
                  phases:
                    additionalProperties:
                      format: int64
                      type: integer
                    description: phases maps a phase to the number of Seeds in it.
                    type: object
                  total:
                    description: total is the number of Seeds.
                    format: int64
                    type: integer
                required:
                - total
                type: object
              summary:
                additionalProperties:
                  description: KindSummary counts the workloads of one kind.
                  properties:
                    conditions:
                      additionalProperties:
                        description: ConditionCounts counts workloads by the status
                          of one condition.
                        properties:
                          "false":
                            description: false is the number of workloads for which
                              the condition is False.
                            format: int64
                            type: integer
                          "true":
                            description: true is the number of workloads for which
                              the condition is True.
                            format: int64
                            type: integer
                          unknown:
                            description: unknown is the number of workloads for which
                              the condition is Unknown.
                            format: int64
                            type: integer
                        required:
                        - "false"
                        - "true"
                        - unknown
                        type: object
                      description: conditions maps a condition type to the number
                        of workloads with each status.
                      type: object
                    phases:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: phases maps a phase to the number of workloads
                        in it.
                      type: object
                    total:
                      description: total is the number of workloads of this kind.
                      format: int64
                      type: integer
                  required:
                  - total
                  type: object
                description: summary breaks the number of workloads down by kind,
                  such as Sandbox. It is about two seconds behind the workloads.
                type: object
              waiting:
                additionalProperties:
                  format: int64
                  type: integer
                description: waiting counts the workloads that are not placed or not
                  dispatched, by the reason that they wait for.
                type: object
              workloads:
                default: 0
                description: workloads is the number of workloads of all kinds, finished
                  ones included.
                format: int64
                minimum: 0
                type: integer
            type: object
        type: object
        x-kubernetes-validations:
        - message: a hub has one Fleet, named default
          rule: self.metadata.name == 'default'
        - message: 'spec.id cannot change: spokes and copies are marked with it'
          rule: '!has(oldSelf.spec) || !has(oldSelf.spec.id) || (has(self.spec) &&
            has(self.spec.id) && self.spec.id == oldSelf.spec.id)'
    served: true
    storage: true
    subresources:
      status: {}
