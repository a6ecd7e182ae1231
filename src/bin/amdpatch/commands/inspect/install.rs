//! `inspect` of a folder, a wheel, or a host with its kpack archives.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use amdpatch::install::{Install, Library, LibraryKind};
use amdpatch::{Format, Object, Program, Selection, Target};
use anyhow::Result;
use serde::Serialize;

use super::totals::{ByTarget, Totals, target_name};
use crate::args::Select;
use crate::files::Unread;
use crate::output::changes::{library_name, texts};
use crate::output::console::{self, Stdout, Verbosity, counted, shown};
use crate::output::json;

pub(super) struct InstallInspection<'a> {
    pub input: &'a Path,
    pub select: &'a Select,
    pub json: bool,
    pub verbosity: Verbosity,
}

struct LibrarySummary<'a> {
    library: &'a Library,
    files: Vec<(PathBuf, FileSummary)>,
    targets: ByTarget,
}

struct FileSummary {
    format: Format,
    targets: ByTarget,
    /// Each target whose code has another's name, with that name.
    labels: BTreeSet<(Target, Target)>,
}

impl InstallInspection<'_> {
    pub fn run(&self, install: &Install) -> Result<()> {
        let selection = self.select.selection();
        let results = install.map_programs(|program| self.summarise_file(program, &selection));
        let mut libraries = Vec::new();
        let mut skipped = Vec::new();
        let mut has_code = false;
        for (library, files) in install.libraries().iter().zip(results) {
            let mut summary =
                LibrarySummary { library, files: Vec::new(), targets: ByTarget::default() };
            for file in files {
                match file {
                    Ok((name, file)) => {
                        has_code = true;
                        summary.add(name, file);
                    }
                    Err(file) => skipped.push(file),
                }
            }
            let is_without_archives = library.kind() == LibraryKind::KpackHost;
            has_code |= is_without_archives;
            if !summary.files.is_empty() || (is_without_archives && self.select.is_everything()) {
                libraries.push(summary);
            }
        }
        let unread = Unread::of_install(install, &skipped);
        if !has_code {
            return unread.nothing_in(self.input);
        }
        self.select.check_found(!libraries.is_empty())?;
        console::list(|out| {
            if self.json {
                let format = if install.is_wheel() { "wheel" } else { "folder" };
                let libraries = libraries.iter().map(LibrarySummary::to_json).collect();
                return Ok(json::print(out, &InstallJson { format, libraries, unread: &unread })?);
            }
            Ok(self.print(out, &libraries)?)
        })?;
        unread.check()
    }

    fn summarise_file(
        &self,
        program: &Program<'_>,
        selection: &Selection,
    ) -> amdpatch::Result<FileSummary> {
        let objects = program.map_objects(|object| {
            Ok((object.target(), object.kept_label(), self.totals_of(object, selection)?))
        })?;
        let mut file = FileSummary {
            format: program.format(),
            targets: ByTarget::default(),
            labels: BTreeSet::new(),
        };
        for (target, label, totals) in objects {
            if let Some(totals) = totals {
                file.targets.add(target, totals);
                file.labels.extend(target.zip(label));
            }
        }
        Ok(file)
    }

    /// `None` if nothing of it is selected.
    fn totals_of(
        &self,
        object: &Object<'_>,
        selection: &Selection,
    ) -> amdpatch::Result<Option<Totals>> {
        if !selection.has_target(object.target()) {
            return Ok(None);
        }
        let mut totals = Totals { objects: 1, bytes: object.bytes().len(), ..Totals::default() };
        for function in object.select(selection)? {
            totals.code_bytes += function.code().len();
        }
        totals.kernels =
            object.kernels()?.filter(|kernel| selection.has_kernel(kernel.name())).count();
        if self.select.names_kernels() && totals.kernels == 0 && totals.code_bytes == 0 {
            return Ok(None);
        }
        Ok(Some(totals))
    }

    fn print(&self, out: &mut Stdout, libraries: &[LibrarySummary<'_>]) -> io::Result<()> {
        // Whoever selects something wants to know which files have it.
        let lists_files = self.verbosity == Verbosity::Verbose || self.select.names_kernels();
        let mut all = ByTarget::default();
        for summary in libraries {
            summary.print(out)?;
            if lists_files {
                summary.print_files(out)?;
            }
            all.add_all(&summary.targets);
        }
        all.print(out)?;
        if !lists_files {
            writeln!(out, "\nAdd -v to list the files, and inspect one to list its kernels.")?;
        }
        Ok(())
    }
}

