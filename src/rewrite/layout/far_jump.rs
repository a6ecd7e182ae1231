//! What takes the place of a branch whose offset no longer reaches.
//!
//! It is the sequence of LLVM's `insertIndirectBranch`, behind the opposite branch if there was a
//! condition. The additions overwrite SCC, so that is kept in a third register where it is live.
//!
//! ```text
//! s_cbranch_vccnz OVER
//! s_cselect_b32 s6, 1, 0          if SCC is live
//! s_getpc_b64 s[4:5]
//! s_sext_i32_i16 s5, s5           on gfx12, whose program counter has 48 bits
//! s_add_u32 s4, s4, DISTANCE
//! s_addc_u32 s5, s5, 0 or -1
//! s_cmp_lg_u32 s6, 0              if SCC is live
//! s_setpc_b64 s[4:5]
//! OVER:
//! ```
//!
//! gfx1250 has `s_add_pc_i64`, which needs no register.

use super::draft::Operand as DistanceOperand;
use crate::isa::gcn::{Inst, Machine, Operation, Temporary};
use crate::isa::{Op, Operand, Register, RegisterFile, Value};
use crate::rewrite::context::Context;
use crate::rewrite::refusal::Refusal;
use crate::rewrite::registers::Allocator;
use crate::target::{Family, GpuSet, Trait, WaveSize};

/// No inline constant has this value, so it gets a literal that the distance can take over.
const PLACEHOLDER: i64 = 0x1234_5678;
/// The operands of `s_waitcnt_depctr` that wait only for `sa_sdst(0)`, and only for `vm_vsrc(0)`.
const WAIT_FOR_SCALAR_WRITES: i64 = 0xff9e;
const WAIT_FOR_MEMORY_SOURCES: i64 = 0xffe3;

/// A branch that needs a longer form.
pub(super) struct Reach {
    pub branch: Inst,
    /// The indexes of the old instructions that it is at, and that it goes to.
    pub from: usize,
    pub to: usize,
    pub is_backward: bool,
}

pub(super) struct FarJump {
    pub insts: Vec<Inst>,
    /// The positions among them of the instruction that reads the program counter, and of the one that
    /// has the distance.
    pub reader: usize,
    pub holder: usize,
    pub operand: DistanceOperand,
}

impl FarJump {
    pub fn of(
        reach: &Reach,
        context: &Context<'_>,
        allocator: &mut Allocator<'_>,
    ) -> Result<Self, Refusal> {
        let machine = reach.branch.machine;
        let branch = context.body().instruction(reach.from);
        let is_call = reach.branch.op() == Some(Op::SCallB64);
        let has_add_pc = machine.gpu.has(Trait::Vgprs1024) && !is_call;

        let mut registers = None;
        if !has_add_pc {
            let taken = Registers::take(reach, context, allocator);
            let taken =
                taken.map_err(|cause| Refusal::NoFarJump { branch, cause: cause.into() })?;
            registers = Some(taken);
        }
        let jump = match registers {
            Some(registers) => Self::through(registers, reach),
            None => Self::in_one_step(reach),
        };
        jump.and_then(|jump| jump.behind_condition(reach.branch)).ok_or(Refusal::OutOfReach(branch))
    }

    fn in_one_step(reach: &Reach) -> Option<Self> {
        let distance = if reach.is_backward { -PLACEHOLDER } else { PLACEHOLDER };
        let jump = scalar(Op::SAddPcI64, &[number(distance)], reach.branch.machine)?;
        Some(Self { insts: vec![jump], reader: 0, holder: 0, operand: plain_operand(0) })
    }

    fn through(Registers { address, saved_scc }: Registers, reach: &Reach) -> Option<Self> {
        let machine = reach.branch.machine;
        let low = Operand::from(Register::new(address.file, address.first, 1));
        let high = Operand::from(Register::new(address.file, address.first + 1, 1));
        let mut code = Assembler { machine, insts: Vec::new() };

        // A vector memory instruction may not have read a register that is dead by now.
        if GpuSet::Gfx10_1.contains(machine.gpu) {
            code.push(Op::SWaitcntDepctr, &[number(WAIT_FOR_MEMORY_SOURCES)])?;
        }
        if let Some(saved) = saved_scc {
            code.push(Op::SCselectB32, &[saved.into(), number(1), number(0)])?;
        }
        let reader = code.push(Op::SGetpcB64, &[address.into()])?;
        code.wait_for_scalar_writes()?;
        if machine.family >= Family::Gfx12 && !machine.gpu.has(Trait::Vgprs1024) {
            code.push(Op::SSextI32I16, &[high, high])?;
            code.wait_for_scalar_writes()?;
        }
        let holder = code.push(Op::SAddU32, &[low, low, number(PLACEHOLDER)])?;
        code.push(Op::SAddcU32, &[high, high, number(if reach.is_backward { -1 } else { 0 })])?;
        if let Some(saved) = saved_scc {
            code.push(Op::SCmpLgU32, &[saved.into(), number(0)])?;
        }
        code.wait_for_scalar_writes()?;
        if reach.branch.op() == Some(Op::SCallB64) {
            code.push(Op::SSwappcB64, &[address.into(), address.into()])?;
        } else {
            code.push(Op::SSetpcB64, &[address.into()])?;
        }
        Some(Self { insts: code.insts, reader, holder, operand: plain_operand(2) })
    }

