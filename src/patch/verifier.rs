//! Running both sides of each distinct rewrite, and judging the differences by what is live at each site.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;

use super::report::KernelSites;
use super::sites::{Built, Outcome, Subject};
use super::verification::Verification;
use crate::analysis::{Reading, find_indexed, look_ahead};
use crate::emulate::trial::{
    Difference, Differing, Landing, Modes, ObjectModes, Side, Trials, Untested,
};
use crate::isa::gcn::{Aim, Inst, Lineage, Machine};
use crate::isa::{Flow, Op, Register, RegisterFile};

type Compared = Result<Vec<Difference>, Untested>;

/// What has been run for one object.
#[derive(Default)]
pub(super) struct Verifier {
    trials: HashMap<Machine, Trials>,
    modes: ObjectModes,
    known: HashMap<([Side; 2], Modes), Compared>,
}

/// Verifies the sites of one function.
pub(super) struct FunctionVerifier<'v> {
    verifier: &'v mut Verifier,
    subject: &'v Subject<'v>,
    modes: Modes,
    /// For each instruction.
    is_indexed: Vec<bool>,
    /// By the first index of their sites.
    pub verifications: BTreeMap<usize, Verification>,
}

impl Verifier {
    pub fn function<'v>(&'v mut self, subject: &'v Subject<'v>) -> FunctionVerifier<'v> {
        let body = &subject.liveness.function.body;
        let modes = self.modes.of(subject.kernel, &body.insts);
        let is_indexed = find_indexed(body);
        FunctionVerifier {
            verifier: self,
            subject,
            modes,
            is_indexed,
            verifications: BTreeMap::new(),
        }
    }
}

/// For the sites of a TeraScale kernel.
pub(super) fn leave_untested(sites: &mut KernelSites) {
    for record in &mut sites.records {
        record.verification = Some(untested_for(&Untested::OtherGpu));
    }
}

fn untested_for(reason: &Untested) -> Verification {
    Verification::Untested(reason.to_string().into())
}

impl FunctionVerifier<'_> {
    /// Gives `outcome` back, or else a refusal that has a counterexample.
    pub fn verify(&mut self, range: Range<usize>, outcome: Rc<Outcome>) -> Rc<Outcome> {
        let Outcome::Built(built) = &*outcome else { return outcome };
        let differences = match self.compare(range.clone(), built) {
            Ok(differences) => differences,
            Err(untested) => {
                self.verifications.insert(range.start, untested_for(&untested));
                return outcome;
            }
        };
        let first_to_matter =
            differences.iter().find(|one| self.matters(one.what, range.clone(), built));
        match first_to_matter {
            Some(Difference { counterexample, .. }) => {
                self.verifications.insert(range.start, Verification::Differs);
                Rc::new(Outcome::Refused(format!("the two sides differ: {counterexample}")))
            }
            None => {
                self.verifications.insert(range.start, Verification::Passed);
                outcome
            }
        }
    }

    fn compare(&mut self, range: Range<usize>, built: &Built) -> Compared {
        let body = &self.subject.liveness.function.body;
        if !body.relocations_in(range.clone()).is_empty() {
            return Err(Untested::Relocated);
        }
        let turns_indexing_on =
            built.sequence.insts.iter().any(|inst| inst.op() == Some(Op::SSetGprIdxOn));
        if turns_indexing_on || self.is_indexed[range.clone()].contains(&true) {
            return Err(Untested::Indexed);
        }
        let Verifier { trials, known, .. } = &mut *self.verifier;
        let trials = match trials.entry(body.machine) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Trials::new(body.machine, self.subject.target)?),
        };
        let sides = sides_of(&body.insts[range], &built.sequence.insts, &built.sequence.lineages);
        let compared = known
            .entry((sides, self.modes))
            .or_insert_with_key(|([old, new], modes)| trials.compare(old, new, *modes));
        compared.clone()
    }

    fn matters(&self, what: Differing, range: Range<usize>, built: &Built) -> bool {
        let liveness = self.subject.liveness;
        let is_own =
            |register: Register| built.temporaries.iter().any(|own| own.overlaps(register));
        match what {
            Differing::Behaviour => true,
            Differing::Register(register) | Differing::InactiveLane(register)
                if is_own(register) =>
            {
                false
            }
            Differing::InactiveLane(register) => {
                !liveness.holds_after(range, |live| !live.needs_inactive_lanes(register))
            }
            Differing::Register(register) => {
                !liveness.is_dead_after(range.clone(), register)
                    && !self.is_unread_scc(register, range)
            }
        }
    }

    /// Liveness has everything live at a call and at a return, but no convention passes a value in SCC.
    fn is_unread_scc(&self, register: Register, range: Range<usize>) -> bool {
        let function = self.subject.liveness.function;
        register.file == RegisterFile::Scc
            && function.body.insts[range.clone()].iter().all(|inst| inst.flow() == Flow::Next)
            && look_ahead(function, range.end, register) == Reading::Unread
    }
}

