//! Taking the entries of kernels out of a MessagePack note, and changing them.

use std::ops::Range;

use rmpv::ValueRef;

use super::descriptor;
use super::entry_change::{Entries, EntryChange, EntryKey};
use super::metadata::{self, Map, as_text};
use super::metadata_counts::{self, Pairs};
use crate::container::bytes::region::Region;
use crate::error::Result;

impl Entries {
    /// `notes` are ranges of `buffer`.
    pub fn read(buffer: &[u8], notes: &[Range<usize>]) -> Result<Self> {
        let mut entries = Self::default();
        for note in notes {
            let note = Region::of(buffer, note.clone());
            let root = metadata::decode(note)?;
            let root = Map::of(&root);
            for kernel in root.list("amdhsa.kernels") {
                let Some(symbol) = Map::of(kernel).text(".symbol") else { continue };
                let name = symbol.strip_suffix(descriptor::SUFFIX).unwrap_or(symbol);
                entries.kernels.insert(name.to_vec(), metadata_counts::encode(kernel, note)?);
            }
            let formats = root.list("amdhsa.printf").iter().filter_map(as_text);
            entries.formats.extend(formats.map(<[u8]>::to_vec));
        }
        Ok(entries)
    }
}

/// `note` is the one that has the entry, for errors.
pub(super) fn apply<'a>(
    change: &'a EntryChange,
    entry: &mut Pairs<'a>,
    note: Region<'_>,
) -> Result<()> {
    match change {
        EntryChange::Values(values) => {
            for &(key, value) in values {
                set(entry, key, value);
            }
        }
        EntryChange::Whole(bytes) => {
            if let ValueRef::Map(pairs) = metadata::decode(Region { bytes, ..note })? {
                *entry = pairs;
            }
        }
    }
    Ok(())
}

fn set(entry: &mut Pairs<'_>, key: EntryKey, value: u32) {
    let name = match key {
        EntryKey::VgprCount => metadata_counts::VGPR_COUNT,
        EntryKey::AgprCount => metadata_counts::AGPR_COUNT,
        EntryKey::SgprCount => metadata_counts::SGPR_COUNT,
        EntryKey::LdsBytes => ".group_segment_fixed_size",
        EntryKey::ScratchBytes => metadata_counts::SCRATCH_BYTES,
        EntryKey::DynamicStack => ".uses_dynamic_stack",
        EntryKey::WgpMode => ".workgroup_processor_mode",
    };
    // Compilers have written the mode both as a number and as a boolean.
    let is_boolean = key == EntryKey::DynamicStack
        || matches!(metadata_counts::get(entry, name), Some(ValueRef::Boolean(_)));
    let value = if is_boolean { ValueRef::Boolean(value != 0) } else { value.into() };
    metadata_counts::set(entry, name, value);
}
