//! Locking without poisoning.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No value in this crate is left half changed by a panic, so one does not spoil it for others.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
