//! Putting drafts into their object, in stages. Each reads what the one before has written.
//!
//! 1. The code takes the place of the old, and is checked there.
//! 2. The descriptors and the metadata get their new settings.
//! 3. Kernels get the registers that a text needs and did not ask for.
//! 4. The hazards that a text has made are mended.

use super::draft::Draft;
use super::hazards::Mending;
use super::inventory::Inventory;
use super::registers::{self, Needs};
use super::report::{Replaced, ReplacedKernel};
use super::{checks, clauses};
use crate::container::{Edits, RegisterCounts, S_NOP_0};
use crate::error::Result;
use crate::port::read_again;
use crate::program::{Kernel, Object};
use crate::rewrite::{CallGraph, DroppedSection, Growth, NewDescriptor, ObjectRewriter};
use crate::selection::Selection;

pub(super) struct Job<'a> {
    pub inventory: &'a Inventory<'a>,
    /// The index of the object in its file.
    pub index: usize,
    /// What chose the functions of the drafts.
    pub selection: &'a Selection,
    pub allows_hazards: bool,
}

impl<'a> Job<'a> {
    /// The edits to the object. What is done is added to `report`.
    pub fn run(&self, mut drafts: Vec<Draft<'a>>, report: &mut Replaced) -> Result<Edits> {
        let object = self.inventory.object;
        let first_row = report.kernels.len();
        for draft in &drafts {
            report.kernels.push(self.row_of(draft)?);
        }
        let indexes: Vec<usize> = drafts.iter().map(|draft| draft.index).collect();
        drafts.retain(Draft::is_change);
        if drafts.is_empty() {
            return Ok(Edits::default());
        }

        let growth = Growth::of(object, false);
        let is_one_of_several = drafts.len() > 1;
        for draft in &mut drafts {
            self.check_place(draft, is_one_of_several)?;
            keep_size(draft, self.inventory, growth)?;
            if !self.allows_hazards {
                report.mended.extend(clauses::shorten(draft));
            }
        }
        let mut own_report = Replaced::default();
        let bytes = self.write(&drafts, growth, &mut own_report)?;
        report.mended.append(&mut own_report.mended);
        report.warnings.append(&mut own_report.warnings);
        for DroppedSection { name, .. } in own_report.dropped_sections {
            report.dropped_sections.push(DroppedSection { object: self.index, name });
        }

        read_again(object, &bytes, |new| {
            let functions: Vec<Kernel<'_>> = new.functions()?.collect();
            for (row, &index) in report.kernels[first_row..].iter_mut().zip(&indexes) {
                row.new_size = functions[index].code().len();
                row.new_resources = functions[index].resources()?;
            }
            Ok(())
        })?;
        let mut edits = Edits::default();
        if bytes != object.bytes() {
            edits.replace(object.span.range.clone(), &bytes);
        }
        Ok(edits)
    }

    fn row_of(&self, draft: &Draft<'_>) -> Result<ReplacedKernel> {
        let old = draft.old;
        Ok(ReplacedKernel {
            object: self.index,
            target: old.object.known_target()?,
            name: old.name().as_bytes().into(),
            is_changed: draft.is_change(),
            old_size: old.code().len(),
            new_size: old.code().len(),
            old_resources: old.resources()?,
            new_resources: old.resources()?,
        })
    }

    fn check_place(&self, draft: &Draft<'_>, is_one_of_several: bool) -> Result<()> {
        let old = draft.old;
        if draft.changes_code() && (old.function.is_empty || old.code().is_empty()) {
            let message =
                "it has no code of its own, and so no place for any; replace the whole object";
            return Err(draft.refusal(message));
        }
        // Another draft would have counted from this one's start to its old label.
        let is_entered = self.inventory.entrances_of(old).next().is_some();
        if is_one_of_several && is_entered && draft.code.has_moved {
            return Err(
                draft.refusal("other code leads into the middle of it; replace it on its own")
            );
        }
        Ok(())
    }

