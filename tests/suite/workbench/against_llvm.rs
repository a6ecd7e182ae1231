//! The text against llvm-mc, and edits against what llvm-mc and lld make of them.

use amdpatch::Program;

use super::*;
use crate::edited_source::{Case, GPUS, Side};
use crate::llvm::{assembled, linked};

/// llvm-mc's object for a text, by the command in its heading.
fn llvm_object(text: &str) -> Vec<u8> {
    let sandbox = Sandbox::with(&[("k.s", text.as_bytes())]);
    let options = text.lines().nth(1).unwrap().strip_prefix("; llvm-mc ").unwrap();
    sandbox.tool(&format!("llvm-mc-22 {options} k.s -o k.o"));
    sandbox.read("k.o")
}

fn code_by_name(file: &[u8]) -> Vec<(String, Vec<u8>)> {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    let everything = Selection::all();
    let all = object.select(&everything).unwrap();
    all.map(|function| (function.name().to_string(), function.code().to_vec())).collect()
}

fn constants(file: &[u8]) -> Vec<u8> {
    let sandbox = Sandbox::with(&[("in", file)]);
    sandbox.tool("llvm-objcopy-22 --dump-section .rodata=constants in out");
    sandbox.read("constants")
}

/// The descriptor that `bytes` start with, without the distance to its code.
fn descriptor(bytes: &[u8]) -> Vec<u8> {
    with_bytes_at(&bytes[..64], 16, &[0; 8])
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_makes_the_same_code_and_descriptor_of_the_text() {
    let machines = [
        "gfx600",
        "gfx700",
        "gfx802",
        "gfx906:xnack-",
        "gfx908 -O0",
        "gfx90a:sramecc+:xnack+",
        "gfx942 -mllvm -amdgpu-kernarg-preload-count=2",
        "gfx1010",
        "gfx10-3-generic",
        "gfx1100 -mwavefrontsize64",
        "gfx1201",
        "gfx1250",
    ];
    for machine in machines {
        let sandbox = Sandbox::with(&[]);
        let source = fixture_path("kernels/mix.cl");
        sandbox.tool(&format!(
            "clang-22 -target amdgcn-amd-amdhsa -nogpulib -w -O2 -mcpu={machine} {source} -o in"
        ));
        let file = sandbox.read("in");
        let text = printed(&file, "*");
        assert!(text.contains("twist@rel") && !text.contains(".long"), "{text}");
        let again = linked(&llvm_object(&text), "");
        assert!(code_by_name(&again) == code_by_name(&file), "{machine}");
        assert_eq!(descriptor(&constants(&again)), descriptor(&constants(&file)), "{machine}");
        assert!(with_text(&file, "*", &text).unwrap().1 == file, "{machine}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_directive_sets_the_bits_that_llvm_sets() {
    for gpu in ["gfx600", "gfx803", "gfx908", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"]
    {
        let file = linked(&assembled(gpu, "", ".amdhsa_user_sgpr_count 16"), "");
        let text = printed(&file, "k");
        let place = position(&file, &constants(&file));
        let mut ours = Vec::new();
        let mut blocks = String::new();
        let mut refused = Vec::new();
        for line in text.lines().filter(|line| line.starts_with("\t\t.amdhsa_")) {
            let (directive, old) = line.trim().split_once(' ').unwrap();
            let new = match (directive, old) {
                (".amdhsa_accum_offset", _) => "12",
                (".amdhsa_next_free_vgpr" | ".amdhsa_next_free_sgpr", _) => "43",
                (".amdhsa_user_sgpr_count", _) => "15",
                (_, "0") => "1",
                _ => "0",
            };
            // With room for all that a wave can start with, no register is added.
            let roomy = edited(&text, "next_free_sgpr", ".amdhsa_next_free_sgpr 31");
            let changed = edited(&roomy, &format!("{directive} "), &format!("{directive} {new}"));
            let Ok((_, output)) = with_text(&file, "k", &changed) else {
                refused.push(&directive[".amdhsa_".len()..]);
                continue;
            };
            let block = &changed[changed.find(".amdhsa_kernel k").unwrap()..];
            blocks += &block.replace("_kernel k", &format!("_kernel k{}", ours.len()));
            blocks += "\n";
            ours.push((directive, descriptor(&output[place..])));
        }
        let heading = text.split("\t.text").next().unwrap();
        let theirs = constants(&llvm_object(&format!("{heading}.rodata\n{blocks}")));
        assert_eq!(theirs.len(), 64 * ours.len());
        for ((directive, ours), theirs) in ours.iter().zip(theirs.chunks(64)) {
            assert_eq!(*ours, descriptor(theirs), "{gpu} {directive}");
        }
        let fixed = [
            "private_segment_fixed_size",
            "kernarg_size",
            "user_sgpr_kernarg_preload_length",
            "wavefront_size32",
            "shared_vgpr_count",
        ];
        assert!(refused.iter().all(|name| fixed.contains(name)), "{gpu}: {refused:?}");
    }
}

/// Functions that call, branch far, and refer to data and to one another, with code that comes and goes.
const PROGRAM: &str = "
    helper first; site; s_setpc_b64 s[30:31]; close first
    kernel k
    address table
    .Lagain: site
    s_cbranch_scc1 .Lagain
    s_getpc_b64 s[0:1]; .Lpc:; s_add_u32 s0, s0, .Lfar-.Lpc; s_addc_u32 s1, s1, (.Lfar-.Lpc)>>32
    s_setpc_b64 s[0:1]
    -s_sleep 2; +v_nops 100
    .Lfar: address last; s_swappc_b64 s[30:31], s[0:1]
    address first; s_swappc_b64 s[30:31], s[0:1]
    label: s_endpgm
    close k
    helper last; address table; s_setpc_b64 s[30:31]; close last
    kernel other; address last; s_swappc_b64 s[30:31], s[0:1]; s_endpgm; close other
    .rodata; .type table,@object; table: .long 1, 2, 3; .size table, 12";

#[test]
#[ignore = "needs LLVM 22"]
fn an_edited_text_gives_the_file_that_llvm_makes() {
    for gpu in GPUS {
        let case = Case::new(gpu, PROGRAM);
        case.check_with(|old| {
            let is_linked = old[16] == 3;
            let wanted =
                if is_linked { case.linked(Side::Edited) } else { case.object(Side::Edited) };
            let program = Program::parse(old).unwrap();
            let text = printed(&wanted, "*");
            let replaced =
                workbench("*").allow_hazards().replace_with_assembly(&program, "k.s", &text);
            written(&replaced.unwrap().1)
        });
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_label_that_is_entered_from_outside_is_followed_and_must_stay() {
    let text =
        "kernel k; site; .Lshared: s_endpgm; close k; kernel other; s_branch .Lshared; close other";
    let case = Case::new("gfx906", text);
    let old = case.linked(Side::Old);
    assert!(code_by_name(&linked(&llvm_object(&printed(&old, "*")), "")) == code_by_name(&old));
    let text = edited(&printed(&old, "k"), "v_mov_b32", "&\ns_sleep 1");
    case.assert_same(&with_text(&old, "k", &text).unwrap().1, &case.linked(Side::Edited));
    let error = with_text(&old, "k", &edited(&text, "entry1:", "")).unwrap_err();
    assert!(error.to_string().contains("keep that label"), "{error}");

    let branch = edited(&printed(&old, "other"), "s_branch", "s_sleep 1\n&");
    let (_, moved) = with_text(&old, "other", &branch).unwrap();
    assert!(printed(&moved, "other").contains("R_AMDGPU_REL16, k+4\n"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_entry_after_preloaded_arguments_keeps_its_place() {
    let mut case = Case::kernel("gfx942", "site; s_branch .Lmain; .p2align 8; .Lmain: site");
    case.fields = ".amdhsa_user_sgpr_kernarg_preload_length 1";
    let old = case.linked(Side::Old);
    let text = printed(&old, "k").replace("v1, 7\n", "v1, 7\ns_sleep 1\n");
    case.assert_same(&with_text(&old, "k", &text).unwrap().1, &case.linked(Side::Edited));
    let early = text.replace(".p2align 8\n.L0_pre", ".L0_pre");
    assert_refused_at(&old, "k", &early, "preloaded:", "256 bytes into its code");
}

#[test]
#[ignore = "needs LLVM 22"]
fn awkward_names_and_encodings_come_back() {
    let text = r#"
        .type "two words",@function; "two words": s_setpc_b64 s[30:31]; .size "two words", 4
        helper vcc; s_setpc_b64 s[30:31]; .size vcc, 4
        kernel k
        s_getpc_b64 s[0:1]; s_add_u32 s0, s0, "two words"@rel32@lo+4
        s_getpc_b64 s[0:1]; s_add_u32 s0, s0, "vcc"@rel32@lo+4
        s_getpc_b64 s[0:1]; s_add_u32 s0, s0, elsewhere@gotpcrel32@lo+4
        .long 0xbf8a0001
        s_endpgm; close k"#;
    let file = Case::new("gfx906", text).linked(Side::Old);
    let text = printed(&file, "*");
    for part in [
        "\"two words\"@rel32@lo",
        "\"vcc\"@rel32@lo",
        "elsewhere@gotpcrel32@lo",
        ".long 0xbf8a0001",
    ] {
        assert!(text.contains(part), "no `{part}` in: {text}");
    }
    llvm_object(&text);
    assert!(with_text(&file, "*", &text).unwrap().1 == file);
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_only_later_compilers_write_still_assembles() {
    let file = linked(&assembled("gfx1201", "s_sleep 1", ""), "");
    let code = "v_dual_mul_f32 v9, v9, v24 :: v_dual_mul_f32 v8, v8, v24\nv_mov_b16 v0.l, v0.h";
    let (_, later) = with_text(&file, "k", &edited(&printed(&file, "k"), "s_sleep", code)).unwrap();
    assert!(code_by_name(&llvm_object(&printed(&later, "k"))) == code_by_name(&later));
}

#[test]
#[ignore = "needs LLVM 22 and `cargo xtask libraries`"]
fn real_kernels_come_back_through_both_assemblers() {
    let library = library("libbitsandbytes_rocm64.so");
    let mut seen = Vec::new();
    for (target, object) in objects(&library) {
        if seen.contains(&target) || Program::parse(&object).is_err() {
            continue;
        }
        seen.push(target);
        let text = printed(&object, "*Optimizer32bit1State*");
        assert!(with_text(&object, "*Optimizer32bit1State*", &text).unwrap().1 == object);
        let theirs = code_by_name(&llvm_object(&text));
        let ours = code_by_name(&object);
        assert!(!theirs.is_empty() && theirs.iter().all(|function| ours.contains(function)));
    }
    assert!(seen.len() > 2);
}
