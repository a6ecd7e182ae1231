//! The rules on the registers of a VOPD pair, whose two halves read their operands at once.

use super::forbidden::Forbidden;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::decode::operands::Held;
use crate::isa::gcn::tables::form::{Access, Part, Slot};
use crate::isa::gcn::tables::{Encoding, Op};
use crate::isa::operand::{Register, RegisterFile};
use crate::target::Family;

/// A register's bank is its number modulo this.
const BANKS: u16 = 4;
/// The short encoding's third sources need only differ in parity.
const SHORT_THIRD_SOURCE_BANKS: u16 = 2;

/// The vector registers of one half.
#[derive(Clone, Copy, Debug, Default)]
struct HalfRegisters {
    destination: Option<Register>,
    sources: [Option<Register>; 3],
}

impl Inst {
    /// Fails if it is a pair that cannot issue.
    pub(crate) fn check_pair(&self) -> Result<(), Forbidden> {
        let Some(ops) = self.pair_ops() else { return Ok(()) };
        let mut parts = self.parts();
        let first = self.half_registers(&mut parts);
        let second = self.half_registers(&mut parts);
        if let (Some(one), Some(other)) = (first.destination, second.destination)
            && one.overlaps(other)
        {
            return Err(Forbidden::SharedDestination);
        }
        let is_gfx12 = self.machine.family >= Family::Gfx12;
        if is_gfx12 && ops == [Op::VMovB32; 2] {
            return Ok(());
        }
        let is_long = self.encoding() == Some(Encoding::Vopd3);
        let banks = [BANKS, BANKS, if is_long { BANKS } else { SHORT_THIRD_SOURCE_BANKS }];
        for (index, banks) in banks.into_iter().enumerate() {
            let (Some(one), Some(other)) = (first.sources[index], second.sources[index]) else {
                continue;
            };
            // From gfx12 on, both may read the very same register.
            if share_a_bank(one, other, banks) && !(is_gfx12 && one == other) {
                return Err(Forbidden::SharedBank);
            }
        }
        Ok(())
    }

    /// Whether it is a pair whose halves have the same vector register as the same source.
    pub(crate) fn shares_a_source(&self) -> bool {
        if self.pair_ops().is_none() {
            return false;
        }
        let mut parts = self.parts();
        let first = self.half_registers(&mut parts);
        let second = self.half_registers(&mut parts);
        let mut sources = first.sources.into_iter().zip(second.sources);
        sources.any(|(one, other)| one.is_some() && one == other)
    }

    /// Takes the parts up to the next `::`, or to the end.
    fn half_registers(&self, parts: &mut impl Iterator<Item = &'static Part>) -> HalfRegisters {
        let mut half = HalfRegisters::default();
        let own_parts = parts.take_while(|part| !matches!(part, Part::Join));
        for (index, part) in own_parts.filter(|part| part.is_operand()).enumerate() {
            let Part::Slot(slot) = part else { continue };
            let Some(Held::Registers(place)) = self.held(slot) else { continue };
            half.note(index, slot, place.register());
        }
        half
    }
}

impl HalfRegisters {
    /// `index` counts the half's operands, from its destination.
    fn note(&mut self, index: usize, slot: &Slot, register: Register) {
        let vector = if register.file == RegisterFile::Vector { Some(register) } else { None };
        if index == 0 {
            self.destination = vector;
        } else if let Some(source) = self.sources.get_mut(index - 1) {
            *source = vector;
        }
        // An accumulating destination is the third source too.
        if slot.access == Access::Both {
            self.sources[2] = vector;
        }
    }
}

fn share_a_bank(one: Register, other: Register, banks: u16) -> bool {
    let mut own_banks = (one.first..one.end()).map(|number| number % banks);
    own_banks.any(|bank| (other.first..other.end()).any(|number| number % banks == bank))
}
