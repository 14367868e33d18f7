---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: podspecapps.seedbed.dev
spec:
  group: seedbed.dev
  names:
    categories:
    - seedbed
    kind: PodSpecApp
    listKind: PodSpecAppList
    plural: podspecapps
    shortNames:
    - psa
    singular: podspecapp
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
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
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PodSpecApp is an application that a Juju pod spec describes, together with the settings that this format leaves out. The
          object's name is the application's name. The hub runs it on one of its Seeds.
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
            description: spec describes the desired application.
            properties:
              externalName:
                description: externalName is the host that a Service of type external
                  points to.
                type: string
              k8sResources:
                description: k8sResources is the text of a second file, whose only
                  key is kubernetesResources.
                maxLength: 1048576
                type: string
              podSpec:
                description: |-
                  podSpec is the pod spec, as YAML or JSON text: version 2, version 3, or the legacy format with no version. Together with
                  k8sResources, it may have at most 1 MiB.
                maxLength: 1048576
                type: string
              replicas:
                description: replicas is the number of Pods. The default is 1. It
                  is ignored for a daemon, which has one Pod on each node.
                format: int32
                maximum: 1000
                minimum: 0
                type: integer
              resources:
                description: resources are the requests and limits of the first container
                  that is not an init container.
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims,
                      that are used by this container.

                      This field depends on the
                      DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: |-
                            Name must match the name of one entry in pod.spec.resourceClaims of
                            the Pod where this field is used. It makes that resource available
                            inside a container.
                          type: string
                        request:
                          description: |-
                            Request is the name chosen for a request in the referenced claim.
                            If empty, everything from the claim is made available, otherwise
                            only the result of this request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Limits describes the maximum amount of compute resources allowed.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Requests describes the minimum amount of compute resources required.
                      If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                      otherwise to an implementation-defined value. Requests cannot exceed Limits.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                type: object
              serviceType:
                description: |-
                  serviceType is cluster, loadbalancer, external or omit. The default is cluster, or
                  omit if no container has a port.
                enum:
                - cluster
                - loadbalancer
                - external
                - omit
                type: string
              storage:
                description: |-
                  storage lists the volumes to mount in the first container that is not an init container. A stateful application gets
                  separate PVCs for each Pod.
                items:
                  description: Storage is a volume with a PVC.
                  properties:
                    mountPath:
                      description: mountPath is where the volume is mounted in the
                        container.
                      type: string
                    name:
                      description: name is the name of the Pod's volume, and part
                        of the name of the PVC.
                      type: string
                    size:
                      anyOf:
                      - type: integer
                      - type: string
                      description: size is the storage that the PVC requests.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    storageClass:
                      description: storageClass is the StorageClass of the PVC. If
                        it is empty, the spoke's default is used.
                      type: string
                  required:
                  - mountPath
                  - name
                  - size
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              workload:
                description: |-
                  workload is stateless for a Deployment, stateful for a StatefulSet, or daemon for a DaemonSet. The default is stateful if
                  the application has storage or a scalePolicy, and stateless otherwise.
                enum:
                - stateless
                - stateful
                - daemon
                type: string
            required:
            - podSpec
            type: object
          status:
            description: status is the application as its spoke last reported it.
            properties:
              conditions:
                description: |-
                  conditions holds Ready, RolledOut and Started, and on the hub also Placed and Dispatched. SpecApplied is present while a
                  field of the spec has no effect. DataKept is present while a PVC is kept that nothing mounts.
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
              message:
                description: message says what the application is waiting for.
                type: string
              objects:
                description: objects lists the objects that the seedlet has created
                  for the application. It is set only on the spoke's copy.
                items:
                  description: AppliedObject is the seedlet's record of one object
                    of an application.
                  properties:
                    apiVersion:
                      description: apiVersion is the API version of the object.
                      type: string
                    digest:
                      description: digest is a hash of what the seedlet last applied.
                        It is empty while the object is about to be created.
                      type: string
                    kind:
                      description: kind is the kind of the object.
                      type: string
                    name:
                      description: name is the name of the object.
                      type: string
                    namespace:
                      description: namespace is the namespace of the object. It is
                        empty for a cluster-scoped object.
                      type: string
                    reverts:
                      description: reverts records how the seedlet has lately undone
                        someone else's changes to the object.
                      properties:
                        count:
                          description: count is the number of changes that were undone,
                            each within a minute of the one before.
                          format: int32
                          type: integer
                        unixTime:
                          description: unixTime is when the last change was undone,
                            in seconds since 1970.
                          format: int64
                          type: integer
                      required:
                      - count
                      - unixTime
                      type: object
                    state:
                      description: state is the progress of an object that runs Pods,
                        such as a Deployment or a Job.
                      type: string
                    version:
                      description: version identifies the object as the seedlet left
                        it, so that the seedlet can tell whether someone else has
                        changed it.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              phase:
                description: |-
                  phase is Initialization while pre jobs run, then Deploying and Ready. It is Failed if a job has failed. A PodSpecApp that
                  was ready and no longer is, is Unready. The hub adds Pending and Terminating. No phase is final.
                type: string
              volumeClaims:
                additionalProperties:
                  description: |-
                    UID is a type that holds unique ID values, including UUIDs.  Because we
                    don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                    intent and helps make sure that UIDs and names do not get conflated.
                  type: string
                description: volumeClaims maps the name of each of the application's
                  PVCs on its spoke to the PVC's UID.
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
