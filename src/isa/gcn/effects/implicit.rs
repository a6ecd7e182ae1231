//! The registers that an instruction uses without naming them.

use super::corrections::{self, Implicit};
use super::errata::TRAP_ABORT;
use super::subject::{Subject, Uses};
use crate::isa::gcn::immediate::message::MSG_DEALLOC_VGPRS;
use crate::isa::gcn::{Class, Encoding, HardwareRegister};
use crate::isa::{Access, Operand, Register, RegisterFile};
use crate::target::Family;

/// Fork and join keep up to eight entries of four registers here.
const BRANCH_STACK: Register = Register::new(RegisterFile::Scalar, 0, 32);

// The numbers of hardware registers and messages are those of LLVM's SIDefines.h.
const STATUS: u8 = 2;
/// On gfx12.
const STATE_PRIV: u8 = 4;
/// From gfx10 on.
const FLAT_SCRATCH_HALVES: [u8; 2] = [20, 21];

/// Before gfx11, MSG_GET_DOORBELL and MSG_GET_DDID answer in EXEC, where trap handlers poll for it.
const MESSAGES_INTO_EXEC: [u32; 2] = [10, 11];
const MESSAGE_BITS_BEFORE_GFX11: u32 = 0xf;

const TRAP_BREAKPOINT: u32 = 1;
const TRAP_DEBUG: u32 = 3;
const QUEUE_POINTER: Register = Register::new(RegisterFile::Scalar, 0, 2);
const BREAKPOINT_ARGUMENT: Register = Register::new(RegisterFile::Vector, 0, 1);
const TRAP_RETURN_ADDRESS: Register = Register::new(RegisterFile::Trap, 0, 2);

