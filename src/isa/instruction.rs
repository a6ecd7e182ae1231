//! One instruction of any GPU.

use std::fmt::{self, Display, Write};

use super::effects::Effects;
use super::gcn::{self, Class, Modifier, Op};
use super::operand::Operand;
use super::terascale::{self, Slot};
use crate::position::Address;

/// The part that an instruction plays in a listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// A word of a TeraScale control-flow program. The clause that it starts, if any, comes next.
    Control,
    /// A TeraScale ALU instruction.
    #[non_exhaustive]
    Alu {
        /// The unit that runs it.
        slot: Slot,
        /// Whether it is the last of those that issue together.
        ends_group: bool,
    },
    /// An instruction of a TeraScale fetch clause.
    Fetch,
    /// An instruction of GCN, CDNA or RDNA.
    Gcn(Class),
    /// A word of their code that is no instruction.
    Unknown,
}

/// One decoded instruction. It displays as assembly, or as `.long` if it is no instruction.
///
/// ```
/// use amdpatch::Instruction;
///
/// let add = Instruction::parse("v_add_f32 v1, 0.5, v2", "gfx900".parse()?, None)?;
/// assert_eq!(add.words().collect::<Vec<_>>(), [0x020204f0]);
/// assert_eq!(add.with_operand(2, "v7")?.to_string(), "v_add_f32_e32 v1, 0.5, v7");
/// assert!(add.operands().next().is_some_and(|result| result.is_written));
/// # Ok::<(), amdpatch::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    address: Address,
    pub(crate) decoded: Decoded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decoded {
    TeraScale(terascale::Inst),
    Gcn(gcn::Inst),
}

impl Instruction {
    pub(crate) fn terascale(address: Address, inst: terascale::Inst) -> Self {
        Self { address, decoded: Decoded::TeraScale(inst) }
    }

    #[inline]
    pub(crate) fn gcn(address: Address, inst: gcn::Inst) -> Self {
        Self { address, decoded: Decoded::Gcn(inst) }
    }

    #[inline]
    pub(crate) fn as_gcn(&self) -> Option<&gcn::Inst> {
        if let Decoded::Gcn(inst) = &self.decoded { Some(inst) } else { None }
    }

    #[inline]
    pub(crate) fn as_terascale(&self) -> Option<terascale::Inst> {
        if let Decoded::TeraScale(inst) = self.decoded { Some(inst) } else { None }
    }

    /// Where the instruction is.
    #[inline]
    pub fn address(&self) -> Address {
        self.address
    }

    /// Its length in bytes. A TeraScale literal belongs to the group, and is not counted.
    #[inline]
    pub fn size(&self) -> usize {
        match &self.decoded {
            Decoded::TeraScale(inst) => size_of_val(inst.encoding()),
            Decoded::Gcn(inst) => inst.size(),
        }
    }

    /// Its encoding as 32-bit words, in file order.
    #[inline(always)]
    pub fn words(&self) -> impl ExactSizeIterator<Item = u32> + use<> {
        let words = match self.decoded {
            Decoded::Gcn(inst) => inst.padded_words(),
            Decoded::TeraScale(inst) => {
                let first = inst.encoding()[0];
                let second = inst.encoding().get(1).copied().unwrap_or(0);
                [first as u32, (first >> 32) as u32, second as u32, (second >> 32) as u32, 0]
            }
        };
        words.into_iter().take(self.size().div_ceil(4))
    }

    /// Its encoding, and then zeros.
    #[inline]
    pub(crate) fn bytes(&self) -> [u8; 20] {
        let mut bytes = [0; 20];
        let (chunks, _) = bytes.as_chunks_mut();
        for (chunk, word) in chunks.iter_mut().zip(self.words()) {
            *chunk = word.to_le_bytes();
        }
        bytes
    }

