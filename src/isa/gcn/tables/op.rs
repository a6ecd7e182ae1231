//! Operations: what an instruction does, apart from how it is encoded and spelled.

/// Something that LLVM's description says of an operation, in at least one of its encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fact {
    /// It may read memory of any kind, LDS included.
    Loads,
    /// It may write memory of any kind, or export.
    Stores,
    /// It reads and writes one place in a single step. A form that returns the old value has a result.
    Atomic,
    /// It is an image instruction that has a sampler.
    Samples,
    /// It loads 16-bit values, each into half of a register. An image load has a modifier for that instead.
    D16Load,
    /// It counts in `vmcnt`, or in one of the counters that later GPUs split from that.
    VmCnt,
    /// It counts in `lgkmcnt`, or in one of the counters that later GPUs split from that.
    LgkmCnt,
    /// It counts in `expcnt` on some GPU. LLVM says so of every buffer and image instruction.
    ExpCnt,
}

impl Fact {
    const fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// Makes the enum, and arrays that are indexed by its variants.
macro_rules! ops {
    ($($(#[$doc:meta])* $variant:ident = $name:literal $(, $fact:ident)*;)*) => {
        /// What a GCN, CDNA or RDNA instruction does.
        ///
        /// An operation is the same `Op` in every encoding, and under every GPU's name for it. For
        /// example, gfx6's `v_add_i32_e32`, gfx8's `v_add_u32_sdwa` and gfx9's `v_add_co_u32_e64` are all
        /// [`Op::VAddCoU32`], while gfx9's `v_add_u32` has no carry and is [`Op::VAddU32`].
        ///
        /// A variant is named as LLVM's compiler names the operation, which is usually its oldest
        /// mnemonic. Its documentation lists each mnemonic with the first GPU that has it.
        ///
        /// ```
        /// use amdpatch::Op;
        ///
        /// assert_eq!(Op::SLoadDwordx2.name(), "s_load_dwordx2");
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $($(#[$doc])* $variant,)*
            // Other crates cannot cast an enum that has such a variant, so the numbers of the others
            // are free to change when an operation is added.
            #[doc(hidden)]
            #[non_exhaustive]
            Reserved,
        }

        pub(super) const OP_COUNT: usize = Op::Reserved as usize + 1;
        static ALL: [Op; OP_COUNT] = [$(Op::$variant,)* Op::Reserved];
        static NAMES: [&str; OP_COUNT] = [$($name,)* ""];
        static FACTS: [u8; OP_COUNT] = [$(0 $(| Fact::$fact.bit())*,)* 0];
    };
}

include!("generated/ops.rs");

impl Op {
    /// The variant's name in the style of a mnemonic, such as `v_add_co_u32`. A GPU may spell it otherwise.
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// The reverse of [`name`](Self::name).
    pub(crate) fn named(name: &str) -> Option<Self> {
        let index = NAMES[..Op::Reserved as usize].binary_search(&name).ok()?;
        Some(ALL[index])
    }

    #[inline]
    pub(crate) fn has(self, fact: Fact) -> bool {
        FACTS[self as usize] & fact.bit() != 0
    }

    /// The reverse of `op as u16`.
    #[inline]
    pub(super) fn from_index(index: u16) -> Self {
        ALL[usize::from(index)]
    }
}
