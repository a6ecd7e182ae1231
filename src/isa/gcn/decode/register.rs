//! The codes of registers, and their names.

use crate::isa::gcn::Machine;
use crate::isa::gcn::tables::form::{Class, takes};
use crate::isa::{Register, RegisterFile};
use crate::target::Family::{self, *};
use crate::target::Trait;

pub(crate) const VECTOR: u16 = 256;
pub(crate) const ACCUMULATOR: u16 = 512;
pub(crate) const LAST_TRAP_TEMPORARY: u16 = 123;

/// A register that has a name instead of a number.
#[derive(Debug)]
pub(crate) struct Named {
    pub code: u16,
    /// As one register, and as a pair.
    pub names: [&'static str; 2],
    families: (Family, Family),
    /// With its number there.
    file: (RegisterFile, u16),
    pub kind: u16,
}

const fn named(
    code: u16,
    names: [&'static str; 2],
    families: (Family, Family),
    file: (RegisterFile, u16),
    kind: u16,
) -> Named {
    Named { code, names, families, file, kind }
}

const fn other(
    code: u16,
    names: [&'static str; 2],
    families: (Family, Family),
    kind: u16,
) -> Named {
    named(code, names, families, (RegisterFile::Other, code), kind)
}

const ALL: (Family, Family) = (Gfx6, Gfx12);

#[rustfmt::skip]
static NAMED: [Named; 29] = [
    named(106, ["vcc_lo", "vcc"], ALL, (RegisterFile::Vcc, 0), takes::VCC),
    named(107, ["vcc_hi", ""], ALL, (RegisterFile::Vcc, 1), takes::VCC),
    named(126, ["exec_lo", "exec"], ALL, (RegisterFile::Exec, 0), takes::EXEC),
    named(127, ["exec_hi", ""], ALL, (RegisterFile::Exec, 1), takes::EXEC),
    named(124, ["m0", ""], (Gfx6, Gfx10), (RegisterFile::M0, 0), takes::M0),
    named(125, ["m0", ""], (Gfx11, Gfx12), (RegisterFile::M0, 0), takes::M0),
    named(125, ["null", "null"], (Gfx10, Gfx10), (RegisterFile::Null, 0), takes::NULL),
    named(124, ["null", "null"], (Gfx11, Gfx12), (RegisterFile::Null, 0), takes::NULL),
    named(104, ["flat_scratch_lo", "flat_scratch"], (Gfx7, Gfx7), (RegisterFile::FlatScratch, 0), takes::SGPR),
    named(105, ["flat_scratch_hi", ""], (Gfx7, Gfx7), (RegisterFile::FlatScratch, 1), takes::SGPR),
    named(102, ["flat_scratch_lo", "flat_scratch"], (Gfx8, Gfx9), (RegisterFile::FlatScratch, 0), takes::SGPR),
    named(103, ["flat_scratch_hi", ""], (Gfx8, Gfx9), (RegisterFile::FlatScratch, 1), takes::SGPR),
    other(104, ["xnack_mask_lo", "xnack_mask"], (Gfx8, Gfx9), takes::SGPR),
    other(105, ["xnack_mask_hi", ""], (Gfx8, Gfx9), takes::SGPR),
    other(108, ["tba_lo", "tba"], (Gfx6, Gfx8), takes::SGPR),
    other(109, ["tba_hi", ""], (Gfx6, Gfx8), takes::SGPR),
    other(110, ["tma_lo", "tma"], (Gfx6, Gfx8), takes::SGPR),
    other(111, ["tma_hi", ""], (Gfx6, Gfx8), takes::SGPR),
    other(230, ["src_flat_scratch_base_lo"; 2], (Gfx12, Gfx12), takes::SPECIAL),
    other(231, ["src_flat_scratch_base_hi", ""], (Gfx12, Gfx12), takes::SPECIAL),
    other(235, ["src_shared_base"; 2], (Gfx9, Gfx12), takes::SPECIAL),
    other(236, ["src_shared_limit"; 2], (Gfx9, Gfx12), takes::SPECIAL),
    other(237, ["src_private_base"; 2], (Gfx9, Gfx12), takes::SPECIAL),
    other(238, ["src_private_limit"; 2], (Gfx9, Gfx12), takes::SPECIAL),
    other(239, ["src_pops_exiting_wave_id"; 2], (Gfx9, Gfx10), takes::SPECIAL),
    other(251, ["src_vccz"; 2], (Gfx6, Gfx10), takes::SPECIAL),
    other(252, ["src_execz"; 2], (Gfx6, Gfx10), takes::SPECIAL),
    named(253, ["src_scc"; 2], ALL, (RegisterFile::Scc, 0), takes::SPECIAL),
    other(254, ["src_lds_direct", ""], (Gfx6, Gfx10), takes::LDS_DIRECT),
];

impl Named {
    pub fn all_on(machine: Machine) -> impl Iterator<Item = &'static Self> {
        let has = move |named: &&Self| {
            (named.families.0..=named.families.1).contains(&machine.family)
                && (machine.has_wide_literals || !matches!(named.code, 230 | 231))
        };
        NAMED.iter().filter(has)
    }

    /// Its name when it is `width` registers wide, if it can be.
    pub fn name(&self, width: u8) -> Option<&'static str> {
        let name = if self.kind == takes::NULL {
            self.names[0]
        } else {
            *self.names.get(usize::from(width) - 1)?
        };
        Some(name).filter(|name| !name.is_empty())
    }
}

/// The registers that a field's code stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Numbered(Register),
    Named(&'static Named, &'static str, u8),
}