    /// Its name, or `None` for an opcode that this GPU lacks. No operand is read to find it. A VOPD
    /// pair has both names, joined by ` :: `.
    pub fn mnemonic(&self) -> Option<&'static str> {
        match &self.decoded {
            Decoded::TeraScale(inst) => inst.mnemonic(),
            Decoded::Gcn(inst) => inst.mnemonic(),
        }
    }

    /// What a GCN instruction does, whatever its encoding and its GPU's name for it. It is
    /// [`Op::Vopd`] for a pair, and `None` for a word that is no instruction and on TeraScale.
    ///
    /// ```
    /// use amdpatch::{Instruction, Op};
    ///
    /// let old = Instruction::parse("s_load_dword s0, s[4:5], 0", "gfx900".parse()?, None)?;
    /// let new = Instruction::parse("s_load_b32 s0, s[4:5], 0", "gfx1100".parse()?, None)?;
    /// assert_eq!([old.op(), new.op()], [Some(Op::SLoadDword); 2]);
    /// # Ok::<(), amdpatch::Error>(())
    /// ```
    #[inline]
    pub fn op(&self) -> Option<Op> {
        self.as_gcn()?.op()
    }

    /// The operations of a VOPD pair's two halves.
    pub fn pair_ops(&self) -> Option<[Op; 2]> {
        self.as_gcn()?.pair_ops()
    }

    /// Whether its opcode and all its operands mean something on this GPU.
    pub fn is_valid(&self) -> bool {
        match &self.decoded {
            Decoded::TeraScale(inst) => inst.mnemonic().is_some(),
            Decoded::Gcn(inst) => inst.is_valid(),
        }
    }

    /// The part that it plays in a listing.
    pub fn role(&self) -> Role {
        match self.decoded {
            Decoded::TeraScale(terascale::Inst::Control(_)) => Role::Control,
            Decoded::TeraScale(terascale::Inst::Alu(alu)) => {
                Role::Alu { slot: alu.slot, ends_group: alu.ends_group() }
            }
            Decoded::TeraScale(terascale::Inst::Fetch(_)) => Role::Fetch,
            Decoded::Gcn(inst) => inst.class().map_or(Role::Unknown, Role::Gcn),
        }
    }

    /// Its operands, in the order of the text, and then the implicit ones.
    pub fn operands(&self) -> impl Iterator<Item = Operand> + use<> {
        let gcn = self.as_gcn().copied().into_iter().flat_map(gcn::Inst::operands);
        gcn.chain(self.as_terascale().into_iter().flat_map(terascale::Inst::operands))
    }

    /// What a GCN instruction reads and writes, where control goes next, and the wait counters
    /// that it uses. A word that is no instruction may use every register. `None` on TeraScale.
    pub fn effects(&self) -> Option<Effects> {
        self.as_gcn().map(gcn::Inst::effects)
    }

    /// Its modifiers, in the order of the text. On TeraScale, only an ALU instruction has any.
    ///
    /// ```
    /// use amdpatch::{Instruction, Modifier};
    ///
    /// let text = "global_load_dword v0, v[2:3], off offset:-16 glc";
    /// let load = Instruction::parse(text, "gfx906".parse()?, None)?;
    /// assert!(load.modifiers().eq([Modifier::Offset(-16), Modifier::Glc]));
    /// # Ok::<(), amdpatch::Error>(())
    /// ```
    pub fn modifiers(&self) -> impl Iterator<Item = Modifier> + use<> {
        let gcn = self.as_gcn().copied().into_iter().flat_map(gcn::Inst::modifiers);
        let terascale = self.as_terascale().into_iter().flat_map(terascale::Inst::modifiers);
        gcn.chain(terascale.map(Modifier::TeraScale))
    }

    /// Where a GCN branch goes.
    #[inline(always)]
    pub fn branch_target(&self) -> Option<Address> {
        let distance = self.as_gcn()?.branch_distance()?;
        Some(Address(self.address.get().wrapping_add_signed(distance)))
    }

    /// Appends its text, and returns [`is_valid`](Self::is_valid). For a whole listing, a
    /// [`Printer`](crate::Printer) is faster.
    #[inline]
    pub fn print_into(&self, out: &mut String) -> bool {
        match &self.decoded {
            Decoded::TeraScale(inst) => write!(out, "{inst}").is_ok() && inst.mnemonic().is_some(),
            Decoded::Gcn(inst) => inst.print(out),
        }
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.decoded {
            Decoded::TeraScale(inst) => inst.fmt(f),
            Decoded::Gcn(inst) => f.write_str(&inst.text()),
        }
    }
}
