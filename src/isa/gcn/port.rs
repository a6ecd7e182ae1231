//! The same instruction on another GPU of its generation.
//!
//! An instruction is ported only if the other GPU has its operation, and reads the same
//! operands and modifiers from the same fields. So only the opcode's bits ever change, and
//! no instruction changes its size.

use std::collections::BTreeMap;
use std::ptr;

use super::decode::index::{Entry, Index};
use super::decode::inst::Inst;
use super::decode::words::low_bits;
use super::encode::from_op::Operation;
use super::machine::Machine;
use super::mnemonic::{rows_named, split_suffix};
use super::tables::form::{Class, Row};
use super::tables::{Encoding, OPCODES, Op};
use crate::target::GpuSet;

/// Why an instruction cannot go to the other GPU. Each has its mnemonic where it comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    /// The word is no instruction even where it comes from.
    Unknown,
    Lacks(&'static str),
    ReadsDifferently(&'static str),
    /// gfx940 to gfx942 have the FNUZ formats of 8-bit floats, and gfx950 has OCP's, with another bias.
    OtherFloats(&'static str),
}

/// What is known of moving code from one machine to another. It learns as it goes.
#[derive(Debug)]
pub(crate) struct Porter {
    from: Machine,
    to: Machine,
    is_stricter: bool,
    /// Whether the two have different formats of 8-bit floats.
    floats_differ: bool,
    /// For each opcode and form of `from`, the rows on `to` that could stand for it.
    rows: BTreeMap<(u16, u16), Vec<&'static Row>>,
    /// For each entry of the index of `from`, whether `to` has the very same row.
    shared: Vec<Option<bool>>,
}

impl Porter {
    pub fn new(from: Machine, to: Machine) -> Self {
        Self {
            from,
            to,
            is_stricter: to.is_stricter_than(from),
            floats_differ: has_fnuz_floats(from) != has_fnuz_floats(to),
            rows: BTreeMap::new(),
            shared: vec![None; Index::of(from).rows()],
        }
    }

    /// Calls `visit` with the offset of each instruction that cannot stay as it is, and with what it
    /// must become.
    pub fn port(
        &mut self,
        code: &[u8],
        mut visit: impl FnMut(usize, &Inst, Result<Inst, Obstacle>),
    ) {
        let index = Index::of(self.from);
        let mut offset = 0;
        while offset < code.len() {
            let rest = &code[offset..];
            // One row for both means one meaning for every value of every field.
            if let (Some(entry), words) = index.at(rest)
                && self.is_shared(entry)
            {
                offset += 4 * words;
                continue;
            }
            let old = Inst::decode(self.from, rest);
            match self.counterpart(&old) {
                Ok(new) if new.words == old.words => {}
                outcome => visit(offset, &old, outcome),
            }
            offset += old.size();
        }
    }

    #[inline]
    fn is_shared(&mut self, entry: &Entry) -> bool {
        let number = usize::from(entry.number);
        match self.shared[number] {
            Some(is_shared) => is_shared,
            None => {
                let is_shared = self.shares(entry.row);
                self.shared[number] = Some(is_shared);
                is_shared
            }
        }
    }

    fn shares(&self, row: &Row) -> bool {
        let Self { from, to, .. } = *self;
        let class = row.form().class;
        row.is_on(to)
            && !self.is_stricter
            && !self.has_other_floats(row.op())
            && !row.form().is_decode_only
            && from.has_wide_literals == to.has_wide_literals
            && (to.has_accumulators_in(class) || !from.has_accumulators_in(class))
    }

    fn has_other_floats(&self, op: Op) -> bool {
        self.floats_differ && op.uses_fnuz_floats()
    }

    fn counterpart(&mut self, old: &Inst) -> Result<Inst, Obstacle> {
        let (Some((opcode, form)), Some(op), Some(name)) = (old.known, old.op(), old.mnemonic())
        else {
            return Err(Obstacle::Unknown);
        };
        let Self { to, is_stricter, .. } = *self;
        let has_other_floats = self.has_other_floats(op);
        let rows = self.rows.entry((opcode, form.0)).or_insert_with(|| candidate_rows(old, to));
        if rows.is_empty() {
            return Err(Obstacle::Lacks(name));
        }
        if has_other_floats {
            return Err(Obstacle::OtherFloats(name));
        }
        let moved = rows.iter().filter_map(|row| old.in_row(row, to));
        for new in old.as_it_is_on(to).into_iter().chain(moved) {
            let means_the_same = new.has_the_parts_of(old) || new.means_the_same_as(old);
            if means_the_same && !(is_stricter && new.is_newly_forbidden(old)) {
                return Ok(new);
            }
        }
        Err(Obstacle::ReadsDifferently(name))
    }
}

/// The rows on `to` that could stand for the instruction.
///
/// gfx940 gave its matrix operations new names and nothing else. Any other operation that has
/// another name on `to` counts as missing there, since nothing shows that only its name changed:
/// gfx1250's `s_get_pc_i64` is not taken for `s_getpc_b64`.
fn candidate_rows(inst: &Inst, to: Machine) -> Vec<&'static Row> {
    let (Some(op), Some(mnemonic)) = (inst.op(), inst.mnemonic()) else { return Vec::new() };
    let mut rows = if inst.class() == Some(Class::Matrix) {
        Operation::Single(op).rows(to)
    } else if inst.encoding() == Some(Encoding::Vop3) && inst.extension().is_none() {
        // The long encoding may be the only one there, and so have no suffix.
        let (base, _) = split_suffix(mnemonic);
        rows_named(base, to)
    } else {
        rows_named(mnemonic, to)
    };
    rows.retain(|row| row.op() == op);
    rows
}

fn has_fnuz_floats(machine: Machine) -> bool {
    GpuSet::Cdna3.contains(machine.gpu)
}

impl Op {
    /// Whether it is one of the operations on 8-bit floats that those GPUs have.
    #[rustfmt::skip]
    pub(crate) fn uses_fnuz_floats(self) -> bool {
        use Op::*;
        matches!(
            self,
            VCvtF32Bf8 | VCvtF32Fp8 | VCvtPkF32Bf8 | VCvtPkF32Fp8
            | VCvtPkBf8F32 | VCvtPkFp8F32 | VCvtSrBf8F32 | VCvtSrFp8F32
            | VMfmaF32_16x16x32Bf8Bf8 | VMfmaF32_16x16x32Bf8Fp8 | VMfmaF32_16x16x32Fp8Bf8 | VMfmaF32_16x16x32Fp8Fp8
            | VMfmaF32_32x32x16Bf8Bf8 | VMfmaF32_32x32x16Bf8Fp8 | VMfmaF32_32x32x16Fp8Bf8 | VMfmaF32_32x32x16Fp8Fp8
            | VSmfmacF32_16x16x64Bf8Bf8 | VSmfmacF32_16x16x64Bf8Fp8 | VSmfmacF32_16x16x64Fp8Bf8 | VSmfmacF32_16x16x64Fp8Fp8
            | VSmfmacF32_32x32x32Bf8Bf8 | VSmfmacF32_32x32x32Bf8Fp8 | VSmfmacF32_32x32x32Fp8Bf8 | VSmfmacF32_32x32x32Fp8Fp8
        )
    }
}

impl Inst {
    fn is_decode_only(&self) -> bool {
        self.form().is_some_and(|form| form.is_decode_only)
    }

    fn is_newly_forbidden(&self, old: &Self) -> bool {
        self.check_allowed().is_err() && old.check_allowed().is_ok()
    }

    /// Its very bits on another machine, if they are the same opcode there.
    fn as_it_is_on(&self, machine: Machine) -> Option<Self> {
        let (opcode, _) = self.known?;
        let has_the_opcode = OPCODES[usize::from(opcode)].rows.iter().any(|row| row.is_on(machine));
        if !has_the_opcode {
            return None;
        }
        // Decoding is quicker with the padding, but may then find a longer instruction.
        let new = Self::decode(machine, &self.bytes());
        let (new_opcode, _) = new.known?;
        // Bits that LLVM reads but never writes count only where the source has them too.
        let is_real = !new.is_decode_only() || self.is_decode_only();
        let is_the_same = new_opcode == opcode && new.op() == self.op() && new.size == self.size;
        if is_the_same && is_real { Some(new) } else { None }
    }

    /// The same fields under another row's opcode, if that makes an instruction of that row.
    pub(crate) fn in_row(&self, row: &Row, machine: Machine) -> Option<Self> {
        let mask = row.form().mask;
        let fields = low_bits(&self.words) & !(self.form()?.mask | mask);
        let low_bytes = (fields | row.value() & mask).to_le_bytes();
        let mut bytes = self.bytes();
        bytes[..low_bytes.len()].copy_from_slice(&low_bytes);
        let new = Self::decode(machine, &bytes);
        let (_, form) = new.known?;
        if form == row.form_id && new.size() == self.size() && new.is_valid() {
            Some(new)
        } else {
            None
        }
    }

    /// Modifiers count by their names: `sc0` has the bit of `glc`, but not its meaning.
    pub(crate) fn means_the_same_as(&self, old: &Self) -> bool {
        // A hardware register or a message is its name, not its number.
        let may_have_names = matches!(self.class(), Some(Class::Control | Class::Scalar));
        self.size() == old.size()
            && self.operands().eq(old.operands())
            && self.modifiers().eq(old.modifiers())
            && (!may_have_names || self.arguments() == old.arguments())
            && (self.fields_take_their_values() || !old.fields_take_their_values())
    }

    /// A quick way to know that it means the same: only the opcode differs, and what is in use is
    /// in the very same fields.
    pub(crate) fn has_the_parts_of(&self, old: &Self) -> bool {
        let (Some(form), Some(old_form)) = (self.form(), old.form()) else { return false };
        let changed_bits = low_bits(&self.words) ^ low_bits(&old.words);
        !matches!(form.class, Class::Control | Class::Scalar)
            && self.size == old.size
            && self.machine.has_wide_literals == old.machine.has_wide_literals
            && form.words == old_form.words
            && form.sources == old_form.sources
            && form.reads == old_form.reads
            && form.writes == old_form.writes
            && changed_bits & !(form.mask & old_form.mask) == 0
            && self.machine.has_accumulators_in(form.class)
                == old.machine.has_accumulators_in(old_form.class)
            && self.shows_the_parts_of(old)
    }

    /// Whether their texts have the same operands and modifiers, in order, whatever the values.
    fn shows_the_parts_of(&self, old: &Self) -> bool {
        let (Some(form), Some(old_form)) = (self.form(), old.form()) else { return false };
        let mut old_parts = old_form.parts();
        for part in form.parts() {
            if !self.shows(part) {
                continue;
            }
            let old_part = old_parts.find(|old_part| old.shows(old_part));
            // The tables have each part once, so its address tells it from any other.
            if !old_part.is_some_and(|old_part| ptr::eq(old_part, part)) {
                return false;
            }
        }
        !old_parts.any(|old_part| old.shows(old_part))
    }

    fn fields_take_their_values(&self) -> bool {
        self.slots().all(|slot| self.held(slot).is_some_and(|held| held.kind() & !slot.takes == 0))
    }
}
