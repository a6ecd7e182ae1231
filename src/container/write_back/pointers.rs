//! What leads to the bundles of a host, whatever its format.
//!
//! In an object file the section of the bundles has the address 0, so addresses are offsets in it.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::container::bytes::region::Region;

/// Where the section of the bundles is, before any change.
#[derive(Clone, Copy, Debug)]
pub(super) struct OldSection<'a> {
    pub data: Region<'a>,
    pub address: u64,
    /// Whether another section ends at that address.
    pub touches_previous: bool,
}

impl OldSection<'_> {
    /// The address of a bundle, from its place in the outermost buffer.
    pub fn address_of(self, bundle: &Range<usize>) -> u64 {
        self.address.wrapping_add((bundle.start - self.data.start) as u64)
    }

    pub fn contains(self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.data.len() as u64
    }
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

#[derive(Debug)]
pub(super) struct Pointers<'a> {
    pub section: OldSection<'a>,
    pub list: Vec<Pointer>,
    /// The offset, in the outermost buffer, of a reference into the section that cannot be updated.
    pub stray: Option<usize>,
    /// The addresses of all the bundles, and of those that a record points at.
    bundles: BTreeSet<u64>,
    registered: BTreeSet<u64>,
}

impl<'a> Pointers<'a> {
    /// None so far. `bundles` are the places of the section's bundles in the outermost buffer.
    pub fn to<'b>(
        section: OldSection<'a>,
        bundles: impl Iterator<Item = &'b Range<usize>>,
    ) -> Self {
        let bundles = bundles.map(|bundle| section.address_of(bundle)).collect();
        Self { section, list: Vec::new(), stray: None, bundles, registered: BTreeSet::new() }
    }

    pub fn is_bundle(&self, address: u64) -> bool {
        self.bundles.contains(&address)
    }

    pub fn is_registered(&self, bundle: u64) -> bool {
        self.registered.contains(&bundle)
    }

    /// Adds a reference into the section. It is a stray unless it leads to the start of a bundle.
    pub fn add(&mut self, pointer: Pointer) {
        if !self.is_bundle(pointer.bundle) {
            self.stray = Some(pointer.field);
            return;
        }
        if pointer.is_in_record {
            self.registered.insert(pointer.bundle);
        }
        self.list.push(pointer);
    }

    /// Adds a field of a linked file that holds `address`, if that is in the section.
    pub fn add_address(&mut self, field: usize, address: u64, is_in_record: bool) {
        if !self.section.contains(address) {
            return;
        }
        // A pointer to the end of an array looks the same as one to whatever follows the array.
        if !is_in_record && address == self.section.address && self.section.touches_previous {
            self.stray = Some(field);
        }
        self.add(Pointer { field, base: 0, bundle: address, is_in_record });
    }
}
