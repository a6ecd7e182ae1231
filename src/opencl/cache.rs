//! Built binaries on disk, one file each. docs/opencl.md gives the format.
//!
//! The cache only saves time, so a failure to read or write it is logged and is no error.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use byteorder::{LittleEndian, ReadBytesExt};
use sha2::{Digest, Sha256};

use super::route::Route;

const MAGIC: &[u8] = b"AMDPATCH";
const FORMAT_VERSION: u32 = 1;

// How an entry records its route.
const ROUTE_PLAIN: u32 = 0;
const ROUTE_PATCHED: u32 = 1;
const ROUTE_FALLBACK: u32 = 2;

/// The first part of each key. Entries must outlast the release that wrote them, so it stays as it is.
pub(super) const KEY_VERSION: &str = "0.1.0";

/// The variables by which a driver changes how it compiles: AMD's, Clover's, PoCL's and Oclgrind's.
const DRIVER_VARIABLES: [&str; 18] = [
    "AMD_OCL_BUILD_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS_APPEND",
    "AMD_OCL_LINK_OPTIONS",
    "AMD_OCL_LINK_OPTIONS_APPEND",
    "AMD_OCL_SC_LIB",
    "AMD_OCL_SUBST_OBJFILE",
    "AMD_COMGR_DRIVER_OPTIONS_APPEND",
    "GPU_ENABLE_LC",
    "GPU_ENABLE_WAVE32_MODE",
    "GPU_ENABLE_WGP_MODE",
    "CLOVER_EXTRA_BUILD_OPTIONS",
    "CLOVER_EXTRA_COMPILE_OPTIONS",
    "CLOVER_EXTRA_LINK_OPTIONS",
    "CLOVER_DEVICE_CLC_VERSION_OVERRIDE",
    "POCL_EXTRA_BUILD_FLAGS",
    "POCL_KERNELLIB_NAME",
    "POCL_LLVM_CPU_NAME",
    "OCLGRIND_BUILD_OPTIONS",
];

/// `NAME=VALUE` for each of those that is set.
pub(super) fn environment() -> Vec<String> {
    let mut settings = Vec::new();
    for name in DRIVER_VARIABLES {
        if let Some(value) = std::env::var_os(name) {
            settings.push(format!("{name}={}", value.display()));
        }
    }
    settings
}

type Hash = [u8; 32];

/// A hash of everything that decides what a build gives.
#[derive(Debug, Default)]
pub(super) struct Key {
    hash: Sha256,
}

impl Key {
    /// Each part goes in with its length, so that no two lists of parts give the same bytes.
    pub fn add(&mut self, part: impl AsRef<[u8]>) {
        let part = part.as_ref();
        self.hash.update((part.len() as u64).to_le_bytes());
        self.hash.update(part);
    }
}

/// What an entry holds.
#[derive(Debug)]
pub(super) struct Cached {
    pub route: Route,
    pub binary: Vec<u8>,
}

/// The file for one key, which may not exist yet.
#[derive(Debug)]
pub(super) struct Entry {
    folder: PathBuf,
    path: PathBuf,
    key: Hash,
}

impl Entry {
    pub fn new(folder: &Path, key: Key) -> Self {
        let key: Hash = key.hash.finalize().into();
        let name: String = key.iter().map(|byte| format!("{byte:02x}")).collect();
        Self { folder: folder.to_owned(), path: folder.join(name).with_extension("amdpatch"), key }
    }

    /// The entry for a fallback that was compared with the first build. One under the usual key may
    /// not have been.
    pub fn of_compared_fallback(&self) -> Self {
        let mut key = Key::default();
        key.add(self.key);
        key.add("compared");
        Self::new(&self.folder, key)
    }

    fn header(&self) -> Vec<u8> {
        [MAGIC, &FORMAT_VERSION.to_le_bytes(), &self.key].concat()
    }

    pub fn read(&self) -> Option<Cached> {
        let path = self.path.display();
        let file = match std::fs::read(&self.path) {
            Ok(file) => file,
            Err(error) => {
                log::debug!("not in the cache: {path}: {error}");
                return None;
            }
        };
        let found = self.decode(&file);
        match found {
            Some(_) => log::debug!("found in the cache: {path}"),
            None => log::warn!("rebuilding, because {path} is damaged"),
        }
        found
    }

    fn decode(&self, file: &[u8]) -> Option<Cached> {
        let (contents, checksum): (_, &Hash) = file.split_last_chunk()?;
        let mut rest = contents.strip_prefix(&self.header()[..])?;
        if Sha256::digest(contents)[..] != *checksum {
            return None;
        }
        let route = take_route(&mut rest)?;
        Some(Cached { route, binary: rest.to_vec() })
    }

    pub fn write(&self, route: &Route, binary: &[u8]) {
        let mut contents = self.header();
        push_route(&mut contents, route);
        contents.extend_from_slice(binary);
        contents.extend(Sha256::digest(&contents));
        match self.replace(&contents) {
            Ok(()) => log::debug!("cached as {}", self.path.display()),
            Err(error) => log::warn!("cannot write {}: {error}", self.path.display()),
        }
    }

    fn replace(&self, contents: &[u8]) -> io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        let mut file = AtomicWriteFile::open(&self.path)?;
        file.write_all(contents)?;
        file.commit()
    }
}

/// Reads a route from the start of `rest`, and leaves what follows it.
fn take_route(rest: &mut &[u8]) -> Option<Route> {
    let kind = rest.read_u32::<LittleEndian>().ok()?;
    let number = rest.read_u64::<LittleEndian>().ok()?;
    let number = usize::try_from(number).ok()?;
    match kind {
        ROUTE_PLAIN => Some(Route::Plain),
        ROUTE_PATCHED => Some(Route::Patched { sites: number }),
        ROUTE_FALLBACK => {
            let reason = rest.split_off(..number)?;
            Some(Route::Fallback { reason: String::from_utf8_lossy(reason).into_owned() })
        }
        _ => None,
    }
}

fn push_route(contents: &mut Vec<u8>, route: &Route) {
    match route {
        Route::Plain => {
            contents.extend(ROUTE_PLAIN.to_le_bytes());
            contents.extend(0_u64.to_le_bytes());
        }
        Route::Patched { sites } => {
            contents.extend(ROUTE_PATCHED.to_le_bytes());
            contents.extend((*sites as u64).to_le_bytes());
        }
        Route::Fallback { reason } => {
            contents.extend(ROUTE_FALLBACK.to_le_bytes());
            contents.extend((reason.len() as u64).to_le_bytes());
            contents.extend_from_slice(reason.as_bytes());
        }
    }
}
