//! zlib, zstd and MD5. In each function, `claimed` is the inflated size that a header gives.

use std::fmt::Display;
use std::io::{self, Read, Write};

use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;
use md5::{Digest, Md5};
use zstd::zstd_safe::{self, CParameter};

use super::compression::{Compression, Hash};
use crate::error::{Error, ErrorKind, Result};

/// The sizes of window that zstd takes on every platform, as powers of two.
const SMALLEST_WINDOW_LOG: u32 = 10;
const LARGEST_WINDOW_LOG: u32 = 30;

fn damaged(claimed: u64, why: impl Display) -> Error {
    let message = format!(
        "the compressed data does not inflate to the size that its header claims, {claimed} bytes ({why}); the file is damaged"
    );
    Error::new(ErrorKind::Malformed, message)
}

/// It stops one byte past the claimed size, which is enough to tell that the claim is false.
fn zlib_reader(data: &[u8], claimed: u64) -> io::Take<ZlibDecoder<&[u8]>> {
    ZlibDecoder::new(data).take(claimed.saturating_add(1))
}

/// The length of the compressed stream that `data` starts with.
pub(super) fn measure(method: Compression, data: &[u8], claimed: u64) -> Result<usize> {
    match method {
        Compression::Zstd => zstd_safe::find_frame_compressed_size(data)
            .map_err(|code| damaged(claimed, zstd_safe::get_error_name(code))),
        Compression::Zlib => {
            let mut stream = zlib_reader(data, claimed);
            let size =
                io::copy(&mut stream, &mut io::sink()).map_err(|error| damaged(claimed, error))?;
            if size != claimed {
                return Err(damaged(claimed, "it has another size"));
            }
            Ok(stream.get_ref().total_in() as usize)
        }
    }
}

/// Replaces the contents of `output`, and reuses its memory.
pub(crate) fn inflate(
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
    if output.try_reserve_exact(usize::try_from(claimed).unwrap_or(usize::MAX)).is_err() {
        let message = format!(
            "there is no memory to inflate {claimed} bytes; free some, or use fewer threads"
        );
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    let inflated = match method {
        Compression::Zstd => inflate_zstd(data, output),
        Compression::Zlib => zlib_reader(data, claimed).read_to_end(output),
    };
    let size = inflated.map_err(|error| damaged(claimed, error))? as u64;
    if size != claimed {
        let why = if size < claimed { "it holds less" } else { "it holds more" };
        return Err(damaged(claimed, why));
    }
    Ok(())
}

/// It writes no more than the capacity of `output`.
fn inflate_zstd(data: &[u8], output: &mut Vec<u8>) -> io::Result<usize> {
    zstd::bulk::Decompressor::new()?.decompress_to_buffer(data, output)
}

pub(crate) fn deflate(method: Compression, data: &[u8], level: i32) -> Result<Vec<u8>> {
    let deflated = match method {
        Compression::Zlib => deflate_zlib(data, level),
        Compression::Zstd => deflate_zstd(data, level),
    };
    deflated.map_err(|error| Error::io("cannot compress a bundle", error))
}

fn deflate_zlib(data: &[u8], level: i32) -> io::Result<Vec<u8>> {
    let mut stream = ZlibEncoder::new(Vec::new(), flate2::Compression::new(level as u32));
    stream.write_all(data)?;
    stream.finish()
}

/// Objects for sibling GPUs are alike but far apart, so the window spans the whole bundle.
fn deflate_zstd(data: &[u8], level: i32) -> io::Result<Vec<u8>> {
    let window_log = data.len().next_power_of_two().ilog2();
    let window_log = window_log.clamp(SMALLEST_WINDOW_LOG, LARGEST_WINDOW_LOG);
    let mut zstd = zstd::bulk::Compressor::new(level)?;
    zstd.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
    zstd.set_parameter(CParameter::WindowLog(window_log))?;
    zstd.compress(data)
}

/// The hashes of two bundles. The pages that both start with are hashed once.
pub(super) fn hashes(first: &[u8], second: &[u8]) -> [Hash; 2] {
    const PAGE: usize = 4096;
    let pages = first.chunks_exact(PAGE).zip(second.chunks_exact(PAGE));
    let shared = PAGE * pages.take_while(|(one, other)| one == other).count();
    let start = Md5::new().chain_update(&first[..shared]);
    [finish_hash(start.clone(), &first[shared..]), finish_hash(start, &second[shared..])]
}

fn finish_hash(start: Md5, rest: &[u8]) -> Hash {
    let digest = start.chain_update(rest).finalize();
    std::array::from_fn(|index| digest[index])
}
