//! Assembling, patching and porting against LLVM's tools, on generated code.

use std::collections::{BTreeMap, BTreeSet};

use amdpatch::{Family, Gpu, Instruction, Port, Program};
use proptest::prelude::*;

use crate::real_code::objdump;
use crate::support::*;

/// An object whose one kernel has this source.
fn assembled(gpu: Gpu, source: &str) -> Vec<u8> {
    assembled_with(gpu, "", source)
}

pub fn assembled_with(gpu: Gpu, flags: &str, source: &str) -> Vec<u8> {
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
        let list = format!("{bytes:?}");
        let padding = 8 - bytes.len() / 4;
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

fn is_whole(gpu: Gpu, bytes: &[u8]) -> bool {
    let first = amdpatch::Instructions::new(bytes, gpu, None).unwrap().next().unwrap();
    first.is_valid() && first.size() == bytes.len()
}

/// The GPUs of each generation that LLVM can disassemble.
fn generations() -> [Vec<Gpu>; 5] {
    let is_in_llvm = |gpu: &Gpu| !["gfx940", "gfx941"].contains(&&*gpu.to_string());
    [Family::Gfx8, Family::Gfx9, Family::Gfx10, Family::Gfx11, Family::Gfx12].map(|family| {
        Gpu::all().filter(|gpu| gpu.family() == Some(family)).filter(is_in_llvm).collect()
    })
}

#[test]
#[ignore = "needs LLVM 22"]
fn where_llvm_reads_two_siblings_differently_the_bytes_never_just_run() {
    let all = vectors_since_gfx8();
    let mut missed = BTreeMap::new();
    for gpus in generations() {
        let vectors: Vec<_> =
            all.iter().filter(|bytes| gpus.iter().any(|&gpu| is_whole(gpu, bytes))).collect();
        let objects: Vec<_> = gpus.iter().map(|&gpu| assembled(gpu, &spaced(&vectors))).collect();
        let texts: Vec<_> = objects.iter().map(|object| objdump(object, "")).collect();
        for ((from, old), object) in gpus.iter().zip(&texts).zip(&objects) {
            for (to, new) in gpus.iter().zip(&texts).filter(|(_, new)| *new != old) {
                let port = Port::to((*to).into()).from((*from).into()).keep_size(true);
                let assessment = port.check(&Program::parse(object).unwrap()).unwrap();
                assert_eq!(assessment.kernels.len(), 1 + vectors.len());
                for (index, function) in assessment.kernels.iter().enumerate().skip(1) {
                    let [old, new] = [old, new].map(|texts| &texts[&(32 * index as u64)]);
                    let is_real = !old.starts_with(".long")
                        && !old.contains("/*")
                        && is_whole(*from, vectors[index - 1]);
                    let is_noticed = function.reencoded > 0
                        || function.reasons.iter().any(|reason| reason.example.is_some());
                    // An MFMA that only has another name needs no change.
                    let operands =
                        |text: &str| text.split_once(' ').map(|(_, rest)| rest.to_owned());
                    let is_renamed = old.starts_with("v_mfma") && operands(old) == operands(new);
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

/// Each vector of a generation, and copies of it with a bit or two flipped.
fn varied(gpus: &[Gpu]) -> Vec<Vec<u8>> {
    let mut state = 1_u64;
    let mut all = BTreeSet::new();
    let mut below = |limit: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    for vector in
        vectors_since_gfx8().iter().filter(|bytes| gpus.iter().any(|&gpu| is_whole(gpu, bytes)))
    {
        for flips in [0, 1, 2] {
            let mut bytes = vector.clone();
            (0..flips)
                .map(|_| below(8 * vector.len()))
                .for_each(|bit| bytes[bit / 8] ^= 1 << (bit % 8));
            all.insert(bytes);
        }
    }
    all.into_iter().collect()
}

/// llvm-mc's complaint about each line, if it has one.
pub fn complaints(gpu: Gpu, lines: &[String]) -> Vec<Option<String>> {
    let sandbox = Sandbox::with(&[]);
    let mut all = vec![None; lines.len()];
    for has_halves in [false, true] {
        let own = |line: &&String| has_halves == (line.contains(".l") || line.contains(".h"));
        let text: Vec<_> = lines
            .iter()
            .map(|line| Some(line).filter(own).map_or("s_nop 0", String::as_str))
            .collect();
        sandbox.write("in.s", text.join("\n") + "\n");
        let mut command = std::process::Command::new("llvm-mc-22");
        command
            .args(["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={gpu}"), "in.s"])
            .args(has_halves.then_some("-mattr=+real-true16"));
        let ran = Ran::from(command.current_dir(sandbox.path()).output().unwrap());
        assert!(ran.status.is_some(), "{gpu}: llvm-mc crashed");
        for (place, message) in ran.stderr.lines().filter_map(|line| line.split_once(": error: ")) {
            all[place.split(':').nth(1).unwrap().parse::<usize>().unwrap() - 1] =
                Some(message.into());
        }
    }
    all
}

/// Whether the parser may take what llvm-mc complains of. docs/gcn.md lists the kinds.
fn is_excused(complaint: &str, text: &str) -> bool {
    // A patch checks the constant bus itself, and ROCm's compiler emits pairs that share a register.
    let is_checked_elsewhere =
        complaint.contains("constant bus") || complaint.contains("VGPR banks");
    // The instruction is sound, but llvm-mc reads it in another spelling than the one that it prints.
    let is_spelling = match complaint {
        "not a valid operand." => {
            text.contains("op_sel") || text.contains("_fp8_sdwa") || text.contains("_bf8_sdwa")
        }
        "invalid operand for instruction" => {
            text.contains("0x") && (text.contains("_f64") || text.contains("_bf16"))
        }
        _ => complaint.starts_with("op_sel operand conflicts"),
    };
    // The parser takes these as they are printed, and it is not known whether a GPU runs them.
    let is_known_gap = match complaint {
        "instruction must use th:TH_ATOMIC_RETURN" => text.contains("th:TH_ATOMIC_CASCADE"),
        "invalid operand for instruction" => text.starts_with("v_dual") && text.contains("neg("),
        "invalid or unsupported register size" => text.contains("_b96 ttmp["),
        _ => false,
    };
    is_checked_elsewhere || is_spelling || is_known_gap
}

/// Of each generation, the GPUs whose assemblers differ.
const SIBLINGS: [&[&str]; 6] = [
    &["gfx801", "gfx803"],
    &["gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"],
    &["gfx1010", "gfx1030"],
    &["gfx1100", "gfx1150"],
    &["gfx1200"],
    &["gfx1250"],
];

#[test]
#[ignore = "needs LLVM 22"]
fn what_llvms_assembler_refuses_is_neither_assembled_nor_ported() {
    let mut missed = BTreeMap::new();
    for names in SIBLINGS {
        let gpus: Vec<Gpu> = names.iter().map(|name| name.parse().unwrap()).collect();
        let all = varied(&gpus);
        let judge = |&gpu: &Gpu| {
            let first =
                |bytes| amdpatch::Instructions::new(bytes, gpu, None).unwrap().next().unwrap();
            let text =
                |bytes| if is_whole(gpu, bytes) { first(bytes).to_string() } else { String::new() };
            let texts: Vec<_> = all.iter().map(|bytes| text(bytes)).collect();
            (gpu, complaints(gpu, &texts).into_iter().zip(texts).collect::<Vec<_>>())
        };
        let judged: Vec<_> = gpus.iter().map(judge).collect();
        for (to, new) in &judged {
            for (complaint, text) in new {
                if let Some(complaint) = complaint
                    && !is_excused(complaint, text)
                    && Instruction::parse(text, *to, None).is_ok()
                {
                    missed.insert(
                        format!("{to} assembles what LLVM calls {complaint}"),
                        text.clone(),
                    );
                }
            }
            for (from, old) in &judged {
                let is_lost = |&index: &usize| {
                    old[index].0.is_none() && new[index].0.is_some() && old[index].1 == new[index].1
                };
                let lost: Vec<_> = (0..all.len()).filter(is_lost).collect();
                let object = assembled(
                    *from,
                    &spaced(&lost.iter().map(|&index| &all[index]).collect::<Vec<_>>()),
                );
                let port = Port::to((*to).into()).from((*from).into()).keep_size(true);
                let functions = port.check(&Program::parse(&object).unwrap()).unwrap().kernels;
                assert_eq!(functions.len(), 1 + lost.len());
                for (function, index) in functions.iter().skip(1).zip(lost) {
                    if function.reasons.iter().all(|reason| reason.example.is_none()) {
                        missed.insert(
                            format!("{from} goes to {to} despite {:?}", new[index].0),
                            new[index].1.clone(),
                        );
                    }
                }
            }
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_special_register_is_taken_only_where_llvms_assembler_takes_it() {
    let operands = ["src_lds_direct", "null", "m0", "exec_hi", "src_scc", "s4", "a4", "0xc400"];
    let mut missed = BTreeMap::new();
    for name in ["gfx803", "gfx906", "gfx942", "gfx1030", "gfx1100", "gfx1250"] {
        let gpu: Gpu = name.parse().unwrap();
        let mut by_mnemonic = BTreeMap::new();
        for bytes in vectors_since_gfx8().iter().filter(|bytes| is_whole(gpu, bytes)) {
            let first = amdpatch::Instructions::new(bytes, gpu, None).unwrap().next().unwrap();
            if let Ok(parsed) = Instruction::parse(&first.to_string(), gpu, None) {
                by_mnemonic.insert(parsed.mnemonic().unwrap().split(" :: ").next(), parsed);
            }
        }
        let mut texts = Vec::new();
        for instruction in by_mnemonic.values() {
            for index in 0..instruction.operands().count() {
                let changed =
                    operands.iter().filter_map(|text| instruction.with_operand(index, text).ok());
                texts.extend(changed.map(|changed| changed.to_string()));
            }
        }
        assert!(texts.len() > 1000);
        for (complaint, text) in complaints(gpu, &texts).into_iter().zip(texts) {
            if let Some(complaint) = complaint.filter(|complaint| !is_excused(complaint, &text)) {
                missed.insert(format!("{gpu}: {complaint}"), text);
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
        let mut before = String::new();
        let mut after = String::new();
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
