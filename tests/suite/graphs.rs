//! Functions as graphs. Each expected address is that of a label, as llvm-mc and lld placed it.

use amdpatch::{Destination, ErrorKind, Function, Op, Opacity, Program, Selection};
use proptest::prelude::*;

use crate::assembly::kernel_of;
use crate::llvm::*;
use crate::support::*;

pub fn lifted(file: &[u8], name: &str) -> Function {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    let kernel = object.select(&Selection::all().kernel(name)).unwrap().next().unwrap();
    let function = Function::lift(kernel).unwrap();
    assert!(function.to_bytes().unwrap() == kernel.code());
    function
}

fn kernel(gpu: &str, code: &str) -> Vec<u8> {
    linked(&assembled(gpu, &code.replace(';', "\n"), ""), "")
}

fn symbol(file: &[u8], name: &str) -> u64 {
    let elf = goblin::elf::Elf::parse(file).unwrap();
    elf.syms.iter().find(|symbol| elf.strtab.get_at(symbol.st_name) == Some(name)).unwrap().st_value
}

/// The destination of each jump and call through registers.
fn far_destinations(function: &Function) -> Vec<Destination> {
    let is_far = |op| matches!(op, Some(Op::SSetpcB64 | Op::SSwappcB64 | Op::SAddPcI64));
    let jumps = function.instructions().filter(|one| is_far(one.op()));
    jumps.map(|jump| function.destination(jump.address()).unwrap()).collect()
}

/// Their targets, which must all be known.
fn far_targets(function: &Function) -> Vec<Vec<u64>> {
    let targets = |destination| match destination {
        Destination::Known(addresses) => addresses.iter().map(|address| address.get()).collect(),
        other => panic!("{other:?}"),
    };
    far_destinations(function).into_iter().map(targets).collect()
}

/// As Tensile writes it for a label that may be in either direction.
const EITHER_WAY: &str = "s_getpc_b64 s[0:1]; s_add_i32 s2, far, 4; s_cmp_ge_i32 s2, 0; s_cbranch_scc1 forwards; \
    s_abs_i32 s2, s2; s_sub_u32 s0, s0, s2; s_subb_u32 s1, s1, 0; s_setpc_b64 s[0:1]; \
    forwards: s_add_u32 s0, s0, s2; s_addc_u32 s1, s1, 0; s_setpc_b64 s[0:1]";

