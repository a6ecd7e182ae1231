//! Telling the caller how far a job has come.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Is told the files done and the files in all.
type Observer = dyn Fn(usize, usize) + Send + Sync;

/// Clones share their counts.
#[derive(Clone, Default)]
pub(super) struct Progress {
    observer: Option<Arc<Observer>>,
    done: Arc<AtomicUsize>,
    all: Arc<AtomicUsize>,
}

impl Progress {
    pub fn new(observer: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..Self::default() }
    }

    /// Starts a pass over this many files.
    pub fn start(&self, all: usize) {
        self.all.store(all, Ordering::Relaxed);
        self.done.store(0, Ordering::Relaxed);
    }

    /// Adds files to the pass.
    pub fn extend(&self, files: usize) {
        self.all.fetch_add(files, Ordering::Relaxed);
    }

    pub fn advance(&self, files: usize) {
        let done = self.done.fetch_add(files, Ordering::Relaxed) + files;
        let all = self.all.load(Ordering::Relaxed);
        if let Some(observer) = &self.observer {
            observer(done, all);
        }
    }
}

impl Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").field("done", &self.done).finish_non_exhaustive()
    }
}
