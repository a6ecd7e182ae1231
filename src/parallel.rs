//! Work on the caller's rayon pool, or on this thread without the `parallel` feature.

use std::sync::atomic::{AtomicUsize, Ordering};

#[cfg(feature = "parallel")]
use rayon::prelude::*;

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
    let worker = |_| {
        let (mut state, mut results) = (State::default(), Vec::new());
        while let Some(index) =
            Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count)
        {
            let result = work(&mut state, index);
            if result.is_err() {
                next.fetch_max(count, Ordering::Relaxed);
            }
            results.push((index, result));
        }
        results
    };
    #[cfg(feature = "parallel")]
    let mut results: Vec<_> = (0..rayon::current_num_threads().min(count))
        .into_par_iter()
        .flat_map_iter(worker)
        .collect();
    #[cfg(not(feature = "parallel"))]
    let mut results = worker(0);
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
