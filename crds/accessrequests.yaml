# Made from the Rust types by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: accessrequests.multios.dev
spec:
  group: multios.dev
  names:
    categories:
    - multios
    kind: AccessRequest
    plural: accessrequests
    singular: accessrequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.verb
      name: Verb
      type: string
    - jsonPath: .spec.target
      name: Target
      type: string
    - jsonPath: .status.expiresAt
      name: Expires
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
        description: Short-lived leave to move bytes that Kubernetes should not carry.
        properties:
          spec:
            description: What the bearer of a secret may do.
            properties:
              secretHash:
                description: "The hash of the bearer token that will be shown: sha256:HEX."
                maxLength: 160
                pattern: "^\\s*(((sha|SHA|Sha)256: *)?[0-9a-fA-F]{64}|((sha|SHA|Sha)512: *)?[0-9a-fA-F]{128})\\s*$"
                type: string
              target:
                description: "The NodeImage to do it with: NAME, or NAMESPACE/NAME to download a shared one."
                maxLength: 253
                pattern: >-
                  ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              verb:
                description: What to do.
                enum:
                - Upload
                - Download
                - Verify
                type: string
            required:
            - secretHash
            - target
            - verb
            type: object
            x-kubernetes-validations:
            - message: an AccessRequest cannot be edited
              rule: self == oldSelf
          status:
            default:
              observedGeneration: -1
            description: Where to go.
            nullable: true
            properties:
              ca:
                description: The certificate that the server chains to, as PEM.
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
              expiresAt:
                description: A transfer must start before this time.
                format: date-time
                nullable: true
                type: string
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until a controller has seen the
                  object.
                format: int64
                type: integer
              url:
                description: Where to send the request.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: AccessRequest
        type: object
    served: true
    storage: true
    subresources:
      status: {}
