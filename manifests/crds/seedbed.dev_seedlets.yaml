---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: seedlets.seedbed.dev
spec:
  group: seedbed.dev
  names:
    categories:
    - seedbed
    kind: Seedlet
    listKind: SeedletList
    plural: seedlets
    singular: seedlet
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.seed
      name: Seed
      type: string
    - jsonPath: .spec.fleetID
      name: Fleet
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.lastHeartbeatTime
      name: Heartbeat
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Registered")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Seedlet is the object through which the hub and a spoke's seedlet exchange settings and status. Each spoke has one, named
          "default". The hub writes its spec and the seedlet writes its status, so the seedlet reads and writes nothing on the hub.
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
            description: spec is written by the hub. Its fleetID is empty while the
              spoke belongs to no fleet.
            properties:
              datacenters:
                additionalProperties:
                  description: PodSettings is the part of a datacenter that is applied
                    to its Pods.
                  properties:
                    httpProxy:
                      description: httpProxy is set as HTTP_PROXY and HTTPS_PROXY,
                        in upper and lower case, in every container that does not
                        set them itself.
                      type: string
                    noProxy:
                      description: |-
                        noProxy is a comma-separated list that is set as NO_PROXY, in upper and lower case, in every container that does not set
                        that itself.
                      type: string
                    nodeSelector:
                      additionalProperties:
                        type: string
                      description: nodeSelector selects the datacenter's nodes. It
                        is added to every Pod, and wins over the Pod's own value for
                        the same key.
                      type: object
                    tolerations:
                      description: tolerations are added to every Pod.
                      items:
                        description: |-
                          The pod this Toleration is attached to tolerates any taint that matches
                          the triple <key,value,effect> using the matching operator <operator>.
                        properties:
                          effect:
                            description: |-
                              Effect indicates the taint effect to match. Empty means match all taint effects.
                              When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                            type: string
                          key:
                            description: |-
                              Key is the taint key that the toleration applies to. Empty means match all taint keys.
                              If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                            type: string
                          operator:
                            description: |-
                              Operator represents a key's relationship to the value.
                              Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                              Exists is equivalent to wildcard for value, so that a pod can
                              tolerate all taints of a particular category.
                              Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                            type: string
                          tolerationSeconds:
                            description: |-
                              TolerationSeconds represents the period of time the toleration (which must be
                              of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                              it is not set, which means tolerate the taint forever (do not evict). Zero and
                              negative values will be treated as 0 (evict immediately) by the system.
                            format: int64
                            type: integer
                          value:
                            description: |-
                              Value is the taint value the toleration matches to.
                              If the operator is Exists, the value should be empty, otherwise just a regular string.
                            type: string
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                  type: object
                description: datacenters holds the settings that each of the Seed's
                  datacenters adds to its Pods.
                type: object
              fleetID:
                description: fleetID is the id of the fleet that the spoke belongs
                  to. The hub of any other fleet refuses the spoke.
                maxLength: 63
                type: string
              formerHubs:
                description: |-
                  formerHubs lists the ids of the hubs that the spoke was taken over from, the latest first. A hub that finds its own id
                  here leaves the spoke alone.
                items:
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              hubID:
                description: hubID identifies the hub that manages the spoke, by the
                  UID of its kube-system namespace.
                maxLength: 63
                type: string
              seed:
                description: seed is the name of the spoke's Seed on the hub.
                maxLength: 63
                type: string
            type: object
          status:
            description: status is written by the seedlet.
            properties:
              capabilities:
                description: capabilities says what the spoke can run.
                properties:
                  agent:
                    description: agent says whether the runtime agent-runtime is Seedbed's
                      own agent. The edge, and a SandboxClaim's envVars, need that.
                    type: boolean
                  fence:
                    description: fence says whether the spoke can run workloads with
                      the failover mode Fenced.
                    type: boolean
                  freeze:
                    description: freeze says whether the spoke can pause a Sandbox
                      and keep its persistentContents.
                    type: boolean
                  kinds:
                    description: kinds lists the workload kinds that the spoke serves,
                      such as Sandbox.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  networkPolicy:
                    description: |-
                      networkPolicy says whether the spoke's network plugin enforces NetworkPolicy, which the seedlet finds out by trying it. It is
                      Enforced, NotEnforced, or Simulated for a spoke with simulated nodes, and is empty while that is not known.
                    type: string
                  podFields:
                    description: |-
                      podFields lists the Pod fields that this spoke supports, out of those that some clusters lack, such as hostUsers. If it is
                      empty, the hub infers them from the spoke's Kubernetes version.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  runtimes:
                    description: runtimes lists the sidecars that the spoke offers
                      to Sandboxes.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  sandboxRuntime:
                    description: |-
                      sandboxRuntime says which controller turns Sandboxes into Pods: "builtin" for the seedlet, or "external" for another
                      controller.
                    type: string
                  sleep:
                    description: sleep says whether the spoke can put Sandboxes to
                      sleep, and run their probes.
                    type: boolean
                  trustedNamespaces:
                    description: trustedNamespaces lists the namespaces whose applications
                      may create CRDs, custom resources, webhooks and RBAC objects.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                type: object
              conditions:
                description: |-
                  conditions holds Registered, which says whether the spoke is in a fleet, and if not, why. Linked is present if the seedlet
                  dials the hub. NetworkPolicyEnforced has the result of the probe of the network plugin. RuntimesValid is present, and False, while the configuration of a sidecar is invalid.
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
              lastHeartbeatTime:
                description: |-
                  lastHeartbeatTime is updated every 10 seconds while the seedlet is running. The hub only checks that it changes, so the
                  clocks of the two clusters need not agree.
                format: date-time
                pattern: ^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              leaseChallenge:
                description: |-
                  leaseChallenge is a random value that the hub answers to renew the fencing leases of the spoke's Fenced workloads. It is
                  empty while there are none.
                maxLength: 64
                type: string
              link:
                description: link says where a link to the seedlet ends.
                properties:
                  apiServer:
                    description: apiServer is the URL at which the seedlet reaches
                      its own API server. A tunnel ends there.
                    maxLength: 1024
                    type: string
                  namespace:
                    description: namespace is the namespace that the seedlet runs
                      in.
                    maxLength: 63
                    type: string
                  pod:
                    description: pod is the name of the leading seedlet's Pod. The
                      hub opens a direct Seed's link as a port-forward to that Pod.
                    maxLength: 253
                    type: string
                  port:
                    description: port is the port on which the Pod accepts links,
                      on its loopback interface.
                    format: int32
                    type: integer
                required:
                - apiServer
                - namespace
                type: object
              linkSecretVersion:
                description: linkSecretVersion is the resource version of the Secret
                  seedbed-link that the condition Linked describes.
                type: string
              nodes:
                description: |-
                  nodes summarizes the spoke's nodes, from which the hub computes the capacity of each datacenter. It changes at most once a
                  second.
                properties:
                  defaultStorage:
                    description: defaultStorage says whether the spoke has a default
                      StorageClass.
                    type: boolean
                  gVisorClasses:
                    description: gVisorClasses lists the RuntimeClasses that run gVisor,
                      judging by the name of their handler.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  groups:
                    description: groups divides the nodes by the set of datacenters
                      that they belong to, so that each node is counted once.
                    items:
                      description: NodeGroup summarizes the nodes that belong to exactly
                        the same datacenters.
                      properties:
                        allocatable:
                          additionalProperties:
                            format: int64
                            type: integer
                          description: |-
                            allocatable is the sum of the nodes' allocatable resources, with their Pod slots as "pods". A node that accepts no new
                            Pods adds only what the fleet's Pods already use on it.
                          type: object
                        datacenters:
                          description: datacenters lists the datacenters that the
                            nodes belong to.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        labels:
                          description: labels describes the labels of the nodes that
                            accept new Pods. If it is unset, the labels are not known.
                          properties:
                            common:
                              additionalProperties:
                                type: string
                              description: common holds the labels that all nodes
                                of the group have.
                              type: object
                            sets:
                              description: sets divides the nodes by the labels that
                                they do not have in common.
                              items:
                                description: NodeSet summarizes the nodes of a group
                                  that have the same listed labels.
                                properties:
                                  labels:
                                    additionalProperties:
                                      type: string
                                    description: labels holds the labels of these
                                      nodes that are not common to the group.
                                    type: object
                                  largest:
                                    additionalProperties:
                                      format: int64
                                      type: integer
                                    description: largest is the most of each resource
                                      that one of the nodes would have free without
                                      the fleet's Pods.
                                    type: object
                                  largestFree:
                                    additionalProperties:
                                      format: int64
                                      type: integer
                                    description: largestFree is the most of each resource
                                      that one of the nodes has free now.
                                    type: object
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            unlisted:
                              description: unlisted names the labels that are in neither
                                common nor sets, because they would make too many
                                sets.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        largest:
                          description: largest describes the largest nodes as they
                            would be without the fleet's Pods. A Pod that fits no
                            entry fits no node.
                          items:
                            additionalProperties:
                              format: int64
                              type: integer
                            description: 'Amounts maps resource names to integers:
                              millicores for CPU, and whole units for all other resources.'
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        largestFree:
                          description: largestFree lists the free resources of the
                            nodes that have the most free now. A Pod that fits no
                            entry has to wait.
                          items:
                            additionalProperties:
                              format: int64
                              type: integer
                            description: 'Amounts maps resource names to integers:
                              millicores for CPU, and whole units for all other resources.'
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        nodes:
                          description: nodes is the number of nodes in the group that
                            accept new Pods.
                          format: int32
                          type: integer
                        others:
                          additionalProperties:
                            format: int64
                            type: integer
                          description: others is the sum of the requests of the Pods
                            that do not belong to the fleet, and that a new Pod would
                            not preempt.
                          type: object
                        ours:
                          additionalProperties:
                            format: int64
                            type: integer
                          description: ours is the sum of the requests of the fleet's
                            Pods.
                          type: object
                        runtimeClasses:
                          description: runtimeClasses lists the RuntimeClasses whose
                            node selector matches at least one of the nodes.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - datacenters
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  runtimeClasses:
                    additionalProperties:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: 'Amounts maps resource names to integers: millicores
                        for CPU, and whole units for all other resources.'
                      type: object
                    description: runtimeClasses maps the name of each RuntimeClass
                      to its Pod overhead.
                    type: object
                  sidecars:
                    additionalProperties:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: 'Amounts maps resource names to integers: millicores
                        for CPU, and whole units for all other resources.'
                      type: object
                    description: sidecars maps the name of each sidecar runtime that
                      requests resources to the requests that it adds to a Pod.
                    type: object
                  storageClasses:
                    description: storageClasses lists the names of the spoke's StorageClasses.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  the seedlet has applied.
                format: int64
                type: integer
              version:
                description: version is the version of the seedlet.
                maxLength: 128
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: a spoke has one Seedlet, named default
          rule: self.metadata.name == 'default'
    served: true
    storage: true
    subresources:
      status: {}
