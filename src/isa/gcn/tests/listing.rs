//! The fast paths of a listing, beside decoding and displaying each instruction.

use std::collections::HashSet;
use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{VECTORS, code};
use crate::isa::gcn::decode::words::low_bits;
use crate::isa::gcn::{Inst, Machine, Op, near_target};
use crate::isa::{Instruction, Instructions, Labels, Printer};
use crate::position::Address;

fn instructions(code: &[u8], machine: Machine, is_like_objdump: bool) -> Instructions<'_> {
    let instructions = Instructions::new(code, machine.gpu, Some(machine.wave)).unwrap();
    if is_like_objdump { instructions.like_objdump([16, 64].into_iter()) } else { instructions }
}

fn plain_texts(instructions: Instructions<'_>) -> String {
    instructions.map(|instruction| format!("{instruction}\n")).collect()
}

fn plain_lines(instructions: Instructions<'_>) -> String {
    let starts: HashSet<Address> = instructions.clone().map(|one| one.address()).collect();
    let targets: HashSet<Address> =
        instructions.clone().filter_map(|one| one.branch_target()).collect();
    let mut listing = String::new();
    for instruction in instructions {
        let address = instruction.address();
        if targets.contains(&address) {
            writeln!(listing, ".L{address:x}:").unwrap();
        }
        let mut text = instruction.to_string();
        if let Some(target) = instruction.branch_target()
            && starts.contains(&target)
        {
            text = format!("{} .L{target:x}", text.rsplit_once(' ').unwrap().0);
        }
        let words: Vec<String> = instruction.words().map(|word| format!("{word:08x}")).collect();
        writeln!(listing, "{address:06x}  {:17}  {text}", words.join(" ")).unwrap();
    }
    listing
}

fn labels_of(instructions: &Instructions<'_>, code: &[u8]) -> Labels {
    Labels::new(instructions.clone(), code.len(), &instructions.branches(), &[])
}

fn is_branch(instruction: &Instruction) -> bool {
    instruction.branch_target().is_some()
        || matches!(instruction.op(), Some(Op::SSetpcB64 | Op::SSwappcB64 | Op::SAddPcI64))
}

/// Code that also has branches, which lead to its words or just past its ends.
fn branching_code() -> impl Strategy<Value = (Machine, Vec<u8>)> {
    let branches = prop::collection::vec((any::<prop::sample::Index>(), -40..40_i16), 0..30);
    (code(), branches).prop_map(|((machine, mut code), branches)| {
        let branch = Inst::parse("s_cbranch_scc0 0", machine).unwrap().words[0];
        for (place, distance) in branches {
            let offset = 4 * place.index(code.len() / 4 + 1);
            code.splice(offset..offset, (branch | u32::from(distance as u16)).to_le_bytes());
        }
        (machine, code)
    })
}

/// The instruction with each bit flipped in turn, and with each source asking for a literal.
fn variants(inst: &Inst) -> Vec<u128> {
    let bits = low_bits(&inst.words);
    let mut variants: Vec<u128> = (0..8 * inst.size().min(16)).map(|bit| bits ^ 1 << bit).collect();
    let form = inst.form().unwrap();
    for source in (0..u64::BITS).filter(|bit| form.sources >> bit & 1 != 0) {
        variants.push(bits | 0xff << source);
        variants.push((bits | 0xff << source) & !(0x100 << source));
    }
    variants
}

/// A piece that was kept for one instruction would be given for its variant too, if a bit were in no key. The
/// variant comes twice, with other bytes after it, in case its own pieces are wrongly kept.
#[test]
fn the_printer_notices_every_bit_of_every_form() {
    let mut printer = Printer::new();
    let mut forms = HashSet::new();
    for (machine, bytes) in VECTORS.iter() {
        let original = Inst::decode(*machine, bytes);
        let Some((_, form)) = original.known else { continue };
        if let Some(target) = Instruction::gcn(Address(0), original).branch_target() {
            assert_eq!(near_target(Address(0), original.words[0]), target);
        }
        if !forms.insert(form) {
            continue;
        }
        for variant in variants(&original) {
            let variant = &variant.to_le_bytes()[..bytes.len().min(16)];
            let code = [bytes, variant, &[0x11; 4], variant, &[0x22; 8]].concat();
            let all = instructions(&code, *machine, false);
            let mut text = Vec::new();
            printer.append_lines(&mut all.clone(), code.len(), None, &mut text);
            assert_eq!(String::from_utf8(text).unwrap(), plain_texts(all), "on {}", machine.gpu);
        }
    }
    assert!(forms.len() > 1000);
}