    /// Puts what is needed to skip the jump before it, unless `branch` is always taken.
    fn behind_condition(mut self, branch: Inst) -> Option<Self> {
        use Op::*;
        let machine = branch.machine;
        let size: usize = self.insts.iter().map(Inst::size).sum();
        let skip = |op| scalar(op, &[number((size / 4) as i64)], machine);
        let guard = match branch.op()? {
            SBranch | SCallB64 => Vec::new(),
            SCbranchScc0 => vec![skip(SCbranchScc1)?],
            SCbranchScc1 => vec![skip(SCbranchScc0)?],
            SCbranchVccz => vec![skip(SCbranchVccnz)?],
            SCbranchVccnz => vec![skip(SCbranchVccz)?],
            SCbranchExecz => vec![skip(SCbranchExecnz)?],
            SCbranchExecnz => vec![skip(SCbranchExecz)?],
            // These have no opposite, so each hops over a branch that skips the jump.
            op @ (SCbranchCdbgsys
            | SCbranchCdbguser
            | SCbranchCdbgsysOrUser
            | SCbranchCdbgsysAndUser) => vec![scalar(op, &[number(1)], machine)?, skip(SBranch)?],
            _ => return None,
        };
        self.reader += guard.len();
        self.holder += guard.len();
        self.insts.splice(..0, guard);
        Some(self)
    }
}

#[derive(Clone, Copy)]
struct Registers {
    address: Register,
    saved_scc: Option<Register>,
}

impl Registers {
    /// A call makes its address in the registers that then get the return address.
    fn take(
        reach: &Reach,
        context: &Context<'_>,
        allocator: &mut Allocator<'_>,
    ) -> Result<Self, Refusal> {
        let machine = reach.branch.machine;
        let is_call = reach.branch.op() == Some(Op::SCallB64);
        let link = if is_call { reach.branch.register_at(0) } else { None };
        let mut needs = Vec::new();
        if link.is_none() {
            needs.push(Temporary::operand(RegisterFile::Scalar, 2, machine));
        }
        if context.is_live(reach.to, Register::SCC) {
            needs.push(Temporary::operand(RegisterFile::Scalar, 1, machine));
        }
        let mut registers = Vec::from_iter(link);
        registers.extend(allocator.take_for_jump(context, reach.from, reach.to, &needs, link)?);
        Ok(Self { address: registers[0], saved_scc: registers.get(1).copied() })
    }
}

struct Assembler {
    machine: Machine,
    insts: Vec<Inst>,
}

impl Assembler {
    /// Gives the position of the new instruction.
    fn push(&mut self, op: Op, operands: &[Operand]) -> Option<usize> {
        self.insts.push(scalar(op, operands, self.machine)?);
        Some(self.insts.len() - 1)
    }

    /// On gfx11 in wave64 and on gfx12, a scalar write may be missed if a vector instruction has read the
    /// register before. LLVM's far branch has the same waits.
    fn wait_for_scalar_writes(&mut self) -> Option<()> {
        let has_hazard = match self.machine.family {
            Family::Gfx11 => self.machine.wave == WaveSize::Wave64,
            Family::Gfx12 => !self.machine.gpu.has(Trait::Vgprs1024),
            _ => false,
        };
        if has_hazard {
            self.push(Op::SWaitcntDepctr, &[number(WAIT_FOR_SCALAR_WRITES)])?;
        }
        Some(())
    }
}

fn scalar(op: Op, operands: &[Operand], machine: Machine) -> Option<Inst> {
    Inst::new(Operation::Single(op), operands, &[], machine).ok()
}

fn number(value: i64) -> Operand {
    Value::Immediate(value).into()
}

fn plain_operand(place: usize) -> DistanceOperand {
    DistanceOperand { place, is_negated: false, bias: 0 }
}