impl Machine {
    pub(crate) fn scalar_registers(self) -> u16 {
        match self.family {
            Gfx8 | Gfx9 => 102,
            Gfx10 | Gfx11 | Gfx12 => 106,
            _ => 104,
        }
    }

    /// GPUs without them share the rows of those with them, since LLVM reads the bit on both.
    pub(crate) fn has_accumulators_in(self, class: Class) -> bool {
        matches!(class, Class::Vector | Class::Matrix) || self.gpu.has(Trait::UnifiedVgprs)
    }

    pub(crate) fn first_trap_temporary(self) -> u16 {
        if self.family >= Gfx9 { 108 } else { 112 }
    }

    /// `None` if there are no such registers. Scalar ones that are not aligned are those below.
    #[inline]
    pub(crate) fn place(self, code: u16, width: u8) -> Option<Place> {
        let count = u16::from(width);
        let numbered = |file, first: u16, end: u16| {
            (first + count <= end).then_some(Place::Numbered(Register::new(file, first, count)))
        };
        let aligned = |number: u16| number & !(scalar_alignment(width) - 1);
        let first_trap = self.first_trap_temporary();
        match code {
            VECTOR.. => numbered(
                if code & ACCUMULATOR == 0 {
                    RegisterFile::Vector
                } else {
                    RegisterFile::Accumulator
                },
                code & 255,
                256,
            ),
            _ if code < self.scalar_registers() => {
                numbered(RegisterFile::Scalar, aligned(code), 106)
            }
            _ if (first_trap..=LAST_TRAP_TEMPORARY).contains(&code) => numbered(
                RegisterFile::Trap,
                aligned(code - first_trap),
                LAST_TRAP_TEMPORARY + 1 - first_trap,
            ),
            _ => Named::all_on(self)
                .find(|named| named.code == code)
                .and_then(|named| Some(Place::Named(named, named.name(width)?, width))),
        }
    }
}

pub(crate) fn scalar_alignment(width: u8) -> u16 {
    u16::from(width).next_power_of_two().min(4)
}

impl Place {
    pub fn register(self) -> Register {
        match self {
            Self::Numbered(register) => register,
            Self::Named(&Named { file: (file, first), kind, .. }, _, width) => {
                let count = if kind == takes::SPECIAL { 1 } else { width.into() };
                Register::new(file, first, count)
            }
        }
    }
}
