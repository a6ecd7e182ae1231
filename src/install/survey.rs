//! Sorting the files of an install into sets and libraries.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::files::Files;
use super::gpu_name::{self, NamedFor};
use super::kpack::{self, Host, Lookup};
use super::library::{CodeFor, Library, LibraryKind, Member, Role, Set, SetKind};
use super::paths::folder_of;
use super::store::{Entry, EntryKind, Skipped};
use super::{sources, tensile};
use crate::container::{self, Format, may_hold_gpu_code};
use crate::error::{Error, ErrorKind};
use crate::other_code::OtherCode;
use crate::parallel;
use crate::program::Program;
use crate::target::Target;

/// What a file turns out to be.
enum Found<'e> {
    Code(CodeFile<'e>),
    KpackHost(Host),
    Skipped(Skipped),
    Nothing,
}

struct CodeFile<'e> {
    entry: &'e Entry,
    format: Format,
    /// The hosts that it has code for, if it is a kpack archive.
    binaries: BTreeSet<Vec<u8>>,
}

/// The libraries, in the order of their names. What is in none but may matter is added to `skipped`.
pub(super) fn survey(files: &Files, skipped: &mut Vec<Skipped>) -> Vec<Library> {
    let all: Vec<&Entry> = files.entries.iter().filter(|one| one.kind == EntryKind::File).collect();
    let (tensile, others) = split_off_tensile(all);
    let mut libraries: Vec<_> =
        tensile.into_iter().map(|(folder, own)| tensile_library(files, folder, &own)).collect();

    files.progress.start(others.len());
    let mut code = Vec::new();
    let mut hosts = Vec::new();
    for found in parallel::map_all(&others, |entry| identify(files, entry)) {
        match found {
            Found::Code(file) => code.push(file),
            Found::KpackHost(host) => hosts.push(host),
            Found::Skipped(file) => skipped.push(file),
            Found::Nothing => {}
        }
    }
    let (archives, loose): (Vec<_>, Vec<_>) =
        code.into_iter().partition(|file| file.format == Format::Kpack);
    libraries.extend(kpack_libraries(files, archives, &hosts));
    libraries.extend(loose_libraries(loose));

    for set in libraries.iter_mut().flat_map(|library| &mut library.sets) {
        if set.kind != SetKind::Tensile && set.has_choice() {
            read_targets(files, set, skipped);
        }
    }
    libraries.sort_by(|one, other| one.name.cmp(&other.name));
    libraries
}

fn identify<'e>(files: &Files, entry: &'e Entry) -> Found<'e> {
    let skip = |error: Error, may_hold_gpu_code: bool| {
        Found::Skipped(Skipped { name: entry.name.clone(), error, may_hold_gpu_code })
    };
    files.progress.advance(1);
    let bytes = match files.read(&entry.name) {
        Ok(bytes) => bytes,
        Err(error) => return skip(error, true),
    };
    let error = match Program::parse_with(&bytes, &files.options) {
        Ok(program) => {
            let format = program.format();
            let mut binaries = BTreeSet::new();
            if format == Format::Kpack {
                binaries = kpack::binaries_in(&program);
            }
            return Found::Code(CodeFile { entry, format, binaries });
        }
        Err(error) => error,
    };
    if error.other_code() == Some(OtherCode::KpackHost)
        && let Ok(Some(reference)) = container::kpack_reference(&bytes, &files.options.limits)
    {
        return Found::KpackHost(Host::new(&entry.name, reference));
    }
    if error.other_code().is_some() {
        return skip(error, false);
    }
    match error.kind() {
        ErrorKind::UnknownFormat | ErrorKind::NoGpuCode | ErrorKind::CpuBuild => Found::Nothing,
        ErrorKind::DebugOnly => skip(error, false),
        _ => skip(error, may_hold_gpu_code(&bytes)),
    }
}

