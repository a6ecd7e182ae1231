//! The commands of `sh` blocks cannot be run, but their subcommands and flags must exist.

use super::page::{Language, Page, Problems};
use crate::support::Sandbox;

/// The words at which a shell ends a command's arguments.
const OPERATORS: [&str; 7] = ["|", "||", "&&", ";", ">", ">>", "<"];

#[test]
fn each_command_and_flag_exists() {
    let mut problems = Problems::default();
    for page in Page::chosen() {
        check_flags(&page, &mut problems);
    }
    problems.assert_none();
}

#[test]
fn a_wrong_command_or_flag_is_found() {
    let markdown = "```sh\n\
        amdpatch prune /opt/rocm --keep=gfx1030 -o small | head --lines 3  # --good\n\
        amdpatch shrink /opt/rocm\n\
        sudo amdpatch prune /opt/rocm \\\n    --to gfx1030\n\
        cargo run --release -- inspect a.so --in-place\n\
        ```\n";
    let mut problems = Problems::default();
    check_flags(&Page::parse("new.md", markdown), &mut problems);
    assert_eq!(problems.places(), ["new.md:3", "new.md:5", "new.md:6"]);
}

fn check_flags(page: &Page, problems: &mut Problems) {
    for block in page.blocks_in(Language::Shell) {
        let mut text = String::new();
        for (number, line) in block.lines() {
            if let Some(unfinished) = line.strip_suffix('\\') {
                text.push_str(unfinished);
                continue;
            }
            text.push_str(line);
            for fault in faults_in(&text) {
                problems.add(page, number, fault);
            }
            text.clear();
        }
    }
}

fn faults_in(line: &str) -> Vec<String> {
    let Some(words) = shlex::split(line) else { return vec!["a quote is not closed".to_owned()] };
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let mut faults = Vec::new();
    for command in words.split(|word| OPERATORS.contains(word)) {
        match command {
            ["amdpatch", arguments @ ..]
            | ["sudo", "amdpatch", arguments @ ..]
            | ["cargo", "run", "--release", "--", arguments @ ..] => {
                faults.extend(faults_in_arguments(arguments));
            }
            _ => {}
        }
    }
    faults
}

fn faults_in_arguments(arguments: &[&str]) -> Vec<String> {
    let subcommand = match arguments.first() {
        Some(&word) if !word.starts_with('-') => word,
        _ => "",
    };
    let help = Sandbox::with(&[]).run(&format!("{subcommand} --help"));
    if help.status != Some(0) {
        return vec![format!("amdpatch has no command `{subcommand}`")];
    }
    let known = flags_in(&help.stdout);
    let mut faults = Vec::new();
    for argument in arguments {
        let flag = argument.split('=').next().unwrap();
        // A word with a space in it is a value, as in `--options '-D BFI_INT'`.
        if flag.starts_with('-') && !flag.contains(' ') && !known.contains(&flag) {
            faults.push(format!("`amdpatch {subcommand}` has no flag `{flag}`"));
        }
    }
    faults
}

/// The flags that start the lines of a help text, as in `-o, --output <FILE>`.
fn flags_in(help: &str) -> Vec<&str> {
    let mut flags = Vec::new();
    for line in help.lines() {
        for word in line.split_whitespace().take_while(|word| word.starts_with('-')) {
            flags.push(word.trim_end_matches([',', '.']));
        }
    }
    flags
}
