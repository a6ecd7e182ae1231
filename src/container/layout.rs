//! What every format's reader returns. All ranges are offsets in the outermost buffer.

#[cfg(feature = "metadata")]
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::code_object;
use super::region::Region;
use crate::error::Result;
use crate::limits::Limits;
use crate::target::Target;

/// Where one code object lies, and what it is for.
#[derive(Clone, Debug)]
pub(crate) struct ObjectSpan {
    pub range: Range<usize>,
    pub target: Option<Target>,
    /// The version of an HSA code object.
    pub version: Option<u8>,
    /// Its index and id in a bundle.
    pub entry: Option<(usize, Range<usize>)>,
    pub(super) layout: Arc<OnceLock<Layout>>,
}

impl ObjectSpan {
    pub(super) fn read(range: Range<usize>, target: Option<Target>, layout: Layout) -> Self {
        Self { range, target, version: None, entry: None, layout: Arc::new(layout.into()) }
    }

    /// Only an AMDGPU ELF file is left unread at first, since a library may have thousands.
    pub(super) fn layout(&self, around: Region<'_>, limits: &Limits) -> Result<&Layout> {
        try_once(&self.layout, || {
            code_object::layout(around.at(self.range.clone()), self.target.map(Target::gpu), limits)
        })
    }

    pub fn layout_in(&self, buffer: &[u8], limits: &Limits) -> Result<&Layout> {
        self.layout(Region::whole(buffer), limits)
    }
}

fn try_once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

/// The contents of one code object.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// In file order. Two either have the same code, or share no byte of it.
    pub functions: Vec<Function>,
    /// The offset of each field of code that a relocation fills in, in order.
    pub relocated: Vec<usize>,
    /// The offset of each symbol in code that is no function, in order.
    pub labels: Vec<usize>,
    pub(super) first_kernel: Option<usize>,
    /// The text that names the driver or compiler.
    pub producer: Option<Range<usize>>,
    /// The MessagePack notes.
    pub metadata: Vec<Range<usize>>,
    #[cfg(feature = "metadata")]
    pub(super) described: OnceLock<HashMap<Box<[u8]>, Resources>>,
}

impl Layout {
    pub(super) fn new(functions: Vec<Function>, producer: Option<Range<usize>>) -> Self {
        Self {
            first_kernel: functions.iter().position(|function| !function.is_helper),
            functions,
            producer,
            ..Self::default()
        }
    }

    pub fn first_kernel(&self) -> Option<&Function> {
        self.functions.get(self.first_kernel?)
    }

    /// The metadata has exact register counts, where a descriptor has only blocks. For the rest the
    /// descriptor comes first, since it is what the GPU reads.
    #[cfg(feature = "metadata")]
    pub fn resources(&self, function: &Function, buffer: &[u8]) -> Result<Resources> {
        let own = function.resources;
        if function.is_helper {
            return Ok(own);
        }
        let described = try_once(&self.described, || {
            let each = self
                .metadata
                .iter()
                .map(|note| super::metadata::resources(Region::of(buffer, note.clone())));
            Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        })?;
        Ok(described.get(&buffer[function.name.clone()]).map_or(own, |exact| Resources {
            vgprs: exact.vgprs.or(own.vgprs),
            sgprs: exact.sgprs.or(own.sgprs),
            agprs: exact.agprs,
            largest_work_group: exact.largest_work_group,
            lds_bytes: own.lds_bytes.or(exact.lds_bytes),
            scratch_bytes: own.scratch_bytes.or(exact.scratch_bytes),
            wave_size: own.wave_size.or(exact.wave_size),
            ..own
        }))
    }

    #[cfg(not(feature = "metadata"))]
    pub fn resources(&self, function: &Function, _buffer: &[u8]) -> Result<Resources> {
        Ok(function.resources)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub name: Range<usize>,
    pub code: Range<usize>,
    pub address: u64,
    pub is_helper: bool,
    /// The offset of its descriptor, or of the older header that has the same fields.
    pub descriptor: Option<usize>,
    pub resources: Resources,
}

impl Function {
    pub fn kernel(
        name: Range<usize>,
        code: Range<usize>,
        address: u64,
        resources: Resources,
    ) -> Self {
        Self { name, code, address, is_helper: false, descriptor: None, resources }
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
    /// Accumulation registers, on CDNA.
    pub agprs: Option<u32>,
    /// Bytes of local memory for each work-group.
    pub lds_bytes: Option<u32>,
    /// Bytes of private memory for each work-item.
    pub scratch_bytes: Option<u32>,
    /// The most work-items that a work-group may have.
    pub largest_work_group: Option<u32>,
    /// Work-items in a wave.
    pub wave_size: Option<u32>,
}
