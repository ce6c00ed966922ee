kind: Event
group: ""
plural: events
singular: event
shortNames: [ev]
namespaced: true
version: v1
statusSubresource: false
description: A controller's short-lived note of something that happened to an object.
columns:
  - {name: Type, type: string, path: .type}
  - {name: Reason, type: string, path: .reason}
  - {name: Kind, type: string, path: .involvedObject.kind}
  - {name: Object, type: string, path: .involvedObject.name}
  - {name: Count, type: integer, path: .count}
  - {name: Last seen, type: date, path: .lastTimestamp}
  - {name: Message, type: string, path: .message}
fields:
  type: string | Either Normal or Warning.
  reason: string | What happened, as a CamelCase code.
  message: string | What happened, in words.
  action: string | What the controller did or tried to do.
  involvedObject: object | The object that it happened to.
  involvedObject.apiVersion: string | API group and version of the object.
  involvedObject.kind: string | Kind of the object.
  involvedObject.namespace: string | Namespace of the object; absent if it is cluster-scoped.
  involvedObject.name: string | Name of the object.
  involvedObject.uid: string | UID of the object, where recorded.
  involvedObject.resourceVersion: string | The object's resource version when the event was first reported.
  involvedObject.fieldPath: string | The part of the object that is meant, such as one container of a Pod.
  related: object | A second object that had a part in it.
  related.apiVersion: string | API group and version of the object.
  related.kind: string | Kind of the object.
  related.namespace: string | Namespace of the object; absent if it is cluster-scoped.
  related.name: string | Name of the object.
  related.uid: string | UID of the object, where recorded.
  related.resourceVersion: string | The object's resource version when the event was first reported.
  related.fieldPath: string | The part of the object that is meant, such as one container of a Pod.
  count: int32 | How often it has happened; newer controllers write series instead.
  firstTimestamp: time | When it first happened; newer controllers write eventTime instead.
  lastTimestamp: time | When it last happened; newer controllers write series instead.
  eventTime: time | When it first happened, as newer controllers write it.
  series: object | Its repeats, as newer controllers write them; absent until the second time.
  series.count: int32 | How often it had happened when the series was last written.
  series.lastObservedTime: time | The latest of those times.
  source: object | Who reported it, as older controllers write it.
  source.component: string | Name of the controller, such as kubelet.
  source.host: string | Name of the node that the controller runs on.
  reportingComponent: string | Name of the controller that reported it.
  reportingInstance: string | Which running copy of that controller it was.
