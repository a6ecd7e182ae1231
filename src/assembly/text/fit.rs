//! A function of a text as a draft, which keeps all that the rest of its object refers to.

use std::collections::HashMap;

use super::assemble::{Assembled, Setting, assemble};
use super::descriptor;
use super::outline::{Outline, Statement};
use super::relocated::RelocatedFields;
use crate::assembly::draft::{Draft, FromText, moves_of, refusal_of};
use crate::assembly::inventory::Inventory;
use crate::assembly::labels::{Labels, Role, without_prefix};
use crate::assembly::links::{Links, Target};
use crate::assembly::settings::{Settings, descriptor_of};
use crate::assembly::source::{Source, Span};
use crate::container::{Descriptor, Moves};
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Function;
use crate::program::Kernel;
use crate::rewrite::Substitute;
use crate::text::{Text, suggestion};

/// The labels of a text that have a prefix, by the rest of their names.
type KnownLabels<'a> = HashMap<&'a str, &'a (usize, Span)>;

pub(in crate::assembly) fn draft_of<'a>(
    outline: &Outline<'a>,
    old: Kernel<'a>,
    inventory: &Inventory<'a>,
) -> Result<Draft<'a>> {
    let source = outline.source;
    let name = inventory.name_of(old);
    let names = &inventory.names;
    let function = Function::lift(old)?;
    let machine = function.body.machine;
    let links = Links::of(old, &function, names);

    let setting = Setting { source, definitions: &outline.definitions, names, old, name, machine };
    let mut relocated = RelocatedFields::of(&function.body, &links, names);
    let assembled = assemble(&setting, statements_of(outline, name)?, &mut relocated)?;
    if assembled.bytes.is_empty() && !old.code().is_empty() {
        let message = format!("{} has no instruction for `{name}`", source.name);
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    let fields = relocated.finish(&assembled.bytes).map_err(|lost| {
        let message = format!(
            "a linker fills in the `{lost}` at {:#x}, and {} has lost that operand or moved it; keep it, or link the object first",
            lost.address(),
            source.name
        );
        refusal_of(old, message)
    })?;
    let moves = follow_labels(&Labels::of(old, &links, inventory), &assembled, old, source)?;
    let has_moved = assembled.bytes.len() != old.code().len()
        || !moves.is_identity()
        || fields.iter().any(|field| field.old != field.new || field.old_base != field.new_base);
    if has_moved && names.is_linked && reads_table_by_relocation(&links) {
        let message = "the linker has kept the relocations of its code, and one of those that it has filled in cannot move; link it without `--emit-relocs`";
        return Err(refusal_of(old, message));
    }

    let Assembled { bytes, statements, symbolic, instructions, links, alignment, .. } = assembled;
    let mut text = FromText { source, statements, symbolic, instructions, directives: None };
    let mut new_descriptor = None;
    if let Some(block) = outline.blocks.get(name) {
        let Some(descriptor) = descriptor_of(old) else {
            let message = "this function has no descriptor: it is a helper, or its format is older than code object version 3";
            return Err(source.refusal(&block.opening, message));
        };
        let printed = Settings::of(old, &descriptor, &function)?;
        if let Some(edited) = descriptor::edit(outline, block, old, machine, descriptor, &printed)?
        {
            new_descriptor = Some((edited.descriptor, edited.entry));
            text.directives = Some(edited.directives);
        }
    }
    Ok(Draft {
        index: inventory.index_of(old),
        old,
        machine,
        code: Substitute { bytes, has_moved, moves, alignment, fields, links },
        descriptor: new_descriptor,
        text: Some(text),
    })
}

fn statements_of<'o>(outline: &'o Outline<'_>, name: &str) -> Result<&'o [Statement]> {
    if let Some(statements) = outline.functions.get(name).or(outline.bare.as_ref()) {
        return Ok(statements);
    }
    let mut advice = suggestion(name, outline.names());
    if advice.is_empty() {
        advice = "; its code must follow a label of that name".into();
    }
    let advice = Text::new(advice.as_bytes());
    let message = format!("{} has no function `{name}`{advice}", outline.source.name);
    Err(Error::new(ErrorKind::InvalidArgument, message))
}

fn reads_table_by_relocation(links: &Links) -> bool {
    let mut all = links.by_index.values();
    all.any(
        |link| matches!(link.target, Target::Relocated(variant, _) if variant.is_through_table()),
    )
}

/// Where the old labels are now. Those that are entered from outside must all be there.
fn follow_labels(
    old_labels: &Labels,
    assembled: &Assembled,
    old: Kernel<'_>,
    source: &Source,
) -> Result<Moves> {
    let mut known = KnownLabels::new();
    for (label, place) in &assembled.labels {
        let Some(name) = without_prefix(label) else { continue };
        // Of two with one name, as after pasting from another function, the first counts.
        let first = known.entry(name).or_insert(place);
        if place.1.start < first.1.start {
            *first = place;
        }
    }
    let is_unchanged = assembled.bytes == old.code();
    if is_unchanged && known.is_empty() {
        return Ok(Moves::default());
    }
    let moves = moves_of(old_labels, |name| known.get(name).map(|&&(offset, _)| offset));

    for (&offset, labels) in &old_labels.places {
        for label in labels.iter().filter(|label| label.role != Role::Own) {
            let Some(&(new, span)) = known.get(label.name.as_str()) else {
                let message = format!(
                    "the function is also entered at its label `.L0_{}`, which {} lacks; keep that label",
                    label.name, source.name
                );
                return Err(refusal_of(old, message));
            };
            if label.role == Role::Preloaded && *new != Descriptor::PRELOADED_ENTRY {
                let message = format!(
                    "firmware starts the kernel {} bytes into its code, but this label is {new} bytes in",
                    Descriptor::PRELOADED_ENTRY
                );
                return Err(source.refusal(span, message));
            }
            if moves.start_of(offset) != *new {
                let message = "this label is entered from outside, so it must keep its order among the others";
                return Err(source.refusal(span, message));
            }
        }
    }
    Ok(moves)
}
