//! A live copy of every object of one kind.
//!
//! Unlike kube's reflector, it shows this process's own writes at once, so that a controller never
//! decides on a view that is older than its last decision. It also keeps objects that do not parse
//! apart from the rest.

use std::{collections::BTreeMap, fmt, fmt::Debug, sync::Arc};

use futures::StreamExt;
use kube::{
    Api, Resource, ResourceExt,
    api::ObjectMeta,
    core::{DeserializeGuard, error_boundary::InvalidObject},
    runtime::{WatchStreamExt, watcher},
};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::model::{ImageRef, Name};

/// What the mirror and the writer need of a resource type.
pub trait Kind:
    Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static
{
}
impl<K: Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static>
    Kind for K
{
}

/// An object's namespace and name. The namespace of a cluster-wide object is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: impl ToString, name: impl ToString) -> Self {
        Self { namespace: namespace.to_string(), name: name.to_string() }
    }

    pub fn global(name: impl ToString) -> Self {
        Self::new("", name)
    }

    /// The NodeImage that `project` means by `image`.
    pub fn of_image(image: &ImageRef, project: &str) -> Self {
        Self::new(image.namespace.as_ref().map_or(project, Name::as_str), &image.name)
    }

    pub fn of(meta: &ObjectMeta) -> Self {
        Self::new(meta.namespace.as_deref().unwrap_or_default(), meta.name.as_deref().unwrap_or_default())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{}", self.name),
            namespace => write!(f, "{namespace}/{}", self.name),
        }
    }
}

pub type Objects<K> = BTreeMap<Key, Arc<K>>;

/// Rings whenever a mirror that shares it changes. Rings that nobody has heard yet count as one.
#[derive(Clone, Default)]
pub struct Changes(watch::Sender<()>);

impl Changes {
    pub fn ring(&self) {
        self.0.send_replace(());
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.0.subscribe()
    }
}

pub struct Mirror<K> {
    contents: Arc<Mutex<Contents<K>>>,
    changes: Changes,
    _watch: Arc<AbortOnDropHandle<()>>,
}

impl<K> Clone for Mirror<K> {
    fn clone(&self) -> Self {
        Self { contents: self.contents.clone(), changes: self.changes.clone(), _watch: self._watch.clone() }
    }
}

impl<K: Kind> Mirror<K> {
    /// Watches all namespaces. Returns once the first list is in.
    pub async fn all(client: &kube::Client, changes: &Changes) -> Self {
        Self::start(Api::all(client.clone()), changes).await
    }

    pub async fn within(client: &kube::Client, namespace: &str, changes: &Changes) -> Self
    where
        K: Resource<Scope = k8s_openapi::NamespaceResourceScope>,
    {
        Self::start(Api::namespaced(client.clone(), namespace), changes).await
    }

    async fn start(api: Api<DeserializeGuard<K>>, changes: &Changes) -> Self {
        let contents = Arc::new(Mutex::new(Contents::default()));
        let mut heard = changes.subscribe();
        let watch = tokio::spawn({
            let (contents, changes) = (contents.clone(), changes.clone());
            watcher(api, watcher::Config::default()).default_backoff().for_each(move |event| {
                match event {
                    Ok(event) => {
                        contents.lock().observe(event);
                        changes.ring();
                    }
                    Err(error) => tracing::warn!(%error, "cannot watch {}", K::plural(&())),
                }
                async {}
            })
        });
        let mirror =
            Self { contents, changes: changes.clone(), _watch: Arc::new(AbortOnDropHandle::new(watch)) };
        // The mirror holds a sender, so the channel stays open.
        let _ = heard.wait_for(|()| mirror.contents.lock().listed).await;
        mirror
    }

    pub fn get(&self, key: &Key) -> Option<Arc<K>> {
        self.contents.lock().current.parsed.get(key).cloned()
    }

    /// Also true of an object that does not parse.
    pub fn has(&self, key: &Key) -> bool {
        let table = &self.contents.lock().current;
        table.parsed.contains_key(key) || table.malformed.contains_key(key)
    }

    /// A snapshot. Taking one is cheap.
    pub fn objects(&self) -> Arc<Objects<K>> {
        self.contents.lock().current.parsed.clone()
    }

    pub fn malformed(&self) -> Vec<InvalidObject> {
        self.contents.lock().current.malformed.values().cloned().collect()
    }

    /// Takes in the API server's answer to a write.
    pub(super) fn wrote(&self, object: DeserializeGuard<K>) {
        self.contents.lock().wrote(object);
        self.changes.ring();
    }
}

