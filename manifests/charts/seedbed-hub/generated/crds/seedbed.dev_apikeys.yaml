---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: apikeys.seedbed.dev
spec:
  group: seedbed.dev
  names:
    categories:
    - seedbed
    kind: APIKey
    listKind: APIKeyList
    plural: apikeys
    singular: apikey
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          APIKey lets E2B's SDKs create and control Sandboxes in its namespace, through the edge. "seedbed key create" makes one. Deleting
          it revokes the key.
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
            description: spec identifies the key.
            properties:
              sha256:
                description: sha256 is the SHA-256 of the key, in hexadecimal. A key
                  works only in the namespace that it was made for.
                pattern: ^[0-9a-f]{64}$
                type: string
            required:
            - sha256
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
