//! The text of `disasm`, and how its work is shared among the threads.
//!
//! Kernels of the usual size are printed in batches, each by one thread. A long kernel is cut into pieces instead.

use std::io::{self, Write};

use amdpatch::{Instructions, Kernel, Labels, Object};
use anyhow::Result;

use crate::output::console::{Stdout, Styles};
use crate::output::in_order::{Draft, Workers};
use crate::output::lines::{Lines, Look};
use crate::output::names::OwnedText;
use crate::output::terascale::{self, is_terascale};

/// About how many bytes of code a thread prints before it takes more.
const JOB_BYTES: usize = 64 << 10;
/// A kernel with more code than this is worth sharing among the threads.
const LONG_KERNEL_BYTES: usize = 4 * JOB_BYTES;

/// Prints the kernels of one object after another.
#[derive(Debug)]
pub struct Listing {
    look: Look,
    workers: Workers<Lines>,
}

impl Listing {
    pub fn new(look: Look) -> Self {
        Self { look, workers: Workers::new(|| Lines::new(look)) }
    }

    /// How many instructions were printed as data.
    pub fn unknown(&self) -> usize {
        self.workers.states().map(|lines| lines.unknown).sum()
    }

    pub fn print(
        &mut self,
        out: &mut Stdout,
        object_index: usize,
        object: &Object<'_>,
        kernels: &[Kernel<'_>],
    ) -> Result<()> {
        let listed = ListedObject { index: object_index, object, look: self.look };
        for group in kernels.chunk_by(|&one, &next| !is_long(one) && !is_long(next)) {
            if let &[kernel] = group
                && is_long(kernel)
                && !is_terascale(&kernel.instructions()?)
            {
                self.print_in_pieces(out, listed, kernel)?;
                continue;
            }
            self.workers.print(out, batches(group).into_iter(), |lines, batch, draft| {
                batch.iter().try_for_each(|&kernel| listed.print_whole(lines, draft, kernel))
            })?;
        }
        Ok(())
    }

    fn print_in_pieces(
        &mut self,
        out: &mut Stdout,
        listed: ListedObject<'_>,
        kernel: Kernel<'_>,
    ) -> Result<()> {
        let mut instructions = listed.instructions(kernel)?;
        listed.print_heading(out, kernel)?;
        let labels = listed.labels(kernel)?;
        let pieces = (0..kernel.code().len()).step_by(JOB_BYTES).map(|start| {
            instructions.skip_to(start);
            (instructions.clone(), start..start + JOB_BYTES)
        });
        self.workers.print(out, pieces, |lines, (instructions, offsets), draft| {
            Ok(lines.print(draft, instructions, offsets, labels.as_ref())?)
        })?;
        Ok(listed.print_end(out)?)
    }
}

fn is_long(kernel: Kernel<'_>) -> bool {
    kernel.code().len() > LONG_KERNEL_BYTES
}

fn batches<'s, 'k>(kernels: &'s [Kernel<'k>]) -> Vec<&'s [Kernel<'k>]> {
    let mut batches = Vec::new();
    let mut first = 0;
    let mut bytes = 0;
    for (index, kernel) in kernels.iter().enumerate() {
        bytes += kernel.code().len();
        if bytes >= JOB_BYTES || index + 1 == kernels.len() {
            batches.push(&kernels[first..=index]);
            first = index + 1;
            bytes = 0;
        }
    }
    batches
}

/// The object whose kernels are being printed.
#[derive(Clone, Copy)]
struct ListedObject<'a> {
    index: usize,
    object: &'a Object<'a>,
    look: Look,
}

impl ListedObject<'_> {
    fn print_whole(
        &self,
        lines: &mut Lines,
        draft: &mut Draft<'_>,
        kernel: Kernel<'_>,
    ) -> Result<()> {
        let instructions = self.instructions(kernel)?;
        self.print_heading(draft, kernel)?;
        if !self.look.is_plain && is_terascale(&instructions) {
            lines.unknown += terascale::print(draft, instructions, self.look.styles)?;
        } else {
            let labels = self.labels(kernel)?;
            lines.print(draft, instructions, 0..kernel.code().len(), labels.as_ref())?;
        }
        Ok(self.print_end(draft)?)
    }

    fn instructions<'k>(&self, kernel: Kernel<'k>) -> amdpatch::Result<Instructions<'k>> {
        // What llvm-objdump misreads would have the wrong effects.
        if self.look.is_plain && !self.look.shows_effects {
            kernel.instructions_like_objdump()
        } else {
            kernel.instructions()
        }
    }

    fn labels(&self, kernel: Kernel<'_>) -> amdpatch::Result<Option<Labels>> {
        if self.look.is_plain { Ok(None) } else { Labels::of(kernel).map(Some) }
    }

    fn print_heading(&self, out: &mut impl Write, kernel: Kernel<'_>) -> io::Result<()> {
        if self.look.is_plain {
            return Ok(());
        }
        let Styles { name, faint, plain, .. } = self.look.styles;
        write!(out, "{faint}; object {}, ", self.index)?;
        if let Some(target) = self.object.target() {
            write!(out, "{target}")?;
        }
        if let Some(demangled) = OwnedText::demangled(kernel.name()) {
            write!(out, ": {}", demangled.text())?;
        }
        writeln!(out, "{plain}\n{name}{}:{plain}", kernel.name())
    }

    fn print_end(&self, out: &mut impl Write) -> io::Result<()> {
        if self.look.is_plain { Ok(()) } else { writeln!(out) }
    }
}
