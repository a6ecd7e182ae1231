//! What becomes of the links and folders of an install when its files are renamed or removed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::changes::{Changes, NewLink, Written};
use super::gpu_name::named_like;
use super::paths::{folder_of, relative_path};
use super::store::{Entry, EntryKind};

/// Linux follows this many links in one path. It ends a circle of them.
const MOST_LINKS: usize = 40;

/// The links of an install, by the name that each leads to.
type LinksTo<'e> = BTreeMap<PathBuf, Vec<&'e Path>>;

impl<T> Changes<T> {
    /// Puts the files in order, has links follow their files and folders, and adds the folders that would be
    /// left empty.
    pub(super) fn complete(&mut self, entries: &[Entry]) {
        self.written.sort_by(|one, other| one.name.cmp(&other.name));
        let links_to = links_by_destination(entries);
        let mut staying = links_to.clone();
        let mut dangling = take_links_to(&self.removed, &mut staying);
        // A link to an emptied folder goes too, and that can empty the folder of the link.
        loop {
            self.removed.extend(dangling);
            self.links = self.successors_of_links(links_to.clone(), entries);
            let emptied = self.emptied_folders(entries);
            dangling = take_links_to(&emptied, &mut staying);
            if dangling.is_empty() {
                self.removed.extend(emptied);
                return;
            }
        }
    }

    /// Each link to a file or a folder that is renamed gets one to the new name, unless its own new name is taken.
    fn successors_of_links(&self, mut links_to: LinksTo<'_>, entries: &[Entry]) -> Vec<NewLink> {
        let mut taken: BTreeSet<PathBuf> = entries.iter().map(|entry| entry.name.clone()).collect();
        for name in &self.removed {
            taken.remove(name);
        }
        let mut renamed = Vec::new();
        for Written { source, name, .. } in &self.written {
            taken.extend(name.ancestors().map(Path::to_owned));
            renamed.push((source.clone(), name.clone()));
            if folder_of(source) != folder_of(name) {
                renamed.push((folder_of(source).to_owned(), folder_of(name).to_owned()));
            }
        }
        let mut successors = Vec::new();
        while let Some((old, new)) = renamed.pop() {
            for link in links_to.remove(&old).unwrap_or_default() {
                let name = named_like(link, &old, &new);
                if taken.insert(name.clone()) {
                    let target = relative_path(folder_of(&name), &new);
                    renamed.push((link.to_owned(), name.clone()));
                    successors.push(NewLink { name, target });
                }
            }
        }
        successors
    }

    /// Innermost first.
    fn emptied_folders(&self, entries: &[Entry]) -> Vec<PathBuf> {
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
        emptied
    }
}

fn links_by_destination(entries: &[Entry]) -> LinksTo<'_> {
    let mut destinations = BTreeMap::new();
    for entry in entries {
        if let EntryKind::Link { leads_to: Some(name), .. } = &entry.kind {
            destinations.insert(entry.name.as_path(), name.as_path());
        }
    }
    let mut links_to = LinksTo::new();
    for (&link, &name) in &destinations {
        links_to.entry(real_name(name, &destinations)).or_default().push(link);
    }
    links_to
}

/// The name under which an entry is listed, if `name` reaches it through links to folders.
fn real_name(name: &Path, destinations: &BTreeMap<&Path, &Path>) -> PathBuf {
    let mut name = name.to_owned();
    for _ in 0..MOST_LINKS {
        let mut folders = folder_of(&name).ancestors();
        let Some((link, folder)) = folders.find_map(|one| destinations.get_key_value(one)) else {
            break;
        };
        name = folder.join(name.strip_prefix(link).unwrap_or(&name));
    }
    name
}

/// Takes the links to any of `names` out of `links_to`, and then the links to those.
fn take_links_to(names: &[PathBuf], links_to: &mut LinksTo<'_>) -> Vec<PathBuf> {
    let mut links = Vec::new();
    let mut waiting: VecDeque<&Path> = names.iter().map(PathBuf::as_path).collect();
    while let Some(name) = waiting.pop_front() {
        for link in links_to.remove(name).unwrap_or_default() {
            links.push(link.to_owned());
            waiting.push_back(link);
        }
    }
    links
}
