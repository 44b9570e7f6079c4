//! Work on a thread of its own, which never outlives its owner: a driver may not be in use when the program ends.

use std::thread::{Builder, JoinHandle};

#[derive(Debug)]
pub(crate) struct Task<T>(Option<JoinHandle<T>>);

impl<T: Send + 'static> Task<T> {
    pub fn start(name: &str, work: impl FnOnce() -> T + Send + 'static) -> Self {
        Self(Builder::new().name(name.into()).spawn(work).ok())
    }
}

impl<T> Task<T> {
    pub fn is_finished(&self) -> bool {
        self.0.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Waits for its result. There is none the second time, or if the system had no thread to spare.
    pub fn finish(&mut self) -> Option<T> {
        self.0.take()?.join().ok()
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.finish();
    }
}
