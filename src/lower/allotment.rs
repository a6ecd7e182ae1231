//! Finding the registers for the lowerings of one function.
//!
//! A scalar temporary is a spare one if there is any, since that needs no liveness. Otherwise a temporary is
//! a dead register, or one more for the kernel. Where it can have no more, a vector register is borrowed.

use std::cell::OnceCell;

use super::site::{Allotment, Plan};
use super::spill::Spill;
use crate::analysis::LazyLiveness;
use crate::isa::gcn::Temporary;
use crate::isa::{Register, RegisterFile};
use crate::rewrite::{Refusal, Rewriter};

/// No lowering needs more scalar registers than this.
const MOST_SPARE_SCALARS: u16 = 8;

pub(super) struct Allotter<'f> {
    rewriter: &'f Rewriter<'f>,
    liveness: &'f LazyLiveness<'f>,
    /// Where borrowed registers can wait in scratch memory, if the function can have any there.
    spill_start: Option<u32>,
    spare_scalars: OnceCell<Register>,
}

impl<'f> Allotter<'f> {
    pub fn new(
        rewriter: &'f Rewriter<'f>,
        liveness: &'f LazyLiveness<'f>,
        spill_start: Option<u32>,
    ) -> Self {
        Self { rewriter, liveness, spill_start, spare_scalars: OnceCell::new() }
    }

    pub fn spare_scalars(&self) -> Register {
        *self.spare_scalars.get_or_init(|| self.rewriter.spare_scalars(MOST_SPARE_SCALARS))
    }

    /// The registers for the lowering of the instruction at `index`.
    pub fn allot(&self, index: usize, plan: &Plan) -> Result<Allotment, Refusal> {
        if plan.temporaries.is_empty() {
            return Ok(Allotment::default());
        }
        // The wider ones are harder to find, so they come first.
        let mut order: Vec<usize> = (0..plan.temporaries.len()).collect();
        order.sort_by_key(|&place| std::cmp::Reverse(plan.temporaries[place].count));
        let mut registers = vec![Register::new(RegisterFile::Null, 0, 1); order.len()];
        let mut taken = plan.operands.clone();
        let mut lacking = Vec::new();
        for place in order {
            let need = plan.temporaries[place];
            match self.find(index, plan, need, &taken) {
                Ok(register) => {
                    registers[place] = register;
                    taken.push(register);
                }
                Err(refusal) if need.file == RegisterFile::Vector => lacking.push((place, refusal)),
                Err(refusal) => return Err(refusal),
            }
        }

        let mut borrowed = Vec::new();
        for (place, refusal) in lacking {
            registers[place] =
                self.borrow(index, plan.temporaries[place], &taken).ok_or(refusal)?;
            borrowed.push(registers[place]);
            taken.push(registers[place]);
        }
        let mut spill = None;
        if let Some(start) = self.spill_start
            && !borrowed.is_empty()
        {
            let need =
                Temporary::operand(RegisterFile::Scalar, 1, self.liveness.function.body.machine);
            spill = Some(Spill { borrowed, pointer: self.find(index, plan, need, &taken)?, start });
        }
        Ok(Allotment { registers, spill })
    }

    fn find(
        &self,
        index: usize,
        plan: &Plan,
        need: Temporary,
        taken: &[Register],
    ) -> Result<Register, Refusal> {
        if need.file == RegisterFile::Scalar {
            let spare = self.spare_scalars();
            for first in (spare.first..spare.end()).step_by(need.count.into()) {
                let register = Register::new(need.file, first, need.count);
                if spare.covers(register) && !overlaps_any(register, taken) {
                    return Ok(register);
                }
            }
        }
        self.rewriter.find_temporary(index, need, plan.lanes(), taken)
    }

    /// The lowest register that no load may still write. Every kernel has those.
    fn borrow(&self, index: usize, need: Temporary, taken: &[Register]) -> Option<Register> {
        self.spill_start?;
        let live = self.liveness.before(index);
        let mut candidates = need.candidates(self.liveness.function.body.machine);
        candidates.find(|&register| !live.is_in_flight(register) && !overlaps_any(register, taken))
    }
}

fn overlaps_any(register: Register, others: &[Register]) -> bool {
    others.iter().any(|other| other.overlaps(register))
}
