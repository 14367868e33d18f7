---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: sandboxclaims.agents.kruise.io
spec:
  group: agents.kruise.io
  names:
    kind: SandboxClaim
    listKind: SandboxClaimList
    plural: sandboxclaims
    shortNames:
    - sbc
    singular: sandboxclaim
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.templateName
      name: Template
      type: string
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.claimedReplicas
      name: Claimed
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: SandboxClaim takes ready Sandboxes out of a SandboxSet. It acts
          once. Deleting it leaves those Sandboxes running.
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
            description: spec says which Sandboxes to take.
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: annotations are added to each Sandbox. They are also
                  added to its Pod, if the Sandbox's template is inline.
                type: object
              claimTimeout:
                default: 1m
                description: claimTimeout is how long the whole claim may take. The
                  claim then completes, and keeps the Sandboxes that are ready.
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, such as 90s, 10m or
                    24h
                  rule: duration(self) >= duration('1s')
              createOnNoStock:
                default: true
                description: createOnNoStock starts a new Sandbox, at a high priority,
                  if the pool has no ready member.
                type: boolean
              dynamicVolumesMount:
                description: dynamicVolumesMount has no effect, because it needs OpenKruise's
                  agent runtime. The condition SpecApplied says so.
                items:
                  description: DynamicMount is a PersistentVolume for OpenKruise's
                    agent runtime to mount.
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: attributes are passed to the CSI driver.
                      type: object
                    mountID:
                      description: mountID identifies the mount.
                      type: string
                    mountPath:
                      description: mountPath is where the volume is mounted.
                      type: string
                    pvName:
                      description: pvName names the PersistentVolume.
                      type: string
                    readOnly:
                      description: readOnly mounts the volume read-only.
                      type: boolean
                    subPath:
                      description: subPath is the part of the volume to mount.
                      type: string
                  required:
                  - mountPath
                  - pvName
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - mountPath
                x-kubernetes-list-type: map
              envVars:
                additionalProperties:
                  type: string
                description: |-
                  envVars are added to the environment of the commands that are run in each Sandbox, but not to that of its main process.
                  The SandboxSet must list agent-runtime in its runtimes. Otherwise the condition SpecApplied says that they have no effect.
                type: object
              inplaceUpdate:
                description: inplaceUpdate changes the first container of each Sandbox.
                  The claim waits until the change is applied.
                properties:
                  image:
                    description: image replaces the container's image, which restarts
                      the container.
                    type: string
                  resources:
                    description: resources override the container's requests and limits
                      of the same names. They must not change the Pod's QoS class.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: limits are the resource limits to set.
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: requests are the resource requests to set.
                        type: object
                    type: object
                type: object
              labels:
                additionalProperties:
                  type: string
                description: labels are added to each Sandbox. They are also added
                  to its Pod, if the Sandbox's template is inline.
                type: object
              replicas:
                default: 1
                description: replicas is how many Sandboxes to take.
                format: int32
                maximum: 1000
                minimum: 1
                type: integer
                x-kubernetes-validations:
                - message: replicas is immutable
                  rule: self == oldSelf
              reserveFailedSandbox:
                description: |-
                  reserveFailedSandbox keeps a Sandbox that did not become ready, so that its owner can inspect it. The owner must delete
                  it.
                type: boolean
              runtimes:
                description: runtimes has no effect on a claim. Set it on the SandboxSet.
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
                description: shutdownTime is set as the shutdownTime of each Sandbox.
                format: date-time
                type: string
              skipInitRuntime:
                description: skipInitRuntime keeps envVars from being applied.
                type: boolean
              templateName:
                description: templateName is the name of a SandboxSet in the same
                  namespace. Despite its name, it does not name a SandboxTemplate.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              ttlAfterCompleted:
                default: 60m
                description: |-
                  ttlAfterCompleted is how long after its completion the claim is deleted. Its Sandboxes are not deleted. A negative value
                  keeps the claim for ever.
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s, 10m or 24h
                  rule: duration(self) == duration(self)
              waitReadyTimeout:
                default: 30s
                description: waitReadyTimeout is how long a new or updated Sandbox
                  may take to become ready, once it is placed.
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, such as 90s, 10m or
                    24h
                  rule: duration(self) >= duration('1s')
            required:
            - templateName
            type: object
          status:
            description: status says which Sandboxes the claim has taken.
            properties:
              claimStartTime:
                description: claimStartTime is when the hub began to serve the claim.
                  claimTimeout counts from this time.
                format: date-time
                type: string
              claimedReplicas:
                description: claimedReplicas is the number of Sandboxes that the claim
                  has taken and that are ready for use.
                format: int32
                type: integer
              completionTime:
                description: completionTime is when the claim completed.
                format: date-time
                type: string
              conditions:
                description: conditions holds Completed and, where they apply, TimedOut,
                  SpecApplied and UpToDate.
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
              failedReplicas:
                description: |-
                  failedReplicas is the number of Sandboxes that the claim gave up because they did not become ready. It is an addition by
                  Seedbed.
                format: int32
                type: integer
              message:
                description: message says what the claim is waiting for, or how it
                  completed.
                type: string
              observedGeneration:
                description: observedGeneration is the last generation that the hub
                  has acted on.
                format: int64
                type: integer
              phase:
                description: phase is Claiming or Completed. A claim that has timed
                  out is Completed too, so check claimedReplicas.
                type: string
              sandboxes:
                description: sandboxes lists the names of the Sandboxes that claimedReplicas
                  counts. It is an addition by Seedbed.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name becomes a label, so it can have 63 characters at most
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