/// The vectors of a generation have every row, and so more fields than a printer has room for.
#[test]
fn a_printer_that_is_full_starts_again() {
    let machine = Machine::of("gfx1201".parse().unwrap(), None).unwrap();
    let kin = VECTORS.iter().filter(|(other, _)| other.family == machine.family);
    let code: Vec<u8> = kin.flat_map(|(_, bytes)| bytes.repeat(2)).collect();
    let all = instructions(&code, machine, false);
    let mut text = Vec::new();
    Printer::new().append_lines(
        &mut all.clone(),
        code.len(),
        Some(&labels_of(&all, &code)),
        &mut text,
    );
    assert!(text == plain_lines(all).as_bytes());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_printer_gives_what_displaying_does(
        (machine, code) in branching_code(),
        is_like_objdump: bool,
        start in prop::sample::select(&[0, 0xff_ff00, 0xffff_ff02, u64::MAX - 0xff]),
        cut in 0..1000_usize,
    ) {
        let mut printer = Printer::new();
        let kin = Machine::all().filter(|other| other.family == machine.family);
        for machine in machine.in_each_wave().chain(kin.take(2)) {
            let all = instructions(&code, machine, is_like_objdump).starting_at(Address(start));
            let mut texts = Vec::new();
            let data_lines = printer.append_lines(&mut all.clone(), usize::MAX, None, &mut texts);
            prop_assert_eq!(String::from_utf8(texts).unwrap(), plain_texts(all.clone()));
            prop_assert_eq!(data_lines, all.clone().filter(|one| one.to_string().starts_with('.')).count());
            printer.for_each(all, |instruction, text| assert_eq!(text, instruction.to_string()));

            let all = instructions(&code, machine, false).starting_at(Address(start));
            let labels = labels_of(&all, &code);
            let mut rest = all.clone();
            let mut lines = Vec::new();
            printer.append_lines(&mut rest, cut, Some(&labels), &mut lines);
            prop_assert!(rest.clone().eq(all.clone().filter(|one| one.address().distance_from(Address(start)) >= cut)));
            printer.append_lines(&mut rest, usize::MAX, Some(&labels), &mut lines);
            prop_assert_eq!(String::from_utf8(lines).unwrap(), plain_lines(all));
        }
    }

    #[test]
    fn the_branches_are_those_of_a_walk((machine, code) in branching_code()) {
        let all = instructions(&code, machine, false);
        let found = all.branches().into_iter().map(|branch| (branch.offset as u64, branch.target(Address(0))));
        let walked = all.filter(is_branch).map(|branch| (branch.address().get(), branch.branch_target()));
        prop_assert_eq!(Vec::from_iter(found), Vec::from_iter(walked));
    }

    #[test]
    fn skipping_ends_where_a_walk_does(
        (machine, code) in code(),
        is_like_objdump: bool,
        steps in prop::collection::vec(0..80_u64, 1..30),
    ) {
        let all = instructions(&code, machine, is_like_objdump);
        let mut skipping = all.clone();
        let mut offset = 0;
        for step in steps {
            offset += step;
            let walked: Vec<Instruction> = all.clone().filter(|one| one.address().get() >= offset).collect();
            let starts_there = walked.first().is_some_and(|first| first.address().get() == offset);
            prop_assert_eq!(skipping.skip_to(offset as usize), starts_there);
            prop_assert_eq!(skipping.clone().collect::<Vec<_>>(), walked);
        }
    }
}
