//! What each instruction of a function does to the bits of one lane. An instruction that is not
//! understood makes what it writes unknown.

use std::collections::BTreeMap;
use std::ops::Range;

use super::lane_masks::{
    Assignment, EXEC, FIRST_SPILL, LaneGroup, Logic, Masks, SCRATCH, SLOTS, Slot, Source, Step, VCC,
};
use crate::graph::{Body, Location, copies};
use crate::isa::gcn::{Encoding, Inst};
use crate::isa::{Class, Effects, Flow, Op, Register, RegisterFile, Value};

/// A function, reduced to what it does to the bits of one lane.
#[derive(Debug)]
pub(super) struct MaskProgram {
    steps: Vec<Step>,
    /// Where the steps of each instruction start, and then where the last one's end.
    starts: Vec<usize>,
    /// The lanes of vector registers that scalar ones are spilled to, as many as there is room for.
    spills: BTreeMap<Location, Slot>,
}

impl MaskProgram {
    /// `effects` has those of each instruction.
    pub fn new(body: &Body, effects: &[Effects]) -> Self {
        let mut program = Self { steps: Vec::new(), starts: Vec::new(), spills: BTreeMap::new() };
        for copy in body.insts.iter().flat_map(copies) {
            let slot = FIRST_SPILL + program.spills.len() as u16;
            if copy.to.lane.is_some() && slot < SLOTS {
                program.spills.entry(copy.to).or_insert(Slot(slot));
            }
        }
        for (inst, effects) in body.insts.iter().zip(effects) {
            program.starts.push(program.steps.len());
            program.add(inst, effects);
        }
        program.starts.push(program.steps.len());
        program
    }

    /// How many steps it takes to run some instructions.
    pub fn cost(&self, range: &Range<usize>) -> usize {
        self.starts[range.end] - self.starts[range.start]
    }

    /// What a lane's bits may be after some straight code, of which only the last instruction may
    /// write EXEC. In each result it is known whether the lane is active.
    pub fn run(&self, range: &Range<usize>, group: LaneGroup, mut masks: Masks) -> Vec<Masks> {
        let steps = &self.steps[self.starts[range.start]..self.starts[range.end]];
        let Some((position, assignment)) = deciding_assignment(steps, group.exec()) else {
            masks.run(steps);
            return vec![masks];
        };
        masks.run(&steps[..position]);
        let mut cases = masks.cases_of(assignment);
        for case in &mut cases {
            case.run(&steps[position + 1..]);
        }
        cases
    }

    fn add(&mut self, inst: &Inst, effects: &Effects) {
        if effects.flow == Flow::Call {
            self.steps.push(Step::Call);
        }
        let op = inst.op();
        if let Some(logic) = op.and_then(Logic::of_plain) {
            self.add_logic(inst, logic);
        } else if let Some(logic) = op.and_then(Logic::of_saveexec) {
            self.add_saveexec(inst, logic);
        } else if is_vector_comparison(inst, effects) {
            self.add_comparison(effects);
        } else if let [copy] = copies(inst)[..] {
            if let Some(to) = self.slot(copy.to) {
                self.copy(to, self.slot(copy.from).map_or(Source::Unknown, Source::Slot));
            }
        } else {
            for register in written(effects) {
                self.forget(register);
            }
        }
    }

    fn add_logic(&mut self, inst: &Inst, logic: Logic) {
        let Some(result) = inst.register_at(0) else { return };
        for (part, location) in (0..).zip(Location::each_of(result)) {
            let Some(to) = self.slot(location) else { continue };
            let left = self.source(inst, 1, part);
            let is_unary = matches!(logic, Logic::Copy | Logic::Not);
            let right = if is_unary { Source::Known(false) } else { self.source(inst, 2, part) };
            self.steps.push(Step::Assign(Assignment { to, logic, left, right }));
        }
    }

    fn add_saveexec(&mut self, inst: &Inst, logic: Logic) {
        let Some(saved) = inst.register_at(0) else { return };
        for (part, location) in (0..).zip(Location::each_of(saved)) {
            let exec = Slot(EXEC + part);
            let left = self.source(inst, 1, part);
            let right = Source::Slot(exec);
            self.steps.push(Step::Assign(Assignment { to: SCRATCH, logic, left, right }));
            match self.slot(location) {
                // The manuals do not say which of the two writes comes last.
                Some(to) if (EXEC..EXEC + 2).contains(&to.0) => {
                    self.copy(SCRATCH, Source::Unknown);
                    self.copy(to, Source::Unknown);
                }
                Some(to) => self.copy(to, right),
                None => {}
            }
            self.copy(exec, Source::Slot(SCRATCH));
        }
    }

    /// A comparison writes 0 for each lane that is not active.
    fn add_comparison(&mut self, effects: &Effects) {
        for part in 0..2 {
            let left = Source::Slot(Slot(EXEC + part));
            let result =
                Assignment { to: SCRATCH, logic: Logic::And, left, right: Source::Unknown };
            self.steps.push(Step::Assign(result));
            for register in written(effects) {
                if let Some(to) = self.slot_of_part(register, part) {
                    self.copy(to, Source::Slot(SCRATCH));
                }
            }
        }
    }

