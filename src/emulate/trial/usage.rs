//! What a trial must give values to.

use crate::isa::gcn::{Fact, Inst};
use crate::isa::{Class, Register, Value};

/// The registers that the two sides use, one by one.
#[derive(Default)]
pub(super) struct Usage {
    pub touched: Vec<Register>,
    /// Those whose first values matter.
    pub inputs: Vec<Register>,
    /// The low words of addresses and offsets, which some instructions need aligned.
    pub addresses: Vec<Register>,
    /// Those at which the original's lanes store, without an atomic.
    pub store_addresses: Vec<Register>,
    pub uses_lds: bool,
    /// The numbers in their text and their negatives, which are likely to be where a mistake shows.
    pub constants: Vec<u64>,
}

impl Usage {
    pub fn of(old: &[Inst], new: &[Inst]) -> Self {
        let mut usage = Self::default();
        for side in [old, new] {
            let mut written = Vec::new();
            for inst in side {
                let effects = inst.effects();
                let reads = single_words(effects.reads());
                usage.inputs.extend(reads.iter().filter(|read| !written.contains(*read)));
                written.extend(single_words(effects.writes()));
                usage.touched.extend(reads);
                usage.addresses.extend(addresses_of(inst));
                usage.uses_lds |= inst.class() == Some(Class::Lds);
                usage.add_constants(inst);
            }
            usage.touched.extend(written);
        }
        for inst in old {
            if inst.op().is_some_and(|op| op.has(Fact::Stores) && !op.has(Fact::Atomic)) {
                usage.store_addresses.extend(addresses_of(inst));
            }
        }
        usage.constants.sort_unstable();
        usage.constants.dedup();
        for registers in [&mut usage.touched, &mut usage.inputs] {
            registers.sort_unstable();
            registers.dedup();
        }
        usage
    }

    fn add_constants(&mut self, inst: &Inst) {
        for operand in inst.explicit_operands() {
            let bits = match operand.value {
                Value::Inline(bits) | Value::Literal(bits) => bits,
                // As that of `s_cmpk_lt_u32`.
                Value::Immediate(number) if inst.class() == Some(Class::Scalar) => {
                    self.constants.push(number as i16 as u64);
                    (number as u16).into()
                }
                _ => continue,
            };
            self.constants.push(bits);
            // Its width is judged by its size. A narrow one may be an integer, or either half of a pair.
            match bits {
                0 => {}
                1..0x1_0000 => {
                    self.constants.extend([bits.wrapping_neg(), bits ^ 1 << 15, bits << 16 | bits])
                }
                0x1_0000..0x1_0000_0000 => {
                    self.constants.extend([bits.wrapping_neg(), bits ^ 1 << 31])
                }
                _ => self.constants.extend([bits.wrapping_neg(), bits ^ 1 << 63]),
            }
        }
    }
}

/// The first word of each register that an instruction makes an address from.
fn addresses_of(inst: &Inst) -> Vec<Register> {
    let mut addresses = Vec::new();
    if !inst.op().is_some_and(|op| op.has(Fact::Loads) || op.has(Fact::Stores)) {
        return addresses;
    }
    for (index, operand) in inst.explicit_operands().enumerate() {
        let Some(register) = operand.register() else { continue };
        let is_address = match inst.class() {
            Some(Class::Buffer | Class::ScalarMemory) => index > 0,
            // The data follow the address, and a scalar base follows them.
            Some(Class::Lds | Class::Flat) => {
                !operand.is_written && (addresses.is_empty() || !register.is_per_lane())
            }
            _ => false,
        };
        if is_address {
            addresses.push(Register::new(register.file, register.first, 1));
        }
    }
    addresses
}

/// The same registers, with each word of a pair such as VCC by itself.
fn single_words(registers: Vec<Register>) -> Vec<Register> {
    let mut words = Vec::new();
    for register in registers {
        words.extend(
            (register.first..register.end()).map(|first| Register::new(register.file, first, 1)),
        );
    }
    words
}
