//! The same instruction on another GPU of its generation.

use std::collections::BTreeMap;

use crate::isa::RegisterFile;
use crate::isa::gcn::Machine;
use crate::isa::gcn::decode::index::{Entry, Index};
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::operands::Held;
use crate::isa::gcn::decode::register::Place;
use crate::isa::gcn::decode::words::low_bits;
use crate::isa::gcn::tables::OPCODES;
use crate::isa::gcn::tables::form::{Class, Form, Part, Row, takes};
use crate::isa::gcn::text::parse::{rows_named, split_suffix};

/// Each MFMA that gfx940 renamed, by its names before and after, from LLVM's VOP3PInstructions.td.
#[rustfmt::skip]
const RENAMED: [[&str; 2]; 20] = [
    ["f32_32x32x1f32", "f32_32x32x1_2b_f32"], ["f32_16x16x1f32", "f32_16x16x1_4b_f32"], ["f32_4x4x1f32", "f32_4x4x1_16b_f32"],
    ["f32_32x32x2f32", "f32_32x32x2_f32"], ["f32_16x16x4f32", "f32_16x16x4_f32"],
    ["f32_32x32x4f16", "f32_32x32x4_2b_f16"], ["f32_16x16x4f16", "f32_16x16x4_4b_f16"], ["f32_4x4x4f16", "f32_4x4x4_16b_f16"],
    ["f32_32x32x8f16", "f32_32x32x8_f16"], ["f32_16x16x16f16", "f32_16x16x16_f16"],
    ["i32_32x32x4i8", "i32_32x32x4_2b_i8"], ["i32_16x16x4i8", "i32_16x16x4_4b_i8"], ["i32_4x4x4i8", "i32_4x4x4_16b_i8"],
    ["f32_32x32x4bf16_1k", "f32_32x32x4_2b_bf16"], ["f32_16x16x4bf16_1k", "f32_16x16x4_4b_bf16"], ["f32_4x4x4bf16_1k", "f32_4x4x4_16b_bf16"],
    ["f32_32x32x8bf16_1k", "f32_32x32x8_bf16"], ["f32_16x16x16bf16_1k", "f32_16x16x16_bf16"],
    ["f64_16x16x4f64", "f64_16x16x4_f64"], ["f64_4x4x4f64", "f64_4x4x4_4b_f64"],
];

/// Why an instruction cannot go to the other GPU.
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
    /// For each opcode, the rows on `to` that could stand for it.
    rows: BTreeMap<u16, Vec<&'static Row>>,
    /// For each entry of the index of `from`, whether `to` has the very same row.
    shared: Vec<Option<bool>>,
}

impl Porter {
    pub fn new(from: Machine, to: Machine) -> Self {
        Self {
            from,
            to,
            is_stricter: to.is_stricter_than(from),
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
            match index.at(rest) {
                // One row for both means one meaning for every value of every field.
                (Some(entry), words) if self.is_shared(entry) => offset += 4 * words,
                _ => {
                    let old = Inst::decode_with(index, self.from, rest, None);
                    match self.counterpart(&old) {
                        Ok(new) if new.words == old.words => {}
                        outcome => visit(offset, &old, outcome),
                    }
                    offset += old.size();
                }
            }
        }
    }

    #[inline]
    fn is_shared(&mut self, entry: &Entry) -> bool {
        let from = self.from;
        let to = self.to;
        *self.shared[usize::from(entry.number)].get_or_insert_with(|| {
            let form = entry.row.form();
            entry.row.is_on(to)
                && !self.is_stricter
                && !has_other_floats(OPCODES[usize::from(entry.opcode)].mnemonic, from, to)
                && !form.is_decode_only
                && from.has_wide_literals == to.has_wide_literals
                && (to.has_accumulators_in(form.class) || !from.has_accumulators_in(form.class))
        })
    }

    fn counterpart(&mut self, old: &Inst) -> Result<Inst, Obstacle> {
        let (opcode, _) = old.known.ok_or(Obstacle::Unknown)?;
        let form = old.form().ok_or(Obstacle::Unknown)?;
        let name = old.mnemonic().ok_or(Obstacle::Unknown)?;
        let to = self.to;
        let rows = self.rows.entry(opcode).or_insert_with(|| {
            let renamed = name
                .strip_prefix("v_mfma_")
                .and_then(|rest| RENAMED.iter().find(|names| names.contains(&rest)));
            let (base, suffix) = split_suffix(name);
            let names = renamed.map_or(vec![name.into()], |names| {
                names.map(|rest| format!("v_mfma_{rest}")).into()
            });
            let mut rows = Vec::new();
            for name in &names {
                rows.extend(rows_named(name, to));
            }
            // A short encoding may be the only one here, and so have no suffix.
            if suffix == "_e64" {
                rows.extend(rows_named(base, to));
            }
            rows
        });
        if rows.is_empty() {
            return Err(Obstacle::Lacks(name));
        }
        if has_other_floats(name, self.from, to) {
            return Err(Obstacle::OtherFloats(name));
        }
        let is_stricter = self.is_stricter;
        let is_equivalent = |new: &Inst| {
            (new.has_the_parts_of(old) || new.means_the_same_as(old))
                && (!is_stricter || new.objection().is_none() || old.objection().is_some())
        };
        let as_it_is = Inst::decode(to, &old.bytes()[..old.size()]);
        // Bits that LLVM reads but never writes count only where the source has them too.
        let is_real =
            |new: &Inst| new.form().is_some_and(|new| !new.is_decode_only || form.is_decode_only);
        if as_it_is.mnemonic() == Some(name) && is_real(&as_it_is) && is_equivalent(&as_it_is) {
            return Ok(as_it_is);
        }
        let moved = rows.iter().filter_map(|row| old.in_row(row, to)).find(is_equivalent);
        moved.ok_or(Obstacle::ReadsDifferently(name))
    }
}