    fn forget(&mut self, registers: Register) {
        let first = Location::first_of(registers);
        let slots: Vec<Slot> = if registers.file == RegisterFile::Vector {
            let end = Location { number: registers.end(), ..first };
            self.spills.range(first..end).map(|(_, &slot)| slot).collect()
        } else {
            Location::each_of(registers).filter_map(|location| self.slot(location)).collect()
        };
        for slot in slots {
            self.copy(slot, Source::Unknown);
        }
    }

    fn copy(&mut self, to: Slot, left: Source) {
        let assignment = Assignment { to, logic: Logic::Copy, left, right: Source::Known(false) };
        self.steps.push(Step::Assign(assignment));
    }

    /// The lane's bit in the `part`th 32 bits of the operand at `place`.
    fn source(&self, inst: &Inst, place: usize, part: u16) -> Source {
        match inst.operands().nth(place).map(|operand| operand.value) {
            Some(Value::Register(register)) => {
                self.slot_of_part(register, part).map_or(Source::Unknown, Source::Slot)
            }
            // A literal is left unknown, since a relocation may change it.
            Some(Value::Inline(bits)) => match (bits >> (32 * part)) as u32 {
                0 => Source::Known(false),
                u32::MAX => Source::Known(true),
                _ => Source::Unknown,
            },
            _ => Source::Unknown,
        }
    }

    fn slot_of_part(&self, registers: Register, part: u16) -> Option<Slot> {
        self.slot(Location::each_of(registers).nth(part.into())?)
    }

    fn slot(&self, location: Location) -> Option<Slot> {
        match location.file {
            RegisterFile::Scalar if location.number < VCC => Some(Slot(location.number)),
            RegisterFile::Vcc if location.number < 2 => Some(Slot(VCC + location.number)),
            RegisterFile::Exec if location.number < 2 => Some(Slot(EXEC + location.number)),
            _ => self.spills.get(&location).copied(),
        }
    }
}

/// Each comparison has a VOPC encoding, whichever one it is in here.
fn is_vector_comparison(inst: &Inst, effects: &Effects) -> bool {
    // Few other vector instructions write only masks, so this spares most of them the look-up.
    let writes_only_masks = written(effects).all(|register| register.file != RegisterFile::Vector);
    inst.class() == Some(Class::Vector)
        && writes_only_masks
        && inst.op().is_some_and(|op| op.has_encoding(Encoding::Vopc))
}

pub(super) fn written(effects: &Effects) -> impl Iterator<Item = Register> {
    let writes = effects.uses.iter().filter(|used| used.access.is_write());
    writes.map(|used| used.register)
}

/// The assignment whose result is copied to `exec`, with its position. Trying each of its cases,
/// rather than each value of EXEC, shows what the other masks hold in each.
fn deciding_assignment(steps: &[Step], exec: Slot) -> Option<(usize, Assignment)> {
    let mut sought = exec;
    let mut deciding = None;
    for (position, step) in steps.iter().enumerate().rev() {
        let Step::Assign(assignment) = *step else { break };
        if assignment.to != sought {
            continue;
        }
        deciding = Some((position, assignment));
        match assignment {
            Assignment { logic: Logic::Copy, left: Source::Slot(slot), .. } => sought = slot,
            _ => break,
        }
    }
    deciding
}

impl Logic {
    /// That of an instruction which writes its result to its destination.
    fn of_plain(op: Op) -> Option<Self> {
        Some(match op {
            Op::SMovB32 | Op::SMovB64 => Self::Copy,
            Op::SNotB32 | Op::SNotB64 => Self::Not,
            Op::SAndB32 | Op::SAndB64 => Self::And,
            Op::SOrB32 | Op::SOrB64 => Self::Or,
            Op::SXorB32 | Op::SXorB64 => Self::Xor,
            Op::SAndn2B32 | Op::SAndn2B64 => Self::AndNot2,
            Op::SOrn2B32 | Op::SOrn2B64 => Self::OrNot2,
            _ => return None,
        })
    }

    /// That of an instruction which saves EXEC in its destination, and combines its source with EXEC.
    fn of_saveexec(op: Op) -> Option<Self> {
        Some(match op {
            Op::SAndSaveexecB32 | Op::SAndSaveexecB64 => Self::And,
            Op::SOrSaveexecB32 | Op::SOrSaveexecB64 => Self::Or,
            Op::SXorSaveexecB32 | Op::SXorSaveexecB64 => Self::Xor,
            Op::SAndn1SaveexecB32 | Op::SAndn1SaveexecB64 => Self::AndNot1,
            Op::SAndn2SaveexecB32 | Op::SAndn2SaveexecB64 => Self::AndNot2,
            Op::SOrn1SaveexecB32 | Op::SOrn1SaveexecB64 => Self::OrNot1,
            Op::SOrn2SaveexecB32 | Op::SOrn2SaveexecB64 => Self::OrNot2,
            _ => return None,
        })
    }
}
