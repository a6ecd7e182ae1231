//! A decoded GCN function, with what the safety checks need to know of it.

use std::collections::HashSet;
use std::ops::Range;

use crate::isa::gcn::{Class, Flow, Inst, Machine, Walk};
use crate::isa::{Instruction, Register, RegisterFile, Value};
use crate::position::Address;

/// How far after an `s_getpc_b64` its additions are looked for.
pub(super) const PC_REACH: usize = 256;

/// How many instructions `find_reader` looks at, so that each site takes a bounded time.
const READER_REACH: usize = 1024;

#[derive(Debug)]
pub(super) struct Body {
    pub address: Address,
    pub words: Vec<Inst>,
    /// Where each one starts, and then where the last one ends.
    pub offsets: Vec<usize>,
}

impl Body {
    pub fn decode(code: &[u8], address: Address, machine: Machine) -> Self {
        let (mut offsets, words): (Vec<_>, _) = Walk::new(code, machine).unzip();
        offsets.push(code.len());
        Self { address, words, offsets }
    }

    pub fn address_of(&self, index: usize) -> Address {
        self.address.plus(self.offsets[index])
    }

    pub fn instruction(&self, index: usize) -> Instruction {
        Instruction::gcn(self.address_of(index), self.words[index])
    }

    pub fn instructions(&self, range: Range<usize>) -> Vec<Instruction> {
        range.map(|index| self.instruction(index)).collect()
    }

    pub fn contains(&self, address: Address) -> bool {
        address.distance_from(self.address) < self.offsets[self.words.len()]
    }

    pub fn index_at(&self, address: Address) -> Option<usize> {
        self.offsets.binary_search(&address.distance_from(self.address)).ok()
    }

    /// Each instruction that reads the program counter, followed by those that add to its result.
    pub fn pc_calculations(&self) -> impl Iterator<Item = Vec<usize>> {
        (0..self.words.len()).filter_map(|index| match self.words[index].mnemonic()? {
            "s_add_pc_i64" => Some(vec![index]),
            _ => Some([index].into_iter().chain(self.pc_additions(index)?).collect()),
        })
    }

    /// The instructions that add to the result of the `s_getpc_b64` at `index`, if it is one. They end
    /// once it is used as an address or overwritten.
    fn pc_additions(&self, index: usize) -> Option<impl Iterator<Item = usize>> {
        let word = Some(self.words[index])
            .filter(|word| matches!(word.mnemonic(), Some("s_getpc_b64" | "s_get_pc_i64")))?;
        let pc = word.operands().next()?.register()?;
        let uses = move |later: usize| {
            self.words[later].operands().filter(move |operand| {
                operand.register().is_some_and(|register| register.overlaps(pc))
            })
        };
        let is_addition = move |&later: &usize| {
            let is_arithmetic = self.words[later].mnemonic().is_some_and(|name| {
                ["s_add", "s_sub", "s_sext"].iter().any(|start| name.starts_with(start))
            });
            is_arithmetic && uses(later).any(|operand| operand.is_read)
        };
        let goes_on = move |later: &usize| {
            is_addition(later)
                || uses(*later).all(|operand| {
                    operand.register() != Some(pc)
                        || (operand.is_read
                            && self.words[*later].class() == Some(Class::Scalar)
                            && self.words[*later].llvm_flow() == Flow::Continues)
                })
        };
        Some(
            (index + 1..self.words.len().min(index + 1 + PC_REACH))
                .take_while(goes_on)
                .filter(is_addition),
        )
    }

    /// Whether what a register holds before the instruction at `index` may be read. Only straight
    /// code is followed, and a vector register is never wholly overwritten.
    pub fn may_read(&self, index: usize, register: Register) -> bool {
        let is_vector = matches!(register.file, RegisterFile::Vector | RegisterFile::Accumulator);
        for word in self.words[index..].iter().take(PC_REACH) {
            let mut is_overwritten = false;
            for operand in word.operands() {
                let Some(used) = operand.register().filter(|used| used.overlaps(register)) else {
                    continue;
                };
                if operand.is_read
                    || is_vector
                    || (word.keeps_destination() && !operand.is_implicit)
                {
                    return true;
                }
                is_overwritten |= used.covers(register);
            }
            if word.hidden_reads().iter().any(|read| read.overlaps(register)) {
                return true;
            } else if is_overwritten || word.mnemonic() == Some("s_endpgm") {
                return false;
            } else if word.llvm_flow() != Flow::Continues {
                return true;
            }
        }
        true
    }

