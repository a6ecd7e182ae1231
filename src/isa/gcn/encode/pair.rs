//! The rules on the registers of a VOPD pair, whose two halves read their operands at once.

use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::operands::Held;
use crate::isa::gcn::tables::form::{Access, Part};
use crate::isa::{Register, RegisterFile};
use crate::target::Family;

impl Inst {
    /// Why the pair cannot issue, if this is one and it cannot.
    pub(crate) fn pair_conflict(&self) -> Option<&'static str> {
        let form = self.form()?;
        let join = form.parts().position(|part| matches!(part, Part::Join))?;
        let first = self.half(form.parts().take(join));
        let second = self.half(form.parts().skip(join + 1));
        if first[0].zip(second[0]).is_some_and(|(one, other)| one.overlaps(other)) {
            return Some("the two halves must write different registers");
        }
        if self.machine.family >= Family::Gfx12
            && self.mnemonic() == Some("v_dual_mov_b32 :: v_dual_mov_b32")
        {
            return None;
        }
        let is_long = form.words == 3 && form.own_literal().is_none();
        let clashes = |(index, banks): (usize, u16)| {
            let Some(one) = first[index] else { return false };
            let Some(other) = second[index] else { return false };
            let shares_bank = (one.first..one.end())
                .any(|a| (other.first..other.end()).any(|b| a % banks == b % banks));
            // From gfx12 on, both may read the very same register.
            shares_bank && !(self.machine.family >= Family::Gfx12 && one == other)
        };
        let banks = [(1, 4), (2, 4), (3, if is_long { 4 } else { 2 })];
        banks
            .into_iter()
            .any(clashes)
            .then_some("the two halves' sources must be in different register banks")
    }

    /// The vector registers of one half: its destination, then its three sources.
    fn half(&self, parts: impl Iterator<Item = &'static Part>) -> [Option<Register>; 4] {
        let mut registers = [None; 4];
        for (index, part) in parts.filter(|part| part.is_operand()).enumerate().take(4) {
            if let Part::Slot(slot) = part
                && let Some(Held::Registers(place)) = self.held(slot)
            {
                registers[index] =
                    Some(place.register()).filter(|register| register.file == RegisterFile::Vector);
                // An accumulating destination is the third source too.
                if slot.access == Access::Both {
                    registers[3] = registers[index];
                }
            }
        }
        registers
    }
}
