//! A compressed offload bundle.
//!
//! ```text
//! CCOB, u16 version, u16 method
//! total size       version 1: none   2: u32   3: u64
//! inflated size    version 1: u32    2: u32   3: u64
//! the first 8 bytes of the inflated data's MD5, then one zlib stream or zstd frame
//! ```

use std::mem::offset_of;

use super::codec;
use super::compression::{Compression, Hash};
use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::Region;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

pub(crate) const MAGIC: &[u8] = b"CCOB";
const SKIPPABLE_MAGIC: u32 = 0x184d_2a50;
/// What errors call the header.
const HEADER: &str = "a compressed bundle's header";

record! {
    /// What the header starts with in every version.
    struct HeaderStart, 8 bytes {
        magic: [u8; 4],
        version: u16,
        method: u16,
    }
}

record! {
    /// The header of a zstd frame that a decoder skips.
    struct SkippableFrame, 8 bytes {
        magic_number: u32,
        /// The bytes that follow this header.
        frame_size: u32,
    }
}

/// Whether `bytes`, which start with [`MAGIC`], go on with a small version and method. Four letters
/// alone also occur by chance.
pub(crate) fn has_plausible_header(bytes: &[u8]) -> bool {
    let Ok(start) = Region::whole(bytes).read::<HeaderStart>(0, HEADER) else { return false };
    start.version < 0x100 && start.method < 0x100
}

/// A bundle that has been compressed again, with its header.
#[derive(Debug)]
pub(crate) struct Recompressed {
    /// At the first level.
    pub first: Vec<u8>,
    /// The smallest that a harder level gave, if one was tried and did better.
    pub harder: Option<Vec<u8>>,
}

/// The header of a compressed bundle.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CompressionHeader {
    /// From 1 to 3.
    pub version: u16,
    pub method: Compression,
    pub inflated_size: u64,
    hash: Hash,
}

impl CompressionHeader {
    /// The header that `data` starts with, and the size of the whole compressed bundle.
    pub fn read(data: Region<'_>, limits: &Limits) -> Result<(Self, usize)> {
        let mut rest = data;
        let HeaderStart { version, method, .. } = rest.take_record(HEADER)?;
        let total_size = match version {
            1 => None,
            2 | 3 => Some(take_size(&mut rest, version)?),
            _ => {
                let field = data.start + offset_of!(HeaderStart, version);
                return Err(unknown_value("header version", version).at(field));
            }
        };
        let inflated_size = take_size(&mut rest, version)?;
        let Some(method) = Compression::numbered(method) else {
            let field = data.start + offset_of!(HeaderStart, method);
            return Err(unknown_value("compression method", method).at(field));
        };
        let header = Self { version, method, inflated_size, hash: rest.take_record(HEADER)? };
        limits.check_inflated(inflated_size, data.start)?;

        let size = match total_size {
            Some(size) => data.part(0, size, "a compressed bundle")?.len(),
            None => {
                let stream_size = codec::measure(method, rest.bytes, inflated_size)
                    .map_err(|error| error.at(rest.start))?;
                header.header_size() + stream_size
            }
        };
        if size <= header.header_size() {
            let message =
                format!("a compressed bundle claims a size of {size} bytes, which leaves no data");
            return Err(Error::malformed(data.start, message));
        }
        Ok((header, size))
    }

    fn header_size(self) -> usize {
        let sizes = match self.version {
            1 => u32::SIZE,
            2 => 2 * u32::SIZE,
            _ => 2 * u64::SIZE,
        };
        HeaderStart::SIZE + sizes + Hash::SIZE
    }

    /// `bundle` is the compressed bundle, with its header.
    pub fn inflate(self, bundle: Region<'_>, output: &mut Vec<u8>) -> Result<()> {
        let data = bundle.rest(self.header_size() as u64, "compressed data")?;
        codec::inflate(self.method, data.bytes, self.inflated_size, output)
            .map_err(|error| error.at(data.start))
    }

    /// `at` is the bundle's offset in the file.
    pub fn check_hash(self, inflated: &[u8], at: usize) -> Result<()> {
        let [hash, _] = codec::hashes(inflated, &[]);
        self.expect_hash(hash, at)
    }

    fn expect_hash(self, found: Hash, at: usize) -> Result<()> {
        if found == self.hash {
            return Ok(());
        }
        let found = u64::from_be_bytes(found);
        let claimed = u64::from_be_bytes(self.hash);
        let message = format!(
            "the bundle's hash is {found:016x}, but its header says {claimed:016x}; the file is damaged"
        );
        Err(Error::malformed(at + self.header_size() - Hash::SIZE, message))
    }

