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
        description: Sandbox is one Pod, with its PVCs, that can be paused and resumed.
          The hub runs it on one of its Seeds.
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
            description: spec describes the desired Sandbox.
            properties:
              lifecycle:
                description: |-
                  lifecycle holds the commands to run before and after upgradePolicy replaces the Pod. They run in the template's first
                  container.
                properties:
                  postUpgrade:
                    description: postUpgrade runs in the new Pod, once that is ready.
                      The Sandbox is ready only after it has succeeded.
                    properties:
                      exec:
                        description: exec is the command to run.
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
                        description: timeoutSeconds is how long the command may take.
                        format: int32
                        type: integer
                    type: object
                  preUpgrade:
                    description: preUpgrade runs in the old Pod. If it fails, the
                      old Pod is kept.
                    properties:
                      exec:
                        description: exec is the command to run.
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
                        description: timeoutSeconds is how long the command may take.
                        format: int32
                        type: integer
                    type: object
                type: object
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
              pauseTime:
                description: pauseTime is when the Sandbox pauses by itself. To resume
                  the Sandbox, clear this field or set a later time.
                format: date-time
                type: string
              paused:
                description: |-
                  paused stops the Sandbox until it is set to false again. If persistentContents is set, the Pod's processes are frozen.
                  Otherwise the Pod is deleted, and resuming creates a new Pod on the same Seed, with the same PVCs.
                type: boolean
              persistentContents:
                description: |-
                  persistentContents lists what a pause must keep: ip, memory or filesystem. Any of them keeps all three. Set it before the
                  Pod is created.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              runtimes:
                description: runtimes names the sidecars to inject. The Sandbox is
                  placed only on a Seed that has all of them.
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
              shutdownTime:
                description: shutdownTime is when the Sandbox is deleted, with its
                  PVCs. An example is 2030-01-02T15:04:05Z.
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
                  templateRef names a template in the same namespace. Set either this or template. The template is read once, so later edits
                  to it do not change the Sandbox.
                properties:
                  apiVersion:
                    description: apiVersion is the API version of the template's kind.
                    type: string
                  kind:
                    description: kind is PodTemplate or SandboxTemplate. If it is
                      unset, the two are tried in that order.
                    type: string
                  name:
                    description: name is the name of the template.
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              upgradePolicy:
                description: |-
                  upgradePolicy, with the type Recreate, makes any change of the template replace the Pod. The PVCs are kept. Without it, the
                  Pod is updated in place, which works only for its images, resources, labels and annotations.
                properties:
                  type:
                    description: type is Recreate or CheckpointRestore. Only a spoke
                      that runs OpenKruise's own controller acts on CheckpointRestore.
                    enum:
                    - Recreate
                    - CheckpointRestore
                    type: string
                type: object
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
            x-kubernetes-validations:
            - message: set exactly one of template and templateRef
              rule: has(self.template) != has(self.templateRef)
          status:
            description: status is the Sandbox as its spoke last reported it.
            properties:
              conditions:
                description: |-
                  conditions holds Ready, SandboxPaused, SandboxResumed, InplaceUpdate and Upgrading from the spoke. The hub adds Placed
                  and Dispatched. A Sandbox is usable when its phase is Running and Ready is True.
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
                description: interruptions is how often the Sandbox was paused on
                  its Seed although nobody asked, for example by an eviction.
                format: int32
                type: integer
              message:
                description: message says what the Sandbox is waiting for, or how
                  it finished.
                type: string
              nodeName:
                description: nodeName is the spoke's node that runs the Pod.
                type: string
              observedGeneration:
                description: observedGeneration is the latest generation of the spec
                  that the spoke has acted on.
                format: int64
                type: integer
              phase:
                description: |-
                  phase is Pending, Running, Paused, Resuming, Upgrading, Succeeded, Failed or Terminating. Succeeded and Failed are final. An
                  external runtime may report other phases.
                type: string
              podInfo:
                description: podInfo describes the Pod.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: annotations are the Pod's annotations, if the runtime
                      reports them.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: labels are the Pod's labels, if the runtime reports
                      them.
                    type: object
                  nodeName:
                    description: nodeName is the node that runs the Pod.
                    type: string
                  podIP:
                    description: podIP is the Pod's address.
                    type: string
                  podUID:
                    description: podUID is the Pod's UID. It changes whenever the
                      Pod is replaced.
                    type: string
                type: object
              recycledCount:
                description: recycledCount is how often OpenKruise's controller has
                  returned the Sandbox to a pool.
                format: int32
                type: integer
              sandboxIp:
                description: sandboxIp is the Pod's address within the spoke.
                type: string
              updateRevision:
                description: updateRevision is a hash of the desired Pod template.
                type: string
              upgrade:
                description: upgrade is what Seedbed's own runtime must remember of
                  an upgrade that has not finished. Only the copy on the spoke has
                  it.
                properties:
                  failedRevision:
                    description: failedRevision is a hash of the template and the
                      hooks with which a hook has failed. The hook runs again once
                      they change.
                    type: string
                  replacedPodUID:
                    description: replacedPodUID is the UID of the Pod that is being
                      deleted, so that its deletion is not taken for a loss.
                    type: string
                  withoutHooks:
                    description: withoutHooks means that the old Pod's container had
                      not started, so that postUpgrade has nothing to restore.
                    type: boolean
                  withoutPreUpgrade:
                    description: withoutPreUpgrade means that the old Pod's container
                      was not running, so that preUpgrade was left out.
                    type: boolean
                type: object
              volumeClaims:
                additionalProperties:
                  description: |-
                    UID is a type that holds unique ID values, including UUIDs.  Because we
                    don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                    intent and helps make sure that UIDs and names do not get conflated.
                  type: string
                description: |-
                  volumeClaims maps the name of each of the Sandbox's PVCs on its spoke to the PVC's UID. Only Seedbed's own runtime reports
                  it.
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
