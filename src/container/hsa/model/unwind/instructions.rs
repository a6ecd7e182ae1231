//! The call frame instructions of DWARF. Those that advance through the code are encoded again, and all
//! others are copied.

use Operand::{Block, Number};

use crate::container::hsa::model::leb128;

const NOP: u8 = 0x00;
const ADVANCE_LOC1: u8 = 0x02;
const ADVANCE_LOC2: u8 = 0x03;
const ADVANCE_LOC4: u8 = 0x04;
/// Its distance is in its low six bits.
const ADVANCE_LOC: u8 = 0x40;
const LOW_SIX_BITS: u8 = 0x3f;

#[derive(Clone, Copy, Debug)]
enum Operand {
    /// LEB128, signed or not.
    Number,
    /// An expression, after its length.
    Block,
}

/// `None` for `DW_CFA_set_loc`, which holds an address, and for what is not known.
fn operands(opcode: u8) -> Option<&'static [Operand]> {
    Some(match opcode {
        // remember_state, restore_state, restore
        0x0a | 0x0b | 0xc0..=0xff => &[],
        // restore_extended, undefined, same_value, def_cfa_register, def_cfa_offset,
        // def_cfa_offset_sf, GNU_args_size, offset
        0x06..=0x08 | 0x0d | 0x0e | 0x13 | 0x2e | 0x80..=0xbf => &[Number],
        // offset_extended, register, def_cfa, offset_extended_sf, def_cfa_sf, val_offset, val_offset_sf
        0x05 | 0x09 | 0x0c | 0x11 | 0x12 | 0x14 | 0x15 => &[Number, Number],
        // LLVM_def_aspace_cfa, LLVM_def_aspace_cfa_sf
        0x30 | 0x31 => &[Number, Number, Number],
        // def_cfa_expression
        0x0f => &[Block],
        // expression, val_expression
        0x10 | 0x16 => &[Number, Block],
        _ => return None,
    })
}

#[derive(Clone, Copy, Debug)]
enum Instruction<'a> {
    Nop,
    /// By this many units of the code alignment factor.
    Advance(u64),
    Other(&'a [u8]),
}

impl<'a> Instruction<'a> {
    /// Splits one off the front.
    fn take(rest: &mut &'a [u8]) -> Option<Self> {
        let whole = *rest;
        let &opcode = rest.split_off_first()?;
        match opcode {
            NOP => return Some(Self::Nop),
            ADVANCE_LOC1 => return take_advance(rest, 1),
            ADVANCE_LOC2 => return take_advance(rest, 2),
            ADVANCE_LOC4 => return take_advance(rest, 4),
            _ if opcode & !LOW_SIX_BITS == ADVANCE_LOC => {
                return Some(Self::Advance((opcode & LOW_SIX_BITS).into()));
            }
            _ => {}
        }
        for operand in operands(opcode)? {
            let number = leb128::take(rest)?;
            if let Block = operand {
                rest.split_off(..usize::try_from(number).ok()?)?;
            }
        }
        Some(Self::Other(&whole[..whole.len() - rest.len()]))
    }
}

fn take_advance<'a>(rest: &mut &[u8], size: usize) -> Option<Instruction<'a>> {
    let mut digits = [0; 8];
    digits[..size].copy_from_slice(rest.split_off(..size)?);
    Some(Instruction::Advance(u64::from_le_bytes(digits)))
}

/// Whether these instructions are understood, and say the same wherever the code is.
pub(super) fn are_independent_of_code(mut rest: &[u8]) -> bool {
    while !rest.is_empty() {
        if let None | Some(Instruction::Advance(_)) = Instruction::take(&mut rest) {
            return false;
        }
    }
    true
}

/// Adds the instructions to `output`, without their padding. `new_location` maps an offset in the old
/// function to one in the new, and `unit` is the code alignment factor.
pub(super) fn rewrite(
    mut rest: &[u8],
    unit: u64,
    new_location: impl Fn(u64) -> u64,
    output: &mut Vec<u8>,
) -> Option<()> {
    let mut old: u64 = 0;
    let mut new = 0;
    while !rest.is_empty() {
        match Instruction::take(&mut rest)? {
            Instruction::Nop => {}
            Instruction::Other(bytes) => output.extend_from_slice(bytes),
            Instruction::Advance(units) => {
                old = old.checked_add(units.checked_mul(unit)?)?;
                let distance = new_location(old).checked_sub(new)?;
                if distance.checked_rem(unit)? != 0 {
                    return None;
                }
                append_advance(u32::try_from(distance / unit).ok()?, output);
                new += distance;
            }
        }
    }
    Some(())
}

/// In its shortest form, as LLVM writes it.
fn append_advance(units: u32, output: &mut Vec<u8>) {
    let digits = units.to_le_bytes();
    match units {
        0..=0x3f => output.push(ADVANCE_LOC | digits[0]),
        0x40..=0xff => output.extend([ADVANCE_LOC1, digits[0]]),
        0x100..=0xffff => output.extend([ADVANCE_LOC2, digits[0], digits[1]]),
        _ => {
            output.push(ADVANCE_LOC4);
            output.extend(digits);
        }
    }
}
