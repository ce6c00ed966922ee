fields:
  name: string | The object's name, unique for its kind within its namespace.
  generateName: string | The prefix from which the API server made up the name.
  namespace: string | The object's namespace; absent for a cluster-scoped kind.
  uid: string | Identifies one life of the object. Recreating it under the same name gives a new one.
  resourceVersion: string | Opaque mark of the last write, meaningful only within one source.
  generation: int64 | Counts changes to what is asked of the object.
  creationTimestamp: time | When the API server created the object. A move or restore starts it anew.
  deletionTimestamp: time | Set once deletion is asked for, while finalizers or a grace period keep the object.
  deletionGracePeriodSeconds: int64 | Seconds that the object was given to shut down when its deletion was asked for.
  labels: map of string | Keys and values that selectors match.
  annotations: map of string | Notes left by tools and people. Those that copy the spec are dropped, and those known to hold secrets are redacted.
  finalizers: list of string | Clean-ups that must finish before the object can go.
  ownerReferences: list of object | The objects that this one belongs to. It is garbage-collected when all are gone.
  ownerReferences.apiVersion: string | API group and version of the owner.
  ownerReferences.kind: string | Kind of the owner.
  ownerReferences.name: string | Name of the owner, which is in the same namespace or cluster-scoped.
  ownerReferences.uid: string | UID of the owner.
  ownerReferences.controller: boolean | Whether this is the one owner that manages the object.
  ownerReferences.blockOwnerDeletion: boolean | Whether a foreground deletion of the owner waits for this object.
  selfLink: string | The object's API path; only old Kubernetes releases set it.
