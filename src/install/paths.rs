//! Working with the names of an install, without asking the file system.

use std::path::{Component, Path, PathBuf};

use crate::text::Text;

/// `path` without its `.` and its `x/..`, whatever links there are. One that leaves its root starts with `..`.
pub(super) fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => {
                result.pop();
            }
            other => result.push(other),
        }
    }
    result
}

/// `path` leads to the file `old`. This is the same way to `new`, which differs from `old` in some components.
pub(super) fn renamed_like(path: &Path, old: &Path, new: &Path) -> PathBuf {
    let mut components: Vec<_> = path.iter().collect();
    let renamings = old.iter().rev().zip(new.iter().rev());
    for (component, (old, new)) in components.iter_mut().rev().zip(renamings) {
        if *component == old {
            *component = new;
        }
    }
    PathBuf::from_iter(components)
}

/// The way from one folder of an install to a name in it.
pub(super) fn relative_path(folder: &Path, name: &Path) -> PathBuf {
    let shared = folder.iter().zip(name).take_while(|(one, other)| one == other).count();
    let upwards = folder.iter().skip(shared).map(|_| Component::ParentDir.as_os_str());
    let path: PathBuf = upwards.chain(name.iter().skip(shared)).collect();
    if path.as_os_str().is_empty() { ".".into() } else { path }
}

/// The folder of a name in an install. It is empty at the root.
pub(super) fn folder_of(name: &Path) -> &Path {
    name.parent().unwrap_or(Path::new(""))
}

/// A path as a message shows it.
pub(super) fn shown(path: &Path) -> Text<'_> {
    Text::new(path.as_os_str().as_encoded_bytes())
}
