# Made from the Rust types by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeassignments.multios.dev
spec:
  group: multios.dev
  names:
    categories:
    - multios
    kind: NodeAssignment
    plural: nodeassignments
    shortNames:
    - na
    singular: nodeassignment
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.step
      name: Step
      type: string
    - jsonPath: .spec.epoch
      name: Epoch
      type: integer
    - jsonPath: .spec.holder.session
      name: Session
      type: string
    - jsonPath: .spec.fault.reason
      name: Fault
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
        description: The record of one node. `multios node adopt` creates it.
        properties:
          spec:
            description: >-
              What the node is for, and how far it has got. The operator writes this before
              it acts.
            properties:
              address:
                description: Its address on the boot network.
                format: ipv4
                nullable: true
                type: string
              adoptedAt:
                description: When an admin adopted the node.
                format: date-time
                type: string
              deadline:
                description: When the step runs out of time.
                format: date-time
                nullable: true
                type: string
              disk:
                description: "What is on the disk: Unknown (as adopted), Used (an earlier system), Dirty (half written), Written."
                enum:
                - Unknown
                - Used
                - Dirty
                - Written
                type: string
              epoch:
                description: Raised for each attempt at a changeover. Older tokens and reports are void.
                format: int64
                minimum: 0.0
                type: integer
              failures:
                default: 0
                description: How many attempts at this changeover have failed.
                format: int32
                maximum: 255.0
                minimum: 0.0
                type: integer
              fault:
                description: What holds the node up.
                nullable: true
                properties:
                  message:
                    description: The cause, and what to do next.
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
                - reason
                type: object
              hardware:
                description: The machine that was adopted. If it changes, the node must be adopted again.
                properties:
                  bmcAddress:
                    description: The BMC's address at adoption.
                    maxLength: 300
                    pattern: ^(ipmi://)?([-A-Za-z0-9._]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?/?$
                    type: string
                  bootMACAddress:
                    description: The MAC address at adoption.
                    maxLength: 17
                    pattern: ^[0-9A-Fa-f]{2}([-:.]?[0-9A-Fa-f]{2}){5}$
                    type: string
                  disk:
                    description: The disk that images are written to, from the last check-in.
                    nullable: true
                    properties:
                      name:
                        description: The kernel's name for it, which may change from boot to boot.
                        type: string
                      sectorSize:
                        description: The logical sector size in bytes.
                        format: int64
                        minimum: 0.0
                        type: integer
                      serialNumber:
                        description: The serial number, or else the WWN.
                        nullable: true
                        type: string
                      size:
                        description: The size in bytes.
                        format: int64
                        minimum: 0.0
                        type: integer
                    required:
                    - name
                    - sectorSize
                    - size
                    type: object
                  scratchDisks:
                    description: The further disks that the job erases.
                    items:
                      description: One disk of a node.
                      properties:
                        name:
                          description: The kernel's name for it, which may change from boot to boot.
                          type: string
                        sectorSize:
                          description: The logical sector size in bytes.
                          format: int64
                          minimum: 0.0
                          type: integer
                        serialNumber:
                          description: The serial number, or else the WWN.
                          nullable: true
                          type: string
                        size:
                          description: The size in bytes.
                          format: int64
                          minimum: 0.0
                          type: integer
                      required:
                      - name
                      - sectorSize
                      - size
                      type: object
                    type: array
                  systemUuid:
                    description: The SMBIOS system UUID, from the first check-in.
                    nullable: true
                    type: string
                required:
                - bmcAddress
                - bootMACAddress
                type: object
              holder:
                description: >-
                  The Session that has claimed the node. Without one, the node is for the default
                  image.
                nullable: true
                properties:
                  end:
                    description: When the claim ends, even if the Session has gone missing.
                    format: date-time
                    type: string
                  id:
                    description: The Session's id.
                    maxLength: 64
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  project:
                    description: The Session's namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  rank:
                    description: The node's place in the Session.
                    format: int32
                    minimum: 0.0
                    type: integer
                  ranks:
                    description: How many nodes the Session has.
                    format: int32
                    minimum: 1.0
                    type: integer
                  saveAs:
                    description: >-
                      The NodeImage that the disk is saved as at the end. Without it, the disk is
                      discarded.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  series:
                    description: What the saves of one repeating booking have in common.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  session:
                    description: The Session's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  start:
                    description: When the Session starts.
                    format: date-time
                    type: string
                required:
                - end
                - id
                - project
                - rank
                - ranks
                - session
                - start
                type: object
              image:
                description: The image that the node runs or is getting.
                nullable: true
                properties:
                  bootMode:
                    description: The firmware that it needs.
                    enum:
                    - UEFI
                    - legacy
                    - null
                    nullable: true
                    type: string
                  digest:
                    description: The hash of the image's manifest.
                    maxLength: 64
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  name:
                    description: The NodeImage, as NAMESPACE/NAME.
                    maxLength: 253
                    pattern: >-
                      ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  readinessProbe:
                    description: How to tell that the node is up.
                    nullable: true
                    properties:
                      tcpPort:
                        description: A node is up once it accepts a connection on this port.
                        format: int32
                        maximum: 65535.0
                        minimum: 1.0
                        type: integer
                    required:
                    - tcpPort
                    type: object
                  sectorSize:
                    description: The sector size that its partition table was made for, if it tells.
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  size:
                    description: The size of the disk image in bytes.
                    format: int64
                    minimum: 0.0
                    type: integer
                required:
                - digest
                - name
                - size
                type: object
              owed:
                description: The save that must be durable before the disk is overwritten.
                nullable: true
                properties:
                  base:
                    description: The image that the disk started from. Only what differs from it is stored.
                    maxLength: 64
                    nullable: true
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  bootMode:
                    description: The boot mode that the NodeImage inherits.
                    enum:
                    - UEFI
                    - legacy
                    - null
                    nullable: true
                    type: string
                  clean:
                    description: Whether the system went off by itself, before its power had to be cut.
                    nullable: true
                    type: boolean
                  digest:
                    description: Set once the disk is verified and durable in the store.
                    maxLength: 64
                    nullable: true
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  id:
                    description: The same for every rank.
                    maxLength: 64
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  name:
                    description: >-
                      The NodeImage that it becomes. Without a namespace, it goes to the system
                      namespace.
                    maxLength: 253
                    pattern: >-
                      ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  occasion:
                    description: Why the disk is saved.
                    enum:
                    - End
                    - Snapshot
                    - Adoption
                    type: string
                  rank:
                    description: The node's place in the Session.
                    format: int32
                    minimum: 0.0
                    type: integer
                  ranks:
                    description: How many nodes the Session has.
                    format: int32
                    minimum: 1.0
                    type: integer
                  readinessProbe:
                    description: The probe that the NodeImage inherits.
                    nullable: true
                    properties:
                      tcpPort:
                        description: A node is up once it accepts a connection on this port.
                        format: int32
                        maximum: 65535.0
                        minimum: 1.0
                        type: integer
                    required:
                    - tcpPort
                    type: object
                  series:
                    description: What the saves of one repeating booking have in common.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  session:
                    description: The id of the Session whose disk it is.
                    maxLength: 64
                    nullable: true
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  since:
                    description: When the disk came into use. It is added to a name that is taken.
                    format: date-time
                    type: string
                required:
                - id
                - name
                - occasion
                - rank
                - ranks
                - since
                type: object
              pace:
                description: How long the steps of a changeover have taken on this node.
                properties:
                  agentBoot:
                    description: From power-on to the agent's check-in.
                    maxLength: 64
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time, such as 90m, 1h30m or 2d
                      rule: >-
                        self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                        *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                  diskBoot:
                    description: From power-on to being up.
                    maxLength: 64
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time, such as 90m, 1h30m or 2d
                      rule: >-
                        self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                        *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                  save:
                    description: Reading and storing the disk.
                    maxLength: 64
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time, such as 90m, 1h30m or 2d
                      rule: >-
                        self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                        *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                  write:
                    description: Writing an image.
                    maxLength: 64
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time, such as 90m, 1h30m or 2d
                      rule: >-
                        self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                        *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
                type: object
              pristine:
                description: Whether the image is written, and has not been started yet.
                type: boolean
              since:
                description: When the step began, unless a fault has held it up.
                format: date-time
                nullable: true
                type: string
              snapshot:
                description: The holder's latest snapshot.
                nullable: true
                properties:
                  base:
                    description: The image that the disk started from. Only what differs from it is stored.
                    maxLength: 64
                    nullable: true
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  bootMode:
                    description: The boot mode that the NodeImage inherits.
                    enum:
                    - UEFI
                    - legacy
                    - null
                    nullable: true
                    type: string
                  clean:
                    description: Whether the system went off by itself, before its power had to be cut.
                    nullable: true
                    type: boolean
                  digest:
                    description: Set once the disk is verified and durable in the store.
                    maxLength: 64
                    nullable: true
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  id:
                    description: The same for every rank.
                    maxLength: 64
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  name:
                    description: >-
                      The NodeImage that it becomes. Without a namespace, it goes to the system
                      namespace.
                    maxLength: 253
                    pattern: >-
                      ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  occasion:
                    description: Why the disk is saved.
                    enum:
                    - End
                    - Snapshot
                    - Adoption
                    type: string
                  rank:
                    description: The node's place in the Session.
                    format: int32
                    minimum: 0.0
                    type: integer
                  ranks:
                    description: How many nodes the Session has.
                    format: int32
                    minimum: 1.0
                    type: integer
                  readinessProbe:
                    description: The probe that the NodeImage inherits.
                    nullable: true
                    properties:
                      tcpPort:
                        description: A node is up once it accepts a connection on this port.
                        format: int32
                        maximum: 65535.0
                        minimum: 1.0
                        type: integer
                    required:
                    - tcpPort
                    type: object
                  series:
                    description: What the saves of one repeating booking have in common.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  session:
                    description: The id of the Session whose disk it is.
                    maxLength: 64
                    nullable: true
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  since:
                    description: When the disk came into use. It is added to a name that is taken.
                    format: date-time
                    type: string
                required:
                - id
                - name
                - occasion
                - rank
                - ranks
                - since
                type: object
              step:
                description: Where the changeover stands. The boot file and the agent's job follow from it.
                enum:
                - Adopted
                - Draining
                - ShuttingDown
                - PoweringOff
                - BootingAgent
                - Saving
                - Writing
                - Restarting
                - BootingDisk
                - Returning
                - Up
                - Quarantined
                type: string
            required:
            - adoptedAt
            - disk
            - epoch
            - hardware
            - step
            type: object
            x-kubernetes-validations:
            - message: an epoch never goes back
              rule: self.epoch >= oldSelf.epoch
          status:
            default:
              observedGeneration: -1
            description: What the agent said. The image server writes this.
            nullable: true
            properties:
              agentKey:
                description: The fingerprint of the key that checked in. A second key voids the epoch.
                maxLength: 64
                nullable: true
                pattern: ^[0-9a-fA-F]{64}$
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
              epoch:
                description: The epoch that the rest belongs to.
                format: int64
                minimum: 0.0
                nullable: true
                type: integer
              inventory:
                description: What the agent found.
                nullable: true
                properties:
                  disks:
                    default: []
                    description: The fixed disks.
                    items:
                      description: One disk of a node.
                      properties:
                        name:
                          description: The kernel's name for it, which may change from boot to boot.
                          type: string
                        sectorSize:
                          description: The logical sector size in bytes.
                          format: int64
                          minimum: 0.0
                          type: integer
                        serialNumber:
                          description: The serial number, or else the WWN.
                          nullable: true
                          type: string
                        size:
                          description: The size in bytes.
                          format: int64
                          minimum: 0.0
                          type: integer
                      required:
                      - name
                      - sectorSize
                      - size
                      type: object
                    type: array
                  systemUuid:
                    description: The SMBIOS system UUID.
                    nullable: true
                    type: string
                type: object
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until a controller has seen the
                  object.
                format: int64
                type: integer
              report:
                description: How its job ended.
                nullable: true
                oneOf:
                - required:
                  - written
                - required:
                  - failed
                properties:
                  failed:
                    description: The job failed.
                    properties:
                      message:
                        description: The cause, and what to do next.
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
                    - reason
                    type: object
                  written:
                    description: The disk is flushed and right.
                    properties:
                      read:
                        description: Read from the disk.
                        format: int64
                        minimum: 0.0
                        type: integer
                      received:
                        description: Received from the network.
                        format: int64
                        minimum: 0.0
                        type: integer
                      written:
                        description: Image data written to the disk.
                        format: int64
                        minimum: 0.0
                        type: integer
                      zeroed:
                        description: Set to zero on the disk.
                        format: int64
                        minimum: 0.0
                        type: integer
                    required:
                    - read
                    - received
                    - written
                    - zeroed
                    type: object
                type: object
              saved:
                description: The digest of the disk, once that is verified and durable in the store.
                maxLength: 64
                nullable: true
                pattern: ^[0-9a-fA-F]{64}$
                type: string
              storeFault:
                description: Why the store holds the job up. The image server goes on trying.
                nullable: true
                properties:
                  message:
                    description: The cause, and what to do next.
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
                - reason
                type: object
            type: object
        required:
        - spec
        title: NodeAssignment
        type: object
    served: true
    storage: true
    subresources:
      status: {}
