//! A Python package's RECORD, which lists each of its files with a hash and a size.
//!
//! ```text
//! package/lib.so,sha256=URL-SAFE-BASE64,1234
//! ```
//!
//! It is CSV, and each path is from the folder that holds the `.dist-info`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use csv::{ByteRecord, ReaderBuilder, Terminator, WriterBuilder};

use super::changes::{Changes, Contents, NewFile, Written};
use super::folder::cannot_read;
use super::open::Install;
use super::paths::{folder_of, normalised, renamed_like, shown};
use super::wheel::member_name;
use crate::error::{Error, Result};

/// Which RECORDs to mend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Records {
    /// Those in the install.
    Inside,
    /// Those in the nearest folder above it that has any, as `site-packages` is for the folder of one
    /// package. Their names start with `..`.
    Above,
}

impl Install {
    /// Hands `stage` each RECORD that lists a file of `changes`, with that file's new name, hash and size.
    /// Returns them, to be added to the changes.
    pub fn mend_records<S, T>(
        &self,
        changes: &Changes<S>,
        which: Records,
        stage: impl Fn(&NewFile<'_>) -> T + Sync,
    ) -> Result<Vec<Written<T>>> {
        let (names, root) = match which {
            Records::Inside => (&self.files.records, PathBuf::new()),
            Records::Above if self.files.records_above.is_empty() => return Ok(Vec::new()),
            Records::Above => {
                (&self.files.records_above, self.root().canonicalize().map_err(cannot_read)?)
            }
        };
        let mender = Mender::new(changes, &root);
        let mut mended = Vec::new();
        for name in names {
            let place = |error: Error| error.within(shown(name));
            let old = self.files.read(name).map_err(place)?;
            let base = normalised(&root.join(folder_of(folder_of(name))));
            if let Some(new) = mender.mend(&old, &base).map_err(place)? {
                let file = NewFile { name, source: name, contents: Contents::Bytes(&new) };
                mended.push(self.files.stage(file, &stage)?);
            }
        }
        Ok(mended)
    }
}

/// The changes, by paths that start with one root.
struct Mender<'c, T> {
    removed: BTreeSet<PathBuf>,
    by_source: BTreeMap<PathBuf, &'c Written<T>>,
}

impl<'c, T> Mender<'c, T> {
    fn new(changes: &'c Changes<T>, root: &Path) -> Self {
        Self {
            removed: changes.removed.iter().map(|name| root.join(name)).collect(),
            by_source: changes.written.iter().map(|new| (root.join(&new.source), new)).collect(),
        }
    }

    /// `None` if it lists no file that changes. Its paths are from `base`.
    fn mend(&self, record: &[u8], base: &Path) -> Result<Option<Vec<u8>>> {
        let mut rows = Vec::new();
        let mut is_changed = false;
        let mut reader = ReaderBuilder::new().has_headers(false).flexible(true).from_reader(record);
        for row in reader.byte_records() {
            let row = row.map_err(damaged)?;
            let listed = String::from_utf8_lossy(row.get(0).unwrap_or_default()).replace('\\', "/");
            let path = normalised(&base.join(&listed));
            let new = self.by_source.get(&path);
            let is_replaced = new.is_some_and(|new| new.name == new.source);
            let is_gone = self.removed.contains(&path);
            if !is_replaced && !is_gone {
                rows.push(row);
            }
            rows.extend(new.map(|new| row_of(new, Path::new(&listed))));
            is_changed |= is_gone || new.is_some();
        }
        if !is_changed {
            return Ok(None);
        }

        // pip ends its lines with CRLF, and most makers of wheels with LF.
        let has_crlf = memchr::memmem::find(record, b"\r\n").is_some();
        let terminator = if has_crlf { Terminator::CRLF } else { Terminator::Any(b'\n') };
        let mut writer =
            WriterBuilder::new().flexible(true).terminator(terminator).from_writer(Vec::new());
        for row in &rows {
            writer.write_byte_record(row).map_err(damaged)?;
        }
        let bytes = writer.into_inner().map_err(|error| damaged(error.into_error().into()))?;
        Ok(Some(bytes))
    }
}

/// `listed` is the path under which the RECORD has the file's source.
fn row_of<T>(new: &Written<T>, listed: &Path) -> ByteRecord {
    let hash = URL_SAFE_NO_PAD.encode(new.sha256.as_deref().unwrap_or_default());
    let path = member_name(&renamed_like(listed, &new.source, &new.name));
    ByteRecord::from(vec![path, format!("sha256={hash}"), new.size.to_string()])
}

fn damaged(error: csv::Error) -> Error {
    let offset = error.position().map_or(0, csv::Position::byte);
    Error::malformed(offset as usize, format!("the RECORD is damaged: {error}"))
}
