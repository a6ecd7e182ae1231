//! More registers, against what LLVM makes of a source that asks for them.

use goblin::elf::section_header::SHT_SYMTAB;

use super::edit::{LEAD, Written, changed, parse};
use super::tools::{assemble, assert_same, link, run, text};
use crate::container::{Descriptor, RegisterCounts};
use crate::error::{ErrorKind, Result};
use crate::target::Gpu;

fn counts(vgprs: u32, agprs: u32, sgprs: u32) -> RegisterCounts {
    RegisterCounts { vgprs, agprs, sgprs, ..RegisterCounts::default() }
}

/// The offset of `kernel.kd`.
fn descriptor_in(object: &[u8]) -> usize {
    let elf = parse(object);
    let symbols = elf.symbols(SHT_SYMTAB).unwrap();
    let symbol = symbols.iter().find(|symbol| symbol.name.bytes == b"kernel.kd").unwrap().entry;
    let section = &elf.sections[symbol.st_shndx];
    (section.sh_offset + symbol.st_value - section.sh_addr) as usize
}

fn raised(object: &[u8], gpu: &str, counts: RegisterCounts) -> Result<Written> {
    let descriptor = LEAD + descriptor_in(object);
    changed(object, |model, _| model.raise_registers(descriptor, gpu.parse()?, counts))
}

/// llc counts the registers that inline assembly clobbers, for the descriptor and the metadata alike.
/// `scalar` leaves out the reserved registers. The counts' own symbols are stripped.
fn compiled(target: &str, vgprs: u32, agprs: u32, scalar: u32) -> Vec<u8> {
    let mut clobbers = format!("~{{v{}}},~{{s{}}}", vgprs - 1, scalar - 1);
    if agprs > 0 {
        clobbers += &format!(",~{{a{}}}", agprs - 1);
    }
    let source = format!(
        r#"
        @table = protected addrspace(1) global ptr @kernel
        define protected amdgpu_kernel void @kernel() #0 {{
            call void asm sideeffect "", "{clobbers}"()
            ret void
        }}
        attributes #0 = {{ nounwind "amdgpu-flat-work-group-size"="1,64" }}
        "#
    );
    let llc = format!("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu={target} -filetype=obj IN -o OUT");
    let strip = "llvm-objcopy-22 --wildcard -N kernel.num* IN OUT";
    run(strip, &run(&llc, source.as_bytes()))
}

