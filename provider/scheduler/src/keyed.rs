//! A fair lock for each key, which exists only while someone holds it or waits for it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Locks a mutex even after a panic under it: one failed request must not fail those after it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub type KeyedLock = tokio::sync::OwnedMutexGuard<()>;

pub struct KeyedLocks<K>(Mutex<HashMap<K, Weak<tokio::sync::Mutex<()>>>>);

impl<K> Default for KeyedLocks<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash> KeyedLocks<K> {
    pub async fn lock(&self, key: K) -> KeyedLock {
        shared_entry(&self.0, key, tokio::sync::Mutex::default).lock_owned().await
    }
}

/// The value that all current users of a key share. Entries that nobody uses go when the map would grow.
pub(crate) fn shared_entry<K: Eq + Hash, V>(
    map: &Mutex<HashMap<K, Weak<V>>>,
    key: K,
    new: impl FnOnce() -> V,
) -> Arc<V> {
    let mut map = locked(map);
    if map.len() == map.capacity() {
        map.retain(|_, value| value.strong_count() > 0);
    }
    let entry = map.entry(key).or_default();
    entry.upgrade().unwrap_or_else(|| {
        let value = Arc::new(new());
        *entry = Arc::downgrade(&value);
        value
    })
}
