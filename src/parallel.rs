//! Work on the caller's rayon pool, or on this thread without the `parallel` feature.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::error::Result;

/// Runs `work` for each index below `count`, and gives the results in order. Each thread keeps one
/// `State` for all its work.
///
/// Threads take the indexes in rising order, and a failure stops them from taking more. So every
/// index below one that failed has run, and the error is always that of the lowest index, whatever
/// the number of threads.
pub(crate) fn map<State: Default, T: Send>(
    count: usize,
    work: impl Fn(&mut State, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    // One item starts no pool, so a miner that patches one binary gets no threads.
    if count == 1 {
        return Ok(vec![work(&mut State::default(), 0)?]);
    }
    let next_index = AtomicUsize::new(0);
    let slots: Vec<Option<Result<T>>> = (0..count).map(|_| None).collect();
    let slots = Mutex::new(slots);
    run_workers(count, &|| {
        let mut state = State::default();
        loop {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            if index >= count {
                break;
            }
            let result = work(&mut state, index);
            if result.is_err() {
                next_index.fetch_max(count, Ordering::Relaxed);
            }
            slots.lock().unwrap_or_else(PoisonError::into_inner)[index] = Some(result);
        }
    });
    // A slot is empty only after one that holds an error, where collecting stops.
    let slots = slots.into_inner().unwrap_or_else(PoisonError::into_inner);
    slots.into_iter().flatten().collect()
}

/// The result of `work` for each item, in order.
#[cfg(feature = "install")]
pub(crate) fn map_all<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    map(items.len(), |(), index| Ok(work(&items[index]))).unwrap_or_default()
}

/// How many threads [`map`] would use.
#[cfg(feature = "emulator")]
pub(crate) fn threads() -> usize {
    cfg_select! {
        feature = "parallel" => rayon::current_num_threads(),
        _ => 1,
    }
}

#[cfg(feature = "parallel")]
fn run_workers(most: usize, worker: &(dyn Fn() + Sync)) {
    let workers = rayon::current_num_threads().min(most);
    rayon::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|_| worker());
        }
    });
}

#[cfg(not(feature = "parallel"))]
fn run_workers(_most: usize, worker: &(dyn Fn() + Sync)) {
    worker();
}
