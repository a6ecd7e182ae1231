//! The values of an instruction's immediate operands.

use super::inst::Inst;
use crate::isa::gcn::immediate::delay::Delay;
use crate::isa::gcn::immediate::hardware_register::HardwareRegister;
use crate::isa::gcn::immediate::symbolic::VERSION_NUMBER;
use crate::isa::gcn::immediate::wait::{WaitCount, WaitLayout};
use crate::isa::gcn::number::Number;
use crate::isa::gcn::tables::Op;
use crate::isa::gcn::tables::form::{Bits, Part, Style};

/// The bits of `s_clause`'s operand that hold its length, less one.
pub(crate) const CLAUSE_LENGTH_MASK: u32 = 63;
/// LLVM prints an immediate up to this one in decimal, since an inline constant could hold it.
const LARGEST_SMALL: u64 = 64;

/// An operand that is a number in a field of its own.
#[derive(Clone, Copy, Debug)]
struct Immediate {
    style: Style,
    value: u32,
}

impl Inst {
    fn first_immediate(&self) -> Option<Immediate> {
        for part in self.form()?.parts() {
            if let Part::Number { bits, style, .. } = *part
                && part.is_operand()
            {
                return Some(Immediate { style, value: bits.get(&self.words) as u32 });
            }
        }
        None
    }

    /// A field as LLVM writes it when it has no name for the value.
    #[inline]
    pub(crate) fn plain_number(&self, bits: Bits, style: Style) -> Number {
        let field = bits.get(&self.words);
        match style {
            Style::Decimal | Style::Branch | Style::Swizzle | Style::Message(_) => {
                Number::Decimal(field.into())
            }
            // Only a delay for nothing has no name, and LLVM ignores the bits above its fields.
            Style::Delay => Number::Decimal(0),
            Style::Version if field <= VERSION_NUMBER.into() => Number::Decimal(field.into()),
            Style::Small if field <= LARGEST_SMALL => Number::Decimal(field.into()),
            Style::SignedDecimal => Number::Decimal(bits.signed(field).into()),
            Style::SignedHex => Number::Hex(bits.signed(field).into()),
            _ => Number::Hex(field.into()),
        }
    }

    /// What it waits for, if it is one of the waits with several counts: `s_waitcnt`, its depctr
    /// form, or one of gfx12's two combined waits. A count that waits for nothing is left out.
    pub fn wait_counts(&self) -> Option<impl Iterator<Item = WaitCount> + use<>> {
        let immediate = self.first_immediate()?;
        let layout = match self.op()? {
            Op::SWaitLoadcntDscnt => WaitLayout::LOAD_AND_DS,
            Op::SWaitStorecntDscnt => WaitLayout::STORE_AND_DS,
            _ => immediate.style.wait_layout(self.machine)?,
        };
        Some(layout.waits(immediate.value))
    }

    /// Its operand, if it is an `s_delay_alu`.
    pub fn delay(&self) -> Option<Delay> {
        if self.op()? != Op::SDelayAlu {
            return None;
        }
        match self.first_immediate()? {
            Immediate { style: Style::Delay, value } => Some(Delay::decode(value)),
            _ => None,
        }
    }

    /// The bits that it reads or writes, if it is an `s_getreg` or an `s_setreg`.
    pub fn hardware_register(&self) -> Option<HardwareRegister> {
        match self.first_immediate()? {
            Immediate { style: Style::HardwareRegister(_), value } => {
                Some(HardwareRegister::decode(value))
            }
            _ => None,
        }
    }

    /// How many of the instructions after it are its clause, if it is an `s_clause`.
    pub fn clause_length(&self) -> Option<usize> {
        if self.op()? != Op::SClause {
            return None;
        }
        Some((self.first_immediate()?.value & CLAUSE_LENGTH_MASK) as usize + 1)
    }
}
