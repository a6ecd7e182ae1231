//! What new code must pass once it is in its object, where it is lifted like any other.

use std::collections::HashSet;

use super::draft::Draft;
use super::links::{Links, high_halves};
use super::names::Names;
use crate::error::Result;
use crate::graph::{Function, Opacity};
use crate::isa::gcn::Inst;
use crate::isa::{Flow, Op};
use crate::position::Address;
use crate::program::Kernel;
use crate::rewrite::{Computed, Obscurity};

/// `new` is what `draft` has become.
pub(super) fn check(draft: &Draft<'_>, new: Kernel<'_>) -> Result<()> {
    let function = Function::lift(new)?;
    let checks = Checks { draft, new, function: &function, old: Function::lift(draft.old)? };
    checks.high_halves_fit()?;
    // A compiler has seen to the rest.
    if draft.text.is_some() {
        let links = Links::of(new, &function, &Names::default());
        checks.instructions_are_valid(&links)?;
        checks.branches_land_on_instructions(&links)?;
        checks.all_is_followed()?;
        checks.distances_are_made_of_labels()?;
        checks.ends()?;
    }
    Ok(())
}

struct Checks<'a> {
    draft: &'a Draft<'a>,
    new: Kernel<'a>,
    function: &'a Function,
    old: Function,
}

