//! An instruction with what its effects depend on, and the list that they are collected in.

use super::controls::Controls;
use super::corrections;
use crate::isa::gcn::decode::register::LDS_DIRECT;
use crate::isa::gcn::{Class, Encoding, Fact, Inst, Machine, Op, read_only};
use crate::isa::{Access, Half, Register, RegisterFile, Use};
use crate::target::Trait;

/// A valid instruction whose effects are being worked out.
#[derive(Clone, Copy, Debug)]
pub(super) struct Subject<'a> {
    pub inst: &'a Inst,
    pub op: Op,
    pub class: Class,
    pub encoding: Encoding,
    pub machine: Machine,
    pub controls: Controls,
}

impl<'a> Subject<'a> {
    /// `None` if the word is no instruction.
    pub fn new(inst: &'a Inst) -> Option<Self> {
        if !inst.is_valid() {
            return None;
        }
        Some(Self {
            inst,
            op: inst.op()?,
            class: inst.class()?,
            encoding: inst.encoding()?,
            machine: inst.machine,
            controls: Controls::of(inst),
        })
    }

    /// Whether a bit of `op_sel` is set although LLVM gives the operation no such modifier. The GPU may
    /// or may not obey it.
    pub fn hides_op_sel(&self, place: usize) -> bool {
        self.controls.op_sel.is_none() && self.inst.op_sel_bits() >> place & 1 != 0
    }

    /// The moves to and from accumulation registers run on the matrix unit too, but obey EXEC.
    pub fn is_matrix_product(&self) -> bool {
        self.class == Class::Matrix
            && !matches!(self.op, Op::VAccvgprReadB32 | Op::VAccvgprWriteB32 | Op::VAccvgprMovB32)
    }

    /// How it reads a register at this place in the text.
    pub fn read_access(&self, register: Register, place: usize) -> Access {
        let reads_all_lanes = register.is_per_lane()
            && (self.is_matrix_product()
                || corrections::operands_read_in_all_lanes(self.op, self.encoding)
                    .contains(&place)
                || self.op.has(Fact::Samples));
        if reads_all_lanes { Access::ReadAllLanes } else { Access::Read }
    }
}

/// One half of a register, or all of it.
pub(super) fn part_of(register: Register, half: Option<Half>) -> Register {
    Register { half, ..register }
}

impl Machine {
    /// Every register of a file.
    pub(crate) fn all_of(self, file: RegisterFile) -> Register {
        let count = match file {
            RegisterFile::Vector if self.gpu.has(Trait::Vgprs1024) => 1024,
            RegisterFile::Vector | RegisterFile::Accumulator => 256,
            RegisterFile::Scalar => self.scalar_registers(),
            RegisterFile::Trap => self.trap_temporaries(),
            RegisterFile::Vcc | RegisterFile::Exec | RegisterFile::FlatScratch => 2,
            _ => 1,
        };
        Register::new(file, 0, count)
    }

    /// gfx908 has a file of them, and later GPUs with MFMA share one with the vector registers.
    fn has_accumulators(self) -> bool {
        self.gpu.has(Trait::UnifiedVgprs) || self.gpu.has(Trait::SeparateAgprs)
    }

    /// All that a program can keep a value in.
    pub(crate) fn every_register(self) -> impl Iterator<Item = Register> {
        use RegisterFile::*;
        [Vector, Accumulator, Scalar, Trap, Vcc, Exec, Scc, M0, Mode, FlatScratch]
            .into_iter()
            .filter(move |&file| file != Accumulator || self.has_accumulators())
            .map(move |file| self.all_of(file))
    }

    /// The part of VCC or EXEC that has a bit for each lane.
    pub(super) fn lane_mask(self, file: RegisterFile) -> Register {
        Register::new(file, 0, self.wave.lanes() as u16 / 32)
    }

    /// `base` and the registers after it, which is all that an index can reach: M0 has no sign.
    pub(super) fn reach_from(self, base: Register) -> Register {
        let end = self.all_of(base.file).end().max(base.end());
        Register::new(base.file, base.first, end - base.first)
    }
}

/// The uses found so far.
#[derive(Debug)]
pub(super) struct Uses {
    machine: Machine,
    list: Vec<Use>,
}

impl Uses {
    /// Enough for nearly every instruction.
    const USUAL_COUNT: usize = 8;

    pub fn new(machine: Machine) -> Self {
        Self { machine, list: Vec::with_capacity(Self::USUAL_COUNT) }
    }

    /// Adds a use. One of a source such as `src_vccz` becomes a use of the register behind it, and one
    /// of `null` or of a constant source such as `src_shared_base` is left out.
    #[inline]
    pub fn add(&mut self, register: Register, access: Access) {
        let register = match (register.file, register.first) {
            (RegisterFile::Other, read_only::VCCZ) => self.machine.lane_mask(RegisterFile::Vcc),
            (RegisterFile::Other, read_only::EXECZ) => self.machine.lane_mask(RegisterFile::Exec),
            (RegisterFile::Other, LDS_DIRECT) => self.machine.all_of(RegisterFile::M0),
            (RegisterFile::Other, read_only::FIRST..) | (RegisterFile::Null, _) => return,
            _ => register,
        };
        self.list.push(Use { register, access });
    }

    /// Adds a use of every register of a file.
    pub fn add_file(&mut self, file: RegisterFile, access: Access) {
        self.add(self.machine.all_of(file), access);
    }

    /// Adds a read of every lane of every register.
    pub fn add_read_of_everything(&mut self) {
        for register in self.machine.every_register() {
            let access = if register.is_per_lane() { Access::ReadAllLanes } else { Access::Read };
            self.add(register, access);
        }
    }

    pub fn as_slice(&self) -> &[Use] {
        &self.list
    }

    pub fn into_vec(self) -> Vec<Use> {
        self.list
    }
}
