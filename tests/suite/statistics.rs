//! `stats`: counts against llvm-objdump's listing, and occupancy against the compiler's remark.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use amdpatch::{Gpu, LaunchShape, Program};
use serde_json::{Value, json};

use crate::assembly::kernel_of;
use crate::libraries::{BITSANDBYTES, ROCRAND};
use crate::support::*;

fn stats(file: &[u8], flags: &str) -> Value {
    Sandbox::with(&[("in", file)]).run(&format!("stats in --json {flags}")).json()
}

/// How often each mnemonic starts a line. A VOPD pair has two, and a word that is no instruction `.long`.
fn mnemonics_of<'a>(lines: impl Iterator<Item = &'a str>) -> Value {
    let mut counts = BTreeMap::<String, u64>::new();
    for line in lines {
        let halves = line.split(" :: ").map(|half| half.split_whitespace().next().unwrap());
        *counts.entry(Vec::from_iter(halves).join(" :: ")).or_default() += 1;
    }
    json!(counts)
}

#[test]
fn the_counts_are_those_of_the_listing_in_every_format() {
    for name in [
        "catalyst/variety-cayman.bin",
        "catalyst/sha256-cypress.bin",
        "hsa/mix-v2.co",
        "hsa/mix-gfx1201.co",
        "hsa/shader-pal.o",
        "hip/libtwo-compressed.so",
    ] {
        let file = fixture(name);
        let mut lines = Vec::new();
        for object in Program::parse(&file).unwrap().objects() {
            for function in object.unwrap().select(&amdpatch::Selection::all()).unwrap() {
                lines.extend(function.instructions().unwrap().map(|one| one.to_string()));
            }
        }
        let totals = &stats(&file, "")["totals"];
        assert_eq!(totals["mnemonics"], mnemonics_of(lines.iter().map(String::as_str)), "{name}");
        assert_eq!(totals["instructions"], lines.len());
        let classes = totals["classes"].as_object().unwrap().values();
        assert_eq!(classes.map(|count| count.as_u64().unwrap()).sum::<u64>(), lines.len() as u64);
    }
}

#[test]
fn each_kernel_has_its_classes_and_a_word_that_is_no_instruction_is_unknown() {
    let code = "v_rcp_f32 v0, v1; v_rcp_f32 v1, v2; ds_read_b32 v0, v1; .long 0xffffffff; .long 0xbe8003d1";
    let all = stats(&kernel_of("gfx1030", code), "--kernel mix");
    let kernel = &all["objects"][0]["kernels"][0];
    let others = kernel["instructions"].as_u64().unwrap() - 5;
    assert_eq!(
        kernel["classes"],
        json!({ "control": others, "transcendental": 2, "unknown": 2, "lds": 1 })
    );
    assert_eq!((&kernel["mnemonics"][".long"], &kernel["lds"]), (&json!(2), &json!(256)));
    assert_eq!(
        (&all["totals"]["helpers"], &all["totals"]["classes"]),
        (&json!(0), &kernel["classes"])
    );
}

#[test]
fn a_selection_narrows_the_totals_and_must_find_something() {
    let file = fixture("hip/libtwo.so");
    let selected = stats(&file, "--target gfx1030");
    let objects = selected["objects"].as_array().unwrap();
    assert!(objects.len() == 2 && objects.iter().all(|object| object["target"] == "gfx1030"));
    let sum: u64 =
        objects.iter().map(|object| object["totals"]["instructions"].as_u64().unwrap()).sum();
    assert_eq!(selected["totals"]["instructions"], sum);

    let sandbox = Sandbox::with(&[("in", &file)]);
    assert_eq!(
        sandbox.run("stats in --kernel nothing").fails(1, "there are no kernels").stdout,
        ""
    );
    assert_eq!(sandbox.run("stats in --threads 1").ok(), sandbox.run("stats in --threads 3").ok());
    let tables =
        |flags: &str| sandbox.run(&format!("stats in {flags}")).ok().matches(" class\n").count();
    let totals = &stats(&file, "")["totals"];
    let functions = totals["kernels"].as_u64().unwrap() + totals["helpers"].as_u64().unwrap();
    assert_eq!((tables(""), tables("--per-kernel")), (1, functions as usize + 1));
}

