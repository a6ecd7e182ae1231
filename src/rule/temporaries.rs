//! A replacement's temporaries: `%v0`, `%s[0:1]` and the like.
//!
//! They are numbered as registers are, so `%s1` is the second of `%s[0:1]`. Those that share a number
//! form a block, which gets registers in a row.

use std::ops::Range;

use super::mistake::Problem;
use crate::isa::gcn::{Argument, Machine, Temporary};
use crate::isa::{Register, RegisterFile};

pub(super) const MARK: char = '%';

/// One temporary in the text of an operand.
#[derive(Clone, Debug)]
pub(super) struct Mention {
    span: Range<usize>,
    /// With the numbers that the text has.
    register: Register,
}

/// The temporaries in the text of an operand, in order.
pub(super) fn mentions_in(text: &str) -> Result<Vec<Mention>, Problem> {
    let mut mentions = Vec::new();
    for (start, _) in text.match_indices(MARK) {
        let rest = &text[start + MARK.len_utf8()..];
        let mut length =
            rest.find(|next: char| !next.is_ascii_alphanumeric()).unwrap_or(rest.len());
        if rest[length..].starts_with('[') {
            length = rest.find(']').ok_or(Problem::NotATemporary)? + ']'.len_utf8();
        }
        let register =
            Argument::read(&rest[..length]).as_register().ok_or(Problem::NotATemporary)?;
        let is_of_known_file = matches!(register.file, RegisterFile::Vector | RegisterFile::Scalar);
        // A range that runs backwards, or starts at the last number, is read as no registers.
        if !is_of_known_file || register.count == 0 {
            return Err(Problem::NotATemporary);
        }
        mentions.push(Mention { span: start..start + MARK.len_utf8() + length, register });
    }
    Ok(mentions)
}

#[derive(Clone, Copy, Debug)]
struct Block {
    /// With the numbers that the text has.
    registers: Register,
    /// The most of them that one operand names.
    widest: u16,
}

/// The blocks of one replacement.
#[derive(Clone, Debug, Default)]
pub(crate) struct Temporaries(Vec<Block>);

impl Temporaries {
    pub(super) fn of<'m>(mentions: impl Iterator<Item = &'m Mention>) -> Self {
        let mut named: Vec<Register> = mentions.map(|mention| mention.register).collect();
        named.sort_unstable();
        let mut blocks: Vec<Block> = Vec::new();
        for registers in named {
            match blocks.last_mut() {
                Some(block) if block.registers.overlaps(registers) => {
                    let end = block.registers.end().max(registers.end());
                    block.registers.count = end - block.registers.first;
                    block.widest = block.widest.max(registers.count);
                }
                _ => blocks.push(Block { registers, widest: registers.count }),
            }
        }
        Self(blocks)
    }

    /// What each block needs.
    pub fn needs(&self, machine: Machine) -> Vec<Temporary> {
        self.0.iter().map(|block| Temporary::like(block.registers, block.widest, machine)).collect()
    }

    /// `text` with registers for its temporaries. `given` has those of each block.
    pub(super) fn spell(&self, text: &str, mentions: &[Mention], given: &[Register]) -> String {
        let mut spelled = text.to_owned();
        for mention in mentions.iter().rev() {
            for (block, given) in self.0.iter().zip(given) {
                if block.registers.covers(mention.register) {
                    let first = given.first + (mention.register.first - block.registers.first);
                    let register = Register { first, ..mention.register };
                    spelled.replace_range(mention.span.clone(), &register.to_string());
                }
            }
        }
        spelled
    }
}
