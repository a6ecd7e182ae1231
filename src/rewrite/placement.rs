//! Giving every function of an object its new address, and filling in what leads from one place to
//! another.

use std::collections::BTreeMap;

use super::layout::{self, Contents, Image};
use super::refusal::Refusal;
use super::registers::RaisedKernel;
use super::substitute::NewDescriptor;
use crate::container::{CodeObject, CodeSection, Edits, Moves, PlacedObject};
use crate::isa::gcn::Inst;
use crate::position::Address;
use crate::program::{Kernel, Object};

/// An object whose functions have been rewritten.
#[derive(Debug, Default)]
pub(crate) struct NewObject<'a> {
    pub edits: Edits,
    /// In file order. There are none if nothing has moved.
    pub functions: Vec<PlacedFunction<'a>>,
    /// In file order.
    pub raised: Vec<RaisedKernel<'a>>,
    /// The names of the sections that described the old code, and were removed.
    pub dropped_sections: Vec<String>,
}

/// A section that was removed from an object, because it described the old code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DroppedSection {
    /// The index of the object, in file order.
    pub object: usize,
    /// Such as `.debug_line`.
    pub name: String,
}

#[derive(Debug)]
pub(crate) struct PlacedFunction<'a> {
    pub kernel: Kernel<'a>,
    pub address: Address,
    pub size: usize,
    /// The instructions that got their distance only now, by their offset in the function.
    pub filled_in: BTreeMap<usize, Inst>,
}

impl NewObject<'_> {
    pub(super) fn in_place(edits: Edits) -> Self {
        Self { edits, ..Self::default() }
    }
}

/// One section's functions, and where they went in it.
struct Arranged<'s, 'a> {
    section: CodeSection,
    functions: &'s [(Kernel<'a>, Image)],
    starts: Vec<usize>,
    /// Only an unlinked object needs them, since its addresses do not tell sections apart.
    moves: Option<Moves>,
}

/// `functions` has every function of the object, in order and under one name each.
pub(super) fn place<'a>(
    object: &'a Object<'a>,
    functions: &[(Kernel<'a>, Image)],
    raised: Vec<RaisedKernel<'a>>,
    descriptors: Vec<NewDescriptor>,
) -> Result<NewObject<'a>, Refusal> {
    let gpu = object.known_target()?.gpu();
    let buffer = object.buffer();
    let mut model = CodeObject::read(buffer, object.span.range.clone(), &object.limits())?;
    let mut sections = Vec::new();
    let mut rest = functions;
    for section in model.code_sections() {
        let count = rest.iter().take_while(|(_, image)| lies_in(image, &section)).count();
        let (functions, later) = rest.split_at(count);
        rest = later;
        let labels = &object.layout()?.labels;
        let layout =
            layout::arrange(&Contents { section: &section, buffer, functions, labels, gpu });
        let moves = if object.is_unlinked() { Some(layout.code.moves.clone()) } else { None };
        model.replace_code(section.id, layout.code);
        sections.push(Arranged { section, functions, starts: layout.starts, moves });
    }
    if let Some(&(kernel, _)) = rest.first() {
        return Err(because_of(kernel, Refusal::OutsideCodeSections));
    }
    for RaisedKernel { kernel, counts, .. } in &raised {
        if let Some(descriptor) = kernel.function.descriptor {
            model.raise_registers(descriptor, gpu, *counts)?;
        }
    }
    for NewDescriptor { old, new, entry } in descriptors {
        model.replace_descriptor(old, &new, entry)?;
    }

    let mut placed = model.place()?;
    let functions = link_all(&mut placed, &sections)?;
    let written = placed.write()?;
    let mut edits = Edits::default();
    edits.splice(object.span.range.clone(), written.bytes);
    Ok(NewObject { edits, functions, raised, dropped_sections: written.dropped_sections })
}

