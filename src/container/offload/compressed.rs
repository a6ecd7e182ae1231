//! A compressed offload bundle.
//!
//! ```text
//! CCOB, u16 version, u16 method
//! total size       version 1: none   2: u32   3: u64
//! inflated size    version 1: u32    2: u32   3: u64
//! the first 8 bytes of the inflated data's MD5, then one zlib stream or zstd frame
//! ```

use std::fmt::{self, Display};

use crate::container::bytes::region::Region;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

pub(crate) const MAGIC: &[u8] = b"CCOB";
const SKIPPABLE_MAGIC: u32 = 0x184d_2a50;
const SKIPPABLE_HEADER_SIZE: usize = 8;

/// How a bundle is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// Method 0.
    Zlib,
    /// Method 1.
    Zstd,
}

impl Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Zlib { "zlib" } else { "zstd" })
    }
}

/// The header of a compressed bundle.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Packing {
    pub version: u16,
    pub method: Compression,
    pub inflated_size: u64,
    hash: [u8; 8],
}

impl Packing {
    /// The header that `rest` starts with, and the size of the whole compressed bundle.
    pub fn read(rest: Region<'_>, limits: &Limits) -> Result<(Self, usize)> {
        let what = "a compressed bundle's header";
        let unknown = |field: &str, value: u16, at: usize| {
            let message = format!(
                "this compressed bundle has {field} {value}, which is unknown; a newer amdpatch may read it"
            );
            Error::new(ErrorKind::Unsupported, message).at(rest.start + at)
        };
        let start = rest.record::<8>(0, what)?;
        let mut fields = rest.rest(8, what)?;
        let version = start.u16(4);
        let method = start.u16(6);
        let (total, inflated_size) = match version {
            1 => (None, fields.take_u32(what)?.into()),
            2 => (Some(fields.take_u32(what)?.into()), fields.take_u32(what)?.into()),
            3 => (Some(fields.take_u64(what)?), fields.take_u64(what)?),
            _ => return Err(unknown("header version", version, 4)),
        };
        let method = match method {
            0 => Compression::Zlib,
            1 => Compression::Zstd,
            _ => return Err(unknown("compression method", method, 6)),
        };
        let packing =
            Self { version, method, inflated_size, hash: fields.take_u64(what)?.to_le_bytes() };
        limits.check_inflated(inflated_size, rest.start)?;
        let size = match total {
            Some(total) => rest.part(0, total, "a compressed bundle")?.len(),
            None => {
                packing.header_size()
                    + codec::measure(method, fields.bytes, inflated_size)
                        .map_err(|error| error.at(fields.start))?
            }
        };
        if size <= packing.header_size() {
            return Err(Error::malformed(
                rest.start,
                format!("a compressed bundle claims a size of {size} bytes, which leaves no data"),
            ));
        }
        Ok((packing, size))
    }

    fn header_size(self) -> usize {
        [20, 24, 32][usize::from(self.version) - 1]
    }

    pub fn inflate(self, bundle: Region<'_>, output: &mut Vec<u8>) -> Result<()> {
        let data = bundle.rest(self.header_size() as u64, "compressed data")?;
        codec::inflate(self.method, data.bytes, self.inflated_size, output)
            .map_err(|error| error.at(data.start))
    }

    /// `at` is the bundle's offset in the file.
    pub fn check_hash(self, inflated: &[u8], at: usize) -> Result<()> {
        self.expect_hash(codec::hashes(inflated, &[])[0], at)
    }

    fn expect_hash(self, found: [u8; 8], at: usize) -> Result<()> {
        if found == self.hash {
            return Ok(());
        }
        let [claimed, found] = [self.hash, found].map(u64::from_be_bytes);
        let message = format!(
            "the bundle's hash is {found:016x}, but its header says {claimed:016x}; the file is damaged"
        );
        Err(Error::malformed(at + self.header_size() - 8, message))
    }

    /// Checks the hash of `old`, and compresses `bundle` in the same way, ever harder until it fits
    /// in `room`. If it never does, the result is the smallest.
    pub fn repack(self, old: &[u8], bundle: &[u8], room: usize, at: usize) -> Result<Vec<u8>> {
        let [old_hash, hash] = codec::hashes(old, bundle);
        self.expect_hash(old_hash, at)?;
        let levels: &[i32] =
            if self.method == Compression::Zlib { &[6, 9] } else { &[3, 6, 12, 19] };
        let mut smallest = codec::deflate(self.method, bundle, levels[0])?;
        for &level in &levels[1..] {
            let spare = room.checked_sub(self.header_size() + smallest.len());
            if spare.is_none_or(|spare| (1..SKIPPABLE_HEADER_SIZE).contains(&spare)) {
                smallest = std::cmp::min_by_key(
                    smallest,
                    codec::deflate(self.method, bundle, level)?,
                    Vec::len,
                );
            }
        }
        let mut packed =
            [MAGIC, &self.version.to_le_bytes(), &(self.method as u16).to_le_bytes()].concat();
        for size in [self.header_size() + smallest.len(), bundle.len()]
            .into_iter()
            .skip(usize::from(self.version == 1))
        {
            match (self.version, u32::try_from(size)) {
                (3, _) => packed.extend((size as u64).to_le_bytes()),
                (_, Ok(size)) => packed.extend(size.to_le_bytes()),
                (version, Err(_)) => {
                    let message =
                        format!("a version {version} header cannot hold a size of {size} bytes");
                    return Err(Error::new(ErrorKind::Refused, message));
                }
            }
        }
        packed.extend(hash);
        packed.extend(smallest);
        Ok(packed)
    }