impl Subject<'_> {
    /// Adds the uses of an operand that LLVM lists as implicit.
    pub fn add_implicit_operand(&self, uses: &mut Uses, operand: &Operand, mut register: Register) {
        let kind = corrections::implicit(self.op);
        let mut is_read = operand.is_read;
        let mut write = Access::Overwrite;
        match register.file {
            // The text names each VCC that is written. LLVM also lists it for an SDWA `v_cmp_class`
            // that writes another register.
            RegisterFile::Vcc if !is_read => return,
            RegisterFile::Scc if kind == Implicit::WritesModeForScc => return,
            RegisterFile::M0 if kind == Implicit::WritesPartOfM0 => {
                is_read = false;
                write = Access::MayWrite;
            }
            RegisterFile::M0 => is_read &= self.reads_m0(kind),
            RegisterFile::Mode => write = Access::MayWrite,
            RegisterFile::Exec if operand.is_written => register = self.written_exec(register),
            _ => {}
        }
        if is_read {
            uses.add(register, Access::Read);
        }
        if operand.is_written {
            uses.add(register, write);
        }
    }

    /// Whether it reads M0, given that LLVM says so.
    fn reads_m0(&self, kind: Implicit) -> bool {
        match kind {
            Implicit::AlwaysReadsM0 => true,
            Implicit::Message => {
                self.machine.family < Family::Gfx11
                    || self.inst.control_operand() != MSG_DEALLOC_VGPRS
            }
            _ if self.class == Class::Lds => {
                self.machine.family < Family::Gfx9 || self.controls.has_gds
            }
            // From gfx11 on, an interpolation's pseudocode takes its parameters from registers.
            _ => self.encoding != Encoding::Vinterp,
        }
    }

    /// `s_and_saveexec_b32` and its like use as much of EXEC as their destination holds, in a wave of
    /// either size.
    fn written_exec(&self, lane_mask: Register) -> Register {
        if self.class == Class::Scalar
            && let Some(first) = self.inst.operands().next()
            && first.is_written
            && let Some(saved) = first.register()
        {
            return Register { count: saved.count, ..lane_mask };
        }
        lane_mask
    }

    /// Adds the uses that LLVM does not list.
    pub fn add_unlisted(&self, uses: &mut Uses) {
        let exec = self.machine.lane_mask(RegisterFile::Exec);
        // M0 has the base and size of the part of GDS that may be used.
        if self.controls.has_gds {
            uses.add_file(RegisterFile::M0, Access::Read);
        }
        match corrections::implicit(self.op) {
            Implicit::ReadsExec => uses.add(exec, Access::Read),
            Implicit::ReadsMode => uses.add_file(RegisterFile::Mode, Access::Read),
            Implicit::ReadsFlatScratch => uses.add_file(RegisterFile::FlatScratch, Access::Read),
            Implicit::AlwaysReadsM0 => uses.add_file(RegisterFile::M0, Access::Read),
            Implicit::WritesModeForScc => uses.add_file(RegisterFile::Mode, Access::MayWrite),
            Implicit::Fork => {
                uses.add(exec, Access::Read);
                uses.add(BRANCH_STACK, Access::MayWrite);
                add_change_of_path(uses, exec);
            }
            Implicit::Join => {
                uses.add(BRANCH_STACK, Access::Read);
                add_change_of_path(uses, exec);
            }
            Implicit::GetsHardwareRegister => self.add_hardware_register(uses, Access::Read),
            Implicit::SetsHardwareRegister => self.add_hardware_register(uses, Access::MayWrite),
            Implicit::Message if self.answers_in_exec() => uses.add(exec, Access::MayWrite),
            Implicit::Trap => self.add_trap(uses),
            _ => {}
        }
    }

    /// Adds the registers that can be reached as a hardware register too.
    fn add_hardware_register(&self, uses: &mut Uses, access: Access) {
        let family = self.machine.family;
        let Some(HardwareRegister { id, offset, width }) = self.inst.hardware_register() else {
            return;
        };
        if id == STATUS || (id == STATE_PRIV && family >= Family::Gfx12) {
            uses.add_file(RegisterFile::Scc, access);
        }
        // STATUS has read-only bits for whether VCC and EXEC are zero.
        if id == STATUS && access == Access::Read {
            uses.add(self.machine.lane_mask(RegisterFile::Vcc), access);
            uses.add(self.machine.lane_mask(RegisterFile::Exec), access);
        }
        if let Some(half) = FLAT_SCRATCH_HALVES.iter().position(|&half| half == id)
            && family >= Family::Gfx10
        {
            // Kernels set it up this way on gfx10. Later GPUs do it themselves, and may ignore a write.
            let is_replaced = access.is_write()
                && family == Family::Gfx10
                && offset == 0
                && width == HardwareRegister::WHOLE;
            let access = if is_replaced { Access::Overwrite } else { access };
            uses.add(Register::new(RegisterFile::FlatScratch, half as u16, 1), access);
        }
    }

    fn answers_in_exec(&self) -> bool {
        let message = self.inst.control_operand() & MESSAGE_BITS_BEFORE_GFX11;
        self.machine.family < Family::Gfx11 && MESSAGES_INTO_EXEC.contains(&message)
    }

    /// An instruction does not know its code object's version, so it reads what any version for its GPU
    /// would. Version 3, the last to pass the queue on gfx9 and later, has no gfx12, and version 2, the
    /// only one whose trap 1 has arguments, has no gfx10.
    fn add_trap(&self, uses: &mut Uses) {
        let family = self.machine.family;
        match self.inst.control_operand() {
            TRAP_BREAKPOINT if family < Family::Gfx10 => {
                uses.add(QUEUE_POINTER, Access::Read);
                uses.add(BREAKPOINT_ARGUMENT, Access::Read);
            }
            TRAP_ABORT if family < Family::Gfx12 => uses.add(QUEUE_POINTER, Access::Read),
            TRAP_BREAKPOINT | TRAP_ABORT | TRAP_DEBUG => {}
            // Another number belongs to a handler of which nothing is known.
            _ => uses.add_read_of_everything(),
        }
        uses.add(TRAP_RETURN_ADDRESS, Access::Overwrite);
    }
}

/// Fork and join may set EXEC, and move the stack's pointer, which is part of the mode.
fn add_change_of_path(uses: &mut Uses, exec: Register) {
    uses.add(exec, Access::MayWrite);
    uses.add_file(RegisterFile::Mode, Access::Read);
    uses.add_file(RegisterFile::Mode, Access::MayWrite);
}