fn noted(object: &[u8], key: &str) -> u32 {
    let notes = text("llvm-readelf-22 --notes IN", object);
    let (_, rest) = notes.split_once(&format!("{key}:")).unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
#[ignore = "needs LLVM 22"]
fn counts_equal_those_of_llc() {
    let plain = [counts(37, 0, 41), counts(41, 0, 41), counts(200, 0, 70), counts(256, 0, 90)];
    let banked = [counts(37, 0, 41), counts(50, 0, 41), counts(256, 0, 90)];
    let separate = [counts(37, 3, 41), counts(37, 130, 41), counts(140, 130, 41)];
    let unified =
        [counts(37, 0, 41), counts(45, 0, 50), counts(141, 130, 50), counts(256, 256, 50)];
    let moving_agprs = [counts(37, 8, 41), counts(41, 8, 41), counts(130, 8, 41)];
    let cases: [(&str, &[RegisterCounts]); 13] = [
        ("gfx700", &plain),
        ("gfx802", &plain[..3]),
        ("gfx803", &plain),
        ("gfx906", &plain),
        ("gfx908", &separate),
        ("gfx90a", &unified),
        ("gfx90a", &moving_agprs),
        ("gfx942", &unified),
        ("gfx1030", &plain),
        ("gfx1030 -mattr=+wavefrontsize64", &plain),
        ("gfx1100", &plain),
        ("gfx1201", &plain),
        ("gfx1250", &banked),
    ];
    for (target, steps) in cases {
        let gpu = target.split(' ').next().unwrap();
        let build =
            |step: RegisterCounts| link(&compiled(target, step.vgprs, step.agprs, step.sgprs), "");
        let old = build(steps[0]);
        for &step in &steps[1..] {
            let new = build(step);
            let wanted = RegisterCounts { sgprs: noted(&new, ".sgpr_count"), ..step };
            let case = format!("{target}, {wanted:?}");
            assert_same(&raised(&old, gpu, wanted).unwrap().bytes, &new, &case);
            assert_same(&raised(&new, gpu, steps[0]).unwrap().bytes, &new, &case);

            let gpu: Gpu = gpu.parse().unwrap();
            let foreseen = Descriptor::at(&old, descriptor_in(&old)).resources_with(gpu, wanted);
            let given = Descriptor::at(&new, descriptor_in(&new));
            assert_eq!(foreseen, given.resources_with(gpu, RegisterCounts::default()), "{case}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn registers_left_by_rounding_are_taken_only_if_they_are_known_to_be_unused() {
    // 44 registers are given as 48, and the descriptor calls the last four accumulation registers.
    let old = compiled("gfx90a", 44, 0, 41);
    let wanted = RegisterCounts { has_all_agprs: true, ..counts(45, 0, 0) };
    let ours = raised(&old, "gfx90a", wanted).unwrap();
    assert_same(&ours.bytes, &compiled("gfx90a", 45, 0, 41), "known to be unused");

    let descriptor = Descriptor::at(&old, descriptor_in(&old));
    let careful = descriptor.resources_with("gfx90a".parse().unwrap(), counts(45, 0, 0));
    assert_eq!((careful.vgprs, careful.agprs), (Some(48), Some(8)));
}

/// As Tensile writes it: with a note for each kernel. `padding` goes into the name of the other kernel.
fn written_by_hand(directives: &str, noted: &str, padding: usize) -> String {
    let note = |name: &str, symbol: &str, counts: &str| {
        format!(
            ".amdgpu_metadata
amdhsa.version: [1, 1]
amdhsa.kernels:
- {{ .name: {name}, .symbol: {symbol}, .kernarg_segment_size: 0, .kernarg_segment_align: 8,
    .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
    .max_flat_workgroup_size: 64, {counts} }}
.end_amdgpu_metadata\n"
        )
    };
    let other = note(&"x".repeat(padding + 1), "other.kd", ".vgpr_count: 1, .sgpr_count: 1");
    format!(
        ".text
        .globl kernel
        .protected kernel
        .p2align 8
        kernel: s_endpgm
        .rodata
        .p2align 6
        .amdhsa_kernel kernel
            .amdhsa_next_free_sgpr 8
            {directives}
        .end_amdhsa_kernel
        {other}{}{other}",
        note("kernel", "kernel.kd", &format!("{noted}, .sgpr_count: 8"))
    )
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_longer_note_moves_what_follows_it() {
    let mut longer = 0;
    // With some of these names, the longer note pushes the descriptor to its next alignment.
    for padding in (0..32).step_by(4) {
        let build = |directives: &str, noted: &str| {
            assemble(&written_by_hand(directives, noted, padding), "gfx90a")
        };
        let old = build(".amdhsa_next_free_vgpr 8\n.amdhsa_accum_offset 8", ".vgpr_count: 8");
        let new = build(
            ".amdhsa_next_free_vgpr 330\n.amdhsa_accum_offset 200",
            ".vgpr_count: 330, .agpr_count: 130",
        );
        let wanted = counts(200, 130, 0);
        assert_same(&raised(&old, "gfx90a", wanted).unwrap().bytes, &new, "unlinked");
        let old = link(&old, "");
        let new = link(&new, "");
        assert_same(&raised(&old, "gfx90a", wanted).unwrap().bytes, &new, "linked");
        longer += usize::from(descriptor_in(&new) > descriptor_in(&old));
    }
    assert!(longer > 0);
}

#[test]
#[ignore = "needs LLVM 22"]
fn accumulation_registers_that_only_the_descriptor_shows_are_kept() {
    let build = |total: u32, accum_offset: u32| {
        let directives =
            format!(".amdhsa_next_free_vgpr {total}\n.amdhsa_accum_offset {accum_offset}");
        assemble(&written_by_hand(&directives, &format!(".vgpr_count: {total}"), 0), "gfx90a")
    };
    let ours = raised(&build(48, 16), "gfx90a", counts(22, 0, 0)).unwrap();
    assert_same(&ours.bytes, &build(56, 24), "no .agpr_count");
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx1250_gets_more_than_256_registers() {
    let build = |count: u32| {
        let directive = format!(".amdhsa_next_free_vgpr {count}");
        assemble(&written_by_hand(&directive, &format!(".vgpr_count: {count}"), 0), "gfx1250")
    };
    for count in [700, 1024] {
        let ours = raised(&build(20), "gfx1250", counts(count, 0, 0)).unwrap();
        assert_same(&ours.bytes, &build(count), "gfx1250");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn shared_registers_must_keep_their_numbers() {
    let directives =
        ".amdhsa_next_free_vgpr 8\n.amdhsa_wavefront_size32 0\n.amdhsa_shared_vgpr_count 1";
    let source = written_by_hand(directives, ".vgpr_count: 8", 0);
    let object = assemble(&source, "gfx1030 -mattr=+wavefrontsize64");
    assert!(raised(&object, "gfx1030", counts(8, 0, 50)).is_ok());
    assert_eq!(raised(&object, "gfx1030", counts(9, 0, 0)).unwrap_err().kind(), ErrorKind::Refused);
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_a_descriptor_cannot_say_is_refused() {
    for (gpu, most, too_many) in [
        ("gfx906", counts(256, 0, 0), counts(257, 0, 0)),
        ("gfx906", counts(0, 0, 112), counts(0, 0, 113)),
        ("gfx906", counts(0, 0, 0), counts(0, 1, 0)),
        ("gfx802", counts(0, 0, 96), counts(0, 0, 97)),
        ("gfx908", counts(0, 256, 0), counts(0, 257, 0)),
        ("gfx90a", counts(0, 256, 0), counts(0, 257, 0)),
        ("gfx90a", counts(256, 256, 0), counts(u32::MAX, u32::MAX, u32::MAX)),
        ("gfx1250", counts(1024, 0, 0), counts(1025, 0, 0)),
    ] {
        let object = compiled(gpu, 4, 0, 8);
        assert!(raised(&object, gpu, most).is_ok(), "{gpu}, {most:?}");
        let error = raised(&object, gpu, too_many).expect_err(&format!("{gpu}, {too_many:?}"));
        assert_eq!(error.kind(), ErrorKind::Refused);
    }
}
