//! The changes that `diff` finds account for all that differs, and in code that has grown they are what
//! was inserted.
#![no_main]

#[path = "../../tests/suite/same_paths.rs"]
#[expect(dead_code, reason = "only its insertions are needed")]
mod same_paths;

use std::collections::HashSet;

use amdpatch::{Class, Diff, Difference, Instruction, Kernel, Op, Program, Role, Selection};
use amdpatch_fuzz::{Changes, changed, object_for_any_gpu, parse};
use same_paths::{Insertion, insert};

const FILES: [&[u8]; 6] = [
    include_bytes!("../../fixtures/hsa/mix-gfx1030.co"),
    include_bytes!("../../fixtures/hsa/mix-gfx1030.o"),
    include_bytes!("../../fixtures/hsa/mix-stripped.co"),
    include_bytes!("../../fixtures/hsa/mix-no-sections.co"),
    include_bytes!("../../fixtures/hsa/mix-v2.co"),
    include_bytes!("../../fixtures/catalyst/variety-cypress.bin"),
];

fn compare(old: &[u8], new: &[u8]) -> Option<Vec<Difference>> {
    let diff = Diff::new().select(Selection::all().kernel("*")).context(2);
    diff.compare(&parse(old)?, &parse(new)?).ok()
}

fn may_be_padding(instruction: &Instruction) -> bool {
    matches!(instruction.op(), Some(Op::SNop | Op::SCodeEnd)) || instruction.words().eq([0])
}

/// What is left of a function without padding and without the instructions of some changes.
fn unchanged<'a>(
    function: Kernel<'_>,
    changed: impl Iterator<Item = &'a Instruction>,
) -> Vec<Instruction> {
    let changed: HashSet<_> = changed.map(Instruction::address).collect();
    let all = function.instructions().unwrap();
    all.filter(|one| !changed.contains(&one.address()) && !may_be_padding(one)).collect()
}

/// Outside its changes, `mix` is the same in both objects, but for numbers that may be addresses.
fn check_nothing_is_hidden(old: &[u8], new: &[u8]) -> Vec<Difference> {
    let differences = compare(old, new).unwrap();
    let own = differences.iter().filter(|one| one.kernel.as_deref() == Some(b"mix"));
    let changes = own.flat_map(|difference| &difference.changes);
    let [old, new] =
        [old, new].map(|file| Program::parse(file).unwrap().objects().next().unwrap().unwrap());
    let [old, new] = [&old, &new].map(|object| object.kernels().unwrap().next().unwrap());
    let is_relocated = old.address().get() < 0x1000;

    let old = unchanged(old, changes.clone().flat_map(|(before, _)| before));
    let new = unchanged(new, changes.flat_map(|(_, after)| after));
    assert_eq!(old.len(), new.len());
    for (old, new) in old.iter().zip(&new) {
        let may_have_address = matches!(old.role(), Role::Gcn(Class::Scalar | Class::Control));
        let is_alike = old.words().eq(new.words()) || (may_have_address && old.op() == new.op());
        assert!(is_alike || is_relocated, "{old} became {new}");
    }
    differences
}

/// Only what a layout may add or remove has changed, or an address.
fn check_only_markers_differ(differences: &[Difference]) {
    for difference in differences {
        assert!(difference.settings.is_empty());
        assert_eq!(difference.contexts.len(), difference.changes.len());
        for (index, (before, after)) in difference.changes.iter().enumerate() {
            for instruction in before.iter().chain(after) {
                let is_scalar =
                    matches!(instruction.role(), Role::Gcn(Class::Scalar | Class::Control));
                let is_redirected = difference.redirection(index).is_some();
                assert!(is_scalar || is_redirected || may_be_padding(instruction), "{instruction}");
            }
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, [[u8; 2]; 3], Changes, &[u8])| {
    let (choice, places, changes, code) = input;

    // Damage to the tables gives an error or a result, and a file is the same as itself.
    let file = FILES[usize::from(choice) % FILES.len()];
    let damaged = changed(file, &changes);
    compare(file, &damaged);
    assert!(compare(&damaged, &damaged).is_none_or(|differences| differences.is_empty()));

    let old = object_for_any_gpu(choice, code);
    if !code.is_empty() {
        check_nothing_is_hidden(&old, &object_for_any_gpu(choice, &changed(code, &changes)));
        check_nothing_is_hidden(&old, &object_for_any_gpu(choice, &code[code.len() / 8 * 4..]));
    }

    let insertions = places.map(|[index, shape]| Insertion {
        index: index.into(),
        is_after: shape % 2 == 1,
        count: usize::from(shape / 2 % 8),
    });
    let Ok(plan) = insert(&Program::parse(&old).unwrap(), &insertions) else { return };
    let mut grown = Vec::new();
    plan.write_to(&mut grown).unwrap();
    check_only_markers_differ(&check_nothing_is_hidden(&old, &grown));
});
