//! kpack archives and their hosts, laid out as AMD's tools lay them out.

use crate::elf::{SHT_PROGBITS, Writer, pack};
use crate::msgpack::{Value, decode, encode, map};

const FIRST_OBJECT: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Plain,
    Zstd,
}

/// One object: the key of its binary, its GPU and its bytes.
pub type Entry<'a> = (&'a str, &'a str, &'a [u8]);

/// The entries of a binary must follow each other.
pub fn archive(entries: &[Entry<'_>], scheme: Scheme) -> Vec<u8> {
    let mut data = Vec::new();
    if scheme == Scheme::Zstd {
        data = pack(&[(4, entries.len())]);
    }
    let mut blobs = Vec::new();
    let mut gpus = Vec::new();
    let mut toc: Vec<(Value, Vec<(Value, Value)>)> = Vec::new();
    for (ordinal, &(binary, gpu, object)) in entries.iter().enumerate() {
        if scheme == Scheme::Zstd {
            let frame = zstd::bulk::compress(object, 3).unwrap();
            data.extend(pack(&[(4, frame.len())]));
            data.extend(frame);
        } else {
            let offset = FIRST_OBJECT + data.len();
            blobs.push(map([("offset", offset.into()), ("size", object.len().into())]));
            data.extend(object);
        }
        if !gpus.contains(&gpu.into()) {
            gpus.push(Value::from(gpu));
        }
        if toc.last().is_none_or(|(last, _)| last.as_str() != Some(binary)) {
            toc.push((binary.into(), Vec::new()));
        }
        let entry = map([
            ("type", "hsaco".into()),
            ("ordinal", ordinal.into()),
            ("original_size", object.len().into()),
        ]);
        toc.last_mut().unwrap().1.push((gpu.into(), entry));
    }

    let toc = toc.into_iter().map(|(binary, by_gpu)| (binary, Value::Map(by_gpu))).collect();
    let mut index: Vec<(Value, Value)> = vec![
        ("format_version".into(), 1.into()),
        ("group_name".into(), "test".into()),
        ("gfx_arch_family".into(), gpus[0].clone()),
        ("gfx_arches".into(), Value::Array(gpus)),
        ("toc".into(), Value::Map(toc)),
    ];
    if scheme == Scheme::Zstd {
        index.push(("compression_scheme".into(), "zstd-per-kernel".into()));
        index.push(("zstd_offset".into(), FIRST_OBJECT.into()));
        index.push(("zstd_size".into(), data.len().into()));
    } else {
        index.push(("compression_scheme".into(), "none".into()));
        index.push(("blobs".into(), Value::Array(blobs)));
    }

    let mut file = [b"KPAK", &pack(&[(4, 1), (8, FIRST_OBJECT + data.len())])[..]].concat();
    file.resize(FIRST_OBJECT, 0);
    file.extend(data);
    file.extend(encode(&Value::Map(index)));
    file
}

pub fn index_of(archive: &[u8]) -> Value {
    let offset = u64::from_le_bytes(archive[8..16].try_into().unwrap());
    decode(&archive[offset as usize..])
}

/// The object that the runtime would take. It looks only if `gfx_arches` has the GPU.
pub fn load(archive: &[u8], binary: &str, gpu: &str) -> Option<Vec<u8>> {
    let index = index_of(archive);
    if !index["gfx_arches"].as_array()?.contains(&gpu.into()) {
        return None;
    }
    let number = |value: &Value| Some(value.as_u64()? as usize);
    let entry = &index["toc"][binary][gpu];
    let ordinal = number(&entry["ordinal"])?;
    if index["compression_scheme"].as_str() == Some("none") {
        let blob = &index["blobs"][ordinal];
        return Some(archive[number(&blob["offset"])?..][..number(&blob["size"])?].to_vec());
    }
    let mut rest = &archive[number(&index["zstd_offset"])?..][4..number(&index["zstd_size"])?];
    let mut frame = rest;
    for _ in 0..=ordinal {
        let size = u32::from_le_bytes(rest[..4].try_into().unwrap());
        (frame, rest) = rest[4..].split_at(size as usize);
    }
    let size = number(&entry["original_size"])?;
    let object = zstd::bulk::decompress(frame, size).unwrap();
    assert_eq!(object.len(), size);
    Some(object)
}

/// An x86-64 ELF file whose code is under `name` in the archives at `search_path`.
pub fn host(name: &str, search_path: &str) -> Vec<u8> {
    let paths = Value::Array(vec![search_path.into()]);
    let reference = map([("kpack_search_paths", paths), ("kernel_name", name.into())]);
    let mut writer = Writer::new(true);
    // Only whole pages of the bundles are taken out, so the start of one may be left.
    writer.section(".hip_fatbin", SHT_PROGBITS, b"__CLANG_OFFLOAD_BUNDLE__\x05");
    writer.section(".hipFatBinSegment", SHT_PROGBITS, &[b"HIPK", &[0; 20][..]].concat());
    writer.section(".rocm_kpack_ref", SHT_PROGBITS, &encode(&reference));
    writer.finish(0, 62, 0)
}
