//! LLVM's machine-code layer, through probe.cpp.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;

use anyhow::Result;
use libloading::Library;

use super::line::Line;
use super::word::Word;
use crate::tools::run;

const MOST_OPERANDS: usize = 32;
type Text = [u8; 1024];

#[repr(C)]
struct RawDecoded {
    opcode: u32,
    size: u32,
    count: u32,
    operands: [i64; MOST_OPERANDS],
    text: Text,
}

#[repr(C)]
struct RawDescribed {
    flags: u64,
    defs: u32,
    count: u32,
    types: [u8; MOST_OPERANDS],
    is_pseudo: bool,
    is_branch: bool,
    is_call: bool,
    is_return: bool,
    is_barrier: bool,
    is_terminator: bool,
    name: Text,
    reads: Text,
    writes: Text,
}

/// Bits of an opcode's `TSFlags` in LLVM 22.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Sop1 = 2,
    Sop2 = 3,
    Sopc = 4,
    Sopk = 5,
    Sopp = 6,
    Vop1 = 7,
    Vop2 = 8,
    Vopc = 9,
    Vop3 = 10,
    Vop3p = 12,
    Vintrp = 13,
    Sdwa = 14,
    Dpp = 15,
    Trans = 16,
    Mubuf = 17,
    Mtbuf = 18,
    Smem = 19,
    Mimg = 20,
    Vimage = 21,
    Vsample = 22,
    Exp = 23,
    Flat = 24,
    Ds = 25,
    Ldsdir = 28,
    Vinterp = 29,
    Vopd3 = 30,
    Mai = 54,
    Wmma = 59,
    Swmmac = 63,
}

/// One of LLVM's own opcodes, which is a mnemonic in one encoding.
#[derive(Clone, Debug)]
pub struct Opcode {
    pub name: String,
    flags: u64,
    pub defs: usize,
    /// The `OperandType` of each operand.
    pub types: Vec<u8>,
    pub is_pseudo: bool,
    pub is_branch: bool,
    pub is_call: bool,
    pub is_return: bool,
    pub is_barrier: bool,
    pub is_terminator: bool,
    pub reads: String,
    pub writes: String,
}

impl Opcode {
    pub fn has(&self, flag: Flag) -> bool {
        self.flags >> flag as u32 & 1 != 0
    }
}

#[derive(Clone, Debug)]
pub struct Decoded {
    pub opcode: u32,
    pub size: u32,
    pub operands: Vec<i64>,
    pub line: Line,
}

#[derive(Debug)]
pub struct Llvm {
    _library: Library,
    new: unsafe extern "C" fn(*const c_char, *const c_char, bool) -> *mut c_void,
    free: unsafe extern "C" fn(*mut c_void),
    describe: unsafe extern "C" fn(*mut c_void, u32, *mut RawDescribed) -> bool,
    encode_plainest: unsafe extern "C" fn(*mut c_void, u32, *mut u8),
    decode: unsafe extern "C" fn(*mut c_void, u32, *const u8, u8, *mut RawDecoded) -> bool,
    pub opcodes: Vec<Opcode>,
}

fn text(raw: &Text) -> &str {
    CStr::from_bytes_until_nul(raw).ok().and_then(|text| text.to_str().ok()).unwrap_or_default()
}

impl Llvm {
    pub fn build(scratch: &Path) -> Result<Self> {
        let flags = String::from_utf8(run("llvm-config-22 --cxxflags --ldflags --libs", &[])?)?;
        let path = scratch.join("probe.so");
        run(&format!("g++ -O1 -shared -fPIC xtask/src/tables/probe.cpp {flags} -o"), &[&path])?;
        // SAFETY: the library is our own, and these are the signatures that it has.
        let mut llvm = unsafe {
            let library = Library::new(&path)?;
            Self {
                new: *library.get("probe_new")?,
                free: *library.get("probe_free")?,
                describe: *library.get("probe_describe")?,
                encode_plainest: *library.get("probe_encode_plainest")?,
                decode: *library.get("probe_decode")?,
                _library: library,
                opcodes: Vec::new(),
            }
        };
        let probe = llvm.probe("gfx900", Mode::wave(64));
        let opcodes = (0..).map_while(|opcode| probe.describe(opcode)).collect();
        drop(probe);
        llvm.opcodes = opcodes;
        Ok(llvm)
    }

