//! Instructions as values, through the public API. The words are llvm-mc's for the same text.

use amdpatch::modifier::{Dimension, DppControl, SdwaSelect};
use amdpatch::{
    ErrorKind, Instruction, Instructions, Modifier, Op, Operand, Register, RegisterFile, Result,
    Value,
};

fn parse(gpu: &str, text: &str) -> Instruction {
    Instruction::parse(text, gpu.parse().unwrap(), None).unwrap()
}

fn make(gpu: &str, op: Op, operands: &[Operand], modifiers: &[Modifier]) -> Result<Instruction> {
    Instruction::new(op, operands, modifiers, gpu.parse().unwrap(), None)
}

fn words(instruction: Result<Instruction>) -> Vec<u32> {
    instruction.unwrap().words().collect()
}

fn registers(file: RegisterFile, first: u16, count: u16) -> Operand {
    Register::new(file, first, count).into()
}

fn v(number: u16) -> Operand {
    registers(RegisterFile::Vector, number, 1)
}

#[test]
fn one_operation_has_each_gpus_name_and_bits() {
    let operands = [v(1), registers(RegisterFile::Vcc, 0, 2), v(2), v(3)];
    let cases = [
        ("gfx600", "v_add_i32_e32 v1, vcc, v2, v3", 0x4a02_0702),
        ("gfx900", "v_add_co_u32_e32 v1, vcc, v2, v3", 0x3202_0702),
    ];
    for (gpu, text, word) in cases {
        let made = make(gpu, Op::VAddCoU32, &operands, &[]).unwrap();
        assert_eq!((made.to_string().as_str(), words(Ok(made))), (text, vec![word]));
        assert_eq!(parse(gpu, text).op(), Some(Op::VAddCoU32));
    }
}

#[test]
fn modifiers_are_values_and_choose_the_encoding() {
    let shifted = parse("gfx900", "v_rcp_f32 v0, -|v1| row_shl:1 bank_mask:3");
    let expected =
        [Modifier::Dpp(DppControl::RowShiftLeft(1)), Modifier::RowMask(0xf), Modifier::BankMask(3)];
    assert!(shifted.modifiers().eq(expected));
    let source = shifted.operands().nth(1).unwrap().modifiers;
    assert!(source.is_negated && source.is_absolute && !source.is_sign_extended);

    let mut extended = v(2);
    extended.modifiers.is_sign_extended = true;
    let byte = [Modifier::Src0Sel(SdwaSelect::Byte1)];
    assert_eq!(
        words(make("gfx900", Op::VAddU32, &[v(1), extended, v(3)], &byte)),
        [0x6802_06f9, 0x0609_1602]
    );
}

#[test]
fn an_immediate_is_an_inline_constant_where_it_can_be() {
    let add = |source: Value| make("gfx900", Op::VAddF32, &[v(1), source.into(), v(2)], &[]);
    assert_eq!(words(add(Value::Immediate(64))), [0x0202_04c0]);
    assert_eq!(words(add(Value::Immediate(65))), [0x0202_04ff, 65]);
    assert_eq!(words(add(Value::Literal(64))), [0x0202_04ff, 64]);
    assert!(add(Value::Inline(65)).unwrap_err().to_string().contains("no inline constant"));
}

#[test]
fn a_pair_and_a_list_of_addresses_are_flat_lists_of_operands() {
    let ops = [Op::VMovB32, Op::VAddF32];
    let operands = [v(0), v(4), v(1), v(5), v(6)];
    let pair =
        Instruction::new_pair(ops, &operands, &[], "gfx1100".parse().unwrap(), None).unwrap();
    assert_eq!((pair.op(), pair.pair_ops()), (Some(Op::Vopd), Some(ops)));
    assert_eq!(words(Ok(pair)), [0xca08_0104, 0x0000_0d05]);

    let operands = [
        registers(RegisterFile::Vector, 0, 4),
        v(4),
        v(7),
        registers(RegisterFile::Scalar, 0, 8),
        registers(RegisterFile::Scalar, 8, 4),
    ];
    let modifiers = [Modifier::Dmask(0xf), Modifier::Dim(Dimension::D2)];
    let sample = make("gfx1100", Op::ImageSample, &operands, &modifiers).unwrap();
    assert_eq!(words(sample.with_operand_value(2, v(9))), [0xf06c_0f05, 0x0800_0004, 9]);
}

#[test]
fn changing_the_modifiers_keeps_the_operands() {
    let load = parse("gfx900", "global_load_dword v0, v[2:3], off offset:8 glc");
    let modifiers = [Modifier::Slc, Modifier::Offset(-16), Modifier::Glc];
    assert_eq!(words(load.with_modifiers(&modifiers)), [0xdc53_9ff0, 0x007f_0002]);
    let error = load.with_modifiers(&[Modifier::Offset(4096)]).unwrap_err().to_string();
    assert!(error.contains("`offset:4096`") && error.contains("from -4096 to 4095"), "{error}");
}

#[test]
fn a_register_is_given_with_its_bank() {
    let code = [0xbf86_0001_u32, 0x7e00_0301].map(u32::to_le_bytes);
    let mut walk =
        Instructions::new(code.as_flattened(), "gfx1250".parse().unwrap(), None).unwrap();
    let copy = walk.nth(1).unwrap();
    assert_eq!(copy.operands().nth(1).unwrap().value, v(257).value);
    assert_eq!(words(copy.with_operand_value(1, v(263))), [0x7e00_0307]);
    assert!(copy.with_operand_value(1, v(7)).unwrap_err().to_string().contains("starts at v256"));
}

#[test]
fn what_cannot_be_encoded_is_named() {
    let pair = registers(RegisterFile::Vector, 2, 2);
    let far = registers(RegisterFile::Scalar, u16::MAX, u16::MAX);
    let cases: [(Op, &[Operand], &[Modifier], &str); 7] = [
        (Op::VAddF32, &[v(0), v(1), pair], &[], "operand 2: this operand is one register"),
        (Op::VAddF32, &[v(0), far, v(1)], &[], "operand 1: there are no such registers"),
        (Op::VAddF32, &[v(0), v(1)], &[], "an operand is missing"),
        (Op::VAddF32, &[v(0), v(1), v(2), v(3)], &[], "operand 3: this instruction takes no such"),
        (Op::VAddF32, &[v(0), v(1), v(2)], &[Modifier::Glc], "`glc`: this instruction takes no"),
        (
            Op::SClause,
            &[Value::Immediate(1).into()],
            &[],
            "`s_clause` on gfx900: this GPU lacks it",
        ),
        (Op::Vopd, &[], &[], "`new_pair`"),
    ];
    for (op, operands, modifiers, message) in cases {
        let error = make("gfx900", op, operands, modifiers).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert!(error.to_string().contains(message), "{error}");
    }
    assert_eq!(make("cypress", Op::SNop, &[], &[]).unwrap_err().kind(), ErrorKind::Unsupported);
}
