//! The labels of one function.
//!
//! In a text, each has a prefix that keeps it apart from those of other functions: `.L0_3`. A label is known
//! again by the rest of its name.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::inventory::Inventory;
use super::links::{Links, Target};
use super::names::LOCAL_PREFIX;
use crate::container::Descriptor;
use crate::program::Kernel;

const WORD: usize = 4;

#[derive(Clone, Debug)]
pub(super) struct Label {
    /// Without its prefix.
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Only the function's own code uses it, or nothing does.
    Own,
    /// Something outside the function leads there, so new code must have it too.
    Entrance,
    /// Firmware that preloads the kernel's arguments starts it there.
    Preloaded,
}

#[derive(Debug, Default)]
pub(super) struct Labels {
    /// By their offsets, each of which is that of a word.
    pub places: BTreeMap<usize, Vec<Label>>,
    /// The name of each instruction that reads the program counter, by its offset.
    pub readers: BTreeMap<usize, String>,
    taken: HashSet<String>,
}

impl Labels {
    pub fn of(kernel: Kernel<'_>, links: &Links, inventory: &Inventory<'_>) -> Self {
        let mut labels = Self::default();
        if kernel.has_preloaded_entry() && kernel.code().len() > Descriptor::PRELOADED_ENTRY {
            labels.add(Descriptor::PRELOADED_ENTRY, "preloaded".into(), Role::Preloaded);
        }
        let mut entrances: BTreeSet<usize> = inventory.entrances_of(kernel).map(word_of).collect();
        let global = kernel.other_entries().into_iter();
        entrances.extend(global.map(|entry| word_of(entry.distance_from(kernel.address()))));
        entrances.retain(|&offset| (1..kernel.code().len()).contains(&offset));
        entrances.retain(|offset| !labels.places.contains_key(offset));

        for (offset, symbol) in inventory.symbols_in(kernel) {
            let offset = word_of(offset);
            let role = if entrances.remove(&offset) { Role::Entrance } else { Role::Own };
            labels.add(offset, name_for_symbol(symbol.name), role);
        }
        for (number, offset) in (1..).zip(entrances) {
            labels.add(offset, format!("entry{number}"), Role::Entrance);
        }
        labels.add_those_of_links(links);
        labels
    }

    fn add_those_of_links(&mut self, links: &Links) {
        let mut targets = BTreeSet::new();
        let mut readers = BTreeSet::new();
        for link in links.by_index.values() {
            if let Target::Inside(offset) = link.target
                && !self.places.contains_key(&word_of(offset))
            {
                targets.insert(word_of(offset));
            }
            readers.extend(link.reader.as_ref().map(|reader| reader.start));
        }
        for (number, offset) in (1..).zip(targets) {
            self.add(offset, format!("{number}"), Role::Own);
        }
        for (number, offset) in (1..).zip(readers) {
            let name = self.unused(format!("pc{number}"));
            self.readers.insert(offset, name);
        }
    }

    fn add(&mut self, offset: usize, name: String, role: Role) {
        let name = self.unused(name);
        self.places.entry(offset).or_default().push(Label { name, role });
    }

    /// `name`, or something like it that no label has yet.
    pub fn unused(&mut self, mut name: String) -> String {
        while self.taken.contains(&name) {
            name = format!("{name}_{}", self.taken.len());
        }
        self.taken.insert(name.clone());
        name
    }

    /// The label of the word that has the byte at `offset`, and how far into the word that is.
    pub fn at(&self, offset: usize) -> Option<(&str, usize)> {
        Some((&self.places.get(&word_of(offset))?.first()?.name, offset % WORD))
    }
}

fn word_of(offset: usize) -> usize {
    offset / WORD * WORD
}

fn name_for_symbol(name: &[u8]) -> String {
    let plain = |&byte: &u8| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' };
    name.iter().map(plain).collect()
}

/// The prefix of the labels of the function that comes at `position` in a text.
pub(super) fn prefix(position: usize) -> String {
    format!("{LOCAL_PREFIX}{position}_")
}

/// The name of a label of a text without its prefix, if it has one.
pub(super) fn without_prefix(label: &str) -> Option<&str> {
    let (position, name) = label.strip_prefix(LOCAL_PREFIX)?.split_once('_')?;
    position.parse::<usize>().is_ok().then_some(name)
}
