//! Reading and writing a cluster's objects, as its administrator.

use std::collections::{HashMap, HashSet};
use std::sync::{MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Cluster;
use super::etcd::BATCH_KEYS;
use crate::eventually;
use crate::fleet::{Managers, uid_of};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

#[derive(Default)]
pub(super) struct Known {
    /// By `apiVersion` and `kind`.
    resources: HashMap<(String, String), Resource>,
    /// The uids that the server gave to objects that came with one of their own.
    uids: HashMap<String, Value>,
}

#[derive(Clone)]
struct Resource {
    plural: String,
    has_status: bool,
}

impl Cluster {
    /// Creates or replaces CRDs, and waits until each is served.
    pub fn install_crds(&self, crds: &[Value]) -> Result<()> {
        for crd in crds {
            let path = format!("{CRDS}/{}", text(crd, "/metadata/name")?);
            let (mut crd, existing) = (crd.clone(), self.admin.get(&path)?);
            if existing.status == 404 {
                self.request("POST", CRDS, Some(&crd))?;
            } else {
                crd["metadata"]["resourceVersion"] = existing.json()?["metadata"]["resourceVersion"].take();
                self.request("PUT", &path, Some(&crd))?;
            }
        }
        self.forget_resources();
        for crd in crds {
            for version in crd["spec"]["versions"].as_array().into_iter().flatten().filter(|it| it["served"] == true) {
                let api_version = format!("{}/{}", text(crd, "/spec/group")?, text(version, "/name")?);
                let kind = json!({"apiVersion": api_version, "kind": crd["spec"]["names"]["kind"]});
                eventually(|| self.request("GET", &format!("{}?limit=1", self.collection_path(&kind)?), None))?;
            }
        }
        Ok(())
    }

    /// Deletes the CRD called `PLURAL.GROUP` with its objects, and waits until it is gone.
    pub fn remove_crd(&self, name: &str) -> Result<()> {
        let path = format!("{CRDS}/{name}");
        self.request("DELETE", &path, None)?;
        eventually(|| {
            ensure!(self.admin.get(&path)?.status == 404, "the CRD {name} is still there");
            Ok(())
        })
    }

    /// A request that must succeed. For any other, see [`Self::as_user`].
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        self.admin.send(method, path, body)?.success().with_context(|| format!("{method} {path}"))?.json()
    }

    /// Creates an object with its namespace and its status, and returns it as stored. The server picks the uid, and
    /// later owner references and Events that have the uid that the object came with are pointed at that one.
    pub fn create(&self, object: &Value) -> Result<Value> {
        self.create_as(object, None)
    }

    fn create_as(&self, object: &Value, managers: Option<Managers>) -> Result<Value> {
        let path = with_manager(self.collection_path(object)?, managers.map(|managers| managers.spec));
        let mut wanted = self.with_real_uids(object);
        let metadata = wanted["metadata"].as_object_mut().context("the object has no metadata")?;
        metadata.remove("resourceVersion");
        let own_uid = metadata.remove("uid");
        let mut reply = self.admin.send("POST", &path, Some(&wanted))?;
        if let (404, Some(namespace)) = (reply.status, object["metadata"]["namespace"].as_str()) {
            self.create_namespace(namespace)?;
            reply = self.admin.send("POST", &path, Some(&wanted))?;
        }
        let stored = reply.success().with_context(|| format!("POST {path}"))?.json()?;
        if let Some(Value::String(own_uid)) = own_uid {
            self.known().uids.insert(own_uid, stored["metadata"]["uid"].clone());
        }
        self.replace_status(stored, object, managers)
    }

    /// Does nothing if the namespace exists.
    pub fn create_namespace(&self, name: &str) -> Result<()> {
        let reply = self.admin.send("POST", "/api/v1/namespaces", Some(&json!({"metadata": {"name": name}})))?;
        if reply.status == 409 { Ok(()) } else { reply.success().map(drop) }
    }

    /// Creates the object, or replaces all of it, status included.
    pub fn apply(&self, object: &Value) -> Result<Value> {
        self.apply_as(object, None)
    }

    /// Like [`Self::apply`], under the names of these field managers. The server records none for an object that was
    /// prefilled without `managedFields`.
    pub fn apply_as(&self, object: &Value, managers: Option<Managers>) -> Result<Value> {
        let path = self.path(object)?;
        let existing = self.admin.get(&path)?;
        if existing.status == 404 {
            return self.create_as(object, managers);
        }
        let (mut existing, mut wanted) = (existing.success()?.json()?, self.with_real_uids(object));
        for field in ["uid", "resourceVersion"] {
            wanted["metadata"][field] = existing["metadata"][field].take();
        }
        let path = with_manager(path, managers.map(|managers| managers.spec));
        self.replace_status(self.request("PUT", &path, Some(&wanted))?, object, managers)
    }

    /// The stored object with the kind, namespace and name of this one.
    pub fn get(&self, object: &Value) -> Result<Value> {
        self.request("GET", &self.path(object)?, None)
    }

    /// Applies a merge patch.
    pub fn patch(&self, object: &Value, patch: Value) -> Result<Value> {
        self.request("PATCH", &self.path(object)?, Some(&patch))
    }

    /// Merges `status` into the object's own.
    pub fn set_status(&self, object: &Value, status: Value) -> Result<Value> {
        let subresource = if self.resource(object)?.has_status { "/status" } else { "" };
        self.request("PATCH", &(self.path(object)? + subresource), Some(&json!({"status": status})))
    }

    pub fn delete(&self, object: &Value) -> Result<()> {
        self.request("DELETE", &self.path(object)?, None).map(drop)
    }

    /// Writes Events and objects of installed CRDs, and their namespaces, straight into etcd. This is far quicker than
    /// creating them, and keeps their uids and creation times, but validates nothing. The API server may be stopped.
    pub fn prefill(&self, objects: impl IntoIterator<Item = Value>) -> Result<()> {
        self.write_to_etcd(1, objects)
    }

    /// Like [`Self::prefill`] and quicker still, but many objects share a resource version, as they never do in
    /// Kubernetes. A watch that breaks off among them resumes past the rest, so it suits objects that a list will find.
    pub fn prefill_in_bulk(&self, objects: impl IntoIterator<Item = Value>) -> Result<()> {
        self.write_to_etcd(BATCH_KEYS, objects)
    }

    fn write_to_etcd(&self, batch_keys: usize, objects: impl IntoIterator<Item = Value>) -> Result<()> {
        let mut namespaces = HashSet::new();
        self.etcd.put_all(
            batch_keys,
            objects.into_iter().map(|object| {
                let plural = self.resource(&object)?.plural;
                let mut key = match text(&object, "/apiVersion")?.split_once('/') {
                    Some((group, _)) => format!("/registry/{group}/{plural}/"),
                    None => format!("/registry/{plural}/"),
                };
                if let Some(namespace) = object["metadata"]["namespace"].as_str() {
                    namespaces.insert(namespace.to_string());
                    key = format!("{key}{namespace}/");
                }
                Ok((key + text(&object, "/metadata/name")?, serde_json::to_vec(&object)?))
            }),
        )?;
        for existing in self.etcd.names_in("/registry/namespaces")? {
            namespaces.remove(&existing);
        }
        let now = Timestamp::from_second(Timestamp::now().as_second())?;
        self.etcd.put_all(
            batch_keys,
            namespaces.into_iter().map(|name| {
                let metadata = json!({"name": name, "uid": uid_of(&name), "creationTimestamp": now});
                let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
                Ok((format!("/registry/namespaces/{name}"), serde_json::to_vec(&namespace)?))
            }),
        )
    }

    /// The URL path of an object.
    pub fn path(&self, object: &Value) -> Result<String> {
        Ok(format!("{}/{}", self.collection_path(object)?, text(object, "/metadata/name")?))
    }

    /// The URL path of the objects of its kind in its namespace, or in all if it names none.
    pub fn collection_path(&self, object: &Value) -> Result<String> {
        let namespace = object["metadata"]["namespace"].as_str();
        let scope = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        Ok(format!("{}{scope}/{}", group_path(text(object, "/apiVersion")?), self.resource(object)?.plural))
    }

    pub(super) fn forget_resources(&self) {
        self.known().resources.clear();
    }

    fn resource(&self, object: &Value) -> Result<Resource> {
        let (api_version, kind) = (text(object, "/apiVersion")?, text(object, "/kind")?);
        let key = (api_version.to_string(), kind.to_string());
        if let Some(resource) = self.known().resources.get(&key) {
            return Ok(resource.clone());
        }
        let discovered = self.request("GET", &group_path(api_version), None)?;
        let entries = discovered["resources"].as_array().into_iter().flatten().filter(|entry| entry["kind"] == kind);
        let names: Vec<&str> = entries.filter_map(|entry| entry["name"].as_str()).collect();
        let plural = names.iter().find(|name| !name.contains('/'));
        let plural = plural.with_context(|| format!("the cluster has no {kind} in {api_version}; install its CRD"))?;
        let resource =
            Resource { plural: plural.to_string(), has_status: names.contains(&&*format!("{plural}/status")) };
        self.known().resources.insert(key, resource.clone());
        Ok(resource)
    }

    fn replace_status(&self, mut stored: Value, wanted: &Value, managers: Option<Managers>) -> Result<Value> {
        if wanted["status"].is_null() || stored["status"] == wanted["status"] || !self.resource(wanted)?.has_status {
            return Ok(stored);
        }
        stored["status"] = wanted["status"].clone();
        let path = with_manager(format!("{}/status", self.path(&stored)?), managers.map(|managers| managers.status));
        self.request("PUT", &path, Some(&stored))
    }

    fn with_real_uids(&self, object: &Value) -> Value {
        let (mut object, known) = (object.clone(), self.known());
        let correct = |reference: &mut Value| {
            if let Some(uid) = reference["uid"].as_str().and_then(|uid| known.uids.get(uid)) {
                reference["uid"] = uid.clone();
            }
        };
        if let Some(Value::Array(owners)) = object.pointer_mut("/metadata/ownerReferences") {
            owners.iter_mut().for_each(correct);
        }
        if let Some(involved) = object.get_mut("involvedObject") {
            correct(involved);
        }
        object
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn with_manager(path: String, manager: Option<&str>) -> String {
    match manager {
        Some(manager) => format!("{path}?fieldManager={manager}"),
        None => path,
    }
}

fn group_path(api_version: &str) -> String {
    if api_version.contains('/') { format!("/apis/{api_version}") } else { format!("/api/{api_version}") }
}

fn text<'a>(object: &'a Value, pointer: &str) -> Result<&'a str> {
    object.pointer(pointer).and_then(Value::as_str).with_context(|| format!("the object has no {pointer}"))
}
