//! Translating one function: choosing an edit for each instruction that must change.

use super::allotment::Allotter;
use super::draft::Draft;
use super::launches::{Launches, start_changes};
use super::needs::{Circumstances, Needs, OtherHalf, is_wide_access, loaded_half};
use super::outcome::{Obstruction, Translated, Trouble};
use super::site::Lowerer;
use super::spill::Spill;
use crate::analysis::LazyLiveness;
use crate::graph::Body;
use crate::isa::gcn::Inst;
use crate::rewrite::{Claim, NewFunction, Rewriter};
use crate::target::Target;

/// An instruction that cannot stay as it is.
#[derive(Clone, Debug)]
pub(super) struct Site {
    pub offset: usize,
    pub change: Change,
}

#[derive(Clone, Debug)]
pub(super) enum Change {
    Reencode(Inst),
    Lower(Trouble),
}

/// One function, on its way to another GPU.
pub(super) struct Job<'j, 'a> {
    pub launches: Launches<'j, 'a>,
    pub sites: &'j [Site],
    pub needs: &'j Needs,
    pub to: Target,
}

/// A function that nothing blocks.
pub(super) struct Rewritten {
    pub function: NewFunction,
    /// What each lane needs, if it spills.
    pub scratch_bytes: Option<u32>,
}

impl Job<'_, '_> {
    pub fn run(&self, lowerer: &mut Lowerer<'_>) -> (Translated, Option<Rewritten>) {
        let Launches { aliases, function, object } = self.launches;
        let indexes = self.indexes_of_sites();
        let liveness = LazyLiveness::of(function);
        let rewriter = object.function(aliases[0], &liveness, claims_on(&indexes), self.to);

        let mut draft = self.draft(lowerer, &rewriter, &liveness, &indexes);
        let spills = draft.edits.iter().filter_map(|edit| edit.allotment.spill.as_ref());
        let scratch_bytes = spills.map(Spill::end).max();
        for start in &mut draft.translated.starts {
            start.adds_flat_scratch |= scratch_bytes.is_some();
        }
        match self.launches.prologue(&draft.translated.starts, lowerer.assembler.machine) {
            Ok(prologue) => draft.put_first(prologue, self.body()),
            Err(obstacle) => draft.translated.block(Obstruction::Start(obstacle)),
        }
        let function = draft.rewrite(rewriter, self.body());
        (draft.translated, function.map(|function| Rewritten { function, scratch_bytes }))
    }

    fn body(&self) -> &Body {
        &self.launches.function.body
    }

    /// The sites were found by walking the code as it was decoded, so each has an instruction.
    fn indexes_of_sites(&self) -> Vec<usize> {
        let mut indexes = Vec::with_capacity(self.sites.len());
        let mut index = 0;
        for site in self.sites {
            while self.body().offset_of(index) < site.offset {
                index += 1;
            }
            indexes.push(index);
        }
        indexes
    }

    /// Where LDS must be aligned in WGP mode, it leaves that mode if it can, and otherwise splits accesses.
    fn draft(
        &self,
        lowerer: &mut Lowerer<'_>,
        rewriter: &Rewriter<'_>,
        liveness: &LazyLiveness<'_>,
        indexes: &[usize],
    ) -> Draft {
        let is_lowered = self.sites.iter().any(|site| matches!(site.change, Change::Lower(_)));
        let mut circumstances = Circumstances::default();
        let mut spill_start = None;
        if is_lowered && self.launches.are_its_only_entries() {
            circumstances.mode = self.launches.known_mode();
            spill_start = self.launches.spill_start();
        }
        let allotter = Allotter::new(rewriter, liveness, spill_start);
        let mut edit_all =
            |circumstances| self.edit_all(lowerer, &allotter, liveness, indexes, circumstances);

        if !self.needs.aligns_lds || !self.has_wide_access(indexes) {
            return edit_all(circumstances);
        }
        if self.launches.are_its_only_entries() {
            let mut draft = edit_all(circumstances);
            if self.launches.fit_one_compute_unit(rewriter, &draft.temporaries(), self.to.gpu) {
                self.launches.leave_wgp_mode(&mut draft.translated);
                return draft;
            }
        }
        edit_all(Circumstances { splits_wide_accesses: true, ..circumstances })
    }

    fn has_wide_access(&self, indexes: &[usize]) -> bool {
        indexes.iter().any(|&index| is_wide_access(&self.body().insts[index]))
    }

    /// Whether the instruction at `index` is a 16-bit load whose lowering zeroes its register, while an
    /// earlier load may still write that.
    fn is_result_in_flight(&self, index: usize, liveness: &LazyLiveness<'_>) -> bool {
        let inst = &self.body().insts[index];
        if self.needs.other_half != Some(OtherHalf::Zeroed) || loaded_half(inst).is_none() {
            return false;
        }
        inst.register_at(0).is_some_and(|result| liveness.before(index).is_in_flight(result))
    }

    fn edit_all(
        &self,
        lowerer: &mut Lowerer<'_>,
        allotter: &Allotter<'_>,
        liveness: &LazyLiveness<'_>,
        indexes: &[usize],
        mut circumstances: Circumstances,
    ) -> Draft {
        let mut draft = Draft::default();
        draft.translated.starts = start_changes(self.launches.aliases, self.needs);
        for (site, &index) in self.sites.iter().zip(indexes) {
            let inst = &self.body().insts[index];
            let trouble = match site.change {
                Change::Reencode(new) => {
                    draft.add_reencoded(index, new);
                    continue;
                }
                Change::Lower(Trouble::MisalignedLds) if !circumstances.splits_wide_accesses => {
                    continue;
                }
                Change::Lower(trouble) => trouble,
            };
            circumstances.is_result_in_flight = self.is_result_in_flight(index, liveness);
            let lowered = match lowerer.plan(inst, circumstances, allotter.spare_scalars().first) {
                Some(plan) => draft.add_lowered(lowerer, allotter, index, &plan, trouble),
                None => Err(Obstruction::NoLowering(trouble)),
            };
            if let Err(obstruction) = lowered {
                draft.translated.block_at(self.body().instruction(index), obstruction);
            }
        }
        draft
    }
}

/// A prologue may go before the first instruction, so that is always claimed.
fn claims_on(indexes: &[usize]) -> Vec<Claim<'static>> {
    let claim = |index| Claim { range: index..index + 1, replacement: None };
    let mut claims = vec![claim(0)];
    for &index in indexes {
        if index > 0 {
            claims.push(claim(index));
        }
    }
    claims
}
