//! TeraScale's operands and modifiers as values. Each is spelled here as llc would, from its fields
//! alone, and compared with llc's own listing.

use amdpatch::{
    AluModifier, Channel, Channels, IndexMode, Instruction, Instructions, Modifier, Operand,
    Register, RegisterFile, Role, Value,
};
use amdpatch_testkit::catalyst::{CAYMAN, CYPRESS};
use amdpatch_testkit::terascale::*;

use crate::support::*;
use crate::terascale::{Line, Listed, listed_fixture, pair_with_listing};

fn llvm_channels(channels: Channels) -> String {
    channels.to_string().to_uppercase()
}

fn llvm_register(register: Register) -> String {
    let number = register.first;
    let channels = llvm_channels(register.channels);
    assert_eq!(register.count, 1);
    match (register.file, register.index) {
        (RegisterFile::General, None) => format!("T{number}.{channels}"),
        (RegisterFile::General, Some(IndexMode::Address)) => {
            format!("T({number}+AR.x).{channels}+")
        }
        (RegisterFile::ConstantCache, None) => {
            format!("KC{}[{}].{channels}", number / 32, number % 32)
        }
        (RegisterFile::PreviousVector, None) => format!("PV.{channels}"),
        (RegisterFile::PreviousScalar, None) => "PS".into(),
        (RegisterFile::LdsQueue, None) if number == 0 => "OQAP".into(),
        (RegisterFile::Address, None) if number == 0 => "AR.x".into(),
        _ => panic!("{register:?}"),
    }
}

fn llvm_operand(operand: &Operand) -> String {
    let mut text = match operand.value {
        Value::Register(register) => llvm_register(register),
        Value::Swizzled { register, selects, .. } => {
            let selects: String = selects.iter().map(ToString::to_string).collect();
            format!("T{}.{}", register.first, selects.to_uppercase().trim_end_matches('_'))
        }
        Value::Literal(bits) => format!("={bits}"),
        Value::Inline(bits @ (1 | 0xffff_ffff)) => (bits as i32).to_string(),
        Value::Inline(bits) => format!("{:?}", f32::from_bits(bits as u32)),
        Value::Immediate(number) => format!("#{number}"),
        Value::Off => "(MASKED)".into(),
        other => panic!("{other:?}"),
    };
    if operand.modifiers.is_absolute {
        text = format!("|{text}|");
    }
    if operand.modifiers.is_negated {
        text = format!("-{text}");
    }
    text
}

/// llc names a result wherever it goes, even where our text leaves it implicit.
fn llvm_alu_operands(instruction: &Instruction) -> Vec<String> {
    let operands: Vec<_> = instruction.operands().collect();
    let result = operands.iter().find(|operand| operand.is_written && !operand.is_read);
    let masked = operands.iter().find(|operand| operand.value == Value::Off);
    let sources = operands.iter().filter(|operand| operand.is_read);
    result.or(masked).into_iter().chain(sources).map(llvm_operand).collect()
}

/// Each modifier, and what llc's line has if and only if the instruction has that modifier.
const MARKS: [(AluModifier, &str); 8] = [
    (AluModifier::Clamp, "_SAT"),
    (AluModifier::MultiplyBy2, " * 2.0"),
    (AluModifier::MultiplyBy4, " * 4.0"),
    (AluModifier::DivideBy2, " / 2.0"),
    (AluModifier::UpdateExecMask, "ExecMask,"),
    (AluModifier::UpdatePredicate, "Pred,"),
    (AluModifier::Predicate(false), "Pred_sel_zero"),
    (AluModifier::Predicate(true), "Pred_sel_one"),
];

fn alu_modifiers(instruction: &Instruction) -> Vec<AluModifier> {
    let mut modifiers = Vec::new();
    for modifier in instruction.modifiers() {
        let Modifier::TeraScale(modifier) = modifier else { panic!("{modifier:?}") };
        modifiers.push(modifier);
    }
    modifiers
}

