//! A bar on standard error, if that is a terminal and the work takes long.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use rayon::prelude::*;

/// Quick work shows no bar.
const DELAY: Duration = Duration::from_millis(300);

/// Only the outermost job has a bar: a folder, not each of its files.
static IS_TRACKING: AtomicBool = AtomicBool::new(false);
/// The job that is tracked, until its bar is hidden.
static CURRENT: Mutex<Option<Job>> = Mutex::new(None);

#[derive(Debug)]
struct Job {
    start: Instant,
    bar: Option<ProgressBar>,
}

fn current_job() -> MutexGuard<'static, Option<Job>> {
    CURRENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work`, which is given a function to call with the steps done and the steps in all.
pub fn track<T>(work: impl FnOnce(fn(usize, usize)) -> T) -> T {
    if IS_TRACKING.swap(true, Ordering::Relaxed) {
        return work(|_, _| {});
    }
    *current_job() = Some(Job { start: Instant::now(), bar: None });
    let outcome = work(advance);
    hide();
    IS_TRACKING.store(false, Ordering::Relaxed);
    outcome
}

/// The result of `work` for each item, on all threads. Within another job, it starts that one's bar again.
pub fn map<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    let done = AtomicUsize::new(0);
    track(|_| {
        // A message may have taken the bar away.
        current_job().get_or_insert(Job { start: Instant::now(), bar: None });
        // Files differ greatly in size, so each is a task of its own.
        let tasks = items.par_iter().with_max_len(1);
        let results = tasks.map(|item| {
            let result = work(item);
            advance(done.fetch_add(1, Ordering::Relaxed) + 1, items.len());
            result
        });
        results.collect()
    })
}

fn advance(done: usize, all: usize) {
    let mut current = current_job();
    let Some(job) = current.as_mut() else { return };
    if job.start.elapsed() > DELAY {
        let bar = job.bar.get_or_insert_with(|| ProgressBar::new(all as u64));
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    }
}

/// Takes the bar away for the rest of its job, so that text can be printed.
pub fn hide() {
    if let Some(Job { bar: Some(bar), .. }) = current_job().take() {
        bar.finish_and_clear();
    }
}
