# Made from the Rust types by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: projectquotas.multios.dev
spec:
  group: multios.dev
  names:
    categories:
    - multios
    kind: ProjectQuota
    plural: projectquotas
    shortNames:
    - pq
    singular: projectquota
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodeHours
      name: Node-hours
      type: integer
    - jsonPath: .status.nodeHours
      name: Charged
      type: number
    - jsonPath: .status.storedBytes
      name: Stored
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
        description: Limits on what the project of this namespace may book and store.
        properties:
          spec:
            description: What is left out is not limited. With several quotas in a namespace, all hold.
            properties:
              longestBooking:
                description: How long one booking may last.
                maxLength: 64
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: must be a length of time, such as 90m, 1h30m or 2d
                  rule: >-
                    self.matches('^(?i) *(([0-9]{1,9}([.][0-9]{1,9})?)
                    *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? *)+$')
              maxPriority:
                default: 0
                description: A Reservation's priority counts up to this.
                format: int32
                type: integer
              nodeHours:
                description: How many node-hours the project may use and book in each period.
                format: int32
                minimum: 0.0
                nullable: true
                type: integer
              nodesAtOnce:
                description: How many nodes the project may hold at one time.
                format: int32
                minimum: 0.0
                nullable: true
                type: integer
              period:
                default: Month
                description: The calendar period of nodeHours, in UTC. Weeks start on Monday.
                enum:
                - Day
                - Week
                - Month
                - Year
                type: string
              storedBytes:
                description: >-
                  How much its images and saves may take in the store, such as 500Gi. Above it,
                  it gets no further nodes.
                minimum: 0.0
                nullable: true
                pattern: ^ *[0-9]{1,18}([.][0-9]+)? *([KkMGTP]i?B?|B)? *$
                x-kubernetes-int-or-string: true
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the project uses.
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
              nodeHours:
                default: 0.0
                description: The node-hours that are used or booked in this period.
                format: double
                type: number
              nodes:
                default: 0
                description: The nodes that it holds now.
                format: int32
                type: integer
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until a controller has seen the
                  object.
                format: int64
                type: integer
              periodEnd:
                description: When this period ends.
                format: date-time
                nullable: true
                type: string
              storedBytes:
                default: 0
                description: What its images and saves take in the store.
                format: int64
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: ProjectQuota
        type: object
    served: true
    storage: true
    subresources:
      status: {}
