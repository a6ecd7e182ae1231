//! The first instructions of the table's hazards that a second one may still follow too closely.

use super::carried::{Carried, Entry};
use super::comparisons::Outcomes;
use super::conflict::{Cause, Conflict, Gap};
use super::hazard::{Course, Distance, Hazard, Opcode, Pair, Remedy};
use super::kinds::Kinds;
use super::processor::Processor;
use super::profile::Profile;
use super::span::{Files, Span};
use super::touch::{Operands, Roles};

/// The most wait states that a distance by opcodes needs after anything but an MFMA.
const LONGEST_OTHER_WAIT: u8 = 3;
/// How many VALUs may lie between the two results of `Course::AcrossExecWrite`.
const MOST_BETWEEN_RESULTS: u8 = 2;
const WRITTEN_VGPRS: Operands = Operands { files: Files::VGPR, roles: Roles::WRITTEN };
const WRITTEN_EXEC: Operands = Operands { files: Files::EXEC, roles: Roles::WRITTEN };

/// How far a hazard has got along its [`Course`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Started,
    /// What its course asks for has come between, once.
    Armed,
    /// `Course::AcrossExecWrite` has met its second result, which is in these registers.
    Paired(Span),
}

/// One operand of a first instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct First {
    /// The place of its hazard among those of the processor.
    number: u8,
    /// Those registers of `operand` that no later instruction has taken over.
    span: Span,
    operand: Span,
    stage: Stage,
    /// At this age it is over.
    reach: u8,
    /// It is the default unless the distance depends on it.
    opcode: Opcode,
}

impl First {
    pub fn crosses_calls(&self, processor: &Processor) -> bool {
        processor.hazards[usize::from(self.number)].crosses_calls()
    }

    /// Whether `later` may be what has become of it.
    pub fn may_become(&self, later: &Self) -> bool {
        self.number == later.number && self.operand == later.operand && self.opcode == later.opcode
    }
}

/// A conflict, and what is needed to choose its remedy.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clash {
    pub conflict: Conflict,
    pub remedy: Remedy,
    /// How many VALUs have certainly started since the first instruction, and finish after it.
    pub later_valus: u8,
}

pub(super) type Pending = Carried<First>;

impl Pending {
    /// Adds to `clashes` each that the instruction at `position` has as the second.
    #[inline]
    pub fn find_clashes(
        &self,
        processor: &Processor,
        second: &Profile,
        position: usize,
        clashes: &mut Vec<Clash>,
    ) {
        for entry in &self.0 {
            if second.second_of >> entry.what.number & 1 == 0 {
                continue;
            }
            let hazard = processor.hazards[usize::from(entry.what.number)];
            let is_related = hazard.second.operands == Operands::NONE
                || second.touches.overlap(hazard.second.operands, entry.what.span);
            if is_related && let Some(gap) = entry.gap_to(second, hazard, processor) {
                clashes.push(entry.clash(hazard, position, gap));
            }
        }
    }

    /// Adds a clash for each that outlasts the instruction at `position`, which leaves the function.
    pub fn find_clashes_at_exit(
        &self,
        processor: &Processor,
        position: usize,
        clashes: &mut Vec<Clash>,
    ) {
        for entry in &self.0 {
            let hazard = processor.hazards[usize::from(entry.what.number)];
            let gap = match hazard.remedy {
                _ if !hazard.crosses_calls() => continue,
                Remedy::Nops if entry.age + 1 >= entry.what.reach => continue,
                Remedy::Nops => Gap::WaitStates { found: entry.age + 1, needed: entry.what.reach },
                _ => Gap::NoRemedy,
            };
            let mut clash = entry.clash(hazard, position, gap);
            clash.conflict.is_at_exit = true;
            clashes.push(clash);
        }
    }

