//! The codes of registers, and their names.
//!
//! A code is what a 9-bit source field would hold, with a tenth bit for accumulation registers.

use std::ops::RangeInclusive;

use crate::isa::gcn::Machine;
use crate::isa::gcn::tables::form::{Class, takes};
use crate::isa::operand::{Register, RegisterFile};
use crate::target::Family::{self, Gfx6, Gfx7, Gfx8, Gfx9, Gfx10, Gfx11, Gfx12};
use crate::target::Trait;

pub(crate) const VECTOR: u16 = 256;
pub(crate) const ACCUMULATOR: u16 = 512;
/// How many vector registers a field can name.
pub(crate) const VECTOR_REGISTERS: u16 = 256;
/// How many the short encodings can name where the top bit picks a half.
pub(crate) const SHORT_VECTOR_REGISTERS: u16 = 128;
const MOST_SCALAR_REGISTERS: u16 = 106;
const LAST_TRAP_TEMPORARY: u16 = 123;

pub(crate) const XNACK_MASK_LO: u16 = 104;
pub(crate) const XNACK_MASK_HI: u16 = 105;
const FLAT_SCRATCH_BASE_LO: u16 = 230;
const FLAT_SCRATCH_BASE_HI: u16 = 231;
pub(crate) const LDS_DIRECT: u16 = 254;

/// A register that has a name instead of a number.
#[derive(Debug)]
pub(crate) struct Named {
    pub code: u16,
    name: &'static str,
    pair: Pair,
    families: RangeInclusive<Family>,
    file: RegisterFile,
    /// Its number in that file.
    first: u16,
    /// The flag of `takes` that a field needs for it.
    pub kind: u16,
}

/// What a named register is in a field of two registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pair {
    Impossible,
    /// It and the next have this name.
    Called(&'static str),
    /// It has the width of its field.
    Itself,
}

const fn named(
    code: u16,
    name: &'static str,
    pair: Pair,
    families: RangeInclusive<Family>,
    (file, first): (RegisterFile, u16),
    kind: u16,
) -> Named {
    Named { code, name, pair, families, file, first, kind }
}

const fn other(
    code: u16,
    name: &'static str,
    pair: Pair,
    families: RangeInclusive<Family>,
    kind: u16,
) -> Named {
    named(code, name, pair, families, (RegisterFile::Other, code), kind)
}

#[rustfmt::skip]
static NAMED: [Named; 29] = {
    use Pair::{Called, Impossible, Itself};
    use RegisterFile::{Exec, FlatScratch, M0, Null, Scc, Vcc};
    [
        named(106, "vcc_lo", Called("vcc"), Gfx6..=Gfx12, (Vcc, 0), takes::VCC),
        named(107, "vcc_hi", Impossible, Gfx6..=Gfx12, (Vcc, 1), takes::VCC),
        named(126, "exec_lo", Called("exec"), Gfx6..=Gfx12, (Exec, 0), takes::EXEC),
        named(127, "exec_hi", Impossible, Gfx6..=Gfx12, (Exec, 1), takes::EXEC),
        named(124, "m0", Impossible, Gfx6..=Gfx10, (M0, 0), takes::M0),
        named(125, "m0", Impossible, Gfx11..=Gfx12, (M0, 0), takes::M0),
        named(125, "null", Itself, Gfx10..=Gfx10, (Null, 0), takes::NULL),
        named(124, "null", Itself, Gfx11..=Gfx12, (Null, 0), takes::NULL),
        named(104, "flat_scratch_lo", Called("flat_scratch"), Gfx7..=Gfx7, (FlatScratch, 0), takes::SGPR),
        named(105, "flat_scratch_hi", Impossible, Gfx7..=Gfx7, (FlatScratch, 1), takes::SGPR),
        named(102, "flat_scratch_lo", Called("flat_scratch"), Gfx8..=Gfx9, (FlatScratch, 0), takes::SGPR),
        named(103, "flat_scratch_hi", Impossible, Gfx8..=Gfx9, (FlatScratch, 1), takes::SGPR),
        other(XNACK_MASK_LO, "xnack_mask_lo", Called("xnack_mask"), Gfx8..=Gfx9, takes::SGPR),
        other(XNACK_MASK_HI, "xnack_mask_hi", Impossible, Gfx8..=Gfx9, takes::SGPR),
        other(108, "tba_lo", Called("tba"), Gfx6..=Gfx8, takes::SGPR),
        other(109, "tba_hi", Impossible, Gfx6..=Gfx8, takes::SGPR),
        other(110, "tma_lo", Called("tma"), Gfx6..=Gfx8, takes::SGPR),
        other(111, "tma_hi", Impossible, Gfx6..=Gfx8, takes::SGPR),
        other(FLAT_SCRATCH_BASE_LO, "src_flat_scratch_base_lo", Itself, Gfx12..=Gfx12, takes::SPECIAL),
        other(FLAT_SCRATCH_BASE_HI, "src_flat_scratch_base_hi", Impossible, Gfx12..=Gfx12, takes::SPECIAL),
        other(235, "src_shared_base", Itself, Gfx9..=Gfx12, takes::SPECIAL),
        other(236, "src_shared_limit", Itself, Gfx9..=Gfx12, takes::SPECIAL),
        other(237, "src_private_base", Itself, Gfx9..=Gfx12, takes::SPECIAL),
        other(238, "src_private_limit", Itself, Gfx9..=Gfx12, takes::SPECIAL),
        other(239, "src_pops_exiting_wave_id", Itself, Gfx9..=Gfx10, takes::SPECIAL),
        other(251, "src_vccz", Itself, Gfx6..=Gfx10, takes::SPECIAL),
        other(252, "src_execz", Itself, Gfx6..=Gfx10, takes::SPECIAL),
        named(253, "src_scc", Itself, Gfx6..=Gfx12, (Scc, 0), takes::SPECIAL),
        other(LDS_DIRECT, "src_lds_direct", Impossible, Gfx6..=Gfx10, takes::LDS_DIRECT),
    ]
};