fn lies_in(image: &Image, section: &CodeSection) -> bool {
    section.bytes.start <= image.old.start && image.old.end <= section.bytes.end
}

fn because_of(kernel: Kernel<'_>, cause: Refusal) -> Refusal {
    Refusal::OtherFunction { function: kernel.name().to_string(), cause: cause.into() }
}

fn link_all<'a>(
    placed: &mut PlacedObject<'_>,
    sections: &[Arranged<'_, 'a>],
) -> Result<Vec<PlacedFunction<'a>>, Refusal> {
    let is_rigid = is_rigid(placed, sections);
    let mut functions = Vec::new();
    for arranged in sections {
        for ((kernel, image), &start) in arranged.functions.iter().zip(&arranged.starts) {
            let linker = Linker { placed, sections, arranged, image, start };
            let address = Address(linker.address());
            let filled_in = linker.fill_in(is_rigid).map_err(|cause| because_of(*kernel, cause))?;
            let code = placed.code_mut(arranged.section.id);
            for (offset, inst) in &filled_in {
                code[start + offset..][..inst.size()].copy_from_slice(&inst.bytes()[..inst.size()]);
            }
            functions.push(PlacedFunction {
                kernel: *kernel,
                address,
                size: image.bytes.len(),
                filled_in,
            });
        }
    }
    Ok(functions)
}

/// Whether every function and all data keep their distances from one another.
fn is_rigid(placed: &PlacedObject<'_>, sections: &[Arranged<'_, '_>]) -> bool {
    let mut shifts = placed.data_shifts();
    for arranged in sections {
        let section_start = placed.address_of(arranged.section.id);
        for ((_, image), &start) in arranged.functions.iter().zip(&arranged.starts) {
            shifts.push(Address(section_start).plus(start).distance_from(image.address) as i64);
        }
    }
    shifts.iter().all(|&shift| shift == shifts[0])
}

/// Finds the distances from one function to what lies outside it.
struct Linker<'l> {
    placed: &'l PlacedObject<'l>,
    sections: &'l [Arranged<'l, 'l>],
    arranged: &'l Arranged<'l, 'l>,
    image: &'l Image,
    /// Its new offset in its section.
    start: usize,
}

impl Linker<'_> {
    fn address(&self) -> u64 {
        self.placed.address_of(self.arranged.section.id).wrapping_add(self.start as u64)
    }

    fn new_address(&self, old: Address) -> u64 {
        let Some(moves) = &self.arranged.moves else { return self.placed.new_address(old.get()) };
        let section = &self.arranged.section;
        let offset = old.distance_from(Address(section.address));
        // Before the section's start, nothing has moved.
        let new = if (offset as isize) < 0 { offset } else { moves.start_of(offset) };
        self.placed.address_of(section.id).wrapping_add(new as u64)
    }

    fn is_code(&self, address: Address) -> bool {
        self.sections.iter().any(|Arranged { section, .. }| {
            address.distance_from(Address(section.address)) < section.bytes.len()
        })
    }

    /// The instructions whose distances change, by their offset in the function.
    fn fill_in(&self, is_rigid: bool) -> Result<BTreeMap<usize, Inst>, Refusal> {
        if let Some(tie) = self.image.tie
            && !is_rigid
        {
            return Err(tie.into());
        }
        for (span, instruction) in &self.image.spans {
            let new = self.new_address(span.to).wrapping_sub(self.new_address(span.from));
            let touches_code = self.is_code(span.from) || self.is_code(span.to);
            if touches_code && new != span.to.get().wrapping_sub(span.from.get()) {
                return Err(Refusal::UnknownDistance(*instruction));
            }
        }
        let mut filled_in = BTreeMap::new();
        for link in &self.image.outward {
            let base = self.address().wrapping_add(link.base as u64);
            let distance = self.new_address(link.target).wrapping_sub(base) as i64;
            filled_in.insert(link.offset, link.with_distance(distance)?);
        }
        Ok(filled_in)
    }
}
