//! Putting modifiers into their fields. They may be given in any order.

use super::draft::Draft;
use super::error::{EncodeError, Rejection};
use super::unused::{Given, Unused};
use crate::isa::gcn::argument::Argument;
use crate::isa::gcn::decode::choices::{Choice, choices};
use crate::isa::gcn::modifier::{Modifier, SdwaSelect, SdwaUnused, pack_lanes};
use crate::isa::gcn::tables::form::{Bits, Part, Style};
use crate::target::Family;

/// What LLVM's assembler takes for modifiers that are always printed, when they are left out.
const DEFAULTS: [Modifier; 10] = [
    Modifier::RowMask(0xf),
    Modifier::BankMask(0xf),
    Modifier::DstSel(SdwaSelect::Dword),
    Modifier::DstUnused(SdwaUnused::Preserve),
    Modifier::Src0Sel(SdwaSelect::Dword),
    Modifier::Src1Sel(SdwaSelect::Dword),
    Modifier::WaitExp(0),
    Modifier::WaitVdst(0),
    Modifier::WaitVaVdst(0),
    Modifier::WaitVmVsrc(0),
];

fn is_default(choice: Choice) -> bool {
    match choice {
        Choice::Unwritten => true,
        Choice::One(modifier) => DEFAULTS.contains(&modifier),
        _ => false,
    }
}

/// A field whose values each stand for some modifiers.
#[derive(Clone, Copy)]
struct ChoiceField {
    bits: Bits,
    choices: &'static [Choice],
    texts: &'static [&'static str],
}

/// The first value of a field that is written, to show what the others look like.
#[derive(Clone, Copy)]
struct Example {
    modifier: Option<Modifier>,
    text: &'static str,
}

impl ChoiceField {
    fn example(self) -> Example {
        for (choice, &text) in self.choices.iter().zip(self.texts) {
            if let Some(modifier) = choice.modifiers().next() {
                return Example { modifier: Some(modifier), text };
            }
        }
        Example { modifier: None, text: "" }
    }

    /// Whether `given` is `value`, which is the field's default: `abid:0`, or `op_sel_hi:[1,1]`.
    fn is_default_spelled_out(self, value: usize, given: Given<'_>) -> bool {
        let choice = self.choices[value];
        let Some(flags) = given.argument.as_modifier().and_then(Modifier::flags) else {
            return is_default(choice) && given.argument.keyed_integer() == Some(value as i128);
        };
        // Halves of registers have set these, and a list of another length may say the same.
        if let Some(implied) = choice.modifiers().find_map(Modifier::flags) {
            let count = flags.iter().len().max(implied.iter().len());
            return (0..count).all(|index| flags.is_set(index) == implied.is_set(index));
        }
        let Some(own_flags) = self.example().modifier.and_then(Modifier::flags) else {
            return false;
        };
        // The default is all zeros or all ones. LLVM takes a flag that is left out for 0, and allows
        // one too many.
        let is_set = value != 0;
        let count = own_flags.iter().len();
        let least = if is_set { count } else { 1 };
        (least..=count + 1).contains(&flags.iter().len()) && flags.iter().all(|flag| flag == is_set)
    }
}

impl Draft {
    /// Sets a modifier's field, from the arguments that are for it or to its default.
    pub(super) fn take_modifier(
        &mut self,
        part: &'static Part,
        unused: &mut Unused<'_>,
    ) -> Result<(), Rejection> {
        match *part {
            Part::Number { key, bits, style, is_optional } => {
                let Some(given) = unused.with_key(key) else {
                    return if is_optional {
                        Ok(())
                    } else {
                        Err(EncodeError::MissingKey { key }.into())
                    };
                };
                unused.remove(given);
                self.set_keyed(bits, style, given.argument).map_err(|error| error.at(given.index))
            }
            Part::Choice { bits, texts, .. } => {
                let field = ChoiceField { bits, choices: choices(part), texts };
                match self.given_value(field, unused) {
                    Some(value) => self.take_given(field, value, unused),
                    None => self.take_default(field, unused),
                }
            }
            Part::Slot(_) | Part::List(_) | Part::Join => Ok(()),
        }
    }

