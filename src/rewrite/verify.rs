//! Reading a rewritten function again, as a guard against faults in the steps before.

use super::layout::{Image, LaidOut};
use super::refusal::Refusal;
use crate::container::S_NOP_0;
use crate::isa::gcn::{Machine, Walk};

/// Fails unless `machine` reads the image as the planned operations, each at its planned offset.
pub(super) fn verify(image: &Image, planned: &LaidOut, machine: Machine) -> Result<(), Refusal> {
    let mut planned = planned.placed().peekable();
    for (offset, found) in Walk::new(&image.bytes, machine) {
        let is_as_planned = match planned.next_if(|&(start, _)| start <= offset) {
            Some((start, inst)) => {
                start == offset && found.size() == inst.size() && found.op() == inst.op()
            }
            None => found.words() == [S_NOP_0],
        };
        if !is_as_planned {
            return Err(Refusal::Misread(found));
        }
    }
    Ok(())
}
