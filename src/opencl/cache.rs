//! Built binaries on disk, one file each. docs/opencl.md gives the format.
//!
//! The cache only saves time, so a failure to read or write it is logged and is no error.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use byteorder::{LittleEndian, ReadBytesExt};
use sha2::{Digest, Sha256};

use super::Route;

const MAGIC: &[u8] = b"AMDPATCH";
const FORMAT_VERSION: u32 = 1;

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
    let setting = |name: &&str| Some(format!("{name}={}", std::env::var_os(name)?.display()));
    DRIVER_VARIABLES.iter().filter_map(setting).collect()
}

type Hash = [u8; 32];

#[derive(Debug)]
pub(super) struct Entry {
    path: PathBuf,
    key: Hash,
}

impl Entry {
    pub fn new<'a>(folder: &Path, key_parts: impl Iterator<Item = &'a [u8]>) -> Self {
        let hash_part = |hash: Sha256, part: &[u8]| {
            hash.chain_update((part.len() as u64).to_le_bytes()).chain_update(part)
        };
        let key: Hash = key_parts.fold(Sha256::new(), hash_part).finalize().into();
        let name: String = key.iter().map(|byte| format!("{byte:02x}")).collect();
        Self { path: folder.join(name).with_extension("amdpatch"), key }
    }

    /// The entry for a fallback that was compared with the first build. One under the usual key may not have been.
    pub fn of_compared_fallback(&self) -> Self {
        Self::new(
            self.path.parent().unwrap_or(Path::new("")),
            [&self.key[..], b"compared"].into_iter(),
        )
    }

    fn header(&self) -> Vec<u8> {
        [MAGIC, &FORMAT_VERSION.to_le_bytes(), &self.key].concat()
    }

    pub fn read(&self) -> Option<(Route, Vec<u8>)> {
        let path = self.path.display();
        let file = std::fs::read(&self.path)
            .inspect_err(|error| log::debug!("not in the cache: {path}: {error}"))
            .ok()?;
        let found = self.decode(&file);
        match found {
            Some(_) => log::debug!("found in the cache: {path}"),
            None => log::warn!("rebuilding, because {path} is damaged"),
        }
        found
    }

    fn decode(&self, file: &[u8]) -> Option<(Route, Vec<u8>)> {
        let (contents, checksum): (_, &Hash) = file.split_last_chunk()?;
        let mut rest = contents.strip_prefix(&self.header()[..])?;
        if Sha256::digest(contents)[..] != *checksum {
            return None;
        }
        let kind = rest.read_u32::<LittleEndian>().ok()?;
        let number = usize::try_from(rest.read_u64::<LittleEndian>().ok()?).ok()?;
        let route = match kind {
            0 => Route::Plain,
            1 => Route::Patched { sites: number },
            2 => Route::Fallback {
                reason: String::from_utf8_lossy(rest.split_off(..number)?).into(),
            },
            _ => return None,
        };
        Some((route, rest.to_vec()))
    }

    pub fn write(&self, route: &Route, binary: &[u8]) {
        let (kind, number, reason): (u32, _, _) = match route {
            Route::Plain => (0, 0, ""),
            Route::Patched { sites } => (1, *sites, ""),
            Route::Fallback { reason } => (2, reason.len(), reason.as_str()),
        };
        let mut contents = [
            &self.header(),
            &kind.to_le_bytes()[..],
            &(number as u64).to_le_bytes(),
            reason.as_bytes(),
            binary,
        ]
        .concat();
        contents.extend(Sha256::digest(&contents));
        match self.replace(&contents) {
            Ok(()) => log::debug!("cached as {}", self.path.display()),
            Err(error) => log::warn!("cannot write {}: {error}", self.path.display()),
        }
    }

    fn replace(&self, contents: &[u8]) -> io::Result<()> {
        self.path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let mut file = AtomicWriteFile::open(&self.path)?;
        file.write_all(contents)?;
        file.commit()
    }
}
