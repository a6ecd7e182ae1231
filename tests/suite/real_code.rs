//! Decoding, patching and porting against LLVM's tools, on real libraries and on generated code.

use std::collections::{BTreeMap, HashSet};

use amdpatch::{Family, Gpu, Instruction, Port, Program, Selection, Verdict};
use proptest::prelude::*;

use crate::assembly::*;
use crate::libraries::{BITSANDBYTES, BITSANDBYTES_DLL, ROCRAND, unbundled_by_llvm};
use crate::porting::retargeted;
use crate::support::*;

const PADDING: [&str; 4] =
    ["s_nop 0", "s_code_end", "v_illegal", "v_cndmask_b32_e32 v0, s0, v0, vcc"];

/// llvm-objdump's text at each address.
fn objdump(object: &[u8], flags: &str) -> BTreeMap<u64, String> {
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
    let (mut theirs, mut causes) = (objdump(object, ""), BTreeMap::new());
    for instruction in decoded(object, true) {
        let (ours, llvm) = (
            instruction.to_string(),
            theirs.remove(&instruction.address().get()).unwrap_or_default(),
        );
        let is_labelled = instruction.branch_target().is_some()
            && llvm.split(' ').next() == instruction.mnemonic()
            && llvm.contains("label");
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
        fresh.retain(|one| seen.insert((gpu.family(), bytes_of(one))));
        check_round_trip(gpu, &fresh);
    }
}

