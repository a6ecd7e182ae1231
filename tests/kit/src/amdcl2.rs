//! Wraps one kernel, `my_k`, in the layouts of Catalyst's OpenCL 2.0 program binaries.

use crate::elf::{SHT_PROGBITS, Symbol, Writer, pack};

const HAWAII: u32 = 7;

fn with_header(code: &[u8]) -> Vec<u8> {
    [&[0; 17][..], &[1], &[0; 238], code].concat()
}

/// A file whose first section has 4 other bytes, then `data` under the name of `symbol`.
fn elf(section: &'static str, symbol: &str, data: &[u8]) -> Writer {
    let mut writer = Writer::new(true);
    writer.section(section, SHT_PROGBITS, &[&[0; 4], data].concat());
    writer.symbols(&[Symbol { name: symbol.into(), section: 1, value: 4, size: data.len() }]);
    writer
}

/// For gfx701.
pub fn old_layout(code: &[u8]) -> Vec<u8> {
    let stub = pack(&[(4, 12), (8, 0)]);
    elf(".text", "__ISA_&__OpenCL_my_k_kernel_binary", &[stub, with_header(code)].concat())
        .finish(0, 0xaf5b, HAWAII)
}

/// For ISA version 8.0.4, whatever the outer file says.
pub fn new_layout(code: &[u8]) -> Vec<u8> {
    let mut inner = elf(".hsatext", "&__OpenCL_my_k_kernel", &with_header(code));
    let note =
        [&pack(&[(4, 4), (4, 16), (4, 3)])[..], b"AMD\0", &pack(&[(4, 0), (4, 8), (4, 0), (4, 4)])]
            .concat();
    inner.section(".note", 7, &note);
    let mut outer = Writer::new(true);
    outer.section(".text", SHT_PROGBITS, &inner.finish(64, 224, 0));
    outer.finish(0, 0xaf5b, HAWAII)
}
