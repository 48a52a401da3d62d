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
        self.mutex(key).lock_owned().await
    }

    fn mutex(&self, key: K) -> Arc<tokio::sync::Mutex<()>> {
        let mut mutexes = locked(&self.0);
        if mutexes.len() == mutexes.capacity() {
            mutexes.retain(|_, mutex| mutex.strong_count() > 0);
        }
        let entry = mutexes.entry(key).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let mutex = Arc::default();
            *entry = Arc::downgrade(&mutex);
            mutex
        })
    }
}
