//! The values between bits and text, against LLVM's vectors and llvm-mc's bytes.

use super::{Vector, vector_lines};
use crate::isa::gcn::edit::error::EditError;
use crate::isa::gcn::encode::branch::BranchError;
use crate::isa::gcn::encode::from_op::{OperationError, encode_operands};
use crate::isa::gcn::immediate::delay::Delay;
use crate::isa::gcn::tables::form::Part;
use crate::isa::gcn::{Argument, Dependency, HardwareRegister, Inst, Machine, WaitCounter, tokens};

fn decode(gpu: &str, word: u32) -> Inst {
    Inst::decode(Machine::of(gpu.parse().unwrap(), None).unwrap(), &word.to_le_bytes())
}

fn assert_none(failures: &[String]) {
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn the_bits_and_the_text_of_each_vector_give_the_same_values() {
    let mut failures = Vec::new();
    for line in vector_lines() {
        let vector = Vector::parse(&line);
        let inst = vector.decode();
        if !inst.is_valid() {
            continue;
        }
        let (_, tokens) = tokens::instruction(vector.text).unwrap();
        let mut words: Vec<_> = tokens.into_iter().map(|token| token.text).collect();
        if inst.parts().any(Part::is_phrase) {
            words = vec![words.concat()];
        }
        let arguments = inst.arguments();
        let spellings: Vec<_> = arguments.iter().map(Argument::spelling).collect();
        let mut pairs = words.iter().zip(&arguments);
        if spellings != words || !pairs.all(|(word, own)| Argument::read(word).has_value_of(own)) {
            failures.push(format!("{line}\n  has {arguments:?}"));
        }
    }
    assert_none(&failures);
}

/// Why a vector's values did not give LLVM's bytes.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    NotEncoded(#[from] OperationError),
    #[error(transparent)]
    NotEdited(#[from] EditError),
    #[error("becomes {:x?}: {}", .0.words(), .0.text())]
    OtherBits(Inst),
}

/// Checks the vectors that the encoder takes, and whose text LLVM assembles to the same bytes.
fn for_each_reversible(
    read: fn(&Vector<'_>) -> Option<Inst>,
    check: impl Fn(&Inst) -> Result<(), Failure>,
) {
    let mut failures = Vec::new();
    for line in vector_lines() {
        let vector = Vector::parse(&line);
        if vector.is_reversible
            && !vector.is_assembled_leniently()
            && let Some(inst) = read(&vector)
            && let Err(error) = check(&inst)
        {
            failures.push(format!("{line}\n  {error}"));
        }
    }
    assert_none(&failures);
}

fn as_llvm_read_it(vector: &Vector<'_>) -> Option<Inst> {
    Some(vector.decode())
}

/// A listing has halves of registers only where it needs them. A few vectors with halves have an
/// `op_sel` for a 32-bit operand, which the form without them does not show.
fn as_a_listing_has_it(vector: &Vector<'_>) -> Option<Inst> {
    let inst = Inst::decode(vector.machine, &vector.bytes);
    let hides_op_sel = vector.text.contains("op_sel:") && !inst.text().contains("op_sel:");
    if vector.is_true16 && hides_op_sel { None } else { Some(inst) }
}

fn check_same_bits(made: Inst, expected: &Inst) -> Result<(), Failure> {
    if made.words() == expected.words() { Ok(()) } else { Err(Failure::OtherBits(made)) }
}

#[test]
fn operation_operands_and_modifiers_encode_to_llvms_bytes() {
    for_each_reversible(as_llvm_read_it, |inst| {
        let operands: Vec<_> = inst.operands().collect();
        let modifiers: Vec<_> = inst.modifiers().collect();
        let rows = inst.like_rows(inst.machine);
        let made = encode_operands(&rows, &operands, &modifiers, inst.machine)?;
        check_same_bits(made, inst)
    });
}

#[test]
fn with_no_encoding_given_the_assemblers_is_chosen() {
    for_each_reversible(as_a_listing_has_it, |inst| {
        let operands: Vec<_> = inst.operands().collect();
        let modifiers: Vec<_> = inst.modifiers().collect();
        let made = Inst::new(inst.operation().unwrap(), &operands, &modifiers, inst.machine)?;
        let is_shorter_twin = made.size() < inst.size() && made.arguments() == inst.arguments();
        if is_shorter_twin {
            return Ok(());
        }
        check_same_bits(made, inst)
    });
}

#[test]
fn putting_back_an_operand_or_the_modifiers_changes_nothing() {
    for_each_reversible(as_a_listing_has_it, |inst| {
        let modifiers: Vec<_> = inst.modifiers().collect();
        check_same_bits(inst.with_modifiers(&modifiers)?, inst)?;
        for (index, operand) in inst.explicit_operands().enumerate() {
            check_same_bits(inst.with_operand(index, operand)?, inst)?;
        }
        Ok(())
    });
}

/// The words are llvm-mc's for the text in each comment, or llc's for gfx12's combined waits.
#[test]
fn a_wait_has_its_counts_in_every_generation() {
    use WaitCounter::*;
    type Counts = &'static [(WaitCounter, u8)];
    let cases: [(&str, u32, Counts); 8] = [
        // s_waitcnt vmcnt(3) lgkmcnt(1)
        ("gfx803", 0xbf8c_0173, &[(Vm, 3), (Lgkm, 1)]),
        // s_waitcnt vmcnt(35) expcnt(2)
        ("gfx900", 0xbf8c_8f23, &[(Vm, 35), (Export, 2)]),
        // s_waitcnt lgkmcnt(40)
        ("gfx1030", 0xbf8c_e87f, &[(Lgkm, 40)]),
        // s_waitcnt vmcnt(35) lgkmcnt(40)
        ("gfx1100", 0xbf89_8e87, &[(Vm, 35), (Lgkm, 40)]),
        // s_waitcnt_depctr depctr_va_vdst(3)
        ("gfx1100", 0xbf88_3f9f, &[(VaVdst, 3)]),
        ("gfx1200", 0xbfc8_0201, &[(Load, 2), (Ds, 1)]),
        ("gfx1200", 0xbfc9_0000, &[(Store, 0), (Ds, 0)]),
        // s_waitcnt vmcnt(63) expcnt(7) lgkmcnt(15)
        ("gfx900", 0xbf8c_cf7f, &[]),
    ];
    for (gpu, word, expected) in cases {
        let counts = decode(gpu, word).wait_counts().unwrap();
        let counts: Vec<_> = counts.map(|count| (count.counter, count.at_most)).collect();
        assert_eq!(counts, expected, "{word:#x}");
    }
    assert!(decode("gfx900", 0xbf80_0000).wait_counts().is_none());
}

/// The words are llvm-mc's.
#[test]
fn delays_clauses_and_hardware_registers_have_values() {
    // s_delay_alu instid0(TRANS32_DEP_2) | instskip(SKIP_2) | instid1(SALU_CYCLE_1)
    let delay =
        Delay { first: Dependency::Transcendental(2), skip: 3, second: Dependency::SaluCycles(1) };
    assert_eq!(decode("gfx1100", 0xbf87_04b6).delay(), Some(delay));
    // s_clause 0x2
    let clause = decode("gfx1100", 0xbf85_0002);
    assert_eq!((clause.clause_length(), clause.delay()), (Some(3), None));
    // s_getreg_b32 s0, hwreg(HW_REG_MODE, 4, 2)
    let bits = HardwareRegister { id: 1, offset: 4, width: 2 };
    assert_eq!(decode("gfx900", 0xb880_0901).hardware_register(), Some(bits));
}

/// The words are llvm-mc's for `s_cbranch_scc1` to a label at each distance.
#[test]
fn a_branch_reaches_as_far_as_its_offset_does() {
    let branch = decode("gfx900", 0xbf85_0005);
    for (distance, word) in [(0, 0xbf85_ffff), (131_072, 0xbf85_7fff), (-131_068, 0xbf85_8000)] {
        let moved = branch.with_branch_distance(distance).unwrap();
        assert_eq!((moved.words(), moved.branch_distance()), (&[word][..], Some(distance)));
    }
    for distance in [131_076, -131_072, i64::MIN] {
        assert_eq!(branch.with_branch_distance(distance), Err(BranchError::TooFar(distance)));
    }
    assert_eq!(branch.with_branch_distance(6), Err(BranchError::Misaligned(6)));
    assert_eq!(decode("gfx900", 0xbf80_0000).with_branch_distance(4), Err(BranchError::NotABranch));
}
