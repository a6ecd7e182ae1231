//! Printing which files of an install are written and removed.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use amdpatch::install::Changes;
use serde::Serialize;

use crate::output::console::{Stdout, shown};

/// The names in some changes, each from the root of the install.
#[derive(Debug, Default)]
pub struct ChangedNames {
    changed: Vec<PathBuf>,
    added: Vec<PathBuf>,
    removed: Vec<PathBuf>,
}

#[derive(Serialize)]
pub struct ChangesJson<'a> {
    changed: Vec<Cow<'a, str>>,
    added: Vec<Cow<'a, str>>,
    removed: Vec<Cow<'a, str>>,
}

impl ChangedNames {
    pub fn of<T>(changes: &Changes<T>) -> Self {
        let mut names = Self { removed: changes.removed.clone(), ..Self::default() };
        for written in &changes.written {
            let list =
                if written.name == written.source { &mut names.changed } else { &mut names.added };
            list.push(written.name.clone());
        }
        names.added.extend(changes.links.iter().map(|link| link.name.clone()));
        names
    }

    pub fn added_count(&self) -> usize {
        self.added.len()
    }

    pub fn print(&self, out: &mut Stdout) -> io::Result<()> {
        for (verb, names) in
            [("change", &self.changed), ("add", &self.added), ("remove", &self.removed)]
        {
            for name in names {
                writeln!(out, "{verb} {}", shown(name))?;
            }
        }
        Ok(())
    }

    pub fn to_json(&self) -> ChangesJson<'_> {
        ChangesJson {
            changed: texts(&self.changed),
            added: texts(&self.added),
            removed: texts(&self.removed),
        }
    }
}

pub fn texts(paths: &[PathBuf]) -> Vec<Cow<'_, str>> {
    paths.iter().map(|path| path.to_string_lossy()).collect()
}

/// A library's name, which is empty if its files lie at the root.
pub fn library_name(name: &Path) -> &Path {
    if name.as_os_str().is_empty() { Path::new(".") } else { name }
}
