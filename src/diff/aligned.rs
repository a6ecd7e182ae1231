//! Two versions of a function, aligned by their keys.

use std::collections::{HashMap, HashSet};

use super::landing::{Alignment, Items, agree_with_targets};
use super::listing::{Key, Listing, Position};
use super::padding::{Padded, Padding, only_keeps_alignment};
use super::sequence::{Edits, Token};
use crate::position::Address;

/// One of the two.
#[derive(Debug)]
pub(super) struct Version<'a> {
    pub listing: Listing<'a>,
    /// The index of each instruction that is compared.
    pub items: Vec<usize>,
    padding: Padding,
    /// One for each instruction.
    tokens: Vec<Token>,
}

impl<'a> Version<'a> {
    fn new(listing: Listing<'a>, known: &mut HashMap<Key, Token>) -> Self {
        let mut tokens = Vec::with_capacity(listing.len());
        for &key in &listing.keys {
            let unused = known.len() as Token;
            tokens.push(*known.entry(key).or_insert(unused));
        }
        let padding = Padding::of(&listing);
        Self { listing, items: padding.others(), padding, tokens }
    }

    /// The item of an instruction, or the first after it if it is padding.
    pub fn item_at(&self, index: usize) -> usize {
        self.items.partition_point(|&own| own < index)
    }

    /// The instruction of an item. One past the last item is one past the last instruction.
    pub fn index_of(&self, item: usize) -> usize {
        self.items.get(item).copied().unwrap_or(self.listing.len())
    }

    fn item_tokens(&self) -> Vec<Token> {
        self.items.iter().map(|&index| self.tokens[index]).collect()
    }

    /// The first place from an instruction on that `s_nop 0` may align, if nothing else comes before it.
    fn padded_at(&self, index: usize) -> Option<Padded<'_, 'a>> {
        let index = self.index_of(self.item_at(index));
        let nops = *self.padding.nops_before.get(&index)?;
        Some(Padded { listing: &self.listing, index, nops })
    }

    /// Has all padding before loops compared, but for that of `excused`. Returns whether there was any.
    fn put_back_padding(&mut self, excused: &HashSet<usize>) -> bool {
        let starts: Vec<usize> = self.padding.nops_before.keys().copied().collect();
        let mut has_changed = false;
        for start in starts {
            if !excused.contains(&start) {
                has_changed |= self.padding.put_back(start);
            }
        }
        self.items = self.padding.others();
        has_changed
    }
}

#[derive(Debug)]
pub(super) struct Aligned<'a> {
    pub old: Version<'a>,
    pub new: Version<'a>,
    pub alignment: Alignment,
}

/// Where one branch or entry leads in each version.
#[derive(Clone, Copy, Debug)]
struct Targets {
    old: Position,
    new: Position,
}

impl<'a> Aligned<'a> {
    pub fn new(old: Listing<'a>, new: Listing<'a>) -> Self {
        let mut known = HashMap::new();
        let old = Version::new(old, &mut known);
        let new = Version::new(new, &mut known);
        let mut aligned = Self { alignment: align(&old, &new), old, new };
        if aligned.put_back_padding() {
            aligned.alignment = align(&aligned.old, &aligned.new);
        }
        aligned
    }

    /// Whether two addresses are the same place. `None` unless both are in the function, or at its end.
    pub fn is_same_place(&self, old: Address, new: Address) -> Option<bool> {
        let old = self.old.listing.position_of(old)?;
        let new = self.new.listing.position_of(new)?;
        let items = self.items_at(old.index, new.index);
        // Padding that is run takes time, so a branch must not pass over more of it than it did.
        let old_lead = self.old.index_of(items.old) - old.index;
        let new_lead = self.new.index_of(items.new) - new.index;
        let old_nops = self.old.padded_at(old.index).map(|place| place.nops);
        let new_nops = self.new.padded_at(new.index).map(|place| place.nops);
        let is_padded_alike = old_lead == new_lead || old_nops != new_nops;
        Some(old.bytes == new.bytes && is_padded_alike && self.alignment.lands_alike(items))
    }

    pub fn items_at(&self, old: usize, new: usize) -> Items {
        Items { old: self.old.item_at(old), new: self.new.item_at(new) }
    }

    /// Where each entry is in the two versions. If they have not as many, nothing says which is which.
    pub fn entries(&self) -> Vec<(Address, Address)> {
        entries(&self.old, &self.new)
    }

    /// Has the `s_nop 0` before a loop compared, unless they only align it. Returns whether any are.
    fn put_back_padding(&mut self) -> bool {
        let mut old_excused = HashSet::new();
        let mut new_excused = HashSet::new();
        for Targets { old, new } in targets(&self.old, &self.new, &self.alignment) {
            if self.alignment.lands_alike(self.items_at(old.index, new.index))
                && let Some(old) = self.old.padded_at(old.index)
                && let Some(new) = self.new.padded_at(new.index)
                && only_keeps_alignment(old, new)
            {
                old_excused.insert(old.index);
                new_excused.insert(new.index);
            }
        }
        let has_old = self.old.put_back_padding(&old_excused);
        let has_new = self.new.put_back_padding(&new_excused);
        has_old || has_new
    }
}

fn align(old: &Version<'_>, new: &Version<'_>) -> Alignment {
    let old_tokens = old.item_tokens();
    let new_tokens = new.item_tokens();
    let mut edits = Edits::between(&old_tokens, &new_tokens);
    let mut items = Vec::new();
    for target in targets(old, new, &Alignment::of(&edits)) {
        items
            .push(Items { old: old.item_at(target.old.index), new: new.item_at(target.new.index) });
    }
    agree_with_targets(&old_tokens, &new_tokens, &mut edits, items);
    Alignment::of(&edits)
}

fn entries(old: &Version<'_>, new: &Version<'_>) -> Vec<(Address, Address)> {
    let old = old.listing.entries();
    let new = new.listing.entries();
    if old.len() != new.len() {
        return Vec::new();
    }
    old.iter().copied().zip(new.iter().copied()).collect()
}

/// The targets of the entries, and of the kept instructions whose links stay in the function.
fn targets(old: &Version<'_>, new: &Version<'_>, alignment: &Alignment) -> Vec<Targets> {
    let mut targets = Vec::new();
    for old_links in old.listing.links.chunk_by(|one, next| one.index == next.index) {
        let Some(item) = alignment.new_of(old.item_at(old_links[0].index)) else { continue };
        for (old_link, new_link) in old_links.iter().zip(new.listing.links_of(new.items[item])) {
            if let Some(old) = old.listing.landing_of(old_link)
                && let Some(new) = new.listing.landing_of(new_link)
            {
                targets.push(Targets { old, new });
            }
        }
    }
    for (old_entry, new_entry) in entries(old, new) {
        if let Some(old) = old.listing.position_of(old_entry)
            && let Some(new) = new.listing.position_of(new_entry)
        {
            targets.push(Targets { old, new });
        }
    }
    targets
}
