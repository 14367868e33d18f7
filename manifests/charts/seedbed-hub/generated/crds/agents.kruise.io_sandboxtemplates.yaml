---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: sandboxtemplates.agents.kruise.io
spec:
  group: agents.kruise.io
  names:
    kind: SandboxTemplate
    listKind: SandboxTemplateList
    plural: sandboxtemplates
    shortNames:
    - sbt
    singular: sandboxtemplate
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: SandboxTemplate is a reusable description of a Sandbox. A Sandbox
          or a SandboxSet names it in spec.templateRef.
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
            description: spec has the fields that a Sandbox inherits, unless the Sandbox
              sets them itself.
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
              template:
                description: |-
                  template is a core/v1 PodTemplateSpec: the metadata and spec of the Pod. See
                  "kubectl explain podtemplate.template".
                type: object
                x-kubernetes-preserve-unknown-fields: true
              volumeClaimTemplates:
                description: |-
                  volumeClaimTemplates lists core/v1 PersistentVolumeClaims. For each, the Sandbox gets a PVC named TEMPLATE-SANDBOX, and
                  its Pod gets a volume with the template's name, for containers to mount. The PVCs are deleted with the Sandbox.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
