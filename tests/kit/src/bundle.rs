//! Writers of offload bundles and archives.

use std::io::Write;

use md5::{Digest, Md5};

use crate::elf::pack;

pub const ZLIB: usize = 0;
pub const ZSTD: usize = 1;

/// A bundle with an empty host entry, then an entry for each target and its data.
pub fn plain(entries: &[(&str, &[u8])], alignment: usize) -> Vec<u8> {
    let ids: Vec<_> =
        entries.iter().map(|(target, _)| format!("hipv4-amdgcn-amd-amdhsa--{target}")).collect();
    let named: Vec<_> =
        ids.iter().zip(entries).map(|(id, &(_, data))| (id.as_str(), data)).collect();
    with_ids(&named, alignment)
}

/// The same, with each entry's whole id given.
pub fn with_ids(entries: &[(&str, &[u8])], alignment: usize) -> Vec<u8> {
    let all = [&[("host-x86_64-unknown-linux-gnu-", &[][..])], entries].concat();
    let mut header = [b"__CLANG_OFFLOAD_BUNDLE__", &pack(&[(8, all.len())])[..]].concat();
    let mut file = vec![0; header.len() + all.iter().map(|(id, _)| 24 + id.len()).sum::<usize>()];
    for (id, data) in all {
        file.resize(file.len().next_multiple_of(alignment), 0);
        header.extend(
            pack(&[(8, file.len()), (8, data.len()), (8, id.len())]).iter().chain(id.as_bytes()),
        );
        file.extend(data);
    }
    file[..header.len()].copy_from_slice(&header);
    file
}

pub fn compressed(bundle: &[u8], version: usize, method: usize) -> Vec<u8> {
    let data = if method == ZSTD {
        zstd::bulk::compress(bundle, 1).unwrap()
    } else {
        let mut stream = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        stream.write_all(bundle).unwrap();
        stream.finish().unwrap()
    };
    let sizes = match version {
        1 => vec![(4, bundle.len())],
        2 => vec![(4, 24 + data.len()), (4, bundle.len())],
        _ => vec![(8, 32 + data.len()), (8, bundle.len())],
    };
    [
        b"CCOB",
        &pack(&[(2, version), (2, method)])[..],
        &pack(&sizes),
        &Md5::digest(bundle)[..8],
        &data,
    ]
    .concat()
}

/// Bundles in a row, each at a multiple of 4096.
pub fn run(bundles: &[&[u8]]) -> Vec<u8> {
    bundles.iter().fold(Vec::new(), |mut run, bundle| {
        run.resize(run.len().next_multiple_of(4096), 0);
        run.extend(*bundle);
        run
    })
}

/// An archive with no symbol table. Names have at most 15 bytes.
pub fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = b"!<arch>\n".to_vec();
    for (name, data) in members {
        file.extend(
            format!("{:<48}{:<10}`\n", format!("{name}/"), data.len())
                .bytes()
                .chain(data.iter().copied()),
        );
        file.resize(file.len().next_multiple_of(2), b'\n');
    }
    file
}

/// An x86-64 ELF file with this `.hip_fatbin`.
pub fn host(section: &[u8]) -> Vec<u8> {
    let mut writer = crate::elf::Writer::new(true);
    writer.section(".hip_fatbin", crate::elf::SHT_PROGBITS, section);
    writer.finish(0, 62, 0)
}
