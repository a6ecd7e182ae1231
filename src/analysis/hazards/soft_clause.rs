//! The hazard of loads that are replayed, after LLVM's `checkSoftClauseHazards`.
//!
//! Memory instructions of one kind that follow each other directly are a *soft clause*. With xnack on, a
//! page fault may run all of them again. So none may overwrite what one of them reads, and no store may
//! follow a load, which would then see it. Any other instruction between them ends the clause.

use super::conflict::{Cause, Conflict, Gap, Origin};
use super::hazard::About;
use super::kinds::Kinds;
use super::processor::Processor;
use super::profile::{Profile, Profiles};
use super::span::Span;
use crate::target::Family;

pub(super) static ABOUT: About = About {
    name: "xnack-clause",
    relation: "spoils a replay, if xnack is on, of the clause that it shares with",
    source: "checkSoftClauseHazards",
};

/// How many instructions LLVM looks back, in a function without and with accumulation registers.
const LOOK_BACK: u8 = 5;
const LOOK_BACK_WITH_MFMA: u8 = 19;

/// The soft clauses of one function.
#[derive(Clone, Copy, Debug)]
pub(super) struct SoftClauses {
    /// The kinds of instruction that make one.
    members: Kinds,
    look_back: u8,
}

impl SoftClauses {
    pub fn of(processor: &Processor, uses_first_accumulator: bool) -> Self {
        let members = match processor.machine.family {
            _ if !processor.replays_loads => Kinds::NONE,
            Family::Gfx8 | Family::Gfx9 => Kinds::SMEM | Kinds::VMEM,
            _ => Kinds::SMEM,
        };
        let look_back = if uses_first_accumulator { LOOK_BACK_WITH_MFMA } else { LOOK_BACK };
        Self { members, look_back }
    }

    /// How long the clause is after an instruction, if it was `length` before.
    #[inline]
    pub fn length_after(self, profiles: Profiles<'_>, position: usize, length: u8) -> u8 {
        if !profiles.at(position).is(self.members) {
            return 0;
        }
        (self.joined(profiles, position, length) + 1).min(self.look_back)
    }

    /// How many instructions just before the one at `position` are in its clause.
    #[inline]
    fn joined(self, profiles: Profiles<'_>, position: usize, length: u8) -> u8 {
        let own = profiles.at(position);
        let joins = length > 0
            && own.is(self.members)
            && own.is(Kinds::SMEM) == profiles.at(position - 1).is(Kinds::SMEM);
        if joins { length } else { 0 }
    }

    /// The conflict of the instruction at `position` with the clause of `length` before it, if any.
    #[inline]
    pub fn conflict(self, profiles: Profiles<'_>, position: usize, length: u8) -> Option<Conflict> {
        let earlier = position - usize::from(self.joined(profiles, position, length))..position;
        let load =
            earlier.clone().rfind(|&member| results(profiles.at(member)).next().is_some())?;
        let own = profiles.at(position);
        let mut first = None;
        if own.is(Kinds::STORE) || overwrites(own, own) {
            first = Some(load);
        }
        for member in earlier {
            let other = profiles.at(member);
            if overwrites(own, other) || overwrites(other, own) || overwrites(other, other) {
                first = Some(member);
            }
        }
        let first = Some(Origin::Here(first? as u32));
        let gap = Gap::WaitStates { found: 0, needed: 1 };
        Some(Conflict { gap, ..Conflict::new(Cause::Hazard(&ABOUT), first, position) })
    }
}

fn results(profile: &Profile) -> impl Iterator<Item = Span> {
    profile.touches.all().iter().filter(|touch| touch.is_written()).map(|touch| touch.span)
}

fn overwrites(writer: &Profile, reader: &Profile) -> bool {
    let sources = reader.touches.all();
    results(writer)
        .any(|span| sources.iter().any(|touch| touch.is_read() && touch.span.overlaps(span)))
}
