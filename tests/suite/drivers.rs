//! The OpenCL adapter on real drivers. `.ci/install` gets them.

use std::process::Command;

use amdpatch::opencl::{self, Build, Context, Device, Route, Scope};
use amdpatch::{ErrorKind, Program};
use serde_json::json;

use crate::libraries::ROCRAND;
use crate::support::*;

const SOURCE: &str = "
kernel void select_bits(global uint *data) {
    data[0] = __builtin_amdgcn_alignbit(data[1], data[2], data[3]);
}";

fn unpacked(name: &str) -> String {
    format!("{}/target/drivers/{name}/usr/lib/x86_64-linux-gnu", env!("CARGO_MANIFEST_DIR"))
}

/// Mesa's shim stands in for the kernel's driver, so Clover compiles and loads, but runs nothing.
fn on_clover<'a>(command: &'a mut Command, gpu: &str) -> &'a mut Command {
    command.env("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/mesa.icd");
    let shim = |name: &str| format!("{}/lib{name}_noop_drm_shim.so", unpacked("shim"));
    if gpu == gpu.to_uppercase() {
        command
            .env("MESA_LOADER_DRIVER_OVERRIDE", "r600")
            .env("RADEON_GPU_ID", gpu)
            .env("LD_PRELOAD", shim("radeon"))
    } else {
        command.env("AMDGPU_GPU_ID", gpu).env("LD_PRELOAD", shim("amdgpu"))
    }
}

fn on_pocl(command: &mut Command) -> &mut Command {
    command
        .env("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd")
        .env("POCL_DEVICES", "basic pthread")
}

fn run_on_rocm(sandbox: &Sandbox, line: &str) -> Ran {
    with_rocm_libraries(sandbox, &sandbox.command(line))
}

/// ROCm is from a newer Debian, so it needs that release's loader and libraries.
fn with_rocm_libraries(sandbox: &Sandbox, inner: &Command) -> Ran {
    let libraries = unpacked("rocm");
    let mut command = Command::new(format!("{libraries}/ld-linux-x86-64.so.2"));
    command.args(["--library-path", &libraries]).arg(inner.get_program()).args(inner.get_args());
    command.env("OCL_ICD_VENDORS", format!("{libraries}/libamdocl64.so"));
    command.current_dir(sandbox.path()).output().unwrap().into()
}

#[test]
#[ignore = "needs Mesa's Clover and its DRM shim: .ci/install"]
fn clover_reloads_a_terascale_swap() {
    for gpu in ["CYPRESS", "CAYMAN", "TURKS"] {
        if !is_own_process(|command| on_clover(command, gpu)) {
            continue;
        }
        let device = Device::at(0, Scope::Present).unwrap();
        let target = std::env::var("RADEON_GPU_ID").unwrap().to_lowercase();
        assert_eq!(device.target().unwrap().to_string(), target);
        let build = Build::new(SOURCE).rules(rules("BIT_ALIGN_INT => BFI_INT"));
        let built = build.run(&Context::new(&device).unwrap(), &device).unwrap();
        assert!(matches!(built.route(), Route::Patched { sites: 1, .. }));
        cl3::kernel::create_kernel(built.program().as_raw(), c"select_bits").unwrap();

        let fetched = built.program().binary(&device).unwrap();
        let names: Vec<_> = instructions(&fetched).iter().filter_map(|i| i.mnemonic()).collect();
        assert!(names.contains(&"BFI_INT") && !names.contains(&"BIT_ALIGN_INT"));
        let unbuilt = built_elsewhere(std::slice::from_ref(&device), &[], SOURCE, c"");
        assert_eq!(unbuilt.binary(&device).unwrap_err().kind(), ErrorKind::NotBuilt);
        return;
    }
}

#[test]
#[ignore = "needs Mesa's Clover and its DRM shim: .ci/install"]
fn clover_gcn_devices_and_binaries_agree_on_the_gpu() {
    for (gpu, target) in [
        ("pitcairn", "gfx601"),
        ("bonaire", "gfx704"),
        ("polaris10", "gfx803"),
        ("vega10", "gfx900"),
    ] {
        let sandbox = Sandbox::with(&[("k.cl", SOURCE.as_bytes())]);
        let output =
            on_clover(&mut sandbox.command("build k.cl --device 0 -o out --json"), gpu).output();
        assert_eq!(Ran::from(output.unwrap()).json()["target"], target);
        let binary = sandbox.read("out");
        let object = Program::parse(&binary).unwrap().objects().next().unwrap().unwrap();
        assert_eq!(object.target().unwrap().gpu().to_string(), target);
        assert!(code_of(&binary, "select_bits").ends_with(&0xbf81_0000_u32.to_le_bytes()));
    }
}