impl LibrarySummary<'_> {
    fn add(&mut self, name: PathBuf, file: FileSummary) {
        if !file.targets.0.is_empty() {
            self.targets.add_all(&file.targets);
            self.files.push((name, file));
        }
    }

    fn print(&self, out: &mut Stdout) -> io::Result<()> {
        let library = self.library;
        write!(out, "{}: ", shown(library_name(library.name())))?;
        let files = counted(library.file_count(), "file");
        match library.kind() {
            LibraryKind::KpackHost => {
                return writeln!(out, "a host whose kpack archives are not here");
            }
            LibraryKind::Tensile => write!(out, "Tensile, {files}, ")?,
            LibraryKind::Kpack => {
                write!(out, "kpack for {}, {files}, ", counted(library.hosts().len(), "host"))?
            }
            LibraryKind::File => {}
            _ => write!(out, "{files}, ")?,
        }
        writeln!(out, "{} bytes", library.size())?;
        writeln!(out, "  code for {}", gpu_names(&self.targets))?;
        let labels: BTreeSet<_> = self.files.iter().flat_map(|(_, file)| &file.labels).collect();
        for (target, label) in labels {
            writeln!(out, "  its code for {target} is labelled {label}")?;
        }
        Ok(())
    }

    fn print_files(&self, out: &mut Stdout) -> io::Result<()> {
        for (name, file) in &self.files {
            let kernels =
                counted(file.targets.0.values().map(|totals| totals.kernels).sum(), "kernel");
            writeln!(
                out,
                "  {}: {}, {kernels} for {}",
                shown(name),
                file.format,
                gpu_names(&file.targets)
            )?;
        }
        for host in self.library.hosts() {
            writeln!(out, "  {}: a host", shown(host))?;
        }
        Ok(())
    }

    fn to_json(&self) -> LibraryJson<'_> {
        let mut files = Vec::new();
        for (name, file) in &self.files {
            let format = file.format.to_string();
            files.push(FileJson {
                file: name.to_string_lossy(),
                format,
                targets: targets_json(&file.targets),
            });
        }
        LibraryJson {
            name: library_name(self.library.name()).to_string_lossy(),
            kind: self.library.kind().to_string(),
            size: self.library.size(),
            targets: targets_json(&self.targets),
            files,
            hosts: texts(self.library.hosts()),
        }
    }
}

fn gpu_names(targets: &ByTarget) -> String {
    let gpus = targets.0.keys().map(|target| target.map(|target| target.gpu().into()));
    let mut names: Vec<_> = gpus.map(target_name).collect();
    names.dedup();
    names.join(", ")
}

fn targets_json(targets: &ByTarget) -> Vec<TargetJson> {
    let mut rows = Vec::new();
    for (target, &totals) in &targets.0 {
        rows.push(TargetJson { target: target.map(|target| target.to_string()), totals });
    }
    rows
}

#[derive(Serialize)]
struct InstallJson<'a> {
    format: &'static str,
    libraries: Vec<LibraryJson<'a>>,
    #[serde(flatten)]
    unread: &'a Unread,
}

#[derive(Serialize)]
struct LibraryJson<'a> {
    name: Cow<'a, str>,
    kind: String,
    size: u64,
    targets: Vec<TargetJson>,
    files: Vec<FileJson<'a>>,
    hosts: Vec<Cow<'a, str>>,
}

#[derive(Serialize)]
struct FileJson<'a> {
    file: Cow<'a, str>,
    format: String,
    targets: Vec<TargetJson>,
}

#[derive(Serialize)]
struct TargetJson {
    target: Option<String>,
    #[serde(flatten)]
    totals: Totals,
}
