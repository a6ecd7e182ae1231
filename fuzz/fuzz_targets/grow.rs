//! In any GCN code, insertions are refused, or else everything leads where it did.
#![no_main]

#[path = "../../tests/suite/same_paths.rs"]
mod same_paths;

use amdpatch::Program;
use same_paths::{Insertion, assert_same_paths, insert};

libfuzzer_sys::fuzz_target!(|input: (u8, [[u8; 2]; 4], &[u8])| {
    let (choice, places, code) = input;
    let insertions = places.map(|[index, shape]| Insertion {
        index: index.into(),
        is_after: shape % 2 == 1,
        count: usize::from(shape / 2),
    });
    let old = amdpatch_fuzz::object_with_code(choice, code);
    let Ok(plan) = insert(&Program::parse(&old).unwrap(), &insertions) else { return };
    let mut new = Vec::new();
    plan.write_to(&mut new).unwrap();
    amdpatch_fuzz::check_reading(&new);
    assert_same_paths(&old, &new, &insertions);
});
