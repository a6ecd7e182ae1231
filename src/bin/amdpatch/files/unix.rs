//! Owners, modes, extended attributes, unnamed files and signals, as Unix has them.

use std::ffi::{OsStr, c_int};
use std::fs::{File, Metadata, Permissions};
use std::hash::Hash;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{
    FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, chown, fchown, symlink,
};
use std::path::Path;

use amdpatch::Text;
use rustix::process::{Resource, getrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use xattr::FileExt;

use super::access::Access;

const SET_USER_ID: u32 = 0o4000;
const SET_GROUP_ID: u32 = 0o2000;
const ACCESS_LIST: &str = "system.posix_acl_access";
/// These hold a hash of the old bytes.
const INTEGRITY_ATTRIBUTES: [&str; 2] = ["security.ima", "security.evm"];

/// What tells a file from every other.
pub fn identity(file: &Metadata) -> impl Eq + Hash + use<> {
    (file.dev(), file.ino())
}

pub fn has_other_links(file: &Metadata) -> bool {
    file.nlink() > 1
}

pub fn is_standard_output(file: &Metadata) -> bool {
    // A device does not count, as the file and standard output may well both be /dev/null.
    if file.file_type().is_char_device() {
        return false;
    }
    standard_output_metadata().is_ok_and(|output| identity(&output) == identity(file))
}

fn standard_output_metadata() -> io::Result<Metadata> {
    let descriptor = io::stdout().as_fd().try_clone_to_owned()?;
    File::from(descriptor).metadata()
}

pub fn most_open_files() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// The mode that a file is made with, before the umask is applied.
fn first_mode(access: Access) -> u32 {
    match access {
        Access::Private => 0o600,
        Access::Usual => 0o666,
    }
}

pub fn create_named(path: &Path, access: Access) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(first_mode(access)).open(path)
}

#[cfg(target_os = "linux")]
pub use linux::{create_unnamed, give_name};

#[cfg(target_os = "linux")]
mod linux {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, linkat};

    use super::*;

    const OPEN_FILES: &str = "/proc/self/fd";

    /// `None` if the file system has no such files, or if there is no /proc to name one through.
    pub fn create_unnamed(folder: &Path, access: Access) -> Option<File> {
        if !Path::new(OPEN_FILES).exists() {
            return None;
        }
        let mut options = File::options();
        options.read(true).write(true).custom_flags(libc::O_TMPFILE).mode(first_mode(access));
        options.open(folder).ok()
    }

    pub fn give_name(file: &File, name: &Path) -> io::Result<()> {
        let source = format!("{OPEN_FILES}/{}", file.as_raw_fd());
        Ok(linkat(CWD, source, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
pub fn create_unnamed(_folder: &Path, _access: Access) -> Option<File> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn give_name(_file: &File, _name: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Gives `file` the mode of `model`. Setuid and setgid are kept only with the owner and the group.
pub fn copy_mode(model: &Metadata, file: &File) -> io::Result<()> {
    let own = file.metadata()?;
    let mut mode = model.mode();
    if own.uid() != model.uid() {
        mode &= !SET_USER_ID;
    }
    if own.gid() != model.gid() {
        mode &= !SET_GROUP_ID;
    }
    file.set_permissions(Permissions::from_mode(mode))
}

/// Gives `file` the owner, group, extended attributes and mode of the file at `path`, and names what
/// the system would not let it keep. A change of owner clears setuid and capabilities, so it is first.
pub fn copy_metadata(path: &Path, old: &Metadata, file: &File) -> io::Result<Vec<String>> {
    let own = file.metadata()?;
    let mut lost = Vec::new();
    if own.uid() != old.uid() && fchown(file, Some(old.uid()), None).is_err() {
        lost.push("owner".to_owned());
    }
    if own.gid() != old.gid() && fchown(file, None, Some(old.gid())).is_err() {
        lost.push("group".to_owned());
    }
    copy_attributes(path, file, &mut lost);
    copy_mode(old, file)?;
    Ok(lost)
}

/// Gives a folder the mode of `model`, and its owner if the system allows that.
pub fn copy_to_folder(model: &Metadata, folder: &Path) -> io::Result<()> {
    let _ = chown(folder, Some(model.uid()), Some(model.gid()));
    std::fs::set_permissions(folder, model.permissions())
}

pub fn make_link(target: &Path, path: &Path) -> io::Result<()> {
    symlink(target, path)
}

fn copy_attributes(path: &Path, file: &File, lost: &mut Vec<String>) {
    // This fails where a file system has no attributes.
    let Ok(names) = xattr::list(path) else { return };
    let mut names: Vec<_> = names.collect();
    names.retain(|name| !INTEGRITY_ATTRIBUTES.iter().any(|other| name == other));
    // An access list may make the file read-only, after which no other attribute can be set.
    names.sort_by_key(|name| name == ACCESS_LIST);
    // The folder may have given the new file a list that the old one lacked.
    let _ = file.remove_xattr(ACCESS_LIST);
    for name in names {
        if copy_attribute(path, file, &name).is_err() {
            lost.push(format!("attribute `{}`", Text::new(name.as_encoded_bytes())));
        }
    }
}

fn copy_attribute(path: &Path, file: &File, name: &OsStr) -> io::Result<()> {
    let Some(value) = xattr::get(path, name)? else { return Ok(()) };
    // The system may have set it already, and may refuse to set it again.
    if file.get_xattr(name)?.as_ref() == Some(&value) {
        return Ok(());
    }
    file.set_xattr(name, &value)
}

/// Calls `handle` on another thread when the process is asked to stop. Its argument ends the process
/// as the signal would have.
pub fn on_interruption(handle: fn(&dyn Fn())) -> io::Result<()> {
    let wanted =
        [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = Signals::new(wanted)?;
    std::thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            handle(&|| terminate_as(signal));
        }
    })?;
    Ok(())
}

fn terminate_as(signal: c_int) {
    // This fails only for a signal that it does not know.
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// `nohup` and a shell's `&` start a program with some signals ignored, and they must stay so.
#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
