# Made from the Rust types by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: computeclusters.multios.dev
spec:
  group: multios.dev
  names:
    categories:
    - multios
    kind: ComputeCluster
    plural: computeclusters
    shortNames:
    - cc
    singular: computecluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.defaultImage
      name: Default image
      type: string
    - jsonPath: .status.nodeCount
      name: Nodes
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A set of nodes with one boot network and one default image.
        properties:
          spec:
            description: How the cluster is run.
            properties:
              bootNetwork:
                description: The network that nodes boot from. No node is reset without one.
                nullable: true
                properties:
                  dnsServers:
                    description: The name servers that nodes are told of.
                    items:
                      format: ipv4
                      type: string
                    maxItems: 8
                    type: array
                  gateway:
                    description: The router that nodes are told of.
                    format: ipv4
                    nullable: true
                    type: string
                  imageServer:
                    description: Where agents check in, as ADDRESS:PORT. The default is serverAddress, port 7460.
                    nullable: true
                    type: string
                  interface:
                    description: The boot server's interface on this network.
                    pattern: ^[-A-Za-z0-9_.]{1,15}$
                    type: string
                  kernelArguments:
                    description: >-
                      More arguments for the management environment's kernel, such as
                      console=ttyS0,115200.
                    items:
                      pattern: ^[-A-Za-z0-9_.,:=/+@]{1,128}$
                      type: string
                    maxItems: 32
                    type: array
                  pool:
                    description: The addresses for nodes that name none.
                    nullable: true
                    properties:
                      first:
                        description: The first address.
                        format: ipv4
                        type: string
                      last:
                        description: The last address.
                        format: ipv4
                        type: string
                    required:
                    - first
                    - last
                    type: object
                  serverAddress:
                    description: The boot server's address on this network.
                    format: ipv4
                    type: string
                  subnet:
                    description: The network, such as 198.51.100.0/24.
                    format: cidr
                    type: string
                required:
                - interface
                - serverAddress
                - subnet
                type: object
              defaultImage:
                description: What nodes run while nobody has booked them, as NAMESPACE/NAME.
                maxLength: 253
                pattern: >-
                  ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                x-kubernetes-validations:
                - message: give the image as NAMESPACE/NAME
                  rule: self.contains('/')
              hooks:
                description: >-
                  Commands that the operator runs, to keep the default system's own scheduler in
                  step.
                properties:
                  afterReturn:
                    description: Runs for each node once it is up on the default image again.
                    nullable: true
                    properties:
                      command:
                        description: >-
                          The program and its arguments. It runs beside the operator, with no shell, and
                          reads MULTIOS_* variables.
                        items:
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                      onFailure:
                        default: Wait
                        description: Wait holds up what the hook guards, and tries again every 10 s. Ignore goes on.
                        enum:
                        - Wait
                        - Ignore
                        type: string
                      timeout:
                        default: 5m
                        description: After this long it is killed, and has failed.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: must be a length of time, such as 90m, 1h30m or 2d
                          rule: >-
                            self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                            *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                    required:
                    - command
                    type: object
                  beforeLeave:
                    description: Runs for each node before it leaves the default image.
                    nullable: true
                    properties:
                      command:
                        description: >-
                          The program and its arguments. It runs beside the operator, with no shell, and
                          reads MULTIOS_* variables.
                        items:
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                      onFailure:
                        default: Wait
                        description: Wait holds up what the hook guards, and tries again every 10 s. Ignore goes on.
                        enum:
                        - Wait
                        - Ignore
                        type: string
                      timeout:
                        default: 5m
                        description: After this long it is killed, and has failed.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: must be a length of time, such as 90m, 1h30m or 2d
                          rule: >-
                            self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                            *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                    required:
                    - command
                    type: object
                  onCancel:
                    description: Runs when a Session is deleted before its end.
                    nullable: true
                    properties:
                      command:
                        description: >-
                          The program and its arguments. It runs beside the operator, with no shell, and
                          reads MULTIOS_* variables.
                        items:
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                      onFailure:
                        default: Wait
                        description: Wait holds up what the hook guards, and tries again every 10 s. Ignore goes on.
                        enum:
                        - Wait
                        - Ignore
                        type: string
                      timeout:
                        default: 5m
                        description: After this long it is killed, and has failed.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: must be a length of time, such as 90m, 1h30m or 2d
                          rule: >-
                            self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                            *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                    required:
                    - command
                    type: object
                  onGrant:
                    description: Runs when a Session is granted, and again when its nodes or window change.
                    nullable: true
                    properties:
                      command:
                        description: >-
                          The program and its arguments. It runs beside the operator, with no shell, and
                          reads MULTIOS_* variables.
                        items:
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                      onFailure:
                        default: Wait
                        description: Wait holds up what the hook guards, and tries again every 10 s. Ignore goes on.
                        enum:
                        - Wait
                        - Ignore
                        type: string
                      timeout:
                        default: 5m
                        description: After this long it is killed, and has failed.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: must be a length of time, such as 90m, 1h30m or 2d
                          rule: >-
                            self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                            *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                    required:
                    - command
                    type: object
                type: object
              maintenance:
                description: Times at which nodes are not booked.
                items:
                  properties:
                    end:
                      description: When it ends.
                      maxLength: 48
                      type: string
                      x-kubernetes-validations:
                      - message: >-
                          must be a time with the year first, such as 2027-03-01 20:00 or
                          2027-03-01T20:00:00Z
                        rule: >-
                          self.matches('^(?i) *([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})([
                          T]+([0-9]{1,2}):([0-9]{2})(:([0-9]{2})([.][0-9]+)?)?
                          *(Z|UTC|GMT|([-+])([0-9]{2}):?([0-9]{2})?)?)? *$')
                    name:
                      description: What it is for. Projects see this.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    nodes:
                      description: The nodes, such as node[1-4]. The default is all of the cluster's.
                      maxLength: 262144
                      nullable: true
                      pattern: ^[-a-z0-9.,\[\] ]*$
                      type: string
                    start:
                      description: When it starts.
                      maxLength: 48
                      type: string
                      x-kubernetes-validations:
                      - message: >-
                          must be a time with the year first, such as 2027-03-01 20:00 or
                          2027-03-01T20:00:00Z
                        rule: >-
                          self.matches('^(?i) *([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})([
                          T]+([0-9]{1,2}):([0-9]{2})(:([0-9]{2})([.][0-9]+)?)?
                          *(Z|UTC|GMT|([-+])([0-9]{2}):?([0-9]{2})?)?)? *$')
                    timeZone:
                      description: The zone of times without an offset.
                      maxLength: 64
                      nullable: true
                      pattern: ^[-+/_A-Za-z0-9 ]+$
                      type: string
                  required:
                  - end
                  - name
                  - start
                  type: object
                maxItems: 100
                type: array
              paused:
                default: false
                description: While true, no reset or write starts, not even at the end of a booking.
                type: boolean
              policy:
                default:
                  agentTimeout: 15m
                  changeoverTime: 10m
                  keepEndedSessions: 720h
                  maxUnavailable: 1
                  minDefaultPartitions: 0
                  minNotice: 0s
                  probeTimeout: 15m
                  shutdownGrace: 1m
                  startsPerSecond: 10
                description: Time limits and rates.
                properties:
                  agentTimeout:
                    default: 15m
                    description: How long a node gets from power-on to its agent's check-in.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time, such as 90m, 1h30m or 2d
                      rule: >-
                        self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                        *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                  changeoverTime:
                    default: 10m
                    description: How long a changeover is expected to take, until a node has been through one.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time, such as 90m, 1h30m or 2d
                      rule: >-
                        self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                        *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                  keepEndedSessions:
                    default: 720h
                    description: How long after its end a Session is deleted. Its saves and its charge stay.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time, such as 90m, 1h30m or 2d
                      rule: >-
                        self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                        *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                  maxUnavailable:
                    default: 1
                    description: >-
                      How many idle nodes may be out of service while a new default image rolls out.
                      0 holds it back.
                    format: int32
                    minimum: 0.0
                    type: integer
                  minDefaultPartitions:
                    default: 0
                    description: >-
                      How many whole partitions run the default image at every moment, changeovers
                      included.
                    format: int32
                    minimum: 0.0
                    type: integer
                  minNotice:
                    default: 0s
                    description: How long after a grant a node may leave the default image, at the earliest.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time, such as 90m, 1h30m or 2d
                      rule: >-
                        self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                        *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                  probeTimeout:
                    default: 15m
                    description: How long a node gets from power-on to answering its image's probe.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time, such as 90m, 1h30m or 2d
                      rule: >-
                        self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                        *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                  shutdownGrace:
                    default: 1m
                    description: How long a system gets to shut down before its power is cut.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time, such as 90m, 1h30m or 2d
                      rule: >-
                        self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                        *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                  startsPerSecond:
                    default: 10
                    description: How many nodes are powered on per second, at most.
                    format: int32
                    maximum: 1000000.0
                    minimum: 1.0
                    type: integer
                type: object
            required:
            - defaultImage
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the nodes are doing.
            nullable: true
            properties:
              conditions:
                description: "`Ready` is always there. `Reconciling` and `Stalled` are absent unless true."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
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
              maintenanceHits:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: "By maintenance window: the first few Sessions that it hits, as NAMESPACE/NAME."
                type: object
              nodeCount:
                default: 0
                description: How many nodes the cluster has.
                format: int32
                type: integer
              nodes:
                additionalProperties:
                  maxLength: 262144
                  pattern: ^[-a-z0-9.,\[\] ]*$
                  type: string
                default: {}
                description: The nodes in each state.
                type: object
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until a controller has seen the
                  object.
                format: int64
                type: integer
              outdated:
                description: The idle nodes that still run an earlier default image.
                maxLength: 262144
                nullable: true
                pattern: ^[-a-z0-9.,\[\] ]*$
                type: string
              provenImage:
                description: The latest default image that every idle node got, and that passed its probe.
                maxLength: 253
                nullable: true
                pattern: >-
                  ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
        required:
        - spec
        title: ComputeCluster
        type: object
    served: true
    storage: true
    subresources:
      status: {}
