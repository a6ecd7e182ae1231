//! GCN instructions through the public API, and kernels to put them in.

use amdpatch::{Instruction, Instructions, Program, RegisterFile, Value, WaveSize};

use crate::support::*;

pub fn bytes_of(instruction: &Instruction) -> Vec<u8> {
    instruction.words().flat_map(u32::to_le_bytes).collect()
}

fn parse(gpu: &str, text: &str) -> Instruction {
    Instruction::parse(text, gpu.parse().unwrap(), None).unwrap()
}

/// A fixture with other code in one function. Lines are joined by `;`, and may be `.long`.
pub fn with_code_in(file: &[u8], name: &str, lines: &str) -> Vec<u8> {
    let object = Program::parse(file).unwrap().objects().next().unwrap().unwrap();
    let function = object
        .kernels()
        .unwrap()
        .chain(object.helpers().unwrap())
        .find(|function| function.name() == name)
        .unwrap();
    let gpu = object.target().unwrap().gpu().to_string();
    let encode = |line: &str| match line.trim().strip_prefix(".long 0x") {
        Some(digits) => u32::from_str_radix(digits, 16).unwrap().to_le_bytes().into(),
        None => bytes_of(&parse(&gpu, line)),
    };
    let mut code: Vec<u8> = lines.split(';').flat_map(encode).collect();
    assert!(code.len() <= function.code().len());
    code.extend(encode("s_endpgm").repeat((function.code().len() - code.len()) / 4));
    with_bytes_at(file, function.offset().unwrap().get() as usize, &code)
}

/// `gpu` is the rest of a fixture's name; `v5` is for gfx906.
pub fn kernel_of(gpu: &str, lines: &str) -> Vec<u8> {
    with_code_in(&fixture(&format!("hsa/mix-{gpu}.co")), "mix", lines)
}

pub fn text_of(file: &[u8]) -> String {
    let all: Vec<_> = instructions(file).iter().map(ToString::to_string).collect();
    all.join("; ").trim_end_matches("; s_endpgm").into()
}

