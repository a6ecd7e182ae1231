//! The fields of a fetch instruction that its operands depend on.
//!
//! ```text
//! vertex    0 INST   8 RESOURCE_ID   16 SRC_GPR   24 SRC_SEL_X   32 DST_GPR   41 DST_SEL
//! memory    0 INST   8 MEM_OP        16 SRC_GPR   24 SRC_SEL_X   32 DST_GPR   41 DST_SEL
//! texture   0 INST   8 RESOURCE_ID   16 SRC_GPR   32 DST_GPR   41 DST_SEL   79 SAMPLER_ID   84 SRC_SEL
//! GDS       0 INST   8 MEM_OP   11 SRC_GPR   20 SRC_SEL   32 DST_GPR   41 GDS_OP   48 SRC_GPR2   64 DST_SEL
//! ```

use crate::isa::field::{Field, bit, bits};
use crate::isa::terascale::swizzle::GprFields;

pub(super) const RESOURCE_ID: Field = bits(8, 15);
pub(super) const SRC_GPR: GprFields = GprFields { number: bits(16, 22), is_relative: bit(23) };
pub(super) const SRC_SEL_X: Field = bits(24, 25);
pub(super) const DST_GPR: GprFields = GprFields { number: bits(32, 38), is_relative: bit(39) };
pub(super) const DST_SELECTS: Field = bits(41, 52);
pub(super) const LDS_REQ: Field = bit(30);

pub(super) const SEMANTIC_ID: Field = bits(32, 39);
// Cayman has these two where Evergreen has the size of a mega-fetch.
pub(super) const VERTEX_SRC_SEL_Y: Field = bits(26, 27);
pub(super) const STRUCTURED_READ: Field = bits(28, 29);

pub(super) const MEMORY_SRC_SEL_Y: Field = bits(13, 14);
/// How many more GPRs are loaded after the first.
pub(super) const BURST_COUNT: Field = bits(26, 29);

pub(super) const SAMPLER_ID: Field = bits(79, 83);
pub(super) const TEXTURE_SRC_SELECTS: Field = bits(84, 95);

pub(super) const GDS_SRC_GPR: Field = bits(11, 17);
pub(super) const GDS_SRC_REL: Field = bits(18, 19);
/// It has three selects, not four.
pub(super) const GDS_SRC_SELECTS: Field = bits(20, 28);
pub(super) const GDS_DST_REL: Field = bits(39, 40);
pub(super) const GDS_SRC_GPR2: Field = bits(48, 54);
pub(super) const GDS_DST_SELECTS: Field = bits(64, 75);
