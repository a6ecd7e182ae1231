//! Each relative link leads to a file, each anchor to a heading, and each path to a source file.

use std::path::Path;

use super::page::{Page, Problems, repository};

/// Code that starts with one of these is a path in the repository.
const SOURCE_FOLDERS: [&str; 6] = [".ci/", "benches/", "docs/", "src/", "tests/", "xtask/"];

#[test]
fn each_link_resolves() {
    let mut problems = Problems::default();
    for page in Page::chosen() {
        check_links(&page, &mut problems);
    }
    problems.assert_none();
}

#[test]
fn a_broken_link_is_found() {
    let markdown = "# `patch --verify`, again\n\
        [good](#patch---verify-again) [good](glossary.md#wave) [good](../Cargo.toml)\n\
        [bad](#patch)\n\
        [bad](glossary.md#no-such-term)\n\
        [bad](no-such-page.md)\n\
        `src/lib.rs` `src/*.rs` `src/no-such-file.rs`\n";
    let mut problems = Problems::default();
    check_links(&Page::parse("docs/new.md", markdown), &mut problems);
    assert_eq!(
        problems.places(),
        ["docs/new.md:3", "docs/new.md:4", "docs/new.md:5", "docs/new.md:6"]
    );
}

fn check_links(page: &Page, problems: &mut Problems) {
    for link in &page.links {
        if !link.text.contains("://") && !resolves(page, &link.text) {
            problems.add(page, link.line, format!("`{}` leads nowhere", link.text));
        }
    }
    for code in &page.code {
        let is_path = SOURCE_FOLDERS.iter().any(|folder| code.text.starts_with(folder));
        if is_path && !code.text.contains([' ', '*']) && !repository().join(&code.text).exists() {
            problems.add(page, code.line, format!("`{}` does not exist", code.text));
        }
    }
}

fn resolves(page: &Page, destination: &str) -> bool {
    let path_of = |file: &str| Path::new(&page.path).with_file_name(file);
    match destination.split_once('#') {
        None => repository().join(path_of(destination)).exists(),
        Some(("", anchor)) => has_anchor(page, anchor),
        Some((file, anchor)) => {
            resolves(page, file) && has_anchor(&Page::read(path_of(file).to_str().unwrap()), anchor)
        }
    }
}

fn has_anchor(page: &Page, anchor: &str) -> bool {
    page.headings.iter().any(|heading| anchor_of(heading) == anchor)
}

/// GitHub's name for a heading.
fn anchor_of(heading: &str) -> String {
    let mut anchor = heading.to_lowercase().replace(' ', "-");
    anchor.retain(|character| character.is_alphanumeric() || matches!(character, '-' | '_'));
    anchor
}
