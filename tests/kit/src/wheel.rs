//! ZIP archives.

use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// Each member is deflated at the lowest level, and a `.so` is executable.
pub fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for &(name, data) in members {
        let mode = if name.ends_with(".so") { 0o755 } else { 0o644 };
        let options =
            SimpleFileOptions::default().compression_level(Some(1)).unix_permissions(mode);
        writer.start_file(name, options).unwrap();
        writer.write_all(data).unwrap();
    }
    writer.finish().unwrap().into_inner()
}
