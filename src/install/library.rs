//! The libraries of an install, and the sets of files that they are made of.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use super::gpu_name::NamedFor;
use crate::target::{Gpu, Target};

/// What a summary has one line for.
#[derive(Debug)]
pub struct Library {
    pub(super) name: PathBuf,
    pub(super) kind: LibraryKind,
    pub(super) sets: Vec<Set>,
    pub(super) hosts: Vec<PathBuf>,
}

/// What a [`Library`] is made of. It displays as the `kind` in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum LibraryKind {
    /// One file.
    File,
    /// Several files of one folder, or of folders that are one for each GPU.
    Files,
    /// A folder of Tensile's code and indexes, for rocBLAS, hipBLASLt or hipSPARSELt.
    Tensile,
    /// One or more kpack archives.
    Kpack,
    /// A host whose kpack archives are not in the install.
    KpackHost,
}

impl Display for LibraryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::File => "file",
            Self::Files => "files",
            Self::Tensile => "tensile",
            Self::Kpack => "kpack",
            Self::KpackHost => "kpack-host",
        })
    }
}

impl Library {
    /// The path of its file or folder from the root of the install. A `*` stands for the name of a GPU.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// What it is made of.
    pub fn kind(&self) -> LibraryKind {
        self.kind
    }

    /// How many files it has, with any indexes.
    pub fn file_count(&self) -> usize {
        self.members().count()
    }

    /// The bytes of those files.
    pub fn size(&self) -> u64 {
        self.members().map(|member| member.size).sum()
    }

    /// The hosts that find their code in it, if it is made of kpack archives.
    pub fn hosts(&self) -> &[PathBuf] {
        &self.hosts
    }

    pub(super) fn members(&self) -> impl Iterator<Item = &Member> {
        self.sets.iter().flat_map(|set| &set.members)
    }
}

/// Files of which a GPU needs only its own.
#[derive(Debug)]
pub(super) struct Set {
    /// What their paths have in common.
    pub name: PathBuf,
    pub kind: SetKind,
    pub members: Vec<Member>,
    /// The hosts that its kpack archives must have code for: those of the install, or else all that they name.
    pub wanted_binaries: BTreeSet<Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum SetKind {
    /// Nothing is known of how a program finds them, so they keep their names.
    Unknown,
    /// Hosts find these archives by the name of the GPU.
    Kpack,
    /// The library finds them by the name of the GPU, and needs all of them.
    Tensile,
    /// It has no member, since a host's archives are not in the install.
    Absent(Absence),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Absence {
    /// Where the host looks.
    pub search_paths: String,
    /// Whether some of those paths lead out of the install, or through a link.
    pub may_be_outside: bool,
}

#[derive(Debug)]
pub(super) struct Member {
    pub name: PathBuf,
    pub size: u64,
    pub role: Role,
    /// `None` for a file that all GPUs share.
    pub named_for: Option<NamedFor>,
    /// What its code is for. This is known only where its set has a choice to make.
    pub code: CodeFor,
    /// The names of the hosts that it has code for, if it is a kpack archive.
    pub binaries: BTreeSet<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It holds nothing but GPU code.
    Code,
    /// It also holds other things, which a program may need on any GPU.
    Host,
    /// It is one of Tensile's indexes.
    Index,
}

#[derive(Clone, Debug, Default)]
pub(super) struct CodeFor {
    pub targets: Vec<Target>,
    /// The GPU whose name it has kept, if its code is for another.
    pub kept_label: Option<Gpu>,
}

impl Member {
    /// The name of the GPU that it is named for. It is empty for a file that all share.
    pub fn gpu_name(&self) -> &str {
        self.named_for.as_ref().map_or("", |named| &named.name)
    }

    pub fn named_gpu(&self) -> Option<Gpu> {
        self.named_for.as_ref()?.gpu
    }
}

impl Set {
    pub fn new(name: PathBuf, kind: SetKind, members: Vec<Member>) -> Self {
        let wanted_binaries = members.iter().flat_map(|member| member.binaries.clone()).collect();
        Self { name, kind, members, wanted_binaries }
    }

    /// Whether a job must choose among its files. Otherwise each is judged by itself.
    pub fn has_choice(&self) -> bool {
        let first = self.members.first().map(Member::gpu_name);
        self.kind == SetKind::Tensile
            || self.members.iter().any(|member| Some(member.gpu_name()) != first)
    }

    /// Those of its wanted binaries that none of `chosen` has code for.
    pub fn binaries_missing_from(&self, chosen: &[&Member]) -> BTreeSet<&Vec<u8>> {
        let mut missing = BTreeSet::from_iter(&self.wanted_binaries);
        for binary in chosen.iter().flat_map(|member| &member.binaries) {
            missing.remove(binary);
        }
        missing
    }

    /// The members that are for one GPU.
    pub fn named(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.named_for.is_some())
    }

    /// The members that all GPUs share. Only Tensile has those beside others.
    pub fn shared(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.named_for.is_none())
    }
}