fn check_alu(Listed { instruction, llvm, literals }: &Listed) {
    let modifiers = alu_modifiers(instruction);
    let (line, swizzles) = llvm.split_once("BS:").unwrap_or((llvm, ""));
    let mut line = line.to_owned();
    for (modifier, mark) in MARKS {
        assert_eq!(modifiers.contains(&modifier), line.contains(mark), "{llvm}");
        line = line.replace(mark, "");
    }
    match modifiers.last() {
        Some(AluModifier::VectorSwizzle([x, y, z])) => {
            assert!(swizzles.starts_with(&format!("VEC_{x}{y}{z}")), "{llvm}");
        }
        Some(AluModifier::TransSwizzle([x, y, z])) => {
            assert!(swizzles.ends_with(&format!("SCL_{x}{y}{z}")), "{llvm}");
        }
        _ => assert_eq!(swizzles, "", "{llvm}"),
    }

    line = line.replace(" * ", " ").replace(" + ", "+").replace("AR.x (MASKED)", "AR.x");
    for (channel, value) in "xyzw".chars().zip(literals) {
        line = line.replace(&format!("literal.{channel}"), &format!("={value}"));
    }
    let mut expected: Vec<_> = words_of(&line).skip(1).collect();
    // llc names a register even for a result that is masked.
    if expected.get(1) == Some(&"(MASKED)") {
        expected.remove(0);
    }
    assert_eq!(llvm_alu_operands(instruction), expected, "{llvm}");
}

fn words_of(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', ',']).filter(|word| !word.is_empty())
}

/// Whether `operand` is the GPR that llc calls `name`, with at least the channels in that name.
fn includes(operand: &Operand, name: &str) -> bool {
    let register = operand.register().unwrap();
    let (number, channels) = name.split_once('.').unwrap_or((name, ""));
    let own = llvm_channels(register.channels);
    number == format!("T{}", register.first)
        && channels.chars().all(|channel| own.contains(channel))
}

fn check_other(Listed { instruction, llvm, .. }: &Listed) {
    let operands: Vec<_> = instruction.operands().collect();
    let ours: Vec<_> = operands.iter().map(llvm_operand).collect();
    let written = operands.iter().find(|operand| operand.is_written);
    let words: Vec<_> = words_of(llvm).collect();
    match words[..] {
        [name, destination, address, _, buffer] if name.starts_with("VTX_READ") => {
            assert_eq!(ours, [destination, address, buffer]);
            assert_eq!(llvm_register(written.unwrap().register().unwrap()), destination);
            assert!(operands[1].is_read && !operands[0].is_read, "{llvm}");
        }
        ["TEX_SAMPLE", destination, coordinates, resource, sampler, _] => {
            let resource = resource.replace("RID:", "#");
            let sampler = sampler.replace("SID:", "#");
            assert_eq!(ours, [destination, coordinates, &resource, &sampler]);
            assert_eq!(written, operands.first());
            assert!(operands[1].is_read && includes(&operands[1], coordinates), "{llvm}");
        }
        [name, _, data, index, ..] if name.starts_with("MEM_RAT") => {
            assert!(includes(&operands[0], index) && includes(&operands[1], data), "{llvm}");
            assert!(written.is_none() && operands.iter().all(|operand| operand.is_read));
            if words[1] == "STORE_RAW" {
                assert_eq!(ours[1], data);
            }
        }
        ["EXPORT", data] => {
            assert_eq!(ours, [data]);
            assert!(written.is_none() && operands[0].is_read, "{llvm}");
        }
        _ => assert_eq!(operands, [], "{llvm}"),
    }
}

fn check(listing: &[Listed]) {
    for listed in listing {
        match listed.instruction.role() {
            Role::Alu { .. } => check_alu(listed),
            _ => check_other(listed),
        }
    }
}

#[test]
fn every_operand_agrees_with_llcs_listing() {
    for gpu in ["cypress", "cayman"] {
        let listing = listed_fixture(gpu);
        assert!(listing.len() > 250);
        check(&listing);
    }
}