    /// Changes the state into the one after an instruction. It starts the hazards of `starting`.
    #[inline]
    pub fn step(
        &mut self,
        processor: &Processor,
        profile: &Profile,
        position: usize,
        mut starting: u32,
    ) {
        let mut spawned = Vec::new();
        self.0.retain_mut(|entry| {
            let hazard = processor.hazards[usize::from(entry.what.number)];
            !profile.is(hazard.ended_by)
                && entry.follow_course(hazard, profile, &mut spawned)
                && entry.grow_older(hazard, profile)
        });
        for entry in spawned {
            self.add(entry);
        }
        while starting != 0 {
            let number = starting.trailing_zeros() as u8;
            starting &= starting - 1;
            self.start_hazard(processor.hazards[usize::from(number)], number, profile, position);
        }
    }

    #[inline]
    fn start_hazard(&mut self, hazard: &Hazard, number: u8, profile: &Profile, position: usize) {
        let mut opcode = Opcode::default();
        let reach = match hazard.distance {
            Distance::WaitStates(count) | Distance::Valus(count) => count,
            Distance::Unbounded => u8::MAX,
            Distance::ByOpcodes(_) => {
                opcode = profile.opcode;
                if profile.is(Kinds::MFMA) {
                    opcode.timing.longest_wait()
                } else {
                    LONGEST_OTHER_WAIT
                }
            }
        };
        let is_spoilt = hazard.course == Course::CountedByField && profile.is(Kinds::TRANS);
        let stage = if is_spoilt { Stage::Armed } else { Stage::Started };
        let first = First { number, span: Span::NONE, operand: Span::NONE, stage, reach, opcode };
        if hazard.second.operands == Operands::NONE {
            return self.start(first, position, Outcomes::NONE);
        }
        for touch in profile.touches.picked(hazard.first.operands) {
            if hazard.course == Course::LatestCounts {
                self.take_over(number, touch.span);
            }
            self.start(
                First { span: touch.span, operand: touch.span, ..first },
                position,
                Outcomes::NONE,
            );
        }
    }

    /// Takes some registers away from the earlier instructions of one hazard.
    fn take_over(&mut self, number: u8, taken: Span) {
        let mut split_off = Vec::new();
        self.0.retain_mut(|entry| {
            entry.what.number != number || entry.give_up(taken, &mut split_off)
        });
        self.0.append(&mut split_off);
    }
}

impl Entry<First> {
    fn clash(&self, hazard: &'static Hazard, position: usize, gap: Gap) -> Clash {
        let mut conflict = Conflict::new(Cause::Hazard(&hazard.about), Some(self.origin), position);
        conflict.gap = gap;
        conflict.register = self.what.operand.first;
        Clash { conflict, remedy: hazard.remedy, later_valus: self.later_valus() }
    }

    fn later_valus(&self) -> u8 {
        if self.what.stage == Stage::Started { self.age } else { 0 }
    }

    /// What it lacks before `second`, which has one of its registers. `None` if it lacks nothing.
    fn gap_to(&self, second: &Profile, hazard: &Hazard, processor: &Processor) -> Option<Gap> {
        let is_ready = match (hazard.course, self.what.stage) {
            (Course::Through(_), stage) => stage == Stage::Armed,
            (Course::CountedByField, _) => second.valu_wait > self.later_valus(),
            (Course::AcrossExecWrite, Stage::Paired(other)) => {
                reads_apart(second, hazard.second.operands, self.what.span, other)
            }
            (Course::AcrossExecWrite, _) => false,
            _ => true,
        };
        let needed = match hazard.distance {
            _ if !is_ready => return None,
            Distance::Valus(_) | Distance::Unbounded => return Some(Gap::NoRemedy),
            Distance::WaitStates(needed) => needed,
            Distance::ByOpcodes(needed_by) => {
                self.most_needed(second, hazard, processor, needed_by)
            }
        };
        if self.age < needed { Some(Gap::WaitStates { found: self.age, needed }) } else { None }
    }

