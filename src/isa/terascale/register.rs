//! TeraScale's registers, and their names in a listing.

use std::fmt::{self, Display};

use crate::isa::channel::Channels;
use crate::isa::operand::{Register, RegisterFile};

const LAST_GPR: u16 = 127;
/// The top four GPRs are the clause's temporaries, whose names count down.
const FIRST_TEMPORARY: u16 = 124;
/// How many constants each of a clause's four windows on the constant buffers has.
pub(super) const WINDOW_CONSTANTS: u16 = 32;
/// What MOVA_INT can write on Cayman, by number. On Evergreen it writes the first.
pub(super) const ADDRESS_REGISTERS: [&str; 8] =
    ["AR.x", "PC", "CF_IDX0", "CF_IDX1", "CG0", "CG1", "CG2", "CG3"];
const QUEUES: [&str; 2] = ["QA", "QB"];

pub(super) fn single(file: RegisterFile, number: u16) -> Register {
    Register::new(file, number, 1)
}

/// Displays a register as the text of an ALU instruction has it.
pub(crate) struct RegisterName(pub Register);

impl Display for RegisterName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(register) = *self;
        write_number(f, register.file, register.first)?;
        if register.count > 1 {
            f.write_str("-")?;
            write_number(f, register.file, register.end() - 1)?;
        }
        if let Some(index) = register.index {
            write!(f, "[{index}]")?;
        }
        if register.channels != Channels::ALL && !register.channels.is_empty() {
            write!(f, ".{}", register.channels)?;
        }
        Ok(())
    }
}

fn write_number(f: &mut fmt::Formatter<'_>, file: RegisterFile, number: u16) -> fmt::Result {
    if let Some(name) = own_name(file, number) {
        return f.write_str(name);
    }
    match file {
        RegisterFile::General if (FIRST_TEMPORARY..=LAST_GPR).contains(&number) => {
            write!(f, "T{}", LAST_GPR - number)
        }
        RegisterFile::General => write!(f, "R{number}"),
        RegisterFile::ConstantCache => {
            write!(f, "KC{}[{}]", number / WINDOW_CONSTANTS, number % WINDOW_CONSTANTS)
        }
        RegisterFile::Parameter => write!(f, "Param{number}"),
        _ => write!(f, "SEL({number})"),
    }
}

/// The name of a register that is not known by its number.
fn own_name(file: RegisterFile, number: u16) -> Option<&'static str> {
    match file {
        RegisterFile::PreviousVector => Some("PV"),
        RegisterFile::PreviousScalar => Some("PS"),
        RegisterFile::LdsQueue => QUEUES.get(usize::from(number)).copied(),
        RegisterFile::Address => ADDRESS_REGISTERS.get(usize::from(number)).copied(),
        RegisterFile::Special => special_name(number),
        _ => None,
    }
}

/// The name of the special register that a source's SEL selects. It has no channels.
pub(super) fn special_name(select: u16) -> Option<&'static str> {
    Some(match select {
        223 => "LDS_DIRECT_A",
        224 => "LDS_DIRECT_B",
        227 => "TIME_HI",
        228 => "TIME_LO",
        229 => "MASK_HI",
        230 => "MASK_LO",
        231 => "HW_WAVE_ID",
        232 => "SIMD_ID",
        233 => "SE_ID",
        234 => "HW_THREADGRP_ID",
        235 => "WAVE_ID_IN_GRP",
        236 => "NUM_THREADGRP_WAVES",
        237 => "HW_ALU_ODD",
        238 => "LOOP_IDX",
        240 => "PARAM_BASE_ADDR",
        241 => "NEW_PRIM_MASK",
        242 => "PRIM_MASK_HI",
        243 => "PRIM_MASK_LO",
        _ => return None,
    })
}
