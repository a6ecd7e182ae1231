//! Lifting real libraries and what clang compiles.

use crate::libraries::{BITSANDBYTES, ROCRAND};
use crate::support::*;
use crate::survey::{AtEntry, Survey};

#[test]
#[ignore = "needs `cargo xtask libraries`"]
fn real_libraries_are_lifted_and_written_back() {
    for name in [ROCRAND, BITSANDBYTES] {
        let survey = Survey::of(&library(name), true);
        println!("{survey:#?}");
        assert!(survey.entries.contains_key(&AtEntry::OnlyWhatIsSetUp));
    }
}
