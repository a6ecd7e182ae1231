//! What becomes of the links and folders of an install when its files are renamed or removed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::changes::{Changes, NewLink};
use super::gpu_name::named_like;
use super::paths::{folder_of, relative_path};
use super::store::{Entry, EntryKind};

/// The links of an install, by the name that each leads to.
type LinksTo<'e> = BTreeMap<&'e Path, Vec<&'e Path>>;

impl<T> Changes<T> {
    /// Puts the files in order, has links follow their files, and adds the folders that would be left empty.
    pub(super) fn complete(&mut self, entries: &[Entry]) {
        self.written.sort_by(|one, other| one.name.cmp(&other.name));
        let mut links_to = LinksTo::new();
        for entry in entries {
            if let EntryKind::Link { leads_to: Some(file), .. } = &entry.kind {
                links_to.entry(file).or_default().push(&entry.name);
            }
        }
        self.remove_dangling_links(&links_to);
        self.add_successors_of_links(links_to, entries);
        self.remove_emptied_folders(entries);
    }

    fn remove_dangling_links(&mut self, links_to: &LinksTo<'_>) {
        // The list grows as it is read, since a link may lead to another.
        let mut next = 0;
        while let Some(name) = self.removed.get(next) {
            let links = links_to.get(name.as_path()).cloned().unwrap_or_default();
            self.removed.extend(links.into_iter().map(Path::to_owned));
            next += 1;
        }
    }

    /// Each link to a file that is renamed gets one to the new name, unless its own new name is taken.
    fn add_successors_of_links(&mut self, mut links_to: LinksTo<'_>, entries: &[Entry]) {
        let mut taken: BTreeSet<PathBuf> = entries.iter().map(|entry| entry.name.clone()).collect();
        for name in &self.removed {
            taken.remove(name);
        }
        let mut renamed = Vec::new();
        for file in &self.written {
            taken.insert(file.name.clone());
            renamed.push((file.source.clone(), file.name.clone()));
        }
        while let Some((old, new)) = renamed.pop() {
            for link in links_to.remove(old.as_path()).unwrap_or_default() {
                let name = named_like(link, &old, &new);
                if taken.insert(name.clone()) {
                    let target = relative_path(folder_of(&name), &new);
                    renamed.push((link.to_owned(), name.clone()));
                    self.links.push(NewLink { name, target });
                }
            }
        }
    }

    fn remove_emptied_folders(&mut self, entries: &[Entry]) {
        let mut may_be_gone: BTreeSet<&Path> = BTreeSet::new();
        for name in &self.removed {
            may_be_gone.extend(name.ancestors());
        }
        let mut in_use: BTreeSet<&Path> = BTreeSet::new();
        for file in &self.written {
            in_use.extend(file.name.ancestors());
        }
        for link in &self.links {
            in_use.extend(link.name.ancestors());
        }
        for entry in entries {
            if !may_be_gone.contains(entry.name.as_path()) {
                in_use.extend(entry.name.ancestors());
            }
        }
        let mut emptied = Vec::new();
        for entry in entries.iter().rev() {
            if entry.kind == EntryKind::Folder && !in_use.contains(entry.name.as_path()) {
                emptied.push(entry.name.clone());
            }
        }
        self.removed.extend(emptied);
    }
}
