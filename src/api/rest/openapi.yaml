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
  parameters:
    namespaceInPath: {name: namespace, in: path, required: true, schema: {type: string, minLength: 1}}
    nameInPath: {name: name, in: path, required: true, schema: {type: string, minLength: 1}}
    source: {name: source, in: query, schema: {type: string}, description: "One source. By default the live ones, or all if none is live."}
    namespace: {name: namespace, in: query, schema: {type: string}, description: One namespace.}
    labelSelector: {name: labelSelector, in: query, schema: {type: string}, description: "As in Kubernetes: `tier=prod,region in (emea,apac)`."}
    fieldSelector: {name: fieldSelector, in: query, schema: {type: string}, description: "On any path: `status.role=worker,status.inventory.cpu.count>=32`."}
    where: {name: where, in: query, schema: {type: string}, description: "GraphQL's `where`, as JSON: `{\"spec\":{\"approved\":{\"eq\":false}}}`."}
    search: {name: search, in: query, schema: {type: string}, description: "A part of a name, hostname, serial number, MAC or IP address, provider id or label value."}
    asOf: {name: asOf, in: query, schema: {type: string}, description: Answers as of this time.}
    includeDeleted: {name: includeDeleted, in: query, schema: {type: boolean}, description: Adds deleted objects in their last state.}
    sort: {name: sort, in: query, schema: {type: string}, description: "Paths, each with `-` for descending: `-status.inventory.cpu.count,metadata.name`."}
    fleetSort: {name: sort, in: query, schema: {type: string, enum: [name, problems]}, description: "By name, or with the most problems first."}
    name: {name: name, in: query, schema: {type: string}, description: Only the clusters of this name.}
    hasProblems: {name: hasProblems, in: query, schema: {type: boolean}, description: "Only the clusters that have a problem, or only those that have none."}
    cluster: {name: cluster, in: query, schema: {type: string}, description: "One cluster, as `NAME` or `NAMESPACE/NAME`."}
    clusterSelector: {name: clusterSelector, in: query, schema: {type: string}, description: "A label selector on the row's ManagedCluster."}
    rules: {name: rules, in: query, schema: {type: string}, description: "Rules, as `host-failed,vm-failed`. All by default."}
    watchPage: {name: watch, in: query, schema: {type: boolean}, description: "Streams the page as one line of NDJSON, now and whenever it differs."}
    afterProblem: {name: after, in: query, schema: {type: string}, description: The same as `continue`.}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 0}, description: "The page's size: 100 by default, and at most 1,000. NDJSON, CSV and table have every object by default."}
    continue: {name: continue, in: query, schema: {type: string}, description: The token of the page before.}
    count: {name: count, in: query, schema: {type: boolean}, description: "`false` saves the cost of counting."}
    include: {name: include, in: query, schema: {type: string}, description: "Relations to put in `_related`: `machine,machine.cluster`."}
    fields: {name: fields, in: query, schema: {type: string}, description: "Paths to give, each under its own name, in the place of the whole object."}
    by: {name: by, in: query, schema: {type: string}, description: Paths to group by.}
    sum: {name: sum, in: query, schema: {type: string}, description: Paths to sum.}
    avg: {name: avg, in: query, schema: {type: string}, description: Paths to average.}
    min: {name: min, in: query, schema: {type: string}, description: Paths to find the least of.}
    max: {name: max, in: query, schema: {type: string}, description: Paths to find the greatest of.}
    since: {name: since, in: query, schema: {type: string}, description: The start of the window.}
    requiredSince: {name: since, in: query, required: true, schema: {type: string}, example: -7d, description: The start of the window.}
    until: {name: until, in: query, schema: {type: string}, description: "The end of the window, which is not part of it. A date means that day's end."}
    step: {name: step, in: query, required: true, schema: {type: string}, example: 1d, description: "As `15m`, `1h`, `1d` or `1mo`."}
    path: {name: path, in: query, required: true, schema: {type: string}, example: metadata.generation, description: The path whose value is the state.}
    kinds: {name: kinds, in: query, schema: {type: string}, description: "Kinds, as `Agent,Policy`. All by default."}
    watch: {name: watch, in: query, schema: {type: boolean}, description: "Streams NDJSON from now, or from `after`, and does not end."}
    first: {name: first, in: query, schema: {type: integer, minimum: 0}, description: The same as `limit`.}
    after: {name: after, in: query, schema: {type: string}, description: "A change's `cursor`, or a list's `changeCursor`."}
    last: {name: last, in: query, schema: {type: integer, minimum: 0}, description: Takes the page from the end.}
    before: {name: before, in: query, schema: {type: string}, description: "A change's `cursor`."}
  schemas:
    Problem:
      type: object
      required: [status, code, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code: {type: string, description: "BAD_REQUEST, NOT_FOUND, AMBIGUOUS, LIMIT_EXCEEDED, HISTORY_EXPIRED, UNAUTHENTICATED, FORBIDDEN, UNAVAILABLE or INTERNAL."}
        detail: {type: string}
    Page:
      type: object
      properties:
        continue: {type: [string, "null"], description: "The token of the next page, which the `Link` header also leads to."}
        totalCount: {type: integer, description: The number of all matches.}
        changeCursor: {type: string, description: Watch from here to miss nothing and see nothing twice.}
    Item:
      type: object
      required: [_meta]
      properties:
        apiVersion: {type: string}
        kind: {type: string}
        metadata: {$ref: "#/components/schemas/ObjectMeta"}
        _meta:
          type: object
          required: [source, observedAt, deletedAt]
          properties:
            source: {type: string}
            observedAt: {type: string, format: date-time, description: When this revision was recorded.}
            deletedAt: {type: [string, "null"], format: date-time}
        _related: {type: object, description: "For each relation in `include`: an item or null, or a list of items."}
    Change:
      type: object
      required: [cursor, type, observedAt, afterGap, diff, object]
      properties:
        cursor: {type: string}
        type: {type: string, enum: [ADDED, MODIFIED, DELETED]}
        observedAt: {type: string, format: date-time}
        afterGap: {type: boolean, description: Whether a list found it and no watch saw it.}
        diff:
          type: array
          items: {type: object, required: [path, before, after], properties: {path: {type: string}, before: {}, after: {}}}
        object: {$ref: "#/components/schemas/Item"}
    Group:
      type: object
      required: [key, count]
      description: One path's aggregate is under `sum`, `avg`, `min` or `max`. Several are under `sum(PATH)` and so on.
      properties:
        key: {type: array}
        count: {type: integer}
    TimelinePoint:
      type: object
      required: [at, key, count, observed]
      properties:
        at: {type: string, format: date-time}
        key: {type: array}
        count: {type: integer}
        observed: {type: boolean, description: False inside a gap.}
    StateDuration:
      type: object
      required: [state, key, totalSeconds, unobservedSeconds, completed]
      properties:
        state: {}
        key: {type: array}
        totalSeconds: {type: number}
        unobservedSeconds: {type: number}
        completed: {type: integer}
        p50Seconds: {type: [number, "null"]}
        p95Seconds: {type: [number, "null"]}
        maxSeconds: {type: [number, "null"]}
    Report:
      type: object
      required: [name, columns, rows, gaps]
      properties:
        name: {type: string}
        columns:
          type: array
          items: {type: object, properties: {name: {type: string}, type: {type: string}, description: {type: string}}}
        rows: {type: array, items: {type: object}}
        warnings: {type: array, items: {type: string}, description: The selectors and `by` paths that found nothing.}
        gaps:
          type: array
          items:
            type: object
            properties:
              source: {type: string}
              kind: {type: string}
              since: {type: [string, "null"], format: date-time}
              until: {type: [string, "null"], format: date-time}
    Source:
      type: object
      required: [name, imported, kinds]
      properties:
        name: {type: string}
        imported: {type: boolean}
        kinds:
          type: array
          items:
            type: object
            properties:
              kind: {type: string}
              state: {type: string, enum: [SYNCING, LIVE, STALE, NOT_INSTALLED, FORBIDDEN, IMPORTED]}
              version: {type: [string, "null"]}
              objectCount: {type: integer}
              confirmedAt: {type: [string, "null"], format: date-time}
              error: {type: [string, "null"]}
              setAsideCount: {type: integer}
    FleetCluster:
      type: object
      required: [source, name, type, capacity, problemCount, problems]
      properties:
        source: {type: string}
        namespace: {type: [string, "null"]}
        name: {type: string}
        type: {type: string, enum: [CLUSTER_DEPLOYMENT, CLUSTER_API, MANAGED_CLUSTER]}
        managedCluster: {type: [string, "null"]}
        capacity: {type: object, additionalProperties: {type: integer}}
        violatedPolicies: {type: array, items: {type: object}}
        triggeredAutomations: {type: array, items: {type: object}}
        problemCount: {type: integer}
        problems: {type: array, items: {type: object, allOf: [{$ref: "#/components/schemas/FleetProblem"}]}}
    FleetProblem:
      type: object
      required: [rule, report, source, cluster, kind, namespace, name, message, since, until]
      properties:
        rule: {type: string}
        report: {type: string, description: "The report that lists it, or else its rule."}
        source: {type: string}
        cluster: {type: [string, "null"]}
        kind: {type: string}
        namespace: {type: [string, "null"]}
        name: {type: string}
        message: {type: string, description: "The controller's own words, or else the rule's description."}
        since: {type: string, format: date-time}
        until: {type: [string, "null"], format: date-time}
        object: {oneOf: [{$ref: "#/components/schemas/Item"}, {type: "null"}], description: Left out inside a cluster.}
