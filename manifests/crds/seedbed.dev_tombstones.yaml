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
          Tombstone records a copy that the hub must delete once its Seed is reachable, even if the workload is gone by then. Its
          name is the id of the copy's binding. The hub deletes the Tombstone when the copy is gone.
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
                description: cause says why the copy was given up. If the copy has
                  data, the hub writes this into the DataDeletion.
                maxLength: 1024
                type: string
              kind:
                description: kind is the kind of the copy.
                enum:
                - Sandbox
                - Erda
                - PodSpecApp
                type: string
              name:
                description: name is the name of the copy.
                minLength: 1
                type: string
              namespace:
                description: namespace is the namespace of the copy.
                minLength: 1
                type: string
              references:
                description: |-
                  references lists the Secrets, ConfigMaps and ServiceAccounts that the hub sent for the copy. Each is deleted too, unless
                  another workload on the Seed uses it.
                items:
                  description: Reference names an object in a workload's namespace.
                  properties:
                    kind:
                      description: Kind is ConfigMap, Secret, ServiceAccount or PersistentVolumeClaim.
                      type: string
                    name:
                      type: string
                    optional:
                      description: Optional means that the workload can start without
                        the object.
                      type: boolean
                  required:
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              seed:
                description: seed is the name of the Seed that has the copy.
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
