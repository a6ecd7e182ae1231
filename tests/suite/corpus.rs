//! Real program binaries. `cargo xtask corpus` gets them.

use amdpatch::{ErrorKind, Plan, Program, Role};
use amdpatch_testkit::interpreter::Machine;
use amdpatch_testkit::terascale::{BFI_INT, BYTE_ALIGN_INT};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::miner::GENESIS_NONCE;
use crate::support::*;
use crate::terascale::check_slots_against_their_readers;

fn samples(format: &str) -> Vec<(Value, Vec<u8>)> {
    let listed = include_str!("../corpus/samples.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let with_bytes = |sample: Value| {
        let path = format!(
            "{}/target/corpus/{}",
            env!("CARGO_MANIFEST_DIR"),
            sample["sha256"].as_str().unwrap()
        );
        (sample, std::fs::read(path).expect("run `cargo xtask corpus` first"))
    };
    listed
        .filter(|sample| sample["format"].as_str().unwrap().starts_with(format))
        .map(with_bytes)
        .collect()
}

#[test]
#[ignore = "needs the real files: cargo xtask corpus"]
fn every_kernel_is_where_the_list_says() {
    for object in
        [check_kernel_offsets("catalyst-gcn", 37), check_kernel_offsets("catalyst-terascale", 5)]
            .concat()
    {
        assert!(object["producer"].as_str().unwrap().contains("Driver version"));
        assert!(
            object["kernels"]
                .as_array()
                .unwrap()
                .iter()
                .all(|kernel| kernel["gprs"].is_u64() || kernel["vgprs"].is_u64())
        );
    }
}

#[test]
#[ignore = "needs the real files: cargo xtask corpus"]
fn cpu_builds_are_named() {
    let kinds: Vec<_> = samples("catalyst-cpu")
        .iter()
        .map(|(_, file)| Program::parse(file).unwrap_err().kind())
        .collect();
    assert_eq!(kinds, [ErrorKind::CpuBuild; 7]);
}

#[test]
#[ignore = "needs the real files: cargo xtask corpus"]
fn terascale_code_has_no_unknown_word() {
    let samples = samples("catalyst-terascale");
    assert_eq!(samples.len(), 5);
    for (sample, file) in samples {
        let all = instructions(&file);
        assert!(all.iter().all(|instruction| instruction.mnemonic().is_some()));
        let alu = all.iter().filter(|instruction| matches!(instruction.role(), Role::Alu { .. }));
        assert_eq!(alu.count(), sample["kernels"][0]["alu_instructions"]);
        assert!(check_slots_against_their_readers(&all) > 0);
    }
}

/// What poclbm's `search` stores, given the arguments for Bitcoin's first block.
fn poclbm_finds(file: &[u8], is_cayman: bool, base: u32) -> Vec<u32> {
    let arguments = [
        0xbc909a33, 0x6358bff0, 0x90ccac7d, 0x1e59caa8, 0xc3c8d8e9, 0x4f0103c8, 0x96b18736,
        0x4719f91b, 0x238956e3, 0xaf5e1cba, 0xa8a8881c, 0xde845910, 0x1f8aee5c, 0xb7f888df, base,
        0xffff001d, 0x8bd2d587, 0x0ec2c145, 0xece8772c, 0x8dcc6978, 0,
    ];
    let mut machine = Machine::new(is_cayman);
    machine.constants[1] = arguments.iter().flat_map(|&argument| [argument, 0, 0, 0]).collect();
    machine.run(&code_of(file, "search"));
    let mut stored: Vec<u32> = machine.memory.into_values().collect();
    stored.dedup();
    stored
}

#[test]
#[ignore = "needs the real files: cargo xtask corpus"]
fn poclbm_is_restored_byte_for_byte_and_mines() {
    let mut counts = Vec::new();
    for (sample, real) in samples("catalyst-terascale") {
        let kernel = &sample["kernels"][0];
        let mut unpatched = real.clone();
        for slot in kernel["bfi_int_slots"].as_array().unwrap() {
            let at = (kernel["offset"].as_u64().unwrap() + 8 * slot.as_u64().unwrap()) as usize;
            let word = u64::from_le_bytes(real[at..at + 8].try_into().unwrap())
                ^ (BFI_INT ^ BYTE_ALIGN_INT) << 45;
            unpatched[at..at + 8].copy_from_slice(&word.to_le_bytes());
        }
        if unpatched == real {
            continue;
        }
        let sandbox = Sandbox::with(&[("in", &unpatched)]);
        counts.push(
            sandbox.run("patch in --builtin bfi-int -o out --json").json()["rewritten"].clone(),
        );
        let output = sandbox.read("out");
        assert!(output == real);

        // The Cayman kernels try two nonces in each work-item.
        let is_cayman = sample["target"] == "cayman";
        let base = GENESIS_NONCE >> u32::from(is_cayman);
        assert_eq!(poclbm_finds(&output, is_cayman, base), [GENESIS_NONCE]);
        assert!(poclbm_finds(&output, is_cayman, base + 1).is_empty());
        assert!(poclbm_finds(&unpatched, is_cayman, base).is_empty());
    }
    assert_eq!(counts, [236, 472, 472]);
}

