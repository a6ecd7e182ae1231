//! The target at the end of a triple or of a bundle's id, as in `amdgcn-amd-amdhsa--gfx906:xnack-`.

use std::ops::Range;

use memchr::{memchr, memmem};

use crate::container::bytes::region::Region;
use crate::target::{Gpu, Target};

/// The key `amdhsa.target` as MessagePack has it.
const TARGET_KEY: &[u8] = b"\xadamdhsa.target";

/// MessagePack's markers of strings. The first has the length in its low five bits.
const FIXSTR: u8 = 0xa0;
const LAST_FIXSTR: u8 = 0xbf;
const STR_8: u8 = 0xd9;
const STR_16: u8 = 0xda;

/// The target that a triple or a bundle's id ends with.
pub(crate) fn target_in(name: &[u8]) -> Option<Target> {
    let start = memmem::find(name, b"gfx")?;
    let name = str::from_utf8(&name[start..]).ok()?;
    if let Ok(target) = name.parse() {
        return Some(target);
    }
    // gfx1250 may be named with an xnack that it cannot turn off.
    let (gpu, _features) = name.split_once(':')?;
    gpu.parse().ok()
}

/// `name`, a triple or a bundle's id, with its target replaced.
pub(crate) fn renamed(name: &[u8], target: Target, version: Option<u8>) -> Vec<u8> {
    let (triple, old_target) = name.split_at(memmem::find(name, b"gfx").unwrap_or(name.len()));
    let mut new = with_subarch(triple, target.gpu());
    if version >= Some(4) {
        new.extend_from_slice(target.to_string().as_bytes());
    } else {
        new.extend_from_slice(target.gpu().to_string().as_bytes());
        // Before version 4, features are spelled `+xnack` or not at all.
        if let Some(features) = memchr(b'+', old_target) {
            new.extend_from_slice(&old_target[features..]);
        }
    }
    new
}

/// After LLVM 22 a triple may name the GPU too, as its subarchitecture: `amdgpu10.30-amd-amdhsa`.
fn with_subarch(triple: &[u8], gpu: Gpu) -> Vec<u8> {
    const ARCH: &[u8] = b"amdgpu";
    let Some(arch) = memmem::find(triple, ARCH) else { return triple.to_vec() };
    let (before, rest) = triple.split_at(arch + ARCH.len());
    match memchr(b'-', rest) {
        Some(end) if end > 0 => [before, subarch(gpu).as_bytes(), &rest[end..]].concat(),
        _ => triple.to_vec(),
    }
}

/// `9.0a` for gfx90a, `10.3` for gfx10-3-generic, and `11` for gfx11-generic.
fn subarch(gpu: Gpu) -> String {
    let name = gpu.to_string();
    let version = name.trim_start_matches("gfx");
    if let Some(family) = version.strip_suffix("-generic") {
        return family.replace('-', ".");
    }
    let (major, rest) = version.split_at(version.len().saturating_sub(2));
    format!("{major}.{rest}")
}

/// The value of `amdhsa.target` in a metadata note. It is found with no MessagePack decoder, since
/// that is an optional dependency.
#[derive(Debug)]
struct TargetString<'a> {
    /// The whole string with its marker, counted from the start of the note.
    encoded: Range<usize>,
    text: &'a [u8],
}

impl<'a> TargetString<'a> {
    fn find(note: &'a [u8]) -> Option<Self> {
        // Keys are sorted, so this one comes after every kernel and its names.
        let start = memmem::rfind(note, TARGET_KEY)? + TARGET_KEY.len();
        let (text_start, length) = match note[start..] {
            [marker @ FIXSTR..=LAST_FIXSTR, ..] => (start + 1, marker - FIXSTR),
            [STR_8, length, ..] => (start + 2, length),
            _ => return None,
        };
        let end = text_start + usize::from(length);
        let text = note.get(text_start..end)?;
        if !text.starts_with(b"amdgcn-") && !text.starts_with(b"amdgpu") {
            return None;
        }
        Some(Self { encoded: start..end, text })
    }
}

/// The target that the first of the metadata notes names.
pub(crate) fn compiled_for(buffer: &[u8], notes: &[Range<usize>]) -> Option<Target> {
    let note = Region::of(buffer, notes.first()?.clone());
    target_in(TargetString::find(note.bytes)?.text)
}

/// Makes a metadata note name `target`, if it names any.
pub(super) fn rename_in_metadata(note: &mut Vec<u8>, target: Target, version: Option<u8>) {
    let Some(old) = TargetString::find(note) else { return };
    let name = renamed(old.text, target, version);
    let mut encoded = match u8::try_from(name.len()) {
        Ok(length) if length <= LAST_FIXSTR - FIXSTR => vec![FIXSTR + length],
        Ok(length) => vec![STR_8, length],
        Err(_) => [&[STR_16], &(name.len() as u16).to_be_bytes()[..]].concat(),
    };
    encoded.extend(name);
    note.splice(old.encoded, encoded);
}
