---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/part-of: seedbed
  name: erdas.core.erda.cloud
spec:
  group: core.erda.cloud
  names:
    kind: Erda
    listKind: ErdaList
    plural: erdas
    singular: erda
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
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Erda is a set of applications and jobs. The hub runs all of them
          together, in one datacenter of one Seed.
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
            description: spec describes the desired applications and jobs.
            properties:
              applications:
                description: applications are groups of components.
                items:
                  description: Application is a group of components, which inherit
                    its labels, annotations and environment.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: |-
                        annotations are put on the object that runs the Pods. Five annotations with the prefix erda.erda.cloud/ change what is
                        rendered.
                      type: object
                    components:
                      description: components lists the application's components.
                        Each runs one container.
                      items:
                        description: Component runs one container, in as many Pods
                          as it asks for.
                        properties:
                          affinity:
                            description: |-
                              affinity lists requirements and preferences for a node's labels. If any have the type NodeRequested, a node must match
                              at least one of those.
                            items:
                              description: Affinity is one test of a node's labels.
                              properties:
                                exist:
                                  description: exist says whether the label must be
                                    present or absent. It is used only if value is
                                    empty.
                                  type: boolean
                                key:
                                  description: key is the key of the node label.
                                  type: string
                                type:
                                  description: type is NodePreferred for a preference,
                                    or NodeRequested for a requirement.
                                  type: string
                                value:
                                  description: value is the value that the label must
                                    have. If it is empty, exist decides.
                                  type: string
                              required:
                              - key
                              - type
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          annotations:
                            additionalProperties:
                              type: string
                            description: |-
                              annotations are put on the object that runs the Pods. Five annotations with the prefix erda.erda.cloud/ change what is
                              rendered.
                            type: object
                          command:
                            description: command replaces the image's command. If
                              a component's command has only one item, that is run
                              as a script by /bin/sh -c.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          configurations:
                            description: configurations are ConfigMaps and Secrets
                              to mount as directories. A change to one of them replaces
                              the Pods.
                            items:
                              description: |-
                                Configuration is a ConfigMap or a Secret to mount. If it has no data, an object of that name must exist in the Erda's
                                namespace.
                              properties:
                                data:
                                  additionalProperties:
                                    format: byte
                                    type: string
                                  description: data maps file names to their content
                                    in base64.
                                  type: object
                                name:
                                  description: name is the name of the ConfigMap or
                                    Secret.
                                  type: string
                                stringData:
                                  additionalProperties:
                                    type: string
                                  description: stringData maps file names to their
                                    text.
                                  type: object
                                targetPath:
                                  description: targetPath is the directory at which
                                    the files are mounted.
                                  type: string
                                type:
                                  description: type is ConfigMap or Secret.
                                  type: string
                              required:
                              - name
                              - targetPath
                              - type
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          dependsOn:
                            description: dependsOn names the components whose addresses
                              this component must get as environment variables. It
                              sets no start order.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          envFrom:
                            description: envFrom takes environment variables from
                              ConfigMaps and Secrets. The application's sources come
                              before the component's.
                            items:
                              description: EnvFromSource represents the source of
                                a set of ConfigMaps or Secrets
                              properties:
                                configMapRef:
                                  description: The ConfigMap to select from
                                  properties:
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap must
                                        be defined
                                      type: boolean
                                  type: object
                                  x-kubernetes-map-type: atomic
                                prefix:
                                  description: |-
                                    Optional text to prepend to the name of each environment variable.
                                    May consist of any printable ASCII characters except '='.
                                  type: string
                                secretRef:
                                  description: The Secret to select from
                                  properties:
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the Secret must
                                        be defined
                                      type: boolean
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          envs:
                            description: |-
                              envs are environment variables. A component's variables win over those of its application. A variable named _X_ overrides
                              the variable X.
                            items:
                              description: EnvVar represents an environment variable
                                present in a Container.
                              properties:
                                name:
                                  description: |-
                                    Name of the environment variable.
                                    May consist of any printable ASCII characters except '='.
                                  type: string
                                value:
                                  description: |-
                                    Variable references $(VAR_NAME) are expanded
                                    using the previously defined environment variables in the container and
                                    any service environment variables. If a variable cannot be resolved,
                                    the reference in the input string will be unchanged. Double $$ are reduced
                                    to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                    "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                    Escaped references will never be expanded, regardless of whether the variable
                                    exists or not.
                                    Defaults to "".
                                  type: string
                                valueFrom:
                                  description: Source for the environment variable's
                                    value. Cannot be used if value is not empty.
                                  properties:
                                    configMapKeyRef:
                                      description: Selects a key of a ConfigMap.
                                      properties:
                                        key:
                                          description: |-
                                            The key to select from the ConfigMap's Data field.
                                            Keys in the BinaryData field are not currently propagated to container env vars.
                                          type: string
                                        name:
                                          default: ""
                                          description: |-
                                            Name of the referent.
                                            This field is effectively required, but due to backwards compatibility is
                                            allowed to be empty. Instances of this type with an empty value here are
                                            almost certainly wrong.
                                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                          type: string
                                        optional:
                                          description: Specify whether the ConfigMap
                                            or its key must be defined
                                          type: boolean
                                      required:
                                      - key
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    fieldRef:
                                      description: |-
                                        Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                        spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                      properties:
                                        apiVersion:
                                          description: Version of the schema the FieldPath
                                            is written in terms of, defaults to "v1".
                                          type: string
                                        fieldPath:
                                          description: Path of the field to select
                                            in the specified API version.
                                          type: string
                                      required:
                                      - fieldPath
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    fileKeyRef:
                                      description: |-
                                        FileKeyRef selects a key of the env file.
                                        Requires the EnvFiles feature gate to be enabled.
                                      properties:
                                        key:
                                          description: |-
                                            The key within the env file. An invalid key will prevent the pod from starting.
                                            The keys defined within a source may consist of any printable ASCII characters except '='.
                                            During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                          type: string
                                        optional:
                                          default: false
                                          description: |-
                                            Specify whether the file or its key must be defined. If the file or key
                                            does not exist, then the env var is not published.
                                            If optional is set to true and the specified key does not exist,
                                            the environment variable will not be set in the Pod's containers.

                                            If optional is set to false and the specified key does not exist,
                                            an error will be returned during Pod creation.
                                          type: boolean
                                        path:
                                          description: |-
                                            The path within the volume from which to select the file.
                                            Must be relative and may not contain the '..' path or start with '..'.
                                          type: string
                                        volumeName:
                                          description: The name of the volume mount
                                            containing the env file.
                                          type: string
                                      required:
                                      - key
                                      - path
                                      - volumeName
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    resourceFieldRef:
                                      description: |-
                                        Selects a resource of the container: only resources limits and requests
                                        (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                      properties:
                                        containerName:
                                          description: 'Container name: required for
                                            volumes, optional for env vars'
                                          type: string
                                        divisor:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          description: Specifies the output format
                                            of the exposed resources, defaults to
                                            "1"
                                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                          x-kubernetes-int-or-string: true
                                        resource:
                                          description: 'Required: resource to select'
                                          type: string
                                      required:
                                      - resource
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    secretKeyRef:
                                      description: Selects a key of a secret in the
                                        pod's namespace
                                      properties:
                                        key:
                                          description: The key of the secret to select
                                            from.  Must be a valid secret key.
                                          type: string
                                        name:
                                          default: ""
                                          description: |-
                                            Name of the referent.
                                            This field is effectively required, but due to backwards compatibility is
                                            allowed to be empty. Instances of this type with an empty value here are
                                            almost certainly wrong.
                                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                          type: string
                                        optional:
                                          description: Specify whether the Secret
                                            or its key must be defined
                                          type: boolean
                                      required:
                                      - key
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                              required:
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          healthCheck:
                            description: healthCheck becomes a liveness and a readiness
                              probe.
                            properties:
                              duration:
                                description: duration is the number of seconds for
                                  which the check may fail.
                                format: int32
                                type: integer
                              execCheck:
                                description: execCheck checks the container with a
                                  command. It wins over httpCheck.
                                properties:
                                  command:
                                    description: command is the command to run. If
                                      it has only one item, that is run as a script
                                      by /bin/sh -c.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                type: object
                              httpCheck:
                                description: httpCheck checks the container with an
                                  HTTP GET request.
                                properties:
                                  path:
                                    description: path is the path to request.
                                    type: string
                                  port:
                                    description: port is the port to request. The
                                      default is the component's first TCP port.
                                    format: int32
                                    type: integer
                                type: object
                            type: object
                          hosts:
                            description: hosts are lines for /etc/hosts. Each has
                              an address, followed by host names.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          imageInfo:
                            description: imageInfo names the image, and says how to
                              pull it.
                            properties:
                              image:
                                description: image is the name of the container image.
                                type: string
                              password:
                                description: password is the password for the image's
                                  registry. Everyone who can read the Erda can read
                                  it, so prefer pullSecret.
                                type: string
                              pullPolicy:
                                description: pullPolicy is Always, IfNotPresent or
                                  Never.
                                type: string
                              pullSecret:
                                description: pullSecret names an image pull Secret
                                  in the Erda's namespace.
                                type: string
                              userName:
                                description: userName is the user name for the image's
                                  registry. It needs password.
                                type: string
                            required:
                            - image
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: labels are put on the rendered objects and
                              their Pods. A component's labels win over those of its
                              application.
                            type: object
                          name:
                            description: name must be a DNS label. The objects of
                              a component are named after it, so no two components
                              in a namespace may share a name.
                            type: string
                          network:
                            description: network holds the component's ports and routes.
                            properties:
                              microcomponent:
                                description: microcomponent is another spelling of
                                  microcomponents.
                                properties:
                                  endpoints:
                                    description: endpoints become rules of the component's
                                      Ingress, which lead to its first TCP port.
                                    items:
                                      description: Endpoint is a route from outside
                                        the cluster.
                                      properties:
                                        backend_path:
                                          description: 'backend_path is accepted,
                                            and has no effect: the component sees
                                            the path as the client sent it.'
                                          type: string
                                        domain:
                                          description: domain is the host name of
                                            the route.
                                          type: string
                                        path:
                                          description: path is the path prefix of
                                            the route. The default is /.
                                          type: string
                                        policies:
                                          description: policies are accepted, and
                                            have no effect.
                                          properties:
                                            cors:
                                              additionalProperties:
                                                x-kubernetes-preserve-unknown-fields: true
                                              description: cors is accepted, and has
                                                no effect.
                                              type: object
                                            rateLimit:
                                              additionalProperties:
                                                x-kubernetes-preserve-unknown-fields: true
                                              description: rateLimit is accepted,
                                                and has no effect.
                                              type: object
                                          type: object
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  meshEnable:
                                    description: meshEnable sets sidecar.istio.io/inject
                                      on the Pods.
                                    type: boolean
                                  trafficSecurity:
                                    description: trafficSecurity is accepted, and
                                      has no effect.
                                    properties:
                                      mode:
                                        description: mode is accepted, and has no
                                          effect.
                                        type: string
                                    type: object
                                type: object
                              microcomponents:
                                description: microcomponents holds the settings for
                                  the service mesh and for routes from outside.
                                properties:
                                  endpoints:
                                    description: endpoints become rules of the component's
                                      Ingress, which lead to its first TCP port.
                                    items:
                                      description: Endpoint is a route from outside
                                        the cluster.
                                      properties:
                                        backend_path:
                                          description: 'backend_path is accepted,
                                            and has no effect: the component sees
                                            the path as the client sent it.'
                                          type: string
                                        domain:
                                          description: domain is the host name of
                                            the route.
                                          type: string
                                        path:
                                          description: path is the path prefix of
                                            the route. The default is /.
                                          type: string
                                        policies:
                                          description: policies are accepted, and
                                            have no effect.
                                          properties:
                                            cors:
                                              additionalProperties:
                                                x-kubernetes-preserve-unknown-fields: true
                                              description: cors is accepted, and has
                                                no effect.
                                              type: object
                                            rateLimit:
                                              additionalProperties:
                                                x-kubernetes-preserve-unknown-fields: true
                                              description: rateLimit is accepted,
                                                and has no effect.
                                              type: object
                                          type: object
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  meshEnable:
                                    description: meshEnable sets sidecar.istio.io/inject
                                      on the Pods.
                                    type: boolean
                                  trafficSecurity:
                                    description: trafficSecurity is accepted, and
                                      has no effect.
                                    properties:
                                      mode:
                                        description: mode is accepted, and has no
                                          effect.
                                        type: string
                                    type: object
                                type: object
                              microservice:
                                description: microservice is another spelling of microcomponents.
                                properties:
                                  endpoints:
                                    description: endpoints become rules of the component's
                                      Ingress, which lead to its first TCP port.
                                    items:
                                      description: Endpoint is a route from outside
                                        the cluster.
                                      properties:
                                        backend_path:
                                          description: 'backend_path is accepted,
                                            and has no effect: the component sees
                                            the path as the client sent it.'
                                          type: string
                                        domain:
                                          description: domain is the host name of
                                            the route.
                                          type: string
                                        path:
                                          description: path is the path prefix of
                                            the route. The default is /.
                                          type: string
                                        policies:
                                          description: policies are accepted, and
                                            have no effect.
                                          properties:
                                            cors:
                                              additionalProperties:
                                                x-kubernetes-preserve-unknown-fields: true
                                              description: cors is accepted, and has
                                                no effect.
                                              type: object
                                            rateLimit:
                                              additionalProperties:
                                                x-kubernetes-preserve-unknown-fields: true
                                              description: rateLimit is accepted,
                                                and has no effect.
                                              type: object
                                          type: object
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  meshEnable:
                                    description: meshEnable sets sidecar.istio.io/inject
                                      on the Pods.
                                    type: boolean
                                  trafficSecurity:
                                    description: trafficSecurity is accepted, and
                                      has no effect.
                                    properties:
                                      mode:
                                        description: mode is accepted, and has no
                                          effect.
                                        type: string
                                    type: object
                                type: object
                              microservices:
                                description: microservices is another spelling of
                                  microcomponents.
                                properties:
                                  endpoints:
                                    description: endpoints become rules of the component's
                                      Ingress, which lead to its first TCP port.
                                    items:
                                      description: Endpoint is a route from outside
                                        the cluster.
                                      properties:
                                        backend_path:
                                          description: 'backend_path is accepted,
                                            and has no effect: the component sees
                                            the path as the client sent it.'
                                          type: string
                                        domain:
                                          description: domain is the host name of
                                            the route.
                                          type: string
                                        path:
                                          description: path is the path prefix of
                                            the route. The default is /.
                                          type: string
                                        policies:
                                          description: policies are accepted, and
                                            have no effect.
                                          properties:
                                            cors:
                                              additionalProperties:
                                                x-kubernetes-preserve-unknown-fields: true
                                              description: cors is accepted, and has
                                                no effect.
                                              type: object
                                            rateLimit:
                                              additionalProperties:
                                                x-kubernetes-preserve-unknown-fields: true
                                              description: rateLimit is accepted,
                                                and has no effect.
                                              type: object
                                          type: object
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  meshEnable:
                                    description: meshEnable sets sidecar.istio.io/inject
                                      on the Pods.
                                    type: boolean
                                  trafficSecurity:
                                    description: trafficSecurity is accepted, and
                                      has no effect.
                                    properties:
                                      mode:
                                        description: mode is accepted, and has no
                                          effect.
                                        type: string
                                    type: object
                                type: object
                              serviceDiscovery:
                                description: |-
                                  serviceDiscovery lists the ports of the component's Service. The first port is the one in the component's address
                                  variables.
                                items:
                                  description: Port is one port of a component.
                                  properties:
                                    domain:
                                      description: domain publishes the port under
                                        this host name, through an Ingress.
                                      type: string
                                    path:
                                      description: path limits the Ingress rule to
                                        this path.
                                      type: string
                                    port:
                                      description: port is the port number.
                                      format: int32
                                      type: integer
                                    protocol:
                                      description: protocol is TCP, UDP or SCTP. Any
                                        other value, such as HTTP, means TCP, and
                                        is used in the name of the port.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              type:
                                description: type is "host" to share the node's network,
                                  or empty.
                                type: string
                            type: object
                          replicas:
                            description: replicas is the number of Pods. The default
                              is 1. It is ignored if workload is PerNode.
                            format: int32
                            maximum: 1000
                            minimum: 0
                            type: integer
                          resources:
                            description: resources are the container's requests and
                              limits.
                            properties:
                              claims:
                                description: |-
                                  Claims lists the names of resources, defined in spec.resourceClaims,
                                  that are used by this container.

                                  This field depends on the
                                  DynamicResourceAllocation feature gate.

                                  This field is immutable. It can only be set for containers.
                                items:
                                  description: ResourceClaim references one entry
                                    in PodSpec.ResourceClaims.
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
                          storage:
                            description: storage holds the container's volumes.
                            properties:
                              volumes:
                                description: volumes lists the volumes to mount. A
                                  PVC stays with its targetPath when the list is edited.
                                items:
                                  description: Volume is a PVC, or a directory of
                                    the node.
                                  properties:
                                    readOnly:
                                      description: readOnly mounts the volume read-only.
                                      type: boolean
                                    size:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: size is the storage that the PVC
                                        requests.
                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      x-kubernetes-int-or-string: true
                                    snapshot:
                                      description: snapshot is accepted, and has no
                                        effect.
                                      properties:
                                        maxHistory:
                                          description: maxHistory is accepted, and
                                            has no effect.
                                          format: int32
                                          type: integer
                                        snapshotClass:
                                          description: snapshotClass is accepted,
                                            and has no effect.
                                          type: string
                                      type: object
                                    sourcePath:
                                      description: sourcePath is a directory of the
                                        node to mount. If it is set, no PVC is created.
                                      type: string
                                    storageClass:
                                      description: storageClass is the StorageClass
                                        of the PVC. If it is empty, the spoke's default
                                        is used.
                                      type: string
                                    targetPath:
                                      description: targetPath is where the volume
                                        is mounted in the container.
                                      type: string
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                          workload:
                            default: Stateless
                            description: workload is Stateless for a Deployment, Stateful
                              for a StatefulSet, or PerNode for a DaemonSet.
                            enum:
                            - Stateless
                            - Stateful
                            - PerNode
                            type: string
                        required:
                        - imageInfo
                        - name
                        type: object
                      maxItems: 100
                      type: array
                      x-kubernetes-list-type: atomic
                    envFrom:
                      description: envFrom takes environment variables from ConfigMaps
                        and Secrets. The application's sources come before the component's.
                      items:
                        description: EnvFromSource represents the source of a set
                          of ConfigMaps or Secrets
                        properties:
                          configMapRef:
                            description: The ConfigMap to select from
                            properties:
                              name:
                                default: ""
                                description: |-
                                  Name of the referent.
                                  This field is effectively required, but due to backwards compatibility is
                                  allowed to be empty. Instances of this type with an empty value here are
                                  almost certainly wrong.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              optional:
                                description: Specify whether the ConfigMap must be
                                  defined
                                type: boolean
                            type: object
                            x-kubernetes-map-type: atomic
                          prefix:
                            description: |-
                              Optional text to prepend to the name of each environment variable.
                              May consist of any printable ASCII characters except '='.
                            type: string
                          secretRef:
                            description: The Secret to select from
                            properties:
                              name:
                                default: ""
                                description: |-
                                  Name of the referent.
                                  This field is effectively required, but due to backwards compatibility is
                                  allowed to be empty. Instances of this type with an empty value here are
                                  almost certainly wrong.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              optional:
                                description: Specify whether the Secret must be defined
                                type: boolean
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    envs:
                      description: |-
                        envs are environment variables. A component's variables win over those of its application. A variable named _X_ overrides
                        the variable X.
                      items:
                        description: EnvVar represents an environment variable present
                          in a Container.
                        properties:
                          name:
                            description: |-
                              Name of the environment variable.
                              May consist of any printable ASCII characters except '='.
                            type: string
                          value:
                            description: |-
                              Variable references $(VAR_NAME) are expanded
                              using the previously defined environment variables in the container and
                              any service environment variables. If a variable cannot be resolved,
                              the reference in the input string will be unchanged. Double $$ are reduced
                              to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                              "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                              Escaped references will never be expanded, regardless of whether the variable
                              exists or not.
                              Defaults to "".
                            type: string
                          valueFrom:
                            description: Source for the environment variable's value.
                              Cannot be used if value is not empty.
                            properties:
                              configMapKeyRef:
                                description: Selects a key of a ConfigMap.
                                properties:
                                  key:
                                    description: |-
                                      The key to select from the ConfigMap's Data field.
                                      Keys in the BinaryData field are not currently propagated to container env vars.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the ConfigMap or
                                      its key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              fieldRef:
                                description: |-
                                  Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                  spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                properties:
                                  apiVersion:
                                    description: Version of the schema the FieldPath
                                      is written in terms of, defaults to "v1".
                                    type: string
                                  fieldPath:
                                    description: Path of the field to select in the
                                      specified API version.
                                    type: string
                                required:
                                - fieldPath
                                type: object
                                x-kubernetes-map-type: atomic
                              fileKeyRef:
                                description: |-
                                  FileKeyRef selects a key of the env file.
                                  Requires the EnvFiles feature gate to be enabled.
                                properties:
                                  key:
                                    description: |-
                                      The key within the env file. An invalid key will prevent the pod from starting.
                                      The keys defined within a source may consist of any printable ASCII characters except '='.
                                      During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                    type: string
                                  optional:
                                    default: false
                                    description: |-
                                      Specify whether the file or its key must be defined. If the file or key
                                      does not exist, then the env var is not published.
                                      If optional is set to true and the specified key does not exist,
                                      the environment variable will not be set in the Pod's containers.

                                      If optional is set to false and the specified key does not exist,
                                      an error will be returned during Pod creation.
                                    type: boolean
                                  path:
                                    description: |-
                                      The path within the volume from which to select the file.
                                      Must be relative and may not contain the '..' path or start with '..'.
                                    type: string
                                  volumeName:
                                    description: The name of the volume mount containing
                                      the env file.
                                    type: string
                                required:
                                - key
                                - path
                                - volumeName
                                type: object
                                x-kubernetes-map-type: atomic
                              resourceFieldRef:
                                description: |-
                                  Selects a resource of the container: only resources limits and requests
                                  (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                properties:
                                  containerName:
                                    description: 'Container name: required for volumes,
                                      optional for env vars'
                                    type: string
                                  divisor:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Specifies the output format of the
                                      exposed resources, defaults to "1"
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  resource:
                                    description: 'Required: resource to select'
                                    type: string
                                required:
                                - resource
                                type: object
                                x-kubernetes-map-type: atomic
                              secretKeyRef:
                                description: Selects a key of a secret in the pod's
                                  namespace
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                        required:
                        - name
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    labels:
                      additionalProperties:
                        type: string
                      description: labels are put on the rendered objects and their
                        Pods. A component's labels win over those of its application.
                      type: object
                    name:
                      description: name must be a DNS label. The objects of a component
                        are named after it, so no two components in a namespace may
                        share a name.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              jobs:
                description: jobs run once each, before or after the components.
                items:
                  description: Job runs one container to completion.
                  properties:
                    affinity:
                      description: |-
                        affinity lists requirements and preferences for a node's labels. If any have the type NodeRequested, a node must match
                        at least one of those.
                      items:
                        description: Affinity is one test of a node's labels.
                        properties:
                          exist:
                            description: exist says whether the label must be present
                              or absent. It is used only if value is empty.
                            type: boolean
                          key:
                            description: key is the key of the node label.
                            type: string
                          type:
                            description: type is NodePreferred for a preference, or
                              NodeRequested for a requirement.
                            type: string
                          value:
                            description: value is the value that the label must have.
                              If it is empty, exist decides.
                            type: string
                        required:
                        - key
                        - type
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    annotations:
                      additionalProperties:
                        type: string
                      description: |-
                        annotations are put on the object that runs the Pods. Five annotations with the prefix erda.erda.cloud/ change what is
                        rendered.
                      type: object
                    command:
                      description: command replaces the image's command. If a component's
                        command has only one item, that is run as a script by /bin/sh
                        -c.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    envs:
                      description: envs are the job's environment variables.
                      items:
                        description: EnvVar represents an environment variable present
                          in a Container.
                        properties:
                          name:
                            description: |-
                              Name of the environment variable.
                              May consist of any printable ASCII characters except '='.
                            type: string
                          value:
                            description: |-
                              Variable references $(VAR_NAME) are expanded
                              using the previously defined environment variables in the container and
                              any service environment variables. If a variable cannot be resolved,
                              the reference in the input string will be unchanged. Double $$ are reduced
                              to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                              "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                              Escaped references will never be expanded, regardless of whether the variable
                              exists or not.
                              Defaults to "".
                            type: string
                          valueFrom:
                            description: Source for the environment variable's value.
                              Cannot be used if value is not empty.
                            properties:
                              configMapKeyRef:
                                description: Selects a key of a ConfigMap.
                                properties:
                                  key:
                                    description: |-
                                      The key to select from the ConfigMap's Data field.
                                      Keys in the BinaryData field are not currently propagated to container env vars.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the ConfigMap or
                                      its key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              fieldRef:
                                description: |-
                                  Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                  spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                properties:
                                  apiVersion:
                                    description: Version of the schema the FieldPath
                                      is written in terms of, defaults to "v1".
                                    type: string
                                  fieldPath:
                                    description: Path of the field to select in the
                                      specified API version.
                                    type: string
                                required:
                                - fieldPath
                                type: object
                                x-kubernetes-map-type: atomic
                              fileKeyRef:
                                description: |-
                                  FileKeyRef selects a key of the env file.
                                  Requires the EnvFiles feature gate to be enabled.
                                properties:
                                  key:
                                    description: |-
                                      The key within the env file. An invalid key will prevent the pod from starting.
                                      The keys defined within a source may consist of any printable ASCII characters except '='.
                                      During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                    type: string
                                  optional:
                                    default: false
                                    description: |-
                                      Specify whether the file or its key must be defined. If the file or key
                                      does not exist, then the env var is not published.
                                      If optional is set to true and the specified key does not exist,
                                      the environment variable will not be set in the Pod's containers.

                                      If optional is set to false and the specified key does not exist,
                                      an error will be returned during Pod creation.
                                    type: boolean
                                  path:
                                    description: |-
                                      The path within the volume from which to select the file.
                                      Must be relative and may not contain the '..' path or start with '..'.
                                    type: string
                                  volumeName:
                                    description: The name of the volume mount containing
                                      the env file.
                                    type: string
                                required:
                                - key
                                - path
                                - volumeName
                                type: object
                                x-kubernetes-map-type: atomic
                              resourceFieldRef:
                                description: |-
                                  Selects a resource of the container: only resources limits and requests
                                  (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                properties:
                                  containerName:
                                    description: 'Container name: required for volumes,
                                      optional for env vars'
                                    type: string
                                  divisor:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Specifies the output format of the
                                      exposed resources, defaults to "1"
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  resource:
                                    description: 'Required: resource to select'
                                    type: string
                                required:
                                - resource
                                type: object
                                x-kubernetes-map-type: atomic
                              secretKeyRef:
                                description: Selects a key of a secret in the pod's
                                  namespace
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                        required:
                        - name
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    hosts:
                      description: hosts are lines for /etc/hosts. Each has an address,
                        followed by host names.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    imageInfo:
                      description: imageInfo names the image, and says how to pull
                        it.
                      properties:
                        image:
                          description: image is the name of the container image.
                          type: string
                        password:
                          description: password is the password for the image's registry.
                            Everyone who can read the Erda can read it, so prefer
                            pullSecret.
                          type: string
                        pullPolicy:
                          description: pullPolicy is Always, IfNotPresent or Never.
                          type: string
                        pullSecret:
                          description: pullSecret names an image pull Secret in the
                            Erda's namespace.
                          type: string
                        userName:
                          description: userName is the user name for the image's registry.
                            It needs password.
                          type: string
                      required:
                      - image
                      type: object
                    labels:
                      additionalProperties:
                        type: string
                      description: labels are put on the rendered objects and their
                        Pods. A component's labels win over those of its application.
                      type: object
                    name:
                      description: name must be a DNS label. The objects of a component
                        are named after it, so no two components in a namespace may
                        share a name.
                      type: string
                    resources:
                      description: resources are the container's requests and limits.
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
                    retries:
                      description: retries is how often the job may fail. The default
                        is 6.
                      format: int32
                      minimum: 0
                      type: integer
                    storage:
                      description: storage holds the container's volumes.
                      properties:
                        volumes:
                          description: volumes lists the volumes to mount. A PVC stays
                            with its targetPath when the list is edited.
                          items:
                            description: Volume is a PVC, or a directory of the node.
                            properties:
                              readOnly:
                                description: readOnly mounts the volume read-only.
                                type: boolean
                              size:
                                anyOf:
                                - type: integer
                                - type: string
                                description: size is the storage that the PVC requests.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              snapshot:
                                description: snapshot is accepted, and has no effect.
                                properties:
                                  maxHistory:
                                    description: maxHistory is accepted, and has no
                                      effect.
                                    format: int32
                                    type: integer
                                  snapshotClass:
                                    description: snapshotClass is accepted, and has
                                      no effect.
                                    type: string
                                type: object
                              sourcePath:
                                description: sourcePath is a directory of the node
                                  to mount. If it is set, no PVC is created.
                                type: string
                              storageClass:
                                description: storageClass is the StorageClass of the
                                  PVC. If it is empty, the spoke's default is used.
                                type: string
                              targetPath:
                                description: targetPath is where the volume is mounted
                                  in the container.
                                type: string
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    type:
                      description: |-
                        type is PreJob or PostJob. A PreJob completes before any component is created or changed. A PostJob starts once all
                        components are ready. A job that has completed does not run again under the same name.
                      enum:
                      - PreJob
                      - PostJob
                      type: string
                  required:
                  - imageInfo
                  - name
                  - type
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
            type: object
          status:
            description: status is what the spoke last reported.
            properties:
              applications:
                description: applications has the status of each application, and
                  of its components.
                items:
                  description: ApplicationStatus is the status of one application.
                  properties:
                    components:
                      description: components has the status of each of the application's
                        components.
                      items:
                        description: ComponentStatus is the status of one component.
                        properties:
                          name:
                            description: name is the name of the component.
                            type: string
                          status:
                            description: |-
                              status is UnKnown until the component is created, then Deploying and Ready. It is Unready if the component was ready and
                              no longer is.
                            type: string
                        required:
                        - name
                        - status
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: name is the name of the application.
                      type: string
                    status:
                      description: status is Ready if all components are Ready, Unready
                        if any is Unready, and Deploying otherwise.
                      type: string
                  required:
                  - components
                  - name
                  - status
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
              jobs:
                additionalProperties:
                  description: State is the progress of an object that runs Pods.
                  type: string
                description: jobs maps each job's name to UnKnown, Running, Completed
                  or Failed.
                type: object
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
        type: object
    served: true
    storage: true
    subresources:
      status: {}
