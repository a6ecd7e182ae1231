//! Decoding, patching and porting against LLVM's tools, on real libraries.

use std::collections::{BTreeMap, HashSet};

use amdpatch::{Gpu, Instruction, Program, Selection};

use crate::assembly::*;
use crate::generated_code::{assembled_with, complaints};
use crate::libraries::{BITSANDBYTES, BITSANDBYTES_DLL, ROCRAND, unbundled_by_llvm};
use crate::porting::retargeted;
use crate::support::*;

const PADDING: [&str; 4] =
    ["s_nop 0", "s_code_end", "v_illegal", "v_cndmask_b32_e32 v0, s0, v0, vcc"];

/// llvm-objdump's text at each address.
pub fn objdump(object: &[u8], flags: &str) -> BTreeMap<u64, String> {
    let listing = Sandbox::with(&[("in", object)]).tool(&format!("llvm-objdump-22 -d {flags} in"));
    let line = |line: &str| {
        let (text, rest) = line.strip_prefix('\t')?.split_once("// ")?;
        Some((u64::from_str_radix(rest.split_once(':')?.0, 16).ok()?, text.trim().into()))
    };
    listing.lines().filter_map(line).collect()
}

fn decoded(object: &[u8], like_objdump: bool) -> Vec<Instruction> {
    let object = Program::parse(object).unwrap().objects().next().unwrap().unwrap();
    let all = Selection::all();
    let each = |function: amdpatch::Kernel<'_>| {
        if like_objdump {
            function.instructions_like_objdump().unwrap().collect::<Vec<_>>()
        } else {
            function.instructions().unwrap().collect()
        }
    };
    object.select(&all).unwrap().flat_map(each).collect()
}

/// Prints the lines that differ by their mnemonics, and fails if there are any.
fn check_against_objdump(object: &[u8]) {
    let mut theirs = objdump(object, "");
    let mut causes = BTreeMap::new();
    let elf = goblin::elf::Elf::parse(object).unwrap();
    let labels: HashSet<_> = elf
        .syms
        .iter()
        .map(|symbol| (elf.strtab.get_at(symbol.st_name), symbol.st_value))
        .collect();
    for instruction in decoded(object, true) {
        let ours = instruction.to_string();
        let llvm = theirs.remove(&instruction.address().get()).unwrap_or_default();
        let is_labelled = instruction.branch_target().is_some_and(|target| {
            llvm.split(' ').next() == instruction.mnemonic()
                && labels.contains(&(llvm.rsplit(' ').next(), target.get()))
        });
        if ours != llvm && !is_labelled && !(llvm.is_empty() && PADDING.contains(&&*ours)) {
            causes
                .entry((instruction.mnemonic(), llvm.split(' ').next().map(String::from)))
                .or_insert((0, ours, llvm))
                .0 += 1;
        }
    }
    theirs.retain(|_, text| !PADDING.contains(&&**text));
    assert!(
        causes.is_empty() && theirs.is_empty(),
        "{causes:#?}\nonly LLVM has {:?}",
        theirs.first_key_value()
    );
}

#[test]
#[ignore = "needs LLVM 22 and the real libraries: cargo xtask libraries"]
fn real_code_prints_as_llvm_does_and_parses_back() {
    check_real_code([objects(&library(ROCRAND)), objects(&library(BITSANDBYTES))].concat());
}

#[test]
#[ignore = "needs LLVM 22 and the real libraries: cargo xtask libraries --large"]
fn large_plugin_prints_as_llvm_does_and_parses_back() {
    let file = library("xla_rocm_plugin.so");
    let program = Program::parse(&file).unwrap();
    // There are 27 targets, so this takes each from several bundles.
    let some = program.objects().step_by(7).map(Result::unwrap);
    check_real_code(
        some.map(|object| (object.target().unwrap().to_string(), object.bytes().to_vec())),
    );
}

pub fn check_real_code(objects: impl IntoIterator<Item = (String, Vec<u8>)>) {
    let mut seen = HashSet::new();
    for (target, object) in objects {
        check_against_objdump(&object);
        let gpu = target.parse::<amdpatch::Target>().unwrap().gpu();
        let mut fresh = decoded(&object, false);
        fresh.retain(|one| one.is_valid() && seen.insert((gpu.family(), bytes_of(one))));
        check_round_trip(gpu, &fresh);
    }
}

