//! Checks on the instructions that count others: `s_clause` and `s_delay_alu`.

use super::Site;
use super::refusal::{InvalidMember, Refusal};
use crate::isa::gcn::Inst;
use crate::isa::{Class, Instruction};
use crate::patch::body::Body;

/// Who counts one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::patch) struct Counted {
    /// The index of the `s_clause` whose clause it is in.
    clause: Option<usize>,
    /// Whether it comes after a delay, and no later than an instruction that the delay is for.
    is_ahead: bool,
    /// Whether the same holds for the next instruction, for the same delay.
    is_skipped: bool,
    /// Whether a delay counts vector instructions back across it.
    is_behind: bool,
}

pub(super) fn is_vector(class: Option<Class>) -> bool {
    matches!(
        class,
        Some(Class::Vector | Class::Transcendental | Class::Matrix | Class::Interpolation)
    )
}

/// How many instructions an `s_clause` takes in.
fn clause_length(clause: &Inst) -> usize {
    (clause.words()[0] as usize & 63) + 1
}

fn survey(body: &Body) -> Vec<Counted> {
    let count = body.words.len();
    let mut all = vec![Counted::default(); count];
    let indexes = |wanted: &dyn Fn(Option<Class>) -> bool| {
        (0..count).filter(|&index| wanted(body.words[index].class())).collect::<Vec<_>>()
    };
    let vectors = indexes(&is_vector);
    let slow = indexes(&|class| class == Some(Class::Transcendental));
    // For each instruction, the earliest that a delay before it looks back to.
    let mut reach: Vec<usize> = (0..=count).collect();
    for (index, word) in body.words.iter().enumerate() {
        let immediate = word.words().first().map_or(0, |&first| first as usize);
        match word.mnemonic() {
            Some("s_clause") => {
                for member in all.iter_mut().skip(index + 1).take(clause_length(word)) {
                    member.clause = Some(index);
                }
            }
            Some("s_delay_alu") => {
                let delays = [
                    (immediate & 15, index + 1),
                    (immediate >> 7 & 15, index + 1 + (immediate >> 4 & 7)),
                ];
                for (dependency, consumer) in delays {
                    if dependency == 0 || consumer >= count {
                        continue;
                    }
                    for skipped in &mut all[index + 1..consumer] {
                        skipped.is_ahead = true;
                        skipped.is_skipped = true;
                    }
                    all[consumer].is_ahead = true;
                    let back = |among: &[usize], steps: usize| {
                        among
                            .partition_point(|&other| other < consumer)
                            .checked_sub(steps)
                            .map_or(0, |found| among[found])
                    };
                    let producer = match dependency {
                        1..=4 => back(&vectors, dependency),
                        5..=7 => back(&slow, dependency - 4),
                        _ => consumer,
                    };
                    reach[consumer] = reach[consumer].min(producer);
                }
            }
            _ => {}
        }
    }
    for index in (0..count).rev() {
        reach[index] = reach[index].min(reach[index + 1]);
        all[index].is_behind = reach[index + 1] <= index;
    }
    all
}

impl Site<'_> {
    fn all_counted(&self) -> &[Counted] {
        self.around.counted.get_or_init(|| survey(self.around.body))
    }

    fn counted(&self) -> &[Counted] {
        &self.all_counted()[self.range.clone()]
    }

    fn keeps(&self, index: usize) -> bool {
        self.new
            .iter()
            .any(|new| new.as_gcn().map(Inst::words) == Some(self.around.body.words[index].words()))
    }
}

fn classes(side: &[Instruction]) -> Vec<Option<Class>> {
    side.iter().map(|instruction| instruction.as_gcn()?.class()).collect()
}

/// Whether it starts a clause, or is of a kind that LLVM keeps out of other kinds' clauses.
fn role(instruction: &Instruction) -> [bool; 6] {
    let name = instruction.mnemonic().unwrap_or_default();
    ["s_clause", "flat_", "_load", "_store", "_atomic", "_sample"].map(|part| name.contains(part))
}