    fn set_keyed(
        &mut self,
        bits: Bits,
        style: Style,
        argument: &Argument,
    ) -> Result<(), EncodeError> {
        let value = match (argument.as_modifier(), style) {
            (Some(Modifier::Swizzle(swizzle)), Style::Swizzle) => {
                swizzle.encode(self.machine.family).map(i128::from)
            }
            (Some(Modifier::Dpp8(lanes)), Style::Lanes) => pack_lanes(lanes).map(i128::from),
            _ => argument.keyed_integer(),
        };
        self.set_integer(bits, style, value.ok_or(EncodeError::InvalidValue)?)
    }

    /// The value that accounts for the most arguments. Of several, it is the first that agrees
    /// with the bits that are set already.
    fn given_value(&self, field: ChoiceField, unused: &Unused<'_>) -> Option<usize> {
        if unused.is_empty() {
            return None;
        }
        let mut best = None;
        let mut best_merit = (0, true);
        for (value, choice) in field.choices.iter().enumerate() {
            if choice.modifiers().any(|modifier| unused.with_modifier(modifier).is_none()) {
                continue;
            }
            let merit = (choice.modifiers().count(), self.allows(field.bits, value as u64));
            if merit > best_merit {
                best = Some(value);
                best_merit = merit;
            }
        }
        best
    }

    fn take_given(
        &mut self,
        field: ChoiceField,
        value: usize,
        unused: &mut Unused<'_>,
    ) -> Result<(), Rejection> {
        let modifiers = field.choices[value].modifiers();
        let given: Vec<_> = modifiers.filter_map(|one| unused.with_modifier(one)).collect();
        if let Err(error) = self.set(field.bits, value as u64) {
            return Err(Rejection { error, argument: given.iter().map(|one| one.index).min() });
        }
        for one in given {
            unused.remove(one);
        }
        Ok(())
    }

    /// No argument is one of the field's modifiers. One may still have its key, and spell out the
    /// value that is never printed.
    fn take_default(
        &mut self,
        field: ChoiceField,
        unused: &mut Unused<'_>,
    ) -> Result<(), Rejection> {
        let example = field.example();
        let given = example.modifier.and_then(|modifier| unused.with_key(modifier.key()));
        let value = match (self.default_value(field), given) {
            (_, Some(given)) if self.is_old_bound_ctrl(example, given) => {
                unused.remove(given);
                1
            }
            (Some(value), None) => value,
            (Some(value), Some(given)) if field.is_default_spelled_out(value, given) => {
                unused.remove(given);
                value
            }
            (_, Some(given)) => {
                return Err(EncodeError::InvalidModifier { example: example.text }.at(given.index));
            }
            (None, None) => {
                return Err(EncodeError::MissingModifier { example: example.text }.into());
            }
        };
        Ok(self.set(field.bits, value as u64)?)
    }

    /// Before gfx11, llvm-mc sets the bit for `bound_ctrl:0` too.
    fn is_old_bound_ctrl(&self, example: Example, given: Given<'_>) -> bool {
        example.modifier == Some(Modifier::BoundCtrl)
            && given.argument.keyed_integer() == Some(0)
            && self.machine.family < Family::Gfx11
    }

    fn default_value(&self, field: ChoiceField) -> Option<usize> {
        let mut first_allowed = None;
        for (value, &choice) in field.choices.iter().enumerate() {
            if choice == Choice::Invalid || !self.allows(field.bits, value as u64) {
                continue;
            }
            if is_default(choice) {
                return Some(value);
            }
            first_allowed = first_allowed.or(Some(value));
        }
        // Halves of registers set `op_sel` without it being written.
        if self.has_turned_on(field.bits) { first_allowed } else { None }
    }
}