/// Text gives the original bytes again, unless it loses bits in LLVM's hands too.
fn check_round_trip(gpu: Gpu, instructions: &[Instruction]) {
    for has_halves in [false, true] {
        let mut source = String::new();
        let mut ours = Vec::new();
        let mut refused = Vec::new();
        for (old, text) in instructions.iter().map(|one| (one, one.to_string())) {
            if has_halves != (text.contains(".l") || text.contains(".h")) {
                continue;
            }
            match Instruction::parse(&text, gpu, None) {
                Ok(new) if bytes_of(&new) == bytes_of(old) => {}
                Ok(new) => {
                    source += &format!("{text}\n");
                    ours.extend(bytes_of(&new));
                }
                // AITER has these for gfx1250, and llvm-mc refuses their `op_sel` on a scalar source.
                Err(_) if text.starts_with("v_pk_") && text.contains(" s[") => refused.push(text),
                Err(error) => panic!("{gpu}: {error}"),
            }
        }
        if !refused.is_empty() {
            for (text, complaint) in refused.iter().zip(complaints(gpu, &refused)) {
                assert_eq!(complaint.as_deref(), Some("invalid op_sel operand"), "{gpu}: {text}");
            }
        }
        let flags = if has_halves { "-mattr=+real-true16" } else { "" };
        assert!(
            ours.is_empty() || code_of(&assembled_with(gpu, flags, &source), "k") == ours,
            "{gpu}: {source}"
        );
    }
}

#[test]
#[ignore = "needs the real libraries: cargo xtask libraries --large"]
fn large_libraries_have_their_counts() {
    for (name, count) in
        [(ROCRAND, "92\n"), ("librocsparse.so.0.1", "1378\n"), ("xla_rocm_plugin.so", "28734\n")]
    {
        assert_eq!(
            Sandbox::with(&[])
                .run(&format!("grep v_alignbit_b32 --count {}", library_path(name)))
                .ok(),
            count
        );
    }
}

#[test]
#[ignore = "needs LLVM 22 and the real libraries: cargo xtask libraries"]
fn a_swap_changes_exactly_the_matched_instructions() {
    for (name, gpus) in [
        (ROCRAND, "gfx906,gfx1030"),
        (BITSANDBYTES, "gfx1100,gfx1201"),
        (BITSANDBYTES_DLL, "gfx1030"),
    ] {
        let sandbox = Sandbox::with(&[("in", &library(name))]);
        sandbox.run(&format!("patch in -e 'v_xor_b32 => v_or_b32' --target {gpus} -o out")).ok();
        let before = objects(&sandbox.read("in"));
        let after = objects(&sandbox.read("out"));
        assert!(
            unbundled_by_llvm(&sandbox.read("out"))
                == after.iter().map(|(_, bytes)| bytes.clone()).collect()
        );
        for ((target, old), (_, new)) in before.iter().zip(&after) {
            if !gpus.contains(target.split(':').next().unwrap()) {
                assert!(old == new);
                continue;
            }
            let flags = "--mattr=+real-true16";
            let flags = if target.starts_with("gfx12") { flags } else { "" };
            assert!(
                objdump(old, flags)
                    .values()
                    .map(|text| text.replace("v_xor_b32", "v_or_b32"))
                    .eq(objdump(new, flags).into_values())
            );
        }
    }
}

#[test]
#[ignore = "needs LLVM 22 and the real libraries: cargo xtask libraries"]
fn retargeting_gives_the_compilers_own_objects() {
    let all = objects(&library(BITSANDBYTES));
    let of = |gpu: &'static str| {
        all.iter().filter(move |(target, _)| target == gpu).map(|(_, bytes)| bytes)
    };
    for (from, to) in [
        ("gfx1030", "gfx1031"),
        ("gfx1200", "gfx1201"),
        ("gfx1150", "gfx1152"),
        ("gfx1011", "gfx1012"),
    ] {
        assert_eq!(of(from).count(), 2);
        for (old, new) in of(from).zip(of(to)) {
            let sandbox = Sandbox::with(&[("in", old)]);
            sandbox.run(&format!("retarget in --to {to} -o out")).ok();
            assert!(sandbox.read("out") == *new);
        }
    }
    let output = retargeted(&library(ROCRAND), "gfx1032");
    let object = unbundled_by_llvm(&output).into_iter().find(|object| object[48] == 0x38).unwrap();
    let text = Sandbox::with(&[("in", &object)]).tool("llvm-readelf-22 --file-header --notes in");
    assert!(text.matches("gfx1032").count() == 2 && !text.contains("gfx1030"));
}
