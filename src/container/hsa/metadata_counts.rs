//! Changing the register counts of kernels in a MessagePack note.

use rmpv::ValueRef;

use super::descriptor::RegisterCounts;
use super::metadata::{DEEPEST, as_number, as_text};
use super::program_resources::VGPR_BLOCK;
use crate::container::bytes::region::Region;
use crate::error::{Error, Result};
use crate::target::{Gpu, Trait};

const VGPR_COUNT: &str = ".vgpr_count";
const AGPR_COUNT: &str = ".agpr_count";
const SGPR_COUNT: &str = ".sgpr_count";
const SCRATCH_BYTES: &str = ".private_segment_fixed_size";

type Pairs<'a> = Vec<(ValueRef<'a>, ValueRef<'a>)>;

/// What the note says of one kernel. `None` is a key that it lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct NotedCounts {
    /// On gfx908 it is the larger of both kinds of vector register, and from gfx90a on their sum.
    vgpr_count: Option<u32>,
    agpr_count: Option<u32>,
    sgpr_count: Option<u32>,
    scratch_bytes: Option<u32>,
}

impl NotedCounts {
    /// No count is lowered. `given_vgprs` is the number of `v` registers in the old descriptor.
    pub fn raised(self, gpu: Gpu, wanted: RegisterCounts, given_vgprs: u32) -> Self {
        let mut total = wanted.vgprs.max(wanted.agprs);
        let mut agpr_count = at_least(self.agpr_count, wanted.agprs);
        if gpu.has(Trait::UnifiedVgprs) && total > 0 {
            // Older compilers, and people, leave `.agpr_count` out.
            let old_total = self.vgpr_count.unwrap_or(0);
            let old_agprs = self.agpr_count.unwrap_or(old_total.saturating_sub(given_vgprs));
            let agprs = old_agprs.max(wanted.agprs);
            total = old_total.saturating_sub(old_agprs).min(given_vgprs).max(wanted.vgprs);
            if agprs > 0 {
                total = total.next_multiple_of(VGPR_BLOCK).saturating_add(agprs);
            }
            agpr_count = agpr_count.map(|_| agprs);
        }
        Self {
            vgpr_count: at_least(self.vgpr_count, total),
            agpr_count,
            sgpr_count: at_least(self.sgpr_count, wanted.sgprs),
            scratch_bytes: at_least(self.scratch_bytes, wanted.scratch_bytes),
        }
    }
}

fn at_least(old: Option<u32>, wanted: u32) -> Option<u32> {
    if wanted == 0 { old } else { old.max(Some(wanted)) }
}

/// The new data of the note, or `None` if no count changes. `new_counts` is given the `.symbol` and the
/// counts of each kernel.
pub(super) fn rewrite(
    note: Region<'_>,
    new_counts: impl Fn(&[u8], NotedCounts) -> Option<NotedCounts>,
) -> Result<Option<Vec<u8>>> {
    let mut rest = note.bytes;
    let mut root = rmpv::decode::read_value_ref_with_max_depth(&mut rest, DEEPEST)
        .map_err(|error| damaged(note, error))?;
    let mut has_changed = false;
    for kernel in kernels(&mut root) {
        let ValueRef::Map(pairs) = kernel else { continue };
        let Some(symbol) = get(pairs, ".symbol").and_then(as_text) else { continue };
        let old = NotedCounts {
            vgpr_count: get(pairs, VGPR_COUNT).and_then(as_number),
            agpr_count: get(pairs, AGPR_COUNT).and_then(as_number),
            sgpr_count: get(pairs, SGPR_COUNT).and_then(as_number),
            scratch_bytes: get(pairs, SCRATCH_BYTES).and_then(as_number),
        };
        if let Some(new) = new_counts(symbol, old)
            && new != old
        {
            set(pairs, VGPR_COUNT, new.vgpr_count);
            set(pairs, AGPR_COUNT, new.agpr_count);
            set(pairs, SGPR_COUNT, new.sgpr_count);
            set(pairs, SCRATCH_BYTES, new.scratch_bytes);
            has_changed = true;
        }
    }
    if !has_changed {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(note.len());
    rmpv::encode::write_value_ref(&mut bytes, &root).map_err(|error| damaged(note, error))?;
    bytes.extend_from_slice(rest);
    Ok(Some(bytes))
}

fn damaged(note: Region<'_>, error: impl std::fmt::Display) -> Error {
    Error::malformed(note.start, format!("the metadata note is damaged: {error}"))
}

fn kernels<'r, 'a>(root: &'r mut ValueRef<'a>) -> &'r mut [ValueRef<'a>] {
    if let ValueRef::Map(pairs) = root
        && let Some(index) = position(pairs, "amdhsa.kernels")
        && let ValueRef::Array(kernels) = &mut pairs[index].1
    {
        return kernels;
    }
    &mut []
}

fn position(pairs: &Pairs<'_>, key: &str) -> Option<usize> {
    pairs.iter().position(|(name, _)| as_text(name) == Some(key.as_bytes()))
}

fn get<'p, 'a>(pairs: &'p Pairs<'a>, key: &str) -> Option<&'p ValueRef<'a>> {
    Some(&pairs[position(pairs, key)?].1)
}

/// A new key goes where LLVM, which sorts them, would put it.
fn set(pairs: &mut Pairs<'_>, key: &'static str, count: Option<u32>) {
    let Some(count) = count else { return };
    if let Some(index) = position(pairs, key) {
        pairs[index].1 = count.into();
        return;
    }
    let next = pairs.iter().position(|(name, _)| as_text(name) > Some(key.as_bytes()));
    pairs.insert(next.unwrap_or(pairs.len()), (key.into(), count.into()));
}
