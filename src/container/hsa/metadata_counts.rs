//! Changing the register counts of kernels in a MessagePack note.

use rmpv::ValueRef;

use super::descriptor::RegisterCounts;
use super::metadata::{DEEPEST, as_number, as_text};
use super::program_resources::VGPR_BLOCK;
use crate::container::bytes::region::Region;
use crate::error::{Error, Result};
use crate::target::{Gpu, Trait};

pub(super) const VGPR_COUNT: &str = ".vgpr_count";
pub(super) const AGPR_COUNT: &str = ".agpr_count";
pub(super) const SGPR_COUNT: &str = ".sgpr_count";
pub(super) const SCRATCH_BYTES: &str = ".private_segment_fixed_size";

pub(super) type Pairs<'a> = Vec<(ValueRef<'a>, ValueRef<'a>)>;

/// What the note says of one kernel. `None` is a key that it lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct NotedCounts {
    /// On gfx908 it is the larger of both kinds of vector register, and from gfx90a on their sum.
    vgpr_count: Option<u32>,
    agpr_count: Option<u32>,
    sgpr_count: Option<u32>,
    scratch_bytes: Option<u32>,
}

impl NotedCounts {
    fn raised(self, gpu: Gpu, wanted: RegisterCounts, given_vgprs: u32) -> Self {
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

/// The new data of the note, or `None` if it stays as it is. `change` is given the `.symbol` and the entry
/// of each kernel.
pub(super) fn rewrite<'a>(
    note: Region<'a>,
    change: impl Fn(&[u8], &mut Pairs<'a>) -> Result<()>,
) -> Result<Option<Vec<u8>>> {
    let mut rest = note.bytes;
    let mut root = rmpv::decode::read_value_ref_with_max_depth(&mut rest, DEEPEST)
        .map_err(|error| damaged(note, error))?;
    let mut has_changed = false;
    for kernel in kernels(&mut root) {
        let ValueRef::Map(entry) = kernel else { continue };
        let old = entry.clone();
        if let Some(symbol) = get(&old, ".symbol").and_then(as_text) {
            change(symbol, entry)?;
            has_changed |= *entry != old;
        }
    }
    if !has_changed {
        return Ok(None);
    }
    let mut bytes = encode(&root, note)?;
    bytes.extend_from_slice(rest);
    Ok(Some(bytes))
}

/// No count is lowered. `given_vgprs` is the number of `v` registers in the old descriptor.
pub(super) fn raise(entry: &mut Pairs<'_>, gpu: Gpu, wanted: RegisterCounts, given_vgprs: u32) {
    let old = NotedCounts {
        vgpr_count: get(entry, VGPR_COUNT).and_then(as_number),
        agpr_count: get(entry, AGPR_COUNT).and_then(as_number),
        sgpr_count: get(entry, SGPR_COUNT).and_then(as_number),
        scratch_bytes: get(entry, SCRATCH_BYTES).and_then(as_number),
    };
    let new = old.raised(gpu, wanted, given_vgprs);
    let counts = [
        (VGPR_COUNT, new.vgpr_count),
        (AGPR_COUNT, new.agpr_count),
        (SGPR_COUNT, new.sgpr_count),
        (SCRATCH_BYTES, new.scratch_bytes),
    ];
    for (key, count) in counts {
        if let Some(count) = count {
            set(entry, key, count.into());
        }
    }
}

/// `value` is a part of `note`.
pub(super) fn encode(value: &ValueRef<'_>, note: Region<'_>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value_ref(&mut bytes, value).map_err(|error| damaged(note, error))?;
    Ok(bytes)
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

pub(super) fn get<'p, 'a>(pairs: &'p Pairs<'a>, key: &str) -> Option<&'p ValueRef<'a>> {
    Some(&pairs[position(pairs, key)?].1)
}

/// A new key goes where LLVM, which sorts them, would put it.
pub(super) fn set<'a>(pairs: &mut Pairs<'a>, key: &'static str, value: ValueRef<'a>) {
    if let Some(index) = position(pairs, key) {
        pairs[index].1 = value;
        return;
    }
    let next = pairs.iter().position(|(name, _)| as_text(name) > Some(key.as_bytes()));
    pairs.insert(next.unwrap_or(pairs.len()), (key.into(), value));
}
