//! What the emitter promises of its output, shown on a few of gfx8's and gfx9's VOP2 instructions.

use std::collections::BTreeSet;

use anyhow::Result;

use super::source::{LINE_WIDTH, item};
use super::source_files;
use crate::tables::confirm::Confirmed;
use crate::tables::encoding::{Class, Encoding};
use crate::tables::gpu::{Gpu, Mode};
use crate::tables::model::{Access, Flow, Form, Implicit, Kind, Part, Row, Slot, Type, Width};
use crate::tables::ops::Op;
use crate::tables::register::VECTOR;
use crate::tables::table::Table;
use crate::tables::vectors::Vector;
use crate::tables::word::Field;

const OPCODE_SHIFT: u32 = 25;

fn vector_register(low: u8, access: Access) -> Part {
    Part::Slot(Slot {
        code: Field::of(low..low + 8),
        flip: VECTOR,
        width: Width::Fixed(1),
        is_half: false,
        high_bit: None,
        modifiers: Default::default(),
        value: Type::I32,
        kinds: vec![Kind::Vector, Kind::Odd],
        access,
        bank: None,
        short_class: None,
    })
}

fn vop2(name: &str, number: u128) -> Confirmed {
    let form = Form {
        encoding: Encoding::Vop2,
        extension: None,
        class: Class::Vector,
        words: 1,
        mask: 0xfe00_0000,
        parts: vec![vector_register(17, Access::Write), vector_register(9, Access::Read)],
        dpp8_bit: None,
        reads: vec![Implicit::Exec],
        writes: Vec::new(),
        flow: Flow::Continues,
        has_two_spaces: false,
        only_wave: None,
        is_true16: false,
        is_decode_only: false,
    };
    Confirmed {
        row: Row { mnemonic: format!("{name}_e32"), value: number << OPCODE_SHIFT, form },
        op: Op::named(name),
        facts: BTreeSet::new(),
        mode: Mode::WAVE64,
        vector: Vector { bytes: Vec::new(), text: String::new(), assembles: true },
    }
}

fn rows() -> Vec<Confirmed> {
    vec![vop2("v_and_b32", 0x13), vop2("v_or_b32", 0x14), vop2("v_xor_b32", 0x15)]
}

fn table(rows: Vec<Confirmed>) -> Result<Table> {
    Table::merge(vec![Gpu::named("gfx803")?, Gpu::named("gfx900")?], vec![rows.clone(), rows])
}

/// The lines of every file, with single spaces.
fn lines(rows: Vec<Confirmed>) -> Vec<String> {
    let text: String = source_files(&table(rows).unwrap()).unwrap().into_values().collect();
    text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

/// Checks which lines go and which come, in any order, when the rows are these instead of the usual ones.
#[track_caller]
fn assert_diff(changed: Vec<Confirmed>, expected: &[&str]) {
    let mut added = lines(changed);
    let mut diff = Vec::new();
    for line in lines(rows()) {
        match added.iter().position(|new| *new == line) {
            Some(index) => drop(added.remove(index)),
            None => diff.push(format!("- {line}")),
        }
    }
    diff.extend(added.iter().map(|line| format!("+ {line}")));
    let mut expected = expected.to_vec();
    expected.sort_unstable();
    diff.sort_unstable();
    assert_eq!(diff, expected);
}

#[test]
fn a_new_number_changes_one_line() {
    let mut changed = rows();
    changed[1] = vop2("v_or_b32", 0x1c);
    let expected =
        ["- gfx8to9 0x014 Vop2::gfx803_v1Out_v1;", "+ gfx8to9 0x01c Vop2::gfx803_v1Out_v1;"];
    assert_diff(changed, &expected);
}

#[test]
fn a_new_operand_adds_its_definitions_and_renames_nothing() {
    let mut changed = rows();
    changed[0].row.form.parts[0] = vector_register(17, Access::Both);
    let expected = [
        "- gfx8to9 0x013 Vop2::gfx803_v1Out_v1;",
        "+ gfx803_v1Io_v1 =",
        "+ form(Encoding::Vop2, Class::Vector, 1, opcode![25..31], 0xfe000000, 0x0,",
        "+ parts![v1Io_17to24_vgpr, v1_9to16_vgpr])",
        "+ .reads(EXEC);",
        "+ gfx8to9 0x013 Vop2::gfx803_v1Io_v1;",
        "+ v1Io_17to24_vgpr = Part::Slot(slot(bits![17..25], 0x100, Fixed(1), I32, vgpr, Both));",
    ];
    assert_diff(changed, &expected);
}

#[test]
fn a_detail_that_names_leave_out_gives_the_opcode_a_form_of_its_own() {
    let mut changed = rows();
    changed[0].row.form.mask |= 0xff;
    let expected = [
        "- gfx8to9 0x013 Vop2::gfx803_v1Out_v1;",
        "+ gfx803_v1Out_v1_of_v_and_b32 =",
        "+ form(Encoding::Vop2, Class::Vector, 1, opcode![25..31], 0xfe0000ff, 0x0,",
        "+ parts![v1Out_17to24_vgpr, v1_9to16_vgpr])",
        "+ .reads(EXEC);",
        "+ gfx8to9 0x013 Vop2::gfx803_v1Out_v1_of_v_and_b32;",
    ];
    assert_diff(changed, &expected);
}

#[test]
fn a_new_opcode_only_adds_lines() {
    let mut changed = rows();
    changed.push(vop2("v_add_u16", 0x26));
    let expected = [
        "+ \"v_add_u16_e32\" => VAddU16:",
        "+ gfx8to9 0x026 Vop2::gfx803_v1Out_v1;",
        "+ /// `v_add_u16` from gfx803.",
        "+ VAddU16 = \"v_add_u16\";",
    ];
    assert_diff(changed, &expected);
}

#[test]
fn two_rows_with_the_same_bits_stop_the_generator() {
    let mut changed = rows();
    changed.push(vop2("v_add_u16", 0x13));
    assert!(table(changed).unwrap_err().to_string().contains("have the same bits 0x26000000"));
}

#[test]
fn two_mnemonics_of_one_operation_stop_the_generator() {
    let mut changed = rows();
    changed[1].op = Op::named("v_and_b32");
    let error = table(changed).unwrap_err().to_string();
    assert!(error.contains("`v_or_b32` and `v_and_b32` are both the operation"), "{error}");
}

#[test]
fn a_long_line_is_broken_outside_its_strings() {
    let source = item(&format!("{:?}", ["th:TH_LOAD_NT scope:SCOPE_SE"; 20]));
    for line in source.lines() {
        assert!(line.len() <= LINE_WIDTH);
        assert_eq!(line.matches('"').count() % 2, 0);
    }
    assert_eq!(source.matches("NT scope").count(), 20);
}
