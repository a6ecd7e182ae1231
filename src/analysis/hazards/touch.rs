//! The registers that an instruction touches, and in which role.
//!
//! These are whole operands, as LLVM's hazard recognizer sees them. `Effects` is more exact about what
//! a value depends on, but a hazard is about what the hardware fetches.

use super::kinds::Kinds;
use super::span::{Files, Span};
use crate::isa::RegisterFile;
use crate::isa::gcn::{Class, Encoding, Inst, LDS_DIRECT, RegisterOperand};
use crate::target::Family;

/// An image sample has up to 13 addresses, its data, two descriptors and EXEC.
const MOST_TOUCHES: usize = 18;
/// The hardware register that `s_rfe_b64` reads.
const TRAPSTS: u8 = 3;
/// A store of more registers than this reads them late.
const NARROW_STORE: u16 = 2;

const WITH_SPECIAL_ROLES: Kinds =
    Kinds::MFMA.or(Kinds::DOT).or(Kinds::WMMA).or(Kinds::SELECT_LANE).or(Kinds::READS_MASK);

/// A set of roles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Roles(u8);

impl Roles {
    pub const NONE: Self = Self(0);
    pub const READ: Self = Self(1);
    pub const WRITTEN: Self = Self(1 << 1);
    /// The text names it, or it is VCC.
    pub const NAMED: Self = Self(1 << 2);
    /// What an MFMA or a dot product adds its products to.
    pub const ADDEND: Self = Self(1 << 3);
    /// What a WMMA multiplies, or the index of a sparse one.
    pub const FACTOR: Self = Self(1 << 4);
    /// A mask or a carry that is read, or the number of a lane.
    pub const SELECTOR: Self = Self(1 << 5);
    /// The data of a wide store.
    pub const STORED: Self = Self(1 << 6);

    /// More than the `index` of any set.
    pub const SETS: usize = 1 << 7;

    pub fn every_set() -> impl Iterator<Item = Self> {
        (0..Self::SETS as u8).map(Self)
    }

    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0) % Self::SETS
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    fn add_if(&mut self, condition: bool, role: Self) {
        if condition {
            self.0 |= role.0;
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Touch {
    pub span: Span,
    pub file: Files,
    pub roles: Roles,
}

impl Touch {
    #[inline]
    pub fn is_read(self) -> bool {
        self.roles.includes(Roles::READ)
    }

    #[inline]
    pub fn is_written(self) -> bool {
        self.roles.includes(Roles::WRITTEN)
    }
}

/// Picks the operands that are in one of some files, and have all of some roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Operands {
    pub files: Files,
    pub roles: Roles,
}

impl Operands {
    /// For a side of a hazard whose registers do not matter.
    pub const NONE: Self = Self { files: Files::NONE, roles: Roles::NONE };

    #[inline]
    pub fn picks(self, touch: Touch) -> bool {
        self.files.meets(touch.file) && touch.roles.includes(self.roles)
    }
}

/// Those of one instruction, in the order of its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Touches {
    count: u8,
    list: [Touch; MOST_TOUCHES],
}

impl Touches {
    /// Fills an empty list, and adds to `kinds` those that depend on the operands. Returns whether the instruction is valid.
    #[inline]
    pub fn fill(&mut self, inst: &Inst, kinds: &mut Kinds) -> bool {
        if !inst.for_each_register(
            #[inline(always)]
            |operand| self.add_operand(inst, operand, kinds),
        ) {
            return false;
        }
        if kinds.meets(Kinds::GETREG | Kinds::SETREG)
            && let Some(register) = inst.hardware_register()
        {
            let role = if kinds.meets(Kinds::SETREG) { Roles::WRITTEN } else { Roles::READ };
            self.add_hardware_register(register.id, role);
        }
        if kinds.meets(Kinds::RFE) {
            self.add_hardware_register(TRAPSTS, Roles::READ);
        }
        if kinds.meets(Kinds::STORE) && kinds.meets(Kinds::VMEM) {
            self.mark_wide_store(inst, kinds);
        }
        true
    }

    #[inline]
    pub fn all(&self) -> &[Touch] {
        &self.list[..self.count.into()]
    }

    #[inline]
    pub fn picked(&self, operands: Operands) -> impl Iterator<Item = Touch> {
        self.all().iter().copied().filter(move |&touch| operands.picks(touch))
    }

    /// Whether one of the picked operands has a register of `span`.
    #[inline]
    pub fn overlap(&self, operands: Operands, span: Span) -> bool {
        self.all().iter().any(|&touch| touch.span.overlaps(span) && operands.picks(touch))
    }

    #[inline(always)]
    fn push(&mut self, touch: Touch) {
        if let Some(free) = self.list.get_mut(usize::from(self.count)) {
            *free = touch;
            self.count += 1;
        }
    }

