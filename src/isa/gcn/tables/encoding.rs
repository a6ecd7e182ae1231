//! The layouts of instructions, by the names that AMD's manuals give them.

/// The layout of an instruction's first words. An [`Extension`] may follow a vector one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    /// Scalar memory, which gfx6 and gfx7 call SMRD.
    Smem,
    Vop1,
    Vop2,
    Vopc,
    /// The long form of VOP1, VOP2 and VOPC too.
    Vop3,
    /// Packed and matrix arithmetic.
    Vop3p,
    /// A pair of operations.
    Vopd,
    /// gfx1250's long form of a pair.
    Vopd3,
    /// Interpolation before gfx11.
    Vintrp,
    /// Interpolation from gfx11 on.
    Vinterp,
    Ldsdir,
    Ds,
    Mubuf,
    Mtbuf,
    /// Images before gfx12.
    Mimg,
    /// gfx12's images without a sampler, and gfx1250's tensor loads and stores.
    Vimage,
    Vsample,
    /// An address that may be in global memory, scratch or LDS.
    Flat,
    Global,
    Scratch,
    Exp,
}

/// A further word of a vector instruction, which says where its sources come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extension {
    /// From a byte or a half of a register.
    Sdwa,
    /// From another lane, by one of some patterns.
    Dpp16,
    /// From any lane in each group of eight.
    Dpp8,
}