impl Named {
    fn is_on(&self, machine: Machine) -> bool {
        let came_with_gfx1250 = matches!(self.code, FLAT_SCRATCH_BASE_LO | FLAT_SCRATCH_BASE_HI);
        self.families.contains(&machine.family) && (machine.has_wide_literals || !came_with_gfx1250)
    }

    fn starts(&self, register: Register) -> bool {
        self.file == register.file && self.first == register.first
    }

    /// Its name when it is `width` registers wide, if it can be.
    fn name(&self, width: u16) -> Option<&'static str> {
        match (width, self.pair) {
            (1, _) | (2, Pair::Itself) => Some(self.name),
            (2, Pair::Called(name)) => Some(name),
            _ if self.kind == takes::NULL => Some(self.name),
            _ => None,
        }
    }
}

/// The register that has this name on some GPU. `src_` may be left out.
pub(crate) fn register_named(text: &str) -> Option<Register> {
    for named in &NAMED {
        if named.name == text || named.name.strip_prefix("src_") == Some(text) {
            return Some(Register::new(named.file, named.first, 1));
        }
        if matches!(named.pair, Pair::Called(name) if name == text) {
            return Some(Register::new(named.file, named.first, 2));
        }
    }
    None
}

/// Its name in assembly, if it has one instead of a number.
pub(crate) fn name_of_register(register: Register) -> Option<&'static str> {
    NAMED.iter().find(|named| named.starts(register))?.name(register.count)
}

/// The registers that a field's code stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Numbered(Register),
    Named { named: &'static Named, name: &'static str, width: u8 },
}

impl Place {
    pub fn register(self) -> Register {
        match self {
            Self::Numbered(register) => register,
            Self::Named { named, width, .. } => {
                let count = if named.kind == takes::SPECIAL { 1 } else { width.into() };
                Register::new(named.file, named.first, count)
            }
        }
    }

    /// The flags of `takes` that a field needs for it.
    pub fn kind(self) -> u16 {
        match self {
            Self::Numbered(register) => numbered_kind(register),
            Self::Named { named, .. } => named.kind,
        }
    }
}

fn numbered_kind(register: Register) -> u16 {
    if matches!(register.file, RegisterFile::Scalar | RegisterFile::Trap) {
        takes::SGPR
    } else if register.count > 1 && register.first % 2 == 1 {
        takes::VECTOR | takes::ODD
    } else {
        takes::VECTOR
    }
}

