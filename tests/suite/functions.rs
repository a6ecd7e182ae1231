//! Where functions start and end, in objects that LLVM assembles.

use amdpatch::{ErrorKind, Program, Selection};
use amdpatch_testkit::clover;

use crate::llvm::*;
use crate::support::*;

const HSA: &str = "amdgcn-amd-amdhsa";

/// Each function as `name size`, with a `~` before a helper.
fn listed(file: &[u8]) -> String {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    let describe = |function: amdpatch::Kernel<'_>| {
        format!(
            "{}{} {}",
            if function.is_helper() { "~" } else { "" },
            function.name(),
            function.code().len()
        )
    };
    let kernels = object.kernels().unwrap().map(describe);
    kernels.chain(object.helpers().unwrap().map(describe)).collect::<Vec<_>>().join(", ")
}

fn function(name: &str, code: &str) -> String {
    format!(".text\n.protected {name}\n.globl {name}\n.type {name},@function\n{name}:\n{code}\n")
}

fn descriptor(name: &str) -> String {
    format!(
        ".rodata\n.amdhsa_kernel {name}\n.amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n"
    )
}

#[test]
#[ignore = "needs LLVM 22"]
fn sizes_aliases_and_data_divide_the_code() {
    let source = [
        function("first", "s_nop 1\ns_endpgm"),
        function("unsized", "s_nop 2\ns_nop 2\ns_endpgm"),
        ".protected table\n.globl table\n.type table,@object\ntable:\n.long 1, 2\n.size table, 8\n"
            .into(),
        function("another", "") + &function("sized", "s_nop 3\ns_endpgm\n.size sized, 8\ns_nop 4"),
        function("last", "s_endpgm\n.size last, 4") + &function("empty", ""),
        ["first", "another", "sized", "empty"].map(descriptor).concat(),
    ];
    let object = object_from(HSA, "gfx900", &source.concat());
    for file in [linked(&object, ""), linked(&object, "--strip-all"), object] {
        assert_eq!(
            listed(&file),
            "first 8, sized 8, another 8, empty 0, ~unsized 12, ~ 4, ~last 4"
        );
        let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
        let everything = Selection::all();
        let all = object.select(&everything).unwrap();
        let mut distances = Vec::from_iter(
            all.map(|one| one.address().get().wrapping_sub(one.offset().unwrap().get())),
        );
        distances.dedup();
        assert_eq!(distances.len(), 1);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernel_that_only_the_dynamic_table_has_is_found() {
    let source = function("a", "s_endpgm")
        + &function("b", "s_endpgm")
        + &descriptor("a")
        + &descriptor("b");
    let sandbox = Sandbox::with(&[("in", &linked(&object_from(HSA, "gfx900", &source), ""))]);
    sandbox.tool("llvm-objcopy-22 --strip-symbol=b.kd in");
    assert_eq!(listed(&sandbox.read("in")), "a 4, b 4");
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_is_only_declared_is_no_kernel() {
    let source =
        function("a", "s_endpgm") + &descriptor("a") + ".data\n.type b.kd,@object\n.quad b.kd";
    assert_eq!(listed(&object_from(HSA, "gfx900", &source)), "a 4");
}

#[test]
fn an_old_kernel_outside_the_code_is_damage() {
    let file = fixture("hsa/mix-v2.co");
    let elf = goblin::elf::Elf::parse(&file).unwrap();
    let table = elf.section_headers.iter().find(|section| section.sh_type == 2).unwrap();
    let index = elf.syms.iter().position(|symbol| symbol.st_type() == 10).unwrap();
    let error =
        read_error(&with_bytes_at(&file, table.sh_offset as usize + 24 * index + 8, &[0; 8]));
    assert!(
        error.kind() == ErrorKind::Malformed
            && error.to_string().contains("kernel `mix` lies in no"),
        "{error}"
    );

    let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
    let field =
        object.kernels().unwrap().next().unwrap().offset().unwrap().get() as usize - 256 + 16;
    let error = read_error(&with_bytes_at(&file, field, &[255, 0]));
    assert!(
        error.to_string().contains("inside the header") && error.offset().unwrap() == field as u64
    );
    assert!(code_of(&with_bytes_at(&file, field, &[4, 1]), "mix") == code_of(&file, "mix")[4..]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn relocations_guard_their_fields_in_every_container() {
    let code = "s_mov_b32 s0, 0x1234\ns_mov_b32 s1, x@rel32@lo\ns_mov_b32 s2, 0x1234\ns_endpgm";
    let source = function("k", code)
        + ".text\nlabel:\ns_endpgm\n.data\n.type x,@object\n.long 0, 0, 0, 0\nx: .long 0\n.quad x";
    let object = object_from("amdgcn--", "gfx900", &source);
    let in_clover = clover::program(&[("k", 0)], &object, true, 0);
    assert_eq!(listed(&in_clover), "k 32");
    let loadable = linked(
        &object_from(HSA, "gfx900", &source),
        "--emit-relocs -z notext --image-base=0x10000",
    );
    for file in [loadable, in_clover, object] {
        let rules = rules("s_mov_b32 $d, _ => s_mov_b32 $d, 0").allow_partial(true);
        let report = amdpatch::patch(&mut file.clone(), &rules).unwrap();
        assert_eq!(
            Vec::from_iter(report.sites().map(|site| site.refusal().is_some())),
            [false, true, false]
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_label_a_branch_or_data_ends_the_banks_that_llvm_objdump_shows() {
    for between in ["label:", "s_cbranch_scc0 0", ".long 0xffffffff"] {
        let code = format!("s_set_vgpr_msb 0x40\nv_mov_b32 v0, 0\n{between}\nv_mov_b32 v1, 0");
        let sandbox = Sandbox::with(&[("in", &assembled("gfx1250", &code, ""))]);
        let banked = |listing: String| listing.matches("/*v25").count();
        assert_eq!(banked(sandbox.tool("llvm-objdump-22 -d in")), 1);
        assert_eq!(
            [banked(sandbox.run("disasm --plain in").ok()), banked(sandbox.run("disasm in").ok())],
            [1, 2]
        );
    }
}
