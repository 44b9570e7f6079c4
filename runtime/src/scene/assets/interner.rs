//! One copy of equal things, among a scene and its loaders on other threads.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// It keeps nothing alive. Clones share their entries.
#[derive(Debug)]
pub(crate) struct Interner<K, V>(Arc<Mutex<HashMap<K, Weak<V>>>>);

impl<K: Eq + Hash, V> Interner<K, V> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<K, Weak<V>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.entries().get(key)?.upgrade()
    }

    /// Gives `value`, unless another thread has been quicker with an equal one.
    pub fn insert(&self, key: K, value: V) -> Arc<V> {
        let mut entries = self.entries();
        if entries.len() == entries.capacity() {
            entries.retain(|_, value| value.strong_count() > 0);
        }
        let entry = entries.entry(key).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let value = Arc::new(value);
            *entry = Arc::downgrade(&value);
            value
        })
    }
}

impl<K, V> Clone for Interner<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
