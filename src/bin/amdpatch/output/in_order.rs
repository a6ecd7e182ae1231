//! Printing on all threads, with the output in order.
//!
//! Each thread takes the next job, and prints it into a buffer of its own. The output goes from each job to the next
//! like a baton: a job writes only while it has the output, and hands it on when it is done. A job that fails drops
//! it instead, which stops all the later ones.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use rayon::prelude::*;

use crate::output::console::Stdout;

/// A job that has the output writes its text when there is this much, while that is still in the CPU's cache.
const USUAL_BYTES: usize = 64 << 10;
/// A job with this much text waits for the output.
const MOST_BYTES: usize = 4 << 20;

/// A `State` and a buffer for each thread, which are kept from one list of jobs to the next.
#[derive(Debug)]
pub struct Workers<State>(Vec<(State, Vec<u8>)>);

impl<State: Send> Workers<State> {
    pub fn new(mut new_state: impl FnMut() -> State) -> Self {
        Self((0..rayon::current_num_threads()).map(|_| (new_state(), Vec::new())).collect())
    }

    pub fn states(&self) -> impl Iterator<Item = &State> {
        self.0.iter().map(|(state, _)| state)
    }

    /// Has `print` print each job. The output and the error are what one thread would give.
    ///
    /// Neither `jobs` nor `print` may use the thread pool, whose threads wait for each other here.
    pub fn print<Job>(
        &mut self,
        out: &mut Stdout,
        jobs: impl ExactSizeIterator<Item = Job> + Send,
        print: impl Fn(&mut State, Job, &mut Draft<'_>) -> Result<()> + Sync,
    ) -> Result<()> {
        let needed = jobs.len().min(self.0.len());
        let (start, first_turn) = channel();
        let _ = start.send(out);
        let queue = Mutex::new(Queue { jobs, next_turn: first_turn });
        let take = || queue.lock().unwrap_or_else(PoisonError::into_inner).take();

        self.0[..needed].par_iter_mut().with_max_len(1).try_for_each(|(state, buffer)| {
            while let Some((job, turn, next)) = take() {
                let mut draft = Draft { text: std::mem::take(buffer), turn, out: None };
                let outcome = print(state, job, &mut draft);
                // Without the output, an earlier job has failed, and has the error to show.
                let Some(out) = draft.out.or_else(|| draft.turn.recv().ok()) else { break };
                out.write_all(&draft.text)?;
                outcome?;
                let _ = next.send(out);
                *buffer = draft.text;
                buffer.clear();
            }
            Ok(())
        })
    }
}

struct Queue<'o, Jobs> {
    jobs: Jobs,
    next_turn: Receiver<&'o mut Stdout>,
}

impl<'o, Jobs: Iterator> Queue<'o, Jobs> {
    /// The next job, where it gets the output from, and where it sends that.
    fn take(&mut self) -> Option<(Jobs::Item, Receiver<&'o mut Stdout>, Sender<&'o mut Stdout>)> {
        let job = self.jobs.next()?;
        let (next, next_turn) = channel();
        Some((job, std::mem::replace(&mut self.next_turn, next_turn), next))
    }
}

/// The text of one job that has not been written yet.
pub struct Draft<'o> {
    pub text: Vec<u8>,
    turn: Receiver<&'o mut Stdout>,
    out: Option<&'o mut Stdout>,
}

impl Draft<'_> {
    /// Says that the text so far will not change, so that it can be written.
    #[inline]
    pub fn settle(&mut self) -> io::Result<()> {
        if self.text.len() < USUAL_BYTES { Ok(()) } else { self.write_if_first() }
    }

    fn write_if_first(&mut self) -> io::Result<()> {
        if self.out.is_none() {
            self.out = if self.text.len() < MOST_BYTES {
                self.turn.try_recv().ok()
            } else {
                Some(self.turn.recv().map_err(io::Error::other)?)
            };
        }
        let Some(out) = &mut self.out else { return Ok(()) };
        let outcome = out.write_all(&self.text);
        self.text.clear();
        outcome
    }
}

impl Write for Draft<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.settle()?;
        self.text.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.settle()
    }
}
