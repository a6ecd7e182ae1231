//! The MessagePack in a kpack archive, and in a host that refers to one.

use std::collections::BTreeSet;
use std::ops::Range;

use rmpv::ValueRef;

use super::contents::{Binary, NewPacked, Packed, Reference, Scheme};
use crate::container::bytes::msgpack::{self, field, set_field, text};
use crate::container::bytes::region::{Region, sort_disjoint};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::text::Text;

const INDEX: &str = "the archive's index";

type Pairs<'a> = [(ValueRef<'a>, ValueRef<'a>)];

/// A decoded index.
struct Index<'a> {
    data: Region<'a>,
    root: ValueRef<'a>,
}

impl<'a> Index<'a> {
    fn decode(data: Region<'a>) -> Result<Self> {
        let (root, _) = msgpack::decode(data, INDEX)?;
        Ok(Self { data, root })
    }

    fn lacks(&self, what: &str) -> Error {
        Error::malformed(self.data.start, format!("{INDEX} has no {what}; the file is damaged"))
    }

    fn number(&self, map: &ValueRef<'_>, key: &str) -> Result<u64> {
        let number = field(map, key).and_then(ValueRef::as_u64);
        number.ok_or_else(|| self.lacks(&format!("number for `{key}`")))
    }

    fn pairs<'v>(&self, map: Option<&'v ValueRef<'a>>, what: &str) -> Result<&'v Pairs<'a>> {
        match map {
            Some(ValueRef::Map(pairs)) => Ok(pairs),
            _ => Err(self.lacks(what)),
        }
    }

    /// The keys of a map must be distinct texts.
    fn keys(&self, pairs: &Pairs<'a>, limits: &Limits) -> Result<Vec<Range<usize>>> {
        let mut seen = BTreeSet::new();
        let mut keys = Vec::new();
        for (key, _) in pairs {
            let key = text(key).ok_or_else(|| self.lacks("text for a key of `toc`"))?;
            let place = self.data.around(key.as_bytes());
            limits.check_name(key.len(), place.start)?;
            if !seen.insert(key) {
                let key = Text::new(key.as_bytes());
                let message = format!("{INDEX} has the key `{key}` twice; the file is damaged");
                return Err(Error::malformed(place.start, message));
            }
            keys.push(place.range());
        }
        Ok(keys)
    }

    fn toc(&self) -> Result<&Pairs<'a>> {
        self.pairs(field(&self.root, "toc"), "`toc`")
    }

    fn scheme(&self) -> Result<Scheme> {
        match field(&self.root, "compression_scheme").and_then(text) {
            Some("none") => Ok(Scheme::Plain),
            Some("zstd-per-kernel") => Ok(Scheme::Zstd),
            Some(other) => {
                let message = format!(
                    "this archive has the compression scheme `{}`, which is unknown; a newer amdpatch may read it",
                    Text::new(other.as_bytes())
                );
                let place = self.data.around(other.as_bytes());
                Err(Error::new(ErrorKind::Unsupported, message).at(place.start))
            }
            None => Err(self.lacks("`compression_scheme`")),
        }
    }

    /// What each ordinal stands for, in a plain archive.
    fn blobs(&self, file: Region<'a>) -> Result<Vec<Region<'a>>> {
        let Some(ValueRef::Array(listed)) = field(&self.root, "blobs") else {
            return Err(self.lacks("`blobs`"));
        };
        let mut blobs = Vec::new();
        for blob in listed {
            let offset = self.number(blob, "offset")?;
            blobs.push(file.part(offset, self.number(blob, "size")?, "an object")?);
        }
        Ok(blobs)
    }

    /// What each ordinal stands for, in a compressed archive.
    fn frames(&self, file: Region<'a>, limits: &Limits) -> Result<Vec<Region<'a>>> {
        let offset = self.number(&self.root, "zstd_offset")?;
        let mut rest = file.part(offset, self.number(&self.root, "zstd_size")?, "the frames")?;
        let count: u32 = rest.take_record("the number of frames")?;
        limits.check_table("frames", count.into(), rest.start)?;
        let mut frames = Vec::new();
        for _ in 0..count {
            let size: u32 = rest.take_record("the size of a frame")?;
            frames.push(rest.take(size.into(), "a frame")?);
        }
        Ok(frames)
    }
}

/// The binaries that `index` lists, in its order. It is the end of `file`.
pub(super) fn read(file: Region<'_>, index: Region<'_>, limits: &Limits) -> Result<Vec<Binary>> {
    let index = Index::decode(index)?;
    let scheme = index.scheme()?;
    let by_ordinal = match scheme {
        Scheme::Plain => index.blobs(file)?,
        Scheme::Zstd => index.frames(file, limits)?,
    };
    let toc = index.toc()?;
    limits.check_table("binaries in an archive", toc.len() as u64, index.data.start)?;

    let mut used = vec![index.data];
    let mut binaries = Vec::new();
    for ((_, by_gpu), name) in toc.iter().zip(index.keys(toc, limits)?) {
        let by_gpu = index.pairs(Some(by_gpu), "map of GPUs for a binary")?;
        let mut entries = Vec::new();
        for ((_, entry), id) in by_gpu.iter().zip(index.keys(by_gpu, limits)?) {
            let ordinal = index.number(entry, "ordinal")?;
            let Some(&stored) = by_ordinal.get(ordinal as usize) else {
                let count = by_ordinal.len();
                let message = format!("object {ordinal} is named, but there are {count}");
                return Err(Error::malformed(id.start, message));
            };
            let size = match scheme {
                Scheme::Plain => stored.len() as u64,
                Scheme::Zstd => index.number(entry, "original_size")?,
            };
            used.push(stored);
            entries.push(Packed { id, stored: stored.range(), size });
        }
        binaries.push(Binary { name, scheme, entries });
    }
    sort_disjoint(&mut used, |&region| region, "objects of an archive")?;
    Ok(binaries)
}

/// The index `old`, with other entries for each of its binaries. Their objects lie at `place` of the
/// new file, in order. Whatever else it says stays.
pub(super) fn write(
    old: Region<'_>,
    binaries: &[Vec<NewPacked>],
    place: Range<usize>,
) -> Result<Vec<u8>> {
    let index = Index::decode(old)?;
    let mut toc = Vec::new();
    let mut old_gpus = BTreeSet::new();
    let mut ordinal = 0_u64;
    for ((name, old_entries), entries) in index.toc()?.iter().zip(binaries) {
        let old_entries = index.pairs(Some(old_entries), "map of GPUs for a binary")?;
        old_gpus.extend(old_entries.iter().filter_map(|(gpu, _)| text(gpu)));
        let mut by_gpu = Vec::new();
        for new in entries {
            let mut entry = old_entries[new.source].1.clone();
            set_field(&mut entry, "ordinal", ordinal.into());
            set_field(&mut entry, "original_size", new.size.into());
            by_gpu.push((id_of(new).into(), entry));
            ordinal += 1;
        }
        toc.push((name.clone(), ValueRef::Map(by_gpu)));
    }

    let mut root = index.root.clone();
    set_field(&mut root, "toc", ValueRef::Map(toc));
    update_gpus(&mut root, &old_gpus, binaries);
    match index.scheme()? {
        Scheme::Plain => set_field(&mut root, "blobs", list_blobs(binaries, place.start)),
        Scheme::Zstd => {
            set_field(&mut root, "zstd_offset", place.start.into());
            set_field(&mut root, "zstd_size", place.len().into());
        }
    }
    msgpack::encode(&root)
}

/// An id is an old key, which was checked to be text, or a target's name.
fn id_of(entry: &NewPacked) -> &str {
    str::from_utf8(&entry.id).unwrap_or_default()
}

fn list_blobs(binaries: &[Vec<NewPacked>], mut offset: usize) -> ValueRef<'static> {
    let mut blobs = Vec::new();
    for entry in binaries.iter().flatten() {
        let size = entry.stored.len();
        let fields = vec![("offset".into(), offset.into()), ("size".into(), size.into())];
        blobs.push(ValueRef::Map(fields));
        offset += size;
    }
    ValueRef::Array(blobs)
}

