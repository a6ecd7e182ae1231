//! Each thing that a GPU forbids.

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Forbidden {
    #[error("this GPU has no xnack_mask")]
    XnackMask,
    #[error("this GPU has no lds_direct")]
    LdsDirect,
    #[error("on this GPU, these vector registers must start at an even number")]
    OddVectors,
    #[error("this GPU has no global data share")]
    Gds,
    #[error("on this GPU, the source must be a vector register or an inline constant")]
    ScalarToAccumulator,
    #[error("on this GPU, the accumulator cannot be a constant")]
    ConstantAccumulator,
    #[error("on this GPU, the second source of a DPP instruction must be a vector register")]
    ScalarInDpp,
    #[error("before gfx9, a flat instruction has no offset")]
    FlatOffset,
    #[error("a flat instruction's offset must be from 0 to 4095, or on gfx10 to 2047")]
    FlatOffsetRange,
    #[error("a buffer's offset cannot be negative")]
    NegativeBufferOffset,
    #[error("`nv` and `scale_offset` came with gfx1250")]
    Gfx1250Modifier,
    #[error("an atomic gives back a value only with th:TH_ATOMIC_RETURN")]
    ResultWithoutHint,
    #[error("on this GPU, a dot product takes no op_sel")]
    OpSelInDotProduct,
    #[error("the accumulator must be the destination, or lie apart from it")]
    PartlySharedAccumulator,
    #[error("a mask of lanes cannot be in a vector register")]
    VectorLaneMask,
    #[error("on this GPU, the register must be `null`")]
    RegisterInWait,
    #[error("this GPU has no such export target or parameter")]
    InvalidTarget,
    #[error("attributes end at attr32")]
    HighAttribute,
    #[error("an indexing mode has four bits")]
    WideIndexingMode,
    #[error("this `th` is reserved, or does not go with this scope")]
    ReservedHint,
    #[error("`scale_offset` needs a register that is an index from a base address")]
    NothingToScale,
    #[error("on this GPU, op_sel and op_sel_hi must be 0 for a scalar register")]
    HalfOfScalarPair,
    #[error("the source must be a vector register")]
    IndexedScalar,
    #[error("a destination that is added to needs dst_sel:DWORD")]
    PartialAccumulator,
    #[error("before gfx8, there are no 16-bit inline constants")]
    NarrowInlineConstant,
    #[error("this format of a matrix is reserved")]
    ReservedMatrixFormat,

    #[error("this instruction cannot read lds_direct")]
    LdsDirectInOperation,
    #[error("only the first source can be lds_direct")]
    LdsDirectAfterFirst,
    #[error("this register cannot be written")]
    WritesReadOnly,
    #[error("this operand must be a vector register")]
    NotVector,
    #[error("this operand must be a register that can be written too")]
    ReadOnlySource,
    #[error("a descriptor cannot be `null`")]
    NullDescriptor,
    #[error("a scratch address cannot be exec_hi")]
    ExecHiAsAddress,
    #[error("a barrier is named by m0 or by a constant")]
    BarrierInRegister,

    #[error("an atomic's dmask must be 0x1, 0x3 or 0xf")]
    AtomicDmask,
    #[error("a gather's dmask must have exactly one bit set")]
    GatherDmask,
    #[error("dim must be one of the MSAA kinds")]
    NotMultisampled,
    #[error("the number of data registers does not agree with dmask, d16 and tfe")]
    DataCount,
    #[error("the number of address registers does not agree with dim and a16")]
    AddressCount,

    #[error("the two halves must write different registers")]
    SharedDestination,
    #[error("the two halves' sources must be in different register banks")]
    SharedBank,
}
