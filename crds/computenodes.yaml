# Made from the Rust types by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: computenodes.multios.dev
spec:
  group: multios.dev
  names:
    categories:
    - multios
    kind: ComputeNode
    plural: computenodes
    shortNames:
    - cn
    singular: computenode
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.address
      name: Address
      type: string
    - jsonPath: .status.image
      name: Image
      type: string
    - jsonPath: .status.holder
      name: Holder
      type: string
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
        description: One machine. Nothing is done to it until it is adopted.
        properties:
          spec:
            description: How the machine is reached.
            properties:
              address:
                description: Its address on the boot network. The default is one from the cluster's pool.
                format: ipv4
                nullable: true
                type: string
              bmc:
                description: The device that resets it.
                properties:
                  address:
                    description: ipmi://HOST[:PORT].
                    maxLength: 300
                    pattern: ^(ipmi://)?([-A-Za-z0-9._]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?/?$
                    type: string
                  credentialsName:
                    description: A Secret in the system namespace, with the keys username and password.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - address
                - credentialsName
                type: object
              bootMACAddress:
                description: The MAC address of the interface that boots from the network.
                maxLength: 17
                pattern: ^[0-9A-Fa-f]{2}([-:.]?[0-9A-Fa-f]{2}){5}$
                type: string
              bootMode:
                default: UEFI
                description: How its firmware boots.
                enum:
                - UEFI
                - legacy
                type: string
              cluster:
                description: The ComputeCluster that it belongs to.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              offline:
                description: Why the node is not to be booked. A booking that runs on it goes on.
                maxLength: 256
                minLength: 1
                nullable: true
                type: string
              otherDisks:
                description: >-
                  Whether the other disks are erased between holders or never touched. Needed
                  with more than one disk.
                enum:
                - Erase
                - Keep
                - null
                nullable: true
                type: string
              partition:
                description: The switch or fabric partition that it is attached to.
                maxLength: 253
                nullable: true
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              rootDeviceHints:
                description: Which disk to write. Needed with more than one disk.
                nullable: true
                properties:
                  serialNumber:
                    description: The disk's serial number.
                    maxLength: 256
                    minLength: 1
                    type: string
                required:
                - serialNumber
                type: object
            required:
            - bmc
            - bootMACAddress
            - cluster
            type: object
          status:
            default:
              observedGeneration: -1
            description: A summary of the node's NodeAssignment.
            nullable: true
            properties:
              address:
                description: Its address on the boot network.
                format: ipv4
                nullable: true
                type: string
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
              heldUntil:
                description: When that Session ends.
                format: date-time
                nullable: true
                type: string
              holder:
                description: The Session that holds it, as NAMESPACE/NAME.
                nullable: true
                type: string
              image:
                description: The image that it runs or is getting.
                maxLength: 253
                nullable: true
                pattern: >-
                  ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until a controller has seen the
                  object.
                format: int64
                type: integer
              state:
                description: What the node is doing.
                enum:
                - NotAdopted
                - Changing
                - Default
                - Booked
                - Held
                - Offline
                - Faulty
                - Quarantined
                - null
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: ComputeNode
        type: object
    served: true
    storage: true
    subresources:
      status: {}
