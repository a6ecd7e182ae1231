//! The manual's examples run, and its links lead somewhere. docs/testing.md says how to write them.
//!
//! `PAGE=rules cargo test --test suite manual::` checks only the pages with that in their paths.

mod cards;
mod flags;
mod links;
mod page;
mod transcript;

use self::page::{Language, Page, Problems, repository};

#[test]
fn each_block_names_its_language() {
    let mut problems = Problems::default();
    for page in Page::chosen() {
        for block in &page.blocks {
            if block.language().is_none() {
                let message =
                    format!("the block needs a fence with a known tag, not `{}`", block.tag);
                problems.add(&page, block.line, message);
            }
        }
    }
    problems.assert_none();
}

#[test]
fn each_page_with_rust_is_a_doctest() {
    let library = std::fs::read_to_string(repository().join("src/lib.rs")).unwrap();
    let mut problems = Problems::default();
    for page in Page::chosen() {
        if let Some(block) = page.blocks_in(Language::Rust).next()
            && !library.contains(&format!("include_str!(\"../{}\")", page.path))
        {
            problems.add(&page, block.line, "src/lib.rs does not include this page");
        }
    }
    problems.assert_none();
}