/// Checks what `inspect --json` says of each file against the list, and returns it.
fn check_kernel_offsets(format: &str, files: usize) -> Vec<Value> {
    let mut objects = Vec::new();
    let samples = samples(format);
    assert_eq!(samples.len(), files);
    for (sample, file) in samples {
        let report = Sandbox::with(&[("in", &file)]).run("inspect in --json").json();
        let object = &report["objects"][0];
        assert!(sample["target"].is_null() || sample["target"] == object["target"], "{sample}");
        let found = object["kernels"].as_array().unwrap();
        let listed = sample["kernels"].as_array().unwrap();
        assert_eq!(found.len(), listed.len(), "{sample}");
        for kernel in listed {
            let found = found.iter().find(|found| found["name"] == kernel["name"]).unwrap();
            assert_eq!(found["offset"], kernel["offset"], "{sample}");
            assert!(kernel["size"].is_null() || found["size"] == kernel["size"], "{sample}");
        }
        objects.push(object.clone());
    }
    objects
}

#[test]
#[ignore = "needs the real files: cargo xtask corpus"]
fn clover_kernels_are_where_the_list_says() {
    check_kernel_offsets("gallium", 13);
}

#[test]
#[ignore = "needs the real files: cargo xtask corpus"]
fn amdcl2_and_hsa_kernels_are_where_the_list_says() {
    for object in check_kernel_offsets("amdcl2", 23) {
        assert!(
            object["producer"].as_str().unwrap().starts_with("AMD-COMP-LIB"),
            "{}",
            object["producer"]
        );
    }
    check_kernel_offsets("hsa", 32);
    let [(sample, bundle)] = &samples("bundle")[..] else { panic!("the list has one bundle") };
    assert_eq!(Value::from(targets(bundle)), sample["targets"]);
}

#[test]
#[ignore = "needs the real files: cargo xtask corpus"]
fn catalyst_gcn_code_has_clrxs_counts() {
    for (sample, file) in
        samples("catalyst-gcn").into_iter().filter(|(sample, _)| sample["counts"].is_object())
    {
        let all = instructions(&file);
        assert!(all.iter().all(amdpatch::Instruction::is_valid), "{sample}");
        for (name, count) in sample["counts"].as_object().unwrap() {
            let is_counted = |mnemonic: &str| {
                name == "all" || mnemonic.trim_end_matches("_e32").trim_end_matches("_e64") == name
            };
            assert_eq!(
                *count,
                all.iter().filter(|one| is_counted(one.mnemonic().unwrap())).count(),
                "{sample}"
            );
        }
    }
}

pub const AITER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/aiter/hsa");

pub fn code_objects_in(folder: &std::path::Path) -> Vec<std::path::PathBuf> {
    let paths = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|end| end == "co" || end == "hsaco")).collect()
}

#[test]
#[ignore = "needs LLVM 22 and the real files: cargo xtask corpus"]
fn large_aiter_prints_as_llvm_does_and_parses_back() {
    let files = code_objects_in(AITER.as_ref());
    assert!(files.len() > 2000);
    crate::real_code::check_real_code(
        files.iter().flat_map(|path| objects(&std::fs::read(path).unwrap())),
    );
}

#[test]
#[ignore = "needs LLVM 22 and the real files: cargo xtask corpus"]
fn aiter_is_ported_as_the_peer_ports_it() {
    let sandbox = Sandbox::with(&[]);
    sandbox
        .run(&format!(
            "retarget '{AITER}/gfx942' --to gfx90a --accept-unproven --allow-partial --keep-size -o out"
        ))
        .ok();
    let listed: Vec<_> = include_str!("../corpus/aiter-gfx90a.tsv").lines().skip(1).collect();
    assert_eq!((code_objects_in(sandbox.path()).len(), listed.len()), (242, 242));
    for (path, hash) in listed.iter().map(|line| line.split_once('\t').unwrap()) {
        sandbox.tool(&format!("llvm-objcopy-22 --dump-section .text=text out/{path} copy"));
        let found: String =
            Sha256::digest(sandbox.read("text")).iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(found, hash, "{path}");
    }
}

#[test]
#[ignore = "needs LLVM 22 and the real files: cargo xtask corpus; it takes minutes"]
#[cfg(target_os = "linux")]
fn large_all_of_aiter_is_translated() {
    let files = code_objects_in(format!("{AITER}/gfx942").as_ref());
    assert_eq!(files.len(), 1422);
    let objects = files.iter().map(|path| std::fs::read(path).unwrap());
    crate::translated_libraries::check_objects(objects, "gfx90a", 200);
}

#[test]
#[ignore = "needs the real files: cargo xtask corpus"]
fn each_relocation_of_an_amdcl2_program_guards_a_site() {
    let mut total = 0;
    for (_, file) in samples("amdcl2") {
        let inner = memchr::memmem::find(&file[1..], b"\x7fELF").map(|at| &file[1 + at..]);
        let inner = inner.and_then(|inner| goblin::elf::Elf::parse(inner).ok());
        let relocations: usize = inner.map_or(0, |elf| {
            let is_of_code = |table: usize| {
                elf.shdr_strtab.get_at(elf.section_headers[table].sh_name) == Some(".rela.hsatext")
            };
            elf.shdr_relocs
                .iter()
                .filter(|(table, _)| is_of_code(*table))
                .map(|(_, table)| table.len())
                .sum()
        });
        let rules = rules("s_mov_b32 $d, _ => s_mov_b32 $d, 0").expect(0..);
        let plan = Plan::survey(&Program::parse(&file).unwrap(), &rules).unwrap();
        let guarded = plan
            .report()
            .sites()
            .filter(|site| site.refusal().is_some_and(|reason| reason.contains("a relocation")));
        assert_eq!(guarded.count(), relocations);
        total += relocations;
    }
    assert!(total > 0);
}
