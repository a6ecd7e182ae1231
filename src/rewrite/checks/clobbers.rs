//! The check on VCC, SCC, EXEC and M0, which an instruction can overwrite without naming them.

use crate::analysis::find_reader;
use crate::graph::is_indirect;
use crate::isa::gcn::Inst;
use crate::isa::{Flow, Op, Register, RegisterFile};
use crate::rewrite::refusal::Refusal;
use crate::rewrite::site::{Landing, Placed, Site, has};

/// A new instruction must not overwrite one of them while it is live, unless the match wrote it too or
/// the replacement names it as a destination.
pub(super) fn keeps_live_state(site: &Site<'_>) -> Result<(), Refusal> {
    if site.keeps_operands {
        return Ok(());
    }
    for writer in site.changed() {
        for register in written_state(writer.inst) {
            if !is_meant(site, register) && is_missed(site, writer, register)? {
                return Err(Refusal::Clobbers { writer: writer.instruction(), register });
            }
        }
    }
    Ok(())
}

fn written_state(inst: &Inst) -> Vec<Register> {
    use RegisterFile::*;
    if inst.writes_only_vectors() {
        return Vec::new();
    }
    let mut written = inst.effects().writes();
    written.retain(|register| matches!(register.file, Vcc | Scc | Exec | M0));
    written
}

fn writes(inst: &Inst, register: Register) -> bool {
    written_state(inst).iter().any(|written| written.overlaps(register))
}

/// Whether the replacement names it as a destination, takes over from an instruction that wrote it, or
/// puts it back.
fn is_meant(site: &Site<'_>, register: Register) -> bool {
    let is_named = site.changed().flat_map(|new| new.inst.operands()).any(|operand| {
        let is_it = operand.register().is_some_and(|own| own.overlaps(register));
        is_it && operand.is_written && !operand.is_implicit
    });
    let replaces_writer = site.old.iter().any(|old| writes(old, register) && !has(site.new, old));
    is_named || replaces_writer
}

/// Whether what `writer` overwrites would have been read, by the match or after it.
fn is_missed(site: &Site<'_>, writer: Placed<'_>, register: Register) -> Result<bool, Refusal> {
    if register.file == RegisterFile::Scc && is_restored(site, writer) {
        return Ok(false);
    }
    let is_written_by_match = site.old.iter().any(|old| writes(old, register));
    let mut exits = Vec::new();
    let mut is_straight = true;
    for new in site.placed_new() {
        let is_later = new.position > writer.position;
        let was_there = site.grows() && site.had(new);
        if is_later && was_there && reads(new.inst, register) {
            return Ok(true);
        }
        if is_later && was_there && is_straight && writes(new.inst, register) {
            break;
        }
        match site.landing(new)? {
            Some(Landing::Inside(_)) => is_straight = false,
            Some(Landing::At(target)) if is_later || !is_straight => {
                exits.push(site.body().index_or_end(target));
            }
            _ => {}
        }
        let is_last = new.position + 1 == site.new.len();
        if is_last && (new.inst.flow().falls_through() || !is_straight) {
            exits.push(site.range.end);
        }
        // Other code may read anything that is left in these.
        if is_later && is_indirect(new.inst) && is_live(site, site.range.end - 1, register) {
            return Ok(true);
        }
    }
    Ok(!is_written_by_match && exits.into_iter().any(|exit| is_live(site, exit, register)))
}

fn reads(inst: &Inst, register: Register) -> bool {
    inst.effects().reads().iter().any(|read| read.overlaps(register))
}

/// A replacement that fits is refused only for a read that can be seen. One that grows must be sure.
fn is_live(site: &Site<'_>, index: usize, register: Register) -> bool {
    if site.grows() {
        site.context.is_live(index, register)
    } else {
        find_reader(site.context.function, index, register).is_some()
    }
}

/// Whether `writer` lies within `s_cselect_b32 X, 1, 0` and `s_cmp_lg_u32 X, 0`, with which code keeps
/// SCC, or is the second of these.
fn is_restored(site: &Site<'_>, writer: Placed<'_>) -> bool {
    for save in site.placed_new().take(writer.position) {
        let Some(copy) = saved_to(save.inst) else { continue };
        for later in site.placed_new().skip(save.position + 1) {
            if restored_from(later.inst) == Some(copy) {
                if later.position >= writer.position {
                    return true;
                }
                break;
            }
            let is_lost = later.inst.effects().writes().iter().any(|own| own.overlaps(copy));
            let uses_scc = reads(later.inst, Register::SCC) || writes(later.inst, Register::SCC);
            let is_needed = uses_scc && site.had(later);
            let leaves = later.inst.flow() != Flow::Next
                && !matches!(site.landing(later), Ok(Some(Landing::Inside(_))));
            if is_lost || is_needed || leaves {
                break;
            }
        }
    }
    false
}

fn saved_to(inst: &Inst) -> Option<Register> {
    let is_save = inst.op() == Some(Op::SCselectB32)
        && inst.constant_at(1).is_some_and(|if_set| if_set != 0)
        && inst.constant_at(2) == Some(0);
    if is_save { inst.register_at(0) } else { None }
}

fn restored_from(inst: &Inst) -> Option<Register> {
    let is_restore =
        matches!(inst.op(), Some(Op::SCmpLgU32 | Op::SCmpLgI32)) && inst.constant_at(1) == Some(0);
    if is_restore { inst.register_at(0) } else { None }
}
