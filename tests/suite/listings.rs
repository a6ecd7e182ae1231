//! Long listings, which are printed in pieces and on several threads.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::io::Read;
use std::process::Stdio;

use amdpatch::{Address, Instruction, Instructions};

use crate::support::{Ran, Sandbox, fixture, instructions};

const RAW: &str = "disasm in --raw --assume gfx90a";

/// Compiled code, with branches put in that lead anywhere: into literals, across pieces and out of the kernel.
fn long_kernel() -> Vec<u8> {
    const S_BRANCH: u32 = 0xbf82_0000;
    let compiled = instructions(&fixture("hsa/mix-gfx90a.co"));
    let is_far = |one: &&Instruction| one.mnemonic().is_some_and(|name| name.contains("pc_"));
    let mut words = Vec::new();
    for (index, instruction) in (0..60_000).zip(compiled.iter().filter(|one| !is_far(one)).cycle())
    {
        words.extend(instruction.words());
        if index % 7 == 0 {
            words.push(S_BRANCH | (index * 7919 % 0x1_0000));
        }
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// The lines of a listing, from each instruction in turn.
fn plain_listing(code: &[u8]) -> String {
    let all: Vec<Instruction> =
        Instructions::new(code, "gfx90a".parse().unwrap(), None).unwrap().collect();
    let starts: BTreeSet<Address> = all.iter().map(Instruction::address).collect();
    let targets: BTreeSet<Address> = all.iter().filter_map(Instruction::branch_target).collect();
    assert!(
        targets.intersection(&starts).count() > 1000 && targets.difference(&starts).count() > 1000
    );

    let mut listing = String::new();
    for instruction in all {
        let address = instruction.address();
        if targets.contains(&address) {
            writeln!(listing, ".L{address:x}:").unwrap();
        }
        let words: Vec<String> = instruction.words().map(|word| format!("{word:08x}")).collect();
        let text = match instruction.branch_target() {
            Some(target) if starts.contains(&target) => {
                format!("{} .L{target:x}", instruction.mnemonic().unwrap())
            }
            _ => instruction.to_string(),
        };
        writeln!(listing, "{address:06x}  {:17}  {text}", words.join(" ")).unwrap();
    }
    listing + "\n"
}

fn without_heading(listing: &str) -> &str {
    listing.splitn(3, '\n').nth(2).unwrap()
}

fn without_colour(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let mut plain = pieces.next().unwrap().to_owned();
    for piece in pieces {
        plain += piece.split_once('m').unwrap().1;
    }
    plain
}

#[test]
fn a_long_kernel_has_the_lines_and_labels_of_its_instructions_on_any_number_of_threads() {
    let code = long_kernel();
    assert!(code.len() > 300_000);
    let expected = plain_listing(&code);
    let sandbox = Sandbox::with(&[("in", &code)]);
    for threads in [1, 2, 5] {
        let listing = sandbox.run(&format!("{RAW} --threads {threads}")).ok();
        assert!(without_heading(&listing) == expected, "on {threads} threads");
    }

    let mut command = sandbox.command(&format!("{RAW} --threads 3"));
    let coloured =
        Ran::from(command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output().unwrap()).ok();
    assert!(coloured.contains('\x1b'));
    assert!(without_heading(&without_colour(&coloured)) == expected);
}

#[test]
fn threads_that_wait_for_their_turn_end_quietly_on_a_closed_pipe() {
    let sandbox = Sandbox::with(&[("in", &long_kernel().repeat(3))]);
    let mut command = sandbox.command(&format!("{RAW} --threads 4"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut vec![0; 1 << 20]).unwrap();
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!(ran.status, Some(0));
    assert_eq!(ran.stderr, "");
}

#[test]
fn the_kernels_of_an_object_keep_their_order_on_any_number_of_threads() {
    let sandbox = Sandbox::with(&[("in", &fixture("hsa/mix-gfx1030.co"))]);
    let on_one = sandbox.run("disasm in --json --threads 1").json();
    assert!(on_one["kernels"].as_array().unwrap().len() > 2);
    assert_eq!(sandbox.run("disasm in --json --threads 4").json(), on_one);
}