/// The figures are clang's for kernels of gfx906 with such LDS and work-groups.
#[test]
fn a_launch_can_lower_the_occupancy() {
    let file = fixture("hsa/mix-v5.co");
    let occupancy = |flags: &str| {
        let kernel = &stats(&file, flags)["objects"][0]["kernels"][0];
        format!("{} {}", kernel["occupancy"], kernel["limited_by"])
    };
    assert_eq!(occupancy("--group 256 --lds 21504"), r#"3 ["lds"]"#);
    assert_eq!(occupancy("--group 256 --lds 65280"), r#"1 ["lds"]"#);
    assert_eq!(occupancy("--group 256 --lds 65281"), r#"0 ["lds"]"#);
    assert_eq!(occupancy("--group 128"), r#"8 ["work_group"]"#);
    assert_eq!(occupancy("--group 512"), r#"0 ["work_group"]"#);
    let terascale = stats(&fixture("catalyst/sha256-cypress.bin"), "");
    assert!(terascale["objects"][0]["kernels"][0].get("occupancy").is_none());
}

fn check_against_objdump(object: &[u8], gpu: Gpu) {
    const PADDING: [&str; 3] = [": 00000000", ": BF800000", ": BF9F0000"];
    let sandbox = Sandbox::with(&[("in", object)]);
    let listing = sandbox.tool(&format!("llvm-objdump-22 --mcpu={gpu} -d --disassemble-zeroes in"));
    let mut lines = Vec::new();
    for function in listing.split("\n\n") {
        lines.extend(function.lines().filter_map(|line| line.strip_prefix('\t')));
        // It also lists the padding between one function and the next.
        while lines.pop_if(|line| PADDING.iter().any(|word| line.ends_with(word))).is_some() {}
    }
    assert!(lines.len() > 1000);
    assert_eq!(stats(object, "")["totals"]["mnemonics"], mnemonics_of(lines.into_iter()), "{gpu}");
}

/// gfx12 is left out, since llvm-objdump takes its halves of registers for data.
#[test]
#[ignore = "needs LLVM 22 and the real libraries: cargo xtask libraries"]
fn the_counts_are_those_of_llvm_objdump() {
    let mut seen = BTreeSet::new();
    for (name, wanted) in [(ROCRAND, ["gfx803", "gfx1030"]), (BITSANDBYTES, ["gfx942", "gfx1100"])]
    {
        let file = library(name);
        for object in Program::parse(&file).unwrap().objects() {
            let object = object.unwrap();
            let gpu = object.target().unwrap().gpu();
            let is_wanted = wanted.contains(&gpu.to_string().as_str());
            if is_wanted && object.kernels().unwrap().count() > 10 && seen.insert(gpu) {
                check_against_objdump(object.bytes(), gpu);
            }
        }
    }
    assert_eq!(seen.len(), 4);
}

/// What one kernel asks for. A count of 0 asks for nothing.
#[derive(Clone, Copy, Debug)]
struct Demand {
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
    lds_bytes: u32,
    attributes: &'static str,
}

const SIZES: [&str; 12] = [
    "reqd_work_group_size(32, 1, 1)",
    "reqd_work_group_size(64, 1, 1)",
    "reqd_work_group_size(32, 3, 1)",
    "reqd_work_group_size(128, 1, 1)",
    "reqd_work_group_size(192, 1, 1)",
    "reqd_work_group_size(448, 1, 1)",
    "reqd_work_group_size(1024, 1, 1)",
    "amdgpu_flat_work_group_size(1, 128)",
    "amdgpu_flat_work_group_size(1, 256)",
    "amdgpu_flat_work_group_size(1, 704)",
    "amdgpu_flat_work_group_size(1, 1024)",
    "amdgpu_flat_work_group_size(1, 256), amdgpu_waves_per_eu(2, 5)",
];

fn demands(gpu: &str) -> Vec<Demand> {
    let plain = Demand { vgprs: 0, agprs: 0, sgprs: 0, lds_bytes: 0, attributes: SIZES[1] };
    let mut all = Vec::new();
    for vgprs in [24, 25, 41, 48, 49, 64, 65, 73, 84, 85, 96, 97, 121, 129, 169, 193, 256] {
        all.push(Demand { vgprs, ..plain });
    }
    for sgprs in [48, 49, 65, 73, 77, 80, 81, 88, 89, 94, 97, 100, 101] {
        // These two have only 96.
        if sgprs < 90 || !matches!(gpu, "gfx802" | "gfx805") {
            all.push(Demand { sgprs, ..plain });
        }
    }
    if matches!(gpu, "gfx908" | "gfx90a" | "gfx942" | "gfx950") {
        for (vgprs, agprs) in
            [(8, 64), (65, 8), (61, 4), (62, 65), (128, 128), (129, 127), (256, 256)]
        {
            all.push(Demand { vgprs, agprs, ..plain });
        }
    }
    for attributes in SIZES {
        for lds_bytes in [0, 2500, 10_922, 32_768] {
            all.push(Demand { lds_bytes, attributes, ..plain });
        }
    }
    all
}

fn source_for(demands: &[Demand]) -> String {
    let mut source = String::new();
    for (index, demand) in demands.iter().enumerate() {
        writeln!(source, "__attribute__(({})) kernel void k{index}() {{", demand.attributes)
            .unwrap();
        for (file, count) in [('v', demand.vgprs), ('a', demand.agprs), ('s', demand.sgprs)] {
            if count > 0 {
                writeln!(source, "__asm volatile(\"\" ::: \"{file}{}\");", count - 1).unwrap();
            }
        }
        if demand.lds_bytes > 0 {
            let bytes = demand.lds_bytes;
            writeln!(source, "local char lds[{bytes}]; __asm volatile(\"\" :: \"v\"(lds));")
                .unwrap();
        }
        source += "}\n";
    }
    source
}

/// Each kernel's name, with the occupancy that clang remarks on.
fn remarked(remarks: &str) -> BTreeMap<&str, u32> {
    let mut occupancies = BTreeMap::new();
    for remark in remarks.split("Function Name: ").skip(1) {
        let (_, rest) = remark.split_once("Occupancy [waves/SIMD]: ").unwrap();
        let [name, waves] = [remark, rest].map(|text| text.split_whitespace().next().unwrap());
        occupancies.insert(name, waves.parse().unwrap());
    }
    occupancies
}

/// Returns the limits that were met.
fn check_against_clang(gpu: &str, flags: &str) -> BTreeSet<String> {
    let demands = demands(gpu);
    let sandbox = Sandbox::with(&[("k.cl", source_for(&demands).as_bytes())]);
    let line = format!(
        "-target amdgcn-amd-amdhsa -mcpu={gpu} {flags} -w -nogpulib -cl-no-stdinc -O1 -c k.cl \
         -fno-caret-diagnostics -Rpass-analysis=kernel-resource-usage"
    );
    let mut clang = std::process::Command::new("clang-22");
    let ran = Ran::from(
        clang.args(line.split_whitespace()).current_dir(sandbox.path()).output().unwrap(),
    );
    assert_eq!(ran.status, Some(0), "{}", ran.stderr);
    let expected = remarked(&ran.stderr);

    let file = sandbox.read("k.o");
    let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
    assert_eq!(object.kernels().unwrap().count(), demands.len());
    let mut limits = BTreeSet::new();
    for (kernel, demand) in object.kernels().unwrap().zip(&demands) {
        let occupancy = kernel.occupancy(LaunchShape::default()).unwrap().unwrap();
        let remark = expected[kernel.name().to_string().as_str()];
        assert_eq!(occupancy.waves(), remark, "{gpu} {flags}: {demand:?} has {occupancy:?}");
        limits.extend(occupancy.limits().map(|limit| limit.to_string()));
    }
    limits
}

#[test]
#[ignore = "needs LLVM 22"]
fn occupancy_is_what_clang_remarks_before_gfx10() {
    for gpu in
        ["gfx600", "gfx701", "gfx802", "gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"]
    {
        let limits = check_against_clang(gpu, "");
        assert!(
            limits.contains("vgprs") && limits.contains("sgprs") && limits.contains("lds"),
            "{gpu}"
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn occupancy_is_what_clang_remarks_in_each_mode_from_gfx10_on() {
    for gpu in ["gfx1010", "gfx1030", "gfx1100", "gfx1201"] {
        for flags in ["", "-mcumode", "-mwavefrontsize64", "-mwavefrontsize64 -mcumode"] {
            let limits = check_against_clang(gpu, flags);
            assert!(
                limits.contains("lds") && limits.contains("vgprs") && !limits.contains("sgprs")
            );
        }
    }
    for gpu in ["gfx1102", "gfx1151", "gfx11-generic", "gfx12-generic", "gfx1250", "gfx1251"] {
        assert!(check_against_clang(gpu, "").contains("vgprs"));
    }
}
