//! Pipelines for PAL, laid out as AMD's own compiler and as LLVM lay them out.

use amdpatch::Program;

use crate::llvm::object_from;
use crate::support::*;

/// An object with a local function of each name, and these directives after them.
fn pipeline(gpu: &str, names: &[&str], rest: &str) -> Vec<u8> {
    let function = |name: &&str| format!(".type {name},@function\n{name}:\ns_endpgm\n");
    object_from("amdgcn-amd-amdpal", gpu, &(names.iter().map(function).collect::<String>() + rest))
}

fn note(name: &str, kind: u32, words: &[u32]) -> String {
    let words: Vec<_> = words.iter().map(u32::to_string).collect();
    format!(
        ".section .note,\"\",@note\n.long {}, {}, {kind}\n.asciz \"{name}\"\n.p2align 2\n.long {}\n",
        name.len() + 1,
        4 * words.len(),
        words.join(", ")
    )
}

fn kernel_names(file: &[u8]) -> Vec<String> {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    object.kernels().unwrap().map(|kernel| kernel.name().to_string()).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_local_entry_point_is_a_kernel_with_what_the_metadata_says() {
    for (name, key) in [
        ("_amdgpu_cs_main", ".entry_point: _amdgpu_cs_main"),
        ("_amdgpu_cs_main", ".uses_uavs: true"),
        ("blur", ".entry_point_symbol: blur"),
    ] {
        let metadata = format!(
            ".amdgpu_pal_metadata
amdpal.pipelines:
  - .hardware_stages:
      .cs:
        {key}
        .sgpr_count: 30
        .vgpr_count: 16
        .threadgroup_dimensions: [8, 4, 2]
    .registers:
      0x2e13: 0x18000
.end_amdgpu_pal_metadata
"
        );
        let file = pipeline("gfx1030", &[name, "helper"], &metadata);
        assert_eq!(kernel_names(&file), [name]);
        let used = resources_of(&file);
        assert_eq!(
            [used.sgprs, used.vgprs, used.largest_work_group, used.lds_bytes, used.wave_size],
            [30, 16, 64, 1536, 64].map(Some)
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_stage_is_read_in_the_wave_size_that_llc_compiled_it_for() {
    for stage in ["cs", "ps", "vs", "gs", "hs"] {
        for lanes in [32, 64] {
            let source = format!("define amdgpu_{stage} void @main() {{ ret void }}");
            let sandbox = Sandbox::with(&[("in.ll", source.as_bytes())]);
            sandbox.tool(&format!(
                "llc-22 -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -mattr=+wavefrontsize{lanes} -filetype=obj in.ll"
            ));
            assert_eq!(resources_of(&sandbox.read("in.o")).wave_size, Some(lanes), "{stage}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_old_pipeline_has_its_gpu_and_registers_in_notes() {
    for (owner, version, gpu) in [
        ("AMD", [9, 0, 0], "gfx900"),
        ("AMD", [8, 0, 0], "gfx802"),
        ("AMDGPU", [9, 0, 2], "gfx902"),
    ] {
        let notes = note(owner, 3, &[0, version[0], version[1], version[2], 0, 0, 0])
            + &note(
                owner,
                12,
                &[0x1000_0027, 13, 0x1000_002e, 26, 0x2e07, 8, 0x2e08, 8, 0x2e09, 1],
            );
        let file = with_bytes_at(&pipeline(gpu, &["_amdgpu_cs_main"], &notes), 48, &[0; 4]);
        assert_eq!(targets(&file), [gpu]);
        let used = resources_of(&file);
        assert_eq!([used.vgprs, used.sgprs, used.largest_work_group], [13, 26, 64].map(Some));
    }
}