    fn add_hardware_register(&mut self, id: u8, roles: Roles) {
        self.push(Touch { span: Span::hardware_register(id), file: Files::HARDWARE, roles });
    }

    #[inline(always)]
    fn add_operand(&mut self, inst: &Inst, operand: RegisterOperand, kinds: &mut Kinds) {
        let register = operand.register;
        if operand.field.is_none() && !is_really_used(inst, operand, *kinds) {
            return;
        }
        if kinds.meets(Kinds::VALU) && !register.is_per_lane() {
            *kinds |= kinds_of_scalar_operand(operand, *kinds);
        }
        let Some((span, file)) = Span::of(register) else { return };
        let mut roles = Roles::NONE;
        // LLVM has DPP read its destination, whose lanes it may keep.
        let is_kept = kinds.meets(Kinds::DPP) && register.is_per_lane();
        roles.add_if(operand.is_read || is_kept, Roles::READ);
        roles.add_if(operand.is_written && !has_no_result(inst), Roles::WRITTEN);
        roles.add_if(operand.field.is_some() || file == Files::VCC, Roles::NAMED);
        if kinds.meets(WITH_SPECIAL_ROLES) {
            roles = roles.and(special_role(inst, operand, *kinds));
        }
        self.push(Touch { span, file, roles });
    }

    /// No address is as long as the data of a wide store.
    fn mark_wide_store(&mut self, inst: &Inst, kinds: &mut Kinds) {
        let is_offset = |touch: &Touch| {
            touch.file.meets(Files::SCALARS)
                && touch.span.len() == 1
                && touch.roles.includes(Roles::NAMED)
        };
        let reads_late = match inst.class() {
            Some(Class::Buffer) => !self.all().iter().any(is_offset),
            class => class == Some(Class::Flat),
        };
        for touch in &mut self.list {
            let is_data = touch.file.meets(Files::VECTORS) && touch.is_read();
            if reads_late && is_data && touch.span.len() > NARROW_STORE {
                touch.roles = touch.roles.and(Roles::STORED);
                *kinds |= Kinds::WIDE_STORE;
            }
        }
    }
}

/// The tables have some implicit operands that only other forms of the instruction use.
#[inline(always)]
fn is_really_used(inst: &Inst, operand: RegisterOperand, kinds: Kinds) -> bool {
    let family = inst.machine.family;
    match operand.register.file {
        RegisterFile::Vcc => operand.is_read,
        RegisterFile::FlatScratch => family < Family::Gfx10,
        RegisterFile::M0 if kinds.meets(Kinds::DS) => {
            family < Family::Gfx9 || kinds.meets(Kinds::SENDS_M0 | Kinds::INDEXES_BY_M0)
        }
        RegisterFile::Mode | RegisterFile::Scc => false,
        _ => true,
    }
}

/// The tables give every image atomic a result.
#[inline(always)]
fn has_no_result(inst: &Inst) -> bool {
    inst.class() == Some(Class::Image) && inst.effects().writes().is_empty()
}

#[inline(always)]
fn kinds_of_scalar_operand(operand: RegisterOperand, kinds: Kinds) -> Kinds {
    match operand.register.file {
        RegisterFile::Other if operand.register.first == LDS_DIRECT => Kinds::INDEXES_BY_M0,
        _ if !operand.is_written || kinds.meets(Kinds::READ_LANE) => Kinds::NONE,
        RegisterFile::Exec => Kinds::WRITES_MASK | Kinds::CMPX,
        _ => Kinds::WRITES_MASK,
    }
}

/// The role of an operand of an instruction that is one of `WITH_SPECIAL_ROLES`.
fn special_role(inst: &Inst, operand: RegisterOperand, kinds: Kinds) -> Roles {
    let RegisterOperand { register, is_read, field, .. } = operand;
    let mut role = Roles::NONE;
    if kinds.meets(Kinds::MFMA | Kinds::DOT) {
        // A sparse MFMA and the short forms of the dot products add to their destination.
        let accumulates = inst.encoding() != Some(Encoding::Vop3p) || inst.reads_first_field();
        role.add_if(field == Some(if accumulates { 0 } else { 3 }), Roles::ADDEND);
    } else if kinds.meets(Kinds::WMMA) {
        let is_index = field == Some(3) && register.count == 1;
        role.add_if(matches!(field, Some(1 | 2)) || is_index, Roles::FACTOR);
    } else if kinds.meets(Kinds::SELECT_LANE) {
        role.add_if(field == Some(2), Roles::SELECTOR);
    } else if is_read && !register.is_per_lane() {
        let is_mask = match field {
            None => register.file == RegisterFile::Vcc,
            Some(field) => !kinds.meets(Kinds::DIV_FMAS) && field + 1 == inst.slots().count(),
        };
        role.add_if(is_mask, Roles::SELECTOR);
    }
    role
}