impl Checks<'_> {
    fn refuse(&self, index: usize, message: impl std::fmt::Display) -> Result<()> {
        Err(self.draft.refusal_at(self.function.body.offset_of(index), message))
    }

    fn offset_of(&self, address: Address) -> usize {
        address.distance_from(self.function.body.address())
    }

    /// Whether nothing has moved, and the instruction has the bits of the one that was there.
    fn is_as_before(&self, index: usize) -> bool {
        let body = &self.function.body;
        let bytes = body.offset_of(index)..body.offset_of(index + 1);
        !self.draft.code.has_moved
            && self.draft.old.code().get(bytes.clone()) == self.draft.code.bytes.get(bytes)
    }

    /// The offsets of the labels that the text made the instruction's operand of, if it has such an operand.
    fn labels_of(&self, index: usize) -> Option<&[usize]> {
        let symbolic = &self.draft.text.as_ref()?.symbolic;
        Some(&symbolic.get(&self.function.body.offset_of(index))?.labels)
    }

    fn is_written_as_number(&self, index: usize) -> bool {
        let Some(text) = &self.draft.text else { return false };
        text.instructions.binary_search(&self.function.body.offset_of(index)).is_err()
    }

    fn instructions_are_valid(&self, links: &Links) -> Result<()> {
        let gpu = self.function.body.machine.gpu;
        let old: HashSet<&[u32]> = self.old.body.insts.iter().map(Inst::words).collect();
        for (index, inst) in self.function.body.insts.iter().enumerate() {
            if links.is_data(index) || old.contains(inst.words()) {
                continue;
            }
            if !inst.is_valid() {
                let message =
                    format!("this is no instruction of {gpu}, so what it uses cannot be checked");
                return self.refuse(index, message);
            }
            let values = inst.constant_bus_values();
            let limit = inst.constant_bus_limit();
            if values > limit {
                let message = format!(
                    "this reads {values} scalar values, but the constant bus of {gpu} carries {limit}"
                );
                return self.refuse(index, message);
            }
        }
        Ok(())
    }

    fn branches_land_on_instructions(&self, links: &Links) -> Result<()> {
        let body = &self.function.body;
        for (index, inst) in body.insts.iter().enumerate() {
            let Some(distance) = inst.branch_distance() else { continue };
            if links.is_data(index) || self.is_as_before(index) {
                continue;
            }
            if body.relocation_of(index).is_some() {
                continue;
            }
            if self.draft.code.has_moved && self.is_written_as_number(index) {
                let message = "code has moved, so the offset of this branch may be stale; write it as an instruction, with a label";
                return self.refuse(index, message);
            }
            let target = body.address_of(index).offset_by(distance);
            let leads_to_symbol = self.labels_of(index).is_some_and(<[usize]>::is_empty);
            if body.index_at(target).is_none() && !leads_to_symbol {
                return self.refuse(index, "this branch lands on no instruction of its function");
            }
        }
        Ok(())
    }

    /// Code that is not understood may count on where its instructions are.
    fn all_is_followed(&self) -> Result<()> {
        let function = self.function;
        let (Some(opacity), Some(obscurity)) = (function.opacity(), Obscurity::of(function)) else {
            return Ok(());
        };
        let was_opaque = self.old.opacity().is_some();
        if function.only_returns_unseen() || (was_opaque && !self.draft.code.has_moved) {
            return Ok(());
        }
        let (offset, cause) = match opacity {
            Opacity::UnknownWord(address) => {
                (self.offset_of(address), "this word is no instruction")
            }
            Opacity::BranchIntoInstruction(address) => {
                (self.offset_of(address), "a branch lands inside this instruction")
            }
            Opacity::UnknownJump(address) => {
                (self.offset_of(address), "the targets of this jump are not known")
            }
            Opacity::UnknownAddress(address) => (
                self.offset_of(address),
                "this uses the program counter in a way that is not followed",
            ),
            Opacity::TooComplex => return Err(self.draft.refusal(obscurity)),
        };
        let consequence = if was_opaque {
            "so the function's length and labels must stay as they are"
        } else {
            "so the function cannot be checked"
        };
        Err(self.draft.refusal_at(offset, format!("{cause}, {consequence}")))
    }

    fn distances_are_made_of_labels(&self) -> Result<()> {
        let body = &self.function.body;
        let is_unlinked = self.new.object.is_unlinked();
        for reference in self.function.references() {
            let Some(addition) = body.index_at(reference.addition) else { continue };
            let computed = Computed::of(self.function, reference, is_unlinked);
            let holder = computed.map_or(addition, |computed| computed.holder);
            let reader = body.index_at(reference.origin).unwrap_or(holder);
            let around_reader = [body.offset_of(reader), body.offset_of(reader + 1)];
            match self.labels_of(holder) {
                None if self.draft.code.has_moved => {
                    let message = "code has moved, so the number that this adds to the program counter may be stale; write it with labels, as in `.Ltarget-(.Lpc+4)`";
                    return self.refuse(holder, message);
                }
                Some(labels @ [_, ..]) if !labels.iter().any(|own| around_reader.contains(own)) => {
                    let message = format!(
                        "this distance counts from a label that is not on its `{}`",
                        body.insts[reader].text()
                    );
                    return self.refuse(holder, message);
                }
                _ => {}
            }
        }
        for (&index, spans) in &self.function.findings.pc_uses.offsets {
            let is_in_code =
                spans.iter().any(|span| body.contains(span.from) || body.contains(span.to));
            if is_in_code && self.draft.code.has_moved && self.labels_of(index).is_none() {
                let message = "code has moved, so the number that this adds to an address in it may be stale; write it as the difference of two labels";
                return self.refuse(index, message);
            }
        }
        Ok(())
    }

    /// A constant that is added to the high half of the program counter must have the distance's sign.
    fn high_halves_fit(&self) -> Result<()> {
        let body = &self.function.body;
        let mut pairs: Vec<(usize, usize)> = high_halves(self.function).into_iter().collect();
        pairs.sort_unstable();
        for (low, high) in pairs {
            let is_relocated = body.relocation_of(low).or(body.relocation_of(high)).is_some();
            if is_relocated || (self.is_as_before(low) && self.is_as_before(high)) {
                continue;
            }
            if let Some(distance) = constant_of(&body.insts[low])
                && let Some(added) = constant_of(&body.insts[high])
                && added != distance >> (i32::BITS - 1)
            {
                let message = format!(
                    "the distance is {distance}, so its high half is not {added}; write that with `@rel32@hi`, or as `(DISTANCE)>>32`"
                );
                return self.refuse(high, message);
            }
        }
        Ok(())
    }

    fn ends(&self) -> Result<()> {
        let Some(last) = runs_past_end(self.function) else { return Ok(()) };
        if runs_past_end(&self.old).is_some() {
            return Ok(());
        }
        let ending = if self.new.is_helper() { "a return" } else { "`s_endpgm`" };
        self.refuse(
            last,
            format!("after this, a wave would run past the function; end it with {ending}"),
        )
    }
}

/// The one constant that a scalar addition takes.
fn constant_of(addition: &Inst) -> Option<i32> {
    addition.number_at(2).or(addition.number_at(1))
}

/// The last instruction but for padding, if a wave that starts the function can go on past its end.
pub(super) fn runs_past_end(function: &Function) -> Option<usize> {
    let body = &function.body;
    let blocks: Vec<_> = function.blocks().collect();
    let mut reached = HashSet::new();
    let mut pending = function.entries().to_vec();
    while let Some(start) = pending.pop() {
        if let Ok(index) = blocks.binary_search_by_key(&start, |block| block.start)
            && reached.insert(start)
        {
            pending.extend(&blocks[index].successors);
        }
    }
    if !reached.contains(&blocks.last()?.start) || !body.insts.last()?.flow().falls_through() {
        return None;
    }
    let last = (0..body.len()).rfind(|&index| !body.is_padding(index)).unwrap_or(body.len() - 1);
    // A compiler ends a function with a call or a trap that does not return.
    let inst = &body.insts[last];
    if inst.flow() == Flow::Call || inst.op() == Some(Op::STrap) { None } else { Some(last) }
}