fn has_other_floats(name: &str, from: Machine, to: Machine) -> bool {
    let is_fnuz =
        |machine: Machine| matches!(machine.gpu.name(), Some("gfx940" | "gfx941" | "gfx942"));
    is_fnuz(from) != is_fnuz(to) && (name.contains("fp8") || name.contains("bf8"))
}

impl Inst {
    /// The same fields under another row's opcode, if that makes an instruction of that row.
    pub(crate) fn in_row(&self, row: &Row, machine: Machine) -> Option<Self> {
        let mask = row.form().mask;
        let mut bytes = self.bytes();
        bytes[..16].copy_from_slice(
            &(low_bits(&self.words) & !(self.form()?.mask | mask) | row.value() & mask)
                .to_le_bytes(),
        );
        let new = Self::decode(machine, &bytes[..self.size()]);
        (new.known.is_some_and(|(_, form)| form == row.form_id)
            && new.size() == self.size()
            && new.is_valid())
        .then_some(new)
    }

    pub(crate) fn means_the_same_as(&self, old: &Self) -> bool {
        self.size() == old.size()
            && self.operands().eq(old.operands())
            && self.has_the_modifiers_of(old)
            && (self.is_allowed() || !old.is_allowed())
    }

    /// A quick way to know that it means the same: only the opcode differs, and what is in use is
    /// in the very same fields.
    pub(crate) fn has_the_parts_of(&self, old: &Self) -> bool {
        let Some((own, other)) = self.form().zip(old.form()) else { return false };
        let outline = |word: &Self, form: &Form| {
            (
                word.size,
                word.machine.has_wide_literals,
                form.words,
                form.sources,
                form.reads,
                form.writes,
            )
        };
        let used = |word: Self, form: &'static Form| {
            form.parts().filter(move |part| word.shows(part)).map(std::ptr::from_ref)
        };
        !matches!(own.class, Class::Control | Class::Scalar)
            && outline(self, own) == outline(old, other)
            && (low_bits(&self.words) ^ low_bits(&old.words)) & !(own.mask & other.mask) == 0
            && self.machine.has_accumulators_in(own.class)
                == old.machine.has_accumulators_in(other.class)
            && used(*self, own).eq(used(*old, other))
    }

    /// Names count too: `sc0` has the bit of `glc`, but not its meaning.
    fn has_the_modifiers_of(&self, other: &Self) -> bool {
        fn modifiers(word: &Inst) -> impl Iterator<Item = (&'static str, u64)> {
            word.form().into_iter().flat_map(Form::parts).filter(|part| word.shows(part)).flat_map(
                |part| {
                    let flags = part.slots().iter().flat_map(|slot| {
                        [("neg", slot.neg), ("abs", slot.abs), ("sext", slot.sext)]
                    });
                    let own = match part {
                        Part::Choice { bits, texts, .. } => {
                            Some((texts[bits.get(&word.words) as usize], 0))
                        }
                        Part::Number { key, bits, .. } => Some((*key, bits.get(&word.words))),
                        _ => None,
                    };
                    flags
                        .map(|(name, bit)| {
                            (name, crate::isa::gcn::tables::form::is_set(bit, &word.words).into())
                        })
                        .chain(own)
                },
            )
        }
        // A hardware register or a message is its name, not its number.
        let is_named = matches!(self.class(), Some(Class::Control | Class::Scalar));
        modifiers(self).eq(modifiers(other)) && (!is_named || self.text() == other.text())
    }

    /// Whether each field takes the kind of value that it holds.
    fn is_allowed(&self) -> bool {
        let mut slots = self.form().into_iter().flat_map(Form::parts).flat_map(Part::slots);
        slots.all(|slot| {
            let kind = match self.held(slot) {
                None => return false,
                Some(Held::Off) => 0,
                Some(Held::Inline(..)) => takes::INLINE,
                Some(Held::Literal(_) | Held::WideLiteral(_)) => takes::LITERAL,
                Some(Held::Registers(Place::Named(named, ..))) => named.kind,
                Some(Held::Registers(Place::Numbered(register)))
                    if matches!(register.file, RegisterFile::Scalar | RegisterFile::Trap) =>
                {
                    takes::SGPR
                }
                Some(Held::Registers(Place::Numbered(register))) => {
                    takes::VECTOR
                        | if register.count > 1 && register.first % 2 == 1 { takes::ODD } else { 0 }
                }
            };
            slot.takes & kind == kind
        })
    }
}
