---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: datadeletions.seedbed.dev
spec:
  group: seedbed.dev
  names:
    categories:
    - seedbed
    kind: DataDeletion
    listKind: DataDeletionList
    plural: datadeletions
    singular: datadeletion
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.kind
      name: Kind
      type: string
    - jsonPath: .spec.name
      name: Workload
      type: string
    - jsonPath: .spec.seed
      name: Seed
      type: string
    - jsonPath: .spec.time
      name: Age
      type: date
    - jsonPath: .spec.data
      name: Data
      type: string
    - jsonPath: .spec.cause
      name: Cause
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DataDeletion records that the hub deleted a workload's data when the owner had not just asked for it: at a deadline, in a
          drain or a failover, or as an orphan. The hub keeps a record for 30 days, and keeps at most the newest 200 of each
          namespace.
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
            description: spec says what was deleted, and why.
            properties:
              cause:
                description: cause says who or what requested the deletion.
                maxLength: 1024
                type: string
              data:
                description: data describes what was deleted, such as the names of
                  PVCs.
                maxLength: 1024
                type: string
              kind:
                description: kind is the kind of the workload.
                enum:
                - Sandbox
                - Erda
                - PodSpecApp
                type: string
              name:
                description: name is the name of the workload.
                maxLength: 253
                type: string
              seed:
                description: seed is the name of the Seed that held the data.
                maxLength: 253
                type: string
              time:
                description: time is when the hub deleted the data.
                format: date-time
                pattern: ^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
            required:
            - cause
            - data
            - kind
            - name
            - seed
            - time
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
