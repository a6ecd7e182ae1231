//! The summary by library that `check` and `retarget` print for an install.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::Path;

use amdpatch::install::{FileMove, LibraryMove};
use amdpatch::{Assessment, Target, Verdict};
use serde::Serialize;

use crate::output::assessment;
use crate::output::changes::library_name;
use crate::output::console::{Stdout, Verbosity, counted, shown};

/// A library's other causes are left to `-v`.
const SHOWN_CAUSES: usize = 5;

/// In the order of their names.
pub fn all_files(libraries: &[LibraryMove]) -> impl Iterator<Item = &FileMove> {
    let mut files: Vec<_> = libraries.iter().flat_map(|library| &library.files).collect();
    files.sort_by_key(|file| &file.name);
    files.into_iter()
}

/// Prints each library, and then what holds for them all.
pub fn print(
    out: &mut Stdout,
    libraries: &[LibraryMove],
    to: Target,
    verbosity: Verbosity,
) -> io::Result<()> {
    for library in libraries {
        print_library(out, library, to)?;
        if verbosity == Verbosity::Verbose {
            for file in &library.files {
                assessment::print(out, &file.name, &file.assessment, to)?;
                assessment::print_kernels(out, &file.assessment)?;
            }
        }
    }
    let assessments: Vec<&Assessment> = all_files(libraries).map(|file| &file.assessment).collect();
    let possible = assessments.iter().filter(|one| one.verdict != Verdict::Blocked);
    for caveat in BTreeSet::from_iter(possible.clone().flat_map(|one| &one.caveats)) {
        writeln!(out, "caveat: {caveat}")?;
    }
    assessment::print_override(
        out,
        possible.filter_map(|one| one.override_version.as_deref()).next(),
    )
}

fn print_library(out: &mut Stdout, library: &LibraryMove, to: Target) -> io::Result<()> {
    let verdict = library.verdict;
    write!(out, "{}: {verdict} on {to}", shown(library_name(&library.name)))?;
    let sources = source_names(library).join(", ");
    if sources.is_empty() {
        writeln!(out)?;
    } else if library.is_present && verdict == Verdict::Runs {
        writeln!(out, "; it already has code that the runtime loads there ({sources})")?;
    } else if library.is_present {
        writeln!(out, ", with the code that it has ({sources})")?;
    } else if sources == to.gpu().to_string() {
        writeln!(out, ", once `retarget` has mended its names and indexes")?;
    } else {
        writeln!(out, ", once retargeted from {sources}")?;
    }
    if library.files.len() + library.other_files > 1 && !sources.is_empty() {
        print_files(out, library)?;
    }
    let kernels: Vec<_> = library.files.iter().flat_map(|file| &file.assessment.kernels).collect();
    if !library.is_present || verdict != Verdict::Runs {
        assessment::print_totals(out, &kernels)?;
    }
    print_causes(out, library)?;
    for caveat in &library.caveats {
        writeln!(out, "  caveat: {caveat}")?;
    }
    Ok(())
}

fn print_files(out: &mut Stdout, library: &LibraryMove) -> io::Result<()> {
    let with =
        |verdict| library.files.iter().filter(|file| file.assessment.verdict == verdict).count();
    write!(
        out,
        "  files: {} run, {} unproven, {} blocked",
        with(Verdict::Runs),
        with(Verdict::Unproven),
        with(Verdict::Blocked)
    )?;
    if library.other_files > 0 {
        write!(out, "; {} for other GPUs", counted(library.other_files, "more file"))?;
    }
    writeln!(out)
}

/// The files of a library that have one cause.
struct Affected<'a> {
    first: &'a Path,
    count: usize,
}

/// Prints the worst causes, and of those the ones that most files have.
fn print_causes(out: &mut Stdout, library: &LibraryMove) -> io::Result<()> {
    let mut by_cause = BTreeMap::new();
    for file in &library.files {
        for (reason, _) in file.assessment.causes() {
            let affected = Affected { first: &file.name, count: 0 };
            by_cause.entry((reason.verdict, reason.cause)).or_insert(affected).count += 1;
        }
    }
    let mut causes = Vec::from_iter(by_cause);
    causes.sort_by_key(|((verdict, _), affected)| Reverse((*verdict, affected.count)));
    for ((verdict, cause), Affected { first, count }) in causes.iter().take(SHOWN_CAUSES) {
        writeln!(out, "  {verdict}: {cause}")?;
        if *first != library.name {
            writeln!(out, "    {}, first {}", counted(*count, "file"), shown(first))?;
        }
    }
    if causes.len() > SHOWN_CAUSES {
        writeln!(
            out,
            "  and {}; -v lists them",
            counted(causes.len() - SHOWN_CAUSES, "more cause")
        )?;
    }
    Ok(())
}

fn source_names(library: &LibraryMove) -> Vec<String> {
    let sources = library.files.iter().flat_map(|file| &file.assessment.sources);
    let gpus: BTreeSet<_> = sources.map(|source| source.gpu()).collect();
    gpus.iter().map(ToString::to_string).collect()
}

#[derive(Serialize)]
pub struct LibraryJson<'a> {
    name: Cow<'a, str>,
    kind: String,
    verdict: String,
    sources: Vec<String>,
    present: bool,
    files: Vec<Cow<'a, str>>,
    other_files: usize,
    caveats: &'a [String],
}

pub fn to_json(libraries: &[LibraryMove]) -> Vec<LibraryJson<'_>> {
    let mut all = Vec::new();
    for library in libraries {
        all.push(LibraryJson {
            name: library_name(&library.name).to_string_lossy(),
            kind: library.kind.to_string(),
            verdict: library.verdict.to_string(),
            sources: source_names(library),
            present: library.is_present,
            files: library.files.iter().map(|file| file.name.to_string_lossy()).collect(),
            other_files: library.other_files,
            caveats: &library.caveats,
        });
    }
    all
}