pub(super) fn keeps_clauses(site: &Site<'_>) -> Result<(), Refusal> {
    // A clause whose own `s_clause` is rewritten is checked as a new one.
    let mut clauses = site
        .counted()
        .iter()
        .filter_map(|counted| counted.clause)
        .filter(|&clause| !site.range.contains(&clause) || site.keeps(clause));
    let is_alike = classes(site.old) == classes(site.new)
        && site.old.iter().map(role).eq(site.new.iter().map(role));
    // Even one that matches alone counts whatever is put after it.
    let own = site.range.clone().find(|&index| {
        site.around.body.words[index].mnemonic() == Some("s_clause") && site.keeps(index)
    });
    match clauses.next().or(own) {
        Some(clause) if !is_alike => {
            Err(Refusal::ChangesClause(site.around.body.address_of(clause)))
        }
        _ => Ok(()),
    }
}

pub(super) fn new_clauses_have_one_kind(site: &Site<'_>) -> Result<(), Refusal> {
    for (position, new) in site.new.iter().enumerate() {
        if let Some(clause) = new.as_gcn().filter(|word| word.mnemonic() == Some("s_clause"))
            && !site.had(new)
            && let Some(member) =
                first_invalid_member(site, &site.new[position + 1..], clause_length(clause))
        {
            return Err(Refusal::InvalidNewClause { clause: *new, member });
        }
    }
    Ok(())
}

/// What does not belong in a clause of `length` that starts with `own`, the rest of the replacement.
fn first_invalid_member(
    site: &Site<'_>,
    own: &[Instruction],
    length: usize,
) -> Option<InvalidMember> {
    let body = site.around.body;
    let beyond = site.range.end..site.range.end + length.saturating_sub(own.len());
    if beyond.end > body.words.len() {
        return Some(InvalidMember::EndOfFunction);
    }
    let was_inside = |index: usize| {
        site.all_counted()[index].clause.is_some_and(|clause| site.range.contains(&clause))
    };
    if own.is_empty() && beyond.clone().all(was_inside) {
        return None;
    }
    if let Some(index) =
        beyond.clone().find(|&index| !was_inside(index) && site.around.is_claimed(index))
    {
        return Some(InvalidMember::Rewritten(body.instruction(index)));
    }
    let members = [&own[..length.min(own.len())], &body.instructions(beyond)].concat();
    let kind = |member: &Instruction| (member.as_gcn().and_then(Inst::class), role(member));
    for (position, member) in members.iter().enumerate() {
        // LLVM lets `s_nop` stand between two instructions of a clause.
        let is_filler = member.mnemonic() == Some("s_nop") && (1..length - 1).contains(&position);
        let has_clauses =
            !matches!(kind(member).0, Some(Class::Control | Class::Scalar | Class::Export));
        if !(is_filler || (has_clauses && kind(member) == kind(&members[0]))) {
            return Some(InvalidMember::OtherKind(*member));
        }
    }
    None
}

pub(super) fn keeps_delays(site: &Site<'_>) -> Result<(), Refusal> {
    let counted = site.counted();
    let old = classes(site.old);
    let new = classes(site.new);
    let vectors = |classes: &[Option<Class>]| {
        classes.iter().copied().filter(|&class| is_vector(class)).collect::<Vec<_>>()
    };
    let moves_ahead = (0..old.len())
        .any(|index| counted[index].is_ahead && new.get(index) != Some(&old[index]))
        || (counted[old.len() - 1].is_skipped && new.len() != old.len());
    let moves_delay = site.new.iter().any(|new| {
        new.mnemonic() == Some("s_delay_alu")
            && !site.had(new)
            && site.old.iter().any(|old| old.words().eq(new.words()))
    });
    let results = |side: &[Instruction]| {
        let vectors = side.iter().zip(classes(side)).filter(|&(_, class)| is_vector(class));
        vectors
            .map(|(one, _)| one.operands().next().map(|operand| operand.value))
            .collect::<Vec<_>>()
    };
    let moves_behind = || {
        vectors(&old) != vectors(&new)
            || (vectors(&old).len() > 1 && results(site.old) != results(site.new))
    };
    if moves_ahead
        || moves_delay
        || (counted.iter().any(|counted| counted.is_behind) && moves_behind())
    {
        return Err(Refusal::ChangesDelay);
    }
    Ok(())
}
