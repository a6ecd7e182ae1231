//! The runs of instructions that differ between two versions of a function.
//!
//! This assumes that code of the same length was changed in place, and compares it place by place.
//! In code of another length, all from the first change to the last is one run. It guarantees that
//! every instruction that differs is in a run, and that its time is linear. It does not look for the
//! shortest list of changes.

use crate::error::Result;
use crate::isa::Instruction;
use crate::program::Kernel;

/// How many instructions a run has in each version.
#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    old: usize,
    new: usize,
}

/// Each run of old instructions, with those that take its place.
pub(super) fn changed(
    old: Kernel<'_>,
    new: Kernel<'_>,
) -> Result<Vec<(Vec<Instruction>, Vec<Instruction>)>> {
    let is_in_place = old.code().len() == new.code().len();
    let all_old: Vec<_> = old.instructions()?.collect();
    let all_new: Vec<_> = new.instructions()?.collect();
    let mut old = &all_old[..];
    let mut new = &all_new[..];
    let mut changes = Vec::new();
    loop {
        let same = count_same(old.iter(), new.iter());
        old = &old[same..];
        new = &new[same..];
        if old.is_empty() && new.is_empty() {
            return Ok(changes);
        }
        let run =
            if is_in_place { up_to_common_boundary(old, new) } else { up_to_common_end(old, new) };
        changes.push((old[..run.old].to_vec(), new[..run.new].to_vec()));
        old = &old[run.old..];
        new = &new[run.new..];
    }
}

/// How many instructions the two yield alike, before the first that differ.
fn count_same<'a>(
    old: impl Iterator<Item = &'a Instruction>,
    new: impl Iterator<Item = &'a Instruction>,
) -> usize {
    old.zip(new).take_while(|(old, new)| is_same(old, new)).count()
}

fn is_same(old: &Instruction, new: &Instruction) -> bool {
    if old.decoded == new.decoded {
        return true;
    }
    // Equal words may mean something else on another GPU, or read another TeraScale literal.
    old.words().eq(new.words()) && old.to_string() == new.to_string()
}

fn up_to_common_end(old: &[Instruction], new: &[Instruction]) -> Counts {
    let same = count_same(old.iter().rev(), new.iter().rev());
    Counts { old: old.len() - same, new: new.len() - same }
}

/// How many instructions of each version pass before both are at the same offset again.
fn up_to_common_boundary(old: &[Instruction], new: &[Instruction]) -> Counts {
    let mut counts = Counts::default();
    let mut old_bytes = 0;
    let mut new_bytes = 0;
    loop {
        let is_olds_turn = old_bytes <= new_bytes || counts.new == new.len();
        if is_olds_turn && let Some(instruction) = old.get(counts.old) {
            counts.old += 1;
            old_bytes += instruction.size();
        } else if let Some(instruction) = new.get(counts.new) {
            counts.new += 1;
            new_bytes += instruction.size();
        } else {
            return counts;
        }
        if old_bytes == new_bytes {
            return counts;
        }
    }
}
