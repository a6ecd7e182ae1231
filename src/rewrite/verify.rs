//! Reading a rewritten function again, as a guard against faults in the steps before.

use crate::error::{Error, ErrorKind, Result};
use crate::isa::gcn::{Inst, Machine, Walk};

/// Fails unless `machine` reads `code` as the planned operations, with the same boundaries.
pub(super) fn verify(code: &[u8], planned: &[Inst], machine: Machine) -> Result<()> {
    for ((offset, found), planned) in Walk::new(code, machine).zip(planned) {
        if found.size() != planned.size() || found.op() != planned.op() {
            let text = found.text();
            let message =
                format!("the patched code reads as `{text}`, which is not what was planned");
            return Err(Error::new(ErrorKind::Refused, message).at(offset));
        }
    }
    Ok(())
}
