//! LLVM's machine-code layer, through probe.cpp.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;

use anyhow::Result;
use libloading::Library;

use super::gpu::{Gpu, Mode};
use super::line::Line;
use super::word::Word;
use crate::tools::run;

const MOST_OPERANDS: usize = 32;
const ENCODING_FAMILIES: usize = 32;
type Text = [u8; 1024];

/// probe.cpp's `Decoded`.
#[repr(C)]
struct RawDecoded {
    opcode: u32,
    size: u32,
    count: u32,
    operands: [i64; MOST_OPERANDS],
    text: Text,
}

/// probe.cpp's `Described`.
#[repr(C)]
struct RawDescribed {
    flags: u64,
    results: u32,
    tied: u32,
    count: u32,
    real_opcodes: [i32; ENCODING_FAMILIES],
    halves: [u32; 2],
    types: [u8; MOST_OPERANDS],
    is_pair: bool,
    is_pseudo: bool,
    is_branch: bool,
    is_call: bool,
    is_return: bool,
    is_barrier: bool,
    is_terminator: bool,
    may_load: bool,
    may_store: bool,
    name: Text,
    reads: Text,
    writes: Text,
}

/// Bits of an opcode's `TSFlags` in LLVM 22, from its SIDefines.h.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Sop1 = 2,
    Sop2 = 3,
    Sopc = 4,
    Sopk = 5,
    Sopp = 6,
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
    VmCnt = 32,
    ExpCnt = 33,
    LgkmCnt = 34,
    FlatGlobal = 51,
    Mai = 54,
    FlatScratch = 56,
    AtomicWithoutReturn = 57,
    AtomicWithReturn = 58,
    Wmma = 59,
    Swmmac = 63,
}

/// The index of one of LLVM's opcodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OpcodeId(u32);

/// One of LLVM's own opcodes. A real one is a mnemonic in one encoding on some GPUs. A pseudo one is
/// what the compiler works with, and stands for a real one on each GPU.
#[derive(Clone, Debug)]
pub struct Opcode {
    pub id: OpcodeId,
    pub name: String,
    flags: u64,
    /// How many of its first operands are written.
    pub results: usize,
    /// A bit for each result that a source is tied to, which means that it is read too.
    tied: u32,
    /// The `OperandType` of each operand.
    pub types: Vec<u8>,
    pub is_pseudo: bool,
    /// The real opcodes that a pseudo one stands for.
    real_opcodes: Vec<OpcodeId>,
    /// The first pseudo opcode that stands for a real one. Many DPP opcodes have none.
    pub pseudo: Option<OpcodeId>,
    /// The pseudo opcodes of a VOPD pair's two halves.
    pub halves: Option<[OpcodeId; 2]>,
    pub is_branch: bool,
    pub is_call: bool,
    pub is_return: bool,
    /// Whether the next instruction never runs next. It has nothing to do with `s_barrier`.
    pub is_barrier: bool,
    pub is_terminator: bool,
    pub may_load: bool,
    pub may_store: bool,
    /// The names of the registers that it uses implicitly.
    pub reads: Vec<String>,
    pub writes: Vec<String>,
}

impl Opcode {
    pub fn has(&self, flag: Flag) -> bool {
        self.flags >> flag as u32 & 1 != 0
    }

    pub fn is_tied(&self, result: usize) -> bool {
        self.tied >> result & 1 != 0
    }

    fn from_raw(id: OpcodeId, raw: &RawDescribed) -> Self {
        let real_opcodes = raw.real_opcodes.iter().filter_map(|&real| u32::try_from(real).ok());
        Self {
            id,
            name: text(&raw.name).into(),
            flags: raw.flags,
            results: raw.results as usize,
            tied: raw.tied,
            types: raw.types[..raw.count as usize].into(),
            is_pseudo: raw.is_pseudo,
            real_opcodes: real_opcodes.map(OpcodeId).collect(),
            pseudo: None,
            halves: if raw.is_pair { Some(raw.halves.map(OpcodeId)) } else { None },
            is_branch: raw.is_branch,
            is_call: raw.is_call,
            is_return: raw.is_return,
            is_barrier: raw.is_barrier,
            is_terminator: raw.is_terminator,
            may_load: raw.may_load,
            may_store: raw.may_store,
            reads: text(&raw.reads).split_whitespace().map(String::from).collect(),
            writes: text(&raw.writes).split_whitespace().map(String::from).collect(),
        }
    }
}

/// What LLVM makes of a word.
#[derive(Clone, Debug)]
pub struct Decoded {
    pub opcode: OpcodeId,
    /// In bytes.
    pub size: u8,
    /// A number for each of LLVM's own operands, which is good only for comparing.
    pub operands: Vec<i64>,
    pub line: Line,
}

