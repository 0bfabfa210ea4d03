# Made from the Rust types by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reservations.multios.dev
spec:
  group: multios.dev
  names:
    categories:
    - multios
    kind: Reservation
    plural: reservations
    shortNames:
    - rsv
    singular: reservation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.image
      name: Image
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: string
    - jsonPath: .status.start
      name: Start
      type: string
    - jsonPath: .status.end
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
        description: A request for nodes that run an image for a time.
        properties:
          spec:
            description: What is asked for.
            properties:
              bestEffort:
                description: >-
                  Use idle nodes only, and end early, with a save, when another booking needs
                  them.
                type: boolean
              duration:
                description: How long the booking lasts, such as 90m, 1h30m or 2d.
                maxLength: 64
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: must be a length of time, such as 90m, 1h30m or 2d
                  rule: >-
                    self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                    *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
              end:
                description: When the booking ends, instead of a duration.
                maxLength: 48
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: >-
                    must be a time with the year first, such as 2027-03-01 20:00 or
                    2027-03-01T20:00:00Z
                  rule: >-
                    self.matches('^(?i) *([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})([
                    T]+([0-9]{1,2}):([0-9]{2})(:([0-9]{2})([.][0-9]+)?)?
                    *(Z|UTC|GMT|([-+])([0-9]{2}):?([0-9]{2})?)?)? *$')
              groups:
                description: "Instead of image and nodes: several sets of nodes with an image each, granted together or not at all."
                items:
                  properties:
                    image:
                      description: The NodeImage to run.
                      maxLength: 253
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    name:
                      description: It is added to the names of the group's Session and save.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    nodes:
                      description: Which nodes.
                      properties:
                        cluster:
                          description: Only nodes of this ComputeCluster.
                          maxLength: 253
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        count:
                          description: "How many nodes. Without it: all that are named, or all usable ones that the selector matches."
                          format: int32
                          minimum: 1.0
                          nullable: true
                          type: integer
                        minCount:
                          description: Accept as few as this, if not all are free.
                          format: int32
                          minimum: 1.0
                          nullable: true
                          type: integer
                        names:
                          description: >-
                            These very nodes, as names or ranges such as node[1-4]. Ranks follow the list's
                            order.
                          items:
                            maxLength: 262144
                            pattern: ^[-a-z0-9.,\[\] ]*$
                            type: string
                          maxItems: 1000
                          minItems: 1
                          nullable: true
                          type: array
                        selector:
                          description: Only ComputeNodes with these labels.
                          nullable: true
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                        wholePartitions:
                          description: Round up to whole partitions, so that no other booking shares a switch.
                          type: boolean
                      type: object
                      x-kubernetes-validations:
                      - message: give count, names or selector
                        rule: has(self.count) || has(self.names) || has(self.selector)
                      - message: minCount must not be above count
                        rule: "!has(self.count) || !has(self.minCount) || self.minCount <= self.count"
                  required:
                  - image
                  - name
                  - nodes
                  type: object
                maxItems: 16
                minItems: 1
                nullable: true
                type: array
              image:
                description: "The NodeImage to run: NAME, or NAMESPACE/NAME for a shared image."
                maxLength: 253
                nullable: true
                pattern: >-
                  ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              nodes:
                description: Which nodes.
                nullable: true
                properties:
                  cluster:
                    description: Only nodes of this ComputeCluster.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  count:
                    description: "How many nodes. Without it: all that are named, or all usable ones that the selector matches."
                    format: int32
                    minimum: 1.0
                    nullable: true
                    type: integer
                  minCount:
                    description: Accept as few as this, if not all are free.
                    format: int32
                    minimum: 1.0
                    nullable: true
                    type: integer
                  names:
                    description: >-
                      These very nodes, as names or ranges such as node[1-4]. Ranks follow the list's
                      order.
                    items:
                      maxLength: 262144
                      pattern: ^[-a-z0-9.,\[\] ]*$
                      type: string
                    maxItems: 1000
                    minItems: 1
                    nullable: true
                    type: array
                  selector:
                    description: Only ComputeNodes with these labels.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: >-
                          matchExpressions is a list of label selector requirements. The requirements are
                          ANDed.
                        items:
                          description: >-
                            A label selector requirement is a selector that contains values, a key, and an
                            operator that relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector applies to.
                              type: string
                            operator:
                              description: >-
                                operator represents a key's relationship to a set of values. Valid operators
                                are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: >-
                                values is an array of string values. If the operator is In or NotIn, the values
                                array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                array must be empty. This array is replaced during a strategic merge patch.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: >-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the
                          matchLabels map is equivalent to an element of matchExpressions, whose key field is
                          "key", the operator is "In", and the values array contains only "value". The
                          requirements are ANDed.
                        type: object
                    type: object
                  wholePartitions:
                    description: Round up to whole partitions, so that no other booking shares a switch.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: give count, names or selector
                  rule: has(self.count) || has(self.names) || has(self.selector)
                - message: minCount must not be above count
                  rule: "!has(self.count) || !has(self.minCount) || self.minCount <= self.count"
              onEnd:
                default: Save
                description: >-
                  Whether the disks are saved as a NodeImage at the end. Discard also gives up a
                  save that is stuck.
                enum:
                - Save
                - Discard
                type: string
              priority:
                description: Among requests that wait, a higher one is served first. It never moves a grant.
                format: int32
                maximum: 1000.0
                minimum: -1000.0
                type: integer
              release:
                description: End the booking now, and keep the Reservation.
                type: boolean
              repeat:
                description: Makes the booking recur.
                nullable: true
                properties:
                  except:
                    description: Days, or starts, that have no occurrence.
                    items:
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
                    maxItems: 400
                    type: array
                  keep:
                    description: Delete all but this many of the latest saves. The default keeps all.
                    format: int32
                    minimum: 1.0
                    nullable: true
                    type: integer
                  resume:
                    description: Start each occurrence from the disks that the last one left.
                    type: boolean
                  schedule:
                    description: >-
                      When occurrences start, as five cron fields in timeZone (default UTC), such as
                      "0 20 * * MON-FRI".
                    maxLength: 256
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be five cron fields (minute, hour, day, month, weekday), such as 0 20 * *
                        MON-FRI
                      rule: >-
                        self.matches('^ *(([-0-9A-Za-z*,/#?]+
                        +){4}[-0-9A-Za-z*,/#?]+|@(hourly|daily|weekly|monthly|yearly)) *$')
                  suspend:
                    description: Give up the occurrences that have not begun.
                    type: boolean
                  until:
                    description: No occurrence starts after this time, or after this day.
                    maxLength: 48
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be a time with the year first, such as 2027-03-01 20:00 or
                        2027-03-01T20:00:00Z
                      rule: >-
                        self.matches('^(?i) *([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})([
                        T]+([0-9]{1,2}):([0-9]{2})(:([0-9]{2})([.][0-9]+)?)?
                        *(Z|UTC|GMT|([-+])([0-9]{2}):?([0-9]{2})?)?)? *$')
                required:
                - schedule
                type: object
              saveAs:
                description: >-
                  The name of that NodeImage. The default is the name of the Session. A repeat or
                  a clash adds the start time.
                maxLength: 253
                nullable: true
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              schedulerName:
                description: The scheduler that creates its Sessions. The default is multios.
                maxLength: 253
                nullable: true
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              start:
                description: |-
                  When the booking starts, such as 2027-03-01 20:00. The default is as soon as possible.
                  With repeat: no occurrence starts before this.
                maxLength: 48
                nullable: true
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
                description: The zone of times without an offset and of repeat, such as Europe/Dublin.
                maxLength: 64
                nullable: true
                pattern: ^[-+/_A-Za-z0-9 ]+$
                type: string
            type: object
            x-kubernetes-validations:
            - message: give either duration or end
              rule: has(self.duration) != has(self.end)
            - message: give image and nodes, or else groups
              rule: "has(self.groups) ? !has(self.image) && !has(self.nodes) : has(self.image) && has(self.nodes)"
            - message: a booking that repeats has a duration, and repeat.until instead of end
              rule: "!has(self.repeat) || has(self.duration)"
            - message: schedulerName cannot change
              rule: "(has(self.schedulerName) ? self.schedulerName : 'multios') == (has(oldSelf.schedulerName) ? oldSelf.schedulerName : 'multios')"
            - message: "repeat cannot be added or removed: make a new Reservation"
              rule: has(self.repeat) == has(oldSelf.repeat)
          status:
            default:
              observedGeneration: -1
            description: What was granted, or why not.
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
              end:
                description: The granted end.
                format: date-time
                nullable: true
                type: string
              expectedReadyAt:
                description: "When the nodes should be up: the start, or one changeover later."
                format: date-time
                nullable: true
                type: string
              nodes:
                description: The granted nodes.
                maxLength: 262144
                nullable: true
                pattern: ^[-a-z0-9.,\[\] ]*$
                type: string
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until a controller has seen the
                  object.
                format: int64
                type: integer
              phase:
                description: The phase of the occurrence that is running or next.
                enum:
                - Scheduled
                - Preparing
                - Running
                - Saving
                - Ended
                - null
                nullable: true
                type: string
              refused:
                description: The first few occurrences that are refused.
                items:
                  description: A cause, for programs and for people.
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
                    start:
                      description: When it would start.
                      format: date-time
                      type: string
                  required:
                  - message
                  - reason
                  - start
                  type: object
                type: array
              savedAs:
                description: The NodeImage that holds the saved disks.
                maxLength: 253
                nullable: true
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              sessions:
                description: The Sessions of that occurrence.
                items:
                  type: string
                type: array
              start:
                description: The granted start.
                format: date-time
                nullable: true
                type: string
              upcoming:
                description: How many later occurrences are granted.
                format: int32
                type: integer
            type: object
        required:
        - spec
        title: Reservation
        type: object
        x-kubernetes-validations:
        - message: the name must be at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