/// Compiles one function for cypress, and pairs each of its instructions with llc's line.
fn listed_by_llc(name: &str, source: &str, flags: &str) -> Vec<Listed> {
    let sandbox = Sandbox::with(&[(name, source.as_bytes())]);
    let llc = format!("llc-22 -mtriple=r600 -mcpu=cypress -show-mc-encoding {flags} {name} -o -");
    let mut code = Vec::new();
    let mut lines = Vec::new();
    for line in sandbox.tool(&llc).lines() {
        let Some((text, encoding)) = line.split_once("; encoding: [0x") else { continue };
        let bytes = encoding.trim_end_matches(']').split(",0x");
        let bytes: Vec<_> = bytes.map(|hex| u8::from_str_radix(hex, 16).unwrap()).collect();
        lines.push(Line::new(&bytes, &text.split_whitespace().collect::<Vec<_>>().join(" ")));
        code.extend(bytes);
    }
    let ours = Instructions::new(&code, "cypress".parse().unwrap(), None).unwrap();
    pair_with_listing(ours.collect(), &lines)
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_sample_and_an_export_agree_with_llc() {
    let shader = "define amdgpu_ps void @main(<4 x float> inreg %in) {
        %place = shufflevector <4 x float> %in, <4 x float> poison, <4 x i32> <i32 2, i32 0, i32 0, i32 1>
        %texel = call <4 x float> @llvm.r600.tex(<4 x float> %place, i32 0, i32 0, i32 0, i32 3, i32 2, i32 1, i32 1, i32 1, i32 1)
        %ends = shufflevector <4 x float> %texel, <4 x float> <float 0.0, float 1.0, float 0.0, float 0.0>, <4 x i32> <i32 3, i32 1, i32 4, i32 5>
        call void @llvm.r600.store.swizzle(<4 x float> %ends, i32 0, i32 0)
        ret void
    }";
    let listing = listed_by_llc("main.ll", shader, "");
    for name in ["TEX_SAMPLE", "EXPORT"] {
        assert!(listing.iter().any(|listed| listed.llvm.starts_with(name)), "{name}");
    }
    check(&listing);
}

/// llc seldom chooses these modifiers, but it encodes and prints them when its input is machine IR.
#[test]
#[ignore = "needs LLVM 22"]
fn every_modifier_agrees_with_llc() {
    let mut lines = Vec::new();
    for number in 0..120 {
        let bit = |place: u32| number >> place & 1;
        let updates = format!("{}, {}", bit(0), bit(1));
        let result = format!("{}, {}, 0, {}", bit(2), number >> 3 & 3, bit(5));
        let first = format!("$kc1_163_z, {}, 0, {}, -1", bit(6), bit(0));
        let second = ["$t5_w", "$half", "$one_int", "$one", "$zero"][number % 5];
        let second = format!("{second}, {}, 0, {}, -1", bit(1), bit(2));
        let predicate = ["off", "zero", "one"][number % 3];
        // MULLO_INT runs in slot t, which has fewer bank swizzles.
        let (opcode, swizzles) = if number % 7 < 3 { ("MULLO_INT_eg", 4) } else { ("ADD", 6) };
        lines.push(format!(
            "    $t1_y = {opcode} {updates}, {result}, {first}, {second}, 1, $pred_sel_{predicate}, 0, {}\n",
            number % swizzles
        ));
    }
    let control =
        format!("    CF_ALU 2, 0, 0, 0, 0, 0, 0, {}, 1\n    CF_END_EG\n", lines.len() - 1);
    let source = format!("name: k\nbody: |\n  bb.0:\n{control}{}", lines.concat());
    let listing = listed_by_llc("k.mir", &source, "-start-after=r600cf");
    assert_eq!(listing.len(), lines.len() + 2);
    check(&listing);
}

/// Each operand that has a register, with `r` if it is read, `w` if written and `i` if implicit.
fn registers(instruction: &Instruction) -> String {
    let mut texts = Vec::new();
    for operand in instruction.operands() {
        let Some(register) = operand.register() else { continue };
        let mut text = format!("{register}:");
        let marks = [(operand.is_read, 'r'), (operand.is_written, 'w'), (operand.is_implicit, 'i')];
        text.extend(marks.iter().filter(|(is_set, _)| *is_set).map(|(_, mark)| mark));
        texts.push(text);
    }
    texts.join(" ")
}

