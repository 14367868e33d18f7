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
    - jsonPath: .status.pausedBy
      name: PausedBy
      priority: 1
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
              autoPausePolicy:
                description: |-
                  autoPausePolicy makes the Sandbox pause when a probe reports that it is idle, and resume on a request or at a time that a probe
                  has reported.
                properties:
                  pause:
                    description: pause says when the Sandbox goes to sleep.
                    properties:
                      whenProbedIdleState:
                        description: whenProbedIdleState pauses the Sandbox once a
                          probe has reported for long enough that it is idle.
                        properties:
                          messageRegex:
                            description: messageRegex is a regular expression, in
                              RE2's syntax, that matches the probe's output while
                              the Sandbox is idle.
                            type: string
                          probe:
                            description: probe names an entry of spec.probes.
                            type: string
                          thresholdDuration:
                            description: thresholdDuration is how long the output
                              must have matched.
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration such as 90s, 10m or 24h
                              rule: duration(self) >= duration('0s')
                        required:
                        - messageRegex
                        - probe
                        - thresholdDuration
                        type: object
                    type: object
                  resume:
                    description: resume says when the Sandbox wakes. Nothing here
                      ends a pause that spec.paused asks for.
                    properties:
                      onIngressTraffic:
                        description: onIngressTraffic, if present, lets a request
                          wake a Sandbox that whenProbedIdleState or pauseTime has
                          paused.
                        properties:
                          pauseTimeout:
                            description: pauseTimeout is how long after such a wake
                              the Sandbox's pauseTime is, if it has one. It counts
                              as at least 5 minutes.
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration such as 90s, 10m or 24h
                              rule: duration(self) >= duration('0s')
                        type: object
                      whenProbedScheduleTime:
                        description: whenProbedScheduleTime wakes the Sandbox before
                          the time that a probe last reported.
                        properties:
                          leadTime:
                            default: 5m
                            description: leadTime is how long before that time the
                              Sandbox wakes.
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration such as 90s, 10m or 24h
                              rule: duration(self) >= duration('0s')
                          probe:
                            description: probe names an entry of spec.probes.
                            type: string
                          timeFormat:
                            description: |-
                              timeFormat is unix for seconds since 1970, or datetime for a time such as 2030-01-02T15:04:05Z or, in UTC, 2030-01-02 15:04:05.
                              The default is unix.
                            enum:
                            - unix
                            - datetime
                            type: string
                        required:
                        - probe
                        type: object
                    type: object
                type: object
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
              probes:
                description: probes lists commands that run in the Sandbox at an interval,
                  and whose output is shown in conditions.
                items:
                  description: |-
                    Probe is a command that runs in a Sandbox at an interval. Its standard output becomes the message of the condition
                    agents.kruise.io/NAME.
                  properties:
                    containerName:
                      description: containerName names the container in which the
                        command runs. The default is the template's first container.
                      type: string
                    exec:
                      description: Exec specifies a command to execute in the container.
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
                    failureThreshold:
                      description: |-
                        Minimum consecutive failures for the probe to be considered failed after having succeeded.
                        Defaults to 3. Minimum value is 1.
                      format: int32
                      type: integer
                    grpc:
                      description: GRPC specifies a GRPC HealthCheckRequest.
                      properties:
                        mode:
                          description: |-
                            mode specifies the connection mode for the gRPC health probe.
                            Set to "TLS" to use TLS without certificate verification.
                            Set to "Plaintext" to use a plaintext (insecure) connection explicitly.
                            If not specified, the probe uses a plaintext (insecure) connection.
                          type: string
                        port:
                          description: Port number of the gRPC service. Number must
                            be in the range 1 to 65535.
                          format: int32
                          type: integer
                        service:
                          default: ""
                          description: |-
                            Service is the name of the service to place in the gRPC HealthCheckRequest
                            (see https://github.com/grpc/grpc/blob/master/doc/health-checking.md).

                            If this is not specified, the default behavior is defined by gRPC.
                          type: string
                      required:
                      - port
                      type: object
                    httpGet:
                      description: HTTPGet specifies an HTTP GET request to perform.
                      properties:
                        host:
                          description: |-
                            Host name to connect to, defaults to the pod IP. You probably want to set
                            "Host" in httpHeaders instead.
                          type: string
                        httpHeaders:
                          description: Custom headers to set in the request. HTTP
                            allows repeated headers.
                          items:
                            description: HTTPHeader describes a custom header to be
                              used in HTTP probes
                            properties:
                              name:
                                description: |-
                                  The header field name.
                                  This will be canonicalized upon output, so case-variant names will be understood as the same header.
                                type: string
                              value:
                                description: The header field value
                                type: string
                            required:
                            - name
                            - value
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        path:
                          description: Path to access on the HTTP server.
                          type: string
                        port:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            Name or number of the port to access on the container.
                            Number must be in the range 1 to 65535.
                            Name must be an IANA_SVC_NAME.
                          x-kubernetes-int-or-string: true
                        protocol:
                          description: |-
                            Protocol selects the wire protocol for the probe connection.
                            Nil defaults to HTTP/1.1.
                          type: string
                        scheme:
                          description: |-
                            Scheme to use for connecting to the host.
                            Defaults to HTTP.
                          type: string
                      required:
                      - port
                      type: object
                    initialDelaySeconds:
                      description: |-
                        Number of seconds after the container has started before liveness probes are initiated.
                        More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes
                      format: int32
                      type: integer
                    name:
                      description: name identifies the probe in its condition and
                        in autoPausePolicy.
                      type: string
                    periodSeconds:
                      description: |-
                        How often (in seconds) to perform the probe.
                        Default to 10 seconds. Minimum value is 1.
                      format: int32
                      type: integer
                    successThreshold:
                      description: |-
                        Minimum consecutive successes for the probe to be considered successful after having failed.
                        Defaults to 1. Must be 1 for liveness and startup. Minimum value is 1.
                      format: int32
                      type: integer
                    tcpSocket:
                      description: TCPSocket specifies a connection to a TCP port.
                      properties:
                        host:
                          description: 'Optional: Host name to connect to, defaults
                            to the pod IP.'
                          type: string
                        port:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            Number or name of the port to access on the container.
                            Number must be in the range 1 to 65535.
                            Name must be an IANA_SVC_NAME.
                          x-kubernetes-int-or-string: true
                      required:
                      - port
                      type: object
                    terminationGracePeriodSeconds:
                      description: |-
                        Optional duration in seconds the pod needs to terminate gracefully upon probe failure.
                        The grace period is the duration in seconds after the processes running in the pod are sent
                        a termination signal and the time when the processes are forcibly halted with a kill signal.
                        Set this value longer than the expected cleanup time for your process.
                        If this value is nil, the pod's terminationGracePeriodSeconds will be used. Otherwise, this
                        value overrides the value provided by the pod spec.
                        Value must be non-negative integer. The value zero indicates stop immediately via
                        the kill signal (no opportunity to shut down).
                        This is a beta field and requires enabling ProbeTerminationGracePeriod feature gate.
                        Minimum value is 1. spec.terminationGracePeriodSeconds is used if unset.
                      format: int64
                      type: integer
                    timeoutSeconds:
                      description: |-
                        Number of seconds after which the probe times out.
                        Defaults to 1 second. Minimum value is 1.
                        More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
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
              network:
                description: network is the Sandbox's network rule, once that is in
                  force.
                properties:
                  checked:
                    description: checked identifies the check that has found the rule
                      in force. Only the copy on the spoke has it.
                    type: string
                  closed:
                    description: closed means that the other Pods of the namespace
                      cannot connect to the Sandbox.
                    type: boolean
                  egress:
                    description: |-
                      egress is "none", or lists the address ranges and host names that the Sandbox may reach, as far as its namespace allows them.
                      It is empty if only the namespace limits that.
                    type: string
                type: object
              nodeName:
                description: nodeName is the spoke's node that runs the Pod.
                type: string
              observedGeneration:
                description: observedGeneration is the latest generation of the spec
                  that the spoke has acted on.
                format: int64
                type: integer
              pausedBy:
                description: |-
                  pausedBy says who or what has paused the Sandbox: Owner for spec.paused, PauseTime, IdleTimeout, ProbedIdle or Interruption. It
                  is set while the phase is Paused. Only Seedbed's own runtime reports it.
                type: string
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
              schedules:
                description: schedules lists the next pause and the next wake that
                  autoPausePolicy has planned.
                items:
                  description: Schedule is a pause or a wake that autoPausePolicy
                    has planned.
                  properties:
                    nextPauseTime:
                      description: nextPauseTime is when the Sandbox goes to sleep,
                        if the probe's output still matches.
                      format: date-time
                      type: string
                    nextResumeTime:
                      description: nextResumeTime is when the Sandbox wakes, if it
                        is asleep then.
                      format: date-time
                      type: string
                    reason:
                      description: reason is probedIdle for a pause, or probedSchedule
                        for a wake.
                      type: string
                  required:
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              sleep:
                description: sleep records the pauses that the spoke has begun because
                  the Sandbox was idle.
                properties:
                  cause:
                    description: cause is IdleTimeout or ProbedIdle while the latest
                      sleep lasts, and is otherwise empty.
                    type: string
                  count:
                    description: count is how often the Sandbox has gone to sleep
                      on its Seed.
                    format: int32
                    type: integer
                type: object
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
