---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: parcels.seedbed.dev
spec:
  group: seedbed.dev
  names:
    kind: Parcel
    listKind: ParcelList
    plural: parcels
    singular: parcel
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .spec.kind
      name: Kind
      type: string
    - jsonPath: .spec.namespace
      name: In
      type: string
    - jsonPath: .spec.name
      name: Object
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Parcel is a request from the hub to a seedlet, which Open Cluster Management delivers to the spoke. The seedlet carries the
          request out, and answers in the status. Deleting a Parcel deletes nothing else.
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
            description: spec is the hub's latest request.
            properties:
              action:
                description: action says what to do with the object that the Parcel
                  is about.
                enum:
                - Report
                - Create
                - Update
                - Withdraw
                type: string
              bindingID:
                description: bindingID distinguishes a workload's copy from any other
                  object of the same name.
                type: string
              content:
                description: content is the input of the action, as JSON. It may hold
                  a Secret's data.
                type: string
              kind:
                description: kind is Seedlet, Namespace, the kind of a workload, or
                  the kind of one of a workload's references.
                type: string
              name:
                description: name is the name of the object.
                type: string
              namespace:
                description: namespace is the namespace of the object. For the kind
                  Namespace, it is the object itself.
                type: string
              order:
                description: order is a random id that changes with each request,
                  so that the hub cannot mistake an old answer for a new one.
                type: string
            required:
            - action
            - kind
            - order
            type: object
          status:
            description: status is written by the seedlet.
            properties:
              receipt:
                description: receipt is the seedlet's answer, as JSON in one string.
                  By default, a work agent reports only scalar fields to the hub.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
