# Made from the Rust types by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: propagationtrees.multios.dev
spec:
  group: multios.dev
  names:
    categories:
    - multios
    kind: PropagationTree
    plural: propagationtrees
    shortNames:
    - tree
    singular: propagationtree
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.members
      name: Members
      type: string
    - jsonPath: .status.percentWritten
      name: Percent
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
        description: One transfer of an image to a set of nodes.
        properties:
          spec:
            description: What goes where.
            properties:
              image:
                description: The digest of the image.
                maxLength: 64
                pattern: ^[0-9a-fA-F]{64}$
                type: string
              members:
                description: The nodes that are to get it.
                maxLength: 262144
                pattern: ^[-a-z0-9.,\[\] ]*$
                type: string
            required:
            - image
            - members
            type: object
            x-kubernetes-validations:
            - message: the image cannot change
              rule: self.image == oldSelf.image
          status:
            default:
              observedGeneration: -1
            description: How the transfer is going.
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
              excluded:
                description: The members that dropped out.
                items:
                  description: A member that dropped out.
                  properties:
                    message:
                      description: The cause, and what to do next.
                      type: string
                    node:
                      description: The node.
                      type: string
                    reason:
                      description: The kind of cause.
                      enum:
                      - Available
                      - Granted
                      - Scheduled
                      - Preparing
                      - Running
                      - Saving
                      - Ended
                      - Expired
                      - Released
                      - Suspended
                      - RollingOut
                      - Imported
                      - Saved
                      - Importing
                      - AwaitingUpload
                      - Transferring
                      - Transferred
                      - CheckedIn
                      - Authorized
                      - InvalidSpec
                      - NotEnoughNodes
                      - NodesBusy
                      - DefaultPartitionsNeeded
                      - NoticeTooShort
                      - QuotaExceeded
                      - SaveStuck
                      - AwaitingSave
                      - AwaitingScheduler
                      - SessionMissing
                      - EditRefused
                      - NotAllowed
                      - ImageNotFound
                      - ImageNotReady
                      - ImageFailed
                      - ImageChanged
                      - ImageInUse
                      - ImageDamaged
                      - DownloadFailed
                      - DownloadTruncated
                      - ChecksumMismatch
                      - NotARawDisk
                      - StoreFailed
                      - StoreUnreachable
                      - NameTaken
                      - NotAdopted
                      - ClusterNotFound
                      - Paused
                      - Offline
                      - Maintenance
                      - AwaitingHook
                      - HookFailed
                      - RolloutHalted
                      - ClockSuspect
                      - HardwareChanged
                      - AddressUnavailable
                      - BmcCredentialsMissing
                      - BmcUnreachable
                      - BmcLoginRefused
                      - BmcCommandFailed
                      - AgentTimedOut
                      - AgentRestarted
                      - DiskNotFound
                      - DiskAmbiguous
                      - DiskTooSmall
                      - SectorSizeMismatch
                      - BootModeMismatch
                      - DiskFailed
                      - TransferFailed
                      - ProbeFailed
                      type: string
                  required:
                  - message
                  - node
                  - reason
                  type: object
                type: array
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until a controller has seen the
                  object.
                format: int64
                type: integer
              percentWritten:
                description: How much of the image is on the members' disks.
                format: int32
                nullable: true
                type: integer
              routes:
                description: The chains that run now, each from the server outwards. Long ones are cut short.
                items:
                  type: string
                type: array
              sent:
                description: The bytes that have left the server.
                format: int64
                minimum: 0.0
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: PropagationTree
        type: object
    served: true
    storage: true
    subresources:
      status: {}
