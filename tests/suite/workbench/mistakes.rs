//! Texts that are wrong, or that cannot go into their object.

use amdpatch::ErrorKind::{self, InvalidArgument, Refused};

use super::*;

/// The line to change, what it becomes, the line that is blamed, and why.
type Mistake = (&'static str, &'static str, &'static str, ErrorKind, &'static str);

#[rustfmt::skip]
const MISTAKES: &[Mistake] = &[
    ("s_barrier", "s_barier", "s_barier", InvalidArgument, "did you mean s_barrier"),
    ("s_barrier", "v_mov_b32 v0, v300", "v300", InvalidArgument, "from 0 to 255"),
    ("s_barrier", "v_add_f32 v0, vv1, v2", "vv1", InvalidArgument, "no register"),
    ("s_barrier", "s_branch .Lnowhere", "nowhere", InvalidArgument, "no label of this function"),
    ("s_barrier", "s_branch 30000", "30000", Refused, "lands on no instruction"),
    ("s_barrier", ".Lx:\n.Lx: ; again", "again", InvalidArgument, "already"),
    ("s_barrier", ".Lx: s_mov_b32 s0, .Lx", ".Lx", InvalidArgument, "no fixed address"),
    ("s_barrier", "s_mov_b32 s0, twist@abs32@lo", "@abs", Refused, "none can be added"),
    ("s_barrier", "s_mov_b32 s0, twist@rel33", "@rel33", InvalidArgument, "no kind of relocation"),
    ("s_barrier", "s_branch .Lfar\n.fill 40000, 4, 0xbf800000\n.Lfar:", "s_branch", InvalidArgument, "128 KiB"),
    ("s_barrier", ".fill 4000000000, 4, 0", ".fill", InvalidArgument, "padding may make"),
    ("s_barrier", ".long 0xffffffff", ".long", Refused, "no instruction of gfx1030"),
    ("s_barrier", ".byte 1\ns_sleep 1", "s_sleep", InvalidArgument, "no whole words"),
    ("s_barrier", ".macro m", ".macro", InvalidArgument, "llvm-mc and ld.lld"),
    ("s_barrier", "s_setpc_b64 s[8:9]", "s_setpc", Refused, "targets of this jump are not known"),
    ("s_endpgm", "s_sleep 1", "s_sleep", Refused, "run past the function"),
    (".size", "&\ns_sleep 1", "s_sleep", InvalidArgument, "in no function"),
    ("s_getpc", ".L0_pc1: s_sleep 1\ns_sleep 1\ns_getpc_b64 s[20:21]\ns_add_u32 s20, s20, .L0_pc1-mix ; x", "; x", Refused, "label that is not on its"),
    ("s_barrier", "s_getpc_b64 s[20:21]\ns_add_u32 s20, s20, 1000", "1000", Refused, "may be stale"),
    ("s_barrier", ".Lp: s_getpc_b64 s[20:21]\ns_add_u32 s20, s20, mix-(.Lp+4)\ns_addc_u32 s21, s21, 0", "s21, s21", Refused, "its high half is not 0"),
    ("next_free_vgpr", ".amdhsa_next_free_vgpr 1", "free_vgpr", Refused, "but this gives it 1"),
    ("next_free_vgpr", ".amdhsa_next_free_vgpr 257", "free_vgpr", Refused, "at most 256"),
    ("next_free_vgpr", "", ".amdhsa_kernel", InvalidArgument, "lacks `.amdhsa_next_free_vgpr`"),
    ("next_free_sgpr", ".amdhsa_next_free_sgpr 2", "free_sgpr", Refused, "scalar registers"),
    ("group_segment", ".amdhsa_group_segment_fixed_size 65540", "65540", Refused, "at most 65536"),
    ("group_segment", ".amdhsa_group_segment_size 4", "group_segment", InvalidArgument, "did you mean"),
    ("ieee_mode", ".amdhsa_ieee_mode 2", "ieee_mode", InvalidArgument, "from 0 to 1"),
    ("ieee_mode", "&\n.amdhsa_ieee_mode 0 ; again", "again", InvalidArgument, "twice"),
    ("size32", ".amdhsa_wavefront_size32 0", "size32", Refused, "must stay 1"),
    ("kernarg_size", ".amdhsa_kernarg_size 4", "kernarg_size", Refused, "must stay"),
    ("user_sgpr_count", ".amdhsa_user_sgpr_count 1", "sgpr_count", InvalidArgument, "ask for"),
    (".end_amdhsa", "", ".amdhsa_kernel", InvalidArgument, "has no `.end_amdhsa_kernel`"),
];