#[test]
#[ignore = "needs LLVM 22"]
fn tensiles_far_branch_is_followed_in_either_direction() {
    let ahead = kernel("gfx906", &format!("{EITHER_WAY}; s_sleep 1; far: s_sleep 2"));
    let function = lifted(&ahead, "k");
    assert_eq!(far_targets(&function), [vec![], vec![symbol(&ahead, "far")]]);
    assert_eq!(function.opacity(), None);

    let behind = kernel("gfx906", &format!("s_sleep 1; far: s_sleep 2; {EITHER_WAY}"));
    let function = lifted(&behind, "k");
    assert_eq!(far_targets(&function), [vec![symbol(&behind, "far")], vec![]]);
    assert_eq!(function.opacity(), None);
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_decides_a_far_branchs_direction_stays_and_the_rest_may_change() {
    let file = kernel("gfx906", &format!("{EITHER_WAY}; far: v_not_b32 v0, v1; v_not_b32 v0, v0"));
    for rule in ["s_cmp_ge_i32 => s_cmp_lt_i32", "s_cbranch_scc1 => s_cbranch_scc0"] {
        let error = refused(&file, &rules(rule)).to_string();
        assert!(error.contains("address calculation"), "{error}");
    }
    patched(&file, &rules(crate::safety::FUSE));
}

#[test]
#[ignore = "needs LLVM 22"]
fn constants_are_followed_wherever_they_are_made() {
    for (gpu, code) in [
        (
            "gfx906",
            "s_mov_b32 s4, far-pc; s_cbranch_scc0 on; s_sleep 1; on: s_getpc_b64 s[0:1]; pc: s_add_u32 s0, s4, s0",
        ),
        (
            "gfx906",
            "s_getpc_b64 s[0:1]; pc: s_movk_i32 s4, -3; s_mul_i32 s4, s4, 8; s_sub_u32 s0, s0, s4",
        ),
        ("gfx1250", "s_get_pc_i64 s[0:1]; pc: s_add_nc_u64 s[0:1], s[0:1], far-pc"),
    ] {
        let jump = if gpu == "gfx1250" { "s_set_pc_i64" } else { "s_setpc_b64" };
        let file =
            kernel(gpu, &format!("{code}; {jump} s[0:1]; s_sleep 1; s_sleep 2; far: s_sleep 3"));
        assert_eq!(far_targets(&lifted(&file, "k")), [[symbol(&file, "far")]], "{code}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_call_may_have_several_callees_within_its_kernel() {
    let address = |name| format!("s_getpc_b64 s[0:1]; .L{name}: s_add_u32 s0, s0, {name}-.L{name}");
    let code = format!(
        "s_cbranch_scc0 other; {}; s_branch call; other: {}; \
        call: s_swappc_b64 s[2:3], s[0:1]; s_swappc_b64 s[2:3], s[0:1]; s_endpgm; \
        relu: s_setpc_b64 s[2:3]; gelu: s_setpc_b64 s[2:3]",
        address("relu"),
        address("gelu")
    );
    let file = kernel("gfx90a", &code);
    let function = lifted(&file, "k");
    let [first, second, relu, gelu] = &far_destinations(&function)[..] else { panic!() };
    let callees: Vec<u64> = first.addresses().iter().map(|address| address.get()).collect();
    assert_eq!(callees, [symbol(&file, "relu"), symbol(&file, "gelu")]);
    assert_eq!((second, relu, gelu), (first, &Destination::Caller, &Destination::Caller));
    assert_eq!(function.opacity(), None);
}

#[test]
#[ignore = "needs LLVM 22"]
fn clangs_calls_and_tables_are_references_linked_or_not() {
    let body = "void k(global int *p); constant int table[64] = {1, 2, 3, 5, 8};
        static __attribute__((noinline)) int leaf(int x) { return table[x]; }
        kernel void k(global int *p) { p[0] = leaf(p[1]); }";
    for flags in ["-mcpu=gfx906", "-mcpu=gfx1201", "-mcpu=gfx1250", "-mcpu=gfx906 -c"] {
        let file = compiled("clang-22", flags, body);
        assert_eq!(far_targets(&lifted(&file, "k")), [[symbol(&file, "leaf")]], "{flags}");

        let leaf = lifted(&file, "leaf");
        assert_eq!(far_destinations(&leaf), [Destination::Caller]);
        let targets: Vec<_> = leaf.references().map(|to| to.target.map(|at| at.get())).collect();
        let table = if flags.ends_with("-c") { None } else { Some(symbol(&file, "table")) };
        // A table that others can see is reached through the global offset table.
        let is_direct = targets == [table];
        assert!(is_direct || (targets.len() == 1 && table.is_some()), "{flags}: {targets:?}");
        assert_eq!(leaf.opacity(), None);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_relocation_gives_the_target_of_a_branch_or_call() {
    let call = |name| {
        format!(
            "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, {name}@rel32@lo+4\ns_swappc_b64 s[30:31], s[0:1]\n"
        )
    };
    let code = format!(
        "{}{}s_branch away\n.globl here\nhere: s_endpgm\n.section .other,\"ax\"\naway:",
        call("here"),
        call("elsewhere")
    );
    let file = assembled("gfx906", &code, "");
    let function = lifted(&file, "k");
    let [here, elsewhere] = &far_destinations(&function)[..] else { panic!() };
    assert_eq!(here.addresses()[0].get(), symbol(&file, "here"));
    assert_eq!(elsewhere, &Destination::Linked);
    let branch = function.instructions().find(|one| one.op() == Some(Op::SBranch)).unwrap();
    assert_eq!(function.destination(branch.address()), Some(Destination::Linked));
}

#[test]
#[ignore = "needs LLVM 22"]
fn blocks_start_at_labels_and_after_branches() {
    let code = "s_sleep 1; head: s_sleep 2; s_cbranch_scc0 exit; body: s_getpc_b64 s[0:1]; \
        pc: s_add_u32 s0, s0, head-pc; s_setpc_b64 s[0:1]; exit:";
    let file = kernel("gfx1030", code);
    let [k, head, body, exit] = ["k", "head", "body", "exit"].map(|name| symbol(&file, name));
    let outline = |block: amdpatch::Block| {
        (block.start.get(), block.end.get(), block.successors.iter().map(|to| to.get()).collect())
    };
    let blocks: Vec<(u64, u64, Vec<u64>)> = lifted(&file, "k").blocks().map(outline).collect();
    let expected = [
        (k, head, vec![head]),
        (head, body, vec![body, exit]),
        (body, exit, vec![head]),
        (exit, exit + 4, vec![]),
    ];
    assert_eq!(blocks, expected);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernel_that_preloads_arguments_has_two_entries() {
    let fields =
        ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_user_sgpr_kernarg_preload_length 2";
    let function = lifted(&assembled("gfx942", ".fill 70, 4, 0xbf800000", fields), "k");
    let entries: Vec<u64> = function.entries().iter().map(|entry| entry.get()).collect();
    assert_eq!(entries, [0, 256]);
    assert_eq!(function.blocks().map(|block| block.start.get()).collect::<Vec<_>>(), entries);
}

#[test]
fn what_cannot_be_followed_is_opaque_with_its_reason() {
    for (code, reason) in [
        (".long 0xffffffff", "is no instruction"),
        ("s_branch 1; s_mov_b32 s0, 0x1234", "inside an instruction"),
        ("s_setpc_b64 s[4:5]", "targets of the jump"),
        ("s_getpc_b64 s[0:1]; s_add_u32 s0, s0, s4", "uses the program counter"),
        ("s_getpc_b64 s[0:1]; s_load_dword s2, s[0:1], 0x40", "uses the program counter"),
        ("s_getpc_b64 s[0:1]; v_mov_b32 v0, s0", "uses the program counter"),
        ("s_getpc_b64 s[0:1]; s_mov_b32 m0, s0", "uses the program counter"),
        ("s_cbranch_scc0 1; s_getpc_b64 s[0:1]; s_add_u32 s0, s0, 4", "uses the program counter"),
    ] {
        let opacity = lifted(&kernel_of("v5", code), "mix").opacity().expect(code);
        assert!(opacity.to_string().contains(reason), "{code}: {opacity}");
    }
    // PAL's shaders take only the high half, and a call returns wherever it goes.
    for code in [
        "s_getpc_b64 s[0:1]; s_mov_b32 s0, s4; s_load_dword s2, s[0:1], 0x0",
        "s_swappc_b64 s[30:31], s[4:5]",
    ] {
        assert_eq!(lifted(&kernel_of("v5", code), "mix").opacity(), None, "{code}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn propagation_gives_up_rather_than_take_more_than_linear_time() {
    // Each round of the loop makes one more register unknown.
    let shifting = |registers: usize| {
        let set: String = (2..=registers).map(|to| format!("s_mov_b32 s{to}, 0;")).collect();
        let shift: String =
            (2..registers).map(|to| format!("s_mov_b32 s{to}, s{};", to + 1)).collect();
        let code = format!(
            "s_getpc_b64 s[0:1]; {set} again: {shift} s_mov_b32 s{registers}, m0; \
            .fill 2000, 4, 0xbf800000; s_cbranch_vccz again"
        );
        kernel("gfx906", &code)
    };
    assert_eq!(lifted(&shifting(20), "k").opacity(), None);
    assert_eq!(lifted(&shifting(100), "k").opacity(), Some(Opacity::TooComplex));
    let error = refused(&shifting(100), &rules("s_cbranch_vccz => s_cbranch_vccnz"));
    assert!(error.to_string().contains("too many steps"), "{error}");
}

#[test]
fn terascale_is_not_lifted() {
    let file = fixture("catalyst/sha256-cypress.bin");
    let object = Program::parse(&file).unwrap().objects().next().unwrap().unwrap();
    let error = Function::lift(object.kernels().unwrap().next().unwrap()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[test]
#[ignore = "needs LLVM 22"]
fn listings_name_the_targets_of_far_branches() {
    let file = kernel("gfx906", &format!("{EITHER_WAY}; s_sleep 1; far: s_sleep 2"));
    let far = symbol(&file, "far");
    let sandbox = Sandbox::with(&[("k.co", &file)]);
    let listing = sandbox.run("disasm k.co").ok();
    assert_eq!(
        listing.matches(&format!("s_setpc_b64 s[0:1]  ; .L{far:x}\n")).count(),
        1,
        "{listing}"
    );
    assert!(listing.contains(&format!("\n.L{far:x}:\n{far:06x} ")), "{listing}");

    let json = sandbox.run("disasm k.co --json").json();
    let instructions = json["kernels"][0]["instructions"].as_array().unwrap();
    let jumps = instructions.iter().filter(|one| one["mnemonic"] == "s_setpc_b64");
    let targets: Vec<_> = jumps.map(|jump| jump["branch_target"].as_u64()).collect();
    assert_eq!(targets, [None, Some(far)]);
}

#[test]
fn a_call_has_its_callees_address_in_json() {
    let file = fixture("hsa/mix-gfx1201.co");
    let json = Sandbox::with(&[("k.co", &file)]).run("disasm k.co --json --kernel mix").json();
    let instructions = json["kernels"][0]["instructions"].as_array().unwrap();
    let call = instructions.iter().find(|one| one["mnemonic"] == "s_swappc_b64").unwrap();
    assert_eq!(call["branch_target"], symbol(&file, "twist"));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_words_lift_and_are_written_back(
        gpu in prop::sample::select(&["v5", "gfx90a", "gfx1030", "gfx1201"][..]),
        words in prop::collection::vec(
            // Most random words are vector instructions, so scalar ones and branches get their share.
            prop_oneof![any::<u32>(), 0x8000_0000..0xc000_0000_u32, 0xbf80_0000..0xbfc0_0000_u32],
            1..16,
        ),
    ) {
        let lines: Vec<String> = words.iter().map(|word| format!(".long {word:#x}")).collect();
        let function = lifted(&kernel_of(gpu, &lines.join("; ")), "mix");
        let liveness = amdpatch::Liveness::of(&function);
        for block in function.blocks() {
            prop_assert!(liveness.before(block.start).is_some());
        }
    }
}
