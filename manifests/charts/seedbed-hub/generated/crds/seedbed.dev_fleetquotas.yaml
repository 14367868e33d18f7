---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: fleetquotas.seedbed.dev
spec:
  group: seedbed.dev
  names:
    categories:
    - seedbed
    kind: FleetQuota
    listKind: FleetQuotaList
    plural: fleetquotas
    singular: fleetquota
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.workloads
      name: Workloads
      type: integer
    - jsonPath: .spec.maxWorkloads
      name: Max
      type: integer
    - jsonPath: .status.used
      name: Used
      type: string
    - jsonPath: .spec.hard
      name: Hard
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          FleetQuota limits what the workloads of a namespace may use across all Seeds. A workload that would exceed it waits.
          Lowering it stops no running workload. If a namespace has several FleetQuotas, all of them apply.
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
            description: spec holds the limits.
            properties:
              hard:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: |-
                  hard limits the sum of the workloads' requests, such as cpu, memory or nvidia.com/gpu. The key requests.storage limits the
                  sum of their PVCs. If it limits cpu or memory, every workload must request that resource.
                maxProperties: 24
                type: object
                x-kubernetes-validations:
                - message: use the resource names of a container's requests, such
                    as cpu, memory or nvidia.com/gpu, or requests.storage for PVCs
                  rule: self.all(name, name in ['cpu', 'memory', 'ephemeral-storage',
                    'pods', 'requests.storage'] || name.startsWith('hugepages-') ||
                    (name.contains('/') && !name.startsWith('requests.') && !name.startsWith('limits.')))
                - message: a quantity must not be negative
                  rule: 'self.all(name, type(self[name]) == int ? self[name] >= 0
                    : !self[name].startsWith(''-''))'
              maxPriority:
                description: |-
                  maxPriority is the highest priority that a workload may ask for. Setting it also makes the namespace's priorities count
                  against other namespaces. Without it, priorities count only within the namespace.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              maxWorkloads:
                description: maxWorkloads limits the number of workloads that are
                  placed and have not finished. Paused workloads count.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
            type: object
          status:
            description: status says how much the namespace uses.
            properties:
              observedGeneration:
                description: observedGeneration is the generation of the FleetQuota
                  that this status describes.
                format: int64
                type: integer
              used:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: used is how much the namespace uses of each resource
                  in spec.hard.
                type: object
              workloads:
                description: workloads is the number of workloads that are placed
                  and have not finished.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
