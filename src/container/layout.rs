//! What every format's reader returns. All ranges are offsets in the outermost buffer.

use std::ops::Range;
use std::sync::Arc;

use crate::target::Target;

/// Where one code object lies, and what it is for.
#[derive(Clone, Debug)]
pub(crate) struct ObjectSpan {
    pub range: Range<usize>,
    pub target: Option<Target>,
    pub layout: Arc<Layout>,
}

impl ObjectSpan {
    pub fn read(range: Range<usize>, target: Option<Target>, layout: Layout) -> Self {
        Self { range, target, layout: Arc::new(layout) }
    }
}

/// The contents of one code object.
#[derive(Debug)]
pub(crate) struct Layout {
    /// In file order. Two either have the same code, or share no byte of it.
    pub functions: Vec<Function>,
    /// The text that names the driver or compiler.
    pub producer: Option<Range<usize>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub name: Range<usize>,
    pub code: Range<usize>,
    pub address: u64,
    pub is_helper: bool,
    pub resources: Resources,
}

impl Function {
    pub fn kernel(
        name: Range<usize>,
        code: Range<usize>,
        address: u64,
        resources: Resources,
    ) -> Self {
        Self { name, code, address, is_helper: false, resources }
    }
}

/// What a kernel asks of the GPU. A field is `None` where the file does not say, or the GPU has no
/// such thing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// TeraScale's four-channel registers.
    pub gprs: Option<u32>,
    /// Entries of TeraScale's control-flow stack.
    pub stack_entries: Option<u32>,
    /// Vector registers.
    pub vgprs: Option<u32>,
    /// Scalar registers.
    pub sgprs: Option<u32>,
    /// Bytes of local memory for each work-group.
    pub lds_bytes: Option<u32>,
    /// Bytes of private memory for each work-item.
    pub scratch_bytes: Option<u32>,
    /// Work-items in a wave.
    pub wave_size: Option<u32>,
}
