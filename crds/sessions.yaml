# Made from the Rust types by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sessions.multios.dev
spec:
  group: multios.dev
  names:
    categories:
    - multios
    kind: Session
    plural: sessions
    singular: session
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.up
      name: Up
      type: string
    - jsonPath: .spec.start
      name: Start
      type: string
    - jsonPath: .spec.end
      name: End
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
        description: A grant of nodes for a window. The Sessions are the calendar.
        properties:
          spec:
            description: What was granted.
            properties:
              changeover:
                description: How long a changeover of these nodes is expected to take.
                maxLength: 64
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: must be a length of time, such as 90m, 1h30m or 2d
                  rule: >-
                    self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                    *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
              end:
                description: The first moment after the window.
                format: date-time
                type: string
              expectedReadyAt:
                description: "When the nodes should be up: the start, or up to one changeover later."
                format: date-time
                nullable: true
                type: string
              grant:
                description: What the built-in scheduler granted this for. Other schedulers leave it out.
                nullable: true
                properties:
                  awaitsSave:
                    description: Whether the image is still to be replaced by the last save.
                    type: boolean
                  bestEffort:
                    description: Whether it gives way to other bookings.
                    type: boolean
                  group:
                    description: The Reservation's group.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  image:
                    description: The image that was asked for.
                    maxLength: 253
                    pattern: >-
                      ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  occurrence:
                    description: The start that the Reservation's schedule gave.
                    format: date-time
                    nullable: true
                    type: string
                  request:
                    description: A hash of the request for nodes, which tells an edit.
                    maxLength: 64
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  revision:
                    description: >-
                      Counts the changes of image since the occurrence began. Each makes a new
                      Session.
                    format: int32
                    minimum: 0.0
                    type: integer
                  series:
                    description: What the saves of one repeating group have in common.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  start:
                    description: The start that was asked for. A grant that comes late starts after it.
                    format: date-time
                    nullable: true
                    type: string
                required:
                - image
                - request
                type: object
              image:
                description: "The NodeImage to run: NAME, or NAMESPACE/NAME for a shared image."
                maxLength: 253
                pattern: >-
                  ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              imageDigest:
                description: If set, the image must have this digest.
                maxLength: 64
                nullable: true
                pattern: ^[0-9a-fA-F]{64}$
                type: string
              nodes:
                description: The nodes, in rank order.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  type: string
                maxItems: 10000
                minItems: 1
                type: array
              onEnd:
                default: Save
                description: >-
                  Whether the disks are saved as a NodeImage at the end. Discard also gives up a
                  save that is stuck.
                enum:
                - Save
                - Discard
                type: string
              partial:
                description: The ranks that joined late or left early.
                items:
                  properties:
                    from:
                      description: When it joined.
                      format: date-time
                      nullable: true
                      type: string
                    rank:
                      description: The node's place in the list.
                      format: int32
                      minimum: 0.0
                      type: integer
                    until:
                      description: When it left.
                      format: date-time
                      nullable: true
                      type: string
                  required:
                  - rank
                  type: object
                maxItems: 10000
                type: array
              prepareAt:
                description: >-
                  When nodes that are free are taken and prepared. The default is one changeover
                  before the start.
                format: date-time
                nullable: true
                type: string
              saveAs:
                description: >-
                  The name of that NodeImage. The default is the name of the Session. A clash
                  adds the start time.
                maxLength: 253
                nullable: true
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              start:
                description: The first moment of the window.
                format: date-time
                type: string
            required:
            - end
            - image
            - nodes
            - start
            type: object
            x-kubernetes-validations:
            - message: end must be after start
              rule: self.start < self.end
          status:
            default:
              observedGeneration: -1
            description: How the nodes are doing.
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
              faults:
                description: The nodes that have a fault, grouped by cause.
                items:
                  description: Nodes that share a fault.
                  properties:
                    message:
                      description: The cause, and what to do next.
                      type: string
                    nodes:
                      description: The nodes.
                      maxLength: 262144
                      pattern: ^[-a-z0-9.,\[\] ]*$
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
                  - nodes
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
                description: How much of the image is on the disks, while it is being written.
                format: int32
                nullable: true
                type: integer
              phase:
                description: For display only; programs should read the conditions.
                enum:
                - Scheduled
                - Preparing
                - Running
                - Saving
                - Ended
                - null
                nullable: true
                type: string
              savedAs:
                description: The NodeImage that holds the saved disks.
                maxLength: 253
                nullable: true
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              up:
                description: The nodes that run the image.
                maxLength: 262144
                nullable: true
                pattern: ^[-a-z0-9.,\[\] ]*$
                type: string
            type: object
        required:
        - spec
        title: Session
        type: object
    served: true
    storage: true
    subresources:
      status: {}
