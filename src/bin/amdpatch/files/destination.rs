//! Where a path really leads, and what is there now.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::platform;
use crate::output::console::shown;

/// An input, as it was before it was read.
#[derive(Clone, Debug)]
pub struct Original {
    /// With every link resolved. A pipe has no such path.
    real_path: Option<PathBuf>,
    metadata: Metadata,
}

impl Original {
    pub fn at(path: &Path) -> Result<Self> {
        let metadata =
            fs::metadata(path).with_context(|| format!("cannot read {}", shown(path)))?;
        Ok(Self { real_path: path.canonicalize().ok(), metadata })
    }

    /// One that was listed earlier. `path` has every link resolved.
    pub fn listed(path: PathBuf, metadata: Metadata) -> Self {
        Self { real_path: Some(path), metadata }
    }

    /// Whether it is an ordinary file, and not a pipe or a device.
    pub fn is_file(&self) -> bool {
        self.metadata.is_file()
    }
}

/// An ordinary file that is to be made or replaced.
#[derive(Debug)]
pub struct Destination {
    /// As the user knows it, for messages.
    pub name: PathBuf,
    /// With every link resolved, so that links stay as they are.
    pub path: PathBuf,
    /// The file that is there now.
    pub existing: Option<Metadata>,
    /// The input as it was before it was read. A new file takes its mode.
    pub input: Option<Metadata>,
    /// Whether this is the input itself.
    pub is_in_place: bool,
    /// What a new file takes from the input.
    pub inheritance: Inheritance,
    /// Whether the input goes when this comes, so that it cannot be made again.
    pub is_only_copy: bool,
}

#[derive(Debug)]
pub enum Inheritance {
    Mode,
    /// Also the owner and the attributes of the file at this path, as far as the system allows.
    All(PathBuf),
}

impl Destination {
    pub fn new(name: &Path, input: Option<&Original>) -> Result<Self> {
        let path = resolve(name)?;
        let existing = match fs::metadata(name) {
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        if let Some(existing) = &existing {
            ensure!(!existing.is_dir(), "it is a folder");
            ensure!(existing.is_file(), "it is a pipe or a device");
        }
        let mut destination = Self {
            name: name.to_owned(),
            path,
            existing,
            input: None,
            is_in_place: false,
            inheritance: Inheritance::Mode,
            is_only_copy: false,
        };
        if let Some(input) = input
            && input.is_file()
        {
            destination.is_in_place = input.real_path.as_ref() == Some(&destination.path);
            destination.input = Some(input.metadata.clone());
        }
        Ok(destination)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Fails if this would replace one of `inputs`, other than by an edit in place.
    pub fn check_is_not_among(&self, inputs: &[&Path]) -> Result<()> {
        if self.is_in_place {
            return Ok(());
        }
        for input in inputs {
            let is_input = input.canonicalize().is_ok_and(|input| input == self.path);
            ensure!(!is_input, "it is an input; name another output");
        }
        Ok(())
    }

    /// Fails if an edit in place would undo what another program has done since the file was read.
    pub fn check_is_unchanged(&self) -> Result<()> {
        if let Some(before) = &self.input
            && self.is_in_place
        {
            check_is_as_before(&self.path, before)?;
        }
        Ok(())
    }
}

pub fn check_is_as_before(path: &Path, before: &Metadata) -> Result<()> {
    let now = fs::symlink_metadata(path)?;
    let is_same_version = platform::identity(&now) == platform::identity(before)
        && now.len() == before.len()
        && now.modified().ok() == before.modified().ok();
    ensure!(is_same_version, "another program changed it meanwhile; run the command again");
    Ok(())
}

/// The absolute path with every link followed, even where its end does not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let missing = match path.canonicalize() {
        Ok(resolved) => return Ok(resolved),
        Err(error) if error.kind() == io::ErrorKind::NotFound => error,
        Err(error) => return Err(error),
    };
    let path = std::path::absolute(path)?;
    let Some(folder) = path.parent() else { return Err(missing) };
    let Some(name) = path.file_name() else { return Err(missing) };
    // What is missing is either the target of a link here, or this name itself.
    match fs::read_link(folder.join(name)) {
        Ok(target) => resolve(&folder.join(target)),
        Err(_) => Ok(resolve(folder)?.join(name)),
    }
}

/// As `resolve`, for a folder that will be made. Like `mkdir -p`, it takes `missing/..`.
pub fn resolve_folder(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        match component {
            Component::Normal(name) => resolved = resolve(&resolved.join(name))?,
            Component::ParentDir => {
                resolved.pop();
            }
            root => resolved.push(root),
        }
    }
    Ok(resolved)
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", shown(path))
}
