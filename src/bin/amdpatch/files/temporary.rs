//! The temporary files that have a name, which must not outlive the process.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use tempfile::TempPath;

use super::platform;

const PREFIX: &str = ".amdpatch-";
const RANDOM_CHARACTERS: usize = 6;

static TEMPORARIES: Mutex<Temporaries> =
    Mutex::new(Temporaries { names: Vec::new(), is_committed: false });

/// Whether a file is a run's unfinished output, which is nobody's input.
pub fn is_temporary(name: &OsStr) -> bool {
    let Some(rest) = name.as_encoded_bytes().strip_prefix(PREFIX.as_bytes()) else { return false };
    rest.len() == RANDOM_CHARACTERS && rest.iter().all(u8::is_ascii_alphanumeric)
}

/// Has `make` create a file under a new name in `folder`. Dropping the name removes the file.
pub fn make_temporary<T>(
    folder: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<(T, TempPath)> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(PREFIX).rand_bytes(RANDOM_CHARACTERS);
    Ok(builder.make_in(folder, make)?.into_parts())
}

/// What the handler of a signal such as Ctrl-C must know. While this is locked, the handler waits.
#[derive(Debug)]
pub struct Temporaries {
    names: Vec<TempPath>,
    /// Whether every output is in place, so that the run has succeeded.
    pub is_committed: bool,
}

impl Temporaries {
    pub fn lock() -> MutexGuard<'static, Self> {
        static WATCHING: Once = Once::new();
        WATCHING.call_once(|| {
            if let Err(error) = platform::on_interruption(handle_interruption) {
                log::warn!("an interruption may leave temporary files: {error}");
            }
        });
        TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// As `make_temporary`, for a file that `remove_all` removes.
    pub fn add<T>(
        &mut self,
        folder: &Path,
        make: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<(T, PathBuf)> {
        let (made, name) = make_temporary(folder, make)?;
        let path = name.to_path_buf();
        self.names.push(name);
        Ok((made, path))
    }

    /// Removes those that have not been renamed.
    pub fn remove_all(&mut self) {
        self.names.clear();
    }
}

fn handle_interruption(terminate: &dyn Fn()) {
    let mut temporaries = Temporaries::lock();
    temporaries.remove_all();
    if temporaries.is_committed {
        // Only the report is left, and the exit status says what was written.
        std::process::exit(0);
    }
    terminate();
}
