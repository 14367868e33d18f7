---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: placementpolicies.seedbed.dev
spec:
  group: seedbed.dev
  names:
    categories:
    - seedbed
    kind: PlacementPolicy
    listKind: PlacementPolicyList
    plural: placementpolicies
    singular: placementpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.strategy
      name: Strategy
      type: string
    - jsonPath: .spec.failover.mode
      name: Failover
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PlacementPolicy says where a tenant's workloads may be placed, and whether they fail over. A workload names its policy in
          the annotation seedbed.dev/placement, or else uses the policy named "default". Editing a policy moves no workload.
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
            default: {}
            description: spec holds the constraints and preferences.
            properties:
              failover:
                description: |-
                  failover says what happens to a workload whose Seed is unreachable. A workload keeps the settings that it was first placed
                  with.
                properties:
                  acceptDataLoss:
                    description: acceptDataLoss lets a workload that has PVCs or persistentContents
                      fail over. It then starts without that data.
                    type: boolean
                  after:
                    default: 2m
                    description: |-
                      after is how long the hub must have seen the Seed unreachable before it fails the workload over. With Fenced, it is also
                      the length of the fencing lease.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in the units s, m and h, such as
                        90s, 10m or 24h
                      rule: self.matches('^([0-9]{1,8}([.][0-9]+)?(ms|s|m|h))+$')
                  mode:
                    default: Never
                    description: |-
                      mode is Never, Replace or Fenced. With Never, the workload waits for its Seed. With Replace, it starts on another Seed,
                      although the old copy may still run. With Fenced, the old copy freezes itself before the new one starts. A Fenced workload
                      also freezes if the hub is down for longer than after.
                    enum:
                    - Never
                    - Replace
                    - Fenced
                    type: string
                type: object
                x-kubernetes-validations:
                - message: 'after must be at least 10s, or 20s with Fenced: a shorter
                    time would fail over on a brief network fault'
                  rule: '!self.after.matches(''^([0-9]{1,8}([.][0-9]+)?(ms|s|m|h))+$'')
                    || duration(self.after) >= duration(self.mode == ''Fenced'' ?
                    ''20s'' : ''10s'')'
                - message: after must be at most 24h
                  rule: '!self.after.matches(''^([0-9]{1,8}([.][0-9]+)?(ms|s|m|h))+$'')
                    || duration(self.after) <= duration(''24h'')'
              ocmPlacement:
                description: |-
                  ocmPlacement names an Open Cluster Management Placement in this namespace. A Seed is used only if its ManagedCluster is in
                  one of the Placement's decisions. A Seed with no ManagedCluster counts by its own name.
                pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                type: string
              preferred:
                description: preferred ranks the datacenters that fit. The datacenter
                  with the highest sum of matching weights wins.
                items:
                  description: Preference is a selector with a weight.
                  properties:
                    selector:
                      description: selector selects the datacenters that get the weight.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    weight:
                      description: weight is added to the score of each datacenter
                        that matches.
                      format: int32
                      maximum: 100
                      minimum: 1
                      type: integer
                  required:
                  - selector
                  - weight
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              required:
                description: required is a label selector that a datacenter must match.
                  It sees the labels of the Seed and of the datacenter.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              strategy:
                default: Spread
                description: strategy chooses among equally preferred datacenters.
                  Spread takes the emptiest, and Pack takes the fullest.
                enum:
                - Spread
                - Pack
                type: string
              tolerations:
                description: tolerations let workloads be placed on Seeds that have
                  matching taints. They are not added to Pods.
                items:
                  description: Toleration matches the taints of Seeds, in the way
                    that a Pod's toleration matches the taints of nodes.
                  properties:
                    effect:
                      description: effect is the effect of the taint. If it is empty,
                        any effect matches.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      type: string
                    key:
                      description: key is the key of the taint. With the operator
                        Exists, an empty key matches all taints.
                      maxLength: 317
                      type: string
                    operator:
                      default: Equal
                      description: operator is Equal, which also compares the value,
                        or Exists, which does not.
                      enum:
                      - Equal
                      - Exists
                      type: string
                    value:
                      description: value is the value of the taint.
                      maxLength: 63
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: the operator Exists takes no value, and Equal needs a
                      key
                    rule: 'self.operator == ''Exists'' ? !has(self.value) || size(self.value)
                      == 0 : has(self.key)'
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