    /// An instruction of this function that reads what a scalar register holds before the one at
    /// `index`. Unlike `may_read`, it follows branches, and gives only a read that it has seen.
    pub fn find_reader(&self, index: usize, register: Register) -> Option<usize> {
        let mut places = vec![index];
        let mut seen = HashSet::new();
        while let Some(place) = places.pop() {
            if place >= self.words.len() || seen.len() == READER_REACH || !seen.insert(place) {
                continue;
            }
            let word = self.words[place];
            let mut is_overwritten = word.llvm_flow() == Flow::Calls;
            for operand in word.operands() {
                let Some(used) = operand.register() else { continue };
                if operand.is_read && used.overlaps(register) {
                    return Some(place);
                }
                is_overwritten |= operand.is_written && used.covers(register);
            }
            if is_overwritten {
                continue;
            }
            if let Some(target) = self.instruction(place).branch_target() {
                places.extend(self.index_at(target));
            }
            if word.llvm_flow() != Flow::Leaves {
                places.push(place + 1);
            }
        }
        None
    }

    /// Where its branches go, and the addresses that it takes by adding to the program counter.
    pub fn targets(&self) -> impl Iterator<Item = Address> {
        let constant = |word: Inst| {
            word.operands().find_map(|operand| match operand.value {
                Value::Literal(bits) | Value::Inline(bits) => Some(i64::from(bits as i32)),
                _ => None,
            })
        };
        (0..self.words.len()).filter_map(move |index| {
            let word = self.words[index];
            let far = || match word.mnemonic()? {
                "s_add_pc_i64" => constant(word),
                _ => self.pc_additions(index)?.map(|later| self.words[later]).find_map(|later| {
                    Some(
                        constant(later)?
                            * if later.mnemonic()?.starts_with("s_sub") { -1 } else { 1 },
                    )
                }),
            };
            self.instruction(index).branch_target().or_else(|| {
                let distance = self.tensile_distance(index).or_else(far)?;
                Some(Address(self.address_of(index + 1).get().wrapping_add_signed(distance)))
            })
        })
    }

    /// Tensile follows an `s_getpc_b64` with `s_add_i32 REGISTER, LABEL, 4`, which is the distance.
    fn tensile_distance(&self, index: usize) -> Option<i64> {
        let next = self.words.get(index + 1)?;
        let is_pair = matches!(self.words[index].mnemonic()?, "s_getpc_b64" | "s_get_pc_i64")
            && matches!(next.mnemonic()?, "s_add_i32" | "s_add_co_i32");
        if !is_pair {
            return None;
        }
        let term = |place| Some(i64::from(next.constant_at(place)? as i32));
        Some(term(1)? + term(2)?)
    }
}

/// The highest registers that some instructions use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub vectors: u16,
    pub accumulators: u16,
    pub scalars: u16,
    pub has_vcc: bool,
    pub has_flat_scratch: bool,
}

impl Usage {
    pub fn and(mut self, words: &[Inst]) -> Self {
        for register in
            words.iter().flat_map(|word| word.operands()).filter_map(|operand| operand.register())
        {
            match register.file {
                RegisterFile::Vector => self.vectors = self.vectors.max(register.end()),
                RegisterFile::Accumulator => {
                    self.accumulators = self.accumulators.max(register.end())
                }
                RegisterFile::Scalar => self.scalars = self.scalars.max(register.end()),
                RegisterFile::Vcc => self.has_vcc = true,
                RegisterFile::FlatScratch => self.has_flat_scratch = true,
                _ => {}
            }
        }
        self
    }
}
