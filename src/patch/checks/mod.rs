//! Whether a GCN site can be rewritten. Each check is a function that gives the reason if not.
//!
//! Wait states, and whether the two sides compute the same value, are not checked.

mod counting;
mod flow;
mod limits;
mod refusal;
mod registers;

use std::cell::OnceCell;
use std::ops::Range;

use refusal::{AmbiguousBoundaries, Refusal};

use super::body::{Body, Usage};
use super::jumps::{Jumps, Linkage};
use crate::container::Resources;
use crate::isa::gcn::Inst;
use crate::isa::{Instruction, Register, RegisterFile};
use crate::position::Address;
use crate::target::Target;

type Check = fn(&Site<'_>) -> Result<(), Refusal>;

const CHECKS: [Check; 16] = [
    flow::no_branch_lands_inside,
    flow::stays_in_one_function,
    flow::no_jump_may_land_inside,
    flow::keeps_relocations,
    flow::keeps_branch_targets,
    flow::keeps_pc_arithmetic,
    flow::keeps_jump_addresses,
    counting::keeps_clauses,
    counting::new_clauses_have_one_kind,
    counting::keeps_delays,
    limits::fits_the_constant_bus,
    limits::has_its_registers,
    limits::meets_no_new_erratum,
    registers::keeps_results_that_are_read,
    registers::keeps_indexed_operands,
    registers::keeps_scc_that_is_read,
];

/// What is known of a function and its surroundings. The dearer facts are found when first needed.
pub(super) struct Surroundings<'a> {
    pub body: &'a Body,
    pub target: Target,
    /// What a kernel is given. For a helper, the least that any kernel of its object is.
    pub given: Resources,
    /// Whether other functions run with the same registers.
    pub shares_registers: bool,
    pub linkage: Linkage<'a>,
    pub jumps: Jumps,
    /// The instructions of each site, in order.
    pub claimed: Vec<Range<usize>>,
    /// Where every branch of the object goes, in order.
    pub all_targets: &'a OnceCell<Vec<Address>>,
    pub find_targets: &'a dyn Fn() -> Vec<Address>,
    pub usage: OnceCell<Usage>,
    pub calculations: OnceCell<Vec<Vec<usize>>>,
    pub counted: OnceCell<Vec<counting::Counted>>,
    pub indexed: OnceCell<Vec<bool>>,
}

/// What a rule makes of some instructions.
#[derive(Debug)]
pub(super) struct Replacement {
    pub words: Vec<Inst>,
    /// The registers that it leaves with another value, because it writes them in another order.
    pub reordered: Vec<Register>,
}

/// Some instructions of a function, and what would take their place, padding included.
struct Site<'a> {
    around: &'a Surroundings<'a>,
    range: Range<usize>,
    old: &'a [Instruction],
    new: &'a [Instruction],
    reordered: &'a [Register],
}

impl Surroundings<'_> {
    /// Whether the instruction at `index` is part of a site.
    fn is_claimed(&self, index: usize) -> bool {
        let next = self.claimed.partition_point(|site| site.end <= index);
        self.claimed.get(next).is_some_and(|site| site.contains(&index))
    }

    /// No site of the function is safe unless it is certain where each instruction starts.
    pub fn check_boundaries(&self) -> Result<(), AmbiguousBoundaries> {
        let body = self.body;
        if let Some(index) = body.words.iter().position(|word| !word.is_valid()) {
            let address = body.address_of(index);
            return Err(AmbiguousBoundaries::UnknownWord { address, gpu: self.target.gpu() });
        }
        let branches =
            (0..body.words.len()).filter_map(|index| body.instruction(index).branch_target());
        let far = self.jumps.targets.iter().map(|&(_, target)| target);
        let later = self.linkage.entries.partition_point(|&entry| entry < body.address);
        let entries =
            self.linkage.entries[later..].iter().copied().take_while(|&entry| body.contains(entry));
        for target in branches.chain(far).chain(entries) {
            if body.contains(target) && body.index_at(target).is_none() {
                return Err(AmbiguousBoundaries::BranchIntoInstruction(target));
            }
        }
        Ok(())
    }

    /// The new instructions in their places, padded to the old length, if every check passes.
    pub fn approve(
        &self,
        range: Range<usize>,
        old: &[Instruction],
        replacement: &Replacement,
    ) -> Result<Vec<Instruction>, Refusal> {
        let mut new = replacement.words.clone();
        let room = old.iter().map(Instruction::size).sum::<usize>();
        let size = new.iter().map(Inst::size).sum::<usize>();
        if size > room {
            return Err(Refusal::TooLong { size, room });
        }
        new.extend(std::iter::repeat_n(
            self.body.words[range.start].no_operation(),
            (room - size) / 4,
        ));
        let mut next = self.body.address_of(range.start);
        let place = |word: Inst| {
            let address = next;
            next = next.plus(word.size());
            Instruction::gcn(address, word)
        };
        let new: Vec<_> = new.into_iter().map(place).collect();
        let site = Site { around: self, range, old, new: &new, reordered: &replacement.reordered };
        for check in CHECKS {
            check(&site)?;
        }
        Ok(new)
    }
}

/// What a reader should know of a rewrite, since nothing checks that it computes the same.
pub(super) fn warning(old: &[Instruction], new: &[Instruction]) -> Option<String> {
    let is_padding = |instruction: &&Instruction| instruction.mnemonic() == Some("s_nop");
    let classes = |side: &[Instruction]| {
        let mut classes: Vec<_> = side
            .iter()
            .filter(|instruction| !is_padding(instruction))
            .filter_map(|instruction| Some(format!("{:?}", instruction.as_gcn()?.class()?)))
            .collect();
        classes.dedup();
        if classes.is_empty() { "nothing".into() } else { classes.join(", ") }
    };
    let written = |side: &[Instruction]| {
        let written = side
            .iter()
            .flat_map(Instruction::operands)
            .filter(|operand| operand.is_written)
            .filter_map(|operand| operand.register());
        let names: std::collections::BTreeSet<_> = written
            .filter(|register| register.file != RegisterFile::Null)
            .map(|register| register.to_string())
            .collect();
        if names.is_empty() { "no register".into() } else { Vec::from_iter(names).join(", ") }
    };
    let class = (classes(old) != classes(new))
        .then(|| format!("the class changes from {} to {}", classes(old), classes(new)));
    let writes = (written(old) != written(new))
        .then(|| format!("it wrote {}, and now writes {}", written(old), written(new)));
    [class, writes].into_iter().flatten().reduce(|first, second| format!("{first}; {second}"))
}
