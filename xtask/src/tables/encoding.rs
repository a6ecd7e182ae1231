//! Which of the manuals' encodings an opcode has, and where that keeps the opcode's number.

use super::llvm::{Flag, Opcode};
use super::word::Run;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vopd,
    Vopd3,
    Vintrp,
    Vinterp,
    Ldsdir,
    Ds,
    Mubuf,
    Mtbuf,
    Mimg,
    Vimage,
    Vsample,
    Flat,
    Global,
    Scratch,
    Exp,
}

/// The word that can follow a vector instruction, to say where its sources come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Extension {
    Sdwa,
    Dpp16,
    Dpp8,
}

/// The unit that runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Control,
    Scalar,
    ScalarMemory,
    Vector,
    Transcendental,
    Matrix,
    Interpolation,
    Lds,
    Buffer,
    Flat,
    Image,
    Export,
}

/// The encodings that one of LLVM's flags settles. An opcode may have several, and the first counts.
const FLAGGED: [(Flag, Encoding); 20] = [
    (Flag::Sop1, Encoding::Sop1),
    (Flag::Sop2, Encoding::Sop2),
    (Flag::Sopc, Encoding::Sopc),
    (Flag::Sopk, Encoding::Sopk),
    (Flag::Sopp, Encoding::Sopp),
    (Flag::Smem, Encoding::Smem),
    (Flag::Vopd3, Encoding::Vopd3),
    (Flag::Vinterp, Encoding::Vinterp),
    (Flag::Vintrp, Encoding::Vintrp),
    (Flag::Ldsdir, Encoding::Ldsdir),
    (Flag::Mubuf, Encoding::Mubuf),
    (Flag::Mtbuf, Encoding::Mtbuf),
    (Flag::Mimg, Encoding::Mimg),
    (Flag::Vimage, Encoding::Vimage),
    (Flag::Vsample, Encoding::Vsample),
    (Flag::Exp, Encoding::Exp),
    (Flag::FlatGlobal, Encoding::Global),
    (Flag::FlatScratch, Encoding::Scratch),
    (Flag::Flat, Encoding::Flat),
    (Flag::Ds, Encoding::Ds),
];

/// The top bits of a first word, for the encodings that LLVM's flags leave open.
const VOP1_TOP_7: u32 = 0x3f;
const VOPC_TOP_7: u32 = 0x3e;
const GFX9_VOP3P_TOP_9: u32 = 0x1a7;
const GFX10_VOP3P_TOP_8: u32 = 0xcc;

impl Encoding {
    /// LLVM does not flag what DPP and SDWA extend, and calls a matrix instruction VOP3, so there
    /// the first word decides.
    pub fn of(opcode: &Opcode, first_word: u32, generation: u8) -> Self {
        let is_long = first_word >> 31 != 0;
        if is_long && opcode.has(Flag::Vop3) && !opcode.has(Flag::Vinterp) {
            let is_packed = match generation {
                9 => first_word >> 23 == GFX9_VOP3P_TOP_9,
                10.. => first_word >> 24 == GFX10_VOP3P_TOP_8,
                _ => false,
            };
            return if is_packed { Self::Vop3p } else { Self::Vop3 };
        }
        for (flag, encoding) in FLAGGED {
            if opcode.has(flag) {
                return encoding;
            }
        }
        if opcode.halves.is_some() {
            return Self::Vopd;
        }
        match first_word >> 25 {
            VOP1_TOP_7 => Self::Vop1,
            VOPC_TOP_7 => Self::Vopc,
            _ if opcode.has(Flag::Vop3p) => Self::Vop3p,
            // gfx1250's tensor loads and stores have no flag for their encoding.
            _ if is_long => Self::Vimage,
            _ => Self::Vop2,
        }
    }

    /// Where the opcode's number is. The tables would be right with any field, since a form keeps the
    /// bits outside it, but with this one a row has the number that the manuals give.
    pub fn opcode_field(self, generation: u8, words: u8) -> Vec<Run> {
        use Encoding::*;
        match (self, generation) {
            (Sop1, _) => vec![run(8, 8, 0)],
            (Sop2, _) => vec![run(23, 7, 0)],
            (Sopk, _) => vec![run(23, 5, 0)],
            (Sopc | Sopp | Vinterp, _) => vec![run(16, 7, 0)],
            (Smem, ..8) => vec![run(22, 5, 0)],
            (Smem, 12..) => vec![run(13, 6, 0)],
            (Vop1, _) => vec![run(9, 8, 0)],
            (Vop2, _) => vec![run(25, 6, 0)],
            (Vopc, _) | (Ds, 8 | 9) => vec![run(17, 8, 0)],
            (Vop3, ..8) => vec![run(17, 9, 0)],
            (Vop3, _) => vec![run(16, 10, 0)],
            (Vop3p, _) => {
                // A scaled matrix instruction starts with two words that load the scales.
                let low = if words == 4 { 80 } else { 16 };
                vec![run(low, if generation < 12 { 7 } else { 8 }, 0)]
            }
            // A pair has the number of its first half in the upper byte.
            (Vopd, _) => vec![run(17, 5, 0), run(22, 4, 8)],
            (Vopd3, _) => vec![run(12, 6, 0), run(18, 6, 8)],
            (Vintrp, _) => vec![run(16, 2, 0)],
            (Ldsdir, _) => vec![run(20, 2, 0)],
            (Mtbuf, ..8) => vec![run(16, 3, 0)],
            (Mtbuf, 10) => vec![run(16, 3, 0), run(53, 1, 3)],
            (Mtbuf, 12..) => vec![run(14, 4, 0)],
            (Mtbuf, _) => vec![run(15, 4, 0)],
            (Mimg, 10) => vec![run(18, 7, 0), run(0, 1, 7)],
            (Mubuf | Flat | Global | Scratch, 12..) | (Vimage | Vsample, _) => vec![run(14, 8, 0)],
            (Mubuf | Mimg, ..10) | (Flat | Global | Scratch, _) => vec![run(18, 7, 0)],
            (Smem | Ds | Mubuf | Mimg, _) => vec![run(18, 8, 0)],
            (Exp, _) => Vec::new(),
        }
    }
}

fn run(low: u8, width: u8, place: u8) -> Run {
    Run { low, width, place }
}

/// The first class that an opcode has a flag of is its own.
const CLASSES: [(&[Flag], Class); 11] = [
    (&[Flag::Sopp], Class::Control),
    (&[Flag::Sop1, Flag::Sop2, Flag::Sopc, Flag::Sopk], Class::Scalar),
    (&[Flag::Smem], Class::ScalarMemory),
    (&[Flag::Mai, Flag::Wmma, Flag::Swmmac], Class::Matrix),
    (&[Flag::Trans], Class::Transcendental),
    (&[Flag::Vintrp, Flag::Vinterp], Class::Interpolation),
    (&[Flag::Ds, Flag::Ldsdir], Class::Lds),
    (&[Flag::Mubuf, Flag::Mtbuf], Class::Buffer),
    (&[Flag::Mimg, Flag::Vimage, Flag::Vsample], Class::Image),
    (&[Flag::Flat], Class::Flat),
    (&[Flag::Exp], Class::Export),
];

impl Class {
    pub fn of(opcode: &Opcode) -> Self {
        for (flags, class) in CLASSES {
            if flags.iter().any(|&flag| opcode.has(flag)) {
                return class;
            }
        }
        Self::Vector
    }
}
