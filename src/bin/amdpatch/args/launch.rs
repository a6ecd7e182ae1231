//! The words that describe a launch: its sides, its arguments and its memory.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// One ARG of `run`.
#[derive(Clone, Debug)]
pub enum KernelArgument {
    In(PathBuf),
    Out { file: PathBuf, bytes: u64 },
    InOut { file: PathBuf, saved: PathBuf },
    Lds(u32),
    Value(Vec<u8>),
}

const KINDS: &str = "write in:FILE, out:FILE:BYTES, io:FILE:SAVED, lds:BYTES, hex:BYTES, or a number \
                     such as u32:7 or f32:0.5";

impl KernelArgument {
    pub fn parse(text: &str) -> Result<Self> {
        let (kind, rest) = text.split_once(':').context(KINDS)?;
        let value = match kind.to_ascii_lowercase().as_str() {
            "in" => return Ok(Self::In(rest.into())),
            "out" => {
                let (file, bytes) = rest.rsplit_once(':').context("write it as out:FILE:BYTES")?;
                return Ok(Self::Out { file: file.into(), bytes: integer(bytes)? });
            }
            "io" => {
                let (file, saved) = split_paths(rest).context("write it as io:FILE:SAVED")?;
                return Ok(Self::InOut { file: file.into(), saved: saved.into() });
            }
            "lds" => return Ok(Self::Lds(integer(rest)?)),
            "hex" => hex_bytes(rest)?,
            "u8" => integer::<u8>(rest)?.to_le_bytes().to_vec(),
            "i8" => integer::<i8>(rest)?.to_le_bytes().to_vec(),
            "u16" => integer::<u16>(rest)?.to_le_bytes().to_vec(),
            "i16" => integer::<i16>(rest)?.to_le_bytes().to_vec(),
            "u32" => integer::<u32>(rest)?.to_le_bytes().to_vec(),
            "i32" => integer::<i32>(rest)?.to_le_bytes().to_vec(),
            "u64" => integer::<u64>(rest)?.to_le_bytes().to_vec(),
            "i64" => integer::<i64>(rest)?.to_le_bytes().to_vec(),
            "f16" => half_bits(rest)?.to_le_bytes().to_vec(),
            "f32" => rest.parse::<f32>()?.to_le_bytes().to_vec(),
            "f64" => rest.parse::<f64>()?.to_le_bytes().to_vec(),
            _ => bail!(KINDS),
        };
        Ok(Self::Value(value))
    }

    /// The file that its buffer is read from.
    pub fn input(&self) -> Option<&Path> {
        match self {
            Self::In(file) | Self::InOut { file, .. } => Some(file),
            _ => None,
        }
    }

    /// The file that its buffer is saved in.
    pub fn output(&self) -> Option<&Path> {
        match self {
            Self::Out { file, .. } | Self::InOut { saved: file, .. } => Some(file),
            _ => None,
        }
    }
}

/// One `--memory ADDRESS=FILE`.
#[derive(Clone, Debug)]
pub struct MemoryFile {
    pub address: u64,
    pub file: PathBuf,
}

impl MemoryFile {
    pub fn parse(text: &str) -> Result<Self> {
        let (address, file) = text.split_once('=').context("write it as ADDRESS=FILE")?;
        Ok(Self { address: integer(address)?, file: file.into() })
    }
}

/// Reads `X[,Y,Z]`. A side that is left out is 1.
pub fn parse_sides(text: &str) -> Result<[u32; 3]> {
    let mut sides = [1; 3];
    for (axis, side) in text.split(',').enumerate() {
        *sides.get_mut(axis).context("there are at most three sides")? = integer(side.trim())?;
    }
    Ok(sides)
}

/// In decimal, or in hexadecimal after `0x`.
fn integer<T: TryFrom<i128>>(text: &str) -> Result<T> {
    let lower = text.to_ascii_lowercase();
    let number = match lower.split_once("0x") {
        Some((sign @ ("" | "-"), digits)) => i128::from_str_radix(&format!("{sign}{digits}"), 16)?,
        _ => lower.parse()?,
    };
    T::try_from(number).ok().with_context(|| format!("{number} is out of range"))
}

fn half_bits(text: &str) -> Result<u16> {
    use rustc_apfloat::Float;
    let half: rustc_apfloat::ieee::Half = text.parse().ok().context("invalid float literal")?;
    Ok(half.to_bits() as u16)
}

fn hex_bytes(text: &str) -> Result<Vec<u8>> {
    let is_hex =
        text.len().is_multiple_of(2) && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    ensure!(is_hex, "write two hexadecimal digits for each byte, in the order of memory");
    let pairs =
        (0..text.len()).step_by(2).map(|start| u8::from_str_radix(&text[start..start + 2], 16));
    Ok(pairs.collect::<Result<_, _>>()?)
}

/// Splits at the first colon that does not follow the letter of a Windows drive.
fn split_paths(text: &str) -> Option<(&str, &str)> {
    let has_drive = cfg!(windows) && text.as_bytes().get(1) == Some(&b':');
    let (colon, _) = text.match_indices(':').nth(has_drive.into())?;
    Some((&text[..colon], &text[colon + 1..]))
}
