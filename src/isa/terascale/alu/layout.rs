//! The fields of an ALU word. The lower half is the same in all three forms.
//!
//! ```text
//! all   0 SRC0   13 SRC1   26 INDEX_MODE   29 PRED_SEL   31 LAST
//! OP2   32 ABS, UPDATE, WRITE_MASK, OMOD   39 OP2_INST   50 BANK_SWIZZLE   53 DST   63 CLAMP
//! OP3   32 SRC2                            45 OP3_INST   50 BANK_SWIZZLE   53 DST   63 CLAMP
//! LDS   32 SRC2                            45 0x11       50 BANK_SWIZZLE   53 LDS_OP
//! ```

use crate::isa::field::{Field, bit, bits};

pub(super) const MOST_SOURCES: usize = 3;
pub(super) const SOURCES: [Field; MOST_SOURCES] = [bits(0, 12), bits(13, 25), bits(32, 44)];

// These count from the start of a source.
pub(super) const SRC_SEL: Field = bits(0, 8);
pub(super) const SRC_REL: Field = bit(9);
pub(super) const SRC_CHAN: Field = bits(10, 11);
pub(super) const SRC_NEG: Field = bit(12);
/// SEL, REL and CHAN together, which say what is read.
pub(super) const SRC_PLACE: Field = bits(0, 11);
/// The SEL of a source that is one of the group's literals. Its CHAN says which.
pub(super) const SEL_LITERAL: u32 = 253;

pub(super) const INDEX_MODE: Field = bits(26, 28);
pub(super) const PRED_SEL: Field = bits(29, 30);
pub(super) const LAST: Field = bit(31);

pub(super) const SRC_ABS: [Field; 2] = [bit(32), bit(33)];
pub(super) const UPDATE_EXEC_MASK: Field = bit(34);
pub(super) const UPDATE_PRED: Field = bit(35);
pub(super) const WRITE_MASK: Field = bit(36);
pub(super) const OMOD: Field = bits(37, 38);

pub(super) const OP2_INST: Field = bits(39, 49);
pub(super) const OP3_INST: Field = bits(45, 49);
/// These bits are all zero in the OP2 form, and in no other.
pub(super) const OP3_MARK: Field = bits(47, 49);
/// The `OP3_INST` of every LDS instruction.
pub(super) const LDS_IDX_OP: u32 = 0x11;
pub(super) const LDS_OP: Field = bits(53, 58);
/// An LDS instruction scatters its offset over the bits that it has no other use for, lowest first.
pub(super) const IDX_OFFSET: [Field; 6] = [bit(59), bit(44), bit(60), bit(63), bit(12), bit(25)];

pub(super) const BANK_SWIZZLE: Field = bits(50, 52);
pub(super) const DST_GPR: Field = bits(53, 59);
pub(super) const DST_REL: Field = bit(60);
pub(super) const DST_CHAN: Field = bits(61, 62);
pub(super) const CLAMP: Field = bit(63);
