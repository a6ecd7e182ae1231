//! 16-bit (d16) loads, which zero the other half of their register with sramecc, and otherwise keep it.

use super::access::Access;
use crate::isa::Half;
use crate::lower::code::Code;
use crate::lower::line::{Attempt, Unfit};
use crate::lower::needs::OtherHalf;
use crate::lower::term::Term;

/// Each is right whichever the new GPU does. A load may follow another to the same register with no wait,
/// but a move may not.
pub(super) fn load(
    code: &mut Code<'_>,
    mut access: Access,
    half: Half,
    other_half: OtherHalf,
    is_result_in_flight: bool,
) -> Attempt {
    let result = access.result.ok_or(Unfit)?;
    match other_half {
        OtherHalf::Zeroed => {
            if let Some(address) = access.address {
                access.address = Some(code.apart_from(result, address)?);
            }
            if is_result_in_flight {
                code.wait()?;
            }
            code.copy(result, Term::constant(0))?;
            access.emit(code)
        }
        OtherHalf::Kept => {
            let loaded = code.vector();
            access.with(access.op, Some(loaded), &[]).emit(code)?;
            code.wait()?;
            let part = if half == Half::Low { "WORD_0" } else { "WORD_1" };
            code.assemble(&format!(
                "v_mov_b32 {result}, {loaded} dst_sel:{part} dst_unused:UNUSED_PRESERVE src0_sel:{part}"
            ))
        }
    }
}