    pub fn probe(&self, gpu: &str, mode: Mode) -> Probe<'_> {
        let [name, features] = [gpu.into(), mode.features()]
            .map(|text: String| CString::new(text).unwrap_or_default());
        let generation = generation(gpu);
        // SAFETY: both strings end with a NUL.
        let raw = unsafe { (self.new)(name.as_ptr(), features.as_ptr(), generation >= 8) };
        Probe { llvm: self, raw, generation }
    }
}

/// What LLVM must be told besides the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mode {
    pub wave: u8,
    /// For gfx12, LLVM knows the halves of registers only when asked.
    pub is_true16: bool,
}

impl Mode {
    pub fn wave(wave: u8) -> Self {
        Self { wave, is_true16: false }
    }

    pub fn features(self) -> String {
        format!("+wavefrontsize{}{}", self.wave, if self.is_true16 { ",+real-true16" } else { "" })
    }
}

/// 9 for gfx90a and gfx9-generic, 10 for gfx1030.
pub fn generation(gpu: &str) -> u8 {
    gpu[3..if gpu.starts_with("gfx1") { 5 } else { 4 }].parse().unwrap_or_default()
}

/// One GPU in one wave size.
#[derive(Debug)]
pub struct Probe<'a> {
    pub llvm: &'a Llvm,
    raw: *mut c_void,
    pub generation: u8,
}

impl Probe<'_> {
    fn describe(&self, opcode: u32) -> Option<Opcode> {
        // SAFETY: zeros are valid for each field, and the probe lives as long as `self`.
        let raw = unsafe {
            let mut raw: RawDescribed = std::mem::zeroed();
            (self.llvm.describe)(self.raw, opcode, &raw mut raw).then_some(raw)?
        };
        Some(Opcode {
            name: text(&raw.name).into(),
            flags: raw.flags,
            defs: raw.defs as usize,
            types: raw.types[..raw.count as usize].into(),
            is_pseudo: raw.is_pseudo,
            is_branch: raw.is_branch,
            is_call: raw.is_call,
            is_return: raw.is_return,
            is_barrier: raw.is_barrier,
            is_terminator: raw.is_terminator,
            reads: text(&raw.reads).into(),
            writes: text(&raw.writes).into(),
        })
    }

    pub fn encode_plainest(&self, opcode: u32) -> Word {
        let mut word = Word::default();
        // SAFETY: the probe writes no more bytes than a word has.
        unsafe { (self.llvm.encode_plainest)(self.raw, opcode, word.0.as_mut_ptr()) };
        word
    }

    /// On gfx6 and gfx7, only `opcode` is tried. `msbs` is gfx1250's bank of each vector operand.
    pub fn decode(&self, opcode: u32, word: Word, msbs: u8) -> Option<Decoded> {
        // SAFETY: as for `describe`, and the probe reads no more bytes than a word has.
        let raw = unsafe {
            let mut raw: RawDecoded = std::mem::zeroed();
            (self.llvm.decode)(self.raw, opcode, word.0.as_ptr(), msbs, &raw mut raw)
                .then_some(raw)?
        };
        Some(Decoded {
            opcode: raw.opcode,
            size: raw.size,
            operands: raw.operands[..raw.count as usize].into(),
            line: Line::parse(text(&raw.text)),
        })
    }
}

impl Drop for Probe<'_> {
    fn drop(&mut self) {
        // SAFETY: it came from `probe_new`, and is freed once.
        unsafe { (self.llvm.free)(self.raw) };
    }
}