/// The runtime looks only into an archive whose `gfx_arches` has the GPU, and then into no other.
/// `old_gpus` are those that had entries.
fn update_gpus<'a>(
    root: &mut ValueRef<'a>,
    old_gpus: &BTreeSet<&str>,
    binaries: &'a [Vec<NewPacked>],
) {
    let new_gpus: BTreeSet<&str> = binaries.iter().flatten().map(id_of).collect();
    let is_gone = |gpu: &str| old_gpus.contains(gpu) && !new_gpus.contains(gpu);
    let mut listed = Vec::new();
    if let Some(ValueRef::Array(gpus)) = field(root, "gfx_arches") {
        listed.extend(gpus.iter().filter_map(text));
    }
    listed.retain(|gpu| !is_gone(gpu));
    let already_listed = BTreeSet::from_iter(listed.iter().copied());
    listed.extend(new_gpus.difference(&already_listed));

    // An archive for one GPU has that as its family.
    if let [only] = listed[..]
        && field(root, "gfx_arch_family").and_then(text).is_some_and(is_gone)
    {
        set_field(root, "gfx_arch_family", only.into());
    }
    set_field(root, "gfx_arches", ValueRef::Array(listed.into_iter().map(Into::into).collect()));
}

/// `section` is a host's `.rocm_kpack_ref`.
pub(crate) fn read_reference(section: Region<'_>) -> Result<Reference> {
    const WHAT: &str = "the reference to kpack archives";
    let (root, _) = msgpack::decode(section, WHAT)?;
    let name = field(&root, "kernel_name").and_then(text);
    let mut search_paths = Vec::new();
    if let Some(ValueRef::Array(paths)) = field(&root, "kpack_search_paths") {
        search_paths.extend(paths.iter().filter_map(text).map(str::to_owned));
    }
    match name {
        Some(name) if !search_paths.is_empty() => Ok(Reference { name: name.into(), search_paths }),
        _ => {
            let message = format!("{WHAT} lacks a name or a path; the file is damaged");
            Err(Error::malformed(section.start, message))
        }
    }
}
