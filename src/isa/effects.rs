//! What an instruction does to registers, to the flow of control and to the wait counters.

use std::fmt::{self, Display};

use super::operand::{Register, RegisterFile};
use crate::target::{Family, WaveSize};

/// Where control goes after an instruction. It displays as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// To the next instruction.
    Next,
    /// To the next instruction or elsewhere, by a condition.
    Branch,
    /// Always elsewhere, by an offset or through a register.
    Jump,
    /// Elsewhere, with the address of the next instruction saved in a register.
    Call,
    /// Back to the code that a trap interrupted.
    Return,
    /// Nowhere: the wave ends.
    End,
}

impl Flow {
    /// Whether the next instruction may run after this one.
    pub fn falls_through(self) -> bool {
        matches!(self, Self::Next | Self::Branch | Self::Call)
    }
}

impl Display for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Next => "next",
            Self::Branch => "branch",
            Self::Jump => "jump",
            Self::Call => "call",
            Self::Return => "return",
            Self::End => "end",
        })
    }
}

/// How an instruction uses a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// It may read it. Of a vector register, it reads only lanes that EXEC turns on.
    Read,
    /// It may read lanes of a vector register that EXEC turns off.
    ReadAllLanes,
    /// It always writes every bit. Of a vector register, it writes each lane that EXEC turns on.
    Overwrite,
    /// It may write it, but some or all of the old value may stay. That alone is no read.
    MayWrite,
}

impl Access {
    pub fn is_read(self) -> bool {
        matches!(self, Self::Read | Self::ReadAllLanes)
    }

    pub fn is_write(self) -> bool {
        matches!(self, Self::Overwrite | Self::MayWrite)
    }
}

/// Some registers, or half of one, and one way in which an instruction uses them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Use {
    pub register: Register,
    pub access: Access,
}

/// A count of operations that have started and not finished. It displays as its name in assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Counter {
    /// `vmcnt`, before gfx12: vector loads, and before gfx10 stores too.
    Vm,
    /// `vscnt`, on gfx10 and gfx11: vector stores.
    Vs,
    /// `lgkmcnt`, before gfx12: LDS, GDS, scalar memory and messages.
    Lgkm,
    /// `expcnt`: exports, loads of a pixel's parameters, and data that is still to be sent.
    Export,
    /// gfx12's `loadcnt`: vector loads.
    Load,
    /// gfx12's `storecnt`: vector stores.
    Store,
    /// gfx12's `samplecnt`: image samples.
    Sample,
    /// gfx12's `bvhcnt`: ray intersections.
    Bvh,
    /// gfx12's `dscnt`: LDS.
    Ds,
    /// gfx12's `kmcnt`: scalar memory and messages.
    Km,
    /// gfx1250's `asynccnt`: copies between memory and LDS.
    Async,
    /// gfx1250's `tensorcnt`: copies of tensors.
    Tensor,
    /// gfx1250's `xcnt`: accesses whose addresses are still to be translated.
    Translation,
}

impl Counter {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Vm => "vmcnt",
            Self::Vs => "vscnt",
            Self::Lgkm => "lgkmcnt",
            Self::Export => "expcnt",
            Self::Load => "loadcnt",
            Self::Store => "storecnt",
            Self::Sample => "samplecnt",
            Self::Bvh => "bvhcnt",
            Self::Ds => "dscnt",
            Self::Km => "kmcnt",
            Self::Async => "asynccnt",
            Self::Tensor => "tensorcnt",
            Self::Translation => "xcnt",
        }
    }

    /// The most that it can hold. No more operations than that are ever unfinished.
    pub(crate) fn capacity(self, family: Family) -> u8 {
        match self {
            Self::Export | Self::Bvh => 7,
            Self::Vm if family < Family::Gfx9 => 15,
            Self::Lgkm if family < Family::Gfx10 => 15,
            Self::Km => 31,
            _ => 63,
        }
    }

    /// Whether an operation may still read its sources while this counter counts it.
    pub(crate) fn guards_sources(self) -> bool {
        matches!(self, Self::Export | Self::Translation)
    }

    /// Whether an operation may still write its results while this counter counts it.
    pub(crate) fn guards_results(self) -> bool {
        self != Self::Translation
    }
}

impl Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An operation that a counter counts until it has finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Event {
    pub counter: Counter,
    /// Whether it finishes in order with the counter's other operations that have this set.
    pub is_in_order: bool,
}

/// A wait until few enough operations of a counter are unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    /// The counter that is waited for.
    pub counter: Counter,
    /// How many of its operations may still be unfinished afterwards.
    pub at_most: u8,
}

/// All that an instruction may do, apart from what it does to memory.
///
/// ```
/// use amdpatch::{Flow, Instruction, Register};
///
/// let names = |registers: Vec<Register>| Vec::from_iter(registers.iter().map(Register::to_string));
/// let copy = Instruction::parse("s_cmov_b32 s0, s4", "gfx900".parse()?, None)?;
/// let effects = copy.effects().unwrap();
/// assert_eq!(names(effects.reads()), ["s0", "s4", "scc"]);
/// assert_eq!(names(effects.writes()), ["s0"]);
/// assert_eq!(effects.flow(), Flow::Next);
/// # Ok::<(), amdpatch::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effects {
    /// A register may be in several. The instruction reads before it writes.
    pub(crate) uses: Vec<Use>,
    pub(crate) flow: Flow,
    pub(crate) events: Vec<Event>,
    pub(crate) waits: Vec<Wait>,
    pub(crate) wave: WaveSize,
}

impl Effects {
    /// The registers whose values may matter to it, in order and one by one.
    ///
    /// A register that may keep part of its value is among them. Lanes that EXEC turns off do not
    /// count as such a part. `flat_scratch` is one register, and so are VCC and EXEC in wave64. In
    /// wave32 their high halves are registers of their own, with the number 1.
    pub fn reads(&self) -> Vec<Register> {
        let mut registers = Vec::new();
        for used in &self.uses {
            for register in self.one_by_one(used.register) {
                let is_replaced =
                    used.access == Access::Overwrite && used.register.covers(register);
                if !is_replaced {
                    registers.push(register);
                }
            }
        }
        in_order(registers)
    }

    /// The registers that it may change, listed as for [`reads`](Self::reads).
    pub fn writes(&self) -> Vec<Register> {
        let mut registers = Vec::new();
        for used in &self.uses {
            if used.access.is_write() {
                registers.extend(self.one_by_one(used.register));
            }
        }
        in_order(registers)
    }

    /// Where control goes next.
    pub fn flow(&self) -> Flow {
        self.flow
    }

    /// The counters that count it until it has finished.
    pub fn counters(&self) -> Vec<Counter> {
        self.events.iter().map(|event| event.counter).collect()
    }

    /// What it is sure to wait for before it runs.
    pub fn waits(&self) -> &[Wait] {
        &self.waits
    }

    /// The whole registers that have some bit of `range`.
    fn one_by_one(&self, range: Register) -> impl Iterator<Item = Register> {
        let words = match range.file {
            RegisterFile::Vcc | RegisterFile::Exec if self.wave == WaveSize::Wave64 => 2,
            RegisterFile::FlatScratch => 2,
            _ => 1,
        };
        let numbers = range.first / words..range.end().div_ceil(words);
        numbers.map(move |number| Register::new(range.file, number * words, words))
    }
}

fn in_order(mut registers: Vec<Register>) -> Vec<Register> {
    registers.sort_unstable();
    registers.dedup();
    registers
}
