//! An access to several words as one access for each, where gfx101x needs LDS to be aligned.
//!
//! The pieces only add to what a counter counts, so a later wait still covers all that it did.

use super::access::{Access, Space};
use super::address::add_flat_offset;
use crate::isa::{Modifier, Op};
use crate::lower::code::Code;
use crate::lower::line::{Attempt, Unfit};
use crate::lower::term::Term;

const WORD_BYTES: i32 = 4;
/// The largest offset of an LDS instruction.
const MOST_LDS_OFFSET: i32 = 0xffff;

/// One register, and how far its word is from the address.
#[derive(Clone, Copy, Debug)]
struct Piece {
    register: Term,
    offset: i32,
}

pub(super) fn split(code: &mut Code<'_>, mut access: Access) -> Attempt {
    if access.space == Space::Flat {
        add_flat_offset(code, &mut access)?;
    }
    if may_be_atomic(access.op) {
        split_where_misaligned(code, access)
    } else {
        split_all(code, access)
    }
}

/// An atomic load or store of 64 bits is one of these, and nothing tells it from a plain one.
fn may_be_atomic(op: Op) -> bool {
    matches!(op, Op::DsReadB64 | Op::DsWriteB64 | Op::FlatLoadDwordx2 | Op::FlatStoreDwordx2)
}

/// An atomic is aligned, so it stays whole, and no other wave sees half of its value.
fn split_where_misaligned(code: &mut Code<'_>, mut access: Access) -> Attempt {
    let mut address = access.address.ok_or(Unfit)?;
    if let Some(result) = access.result {
        address = code.apart_from(result, address)?;
        access.address = Some(address);
    }
    let exec = code.exec();
    let [all_lanes, misaligned] = [code.mask(), code.mask()];
    code.copy(all_lanes, exec)?;
    code.step(|code| {
        let low_bits = code.vector();
        let aligned = code.mask();
        code.assemble(&format!(
            "v_add_u32 {low_bits}, {}, {}
             v_and_b32 {low_bits}, 7, {low_bits}
             v_cmp_ne_u32 {misaligned}, 0, {low_bits}
             v_cmp_eq_u32 {aligned}, 0, {low_bits}",
            access.offset,
            address.low()
        ))?;
        code.copy(exec, aligned)
    })?;
    access.emit(code)?;
    // Flat loads to one register may return in either order.
    if access.space == Space::Flat && access.result.is_some() {
        code.wait()?;
    }
    code.copy(exec, misaligned)?;
    split_all(code, access)?;
    code.copy(exec, all_lanes)
}

fn split_all(code: &mut Code<'_>, access: Access) -> Attempt {
    if access.space == Space::Lds { split_lds(code, access) } else { split_flat(code, &access) }
}

/// The GPUs that need this also ignore a flat offset. So the address, which is in temporaries, goes from
/// word to word.
fn split_flat(code: &mut Code<'_>, access: &Access) -> Attempt {
    let registers = access.result.or(access.data.first().copied()).ok_or(Unfit)?;
    let address = access.address.ok_or(Unfit)?;
    for index in 0..registers.words() {
        if index > 0 {
            code.add_wide(address, address, Term::constant(WORD_BYTES as u64))?;
        }
        let word = registers.word(index);
        match access.result {
            Some(_) => access.with(Op::FlatLoadDword, Some(word), &[]).emit(code)?,
            None => access.with(Op::FlatStoreDword, None, &[word]).emit(code)?,
        }
    }
    Ok(())
}

fn split_lds(code: &mut Code<'_>, mut access: Access) -> Attempt {
    let address = access.address.ok_or(Unfit)?;
    let mut pieces = take_lds_pieces(&mut access);
    if access.result.is_some() {
        // The load that overwrites the address comes last.
        pieces.sort_by_key(|piece| piece.register.overlaps(address));
    }
    for Piece { register, offset } in pieces {
        let mut piece = match access.result {
            Some(_) => access.with(Op::DsReadB32, Some(register), &[]),
            None => access.with(Op::DsWriteB32, None, &[register]),
        };
        piece.offset = offset;
        code.step(|code| {
            if offset > MOST_LDS_OFFSET {
                let further = code.vector();
                code.assemble(&format!("v_add_u32 {further}, {offset}, {address}"))?;
                piece.address = Some(further);
                piece.offset = 0;
            }
            piece.emit(code)
        })?;
    }
    Ok(())
}

/// It also removes the two offsets of an instruction such as `ds_read2_b64`.
fn take_lds_pieces(access: &mut Access) -> Vec<Piece> {
    let mut registers = Vec::new();
    for whole in access.result.iter().chain(&access.data) {
        registers.extend((0..whole.words()).map(|index| whole.word(index)));
    }
    let mut starts = vec![access.offset];
    let unit = match access.op {
        Op::DsRead2B64 | Op::DsWrite2B64 => Some(8),
        Op::DsRead2st64B64 | Op::DsWrite2st64B64 => Some(8 * 64),
        _ => None,
    };
    if let Some(unit) = unit {
        starts = vec![0; 2];
        access.modifiers.retain(|&modifier| {
            match modifier {
                Modifier::Offset0(count) => starts[0] = unit * i32::from(count),
                Modifier::Offset1(count) => starts[1] = unit * i32::from(count),
                _ => return true,
            }
            false
        });
    }

    let mut pieces = Vec::new();
    let words_at_each = registers.len().div_ceil(starts.len()).max(1);
    for (element, start) in registers.chunks(words_at_each).zip(starts) {
        for (index, &register) in (0..).zip(element) {
            pieces.push(Piece { register, offset: start + WORD_BYTES * index });
        }
    }
    pieces
}
