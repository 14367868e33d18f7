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
          Parcel is an order from the hub to a seedlet, which Open Cluster Management carries to the
          spoke. The seedlet carries it out, and answers in its status. Deleting one deletes nothing else.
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
            description: spec is the hub's latest order.
            properties:
              action:
                description: action says what to do with the subject.
                enum:
                - Report
                - Create
                - Update
                - Withdraw
                type: string
              bindingID:
                description: bindingID tells a workload's copy from any other of its
                  name.
                type: string
              content:
                description: content is what the action needs, as JSON. It may hold
                  a Secret's data.
                type: string
              kind:
                description: kind is Seedlet, Namespace, a workload's, or that of
                  something that a workload refers to.
                type: string
              name:
                description: name is that of the subject.
                type: string
              namespace:
                description: namespace is that of the subject, or the subject itself.
                type: string
              order:
                description: order is random, and new with each change, so that an
                  old answer cannot pass for a new one.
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
                description: receipt is JSON in one string, since by default a work
                  agent feeds back only scalars.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