#[test]
fn operands_know_how_they_are_used() {
    let uses = |gpu: &str, text: &str| {
        let describe = |operand: amdpatch::Operand| {
            let name = operand.register().map_or("#".into(), |register| register.to_string());
            format!(
                "{}{name}{}",
                if operand.is_implicit { "+" } else { "" },
                ["", "<", ">", "<>"]
                    [usize::from(operand.is_read) + 2 * usize::from(operand.is_written)]
            )
        };
        parse(gpu, text).operands().map(describe).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(uses("gfx900", "s_addc_u32 s1, s2, 5"), "s1> s2< #< +scc<>");
    assert_eq!(
        uses("gfx900", "v_addc_co_u32 v1, vcc, v2, v3, vcc"),
        "v1> vcc> v2< v3< vcc< +vcc<> +exec<"
    );
    assert_eq!(uses("gfx900", "v_cmp_eq_u32 vcc, s0, v1"), "vcc> s0< v1< +vcc> +exec<");
    assert_eq!(
        uses("gfx1030", "v_cndmask_b32 v0, v1, v2, vcc_lo"),
        "v0> v1< v2< vcc< +vcc< +exec<"
    );
    assert_eq!(uses("gfx1030", "v_fmac_f32 v0, v1, v2"), "v0<> v1< v2< +exec< +mode<");
    assert_eq!(uses("gfx803", "ds_write_b64 v1, v[2:3]"), "v1< v[2:3]< +exec< +m0<");
    assert_eq!(
        uses("gfx90a", "global_load_dwordx2 a[0:1], v[2:3], off"),
        "a[0:1]> v[2:3]< # +exec<"
    );
    assert_eq!(
        uses("gfx1100", "v_dual_mov_b32 v0, v4 :: v_dual_add_f32 v1, v5, v6").split(" +").next(),
        Some("v0> v4< v1> v5< v6<")
    );
    assert_eq!(
        parse("gfx600", "v_add_f64 v[0:1], 1.0, v[2:3]").operands().nth(1).unwrap().value,
        Value::Inline(1_f64.to_bits())
    );
    let wide = Instruction::parse(
        "v_cmp_eq_u32 vcc, s0, v1",
        "gfx1100".parse().unwrap(),
        Some(WaveSize::Wave64),
    )
    .unwrap();
    assert_eq!(
        wide.operands().next().unwrap().register().map(|vcc| (vcc.file, vcc.count)),
        Some((RegisterFile::Vcc, 2))
    );
}

/// The bytes are llvm-mc's for the same text.
#[test]
fn people_may_write_what_llvm_does_not_print() {
    let cases = [
        (
            "gfx900",
            "V_ADD_F32\tv1,abs(v2),neg(v3) CLAMP ; comment",
            &[0xd101_8101_u32, 0x4002_0702][..],
        ),
        ("gfx900", "v_mul_f32 v0, 3.5, v1", &[0x0a00_02ff, 0x4060_0000]),
        ("gfx900", "v_add_f16 v0, 0.1, v1", &[0x3e00_02ff, 0x2e66]),
        ("gfx900", "s_mov_b32 s0, 0xffffffff", &[0xbe80_00c1]),
        ("gfx900", "s_waitcnt lgkmcnt(0) & vmcnt(0)", &[0xbf8c_0070]),
        ("gfx900", "s_branch -1", &[0xbf82_ffff]),
        ("gfx900", "v_mov_b32 v0, v1 row_shl:0x1", &[0x7e00_02fa, 0xff01_0101]),
        (
            "gfx900",
            "v_pk_add_f16 v0, v1, v2 op_sel:[0, 0] op_sel_hi:[1,1]",
            &[0xd38f_4000, 0x1802_0501],
        ),
    ];
    for (gpu, text, words) in cases {
        assert_eq!(parse(gpu, text).words().collect::<Vec<_>>(), words, "{text}");
    }
}

/// llvm-mc gives the words here, and for each refused line other bits than the default's.
#[test]
fn only_a_modifiers_default_is_taken_for_its_default() {
    let taken = [
        ("gfx900", "v_mov_b32 v0, v1 row_shl:1 bound_ctrl:0", [0x7e00_02fa_u32, 0xff09_0101]),
        ("gfx1200", "v_mov_b32 v0, v1 row_shl:1 bound_ctrl:0", [0x7e00_02fa, 0xff01_0101]),
        ("gfx1200", "v_cmp_eq_i16 vcc_lo, v38.h, v71.h op_sel:[1,1]", [0xd432_186a, 0x0002_8f26]),
        ("gfx900", "v_pk_fma_f16 v0, v1, v2, v3 op_sel_hi:[1,1,1]", [0xd38e_4000, 0x1c0e_0501]),
        ("gfx900", "v_mov_b32 v0, v1 dst_sel:6 src0_sel:BYTE_1", [0x7e00_02f9, 0x0001_1601]),
    ];
    for (gpu, text, words) in taken {
        assert_eq!(parse(gpu, text).words().collect::<Vec<_>>(), words, "{text}");
    }
    let refused = [
        ("gfx900", "v_pk_fma_f16 v0, v1, v2, v3 op_sel_hi:[1,1]"),
        ("gfx900", "v_mov_b32 v0, v1 dst_sel:1 src0_sel:BYTE_1"),
        ("gfx1200", "v_alignbit_b32 v4, 0x616a, s64, v103.h op_sel:[1,1,1]"),
    ];
    for (gpu, text) in refused {
        assert!(Instruction::parse(text, gpu.parse().unwrap(), None).is_err(), "{text}");
    }
}

#[test]
fn a_mistake_is_pointed_at() {
    let cases = [
        ("gfx900", "v_add_f23 v0, v1, v2", "did you mean v_add_f16 or v_add_f32"),
        ("gfx900", "v_dot2_f32_f16 v0, v1, v2, v3", "it is on gfx906, gfx908"),
        (
            "gfx900",
            "v_add_f32 v0, v1, v[2:3]",
            "one register\n  v_add_f32 v0, v1, v[2:3]\n                    ^^^^^^",
        ),
        ("gfx900", "v_bfi_b32 v0, 0x1234, v1, v2", "takes no literal"),
        ("gfx90a", "v_add_f64 v[1:2], v[2:3], v[4:5]", "even number"),
        ("gfx900", "s_load_dwordx2 s[1:2], s[4:5], 0", "multiple of 2"),
        ("gfx900", "ds_read_b32 v0, v1 offset:65536", "from 0 to 65535"),
        ("gfx1030", "s_add_u32 s0, 0x100, 0x200", "only one literal"),
        ("gfx900", "v_add_f32 v0, v1", "missing"),
        ("gfx908", "ds_read_b32 a0, v1", "before gfx90a"),
    ];
    for (gpu, text, message) in cases {
        let error = Instruction::parse(text, gpu.parse().unwrap(), None).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn changing_an_operand_keeps_bits_that_the_text_loses() {
    let code = [0xff, 0x38, 0x08, 0x7e, 0x00, 0x80, 0xff, 0xff];
    for gpu in ["gfx1100", "gfx1200"] {
        let old = Instructions::new(&code, gpu.parse().unwrap(), None).unwrap().next().unwrap();
        assert_eq!(old.to_string(), "v_mov_b16_e32 v4.l, 0x8000");
        assert_eq!(
            bytes_of(&old.with_operand(0, "v5.l").unwrap()),
            with_bytes_at(&code, 2, &[0x0a])
        );
        assert_eq!(old.with_operand(1, "v1.h").unwrap().size(), 4);
    }
}

#[test]
fn a_word_that_is_no_instruction_is_printed_and_counted() {
    let sandbox = Sandbox::with(&[(
        "in",
        &kernel_of("gfx1030", "s_nop 1; .long 0xffffffff; .long 0xbe8003d1; s_branch -2"),
    )]);
    let ran = sandbox.run("disasm in --kernel mix --plain");
    assert!(
        ran.stdout.starts_with("s_nop 1\n.long 0xffffffff\n.long 0xbe8003d1\ns_branch 65534\n")
            && ran.stderr.contains("2 words")
    );
    let cut: Vec<_> = Instructions::new(&[0xff, 0, 0x80, 0xbe, 7], "gfx900".parse().unwrap(), None)
        .unwrap()
        .map(|one| one.to_string())
        .collect();
    assert_eq!(cut, [".long 0xbe8000ff", ".byte 0x07"]);
}

/// The words are llvm-mc's.
#[test]
fn the_oldest_gpus_take_m0_and_exec_as_operands() {
    for gpu in ["gfx600", "gfx700"] {
        for (text, word) in [
            ("s_mov_b32 m0, -1", 0xbefc03c1),
            ("s_movk_i32 m0, 0x10", 0xb07c0010),
            ("s_mov_b64 exec, s[4:5]", 0xbefe0404),
            ("s_and_b64 s[0:1], exec, vcc", 0x87806a7e),
            ("v_mov_b32 v0, m0", 0x7e00027c),
        ] {
            assert_eq!(Vec::from_iter(parse(gpu, text).words()), [word], "{text}");
        }
    }
}
