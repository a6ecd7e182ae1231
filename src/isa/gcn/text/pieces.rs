//! The texts of fields, by their bits.
//!
//! Whole instructions vary without end, but their parts do not: `v4` and `s[0:1]` come again and again. A *field* is
//! a few neighbouring parts, such as an operand and the flags that follow it. It has a small table of *pieces*, which
//! are its texts. Forms that have the same parts share the table.
//!
//! A piece is made by the plain printer the first time that it is needed, and a hit compares all the field's bits.
//! So the text is always that of [`Inst::print`], if [`bits_of`] leaves out no bit. A test compares the two.

use std::collections::HashMap;
use std::ops::Range;

use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::operands::Held;
use crate::isa::gcn::decode::validity::SPREAD;
use crate::isa::gcn::tables::form::{Bits, Form, Part, Width};
use crate::isa::page::{Padded, Page};

/// With its key and its length, a piece then takes half a line of the CPU's cache.
const LONGEST_PIECE: usize = 23;
/// A part with no more bits than this joins the field before it.
const FLAG_BITS: u32 = 3;
/// A table has room for the values of this many bits. Those of a wider field share its slots.
const TABLE_BITS: u32 = 9;
const SLOT_SHIFT: u32 = u64::BITS - TABLE_BITS;

/// The text of a field, with the comma and the space before it.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Piece {
    /// The field's bits, in their places.
    key: u64,
    text: Padded<LONGEST_PIECE>,
}

impl Piece {
    /// No field has all 64 bits.
    const VACANT: Self = Self { key: u64::MAX, text: Padded::EMPTY };
    const EMPTY: Self = Self { key: 0, text: Padded::EMPTY };
}

/// Some neighbouring parts of a form, and where their texts are kept.
#[derive(Clone, Copy)]
pub(super) struct Field {
    /// Its bits, which are among the instruction's first 64.
    mask: u64,
    /// The product of this and the bits has the number of their slot at its top.
    multiplier: u64,
    first_slot: u32,
    first_part: u8,
    parts: u8,
    follows_operand: bool,
}

impl Field {
    /// Its one piece has no text.
    pub const EMPTY: Self = Self {
        mask: 0,
        multiplier: 0,
        first_slot: 0,
        first_part: 0,
        parts: 0,
        follows_operand: false,
    };
    /// It never has a piece.
    pub const MISSING: Self = Self { first_slot: 1, ..Self::EMPTY };

    /// Its text in the instruction whose first 64 bits are `first`, if that is known.
    #[inline(always)]
    pub fn known_text<'p>(
        &self,
        first: u64,
        slots: &'p [Piece],
    ) -> Option<&'p Padded<LONGEST_PIECE>> {
        let piece = slots.get(self.slot(first))?;
        if piece.key == first & self.mask { Some(&piece.text) } else { None }
    }

    #[inline(always)]
    fn slot(&self, first: u64) -> usize {
        self.first_slot as usize
            + ((first & self.mask).wrapping_mul(self.multiplier) >> SLOT_SHIFT) as usize
    }

    fn places(&self) -> Range<usize> {
        self.first_part.into()..(self.first_part + self.parts).into()
    }
}

/// All that a field's text depends on, besides its bits and the machine.
#[derive(PartialEq, Eq, Hash)]
struct Meaning {
    part_indexes: &'static [u16],
    follows_operand: bool,
    has_accumulators: bool,
    /// The second mnemonic of a pair, if the field has it.
    second_mnemonic: Option<&'static str>,
}

/// The pieces of one machine.
pub(super) struct Pieces {
    /// Those of all the tables.
    pub slots: Vec<Piece>,
    first_slots: HashMap<Meaning, u32>,
    /// The text that the plain printer made last.
    latest: String,
}

impl Pieces {
    pub fn new() -> Self {
        // They are the tables of `Field::EMPTY` and `Field::MISSING`.
        let slots = vec![Piece::EMPTY, Piece::VACANT];
        Self { slots, first_slots: HashMap::new(), latest: String::new() }
    }

    /// The fields of an instruction's row, each with its table. `None` if its text cannot be cut into such.
    pub fn fields_of(&mut self, inst: &Inst) -> Option<Vec<Field>> {
        let form = inst.form()?;
        let [_, second_mnemonic] = inst.mnemonics()?;
        let mut fields = divide(form)?;
        for field in &mut fields {
            let has_join = form.parts_in(field.places()).any(|part| matches!(part, Part::Join));
            let meaning = Meaning {
                part_indexes: &form.part_indexes()[field.places()],
                follows_operand: field.follows_operand,
                has_accumulators: inst.machine.has_accumulators_in(form.class),
                second_mnemonic: has_join.then_some(second_mnemonic),
            };
            field.multiplier = multiplier_for(field.mask);
            field.first_slot = *self.first_slots.entry(meaning).or_insert_with(|| {
                let first_slot = self.slots.len();
                let last_slot = if is_short_run(field.mask) {
                    field.slot(field.mask)
                } else {
                    (1 << TABLE_BITS) - 1
                };
                self.slots.resize(first_slot + last_slot + 1, Piece::VACANT);
                first_slot as u32
            });
        }
        Some(fields)
    }

