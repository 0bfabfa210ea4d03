# Made from the Rust types by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: usagerecords.multios.dev
spec:
  group: multios.dev
  names:
    kind: UsageRecord
    plural: usagerecords
    singular: usagerecord
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.project
      name: Project
      type: string
    - jsonPath: .spec.session
      name: Session
      type: string
    - jsonPath: .spec.charges[0].end
      name: End
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The charge for one ended Session. Deleting it refunds the project.
        properties:
          spec:
            description: Who used how much.
            properties:
              charges:
                description: The times for which nodes were held, without the wait for them to come up.
                items:
                  properties:
                    end:
                      description: Until when.
                      format: date-time
                      type: string
                    nodes:
                      description: How many nodes.
                      format: int32
                      minimum: 0.0
                      type: integer
                    start:
                      description: From when.
                      format: date-time
                      type: string
                  required:
                  - end
                  - nodes
                  - start
                  type: object
                type: array
              project:
                description: The Session's namespace.
                pattern: ^[a-z0-9][-a-z0-9]*$
                type: string
              reservation:
                description: The Reservation's name.
                nullable: true
                type: string
              session:
                description: The Session's name.
                type: string
            required:
            - charges
            - project
            - session
            type: object
        required:
        - spec
        title: UsageRecord
        type: object
    served: true
    storage: true