/// Within one resource type, versions are increasing integers.
fn version(meta: &ObjectMeta) -> u128 {
    meta.resource_version.as_deref().and_then(|version| version.parse().ok()).unwrap_or(0)
}

struct Contents<K> {
    current: Table<K>,
    /// The list that is coming in, with the writes made since it began.
    relisting: Option<Table<K>>,
    /// The newest version that the watch has brought. An older answer is no news, or names a deleted object.
    watched: u128,
    listed: bool,
}

impl<K> Default for Contents<K> {
    fn default() -> Self {
        Self { current: Table::default(), relisting: None, watched: 0, listed: false }
    }
}

impl<K: Kind> Contents<K> {
    fn observe(&mut self, event: watcher::Event<DeserializeGuard<K>>) {
        match event {
            watcher::Event::Init => self.relisting = Some(Table::default()),
            watcher::Event::InitApply(object) => self.relisting.get_or_insert_default().put(object),
            watcher::Event::InitDone => {
                self.current = self.relisting.take().unwrap_or_default();
                (self.watched, self.listed) = (0, true);
            }
            watcher::Event::Apply(object) => {
                self.watched = version(object.meta());
                self.current.put(object);
            }
            watcher::Event::Delete(object) => {
                self.watched = version(object.meta());
                self.current.remove_up_to(object.meta());
            }
        }
    }

    fn wrote(&mut self, object: DeserializeGuard<K>) {
        if let Some(relisting) = &mut self.relisting {
            relisting.put(object.clone());
        }
        if version(object.meta()) > self.watched {
            self.current.put(object);
        }
    }
}

struct Table<K> {
    parsed: Arc<Objects<K>>,
    malformed: BTreeMap<Key, InvalidObject>,
}

impl<K> Default for Table<K> {
    fn default() -> Self {
        Self { parsed: Arc::default(), malformed: BTreeMap::new() }
    }
}

impl<K: Kind> Table<K> {
    fn put(&mut self, mut object: DeserializeGuard<K>) {
        object.managed_fields_mut().clear();
        let key = Key::of(object.meta());
        if self.remove_up_to(object.meta()) {
            match object.0 {
                Ok(parsed) => drop(Arc::make_mut(&mut self.parsed).insert(key, Arc::new(parsed))),
                Err(malformed) => drop(self.malformed.insert(key, malformed)),
            }
        }
    }

    /// Removes the object, unless the copy here is newer. Returns whether the place is now free.
    fn remove_up_to(&mut self, meta: &ObjectMeta) -> bool {
        let key = Key::of(meta);
        let held = self.parsed.get(&key).map(|parsed| parsed.meta());
        let held = held.or(self.malformed.get(&key).map(|malformed| &malformed.metadata));
        let is_free = held.is_none_or(|held| version(held) <= version(meta));
        if is_free {
            Arc::make_mut(&mut self.parsed).remove(&key);
            self.malformed.remove(&key);
        }
        is_free
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;
    use watcher::Event::{Apply, Delete, Init, InitApply, InitDone};

    use super::*;

    fn at(version: u32) -> DeserializeGuard<ConfigMap> {
        let metadata = ObjectMeta {
            name: Some("a".into()),
            resource_version: Some(version.to_string()),
            ..Default::default()
        };
        DeserializeGuard(Ok(ConfigMap { metadata, ..Default::default() }))
    }

    fn held(contents: &Contents<ConfigMap>) -> Option<u128> {
        contents.current.parsed.get(&Key::global("a")).map(|object| version(object.meta()))
    }

    #[test]
    fn a_late_event_does_not_undo_our_own_write() {
        let mut contents = Contents::default();
        contents.wrote(at(10));
        contents.observe(Apply(at(9)));
        assert_eq!(held(&contents), Some(10));
    }

    #[test]
    fn a_late_answer_does_not_bring_a_deleted_object_back() {
        let mut contents = Contents::default();
        contents.observe(Delete(at(11)));
        contents.wrote(at(10));
        assert_eq!(held(&contents), None);
    }

    #[test]
    fn a_new_list_drops_what_is_gone_and_keeps_what_we_wrote_meanwhile() {
        let mut contents = Contents::default();
        contents.observe(Init);
        contents.wrote(at(10));
        contents.observe(InitApply(at(9)));
        contents.observe(InitDone);
        assert_eq!(held(&contents), Some(10));
        contents.observe(Init);
        contents.observe(InitDone);
        assert_eq!(held(&contents), None);
    }
}