/// The two sides, with where their branches go.
fn sides_of(old: &[Inst], new: &[Inst], lineages: &[Lineage]) -> [Side; 2] {
    let mut old_landings = Vec::new();
    for position in 0..old.len() {
        old_landings.push(old_landing(old, position));
    }
    let mut new_landings = Vec::new();
    for position in 0..new.len() {
        let aim = lineages.get(position).map_or(Aim::AsWritten, |lineage| lineage.aim);
        new_landings.push(new_landing(old, new, position, aim));
    }
    [
        Side { insts: old.to_vec(), landings: old_landings },
        Side { insts: new.to_vec(), landings: new_landings },
    ]
}

/// Where the instruction at this position of the match goes, if it is a branch.
fn old_landing(old: &[Inst], position: usize) -> Option<Landing> {
    let target = target_of(old, position)?;
    Some(landing_within(old, target).unwrap_or(landing_beyond(old, old, target)))
}

/// The same, for an instruction of the replacement.
fn new_landing(old: &[Inst], new: &[Inst], position: usize, aim: Aim) -> Option<Landing> {
    let target = target_of(new, position)?;
    let landing = match aim {
        Aim::Label(label) => Landing::Inside(label),
        Aim::TargetOf(original) => landing_beyond(old, new, target_of(old, original)?),
        Aim::AsWritten if target <= 0 => Landing::Outside(target),
        Aim::AsWritten => {
            // The rewriter pads a shorter replacement, and moves the code after a longer one.
            let growth = (size_of_side(new) - size_of_side(old)).max(0);
            landing_within(new, target).unwrap_or(landing_beyond(old, new, target - growth))
        }
    };
    Some(landing)
}

/// How many bytes from the start of its side the instruction at `position` goes, if it is a branch.
fn target_of(side: &[Inst], position: usize) -> Option<i64> {
    Some(offset_of(side, position) + side[position].branch_distance()?)
}

/// The instruction of `side` at `target`. A branch to the first one counts as leaving the site, since either
/// side would then run again.
fn landing_within(side: &[Inst], target: i64) -> Option<Landing> {
    let position = (1..side.len()).find(|&position| offset_of(side, position) == target)?;
    Some(Landing::Inside(position))
}

/// Where a branch that leaves `side` goes. `target` counts bytes of the code as it was, from the start of `old`.
fn landing_beyond(old: &[Inst], side: &[Inst], target: i64) -> Landing {
    if target == size_of_side(old) { Landing::Inside(side.len()) } else { Landing::Outside(target) }
}

fn size_of_side(side: &[Inst]) -> i64 {
    offset_of(side, side.len())
}

/// How many bytes lie before a position.
fn offset_of(side: &[Inst], position: usize) -> i64 {
    side[..position].iter().map(|inst| inst.size() as i64).sum()
}
