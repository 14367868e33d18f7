---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: sandboxes.agents.kruise.io
spec:
  group: agents.kruise.io
  names:
    kind: Sandbox
    listKind: SandboxList
    plural: sandboxes
    shortNames:
    - sbx
    singular: sandbox
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Status
      type: string
    - jsonPath: .metadata.labels.seedbed\.dev/seed
      name: Seed
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .metadata.labels.agents\.kruise\.io/sandbox-claimed
      name: Claimed
      priority: 1
      type: string
    - jsonPath: .spec.shutdownTime
      name: shutdown_time
      type: string
    - jsonPath: .spec.pauseTime
      name: pause_time
      type: string
    - jsonPath: .status.recycledCount
      name: RecycledCount
      priority: 1
      type: integer
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Sandbox is one Pod, with its volume claims, that can be paused and resumed.
          Applied to a Seedbed hub, it runs on one of the hub's Seeds.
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
            description: spec is the Sandbox that is wanted.
            properties:
              lifecycle:
                description: lifecycle holds commands to run around such a replacement.
                  It is passed on likewise.
                properties:
                  postUpgrade:
                    description: postUpgrade runs in the new Pod.
                    properties:
                      exec:
                        description: exec is the command.
                        properties:
                          command:
                            description: |-
                              Command is the command line to execute inside the container, the working directory for the
                              command  is root ('/') in the container's filesystem. The command is simply exec'd, it is
                              not run inside a shell, so traditional shell instructions ('|', etc) won't work. To use
                              a shell, you need to explicitly call out to that shell.
                              Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      timeoutSeconds:
                        default: 60
                        description: timeoutSeconds is how long it may take.
                        format: int32
                        type: integer
                    type: object
                  preUpgrade:
                    description: preUpgrade runs in the old Pod.
                    properties:
                      exec:
                        description: exec is the command.
                        properties:
                          command:
                            description: |-
                              Command is the command line to execute inside the container, the working directory for the
                              command  is root ('/') in the container's filesystem. The command is simply exec'd, it is
                              not run inside a shell, so traditional shell instructions ('|', etc) won't work. To use
                              a shell, you need to explicitly call out to that shell.
                              Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      timeoutSeconds:
                        default: 60
                        description: timeoutSeconds is how long it may take.
                        format: int32
                        type: integer
                    type: object
                type: object
              pauseStrategy:
                description: pauseStrategy chooses how to pause. It is passed on likewise.
                properties:
                  hibernateStrategy:
                    description: hibernateStrategy refines Hibernate.
                    properties:
                      type:
                        description: type is the method, such as Snapshot.
                        type: string
                    type: object
                  type:
                    description: type is Stop or Hibernate.
                    enum:
                    - Stop
                    - Hibernate
                    type: string
                type: object
              pauseTime:
                description: pauseTime is when the Sandbox pauses by itself. To resume
                  it, clear or move this.
                format: date-time
                type: string
              paused:
                description: |-
                  paused freezes the Pod's processes if persistentContents is set. Otherwise it
                  deletes the Pod, and a new one is made on the same Seed, with the same claims.
                type: boolean
              persistentContents:
                description: |-
                  persistentContents lists what should outlive a pause: ip, memory, filesystem.
                  Any of them keeps all three. Set it before the Pod is made.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              runtimes:
                description: runtimes names the sidecars to inject. Only Seeds that
                  have them are chosen.
                items:
                  description: Runtime names a sidecar.
                  properties:
                    name:
                      description: name of the sidecar, such as agent-runtime or csi.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              shutdownTime:
                description: shutdownTime is when the Sandbox is to be deleted, such
                  as 2030-01-02T15:04:05Z.
                format: date-time
                type: string
              template:
                description: |-
                  template is a core/v1 PodTemplateSpec: the metadata and spec of the Pod. See
                  "kubectl explain podtemplate.template".
                type: object
                x-kubernetes-preserve-unknown-fields: true
              templateRef:
                description: |-
                  templateRef names a template in the same namespace. Set this or template.
                  It is read once: later edits of the template do not reach the Sandbox.
                properties:
                  apiVersion:
                    description: apiVersion of that kind.
                    type: string
                  kind:
                    description: kind is PodTemplate or SandboxTemplate. With none,
                      they are tried in that order.
                    type: string
                  name:
                    description: name of the template.
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              upgradePolicy:
                description: |-
                  upgradePolicy makes a change of template replace the Pod. It is passed on to
                  spokes that run OpenKruise's own controller.
                properties:
                  type:
                    description: type is Recreate or CheckpointRestore.
                    enum:
                    - Recreate
                    - CheckpointRestore
                    type: string
                type: object
              volumeClaimTemplates:
                description: |-
                  volumeClaimTemplates lists core/v1 PersistentVolumeClaims. Each gives a claim
                  named "<its name>-<sandbox name>", and a Pod volume of its own name for
                  containers to mount. The claims are deleted with the Sandbox.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-type: atomic
            type: object
            x-kubernetes-validations:
            - message: set exactly one of template and templateRef
              rule: has(self.template) != has(self.templateRef)
          status:
            description: status is the Sandbox as its spoke last reported it.
            properties:
              conditions:
                description: |-
                  conditions holds Ready, SandboxPaused, SandboxResumed and InplaceUpdate from the
                  spoke and, on the hub, Placed and Dispatched. A Sandbox is usable when it is
                  Running and Ready is True.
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
              interruptions:
                description: interruptions is how often the Sandbox was paused unasked
                  on its Seed, as by an eviction.
                format: int32
                type: integer
              message:
                description: message says why the Sandbox waits, or how it ended.
                type: string
              nodeName:
                description: nodeName is the spoke's node that runs the Pod.
                type: string
              observedGeneration:
                description: observedGeneration is the last generation that the spoke
                  has acted on.
                format: int64
                type: integer
              phase:
                description: |-
                  phase is Pending, Running, Paused, Resuming, Succeeded, Failed or Terminating.
                  Succeeded and Failed are final. Other runtimes may report more.
                type: string
              podInfo:
                description: podInfo describes the Pod.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: annotations of the Pod, if the runtime reports them.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: labels of the Pod, if the runtime reports them.
                    type: object
                  nodeName:
                    description: nodeName is the node that runs the Pod.
                    type: string
                  podIP:
                    description: podIP is the Pod's address.
                    type: string
                  podUID:
                    description: podUID changes whenever the Pod is made anew.
                    type: string
                type: object
              recycledCount:
                description: recycledCount is how often OpenKruise's controller returned
                  the Sandbox to a pool.
                format: int32
                type: integer
              sandboxIp:
                description: sandboxIp is the Pod's address within the spoke.
                type: string
              updateRevision:
                description: updateRevision is a hash of the wanted Pod template.
                type: string
              volumeClaims:
                additionalProperties:
                  description: |-
                    UID is a type that holds unique ID values, including UUIDs.  Because we
                    don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                    intent and helps make sure that UIDs and names do not get conflated.
                  type: string
                description: |-
                  volumeClaims maps the name of each claim that the Sandbox has on its spoke to its UID there.
                  Only Seedbed's own runtime reports it.
                type: object
                x-kubernetes-map-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
