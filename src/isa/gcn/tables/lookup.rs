//! Follows the indexes by which the tables refer to each other.

use std::ops::Range;
use std::sync::LazyLock;

use super::data::{FORMS, OPCODES, PARTS};
use super::encoding::Encoding;
use super::form::{Bits, Form, FormId, Opcode, Part, Row, Style};
use super::gpus::GPU_SETS;
use super::op::{OP_COUNT, Op};
use crate::isa::gcn::Machine;

impl Op {
    /// Its mnemonics on any GPU, in alphabetical order. Some may have rows of other operations too.
    pub(crate) fn opcodes(self) -> &'static [&'static Opcode] {
        static BY_OP: LazyLock<Vec<Vec<&Opcode>>> = LazyLock::new(opcodes_by_op);
        &BY_OP[self as usize]
    }

    /// Whether some GPU has it in this encoding.
    pub(crate) fn has_encoding(self, encoding: Encoding) -> bool {
        let mut rows = self.opcodes().iter().flat_map(|opcode| opcode.rows);
        rows.any(|row| row.op() == self && row.form().encoding == encoding)
    }

    /// Its encodings on a machine, those that are only decoded included. A pair counts as `Op::Vopd`.
    pub(crate) fn rows(self, machine: Machine) -> impl Iterator<Item = &'static Row> {
        let rows = self.opcodes().iter().flat_map(|opcode| opcode.rows);
        rows.filter(move |row| row.op() == self && row.is_on(machine))
    }
}

fn opcodes_by_op() -> Vec<Vec<&'static Opcode>> {
    let mut lists = vec![Vec::new(); OP_COUNT];
    for opcode in &OPCODES {
        // A mnemonic's rows are sorted by operation.
        for rows in opcode.rows.chunk_by(|before, after| before.op == after.op) {
            lists[usize::from(rows[0].op)].push(opcode);
        }
    }
    lists
}

impl Opcode {
    /// The operations of a VOPD pair's two halves.
    #[inline]
    pub fn pair_ops(&self) -> Option<[Op; 2]> {
        Some(self.halves?.map(Op::from_index))
    }
}

impl Row {
    #[inline]
    pub fn op(&self) -> Op {
        Op::from_index(self.op)
    }

    #[inline]
    pub fn form(&self) -> &'static Form {
        self.form_id.get()
    }

    /// The bits that mark it, and what LLVM's assembler puts in those that mean nothing.
    #[inline]
    pub fn value(&self) -> u128 {
        self.form().value_with(self.number)
    }

    #[inline]
    pub fn is_on(&self, machine: Machine) -> bool {
        GPU_SETS[usize::from(self.gpus)] >> machine.column & 1 != 0
            && self.form().wave.is_none_or(|wave| wave == machine.wave)
    }
}

impl FormId {
    #[inline]
    pub fn get(self) -> &'static Form {
        &FORMS[usize::from(self.0)]
    }
}

impl Form {
    /// In the order of the text.
    #[inline]
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &'static Part> {
        self.part_indexes().iter().map(|&index| &PARTS[usize::from(index)])
    }

    /// Those of its parts that have these places in the text.
    #[inline]
    pub fn parts_in(&self, places: Range<usize>) -> impl Iterator<Item = &'static Part> {
        self.part_indexes()[places].iter().map(|&index| &PARTS[usize::from(index)])
    }

    /// The field of a literal that is part of the encoding. A source that asks for one shares it.
    pub fn own_literal(&self) -> Option<Bits> {
        self.parts().find_map(|part| match part {
            Part::Number { bits, style: Style::Literal(_), .. } => Some(*bits),
            _ => None,
        })
    }
}