    /// The whole new object.
    fn write(
        &self,
        drafts: &[Draft<'a>],
        growth: Growth,
        report: &mut Replaced,
    ) -> Result<Vec<u8>> {
        let old = self.inventory.object;
        let mut rewriter = ObjectRewriter::new(old, growth)?;
        for draft in drafts.iter().filter(|draft| draft.changes_code()) {
            rewriter.substitute(draft.old, draft.machine, draft.code.clone());
        }
        let mut bytes = apply(old, &finish(old, rewriter, report)?)?;

        let mut added = Vec::new();
        bytes = read_again(old, &bytes, |new| {
            added = check(drafts, old, new)?;
            apply(new, &replace_descriptors(drafts, new, growth, report)?)
        })?;
        if !added.is_empty() {
            bytes = read_again(old, &bytes, |new| {
                apply(new, &add_registers(&added, new, growth, report)?)
            })?;
        }
        let is_from_text = drafts.iter().any(|draft| draft.text.is_some());
        if is_from_text && !self.allows_hazards {
            let mending = Mending { old, drafts, selection: self.selection, growth };
            bytes = read_again(old, &bytes, |new| apply(new, &mending.mend(new, report)?))?;
        }
        Ok(bytes)
    }
}

/// In an object that cannot be laid out again, shorter code is padded, and nothing else may change.
fn keep_size(draft: &mut Draft<'_>, inventory: &Inventory<'_>, growth: Growth) -> Result<()> {
    if growth == Growth::Allowed {
        return Ok(());
    }
    if draft.descriptor.is_some() {
        return Err(draft.refusal(format!("its descriptor cannot change, since {growth}")));
    }
    let room = draft.old.code().len();
    let code = &draft.code;
    if code.bytes.len() > room {
        let size = code.bytes.len();
        let message =
            format!("the code takes {size} bytes, but the old had only {room}, and {growth}");
        return Err(draft.refusal_at(room, message));
    }
    let mut known_by_place: Vec<usize> = inventory.entrances_of(draft.old).collect();
    known_by_place.extend(inventory.symbols_in(draft.old).iter().map(|&(offset, _)| offset));
    if known_by_place.iter().any(|&offset| code.moves.start_of(offset) != offset)
        || code
            .fields
            .iter()
            .any(|field| field.old != field.new || field.old_base != field.new_base)
    {
        let message = format!("one of its symbols or relocated fields would move, and {growth}");
        return Err(draft.refusal(message));
    }
    let padding = S_NOP_0.to_le_bytes().into_iter().cycle().take(room - code.bytes.len());
    draft.code.bytes.extend(padding);
    Ok(())
}

/// Checks the code of each draft in `new`, and gives the registers that must be added for it.
fn check<'d>(
    drafts: &'d [Draft<'d>],
    old: &Object<'_>,
    new: &Object<'_>,
) -> Result<Vec<(&'d Draft<'d>, RegisterCounts)>> {
    let functions: Vec<Kernel<'_>> = new.functions()?.collect();
    for draft in drafts.iter().filter(|draft| draft.changes_code()) {
        checks::check(draft, functions[draft.index])?;
    }
    let mut added = Vec::new();
    if drafts.iter().all(|draft| draft.text.is_none()) {
        return Ok(added);
    }
    let old_calls = CallGraph::of(old);
    let new_calls = CallGraph::of(new);
    for draft in drafts {
        let function = functions[draft.index];
        let old_needs = Needs::of(draft.old, &old_calls)?;
        let counts =
            registers::to_add(draft, function, old_needs, Needs::of(function, &new_calls)?)?;
        if counts != RegisterCounts::default() {
            added.push((draft, counts));
        }
    }
    Ok(added)
}

fn replace_descriptors(
    drafts: &[Draft<'_>],
    object: &Object<'_>,
    growth: Growth,
    report: &mut Replaced,
) -> Result<Edits> {
    let functions: Vec<Kernel<'_>> = object.functions()?.collect();
    let mut rewriter = ObjectRewriter::new(object, growth)?;
    for draft in drafts {
        if let Some((new, entry)) = draft.descriptor.clone()
            && let Some(old) = functions[draft.index].function.descriptor
        {
            rewriter.replace_descriptor(NewDescriptor { old, new, entry });
        }
    }
    finish(object, rewriter, report)
}

fn add_registers(
    added: &[(&Draft<'_>, RegisterCounts)],
    object: &Object<'_>,
    growth: Growth,
    report: &mut Replaced,
) -> Result<Edits> {
    let functions: Vec<Kernel<'_>> = object.functions()?.collect();
    let mut rewriter = ObjectRewriter::new(object, growth)?;
    for &(draft, counts) in added {
        let function = functions[draft.index];
        if let Err(cause) = rewriter.require(function, counts) {
            return Err(registers::refusal(draft, function, counts, cause)?);
        }
    }
    finish(object, rewriter, report)
}

fn finish(
    object: &Object<'_>,
    rewriter: ObjectRewriter<'_>,
    report: &mut Replaced,
) -> Result<Edits> {
    let new = rewriter.finish().map_err(|refusal| object.locate(refusal.into()))?;
    for name in new.dropped_sections {
        report.dropped_sections.push(DroppedSection { object: 0, name });
    }
    Ok(new.edits)
}

/// The object's bytes with these edits.
fn apply(object: &Object<'_>, edits: &Edits) -> Result<Vec<u8>> {
    Ok(edits.rope(object.span.range.clone())?.to_vec(object.buffer()))
}
