//! The fast path for plain vector instructions agrees with the general one.
//!
//! Register indexing takes every instruction to the general path, and changes nothing while M0 picks no operand.

use super::bench::Bench;
use super::effects_tests::vectors;
use super::modes::FLOAT_MODES;
use super::values::{Style, Values};
use crate::emulate::float::Mode;
use crate::emulate::registers::{Allowance, EXEC, M0, MOST_LANES, Registers};
use crate::emulate::step::Step;
use crate::isa::{Class, Instruction};
use crate::position::Address;

#[test]
fn the_fast_path_agrees_with_the_general_one() {
    let mut values = Values::new();
    let mut compared = 0;
    let all = [vectors(9), vectors(12)].concat();
    for group in all.chunk_by(|one, other| one.0.machine == other.0.machine) {
        let processor = group[0].0;
        let mut start = Registers::new(processor.lanes(), Allowance::ALL);
        for row in &mut start.rows {
            values.fill(row, Style::Mixed);
        }
        for scalars in start.scalars.chunks_mut(MOST_LANES) {
            values.fill(scalars, Style::Mixed);
        }
        start.scalars[M0] = 0;
        let mut benches = [Bench::new(processor), Bench::new(processor)];
        for &(_, inst) in group.iter().filter(|(_, inst)| inst.class() == Some(Class::Vector)) {
            let step = Step::new(inst, Address::new(0), processor, Allowance::ALL);
            start.set_pair(EXEC, u64::from(values.word()) << 32 | u64::from(values.word()));
            // The fast path is taken only when no denormal is flushed.
            let mode = values.word() & FLOAT_MODES | Mode::DENORMALS;
            let mut outcomes = Vec::new();
            for (bench, indexing) in benches.iter_mut().zip([0, Mode::GPR_IDX_EN]) {
                start.mode = Mode(mode | indexing);
                bench.reset_all(&start);
                outcomes.push(bench.run(&step));
            }
            let [fast, general] = benches.each_ref().map(Bench::registers);
            let is_same = fast.rows == general.rows && fast.scalars == general.scalars;
            let text = Instruction::gcn(Address::new(0), inst);
            assert!(is_same && outcomes[0] == outcomes[1], "{text} on {}", inst.machine.gpu);
            compared += 1;
        }
    }
    assert!(compared > 1000, "{compared}");
}