/// Tensile's files by the folder of their library, and all the others.
fn split_off_tensile(all: Vec<&Entry>) -> (BTreeMap<&Path, Vec<&Entry>>, Vec<&Entry>) {
    let indexes = all.iter().filter(|entry| tensile::is_index(&entry.name));
    let folders: BTreeSet<&Path> = indexes.map(|entry| folder_of(&entry.name)).collect();
    let mut by_folder: BTreeMap<&Path, Vec<&Entry>> = BTreeMap::new();
    let mut others = Vec::new();
    for &entry in &all {
        let name = &entry.name;
        if tensile::is_index(name) || (tensile::is_code(name) && folders.contains(folder_of(name)))
        {
            by_folder.entry(tensile::library_of(name)).or_default().push(entry);
        } else {
            others.push(entry);
        }
    }
    let mut libraries = BTreeMap::new();
    for (folder, own) in by_folder {
        // With no GPU in any name there is nothing to choose or to rename.
        if own.iter().any(|entry| named_within(folder, entry).is_some()) {
            libraries.insert(folder, own);
        } else {
            others.extend(own);
        }
    }
    (libraries, others)
}

fn named_within(folder: &Path, entry: &Entry) -> Option<NamedFor> {
    NamedFor::of(entry.name.strip_prefix(folder).unwrap_or(&entry.name))
}

/// A folder has thousands of files, so only the smallest for each GPU is read. That shows whether their
/// code is still for the GPU in their names.
fn tensile_library(files: &Files, folder: &Path, entries: &[&Entry]) -> Library {
    let mut members = Vec::new();
    for entry in entries {
        members.push(Member {
            name: entry.name.clone(),
            size: entry.size,
            role: if tensile::is_index(&entry.name) { Role::Index } else { Role::Code },
            named_for: named_within(folder, entry),
            code: CodeFor::default(),
            binaries: BTreeSet::new(),
        });
    }
    let mut code: Vec<_> = members.iter().filter(|member| member.role == Role::Code).collect();
    code.sort_by_key(|member| member.size);
    let mut samples: BTreeMap<String, CodeFor> = BTreeMap::new();
    for member in code {
        // A job names a file that cannot be read, if it needs that file.
        if !samples.contains_key(member.gpu_name())
            && let Ok(sample) = files.with_program(&member.name, sources::code_of)
        {
            samples.insert(member.gpu_name().to_owned(), sample);
        }
    }
    for member in &mut members {
        member.code = code_by_sample(member, samples.get(member.gpu_name()));
    }
    let set = Set::new(folder.to_owned(), SetKind::Tensile, members);
    Library::of(folder, LibraryKind::Tensile, vec![set])
}

fn code_by_sample(member: &Member, sample: Option<&CodeFor>) -> CodeFor {
    let Some(named) = &member.named_for else { return CodeFor::default() };
    let sampled = sample.and_then(|sample| sample.targets.first()).map(|target| target.gpu());
    let target = sampled.or(named.gpu).map(|gpu| Target { xnack: named.xnack, ..gpu.into() });
    CodeFor { targets: Vec::from_iter(target), kept_label: sample.and_then(|one| one.kept_label) }
}

impl Library {
    fn of(name: &Path, kind: LibraryKind, sets: Vec<Set>) -> Self {
        Self { name: name.to_owned(), kind, sets, hosts: Vec::new() }
    }
}

impl CodeFile<'_> {
    fn member(&self) -> Member {
        let is_host = matches!(
            self.format,
            Format::Elf | Format::Pe | Format::Coff | Format::Archive | Format::Data
        );
        Member {
            name: self.entry.name.clone(),
            size: self.entry.size,
            role: if is_host { Role::Host } else { Role::Code },
            named_for: NamedFor::of(&self.entry.name),
            code: CodeFor::default(),
            binaries: self.binaries.clone(),
        }
    }
}

