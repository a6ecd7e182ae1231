//! Ways to give an address that the new GPU lacks, or gets wrong.

use super::access::{Access, Space};
use crate::isa::gcn::Erratum;
use crate::isa::{Op, Value};
use crate::lower::code::Code;
use crate::lower::line::{Attempt, Unfit};
use crate::lower::needs::Needs;
use crate::lower::term::Term;
use crate::target::WaveSize;

/// Gives an access the same address, in a way that the new GPU takes.
pub(super) fn make_usable(code: &mut Code<'_>, access: &mut Access, needs: &Needs) -> Attempt {
    match access.space {
        Space::Flat if access.offset != 0 && needs.avoids(Erratum::FlatSegmentOffset) => {
            add_flat_offset(code, access)
        }
        Space::Scratch => use_one_register(code, access, needs),
        Space::Global if access.adds_lane() => add_lane(code, access),
        _ => Ok(()),
    }
}

/// Puts the whole address in temporaries.
pub(super) fn add_flat_offset(code: &mut Code<'_>, access: &mut Access) -> Attempt {
    let base = access.address.ok_or(Unfit)?;
    let address = code.vectors(2);
    code.add_wide(address, base, Term::constant(i64::from(access.offset).cast_unsigned()))?;
    access.address = Some(address);
    access.offset = 0;
    Ok(())
}

/// The older GPUs take a vector register or a scalar one, but neither both nor none.
fn use_one_register(code: &mut Code<'_>, access: &mut Access, needs: &Needs) -> Attempt {
    let scalar = access.scalars.first().ok_or(Unfit)?.register().map(Term::from);
    let offset = access.offset;
    let is_misread =
        offset < 0 && offset % 4 != 0 && needs.avoids(Erratum::NegativeUnalignedScratchOffset);
    let parts: Vec<Term> = access.address.into_iter().chain(scalar).collect();
    match parts[..] {
        [_] if !is_misread => return Ok(()),
        [] => {
            let address = code.scalar();
            code.assemble(&format!("s_mov_b32 {address}, {offset}"))?;
            access.scalars = vec![address.operand()];
        }
        // A scalar addition would overwrite SCC.
        [first, ref others @ ..] => {
            let address = code.vector();
            let second = others.first().copied().unwrap_or(Term::constant(0));
            code.assemble(&format!("v_add_u32 {address}, {second}, {first}"))?;
            if offset != 0 {
                code.assemble(&format!("v_add_u32 {address}, {offset}, {address}"))?;
            }
            access.address = Some(address);
            access.scalars = vec![Value::Off.into()];
        }
    }
    access.offset = 0;
    Ok(())
}

fn add_lane(code: &mut Code<'_>, access: &mut Access) -> Attempt {
    let offset = code.vector();
    code.assemble(&format!("v_mbcnt_lo_u32_b32 {offset}, -1, 0"))?;
    if code.machine.wave == WaveSize::Wave64 {
        code.assemble(&format!("v_mbcnt_hi_u32_b32 {offset}, -1, {offset}"))?;
    }
    code.assemble(&format!("v_lshlrev_b32 {offset}, 2, {offset}"))?;
    access.address = Some(offset);
    access.op = if access.result.is_some() { Op::GlobalLoadDword } else { Op::GlobalStoreDword };
    Ok(())
}