    /// Makes a packed bundle `size` bytes long, if zstd can be told to skip the rest. LLVM's tools
    /// take a whole section for one bundle, and fail on zeros after it.
    pub fn stretch(self, packed: &mut Vec<u8>, size: usize) {
        let skipped = size
            .checked_sub(packed.len() + SKIPPABLE_HEADER_SIZE)
            .and_then(|size| u32::try_from(size).ok());
        if self.method == Compression::Zstd
            && self.version >= 2
            && let Some(skipped) = skipped
        {
            let width = if self.version == 2 { 4 } else { 8 };
            packed[8..8 + width].copy_from_slice(&(size as u64).to_le_bytes()[..width]);
            packed.extend([SKIPPABLE_MAGIC, skipped].map(u32::to_le_bytes).as_flattened());
            packed.resize(size, 0);
        }
    }
}

#[cfg(feature = "compression")]
mod codec {
    use std::fmt::Display;
    use std::io::{self, Read, Write};

    use md5::{Digest, Md5};
    use zstd::zstd_safe::{self, CParameter};

    use super::Compression;
    use crate::error::{Error, ErrorKind, Result};

    fn damaged(claimed: u64, why: impl Display) -> Error {
        let message = format!(
            "the compressed data does not inflate to the size that its header claims, {claimed} bytes ({why}); the file is damaged"
        );
        Error::new(ErrorKind::Malformed, message)
    }

    /// The length of the compressed stream that `data` starts with.
    pub fn measure(method: Compression, data: &[u8], claimed: u64) -> Result<usize> {
        if method == Compression::Zstd {
            return zstd_safe::find_frame_compressed_size(data)
                .map_err(|code| damaged(claimed, zstd_safe::get_error_name(code)));
        }
        let mut stream = flate2::bufread::ZlibDecoder::new(data).take(claimed.saturating_add(1));
        match io::copy(&mut stream, &mut io::sink()).map_err(|error| damaged(claimed, error))? {
            size if size == claimed => Ok(stream.get_ref().total_in() as usize),
            _ => Err(damaged(claimed, "it has another size")),
        }
    }

    pub fn inflate(
        method: Compression,
        data: &[u8],
        claimed: u64,
        output: &mut Vec<u8>,
    ) -> Result<()> {
        output.clear();
        if method == Compression::Zstd
            && let Ok(Some(size)) = zstd_safe::get_frame_content_size(data)
            && size != claimed
        {
            return Err(damaged(claimed, format_args!("it holds {size}")));
        }
        output.try_reserve_exact(usize::try_from(claimed).unwrap_or(usize::MAX)).map_err(|_| {
            Error::new(
                ErrorKind::LimitExceeded,
                format!(
                    "there is no memory to inflate {claimed} bytes; free some, or use fewer threads"
                ),
            )
        })?;
        let size = match method {
            Compression::Zstd => zstd::bulk::Decompressor::new()
                .and_then(|mut zstd| zstd.decompress_to_buffer(data, output)),
            Compression::Zlib => flate2::bufread::ZlibDecoder::new(data)
                .take(claimed.saturating_add(1))
                .read_to_end(output),
        };
        match size.map_err(|error| damaged(claimed, error))? as u64 {
            size if size == claimed => Ok(()),
            size => Err(damaged(
                claimed,
                if size < claimed { "it holds less" } else { "it holds more" },
            )),
        }
    }

    pub fn deflate(method: Compression, data: &[u8], level: i32) -> Result<Vec<u8>> {
        let with_zlib = || {
            let mut stream =
                flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::new(level as u32));
            stream.write_all(data).and_then(|()| stream.finish())
        };
        // Objects for sibling GPUs are alike but far apart, so the window spans the whole bundle.
        let with_zstd = || {
            let mut zstd = zstd::bulk::Compressor::new(level)?;
            zstd.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
            zstd.set_parameter(CParameter::WindowLog(
                data.len().next_power_of_two().ilog2().clamp(10, 30),
            ))?;
            zstd.compress(data)
        };
        if method == Compression::Zlib { with_zlib() } else { with_zstd() }
            .map_err(|error| Error::io("cannot compress a bundle", error))
    }

    /// What the two start with is hashed once.
    pub fn hashes(first: &[u8], second: &[u8]) -> [[u8; 8]; 2] {
        const PAGE: usize = 4096;
        let pages = first.chunks_exact(PAGE).zip(second.chunks_exact(PAGE));
        let shared = PAGE * pages.take_while(|(one, other)| one == other).count();
        let start = Md5::new().chain_update(&first[..shared]);
        [first, second].map(|data| {
            let digest = start.clone().chain_update(&data[shared..]).finalize();
            std::array::from_fn(|index| digest[index])
        })
    }
}

#[cfg(not(feature = "compression"))]
mod codec {
    use super::Compression;
    use crate::error::{Error, ErrorKind, Result};

    fn missing<T>() -> Result<T> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "this bundle is compressed; build amdpatch with its `compression` feature",
        ))
    }

    pub fn measure(_: Compression, _: &[u8], _: u64) -> Result<usize> {
        missing()
    }

    pub fn inflate(_: Compression, _: &[u8], _: u64, _: &mut Vec<u8>) -> Result<()> {
        missing()
    }

    pub fn deflate(_: Compression, _: &[u8], _: i32) -> Result<Vec<u8>> {
        missing()
    }

    /// Never reached, since nothing can be inflated.
    pub fn hashes(_: &[u8], _: &[u8]) -> [[u8; 8]; 2] {
        [[0; 8]; 2]
    }
}
