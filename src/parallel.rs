//! Work on the caller's rayon pool, or on this thread without the `parallel` feature.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::error::Result;

/// `work` for each index below `count`, in order. Each thread keeps one `State` for all its work.
/// The error is always that of the lowest index, so it does not depend on the number of threads.
pub(crate) fn map<State: Default, T: Send>(
    count: usize,
    work: impl Fn(&mut State, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    // One item starts no pool, so a miner that patches one binary gets no threads.
    if count == 1 {
        return Ok(vec![work(&mut State::default(), 0)?]);
    }
    let next = AtomicUsize::new(0);
    let results: Mutex<Vec<_>> = Mutex::new((0..count).map(|_| None).collect());
    run_workers(count, &|| {
        let mut state = State::default();
        while let Some(index) =
            Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count)
        {
            let result = work(&mut state, index);
            if result.is_err() {
                next.fetch_max(count, Ordering::Relaxed);
            }
            results.lock().unwrap_or_else(PoisonError::into_inner)[index] = Some(result);
        }
    });
    results.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().flatten().collect()
}

#[cfg(feature = "parallel")]
fn run_workers(most: usize, worker: &(dyn Fn() + Sync)) {
    rayon::scope(|scope| {
        (0..rayon::current_num_threads().min(most)).for_each(|_| scope.spawn(|_| worker()))
    });
}

#[cfg(not(feature = "parallel"))]
fn run_workers(_most: usize, worker: &(dyn Fn() + Sync)) {
    worker();
}