    /// Adds the text of a field, and keeps it if it can. `None` if the field means nothing.
    #[inline]
    pub fn print(&mut self, field: &Field, inst: &Inst, page: &mut Page) -> Option<()> {
        let first = inst.first_bits();
        if let Some(text) = field.known_text(first, &self.slots) {
            page.push_padded(text);
            return Some(());
        }
        self.latest.clear();
        inst.print_parts(field.places(), field.follows_operand, &mut self.latest)?;
        page.push(&self.latest);
        if !has_literal(inst, field)
            && let Some(text) = Padded::new(&self.latest)
        {
            self.slots[field.slot(first)] = Piece { key: first & field.mask, text };
        }
        Some(())
    }
}

/// A field that is one short run of bits has a slot for each value, so that neighbouring registers are neighbours in
/// memory. The values of any other are scattered.
fn multiplier_for(mask: u64) -> u64 {
    if is_short_run(mask) {
        return 1 << SLOT_SHIFT.saturating_sub(mask.trailing_zeros());
    }
    let run_length = |start: &u32| (mask >> start).trailing_ones();
    let start_of_longest_run = (0..u64::BITS).max_by_key(run_length).unwrap_or(0);
    SPREAD.rotate_right(start_of_longest_run)
}

fn is_short_run(mask: u64) -> bool {
    let run_length = mask.unbounded_shr(mask.trailing_zeros()).trailing_ones();
    run_length == mask.count_ones() && run_length <= TABLE_BITS
}

/// Whether a source in the field asks for a literal, whose bits are not the field's own.
fn has_literal(inst: &Inst, field: &Field) -> bool {
    let Some(form) = inst.form() else { return false };
    let mut slots = form.parts_in(field.places()).flat_map(Part::slots);
    slots.any(|slot| matches!(inst.held(slot), Some(Held::Literal(_) | Held::WideLiteral(_))))
}

/// Whether the spaces and the comma before each part are the same, whichever other parts are left out.
fn has_fixed_separators(form: &Form) -> bool {
    let mut operands = form.parts().filter(|part| part.is_operand());
    let may_lose_first = operands.next().is_some_and(may_be_left_out);
    let has_several = operands.next().is_some();
    !(form.has_two_spaces || (may_lose_first && has_several))
}

fn may_be_left_out(part: &Part) -> bool {
    match part {
        Part::Number { is_optional, .. } => *is_optional,
        Part::Choice { texts, .. } => texts.contains(&""),
        Part::Slot(_) | Part::List(_) | Part::Join => false,
    }
}

/// The fields of a form, with no tables yet.
fn divide(form: &Form) -> Option<Vec<Field>> {
    if !has_fixed_separators(form) {
        return None;
    }
    let mut fields: Vec<Field> = Vec::new();
    let mut follows_operand = false;
    for (place, part) in (0..).zip(form.parts()) {
        let mask = bits_of(part)?;
        // A pair's second mnemonic would leave no room in the piece before it.
        let is_join = matches!(part, Part::Join);
        match fields.last_mut() {
            Some(last) if mask.count_ones() <= FLAG_BITS && !is_join => {
                last.parts += 1;
                last.mask |= mask;
            }
            _ => fields.push(Field {
                mask,
                first_part: place,
                parts: 1,
                follows_operand,
                ..Field::EMPTY
            }),
        }
        follows_operand = !is_join && (follows_operand || part.is_operand());
    }
    Some(fields)
}

/// The bits of the instruction that a part's text depends on, but for a literal that it asks for. `None` unless they
/// are all among the first 64.
fn bits_of(part: &Part) -> Option<u64> {
    let mut places = Vec::new();
    let places_of = |bits: Bits| bits.each().map(|(place, _)| place);
    if let Part::Number { bits, .. } | Part::Choice { bits, .. } = *part {
        places.extend(places_of(bits));
    }
    for slot in part.slots() {
        places.extend(places_of(slot.code));
        places.extend([slot.neg, slot.abs, slot.sext, slot.high].into_iter().flatten());
        if let Width::By(bits, _) = slot.width {
            places.extend(places_of(bits));
        }
    }
    let mut mask = 0;
    for place in places {
        mask |= 1_u64.checked_shl(place.into())?;
    }
    Some(mask)
}