#[test]
#[ignore = "needs PoCL: .ci/install"]
fn pocl_gives_device_1_alone() {
    if !is_own_process(on_pocl) {
        return;
    }
    let devices = opencl::platforms(Scope::Present).unwrap().remove(0).devices;
    let program = built_elsewhere(&devices, &[&devices[1]], "kernel void k() {}", c"");
    let binary = program.binary(&devices[1]).unwrap();
    assert!(binary.starts_with(b"poclbin") && program.binary_at(1).unwrap() == binary);
    assert_eq!(program.binary(&devices[0]).unwrap_err().kind(), ErrorKind::NotBuilt);
    // PoCL's header has a hash of the kind of device, so compare with builds that had no choice.
    let alone = |device: &Device| {
        Build::new("kernel void k() {}")
            .run(&Context::new(device).unwrap(), device)
            .unwrap()
            .binary()[..16]
            .to_vec()
    };
    assert!(!binary.starts_with(&alone(&devices[0])) && binary.starts_with(&alone(&devices[1])));
}

#[test]
#[ignore = "needs PoCL: .ci/install"]
fn the_example_miner_finds_the_first_nonce_by_the_fallback() {
    let cache = tempfile::tempdir().unwrap();
    for _fresh_then_cached in 0..2 {
        let mut command = Command::new(env!("CARGO"));
        command.args(["run", "--quiet", "--example", "miner", "--", "1"]).arg(cache.path());
        let printed = Ran::from(on_pocl(&mut command).output().unwrap()).ok();
        assert!(
            printed.starts_with("pthread") && printed.contains("built with the fallback options")
        );
        assert!(printed.contains("nonce 2083236893, hash 000000000019d6689c085ae165831e93"));
    }
}

#[test]
#[ignore = "needs Oclgrind: .ci/install"]
fn oclgrind_is_listed_with_all_its_types() {
    let sandbox = Sandbox::with(&[]);
    let driver = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";
    let listed = Ran::from(
        sandbox.command("devices --json").env("OCL_ICD_VENDORS", driver).output().unwrap(),
    )
    .json();
    let [device] = &listed["platforms"][0]["devices"].as_array().unwrap()[..] else {
        panic!("{listed}")
    };
    assert_eq!(device["types"], json!(["default", "cpu", "gpu", "accelerator"]));
}

#[test]
#[ignore = "needs ROCm's OpenCL runtime: .ci/install"]
fn rocm_builds_for_an_offline_device() {
    let sandbox = Sandbox::with(&[("k.cl", SOURCE.as_bytes())]);
    assert!(run_on_rocm(&sandbox, "devices").ok().contains("try --offline"));
    let listed = run_on_rocm(&sandbox, "devices --offline --json").json();
    let devices = listed["platforms"][0]["devices"].as_array().unwrap();
    assert_eq!((devices.len(), &devices[7]["target"]), (101, &"gfx803".into()));
    assert!(devices.iter().all(|device| device["target"] == device["name"]), "{listed}");
    run_on_rocm(&sandbox, "build k.cl --offline --device 7 -o out").ok();
    let binary = sandbox.read("out");
    assert_eq!((&binary[..4], binary[18], binary[48]), (&b"\x7fELF"[..], 224, 0x2a));
}

#[test]
#[ignore = "needs Mesa's Clover, its DRM shim and ROCm's OpenCL runtime: .ci/install"]
fn the_gcn_placeholder_is_patched_and_reloaded() {
    let sandbox = Sandbox::with(&[("k.cl", SOURCE.replace("alignbit", "alignbyte").as_bytes())]);
    let line =
        |device: &str| format!("build k.cl --builtin bfi-gcn --device {device} -o out --json");
    let on_mesa =
        || Ran::from(on_clover(&mut sandbox.command(&line("0")), "polaris10").output().unwrap());
    for run in [&on_mesa as &dyn Fn() -> Ran, &|| run_on_rocm(&sandbox, &line("7 --offline"))] {
        assert_eq!(run().json()["route"], "patched");
        let listing = sandbox.run("disasm out --plain").ok();
        assert!(listing.contains("v_bfi_b32") && !listing.contains("v_alignbyte_b32"));
    }
}

