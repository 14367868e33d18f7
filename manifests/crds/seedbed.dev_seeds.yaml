---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: seeds.seedbed.dev
spec:
  group: seedbed.dev
  names:
    categories:
    - seedbed
    kind: Seed
    listKind: SeedList
    plural: seeds
    singular: seed
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.workloads
      name: Workloads
      type: integer
    - jsonPath: .spec.location
      name: Location
      type: string
    - jsonPath: .status.versions.seedlet
      name: Seedlet Version
      type: string
    - jsonPath: .status.versions.cluster
      name: Cluster Version
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.connection.tunnel
      name: Tunnel
      priority: 1
      type: boolean
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Seed registers one spoke cluster with the hub. It says where the spoke is and how the hub reaches it, and reports the
          spoke's health and workloads. The hub's own cluster cannot be a Seed.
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
            description: spec is what the admin declares about the spoke.
            properties:
              connection:
                description: connection says how the hub reaches the spoke.
                properties:
                  kubeconfigSecretRef:
                    description: |-
                      kubeconfigSecretRef names a Secret in the hub's own namespace that holds a
                      kubeconfig. Its credentials must be inline: exec, auth-provider and file
                      paths are refused.
                    properties:
                      key:
                        default: kubeconfig
                        description: key is the key of the kubeconfig in the Secret's
                          data.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: name is the name of the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  managedCluster:
                    description: managedCluster names an Open Cluster Management ManagedCluster.
                      The hub must run with --ocm. Such a Seed is always tunnelled.
                    properties:
                      name:
                        description: name is the name of the ManagedCluster.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  tunnel:
                    description: |-
                      tunnel makes the hub reach the spoke's API server through a link that the seedlet dials, so the hub needs no route to the
                      spoke. The seedlet needs a link credential for that, which "seedbed join --tunnel" or "seedbed token create --tunnel" issues.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: set exactly one of kubeconfigSecretRef and managedCluster
                  rule: has(self.kubeconfigSecretRef) != has(self.managedCluster)
              country:
                description: country is a two-letter code such as DE. Seed selectors
                  see it as the label seedbed.dev/country.
                pattern: ^[A-Z]{2}$
                type: string
              datacenters:
                additionalProperties:
                  description: Datacenter is a named group of a spoke's nodes.
                  properties:
                    capacity:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: |-
                        capacity is how much may be placed here. Set it for nodes that autoscale: it replaces the capacity that the seedlet
                        reports. CPU, memory, ephemeral storage and Pods have no limit unless it names them.
                      maxProperties: 24
                      type: object
                      x-kubernetes-validations:
                      - message: use the resource names of a container's requests,
                          such as cpu, memory or nvidia.com/gpu
                        rule: self.all(name, name in ['cpu', 'memory', 'ephemeral-storage',
                          'pods'] || name.startsWith('hugepages-') || (name.contains('/')
                          && !name.startsWith('requests.') && !name.startsWith('limits.')))
                      - message: a quantity must not be negative
                        rule: 'self.all(name, type(self[name]) == int ? self[name]
                          >= 0 : !self[name].startsWith(''-''))'
                    httpProxy:
                      description: httpProxy is set as HTTP_PROXY and HTTPS_PROXY,
                        in upper and lower case, in every container that does not
                        set them itself.
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: |-
                        labels describe the datacenter. Seed selectors see them together with the Seed's own labels, and these win for the same
                        key.
                      type: object
                    maxWorkloads:
                      description: maxWorkloads is the most unfinished workloads that
                        may be placed here. If it is unset, there is no limit.
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    namespaceSelector:
                      description: namespaceSelector selects the hub namespaces whose
                        workloads may be placed here. If it is unset, all may.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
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
                    provider:
                      description: provider names who runs the nodes, such as aws
                        or bringyourown. Seed selectors see it as the label seedbed.dev/provider.
                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                      type: string
                    startTimeout:
                      description: |-
                        startTimeout is how long a workload's Pod may wait for a node here before the hub tries another datacenter. The default is
                        2m.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration of at least 1s, such as 90s or
                          10m
                        rule: self.matches('^([0-9]{1,5}[hms])+$') && duration(self)
                          >= duration('1s')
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
                description: |-
                  datacenters divides the spoke's nodes into named groups. If none is declared, the Seed has one datacenter, named
                  "default", with every node.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: a datacenter's name has at most 63 lower-case letters,
                    digits and inner dashes
                  rule: self.all(name, name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'))
              drain:
                description: |-
                  drain makes the hub move the Seed's workloads to other Seeds, each as soon as there is capacity for it. Move leaves the
                  workloads that have PVCs or persistentContents. MoveAndDeleteData moves those too, and deletes their data.
                enum:
                - Move
                - MoveAndDeleteData
                type: string
              location:
                description: location is free text for people, such as a city.
                maxLength: 128
                type: string
              taints:
                description: taints keep new workloads away, unless their PlacementPolicy
                  tolerates them. Running workloads stay.
                items:
                  description: Taint keeps workloads off a Seed, unless their PlacementPolicy
                    tolerates it.
                  properties:
                    effect:
                      description: effect is NoSchedule, which rules the Seed out,
                        or PreferNoSchedule, which uses the Seed only if no other
                        fits.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      type: string
                    key:
                      description: key is the name of the taint.
                      maxLength: 317
                      minLength: 1
                      type: string
                    value:
                      description: value is an optional value that a toleration can
                        match.
                      maxLength: 63
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              unschedulable:
                description: unschedulable stops new workloads from being placed here.
                  Running workloads stay.
                type: boolean
            required:
            - connection
            type: object
            x-kubernetes-validations:
            - message: drain needs unschedulable to be true
              rule: '!has(self.drain) || (has(self.unschedulable) && self.unschedulable)'
          status:
            description: status is what the hub last saw of the spoke.
            properties:
              capabilities:
                description: capabilities says what the spoke can run, as its seedlet
                  last reported.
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
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: capacity is the nodes' allocatable resources, or the
                  capacity that the admin has declared.
                type: object
              clusterID:
                description: |-
                  clusterID is the UID of the spoke's kube-system namespace. The hub records it when it first finds a seedlet there. If the
                  kubeconfig later leads to another cluster, the Seed becomes Invalid.
                type: string
              conditions:
                additionalProperties:
                  description: SeedCondition is one condition of a Seed.
                  properties:
                    lastHeartbeatTime:
                      description: lastHeartbeatTime is when the hub last confirmed
                        the condition. A running hub updates it every 30 seconds.
                      format: date-time
                      pattern: ^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    lastTransitionTime:
                      description: lastTransitionTime is when status last changed.
                      format: date-time
                      pattern: ^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    message:
                      description: message explains the reason to people, and says
                        what to do.
                      type: string
                    reason:
                      description: reason is the cause in one CamelCase word.
                      type: string
                    status:
                      description: status is True, False or Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      maxLength: 7
                      type: string
                  required:
                  - lastHeartbeatTime
                  - status
                  type: object
                description: |-
                  conditions maps each condition type to the condition. True is always the good state. KubeconfigValid: the kubeconfig
                  parses, is safe, is accepted, and leads to the right cluster. Reachable: the spoke answers probes, and the hub's watches
                  work. ClusterInitialized: the spoke has served Seedbed's CRDs; it never returns to False. ResourcesReconciled: the seedlet
                  is running, has a compatible version, and has applied its spec. Linked: the data link to the seedlet works; the phase
                  does not depend on it.
                maxProperties: 16
                type: object
                x-kubernetes-validations:
                - message: unknown condition type
                  rule: self.all(t, t in ['KubeconfigValid', 'Reachable', 'ClusterInitialized',
                    'ResourcesReconciled', 'Linked'])
                - message: ClusterInitialized stays True once it is True
                  rule: '!(''ClusterInitialized'' in oldSelf) || oldSelf[''ClusterInitialized''].status
                    != ''True'' || (''ClusterInitialized'' in self && self[''ClusterInitialized''].status
                    == ''True'')'
              credential:
                description: credential describes the kubeconfig that the conditions
                  are about.
                properties:
                  expires:
                    description: expires is when the token or client certificate expires.
                      It is unset if the credential does not expire.
                    format: date-time
                    pattern: ^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  secretVersion:
                    description: secretVersion is the resourceVersion of the Secret
                      that the hub last tried.
                    type: string
                type: object
              datacenters:
                additionalProperties:
                  description: DatacenterStatus has the totals, the capacity and the
                    usage of one datacenter.
                  properties:
                    capacity:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: capacity is the nodes' allocatable resources, or
                        the capacity that the admin has declared.
                      type: object
                    free:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: free is how much can still be placed. Datacenters
                        that share nodes each show the free capacity that they share.
                      type: object
                    message:
                      description: message says why nothing can be placed in the datacenter,
                        if its entry in the Seed's spec is the cause.
                      type: string
                    others:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: others is the sum of the requests of the Pods that
                        do not belong to the fleet, and that a new Pod would not preempt.
                      type: object
                    unfinished:
                      description: unfinished is the number of those workloads that
                        have not finished. maxWorkloads limits this number.
                      format: int64
                      type: integer
                    used:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: used is the sum of the requests of the workloads
                        that are placed here.
                      type: object
                    workloads:
                      default: 0
                      description: workloads is the number of workloads placed in
                        the datacenter.
                      format: int64
                      minimum: 0
                      type: integer
                  required:
                  - workloads
                  type: object
                description: datacenters has the totals, the capacity and the usage
                  of each datacenter.
                type: object
              free:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: free is how much can still be placed. Datacenters that
                  share nodes each show the free capacity that they share.
                type: object
              inheritedTime:
                description: |-
                  inheritedTime is when this hub took the spoke over from an earlier hub of the same fleet. It is unset if there was no
                  earlier hub, or if this hub was restored with "seedbed restore".
                format: date-time
                type: string
              message:
                description: message says why the Seed is not Healthy, and what to
                  do.
                type: string
              nodes:
                description: |-
                  nodes is the seedlet's last report on the spoke's nodes, which placement uses. If it is unset, only a datacenter's
                  declared capacity limits placement.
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
                description: observedGeneration is the generation of the Seed that
                  this status describes.
                format: int64
                type: integer
              orphans:
                description: orphans is the number of copies on the spoke that belong
                  to no workload on the hub. "seedbed orphans" lists them.
                format: int64
                type: integer
              others:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: others is the sum of the requests of the Pods that do
                  not belong to the fleet, and that a new Pod would not preempt.
                type: object
              phase:
                description: phase summarizes the conditions for people. Programs
                  should read the conditions.
                enum:
                - Healthy
                - Unhealthy
                - Invalid
                - Paused
                - Terminating
                type: string
              startFailures:
                description: |-
                  startFailures counts the workloads that failed to start here in the last 10 minutes. The hub places later workloads with
                  the same namespace and images on other Seeds first.
                items:
                  description: StartFailures counts the workloads that failed to start
                    on a Seed for one reason.
                  properties:
                    count:
                      description: count is the number of workloads.
                      format: int64
                      type: integer
                    lastTime:
                      description: lastTime is when the hub saw the latest failure.
                      format: date-time
                      pattern: ^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    reason:
                      description: reason is ImagePullFailed, or NotReady for a Sandbox
                        that a pool or a claim deleted because it never became ready.
                      type: string
                  required:
                  - count
                  - lastTime
                  - reason
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - reason
                x-kubernetes-list-type: map
              summary:
                additionalProperties:
                  description: KindSummary counts the workloads of one kind.
                  properties:
                    conditions:
                      additionalProperties:
                        description: ConditionCounts counts workloads by the status
                          of one condition.
                        properties:
                          "false":
                            description: false is the number of workloads for which
                              the condition is False.
                            format: int64
                            type: integer
                          "true":
                            description: true is the number of workloads for which
                              the condition is True.
                            format: int64
                            type: integer
                          unknown:
                            description: unknown is the number of workloads for which
                              the condition is Unknown.
                            format: int64
                            type: integer
                        required:
                        - "false"
                        - "true"
                        - unknown
                        type: object
                      description: conditions maps a condition type to the number
                        of workloads with each status.
                      type: object
                    phases:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: phases maps a phase to the number of workloads
                        in it.
                      type: object
                    total:
                      description: total is the number of workloads of this kind.
                      format: int64
                      type: integer
                  required:
                  - total
                  type: object
                description: summary breaks the number of workloads down by kind,
                  such as Sandbox. It is about two seconds behind the workloads.
                type: object
              used:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: used is the sum of the requests of the workloads that
                  are placed here.
                type: object
              versions:
                description: versions has the versions of the software on the spoke,
                  as the hub last saw them.
                properties:
                  cluster:
                    description: cluster is the version of the Kubernetes API server.
                    type: string
                  seedlet:
                    description: seedlet is the version of the seedlet.
                    type: string
                type: object
              workloads:
                default: 0
                description: workloads is the number of workloads of all kinds, finished
                  ones included.
                format: int64
                minimum: 0
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a Seed's name is used as a label value, so it has at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
