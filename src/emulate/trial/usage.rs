//! What a trial must give values to.

use crate::isa::gcn::Inst;
use crate::isa::{Class, Register, Value};

/// The registers that the two sides use, one by one.
pub(super) struct Usage {
    pub touched: Vec<Register>,
    /// Those whose first values matter.
    pub inputs: Vec<Register>,
    /// Those that hold an address in LDS, which must be small.
    pub lds_addresses: Vec<Register>,
    /// The numbers in their text, which are likely to be where a mistake shows.
    pub constants: Vec<u32>,
}

impl Usage {
    pub fn of(old: &[Inst], new: &[Inst]) -> Self {
        let mut usage = Self {
            touched: Vec::new(),
            inputs: Vec::new(),
            lds_addresses: Vec::new(),
            constants: Vec::new(),
        };
        for side in [old, new] {
            let mut written = Vec::new();
            for inst in side {
                let effects = inst.effects();
                let reads = single_words(effects.reads());
                usage.inputs.extend(reads.iter().filter(|read| !written.contains(*read)));
                written.extend(single_words(effects.writes()));
                usage.touched.extend(reads);
                usage.add_operands(inst);
            }
            usage.touched.extend(written);
        }
        for registers in [&mut usage.touched, &mut usage.inputs] {
            registers.sort_unstable();
            registers.dedup();
        }
        usage
    }

    fn add_operands(&mut self, inst: &Inst) {
        for operand in inst.explicit_operands() {
            if let Value::Inline(bits) | Value::Literal(bits) = operand.value {
                self.constants.push(if bits as u32 == 0 {
                    (bits >> 32) as u32
                } else {
                    bits as u32
                });
            }
        }
        if inst.class() == Some(Class::Lds) {
            let address = inst.explicit_operands().find(|operand| !operand.is_written);
            self.lds_addresses.extend(address.and_then(|operand| operand.register()));
        }
    }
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