    fn most_needed(
        &self,
        second: &Profile,
        hazard: &Hazard,
        processor: &Processor,
        needed_by: fn(&Pair) -> u8,
    ) -> u8 {
        let mut most = 0;
        for touch in second.touches.picked(hazard.second.operands) {
            if touch.span.overlaps(self.what.span) {
                most = most.max(needed_by(&Pair {
                    cdna: processor.cdna,
                    first: self.what.opcode,
                    operand: self.what.operand,
                    second: second.opcode,
                    second_kinds: second.kinds,
                    touch,
                }));
            }
        }
        most
    }

    /// Returns whether it is still within its reach.
    #[inline]
    fn grow_older(&mut self, hazard: &Hazard, profile: &Profile) -> bool {
        let step = match hazard.distance {
            Distance::WaitStates(_) | Distance::ByOpcodes(_) => profile.wait_states,
            Distance::Valus(_) => profile.is(Kinds::VALU).into(),
            Distance::Unbounded => 0,
        };
        self.age = self.age.saturating_add(step);
        self.age < self.what.reach
    }

    /// Returns whether it goes on. What branches off from it is added to `spawned`.
    #[inline]
    fn follow_course(
        &mut self,
        hazard: &Hazard,
        profile: &Profile,
        spawned: &mut Vec<Self>,
    ) -> bool {
        let arms = match hazard.course {
            Course::Plain | Course::LatestCounts => false,
            Course::Through(kinds) => profile.is(kinds),
            Course::CountedByField => profile.is(Kinds::TRANS),
            Course::TwoTranscendentals
                if profile.is(Kinds::TRANS) && self.what.stage == Stage::Armed =>
            {
                return false;
            }
            Course::TwoTranscendentals => profile.is(Kinds::TRANS),
            Course::UntilWritten => {
                let mut written = profile.touches.all().iter().filter(|touch| touch.is_written());
                return written.all(|touch| self.give_up(touch.span, spawned));
            }
            Course::AcrossExecWrite => return self.cross_exec_write(profile, spawned),
        };
        if arms {
            self.what.stage = Stage::Armed;
        }
        true
    }

    fn cross_exec_write(&mut self, profile: &Profile, spawned: &mut Vec<Self>) -> bool {
        let First { span, stage, .. } = self.what;
        let overwrites = |span| profile.touches.overlap(WRITTEN_VGPRS, span);
        if overwrites(span) {
            return false;
        }
        match stage {
            Stage::Paired(other) => return !overwrites(other),
            _ if self.age > MOST_BETWEEN_RESULTS => return false,
            Stage::Started => {
                if profile.is(Kinds::SALU) && profile.touches.picked(WRITTEN_EXEC).next().is_some()
                {
                    self.what.stage = Stage::Armed;
                }
            }
            Stage::Armed => {
                for result in profile.touches.picked(WRITTEN_VGPRS) {
                    let what = First { stage: Stage::Paired(result.span), ..self.what };
                    spawned.push(Self { what, age: 0, ..*self });
                }
            }
        }
        true
    }

    /// Removes some registers from its span, and returns whether any is left. If that leaves two parts,
    /// the second is added to `split_off`.
    #[inline]
    fn give_up(&mut self, taken: Span, split_off: &mut Vec<Self>) -> bool {
        if !self.what.span.overlaps(taken) {
            return true;
        }
        let mut parts = self.what.span.without(taken).into_iter().flatten();
        let Some(kept) = parts.next() else { return false };
        split_off.extend(parts.map(|span| Self { what: First { span, ..self.what }, ..*self }));
        self.what.span = kept;
        true
    }
}

/// Whether one operand has registers of `earlier` and none of `later`, and another has some of `later`.
fn reads_apart(second: &Profile, operands: Operands, earlier: Span, later: Span) -> bool {
    let mut sources = second.touches.picked(operands);
    second.touches.overlap(operands, later)
        && sources.any(|source| source.span.overlaps(earlier) && !source.span.overlaps(later))
}
