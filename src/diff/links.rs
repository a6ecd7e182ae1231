//! Reading a function into a listing: finding its addresses, and taking them out of its keys.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::listing::{Form, Key, Link, Listing, Target};
use super::pointee::Pointee;
use crate::analysis::{find_distance, find_embedded_data};
use crate::container::{Fixup, MemoryMap, SectionPlace};
use crate::error::Result;
use crate::graph::{Body, Destination, Function, NumberField};
use crate::isa::gcn::{Delay, Inst, Machine, Walk};
use crate::isa::{Flow, Op, Value, terascale};
use crate::position::{Address, sort_by_place};
use crate::program::Kernel;
use crate::program::relocation::RelocationKind;

/// It takes the place of a distance. No inline constant has this value, so the key is the same whether the
/// distance needed a literal or not.
const PLACEHOLDER: i32 = 0x1234;

pub(super) fn read<'a>(kernel: Kernel<'a>, map: &MemoryMap<'a>) -> Result<Listing<'a>> {
    match kernel.machine()? {
        Some(machine) => read_gcn(kernel, machine, map),
        None => read_terascale(kernel),
    }
}

/// Whether a function's code means the same wherever it lies. This is far quicker than reading it.
pub(super) fn is_self_contained(kernel: Kernel<'_>, map: &MemoryMap<'_>) -> Result<bool> {
    let Some(machine) = kernel.machine()? else { return Ok(true) };
    if has_fixups(kernel, map) {
        return Ok(false);
    }
    let code = kernel.code();
    for (offset, inst) in Walk::new(code, machine) {
        if matches!(inst.op(), Some(Op::SGetpcB64 | Op::SAddPcI64 | Op::SCallB64 | Op::SSwappcB64))
        {
            return Ok(false);
        }
        if let Some(distance) = inst.branch_distance()
            && offset.wrapping_add_signed(distance as isize) > code.len()
        {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn has_fixups(kernel: Kernel<'_>, map: &MemoryMap<'_>) -> bool {
    let Some(start) = map.place_of_code(kernel.function.code.start) else { return false };
    !map.section(start.section).fixups_in(&offsets_of(kernel, start)).is_empty()
}

/// Where a function lies in its section.
fn offsets_of(kernel: Kernel<'_>, start: SectionPlace) -> Range<u64> {
    start.offset..start.offset + kernel.code().len() as u64
}

fn empty_listing(kernel: Kernel<'_>) -> Listing<'_> {
    Listing {
        kernel,
        instructions: Vec::new(),
        keys: Vec::new(),
        links: Vec::new(),
        starts: Vec::new(),
        function: None,
        embedded_data: Vec::new(),
    }
}

/// A clause needs no link, since its instructions follow its control-flow word in the listing.
fn read_terascale(kernel: Kernel<'_>) -> Result<Listing<'_>> {
    let mut listing = empty_listing(kernel);
    for (index, instruction) in kernel.instructions()?.enumerate() {
        let Some(inst) = instruction.as_terascale() else { continue };
        if let terascale::Inst::Control(control) = inst {
            listing.starts.push(index);
            if let Some(offset) = control.named_offset() {
                let target = Target::Address(kernel.address().plus(offset));
                listing.links.push(Link { index, form: Form::Branch, target });
            }
        }
        listing.instructions.push(instruction);
        listing.keys.push(terascale_key(inst));
    }
    Ok(listing)
}

fn terascale_key(inst: terascale::Inst) -> Key {
    match inst {
        terascale::Inst::Control(control) => Key::Control(control.without_places()),
        terascale::Inst::Fetch(fetch) => Key::Fetch(fetch.words),
        terascale::Inst::Alu(alu) => {
            let mut literals = [0; 3];
            let sources = alu.operands().into_iter().filter(|operand| operand.is_read);
            for (literal, source) in literals.iter_mut().zip(sources) {
                if let Value::Literal(bits) = source.value {
                    *literal = bits as u32;
                }
            }
            Key::Alu(alu.word, literals)
        }
    }
}

fn read_gcn<'a>(kernel: Kernel<'a>, machine: Machine, map: &MemoryMap<'a>) -> Result<Listing<'a>> {
    // In a linked object the fields have their values, whatever relocations were kept.
    let relocations = if map.is_unlinked { kernel.relocations()? } else { Vec::new() };
    let body = Body::decode(kernel.code(), kernel.address(), machine, relocations);
    let function = Function::of(kernel, body);

    let mut listing = empty_listing(kernel);
    listing.instructions = function.instructions().collect();
    listing.starts = (0..listing.len()).collect();
    listing.embedded_data = find_embedded_data(&function);

    let mut finder =
        LinkFinder { function: &function, masked: function.body.insts.clone(), links: Vec::new() };
    for index in 0..listing.len() {
        if !listing.is_data(index) {
            finder.add_own_field(index);
        }
    }
    let holders = finder.add_references();
    finder.add_carries(&holders);
    finder.add_sums();
    if let Some(start) = map.place_of_code(kernel.function.code.start) {
        let mut followed = HashSet::new();
        if map.is_unlinked {
            followed.extend(holders.values().map(|holder| holder.index));
        }
        for fixup in map.section(start.section).fixups_in(&offsets_of(kernel, start)) {
            finder.add_fixup(map, start, fixup, &followed);
        }
    }

    let key = |inst: &Inst| Key::Gcn { words: inst.words, size: inst.size, banks: inst.banks };
    listing.keys = finder.masked.iter().map(key).collect();
    listing.links = finder.links;
    sort_by_place(&mut listing.links, |link| link.index);
    listing.function = Some(function);
    Ok(listing)
}

struct LinkFinder<'f, 'a> {
    function: &'f Function,
    /// The instructions, without the addresses that have been found so far.
    masked: Vec<Inst>,
    links: Vec<Link<'a>>,
}

/// For each addition to the program counter, the number that has its distance.
type Holders = BTreeMap<usize, NumberField>;

impl<'a> LinkFinder<'_, 'a> {
    fn add(&mut self, index: usize, form: Form, target: Target<'a>) {
        self.links.push(Link { index, form, target });
    }

    /// Takes out a branch's offset, and what a clause or a delay counts.
    fn add_own_field(&mut self, index: usize) {
        let body = &self.function.body;
        let inst = &body.insts[index];
        if let Some(distance) = inst.branch_distance()
            && body.relocation_of(index).is_none()
        {
            self.masked[index] = inst.with_branch_distance(0).unwrap_or(*inst);
            let form = if inst.flow() == Flow::Call { Form::Call } else { Form::Branch };
            self.add(index, form, Target::Address(body.address_of(index).offset_by(distance)));
        } else if inst.op() == Some(Op::SClause) {
            self.masked[index] = inst.with_clause_length(1);
        } else if inst.op() == Some(Op::SDelayAlu) {
            self.masked[index] = inst.with_delay(Delay::default()).unwrap_or(*inst);
        }
    }

    fn add_references(&mut self) -> Holders {
        let function = self.function;
        let mut holders = Holders::new();
        let destinations = function.findings.destinations.values();
        let jumped_to: HashSet<&Address> = destinations.flat_map(Destination::addresses).collect();
        for (&addition, reference) in &function.findings.pc_uses.references {
            // Where there is no target, a relocation has it.
            let Some(target) = reference.target else { continue };
            if let Some(field) = find_distance(function, addition)
                && let Some(masked) =
                    without_distance(&function.body.insts[field.index], field.place)
            {
                self.masked[field.index] = masked;
                let form = Form::Distance { is_jumped_to: jumped_to.contains(&target) };
                self.add(field.index, form, Target::Address(target));
                holders.insert(addition, field);
            } else {
                self.add(addition, Form::Sum, Target::Address(target));
            }
        }
        holders
    }

    /// The high half gets 0 or -1, by whether the target lies after the function or before it.
    fn add_carries(&mut self, holders: &Holders) {
        let body = &self.function.body;
        let steps = &self.function.findings.pc_uses.steps;
        for (&index, origin) in steps {
            let inst = &body.insts[index];
            if matches!(inst.op(), Some(Op::SAddcU32 | Op::SSubbU32))
                && body.relocation_of(index).is_none()
                && let Some((&addition, field)) = holders.range(..index).next_back()
                && field.index == addition
                && steps.get(&addition) == Some(origin)
                && let Some(distance) = body.insts[addition].number_at(field.place)
                && let Some(masked) = without_sign(inst, distance)
            {
                self.masked[index] = masked;
                self.add(index, Form::Carry, Target::Implied);
            }
        }
    }

    /// Adds the uses of the program counter whose numbers stay in their keys.
    fn add_sums(&mut self) {
        let Function { body, findings, .. } = self.function;
        for (&index, spans) in &findings.pc_uses.offsets {
            for span in spans {
                self.add(index, Form::Sum, Target::Address(span.to));
            }
        }
        let mut unfollowed = findings.pc_uses.escapes.clone();
        if findings.has_given_up {
            let reads_counter = |&index: &usize| {
                matches!(body.insts[index].op(), Some(Op::SGetpcB64 | Op::SAddPcI64))
            };
            unfollowed.extend((0..body.len()).filter(reads_counter));
        }
        for index in unfollowed {
            self.add(index, Form::Sum, Target::Unfollowed(body.address_of(index)));
        }
    }

    /// `start` is the function's place. The instructions of `followed` have a link for theirs already.
    fn add_fixup(
        &mut self,
        map: &MemoryMap<'a>,
        start: SectionPlace,
        fixup: &Fixup<'a>,
        followed: &HashSet<usize>,
    ) {
        let body = &self.function.body;
        let field = body.address().plus((fixup.offset - start.offset) as usize);
        let Some(index) = body.index_around(field) else { return };
        if followed.contains(&index) && body.relocations_in(index..index + 1).len() == 1 {
            return;
        }
        let offset = field.distance_from(body.address_of(index));
        let size = RelocationKind::numbered(fixup.r_type).field_size();
        clear_bytes(&mut self.masked[index], offset..offset + size);

        let mut bias = 0;
        if let Some(&reader) = self.function.findings.pc_uses.steps.get(&index) {
            bias = field.distance_from(body.address_of(reader + 1)) as i64;
        }
        let pointee = Pointee::of(map, start.section, fixup, bias);
        let target = match own_address(body, start, pointee) {
            Some(address) => Target::Address(address),
            None => Target::Pointee(pointee),
        };
        self.add(index, Form::Relocated { r_type: fixup.r_type, offset }, target);
    }
}

/// The address of a pointee that lies in the function, whose place is `start`.
fn own_address(body: &Body, start: SectionPlace, pointee: Pointee<'_>) -> Option<Address> {
    let Pointee::Defined { place, beyond: 0 } = pointee else { return None };
    let address = body.address().plus(place.offset.wrapping_sub(start.offset) as usize);
    if place.section == start.section && body.contains(address) { Some(address) } else { None }
}

fn without_distance(inst: &Inst, place: usize) -> Option<Inst> {
    const WORDS_WITH_WIDE_LITERAL: usize = 3;
    let distance = inst.number_at(place)?;
    let mut masked = inst.with_number_at(place, PLACEHOLDER)?;
    if inst.words().len() == WORDS_WITH_WIDE_LITERAL {
        let high = &mut masked.words[WORDS_WITH_WIDE_LITERAL - 1];
        *high = high.wrapping_sub(high_half(distance).cast_unsigned());
    }
    Some(masked)
}

/// The addition to the high half, if its number is the sign of `distance`.
fn without_sign(inst: &Inst, distance: i32) -> Option<Inst> {
    let place =
        [2, 1].into_iter().find(|&place| inst.number_at(place) == Some(high_half(distance)))?;
    inst.with_number_at(place, PLACEHOLDER)
}

fn high_half(distance: i32) -> i32 {
    if distance < 0 { -1 } else { 0 }
}

/// The bytes may run past the instruction's end.
fn clear_bytes(inst: &mut Inst, bytes: Range<usize>) {
    for byte in bytes {
        if let Some(word) = inst.words.get_mut(byte / 4) {
            *word &= !(0xff << (8 * (byte % 4)));
        }
    }
}