#[test]
fn each_mistake_is_pointed_at() {
    let file = fixture("hsa/mix-gfx1030.co");
    let text = printed(&file, "mix");
    for &(part, new, blamed, kind, reason) in MISTAKES {
        let error = assert_refused_at(&file, "mix", &edited(&text, part, new), blamed, reason);
        assert_eq!(error.kind(), kind, "{error}");
    }
}

#[test]
fn a_work_group_must_still_fit() {
    let file = fixture("hsa/mix-gfx1030.co");
    let text = edited(&printed(&file, "mix"), "next_free_vgpr", ".amdhsa_next_free_vgpr 256");
    with_text(&file, "mix", &text).unwrap();
    let large = with_bytes_at(&file, position(&file, b"workgroup_size\xcd\x01\x00") + 15, &[4]);
    assert_refused_at(&large, "mix", &text, "free_vgpr", "work-group of 1024");
    let named = edited(&printed(&file, "mix"), "s_barrier", "v_mov_b32 v255, 0");
    assert_refused_at(&large, "mix", &named, "v255", "work-group of 1024");
}

#[test]
fn an_object_file_keeps_its_relocations() {
    let file = fixture("hsa/mix-gfx1030.o");
    let text = printed(&file, "mix");
    let lost = with_text(&file, "mix", &edited(&text, "@rel32@hi", "")).unwrap_err();
    assert!(lost.to_string().contains("has lost that operand"), "{lost}");
}

#[test]
fn the_command_changes_nothing_and_says_where() {
    let file = fixture("hsa/mix-gfx1030.co");
    let text = edited(&printed(&file, "mix"), "s_barrier", "\tv_mov_b32 v0, v300 ; \x1b[2J");
    let utf_16: Vec<u8> = "\u{feff}s_endpgm".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sandbox = Sandbox::with(&[
        ("k.co", &file),
        ("k.s", text.as_bytes()),
        ("wide.s", &utf_16),
        ("empty.s", b""),
        ("other.s", printed(&fixture("hsa/mix-gfx90a.co"), "mix").as_bytes()),
        ("saxpy.s", printed(&fixture("hsa/saxpy-gfx1030.co"), "*").as_bytes()),
        ("old.bin", &fixture("catalyst/sha256-cypress.bin")),
    ]);
    let place = format!("k.s:{}:16: ", line_of(&text, "v300"));
    let ran = sandbox.refuses("replace k.co --kernel mix --with k.s --in-place", 2, &place);
    assert!(ran.stderr.ends_with("v300 ; \\u{1b}[2J\n                 ^^^^\n"), "{}", ran.stderr);
    sandbox.refuses("replace k.co --kernel mix --with wide.s -o out", 2, "save it as UTF-8");
    sandbox.refuses("replace k.co --kernel mix --with empty.s -o out", 2, "has no instruction");
    sandbox.refuses("replace k.co --kernel mix --with other.s -o out", 1, "it is for gfx90a");
    sandbox.refuses("replace k.co --kernel mix --with saxpy.s -o out", 2, "has no function `mix`");
    sandbox.refuses("replace k.co --kernel max --with saxpy.s -o out", 1, "no kernels named `max`");
    sandbox.refuses("replace k.co --with k.s -o out", 2, "--kernel");
    sandbox.refuses("disasm old.bin --asm", 2, "only gfx6 and later");
}