/// Text gives the original bytes again, unless it loses bits in LLVM's hands too.
fn check_round_trip(gpu: Gpu, instructions: &[Instruction]) {
    for has_halves in [false, true] {
        let (mut source, mut ours) = (String::new(), Vec::new());
        for (old, text) in instructions.iter().map(|one| (one, one.to_string())) {
            if has_halves == (text.contains(".l") || text.contains(".h")) {
                let new = Instruction::parse(&text, gpu, None)
                    .unwrap_or_else(|error| panic!("{gpu}: {error}"));
                if bytes_of(&new) != bytes_of(old) {
                    source += &format!("{text}\n");
                    ours.extend(bytes_of(&new));
                }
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
        let (before, after) = (objects(&sandbox.read("in")), objects(&sandbox.read("out")));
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

/// An object whose one kernel has this source.
fn assembled(gpu: Gpu, source: &str) -> Vec<u8> {
    assembled_with(gpu, "", source)
}

fn assembled_with(gpu: Gpu, flags: &str, source: &str) -> Vec<u8> {
    let accumulators = if ["gfx90a", "gfx94", "gfx95", "gfx9-4"]
        .iter()
        .any(|start| gpu.to_string().starts_with(start))
    {
        ".amdhsa_accum_offset 64"
    } else {
        ""
    };
    let whole = format!(
        ".text\n.globl k\n.type k,@function\nk:\n{source}\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 64\n{accumulators}\n.end_amdhsa_kernel\n"
    );
    let sandbox = Sandbox::with(&[("k.s", whole.as_bytes())]);
    sandbox.tool(&format!(
        "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={gpu} {flags} -filetype=obj k.s -o k.o"
    ));
    sandbox.read("k.o")
}

/// Each gets a function of 32 bytes, so that a wrong length cannot spoil the next.
fn spaced(instructions: &[&Vec<u8>]) -> String {
    let function = |(index, bytes): (usize, &&Vec<u8>)| {
        let (list, padding) = (format!("{bytes:?}"), 8 - bytes.len() / 4);
        format!(
            ".type f{index},@function\nf{index}:\n.byte {}\n.fill {padding}, 4, 0xbf800000\n",
            list.trim_matches(['[', ']'])
        )
    };
    format!(
        ".fill 8, 4, 0xbf800000\n{}",
        instructions.iter().enumerate().map(function).collect::<String>()
    )
}

/// The bytes of each vector in tests/gcn that LLVM both reads and writes.
fn vectors_since_gfx8() -> Vec<Vec<u8>> {
    let read = |generation| {
        std::fs::read_to_string(format!(
            "{}/tests/gcn/gfx{generation}.txt",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap()
    };
    let bytes = |hex: &str| {
        (0..hex.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
            .collect()
    };
    let lines: String = (8..=12).map(read).collect();
    lines
        .lines()
        .filter(|line| line.contains(" = "))
        .filter_map(|line| line.split(' ').nth(2))
        .map(bytes)
        .collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn where_llvm_reads_two_siblings_differently_the_bytes_never_just_run() {
    let (all, mut missed) = (vectors_since_gfx8(), BTreeMap::new());
    let is_whole = |gpu: Gpu, bytes: &Vec<u8>| {
        let first = amdpatch::Instructions::new(bytes, gpu, None).unwrap().next().unwrap();
        first.is_valid() && first.size() == bytes.len()
    };
    for family in [Family::Gfx8, Family::Gfx9, Family::Gfx10, Family::Gfx11, Family::Gfx12] {
        let is_in_llvm = |gpu: &Gpu| !["gfx940", "gfx941"].contains(&&*gpu.to_string());
        let gpus: Vec<_> =
            Gpu::all().filter(|gpu| gpu.family() == Some(family)).filter(is_in_llvm).collect();
        let vectors: Vec<_> =
            all.iter().filter(|bytes| gpus.iter().any(|&gpu| is_whole(gpu, bytes))).collect();
        let objects: Vec<_> = gpus.iter().map(|&gpu| assembled(gpu, &spaced(&vectors))).collect();
        let texts: Vec<_> = objects.iter().map(|object| objdump(object, "")).collect();
        for ((from, old), object) in gpus.iter().zip(&texts).zip(&objects) {
            for (to, new) in gpus.iter().zip(&texts).filter(|(_, new)| *new != old) {
                let port = Port::to((*to).into()).from((*from).into());
                let assessment = port.check(&Program::parse(object).unwrap()).unwrap();
                assert_eq!(assessment.kernels.len(), 1 + vectors.len());
                for (index, function) in assessment.kernels.iter().enumerate().skip(1) {
                    let [old, new] = [old, new].map(|texts| &texts[&(32 * index as u64)]);
                    let is_real = !old.starts_with(".long")
                        && !old.contains("/*")
                        && is_whole(*from, vectors[index - 1]);
                    let is_noticed = function.reencoded > 0
                        || function.reasons.iter().any(|reason| reason.example.is_some());
                    // An MFMA that only has another name needs no change, but its wait states differ.
                    let operands =
                        |text: &str| text.split_once(' ').map(|(_, rest)| rest.to_owned());
                    let is_renamed = old.starts_with("v_mfma")
                        && operands(old) == operands(new)
                        && function.verdict != Verdict::Runs;
                    if is_real && old != new && !(is_noticed || is_renamed || assessment.is_present)
                    {
                        missed
                            .entry(old.clone())
                            .or_insert_with(|| format!("{from} to {to}: {new}"));
                    }
                }
            }
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    #[ignore = "needs LLVM 22"]
    fn a_patch_is_what_llvm_assembles_from_the_expected_text(
        gpu in prop::sample::select(&["gfx600", "gfx704", "gfx803", "gfx90a", "gfx1030", "gfx1100", "gfx1201"][..]),
        lines in prop::collection::vec((0..5, 0..32, prop::sample::select(&["v7", "s3", "-4", "0.5", "0x12345"][..]), 0..32), 1..30),
    ) {
        let (mut before, mut after) = (String::new(), String::new());
        for (kind, d, a, b) in lines {
            let (old, new) = match kind {
                0 => (format!("v_xor_b32 v{d}, {a}, v{b}"), format!("v_or_b32 v{d}, {a}, v{b}")),
                1 => (format!("v_sub_f32 v{d}, -v{b}, |s5| clamp"), format!("v_subrev_f32 v{d}, |s5|, -v{b} clamp")),
                2 => (format!("v_not_b32 v{d}, {a}\nv_not_b32 v{d}, v{d}"), format!("v_mov_b32 v{d}, {a}\ns_nop 0")),
                // A literal that looks like a match.
                _ => [format!("s_mov_b32 s{d}, 0x2a000301"), format!("s_mov_b32 s{d}, 0x2a000301")].into(),
            };
            (before, after) = (before + &old + "\n", after + &new + "\n");
        }
        let texts = ["v_xor_b32 => v_or_b32", "v_sub_f32 $d, $a, $b => v_subrev_f32 $d, $b, $a", "v_not_b32 $t, $a; v_not_b32 $t, $t => v_mov_b32 $t, $a"];
        let all: amdpatch::Rules = texts.iter().map(|text| text.parse::<amdpatch::Rule>().unwrap()).collect();
        let [before, after] = [before, after].map(|source| assembled(gpu.parse().unwrap(), &source));
        prop_assert!(patched(&before, &all.expect(0..)) == after);
    }
}
