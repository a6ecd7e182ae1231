//! The modifiers of GCN instructions, and the values that they hold.

mod format;
mod kind;
mod lanes;
mod parse;
mod swizzle;
mod values;

pub use format::{BufferFormat, DataFormat, NumberFormat};
pub use kind::Modifier;
pub use lanes::DppControl;
pub use swizzle::{LaneBit, Swizzle};
pub use values::{
    Dimension, ExportTarget, MatrixFormat, MatrixScale, MatrixScaleFormat, OperandFlags,
    OutputScale, Scope, SdwaSelect, SdwaUnused, TemporalHint,
};

pub(crate) use lanes::{pack_lanes, unpack_lanes};
