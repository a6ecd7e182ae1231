//! Laying out the section of a host's bundles again, whatever the host's format.
//!
//! A bundle starts at a multiple of 4096, or else where it did.

use std::collections::BTreeMap;
use std::ops::Range;

use super::pointers::Pointers;
use crate::container::bytes::edit::Edits;
use crate::container::bytes::rope::Rope;
use crate::container::offload::bundle;

#[derive(Debug)]
pub(super) struct NewBundle {
    /// Its old place in the outermost buffer.
    pub old: Range<usize>,
    pub bytes: Rope,
}

/// Where a bundle ends up.
#[derive(Clone, Copy, Debug)]
struct Placed {
    address: u64,
    size: u64,
}

/// The new contents of the section.
#[derive(Debug)]
pub(super) struct Packing {
    pub contents: Rope,
    /// By the old address of each bundle.
    placed: BTreeMap<u64, Placed>,
    /// How far the section itself moves.
    distance: u64,
}

impl Packing {
    /// `bundles` are all those of the section, in order. `address` is the section's new one.
    pub fn new(bundles: &[NewBundle], pointers: &Pointers<'_>, address: u64) -> Self {
        let section = pointers.section;
        let mut contents = Rope::default();
        let mut placed = BTreeMap::new();
        for bundle in bundles {
            let old_address = section.address_of(&bundle.old);
            let old_offset = bundle.old.start - section.data.start;
            let next_page = contents.len().next_multiple_of(bundle::ALIGNMENT);
            let offset = if old_offset < contents.len() {
                next_page
            } else if pointers.is_registered(old_address) && pointers.stray.is_none() {
                next_page.min(old_offset)
            } else {
                // What leads to this bundle may be unable to follow it, so it stays if it can.
                old_offset
            };
            contents.pad_to(offset);
            let address = address.wrapping_add(offset as u64);
            placed.insert(old_address, Placed { address, size: bundle.bytes.len() as u64 });
            contents.append(&bundle.bytes);
        }
        Self { contents, placed, distance: address.wrapping_sub(section.address) }
    }

    /// An address at which no bundle started keeps its offset in the section.
    pub fn new_address(&self, old: u64) -> u64 {
        match self.placed.get(&old) {
            Some(placed) => placed.address,
            None => old.wrapping_add(self.distance),
        }
    }

    /// The new size of the bundle that started at `old`, if one did.
    pub fn new_size(&self, old: u64) -> Option<u64> {
        Some(self.placed.get(&old)?.size)
    }

    pub fn update_pointers(&self, pointers: &Pointers<'_>, edits: &mut Edits) {
        for pointer in &pointers.list {
            // The symbol that a pointer counts from moves too.
            let base = if pointer.base == 0 { 0 } else { self.new_address(pointer.base) };
            let value = self.new_address(pointer.bundle).wrapping_sub(base);
            edits.overwrite(pointer.field, &value.to_le_bytes());
        }
    }
}
