//! Laying out the section of a host's bundles again, whatever the host's format.
//!
//! A bundle starts at a multiple of 4096, or else where it did. In an object file the section's address
//! is 0, so addresses are offsets in it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::container::bytes::edit::Edits;
use crate::container::bytes::rope::Rope;
use crate::container::offload::bundle;

#[derive(Debug)]
pub(super) struct NewBundle {
    /// Its old place in the outermost buffer.
    pub old: Range<usize>,
    pub bytes: Rope,
}

/// A 64-bit field that leads to the start of a bundle. It holds `bundle - base`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pointer {
    /// The offset of the field in the outermost buffer.
    pub field: usize,
    /// The value of a relocation's symbol, or 0.
    pub base: u64,
    /// The address of the bundle.
    pub bundle: u64,
    /// Whether it is, or fills in, the pointer of a record that registers the bundle.
    pub is_in_record: bool,
}

/// Where the section was.
#[derive(Clone, Copy, Debug)]
pub(super) struct OldSection {
    /// Its offset in the outermost buffer.
    pub start: usize,
    pub address: u64,
}

impl OldSection {
    fn address_of(self, bundle: &NewBundle) -> u64 {
        self.address.wrapping_add((bundle.old.start - self.start) as u64)
    }

    pub fn addresses_of(self, bundles: &[NewBundle]) -> BTreeSet<u64> {
        bundles.iter().map(|bundle| self.address_of(bundle)).collect()
    }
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
}

impl Packing {
    /// `bundles` are all those of the section, in order.
    pub fn new(section: OldSection, bundles: &[NewBundle], pointers: &[Pointer]) -> Self {
        let mut registered = BTreeSet::new();
        for pointer in pointers {
            if pointer.is_in_record {
                registered.insert(pointer.bundle);
            }
        }
        let mut contents = Rope::default();
        let mut placed = BTreeMap::new();
        for bundle in bundles {
            let old_address = section.address_of(bundle);
            let mut offset = bundle.old.start - section.start;
            // Only code could lead to a bundle that has no record, so that one stays where it is.
            if registered.contains(&old_address) {
                offset = offset.min(contents.len().next_multiple_of(bundle::ALIGNMENT));
            }
            contents.pad_to(offset);
            let address = section.address.wrapping_add(contents.len() as u64);
            placed.insert(old_address, Placed { address, size: bundle.bytes.len() as u64 });
            contents.append(&bundle.bytes);
        }
        Self { contents, placed }
    }

    pub fn new_address(&self, old: u64) -> u64 {
        self.placed.get(&old).map_or(old, |placed| placed.address)
    }

    /// The new size of the bundle that started at `old`, if one did.
    pub fn new_size(&self, old: u64) -> Option<u64> {
        Some(self.placed.get(&old)?.size)
    }

    pub fn update_pointers(&self, pointers: &[Pointer], edits: &mut Edits) {
        for pointer in pointers {
            // The symbol that a pointer counts from moves too, if it is that of a bundle.
            let base = if pointer.base == 0 { 0 } else { self.new_address(pointer.base) };
            let value = self.new_address(pointer.bundle).wrapping_sub(base);
            edits.overwrite(pointer.field, &value.to_le_bytes());
        }
    }
}
