//! Comparing what two sides left, and wording a counterexample.

use super::bench::Bench;
use super::side::Exit;
use super::usage::Usage;
use crate::emulate::fault::Cause;
use crate::emulate::registers::{Location, Registers, each_lane};
use crate::isa::{Half, Instruction, Register, RegisterFile};

/// What the two sides can leave with different values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Differing {
    /// A single register, or half of a vector register in a lane that is active afterwards.
    Register(Register),
    /// Half of a vector register, in a lane that is not.
    InactiveLane(Register),
    /// Memory, or where control goes.
    Behaviour,
}

#[derive(Clone, Debug)]
pub(crate) struct Difference {
    pub what: Differing,
    /// The first inputs that showed it, with both results.
    pub counterexample: String,
}

/// Adds the differences of one round to those of the earlier ones.
pub(super) struct Found<'f> {
    pub differences: &'f mut Vec<Difference>,
    /// The registers as they were before either side ran.
    pub start: &'f Registers,
    pub usage: &'f Usage,
    pub usual_mode: u32,
}

impl Found<'_> {
    /// `lane` is the one whose inputs are shown.
    fn add(&mut self, what: Differing, lane: usize, results: impl FnOnce() -> String) {
        if !self.differences.iter().any(|known| known.what == what) {
            let counterexample = format!("{}{}", self.inputs(lane), results());
            self.differences.push(Difference { what, counterexample });
        }
    }

    /// The start of a sentence, such as "with s2=0x3, v1=0x10 in lane 4, ".
    fn inputs(&self, lane: usize) -> String {
        const MOST_SHOWN: usize = 24;
        let mut values = Vec::new();
        if self.start.exec() != self.start.all_lanes() {
            values.push(format!("exec={:#x}", self.start.exec()));
        }
        if self.start.mode.0 != self.usual_mode {
            values.push(format!("mode={:#x}", self.start.mode.0));
        }
        let mut place = String::new();
        for &register in self.usage.inputs.iter().take(MOST_SHOWN) {
            let value = match self.start.words_of(register) {
                _ if matches!(register.file, RegisterFile::Exec | RegisterFile::Mode) => continue,
                [] => continue,
                [only] => only,
                lanes => {
                    place = format!(" in lane {lane}");
                    &lanes[lane]
                }
            };
            values.push(format!("{}={value:#x}", name_of(register)));
        }
        if values.is_empty() {
            String::new()
        } else {
            format!("with {}{place}, ", values.join(", "))
        }
    }

    fn first_active_lane(&self) -> usize {
        each_lane(self.start.exec()).next().unwrap_or(0)
    }

    pub fn add_fault(&mut self, step: Instruction, cause: &Cause) {
        let results =
            || format!("the original runs, and the replacement faults at `{step}`: {cause}");
        self.add(Differing::Behaviour, self.first_active_lane(), results);
    }

    pub fn compare(&mut self, [old, new]: &[Bench; 2], exits: [Exit; 2]) {
        let lane = self.first_active_lane();
        if exits[0] != exits[1] {
            let results = || format!("the original {} and the replacement {}", exits[0], exits[1]);
            self.add(Differing::Behaviour, lane, results);
        } else if let Some(byte) = old.first_different_byte(new) {
            self.add(Differing::Behaviour, lane, || byte.to_string());
        } else if exits[0] != Exit::End {
            for &register in &self.usage.touched {
                self.compare_register(register, [old.registers(), new.registers()]);
            }
        }
    }

    fn compare_register(&mut self, register: Register, sides: [&Registers; 2]) {
        let [old, new] = sides.map(|side| side.words_of(register));
        if old == new {
            return;
        }
        let results = |index: usize| {
            let name = name_of(register);
            format!(
                "the original leaves {name}={:#x} and the replacement {name}={:#x}",
                old[index], new[index]
            )
        };
        if let Some(Location::Row(_)) = Location::of(register) {
            for lane in 0..old.len() {
                for (half, mask) in [(Half::Low, 0xffff), (Half::High, 0xffff_0000)] {
                    let part = Register { half: Some(half), ..register };
                    let is_active = sides[0].exec() >> lane & 1 != 0;
                    let what = if is_active {
                        Differing::Register(part)
                    } else {
                        Differing::InactiveLane(part)
                    };
                    if (old[lane] ^ new[lane]) & mask != 0 {
                        self.add(what, lane, || results(lane));
                    }
                }
            }
            return;
        }
        // If it is a mask, its first different bit is the lane to look at.
        let is_high_word = sides[0].lanes > 32 && register.first % 2 == 1;
        let lane = (old[0] ^ new[0]).trailing_zeros() as usize + if is_high_word { 32 } else { 0 };
        self.add(Differing::Register(register), lane, || results(0));
    }
}

/// The name of a register of one word.
fn name_of(register: Register) -> String {
    match register.file {
        RegisterFile::Vcc | RegisterFile::Exec | RegisterFile::FlatScratch => {
            format!("{register}_{}", if register.first == 0 { "lo" } else { "hi" })
        }
        _ => register.to_string(),
    }
}
