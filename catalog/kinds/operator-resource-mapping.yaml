kind: OperatorResourceMapping
group: devops.turbonomic.io
plural: operatorresourcemappings
singular: operatorresourcemapping
shortNames: [orm, orms]
namespaced: true
version: v1alpha1
statusSubresource: true
description: A map from fields of an operator's resource (the owner) to the fields that they control in the objects it manages.
columns: []
fields:
  spec: object | The owner, and how its fields map to owned objects.
  spec.owner: object | How to find the operator's resource. The object found is in status.owner.
  spec.owner.apiVersion: string | API group and version of the owner.
  spec.owner.kind: string | Kind of the owner.
  spec.owner.name: string | Name of the owner. It has no default; without it, the first object that matches the labels is taken.
  spec.owner.namespace: string | Namespace of the owner; the mapping's own if absent.
  spec.owner.uid: string | UID of the owner, where recorded.
  spec.owner.resourceVersion: string | Resource version of the owner; seldom set.
  spec.owner.fieldPath: string | A part of the owner, as in any object reference; seldom set.
  spec.owner.selector: string | Name of an entry in spec.mappings.selectors. An owner is found by its name or labels instead.
  spec.owner.matchLabels: map of string | Labels that an unnamed owner must carry, with these values.
  spec.owner.matchExpressions: list of object | Label tests that an unnamed owner must all pass.
  spec.owner.matchExpressions.key: string | The label to test.
  spec.owner.matchExpressions.operator: string | In, NotIn, Exists or DoesNotExist.
  spec.owner.matchExpressions.values: list of string | What In and NotIn compare the label with.
  spec.mappings: object | The patterns, with the selectors and parameters that they share.
  spec.mappings.parameters: map of list of string | Lists of values, by name. A pattern is repeated for each combination, with each value put in for its {{name}}.
  spec.mappings.selectors: map of object | Label selectors that patterns can refer to, by name.
  spec.mappings.selectors.matchLabels: map of string | Labels that an owned object must carry, with these values.
  spec.mappings.selectors.matchExpressions: list of object | Label tests that an owned object must all pass.
  spec.mappings.selectors.matchExpressions.key: string | The label to test.
  spec.mappings.selectors.matchExpressions.operator: string | In, NotIn, Exists or DoesNotExist.
  spec.mappings.selectors.matchExpressions.values: list of string | What In and NotIn compare the label with.
  spec.mappings.patterns: list of object | Rules that each tie a path in the owner to a path in owned objects.
  spec.mappings.patterns.ownerPath: string | JSONPath in the owner. It may use parameters, {{.owned.name}} and {{.owned.PATH}}; there are no .owner variables.
  spec.mappings.patterns.owned: object | The controlled objects, picked by exactly one of name, selector and labels.
  spec.mappings.patterns.owned.path: string | JSONPath of the controlled field in each owned object.
  spec.mappings.patterns.owned.apiVersion: string | API group and version of the owned object.
  spec.mappings.patterns.owned.kind: string | Kind of the owned object.
  spec.mappings.patterns.owned.name: string | Name of the owned object.
  spec.mappings.patterns.owned.namespace: string | Namespace of the owned object; the mapping's own if absent.
  spec.mappings.patterns.owned.uid: string | UID of the owned object, where recorded.
  spec.mappings.patterns.owned.resourceVersion: string | Resource version of the owned object; seldom set.
  spec.mappings.patterns.owned.fieldPath: string | A part of the owned object, as in any object reference; seldom set.
  spec.mappings.patterns.owned.selector: string | Name of the entry in spec.mappings.selectors that picks the objects.
  spec.mappings.patterns.owned.matchLabels: map of string | Labels that an owned object must carry, with these values.
  spec.mappings.patterns.owned.matchExpressions: list of object | Label tests that an owned object must all pass.
  spec.mappings.patterns.owned.matchExpressions.key: string | The label to test.
  spec.mappings.patterns.owned.matchExpressions.operator: string | In, NotIn, Exists or DoesNotExist.
  spec.mappings.patterns.owned.matchExpressions.values: list of string | What In and NotIn compare the label with.
  status: object | What the patterns resolved to.
  status.state: string | Either ok, or error for a missing owner or a bad pattern. It stays ok while single entries of ownerValues fail.
  status.reason: string | Short code for an error state.
  status.message: string | An error state in words.
  status.lastTransitionTime: time | When the controller last went over the mapping, whether or not anything changed.
  status.owner: object | The owner that the controller found.
  status.owner.apiVersion: string | API group and version of the owner.
  status.owner.kind: string | Kind of the owner.
  status.owner.name: string | Name of the owner.
  status.owner.namespace: string | Namespace of the owner.
  status.owner.uid: string | UID of the owner; the controller leaves it unset.
  status.owner.resourceVersion: string | Resource version of the owner; seldom set.
  status.owner.fieldPath: string | A part of the owner, as in any object reference; seldom set.
  status.ownerValues: list of object | One entry for each expanded pattern, in no stable order.
  status.ownerValues.ownerPath: string | JSONPath in the owner, with variables filled in.
  status.ownerValues.value: json | The owner's value, wrapped in an object keyed by the path's last segment. Secrets in it are redacted.
  status.ownerValues.reason: string | OwnerError or OwnedResourceError, if the entry failed.
  status.ownerValues.message: string | Why the entry failed, in words.
  status.ownerValues.owned: object | The object and field that the value controls.
  status.ownerValues.owned.path: string | JSONPath of the controlled field.
  status.ownerValues.owned.apiVersion: string | API group and version of the owned object.
  status.ownerValues.owned.kind: string | Kind of the owned object.
  status.ownerValues.owned.name: string | Name of the owned object.
  status.ownerValues.owned.namespace: string | Namespace of the owned object.
  status.ownerValues.owned.uid: string | UID of the owned object, where recorded.
  status.ownerValues.owned.resourceVersion: string | Resource version of the owned object; seldom set.
  status.ownerValues.owned.fieldPath: string | A part of the owned object, as in any object reference; seldom set.
  status.ownerValues.owned.selector: string | Name of the shared selector that the pattern used, if kept.
  status.ownerValues.owned.matchLabels: map of string | Labels that the owned object must carry, with these values.
  status.ownerValues.owned.matchExpressions: list of object | Label tests that the owned object must all pass.
  status.ownerValues.owned.matchExpressions.key: string | The label to test.
  status.ownerValues.owned.matchExpressions.operator: string | In, NotIn, Exists or DoesNotExist.
  status.ownerValues.owned.matchExpressions.values: list of string | What In and NotIn compare the label with.