impl Decoded {
    pub fn bits(&self) -> u8 {
        8 * self.size
    }

    /// LLVM has an opcode for each size of these instructions' operands, where one row will do.
    pub fn has_many_sizes(&self) -> bool {
        self.line.is_image() || self.line.mnemonic.contains("f8f6f4")
    }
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
    /// Compiles the probe in the folder `scratch`, and loads it.
    pub fn build(scratch: &Path) -> Result<Self> {
        let path = scratch.join("probe.so");
        compile_probe(&path)?;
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
        // Every GPU has the same descriptions.
        let opcodes = llvm.probe(&Gpu::named("gfx900")?, Mode::WAVE64).describe_all();
        llvm.opcodes = opcodes;
        Ok(llvm)
    }

    pub fn opcode(&self, id: OpcodeId) -> &Opcode {
        &self.opcodes[id.0 as usize]
    }

    pub fn probe(&self, gpu: &Gpu, mode: Mode) -> Probe<'_> {
        let name = CString::new(gpu.name.as_str()).unwrap_or_default();
        let features = CString::new(mode.features()).unwrap_or_default();
        // SAFETY: both strings end with a NUL.
        let raw = unsafe { (self.new)(name.as_ptr(), features.as_ptr(), gpu.has_disassembler()) };
        Probe { llvm: self, raw, gpu: gpu.clone(), mode }
    }
}

/// It links LLVM's static libraries, because the shared one hides the map from pseudo to real opcodes.
fn compile_probe(output: &Path) -> Result<()> {
    let query = "llvm-config-22 --cxxflags --ldflags --link-static --libs \
                 amdgpudesc amdgpudisassembler amdgpuinfo";
    let flags = String::from_utf8(run(query, &[])?)?;
    // Dropping the unused code also drops its need for other libraries.
    let line = format!(
        "g++ -O1 -shared -fPIC xtask/src/tables/probe.cpp {flags} \
         -Wl,--exclude-libs,ALL,--gc-sections,--no-undefined -o"
    );
    run(&line, &[&output])?;
    Ok(())
}

/// One GPU in one mode.
#[derive(Debug)]
pub struct Probe<'a> {
    pub llvm: &'a Llvm,
    raw: *mut c_void,
    pub gpu: Gpu,
    pub mode: Mode,
}

impl Probe<'_> {
    fn describe_all(&self) -> Vec<Opcode> {
        let mut opcodes: Vec<Opcode> =
            (0..).map_while(|index| self.describe(OpcodeId(index))).collect();
        for index in 0..opcodes.len() {
            let pseudo = opcodes[index].id;
            for real in opcodes[index].real_opcodes.clone() {
                opcodes[real.0 as usize].pseudo.get_or_insert(pseudo);
            }
        }
        opcodes
    }

    fn describe(&self, id: OpcodeId) -> Option<Opcode> {
        // SAFETY: zeros are valid for each field.
        let mut raw: RawDescribed = unsafe { std::mem::zeroed() };
        // SAFETY: the probe lives as long as `self`, and `raw` has the layout that it writes.
        let exists = unsafe { (self.llvm.describe)(self.raw, id.0, &raw mut raw) };
        if !exists {
            return None;
        }
        Some(Opcode::from_raw(id, &raw))
    }

    /// The opcode with the first register of each class, and zeros.
    pub fn encode_plainest(&self, opcode: OpcodeId) -> Word {
        let mut word = Word::default();
        // SAFETY: the probe writes no more bytes than a word has.
        unsafe { (self.llvm.encode_plainest)(self.raw, opcode.0, word.bytes.as_mut_ptr()) };
        word
    }

    /// Where there is no disassembler, only `opcode` is tried. Elsewhere it is ignored.
    pub fn decode(&self, opcode: OpcodeId, word: Word) -> Option<Decoded> {
        self.decode_in_banks(opcode, word, 0)
    }

    /// `banks` is the operand of an `s_set_vgpr_msb` before the instruction.
    pub fn decode_in_banks(&self, opcode: OpcodeId, word: Word, banks: u8) -> Option<Decoded> {
        // SAFETY: zeros are valid for each field.
        let mut raw: RawDecoded = unsafe { std::mem::zeroed() };
        let bytes = word.bytes.as_ptr();
        // SAFETY: as for `describe`, and the probe reads no more bytes than a word has.
        let is_valid =
            unsafe { (self.llvm.decode)(self.raw, opcode.0, bytes, banks, &raw mut raw) };
        if !is_valid {
            return None;
        }
        Some(Decoded {
            opcode: OpcodeId(raw.opcode),
            size: raw.size as u8,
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
