//! What a kernel is given, from each place that a file can say it.

use amdpatch::{Plan, Program, Resources};

use crate::llvm::*;
use crate::support::*;

fn counts(given: Resources) -> [Option<u32>; 6] {
    [given.vgprs, given.agprs, given.sgprs, given.lds_bytes, given.scratch_bytes, given.wave_size]
}

#[test]
fn the_old_header_agrees_with_the_metadata_of_the_same_kernel() {
    let [header, metadata] =
        [2, 3].map(|version| resources_of(&fixture(&format!("hsa/mix-v{version}.co"))));
    assert_eq!((counts(header), metadata.largest_work_group), (counts(metadata), Some(256)));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_descriptor_gives_what_llvm_was_asked_for_in_whole_blocks() {
    let common = ".amdhsa_group_segment_fixed_size 96\n.amdhsa_private_segment_fixed_size 20\n.amdhsa_next_free_vgpr 33";
    for (gpu, field, vgprs, agprs, sgprs, wave) in [
        ("gfx900", "next_free_sgpr 20", 36, None, Some(32), 64),
        ("gfx908", "next_free_sgpr 4", 36, Some(36), Some(16), 64),
        ("gfx90a", "accum_offset 12", 12, Some(28), Some(16), 64),
        ("gfx1030", "wavefront_size32 0", 36, None, None, 64),
        ("gfx1030", "wavefront_size32 1", 40, None, None, 32),
        ("gfx1250", "next_free_sgpr 4", 48, None, None, 32),
    ] {
        let given = resources_of(&assembled(gpu, "", &format!("{common}\n.amdhsa_{field}")));
        assert_eq!(
            counts(given),
            [Some(vgprs), agprs, sgprs, Some(96), Some(20), Some(wave)],
            "{gpu}"
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn mesa_objects_have_the_counts_in_llvms_comments() {
    let source = "kernel void small(global int *data) { *data = 1; }
        kernel void large(global int *data, int count) {
            local volatile int shared[50];
            for (int index = 0; index < count; index++) if (data[index]) shared[index] = data[index * 3] ^ data[9];
            #ifdef __AMDGCN__
            __asm volatile(\"\" ::: \"v21\", \"s27\");
            #endif
        }";
    for (triple, gpu) in [("r600", "cypress"), ("amdgcn--", "tahiti")] {
        let sandbox = Sandbox::with(&[("k.cl", source.as_bytes())]);
        sandbox.tool(&format!(
            "clang-22 -target {triple} -mcpu={gpu} -w -nogpulib -O2 k.cl -c -emit-llvm"
        ));
        // clang adds a callable copy of each kernel, and on r600 those cannot use local memory.
        sandbox.tool("llvm-extract-22 --func=small --func=large --rglob=.* k.bc -o kernels.bc");
        sandbox.tool("llc-22 kernels.bc -filetype=obj -o k.o");
        let file = sandbox.read("k.o");
        let listing = sandbox.tool("llc-22 kernels.bc -o -");
        let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
        let [small, large] =
            [0, 1].map(|index| object.kernels().unwrap().nth(index).unwrap().resources().unwrap());
        let listing = &listing[listing.find("\nlarge:").unwrap()..];
        let after = |key: &str| {
            let digits = |rest: &str| {
                rest.split(|one: char| !one.is_ascii_digit()).next()?.parse::<u32>().ok()
            };
            listing
                .split(key)
                .skip(1)
                .filter_map(digits)
                .filter(|&number| number < 120)
                .max()
                .unwrap()
        };
        if triple == "r600" {
            assert_eq!(
                [large.gprs, large.stack_entries],
                [Some(after(" T") + 1), Some(after("STACK_SIZE = "))]
            );
            assert_eq!([small.lds_bytes, large.lds_bytes], [Some(0), Some(200)]);
        } else {
            assert_eq!(
                [large.vgprs, large.sgprs],
                [Some(4 * (after("VGPRBlocks: ") + 1)), Some(8 * (after("SGPRBlocks: ") + 1))]
            );
            assert_eq!([small.vgprs, large.vgprs], [Some(4), Some(24)]);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_pal_shader_has_its_counts_in_the_metadata() {
    let stage = [
        ".entry_point_symbol: k",
        ".lds_size: 512",
        ".scratch_memory_size: 20",
        ".sgpr_count: 9",
        ".vgpr_count: 5",
        ".wavefront_size: 64",
    ];
    let source = format!(
        ".type helper,@function\nhelper:\nv_cmp_eq_u32 vcc_lo, v0, v1\n.globl k\n.type k,@function\nk:\ns_endpgm\n.amdgpu_pal_metadata\namdpal.pipelines:\n  - .hardware_stages:\n      .cs:\n        {}\n.end_amdgpu_pal_metadata\n",
        stage.join("\n        ")
    );
    let file = object_from("amdgcn-amd-amdpal", "gfx1100", &source);
    assert_eq!(
        counts(resources_of(&file)),
        [Some(5), None, Some(9), Some(512), Some(20), Some(64)]
    );
    // A helper runs in its kernel's wave size.
    assert!(Sandbox::with(&[("in", &file)]).run("disasm in").ok().contains("vcc, v0, v1"));
}

fn is_accepted(file: &[u8], rule: &str) -> bool {
    let plan = Plan::survey(&Program::parse(file).unwrap(), &rules(rule).keep_size(true)).unwrap();
    let site = plan.report().sites().next().unwrap();
    site.refusal()
        .inspect(|reason| assert!(reason.contains("descriptor give"), "{reason}"))
        .is_none()
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_rule_may_use_a_scalar_register_where_llvm_would_give_no_more() {
    for gpu in ["gfx700", "gfx803", "gfx900", "gfx900:xnack-", "gfx942"] {
        for special in
            ["exec", "vcc", "flat_scratch"].into_iter().take(if gpu == "gfx942" { 2 } else { 3 })
        {
            let reserve =
                |name: &str| format!(".amdhsa_reserve_{name} {}\n", u8::from(special == name));
            let reserved = reserve("vcc")
                + &if gpu == "gfx942" { String::new() } else { reserve("flat_scratch") };
            let object = |count: u32| {
                let code = format!("s_mov_b64 s[0:1], {special}\ns_not_b32 s0, s1");
                assembled(gpu, &code, &format!("{reserved}.amdhsa_next_free_sgpr {count}"))
            };
            let file = object(9);
            for count in 10..=17 {
                let rule = format!("s_not_b32 $d, _ => s_not_b32 $d, s{}", count - 1);
                let fits = resources_of(&object(count)) == resources_of(&file);
                assert_eq!(is_accepted(&file, &rule), fits, "{gpu} {special} {count}");
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn helpers_and_accumulators_have_their_limits() {
    let file = assembled("gfx90a", "v_accvgpr_write_b32 a0, 0", "");
    let writes = |register| {
        is_accepted(
            &file,
            &format!("v_accvgpr_write_b32 _, 0 => v_accvgpr_write_b32 {register}, 0"),
        )
    };
    assert_eq!(["a7", "a8"].map(writes), [true, false]);

    // Another function may use `vcc` and `flat_scratch`, which are the last 6 of the 16.
    for (gpu, last) in [("gfx803", 9), ("gfx600", 13)] {
        let code = "s_not_b32 s0, s1\n.type helper,@function\nhelper:\nv_not_b32 v0, v1";
        let file = assembled(gpu, code, ".amdhsa_next_free_sgpr 9");
        let reads = |name: &str, register: String| {
            is_accepted(&file, &format!("{name} $d, _ => {name} $d, {register}"))
        };
        assert_eq!(
            [last, last + 1].map(|number| reads("s_not_b32", format!("s{number}"))),
            [true, false]
        );
        assert_eq!([15, 16].map(|number| reads("v_not_b32", format!("v{number}"))), [true, false]);
    }
}
