//! A bar on standard error, if that is a terminal and the work takes long.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

/// Quick work shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);

/// Only the outermost job has a bar: a folder, not each of its files.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static SHOWN: Mutex<Option<Job>> = Mutex::new(None);

#[derive(Debug)]
struct Job {
    start: Instant,
    bar: Option<ProgressBar>,
}

fn shown() -> MutexGuard<'static, Option<Job>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work`, which is given a function to call with the steps done and the steps in all.
pub fn track<T>(work: impl FnOnce(fn(usize, usize)) -> T) -> T {
    if IS_TAKEN.swap(true, Ordering::Relaxed) {
        return work(|_, _| {});
    }
    *shown() = Some(Job { start: Instant::now(), bar: None });
    let outcome = work(advance);
    hide();
    IS_TAKEN.store(false, Ordering::Relaxed);
    outcome
}

fn advance(done: usize, all: usize) {
    if let Some(job) = shown().as_mut().filter(|job| job.start.elapsed() > PATIENCE) {
        job.bar.get_or_insert_with(|| ProgressBar::new(all as u64)).set_position(done as u64);
    }
}

/// Takes the bar away for the rest of its job, so that text can be printed.
pub fn hide() {
    if let Some(Job { bar: Some(bar), .. }) = shown().take() {
        bar.finish_and_clear();
    }
}
