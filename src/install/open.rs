//! Opening an install, and reading its libraries.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use super::changes::{Changes, NewFile};
use super::files::Files;
use super::folder::{self, cannot_read};
use super::library::{Library, Member, Role};
use super::progress::Progress;
use super::store::{Bytes, Entry, Skipped};
use super::wheel::{PackedFile, Wheel};
use super::{kpack, survey, tensile};
use crate::container;
use crate::error::{Error, ErrorKind, Result};
use crate::parallel;
use crate::program::{Program, ReadOptions};

/// How to open an [`Install`].
///
/// ```
/// let opener = amdpatch::install::Opener::default().with_progress(|done, all| eprintln!("{done} of {all}"));
/// let install = opener.open("fixtures/hip".as_ref())?;
/// # Ok::<(), amdpatch::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Opener {
    options: ReadOptions,
    is_left_out: fn(&OsStr) -> bool,
    progress: Progress,
}

impl Default for Opener {
    fn default() -> Self {
        Self {
            options: ReadOptions::default(),
            is_left_out: |_| false,
            progress: Progress::default(),
        }
    }
}

impl Opener {
    /// Sets how each file is read.
    #[must_use]
    pub fn reading(self, options: ReadOptions) -> Self {
        Self { options, ..self }
    }

    /// Leaves out of a folder each file and folder with a name for which `is_left_out` holds.
    #[must_use]
    pub fn leaving_out(self, is_left_out: fn(&OsStr) -> bool) -> Self {
        Self { is_left_out, ..self }
    }

    /// Has `observer` called with the files done and the files in all, from any thread. Opening and each
    /// job count from 0 again.
    #[must_use]
    pub fn with_progress(self, observer: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { progress: Progress::new(observer), ..self }
    }

    /// Opens a folder, a wheel or another ZIP archive, or a host together with its kpack archives.
    ///
    /// Files are mapped into memory while they are read. So if another process truncates one meanwhile, this
    /// one ends with SIGBUS.
    pub fn open(self, path: &Path) -> Result<Install> {
        if self.options.is_raw {
            let message = "bare instructions are read from one file, and not from a whole install";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let mut skipped = Vec::new();
        let files = if path.is_dir() {
            let entries = folder::list(path, self.is_left_out, &mut skipped);
            Files::in_folder(path.to_owned(), entries, self.options, self.progress)
        } else {
            self.open_file(path)?
        };
        let libraries = survey::survey(&files, &mut skipped);
        Ok(Install { files, libraries, skipped })
    }

    fn open_file(self, path: &Path) -> Result<Files> {
        let limits = self.options.limits;
        let bytes = Bytes::of_file(path).map_err(cannot_read)?;
        if let Some(reference) = container::kpack_reference(&bytes, &limits)? {
            let (root, entries) = kpack::around_host(path, reference).map_err(cannot_read)?;
            return Ok(Files::in_folder(root, entries, self.options, self.progress));
        }
        let wheel = Wheel::open(bytes, &limits, &self.progress)?;
        Ok(Files::in_wheel(path.to_owned(), wheel, self.options, self.progress))
    }
}

/// A folder or a wheel, with its files sorted into libraries.
#[derive(Debug)]
pub struct Install {
    pub(super) files: Files,
    pub(super) libraries: Vec<Library>,
    skipped: Vec<Skipped>,
}

impl Install {
    /// Opens it as a default [`Opener`] does.
    pub fn open(path: &Path) -> Result<Self> {
        Opener::default().open(path)
    }

    /// The folder or the wheel that all names are from.
    pub fn root(&self) -> &Path {
        &self.files.root
    }

    /// Whether it is a wheel or another ZIP archive.
    pub fn is_wheel(&self) -> bool {
        self.files.wheel.is_some()
    }

    /// All that is in it, with or without GPU code.
    pub fn entries(&self) -> &[Entry] {
        &self.files.entries
    }

    /// Its libraries, in the order of their names.
    pub fn libraries(&self) -> &[Library] {
        &self.libraries
    }

    /// The files that are in no library, although they may hold something for a GPU. A job lists those
    /// that it fails to read by itself.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// For each library, the name of each file with code and the result of `work` for it.
    pub fn map_programs<T: Send>(
        &self,
        work: impl Fn(&Program<'_>) -> Result<T> + Sync,
    ) -> Vec<Vec<Result<(PathBuf, T), Skipped>>> {
        self.start_job();
        parallel::map_all(&self.libraries, |library| {
            let members = Vec::from_iter(library.members());
            let results = parallel::map_all(&members, |member| {
                let result = self.visit(member, &work).transpose();
                self.files.progress.advance(1);
                result
            });
            let mut named = Vec::new();
            for (member, result) in members.iter().zip(results) {
                match result {
                    Some(Ok(value)) => named.push(Ok((member.name.clone(), value))),
                    Some(Err(error)) => named.push(Err(Skipped::in_library(&member.name, error))),
                    None => {}
                }
            }
            named
        })
    }

    /// `None` for an index. Only a GPU's first one is checked, since reading all would take most of the time.
    fn visit<T>(
        &self,
        member: &Member,
        work: impl Fn(&Program<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        if member.role != Role::Index {
            return self.files.with_program(&member.name, work).map(Some);
        }
        if tensile::is_first_index(&member.name) {
            tensile::validate(&member.name, &self.files.read(&member.name)?)?;
        }
        Ok(None)
    }

    pub(super) fn start_job(&self) {
        self.files.progress.start(self.libraries.iter().map(Library::file_count).sum());
    }

    /// Compresses a new file for [`write_wheel`](Self::write_wheel).
    pub fn pack(&self, file: &NewFile<'_>) -> Result<PackedFile> {
        self.wheel()?.pack(file)
    }

    /// Writes the wheel with its changes. The other members are copied as they are compressed.
    pub fn write_wheel(
        &self,
        changes: Changes<PackedFile>,
        output: impl Write + Seek,
    ) -> Result<()> {
        self.wheel()?.write(changes, output)
    }

    fn wheel(&self) -> Result<&Wheel> {
        let wheel = self.files.wheel.as_ref();
        wheel.ok_or_else(|| Error::new(ErrorKind::InvalidArgument, "this install is no wheel"))
    }
}
