//! The bytes of a kpack archive: its header, and its objects in either scheme.

use super::contents::{Binary, NewPacked, Scheme};
use super::index;
use crate::container::bytes::record::{Record, record};
use crate::container::bytes::region::Region;
use crate::container::bytes::rope::Rope;
use crate::container::offload::bundle::{Entry, NewEntry};
use crate::container::offload::codec;
use crate::container::offload::compression::Compression;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

pub(crate) const MAGIC: [u8; 4] = *b"KPAK";
const VERSION: u32 = 1;
/// Where AMD's tools put the first object, and how hard they compress.
const FIRST_OBJECT: usize = 64;
const ZSTD_LEVEL: i32 = 3;

record! {
    struct Header, 16 bytes {
        magic: [u8; 4],
        version: u32,
        toc_offset: u64,
    }
}

pub(crate) fn read(file: Region<'_>, limits: &Limits) -> Result<Vec<Binary>> {
    let binaries = index::read(file, index_of(file)?, limits)?;
    for binary in &binaries {
        if binary.scheme == Scheme::Zstd {
            limits.check_inflated(binary.inflated_size(), binary.name.start)?;
        }
    }
    Ok(binaries)
}

fn index_of(file: Region<'_>) -> Result<Region<'_>> {
    let header: Header = file.read(0, "the header")?;
    if header.version != VERSION {
        let message = format!(
            "this archive has version {}, which is unknown; a newer amdpatch may read it",
            header.version
        );
        return Err(Error::new(ErrorKind::Unsupported, message).at(file.start));
    }
    file.rest(header.toc_offset, "the index")
}

/// The archive `old`, with these entries for each of its binaries.
pub(crate) fn write(old: Region<'_>, scheme: Scheme, binaries: &[Vec<NewPacked>]) -> Result<Rope> {
    let mut objects = Rope::default();
    if scheme == Scheme::Zstd {
        objects.push(&narrow(binaries.iter().flatten().count())?);
    }
    for entry in binaries.iter().flatten() {
        if scheme == Scheme::Zstd {
            objects.push(&narrow(entry.stored.len())?);
        }
        objects.append(&entry.stored);
    }
    let place = FIRST_OBJECT..FIRST_OBJECT + objects.len();
    let header = Header { magic: MAGIC, version: VERSION, toc_offset: place.end as u64 };
    let mut archive = Rope::from(header.to_bytes());
    archive.pad_to(FIRST_OBJECT);
    archive.append(&objects);
    archive.push(&index::write(index_of(old)?, binaries, place)?);
    Ok(archive)
}

fn narrow(number: usize) -> Result<[u8; 4]> {
    let Ok(number) = u32::try_from(number) else {
        let message = format!("a kpack archive cannot hold a frame of {number} bytes");
        return Err(Error::new(ErrorKind::Refused, message));
    };
    Ok(number.to_le_bytes())
}

impl Binary {
    pub fn inflated_size(&self) -> u64 {
        self.entries.iter().fold(0, |total, entry| total.saturating_add(entry.size))
    }

    /// Fills `buffer` with the id and then the object of each entry. The scheme must be zstd.
    pub fn inflate(&self, input: &[u8], buffer: &mut Vec<u8>) -> Result<()> {
        buffer.clear();
        let mut object = Vec::new();
        for entry in &self.entries {
            let frame = &input[entry.stored.clone()];
            codec::inflate(Compression::Zstd, frame, entry.size, &mut object)
                .map_err(|error| error.at(entry.stored.start))?;
            buffer.extend_from_slice(&input[entry.id.clone()]);
            buffer.extend_from_slice(&object);
        }
        Ok(())
    }

    /// Where its entries are: in what `inflate` gives, or else in the input.
    pub fn opened_entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut end = 0;
        for packed in &self.entries {
            if self.scheme == Scheme::Plain {
                entries.push(Entry { id: packed.id.clone(), data: packed.stored.clone() });
                continue;
            }
            let id = end..end + packed.id.len();
            let data = id.end..id.end + packed.size as usize;
            end = data.end;
            entries.push(Entry { id, data });
        }
        entries
    }

    /// Its entries as they are.
    pub fn unchanged(&self, input: &[u8]) -> Vec<NewPacked> {
        let mut entries = Vec::new();
        for (source, packed) in self.entries.iter().enumerate() {
            entries.push(NewPacked {
                source,
                id: input[packed.id.clone()].to_vec(),
                stored: Rope::of_input(packed.stored.clone()),
                size: packed.size,
            });
        }
        entries
    }

    /// An entry as it is stored. Its data refers to `buffer`, which the binary was opened on.
    pub fn pack(&self, entry: NewEntry, buffer: &[u8]) -> Result<NewPacked> {
        let NewEntry { source, id, data, is_changed } = entry;
        let size = data.len() as u64;
        let stored = match self.scheme {
            _ if !is_changed => Rope::of_input(self.entries[source].stored.clone()),
            Scheme::Plain => data,
            Scheme::Zstd => {
                codec::deflate(Compression::Zstd, &data.to_vec(buffer), ZSTD_LEVEL)?.into()
            }
        };
        Ok(NewPacked { source, id, stored, size })
    }
}
