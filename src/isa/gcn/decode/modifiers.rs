//! An instruction's modifiers, as values.

use super::choices::{Choice, choices};
use super::inst::Inst;
use crate::isa::gcn::modifier::{Modifier, Swizzle, unpack_lanes};
use crate::isa::gcn::tables::form::{Bits, Part, Style};

impl Inst {
    /// Those that its text shows, in that order.
    pub fn modifiers(self) -> impl Iterator<Item = Modifier> {
        self.parts().flat_map(move |part| self.choice_in(part).modifiers())
    }

    pub fn has(&self, wanted: Modifier) -> bool {
        self.modifiers().any(|modifier| modifier == wanted)
    }

    /// Whether it has a wanted modifier among those that have a name and no number, such as `glc`. That is quicker to
    /// tell, since no number need be read.
    pub fn has_flag(&self, is_wanted: impl Fn(Modifier) -> bool) -> bool {
        let Some(form) = self.form() else { return false };
        let mut flags =
            form.parts().filter(|part| matches!(part, Part::Choice { .. }) && self.shows(part));
        flags.any(|part| self.choice_in(part).modifiers().any(&is_wanted))
    }

    /// What a part holds, if it is a modifier or an operand whose values have names.
    pub(crate) fn choice_in(&self, part: &'static Part) -> Choice {
        match *part {
            Part::Choice { bits, .. } => {
                let value = bits.get(&self.words) as usize;
                choices(part).get(value).copied().unwrap_or(Choice::Invalid)
            }
            Part::Number { key, bits, style, .. } if !part.is_operand() && self.shows(part) => {
                self.keyed_number(key, bits, style).map_or(Choice::Invalid, Choice::One)
            }
            _ => Choice::Unwritten,
        }
    }

    fn keyed_number(&self, key: &str, bits: Bits, style: Style) -> Option<Modifier> {
        let field = bits.get(&self.words);
        if style == Style::Lanes {
            return Some(Modifier::Dpp8(unpack_lanes(field as u32)));
        }
        if style == Style::Swizzle
            && let Some(swizzle) = Swizzle::decode(field as u32, self.machine.family)
        {
            return Some(Modifier::Swizzle(swizzle));
        }
        Modifier::with_number(key, self.plain_number(bits, style))
    }
}
