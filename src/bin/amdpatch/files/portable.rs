//! What the standard library alone can do of `unix.rs`, for other systems.

use std::fs::{File, Metadata};
use std::hash::Hash;
use std::io;
use std::path::Path;

use super::access::Access;

pub fn identity(file: &Metadata) -> impl Eq + Hash + use<> {
    file.created().ok()
}

pub fn has_other_links(_file: &Metadata) -> bool {
    false
}

pub fn is_standard_output(_file: &Metadata) -> bool {
    false
}

pub fn most_open_files() -> u64 {
    u64::MAX
}

pub fn create_named(path: &Path, _access: Access) -> io::Result<File> {
    File::create_new(path)
}

pub fn create_unnamed(_folder: &Path, _access: Access) -> Option<File> {
    None
}

pub fn give_name(_file: &File, _name: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn copy_mode(model: &Metadata, file: &File) -> io::Result<()> {
    file.set_permissions(model.permissions())
}

pub fn copy_metadata(_path: &Path, old: &Metadata, file: &File) -> io::Result<Vec<String>> {
    copy_mode(old, file)?;
    Ok(Vec::new())
}

pub fn copy_to_folder(model: &Metadata, folder: &Path) -> io::Result<()> {
    std::fs::set_permissions(folder, model.permissions())
}

/// Windows has two kinds of link.
#[cfg(windows)]
pub fn make_link(target: &Path, path: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    let is_to_folder = path.with_file_name(target).is_dir();
    if is_to_folder { symlink_dir(target, path) } else { symlink_file(target, path) }
}

#[cfg(not(windows))]
pub fn make_link(_target: &Path, _path: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn on_interruption(_handle: fn(&dyn Fn())) -> io::Result<()> {
    Ok(())
}
