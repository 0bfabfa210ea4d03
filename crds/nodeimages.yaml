# Made from the Rust types by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeimages.multios.dev
spec:
  group: multios.dev
  names:
    categories:
    - multios
    kind: NodeImage
    plural: nodeimages
    shortNames:
    - img
    singular: nodeimage
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.stored.size
      name: Size
      type: integer
    - jsonPath: .status.ownSize
      name: Own size
      type: integer
    - jsonPath: .status.ranks.count
      name: Ranks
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
        description: A disk image whose content never changes.
        properties:
          spec:
            description: Where the image comes from, and who may use it.
            properties:
              bootMode:
                description: "The firmware that the image needs: UEFI or legacy. Without it, any node will do."
                enum:
                - UEFI
                - legacy
                - null
                nullable: true
                type: string
              readinessProbe:
                description: >-
                  How to tell that a node is up. Without it, a node is up once it is started from
                  its disk.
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
              sharedWith:
                description: The other projects that may use the image; "*" is everyone.
                items:
                  maxLength: 63
                  type: string
                maxItems: 1000
                type: array
              source:
                description: Where the raw disk image comes from.
                properties:
                  checksum:
                    description: "The file's checksum: sha256:HEX or sha512:HEX."
                    maxLength: 160
                    nullable: true
                    pattern: "^\\s*(((sha|SHA|Sha)256: *)?[0-9a-fA-F]{64}|((sha|SHA|Sha)512: *)?[0-9a-fA-F]{128})\\s*$"
                    type: string
                  snapshot:
                    description: Shut a running Session's nodes down, save their disks, and start them again.
                    nullable: true
                    properties:
                      session:
                        description: A Session in this namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - session
                    type: object
                  stored:
                    description: "What the store holds under this name: a save, or an image that was deleted within 7 days."
                    nullable: true
                    properties:
                      digest:
                        description: Which of the images that have had this name. The default is the latest.
                        maxLength: 64
                        nullable: true
                        pattern: ^[0-9a-fA-F]{64}$
                        type: string
                    type: object
                  upload:
                    description: Wait for `multios image upload`.
                    nullable: true
                    type: object
                  url:
                    description: An http or https address to download from.
                    maxLength: 8192
                    nullable: true
                    pattern: ^[hH][tT][tT][pP][sS]?://
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give one of url, upload, snapshot and stored
                  rule: "[has(self.url), has(self.upload), has(self.snapshot), has(self.stored)].exists_one(given, given)"
                - message: a url needs a checksum
                  rule: "!has(self.url) || has(self.checksum)"
            required:
            - source
            type: object
          status:
            default:
              observedGeneration: -1
            description: How the import went.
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
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until a controller has seen the
                  object.
                format: int64
                type: integer
              ownSize:
                description: The bytes that the image takes in the store, beyond those of its parent.
                format: int64
                minimum: 0.0
                nullable: true
                type: integer
              parent:
                description: The digest of the image that it was saved from.
                maxLength: 64
                nullable: true
                pattern: ^[0-9a-fA-F]{64}$
                type: string
              ranks:
                description: "For saved disks: how each rank fared."
                nullable: true
                properties:
                  count:
                    description: >-
                      How many ranks have a disk of their own. Further ranks get the image that the
                      first Session ran.
                    format: int32
                    type: integer
                  stale:
                    description: The ranks that were not saved, and hold what they were given.
                    items:
                      description: A node's place in its Session, from 0.
                      format: int32
                      minimum: 0.0
                      type: integer
                    type: array
                  unclean:
                    description: The ranks whose power was cut because they did not shut down in time.
                    items:
                      description: A node's place in its Session, from 0.
                      format: int32
                      minimum: 0.0
                      type: integer
                    type: array
                required:
                - count
                type: object
              stored:
                description: Set once the image is verified and durable in the store.
                nullable: true
                properties:
                  digest:
                    description: The hash of the image's manifest.
                    maxLength: 64
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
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
                - size
                type: object
            type: object
        required:
        - spec
        title: NodeImage
        type: object
        x-kubernetes-validations:
        - message: "the source of a snapshot or of an imported image cannot change: make a new NodeImage"
          rule: "!has(oldSelf.spec.source.snapshot) && (!has(oldSelf.status) || !has(oldSelf.status.stored)) || self.spec.source == oldSelf.spec.source"
    served: true
    storage: true
    subresources:
      status: {}