    /// Checks the hash of `old`, and compresses `new` in the same way. `at` is the bundle's offset in the
    /// file. If it does not fit in `room`, it is compressed ever harder for as long as `is_wanted` holds.
    pub fn recompress(
        self,
        old: &[u8],
        new: &[u8],
        room: usize,
        at: usize,
        is_wanted: impl Fn() -> bool,
    ) -> Result<Recompressed> {
        let [old_hash, new_hash] = codec::hashes(old, new);
        self.expect_hash(old_hash, at)?;
        let (first_level, harder_levels) = self.method.levels();
        let first = self.compress(new, new_hash, first_level)?;
        let mut result = Recompressed { first, harder: None };
        if !is_wanted() || self.is_far_too_large(result.first.len(), old, room)? {
            return Ok(result);
        }
        for &level in harder_levels {
            let smallest = result.harder.as_ref().unwrap_or(&result.first).len();
            // Spare bytes are of no use if they are too few for `stretch` to fill.
            let fits = smallest == room || smallest + SkippableFrame::SIZE <= room;
            if fits || !is_wanted() {
                break;
            }
            let compressed = self.compress(new, new_hash, level)?;
            if compressed.len() < smallest {
                result.harder = Some(compressed);
            }
        }
        Ok(result)
    }

    /// Whether no level will make a bundle fit that takes `size` bytes at the first. The hardest saves
    /// under a quarter of real code, and this allows for a third. It also compares with `old` at the first
    /// level, since that did fit, however it was compressed.
    fn is_far_too_large(self, size: usize, old: &[u8], room: usize) -> Result<bool> {
        let at_best = size - size / 3;
        if at_best <= room {
            return Ok(false);
        }
        Ok(at_best > codec::deflate(self.method, old, self.method.levels().0)?.len())
    }

    /// A header like this one, and then `bundle`, whose hash is `hash`.
    fn compress(self, bundle: &[u8], hash: Hash, level: i32) -> Result<Vec<u8>> {
        let stream = codec::deflate(self.method, bundle, level)?;
        let mut compressed = MAGIC.to_vec();
        self.version.append_to(&mut compressed);
        self.method.number().append_to(&mut compressed);
        if self.version >= 2 {
            self.append_size(self.header_size() + stream.len(), &mut compressed)?;
        }
        self.append_size(bundle.len(), &mut compressed)?;
        hash.append_to(&mut compressed);
        compressed.extend(stream);
        Ok(compressed)
    }

    fn append_size(self, size: usize, header: &mut Vec<u8>) -> Result<()> {
        let version = self.version;
        if version == 3 {
            (size as u64).append_to(header);
            return Ok(());
        }
        let Ok(narrow) = u32::try_from(size) else {
            let message = format!("a version {version} header cannot hold a size of {size} bytes");
            return Err(Error::new(ErrorKind::Refused, message));
        };
        narrow.append_to(header);
        Ok(())
    }

    /// Makes a compressed bundle `size` bytes long, if zstd can be told to skip the rest. LLVM's tools
    /// take a whole section for one bundle, and fail on zeros after it.
    pub fn stretch(self, compressed: &mut Vec<u8>, size: usize) {
        // Version 1 has no total size, and so ends with its first frame.
        if self.method != Compression::Zstd || self.version == 1 {
            return;
        }
        let Some(skipped) = size.checked_sub(compressed.len() + SkippableFrame::SIZE) else {
            return;
        };
        let Ok(frame_size) = u32::try_from(skipped) else { return };
        let width = if self.version == 2 { u32::SIZE } else { u64::SIZE };
        let total_size = &mut compressed[HeaderStart::SIZE..][..width];
        total_size.copy_from_slice(&(size as u64).to_le_bytes()[..width]);
        SkippableFrame { magic_number: SKIPPABLE_MAGIC, frame_size }.append_to(compressed);
        compressed.resize(size, 0);
    }
}

/// Splits a size off the front of a header.
fn take_size(rest: &mut Region<'_>, version: u16) -> Result<u64> {
    if version == 3 {
        return rest.take_record(HEADER);
    }
    Ok(rest.take_record::<u32>(HEADER)?.into())
}

fn unknown_value(field: &str, value: u16) -> Error {
    let message = format!(
        "this compressed bundle has {field} {value}, which is unknown; a newer amdpatch may read it"
    );
    Error::new(ErrorKind::Unsupported, message)
}