fn alu(word: u64) -> Instruction {
    instructions(&with_clause(CYPRESS, &[word | LAST]))[1]
}

/// The words are built from the field positions in Mesa's `sb_bc_fmt_def.inc`.
#[test]
fn what_llvm_does_not_emit_has_operands() {
    let lds = |operation: u64| op3(17, 0, [2, 3, 4]) & !(1 << 53) | operation << 53;
    let words = [
        (
            op3(MULADD, 0, [127, 448 + 2, 5 + (1 << 9)]) | 4 << 26,
            "R1.x:w T0.x:r Param2.x:r R5[AL].x:r",
        ),
        (
            op3(MULADD, 3, [256 + 33, 228, 200 + (2 << 10)]),
            "R1.w:w KC3[1].x:r TIME_LO:r SEL(200).z:r",
        ),
        (op3(MULADD, 1, [219, 220, 222]), "R1.y:w QA:r QB:r QB:rw"),
        // Multi2Sim's emulator has READ2_RET put a value on each queue.
        (lds(0x34), "R2.x:r R3.x:r QA:wi QB:wi"),
        (op2(0xff, 0, [2, 3]), ""),
    ];
    for (word, expected) in words {
        assert_eq!(registers(&alu(word)), expected);
    }
    assert_eq!(alu_modifiers(&alu(lds(0x0f) | 1 << 59 | 1 << 25)), [AluModifier::Offset(33)]);
    let halves: Vec<_> = alu(op2(ADD, 0, [245, 247])).operands().map(|one| one.value).collect();
    assert_eq!(halves[1..], [Value::Inline(0x3ff0_0000), Value::Inline(0x3fe0_0000)]);

    let x_0_w = 0b011_111_100_000;
    let fetches = [
        ([2 | 4 << 16 | 1 << 23 | 2 << 26 | 5 << 32 | x_0_w << 41, 0], "R5-R7.xyw:w R4[AL].x:r"),
        ([0x10 | 4 << 16 | 5 << 32 | 0xfff << 41, x_0_w << 20], "R5: R4.xw:r"),
        ([4 << 16 | 1 << 26 | 1 << 28 | 5 << 32 | x_0_w << 41, 0], "R5.xyw:w R4.x:r R4.y:ri"),
        (
            [2 | 4 << 8 | 6 << 11 | 2 << 18 | 0o111 << 20 | 5 << 32 | 0x20 << 41 | 9 << 48, 0xff8],
            "R5.x:w R6[GLOBAL].y:r R9:r",
        ),
    ];
    for ([low, high], expected) in fetches {
        let file = wrapped(CAYMAN, bytes(&[control(1, 2), CAYMAN_END, low, high]));
        assert_eq!(registers(&instructions(&file)[1]), expected);
    }

    let controls = [
        (control(0x50, 1 << 13 | 2 << 15 | 3 << 23) | 3 << 44 | 1 << 48, "R3.x:r R2-R3.xy:r"),
        (control(0x50, 2 << 15 | 3 << 23) | 8 << 44, "R2.w:r"),
        (control(0x56, 2 << 15 | 3 << 23) | 1 << 44, "R3: R2.x:r"),
    ];
    for (word, expected) in controls {
        let file = wrapped(CYPRESS, bytes(&[word, EVERGREEN_END]));
        assert_eq!(registers(&instructions(&file)[0]), expected);
    }
}

#[test]
fn registers_overlap_only_in_a_shared_channel() {
    let source =
        |fields: u64| alu(op2(MOV, 0, [fields, 0])).operands().nth(1).unwrap().register().unwrap();
    let channel_y = 1 << 10;
    let relative = 1 << 9;
    let r2_y = source(2 + channel_y);
    assert!(r2_y.channels.iter().eq([Channel::Y]));
    for (other, overlaps) in [
        (2 + channel_y, true),
        (2, false),
        (3 + channel_y, false),
        (128 + 2 + channel_y, false),
        (7 + channel_y + relative, true),
        (2 + relative, false),
    ] {
        assert_eq!(r2_y.overlaps(source(other)), overlaps, "{}", source(other));
        assert_eq!(source(other).overlaps(r2_y), overlaps, "{}", source(other));
    }
}