#[test]
#[ignore = "needs Mesa's Clover and its DRM shim: .ci/install"]
fn a_fallback_that_still_builds_the_placeholder_is_an_error() {
    let source = "
kernel void select_bits(global uint *data) {
#ifdef BFI_INT
    data[0] = __builtin_amdgcn_alignbyte(data[1], data[2], data[3]);
#else
    data[0] = bitselect(data[3], data[2], data[1]);
#endif
    data[4] = __builtin_amdgcn_alignbyte(data[5], data[6], data[7]);
}";
    let sandbox = Sandbox::with(&[("k.cl", source.as_bytes())]);
    // The first fails by its count, and the second is for other GPUs.
    for rules in ["--builtin bfi-gcn --expect 9", "--builtin bfi-int"] {
        let build = |fallback: &str| {
            let line = format!(
                "build k.cl --device 0 {rules} --options '-D BFI_INT' --fallback-options '{fallback}' --cache cache -o out --json"
            );
            Ran::from(on_clover(&mut sandbox.command(&line), "polaris10").output().unwrap())
        };
        for wrong in ["-D BFI_INT=0", "-DBFI_INT -D OTHER"] {
            build(wrong).fails(2, "still build the placeholder");
        }
        for is_cached in [false, true] {
            let report = build("-D OTHER").json();
            assert!(report["route"] == "fallback" && report["cached"] == is_cached, "{report}");
        }
    }
}

/// It grows past a page, and needs more registers than a small kernel has.
fn growing_rule(pattern: &str) -> String {
    format!("{pattern} => $&; v_mov_b32 v40, 0{}", "; s_nop 1".repeat(1200))
}

#[test]
#[ignore = "needs ROCm's OpenCL runtime: .ci/install"]
fn rocm_reloads_a_kernel_that_has_grown() {
    let sandbox = Sandbox::with(&[("k.cl", SOURCE.as_bytes())]);
    let listed = run_on_rocm(&sandbox, "devices --offline --json").json();
    let devices = listed["platforms"][0]["devices"].as_array().unwrap();
    let rule = growing_rule("v_alignbit_b32");
    for gpu in ["gfx803", "gfx906", "gfx90a", "gfx1030", "gfx1100"] {
        let device = &devices.iter().find(|device| device["target"] == gpu).unwrap()["index"];
        let line = format!("build k.cl -e '{rule}' --offline --device {device} -o out --json");
        assert_eq!(run_on_rocm(&sandbox, &line).json()["route"], "patched");
        let reloaded = sandbox.read("out");
        assert!(code_of(&reloaded, "select_bits").len() > 4800, "{gpu}");
        assert_eq!(resources_of(&reloaded).vgprs, Some(41), "{gpu}");
    }
}

/// The lines that `tests/hip/comgr.c` should print for the kernels of an object.
fn lines_for_comgr(file: &[u8]) -> Vec<String> {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    let mut lines = vec![format!("isa amdgcn-amd-amdhsa--{}", object.target().unwrap())];
    for kernel in object.kernels().unwrap() {
        let name = kernel.name();
        let used = kernel.resources().unwrap();
        lines.push(format!("kernel {name}.kd {} {}", used.vgprs.unwrap(), used.sgprs.unwrap()));
        lines.push(format!("symbol {name} {} {}", kernel.address().get(), kernel.code().len()));
    }
    lines
}

#[test]
#[ignore = "needs gcc, ROCm's comgr and the real libraries: .ci/install, cargo xtask libraries"]
fn comgr_reads_the_new_counts_and_symbols_of_grown_objects() {
    let sandbox = Sandbox::with(&[]);
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hip/comgr.c");
    let comgr = format!("{}/libamd_comgr.so.2", unpacked("rocm"));
    sandbox.tool(&format!(
        "gcc {source} {comgr} -Wl,--unresolved-symbols=ignore-in-shared-libs -o comgr"
    ));

    let mut all = objects(&library(ROCRAND));
    // This comgr reads no object of version 6.
    for name in ["hsa/mix-v3.co", "hsa/mix-v5.co"] {
        all.extend(objects(&fixture(name)));
    }
    for (target, object) in all {
        let output = patched(&object, &rules("s_endpgm => v_mov_b32 v40, 0; $&"));
        sandbox.write("grown", &output);
        let read = with_rocm_libraries(&sandbox, Command::new("./comgr").arg("grown")).ok();
        let expected = lines_for_comgr(&output);
        assert!(expected != lines_for_comgr(&object));
        for line in expected {
            assert!(read.lines().any(|theirs| theirs == line), "{target}: {line}");
        }
    }
}
