---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: tombstones.seedbed.dev
spec:
  group: seedbed.dev
  names:
    categories:
    - seedbed
    kind: Tombstone
    listKind: TombstoneList
    plural: tombstones
    singular: tombstone
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.seed
      name: Seed
      type: string
    - jsonPath: .spec.kind
      name: Kind
      type: string
    - jsonPath: .spec.namespace
      name: Namespace
      type: string
    - jsonPath: .spec.name
      name: Workload
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Tombstone records a copy that is to be removed once its Seed can be reached, whatever has
          become of its workload. Its name is the id of the copy's binding. It goes when the copy has.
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
            description: spec says where the copy is.
            properties:
              cause:
                description: cause says who gave the copy up, for the record of any
                  data that goes with it.
                maxLength: 1024
                type: string
              kind:
                description: kind is the workload's.
                enum:
                - Sandbox
                - Erda
                - PodSpecApp
                type: string
              name:
                description: name is the workload's.
                minLength: 1
                type: string
              namespace:
                description: namespace is the workload's.
                minLength: 1
                type: string
              references:
                description: references lists what the hub sent for the copy. Each
                  goes too, unless another workload there uses it.
                items:
                  description: Reference names an object in a workload's namespace.
                  properties:
                    kind:
                      description: Kind is ConfigMap, Secret, ServiceAccount or PersistentVolumeClaim.
                      type: string
                    name:
                      type: string
                    optional:
                      description: Optional means that the workload starts without
                        it.
                      type: boolean
                  required:
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              seed:
                description: seed names the Seed.
                type: string
            required:
            - kind
            - name
            - namespace
            - seed
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