/// What a field must hold to name some registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Coded {
    pub code: u16,
    /// `None` if it fits any field, as a constant does.
    pub width: Option<u8>,
    /// The flags of `takes` that the field needs.
    pub kind: u16,
}

/// Why a GPU has no code for some registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoCode {
    Unknown,
    OutOfRange { last: u16 },
    Misaligned { count: u16, alignment: u16 },
}

/// No operand is wider.
const WIDEST: u16 = 32;

fn scalar_alignment(count: u16) -> u16 {
    count.next_power_of_two().min(4)
}

impl Machine {
    pub(crate) fn scalar_registers(self) -> u16 {
        match self.family {
            Gfx8 | Gfx9 => 102,
            Gfx10 | Gfx11 | Gfx12 => MOST_SCALAR_REGISTERS,
            _ => 104,
        }
    }

    /// GPUs without them share the rows of those with them, since LLVM reads the bit on both.
    pub(crate) fn has_accumulators_in(self, class: Class) -> bool {
        matches!(class, Class::Vector | Class::Matrix) || self.gpu.has(Trait::UnifiedVgprs)
    }

    fn first_trap_temporary(self) -> u16 {
        if self.family >= Gfx9 { 108 } else { 112 }
    }

    pub(crate) fn trap_temporaries(self) -> u16 {
        LAST_TRAP_TEMPORARY + 1 - self.first_trap_temporary()
    }

    /// `None` if there are no such registers. Scalar ones that are not aligned are those below.
    #[inline]
    pub(crate) fn place(self, code: u16, width: u8) -> Option<Place> {
        let count = u16::from(width);
        if code >= VECTOR {
            let is_accumulator = code & ACCUMULATOR != 0;
            let file =
                if is_accumulator { RegisterFile::Accumulator } else { RegisterFile::Vector };
            let register = Register::new(file, code % VECTOR_REGISTERS, count);
            return within(register, VECTOR_REGISTERS);
        }
        let aligned_bits = !(scalar_alignment(count) - 1);
        if code < self.scalar_registers() {
            let register = Register::new(RegisterFile::Scalar, code & aligned_bits, count);
            return within(register, MOST_SCALAR_REGISTERS);
        }
        if (self.first_trap_temporary()..=LAST_TRAP_TEMPORARY).contains(&code) {
            let first = (code - self.first_trap_temporary()) & aligned_bits;
            return within(
                Register::new(RegisterFile::Trap, first, count),
                self.trap_temporaries(),
            );
        }
        let named = NAMED.iter().find(|named| named.code == code && named.is_on(self))?;
        Some(Place::Named { named, name: named.name(count)?, width })
    }

    /// The inverse of [`place`](Self::place). It leaves halves to the caller.
    pub(crate) fn code_of(self, register: Register) -> Result<Coded, NoCode> {
        let (base, available) = match register.file {
            RegisterFile::Vector => (VECTOR, VECTOR_REGISTERS),
            RegisterFile::Accumulator => (VECTOR | ACCUMULATOR, VECTOR_REGISTERS),
            RegisterFile::Scalar => (0, self.scalar_registers()),
            RegisterFile::Trap => (self.first_trap_temporary(), self.trap_temporaries()),
            _ => return self.code_of_named(register).ok_or(NoCode::Unknown),
        };
        let Register { first, count, .. } = register;
        if !(1..=WIDEST).contains(&count) || first.saturating_add(count) > available {
            return Err(NoCode::OutOfRange { last: available - 1 });
        }
        let alignment = scalar_alignment(count);
        if base < VECTOR && first % alignment != 0 {
            return Err(NoCode::Misaligned { count, alignment });
        }
        Ok(Coded { code: base + first, width: Some(count as u8), kind: numbered_kind(register) })
    }

    fn code_of_named(self, register: Register) -> Option<Coded> {
        let named = NAMED.iter().find(|named| named.starts(register) && named.is_on(self))?;
        named.name(register.count)?;
        let width = if named.pair == Pair::Itself { None } else { Some(register.count as u8) };
        Some(Coded { code: named.code, width, kind: named.kind })
    }
}

#[inline]
fn within(register: Register, available: u16) -> Option<Place> {
    if register.end() <= available { Some(Place::Numbered(register)) } else { None }
}