fn by_pattern(files: Vec<CodeFile<'_>>) -> BTreeMap<PathBuf, Vec<CodeFile<'_>>> {
    let mut sets: BTreeMap<PathBuf, Vec<CodeFile<'_>>> = BTreeMap::new();
    for file in files {
        sets.entry(gpu_name::pattern_of(&file.entry.name)).or_default().push(file);
    }
    sets
}

/// A set of one file has that file's name.
fn set_of(pattern: PathBuf, kind: SetKind, files: &[CodeFile<'_>]) -> Set {
    let name = if let [only] = files { only.entry.name.clone() } else { pattern };
    Set::new(name, kind, files.iter().map(CodeFile::member).collect())
}

/// A library for each set of archives, and for each host that finds its code in none.
fn kpack_libraries(files: &Files, archives: Vec<CodeFile<'_>>, hosts: &[Host]) -> Vec<Library> {
    let mut libraries = Vec::new();
    let mut served = BTreeSet::new();
    for (pattern, own) in by_pattern(archives) {
        let library = kpack_library(pattern, &own, hosts);
        served.extend(library.hosts.iter().cloned());
        libraries.push(library);
    }
    let links = files.entries.iter().filter(|entry| matches!(entry.kind, EntryKind::Link { .. }));
    let links: Vec<&Path> = links.map(|entry| &*entry.name).collect();
    for host in hosts.iter().filter(|host| !served.contains(&host.name)) {
        let set = Set::new(host.name.clone(), SetKind::Absent(host.absence(&links)), Vec::new());
        libraries.push(Library::of(&host.name, LibraryKind::KpackHost, vec![set]));
    }
    libraries
}

/// One set of archives, with those of `hosts` that find their code in it.
fn kpack_library(pattern: PathBuf, archives: &[CodeFile<'_>], hosts: &[Host]) -> Library {
    let mut users = BTreeSet::new();
    let mut binaries = BTreeSet::new();
    let mut lookups = Vec::new();
    for archive in archives {
        for host in hosts {
            let Some(lookup) = host.lookup_of(&archive.entry.name) else { continue };
            lookups.push(lookup);
            if archive.binaries.contains(host.binary()) {
                binaries.insert(host.binary().to_vec());
                users.insert(host.name.clone());
            }
        }
    }

    let is_found_by_gpu = if lookups.is_empty() {
        // AMD's tools name such archives `NAME_GPU.kpack`, and the others `NAME-FAMILY.kpack`.
        pattern.to_string_lossy().ends_with("_*.kpack")
    } else {
        !lookups.contains(&Lookup::ByFixedName)
    };
    let kind = if is_found_by_gpu { SetKind::Kpack } else { SetKind::Unknown };
    let mut set = set_of(pattern, kind, archives);
    if !binaries.is_empty() {
        set.wanted_binaries = binaries;
    }
    Library {
        name: set.name.clone(),
        kind: LibraryKind::Kpack,
        sets: vec![set],
        hosts: Vec::from_iter(users),
    }
}

/// Each host is a library. The bare code objects of a folder are one together, as there may be thousands.
fn loose_libraries(files: Vec<CodeFile<'_>>) -> Vec<Library> {
    let mut groups: BTreeMap<PathBuf, Vec<Set>> = BTreeMap::new();
    for (pattern, own) in by_pattern(files) {
        let set = set_of(pattern.clone(), SetKind::Unknown, &own);
        let is_alone =
            pattern.ends_with("*") || set.members.iter().any(|one| one.role == Role::Host);
        let name = if is_alone { &pattern } else { folder_of(&pattern) };
        groups.entry(name.to_owned()).or_default().push(set);
    }
    let mut libraries = Vec::new();
    for (folder, sets) in groups {
        let name = if let [only] = &sets[..] { only.name.clone() } else { folder };
        let count: usize = sets.iter().map(|set| set.members.len()).sum();
        let kind = if count == 1 { LibraryKind::File } else { LibraryKind::Files };
        libraries.push(Library::of(&name, kind, sets));
    }
    libraries
}

/// Names can be wrong, as they are after `retarget`. So the choice in a set goes by the code itself.
fn read_targets(files: &Files, set: &mut Set, skipped: &mut Vec<Skipped>) {
    let results = parallel::map_all(&set.members, |member| {
        files.with_program(&member.name, sources::code_of)
    });
    for (mut member, result) in std::mem::take(&mut set.members).into_iter().zip(results) {
        match result {
            Ok(code) => {
                member.code = code;
                set.members.push(member);
            }
            Err(error) => skipped.push(Skipped::in_library(&member.name, error)),
        }
    }
}
