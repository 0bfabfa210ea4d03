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
              duration:
                description: How long the booking lasts, such as 90m, 1h30m or 2d.
                maxLength: 64
                nullable: true
                pattern: ^ *[0-9].*[A-Za-z] *$
                type: string
              end:
                description: When the booking ends (RFC 3339), instead of a duration.
                format: date-time
                nullable: true
                type: string
              image:
                description: "The NodeImage to run: NAME, or NAMESPACE/NAME for a shared image."
                maxLength: 253
                pattern: >-
                  ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              nodes:
                description: Which nodes.
                properties:
                  count:
                    description: How many nodes.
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
                type: object
                x-kubernetes-validations:
                - message: give either count or names
                  rule: has(self.count) != has(self.names)
              onEnd:
                default: Save
                description: >-
                  Whether the disks are saved as a NodeImage at the end. Discard also gives up a
                  save that is stuck.
                enum:
                - Save
                - Discard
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
                description: When the booking starts (RFC 3339). The default is as soon as possible.
                format: date-time
                nullable: true
                type: string
            required:
            - image
            - nodes
            type: object
            x-kubernetes-validations:
            - message: give either duration or end
              rule: has(self.duration) != has(self.end)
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
                description: The phase of its Session.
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
              start:
                description: The granted start.
                format: date-time
                nullable: true
                type: string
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
