//! `prune` of a folder or a wheel.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use amdpatch::Target;
use amdpatch::install::{EntryKind, Install, LibraryPruning};
use anyhow::Result;
use serde::Serialize;

use crate::commands::changing::{self, Job};
use crate::files::{InstallOutput, Unread};
use crate::output::changes::{ChangedNames, ChangesJson, library_name, texts};
use crate::output::console::{self, Stdout, Verbosity, counted, shown};
use crate::output::json;

pub(super) struct InstallJob<'a> {
    pub input: &'a Path,
    pub keep: &'a [Target],
    pub json: bool,
    pub verbosity: Verbosity,
}

struct Report<'a> {
    libraries: &'a [LibraryPruning],
    /// The bytes of all the files of the install, before.
    old_size: u64,
    changes: ChangedNames,
    unread: Unread,
    written: Option<&'a Path>,
}

impl Job for InstallJob<'_> {
    fn run_with(
        &self,
        install: &Install,
        output: impl InstallOutput,
        path: Option<&Path>,
    ) -> Result<()> {
        if install.libraries().is_empty() {
            return Unread::of_install(install, &[]).nothing_in(self.input);
        }
        let pruning = install.prune(self.keep, |file| output.stage(file))?;
        let files = install.entries().iter().filter(|entry| entry.kind == EntryKind::File);
        let mut report = Report {
            libraries: &pruning.libraries,
            old_size: files.map(|file| file.size).sum(),
            changes: ChangedNames::of(&pruning.changes),
            unread: Unread::of_install(install, &pruning.skipped),
            written: None,
        };
        let changes = pruning.changes.transpose()?;
        if report.unread.is_harmless() && path.is_some() {
            output.commit(changes)?;
            report.written = path;
            for file in report.libraries.iter().flat_map(|library| &library.broken_signatures) {
                changing::warn_of_signature(file);
            }
        }
        console::report(|out| {
            if self.json {
                json::print(out, &report.to_json())
            } else {
                report.print(out, self.verbosity)
            }
        });
        report.unread.check()
    }
}

impl Report<'_> {
    fn saved_bytes(&self) -> u64 {
        self.libraries.iter().map(|library| library.saved_bytes).sum()
    }

    fn zeroed_bytes(&self) -> u64 {
        self.libraries.iter().map(|library| library.zeroed_bytes).sum()
    }

    fn print(&self, out: &mut Stdout, verbosity: Verbosity) -> io::Result<()> {
        for library in self.libraries {
            print_library(out, library, verbosity)?;
        }
        if verbosity == Verbosity::Verbose {
            self.changes.print(out)?;
        }
        let saved = self.saved_bytes();
        let size = self.old_size - saved;
        let percent = 100.0 * size as f64 / self.old_size.max(1) as f64;
        writeln!(out, "saved {saved} bytes; the files have {size}, which is {percent:.1}%")?;
        if self.libraries.iter().any(|library| library.has_moved_headers) {
            writeln!(
                out,
                "if a library needs strip or patchelf, run them before pruning, not after"
            )?;
        }
        console::print_written(out, self.written)
    }

    fn to_json(&self) -> InstallJson<'_> {
        InstallJson {
            dropped: self.libraries.iter().map(|library| library.dropped_objects).sum(),
            size: self.old_size - self.saved_bytes(),
            saved: self.saved_bytes(),
            zeroed: self.zeroed_bytes(),
            written: self.written.is_some(),
            libraries: self.libraries.iter().map(library_json).collect(),
            changes: self.changes.to_json(),
            unread: &self.unread,
        }
    }
}

fn print_library(
    out: &mut Stdout,
    library: &LibraryPruning,
    verbosity: Verbosity,
) -> io::Result<()> {
    let mut effects = Vec::new();
    if library.dropped_objects > 0 {
        effects.push(format!("dropped {}", counted(library.dropped_objects, "object")));
    }
    if library.removed_files > 0 {
        effects.push(format!("removed {}", counted(library.removed_files, "file")));
    }
    if library.saved_bytes > 0 {
        effects.push(format!("saved {} bytes", library.saved_bytes));
    } else if library.zeroed_bytes > 0 {
        effects.push(format!("zeroed {} bytes", library.zeroed_bytes));
    }
    if effects.is_empty() {
        effects.push("unchanged".into());
    }
    let name = shown(library_name(&library.name));
    writeln!(out, "{name}: {}; it has {} bytes", effects.join(", "), library.size)?;

    if library.lacks.is_empty() {
        return Ok(());
    }
    let lacks = lacking_names(library).join(", ");
    match &library.left_whole[..] {
        [] => writeln!(out, "  it lacks code for {lacks}"),
        [only] if *only == library.name => {
            writeln!(out, "  it lacks code for {lacks}, and is left whole")
        }
        all if verbosity == Verbosity::Verbose => {
            for name in all {
                writeln!(out, "  {} lacks code for {lacks}, and is left whole", shown(name))?;
            }
            Ok(())
        }
        all @ [first, ..] => {
            writeln!(
                out,
                "  left whole for lack of code for {lacks}: {}, first {}",
                counted(all.len(), "file"),
                shown(first)
            )
        }
    }
}

fn lacking_names(library: &LibraryPruning) -> Vec<String> {
    library.lacks.iter().map(ToString::to_string).collect()
}

#[derive(Serialize)]
struct InstallJson<'a> {
    dropped: usize,
    size: u64,
    saved: u64,
    zeroed: u64,
    written: bool,
    libraries: Vec<LibraryJson<'a>>,
    #[serde(flatten)]
    changes: ChangesJson<'a>,
    #[serde(flatten)]
    unread: &'a Unread,
}

#[derive(Serialize)]
struct LibraryJson<'a> {
    name: Cow<'a, str>,
    kind: String,
    dropped: usize,
    removed_files: usize,
    size: u64,
    saved: u64,
    zeroed: u64,
    lacks: Vec<String>,
    left_whole: Vec<Cow<'a, str>>,
}

fn library_json(library: &LibraryPruning) -> LibraryJson<'_> {
    LibraryJson {
        name: library_name(&library.name).to_string_lossy(),
        kind: library.kind.to_string(),
        dropped: library.dropped_objects,
        removed_files: library.removed_files,
        size: library.size,
        saved: library.saved_bytes,
        zeroed: library.zeroed_bytes,
        lacks: lacking_names(library),
        left_whole: texts(&library.left_whole),
    }
}
