//! OpenMP's images, as LLVM's `OffloadBinary::write` lays them out.

use crate::elf::{SHT_PROGBITS, Writer, pack};

const STRINGS: usize = 88;

/// An image whose one string is its `arch`.
pub fn image(arch: &str, code: &[u8]) -> Vec<u8> {
    let strings = format!("arch\0{arch}\0");
    let code_offset = (STRINGS + strings.len()).next_multiple_of(8);
    let size = (code_offset + code.len()).next_multiple_of(8);
    let mut image = vec![0x10, 0xff, 0x10, 0xad];
    image.extend(pack(&[(4, 1), (8, size), (8, 32), (8, 40)]));
    image.extend(pack(&[
        (2, 1),
        (2, 1),
        (4, 0),
        (8, 72),
        (8, 1),
        (8, code_offset),
        (8, code.len()),
    ]));
    image.extend(pack(&[(8, STRINGS), (8, STRINGS + "arch\0".len())]));
    image.extend(strings.bytes());
    image.resize(code_offset, 0);
    image.extend(code);
    image.resize(size, 0);
    image
}

/// An x86-64 ELF file with these images in its `.llvm.offloading`.
pub fn host(images: &[Vec<u8>]) -> Vec<u8> {
    let mut writer = Writer::new(true);
    writer.section(".llvm.offloading", SHT_PROGBITS, &images.concat());
    writer.finish(0, 62, 0)
}
