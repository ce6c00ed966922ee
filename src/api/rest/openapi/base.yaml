openapi: 3.1.0
info:
  title: fleetgraph
  description: >-
    Kubernetes resources, joined and with their history. A path is kubectl's JSONPath without braces, and may start with
    single relations, as `machine.cluster.metadata.name` does. A time is RFC 3339, a date, epoch milliseconds or an age
    such as `-36h`.
  license: {name: Apache-2.0, identifier: Apache-2.0}
tags:
  - {name: Overview, description: "The sources, the kinds, the fleet and the feed of changes."}
  - {name: Reports, description: "Answers to operators' questions, by default for the last 30 days."}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "A Kubernetes token, under `--auth kubernetes`."}
  responses:
    Problem:
      description: Why there is no answer.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
