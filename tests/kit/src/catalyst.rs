//! Wraps machine code in the layout of Catalyst's OpenCL 1.x program binaries.

use crate::elf::{SHT_PROGBITS, Symbol, Writer, pack};

pub const DRIVER: &str = "OpenCL 1.2 amdpatch fixture.  Driver version: none";
pub const IL: &[u8] = &[0x59, 0x01, 0xff, 0x3f, 0x02, 0x01, 0x00, 0x00];

pub const KEY_GPRS: u32 = 0x8000_0080;
pub const KEY_LDS: u32 = 0x8000_0082;
pub const KEY_STACK: u32 = 0x8000_0084;
pub const KEY_VGPRS: u32 = 0x8000_1041;
pub const KEY_SGPRS: u32 = 0x8000_1042;

#[derive(Clone, Copy, Debug)]
pub struct Device {
    pub name: &'static str,
    pub e_machine: u16,
    /// Its number in a CAL image's encoding dictionary.
    pub encoding: u32,
}

pub const CYPRESS: Device = Device { name: "cypress", e_machine: 1009, encoding: 9 };
pub const REDWOOD: Device = Device { name: "redwood", e_machine: 1011, encoding: 14 };
pub const CAYMAN: Device = Device { name: "cayman", e_machine: 1016, encoding: 17 };
pub const TAHITI: Device = Device { name: "tahiti", e_machine: 1021, encoding: 26 };

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: Vec<u8>,
    pub code: Vec<u8>,
    pub program_info: Vec<(u32, u32)>,
}

impl Kernel {
    pub fn new(name: impl AsRef<[u8]>, code: impl Into<Vec<u8>>) -> Self {
        Self { name: name.as_ref().into(), code: code.into(), program_info: vec![(KEY_GPRS, 4)] }
    }
}

/// The ways in which real files differ.
#[derive(Clone, Debug)]
pub struct Layout {
    pub elf64: bool,
    /// What follows the version tokens in an IL encoding, if there is one.
    pub il: Option<Vec<u8>>,
    /// Goes into `.source`, and before each kernel.
    pub filler: Vec<u8>,
    pub reversed_symbols: bool,
}

impl Default for Layout {
    fn default() -> Self {
        Self { elf64: false, il: Some(Vec::new()), filler: b"odd".into(), reversed_symbols: false }
    }
}

/// The dictionary number, program info and `.text` of one encoding.
pub type Encoding<'a> = (u32, &'a [(u32, u32)], &'a [u8]);

pub fn image_of_encodings(encodings: &[Encoding<'_>]) -> Vec<u8> {
    let mut elf = Writer::new(false);
    let dictionary = elf.append(&vec![0; 20 * encodings.len()]);
    elf.segment(0x7000_0002, dictionary, 20 * encodings.len());
    for (index, &(number, program_info, text)) in encodings.iter().enumerate() {
        let pairs: Vec<_> = program_info
            .iter()
            .flat_map(|&(key, value)| [(4, key as usize), (4, value as usize)])
            .collect();
        let note =
            [pack(&[(4, 8), (4, 4 * pairs.len()), (4, 1)]), b"ATI CAL\0".into(), pack(&pairs)]
                .concat();
        let start = elf.append(&note);
        elf.section(".text", SHT_PROGBITS, text);
        elf.section(".data", SHT_PROGBITS, &[0; 16]);
        elf.symbols(&[Symbol { name: b"uav11".into(), section: 16, ..Symbol::default() }]);
        let end = elf.bytes.len();
        elf.segment(4, start, note.len());
        elf.segment(1, start + note.len(), end - start - note.len());
        let entry = pack(&[number as usize, 4, start, end - start, 0].map(|value| (4, value)));
        elf.bytes[dictionary + 20 * index..][..20].copy_from_slice(&entry);
    }
    elf.finish(100, 125, 1)
}

pub fn image(device: Device, kernel: &Kernel, layout: &Layout) -> Vec<u8> {
    let machine_code = (device.encoding, &kernel.program_info[..], &kernel.code[..]);
    match &layout.il {
        Some(il) => image_of_encodings(&[(10, &[], &[IL, il].concat()), machine_code]),
        None => image_of_encodings(&[machine_code]),
    }
}

pub fn program(device: Device, kernels: &[Kernel], layout: &Layout) -> Vec<u8> {
    let options = "-D BFI_INT";
    let mut elf = Writer::new(layout.elf64);
    elf.section(".source", SHT_PROGBITS, &layout.filler);
    let comment =
        elf.section(".comment", SHT_PROGBITS, format!("{options}@(#) {DRIVER}").as_bytes());
    let name = b"__OpenCL_compile_options".into();
    let mut symbols = vec![Symbol { name, section: comment, value: 0, size: options.len() }];
    let mut rodata = Vec::new();
    let mut text = Vec::new();
    for kernel in kernels {
        let mut add = |suffix: &[u8], section: u16, contents: &mut Vec<u8>, data: &[u8]| {
            let name = [b"__OpenCL_", &kernel.name[..], suffix].concat();
            symbols.push(Symbol { name, section, value: contents.len(), size: data.len() });
            contents.extend(data);
        };
        let metadata = format!(";version:3:1:104\n;device:{}\n", device.name);
        add(b"_metadata", comment + 1, &mut rodata, metadata.as_bytes());
        text.extend(&layout.filler);
        add(b"_kernel", comment + 2, &mut text, &image(device, kernel, layout));
    }
    elf.section(".rodata", SHT_PROGBITS, &rodata);
    elf.section(".text", SHT_PROGBITS, &text);
    if layout.reversed_symbols {
        symbols.reverse();
    }
    elf.symbols(&symbols);
    elf.finish(0, device.e_machine, 0)
}
