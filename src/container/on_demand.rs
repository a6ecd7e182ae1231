//! The tables of an object that are read only when they are first needed, and then kept.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use super::bytes::region::Region;
use super::elf::{Elf, RelocatedField};
use super::hsa::{contents, metadata};
use super::layout::{Function, KernelMetadata, Layout, ObjectSpan, Relocations, Resources};
use crate::error::Result;
use crate::limits::Limits;
use crate::target::Target;

/// The value of `cell`, which `read` gives the first time. A failure is not kept.
fn get_or_read<T>(cell: &OnceLock<T>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = read()?;
    Ok(cell.get_or_init(|| value))
}

impl ObjectSpan {
    /// `around` is any region that holds the object.
    pub(super) fn layout(&self, around: Region<'_>, limits: &Limits) -> Result<&Layout> {
        get_or_read(&self.layout, || {
            contents::read_layout(
                around.at(self.range.clone()),
                self.target.map(Target::gpu),
                limits,
            )
        })
    }

    pub fn layout_in(&self, buffer: &[u8], limits: &Limits) -> Result<&Layout> {
        self.layout(Region::whole(buffer), limits)
    }
}

impl Relocations {
    /// The relocated fields in a range of `buffer`, in order. The first call that finds any reads the
    /// symbols of them all.
    pub fn within(
        &self,
        code: &Range<usize>,
        buffer: &[u8],
        limits: &Limits,
    ) -> Result<&[RelocatedField]> {
        let first = self.offsets.partition_point(|&offset| offset < code.start);
        let end = self.offsets.partition_point(|&offset| offset < code.end);
        if first == end {
            return Ok(&[]);
        }
        let fields = get_or_read(&self.fields, || {
            Elf::parse(Region::of(buffer, self.elf.clone()), limits)?.code_relocations()
        })?;
        Ok(&fields[first..end])
    }
}

impl Layout {
    /// What the metadata says of a kernel.
    pub fn described(&self, function: &Function, buffer: &[u8]) -> Result<Option<&KernelMetadata>> {
        if function.is_helper {
            return Ok(None);
        }
        let by_name = get_or_read(&self.described, || self.read_metadata(buffer))?;
        Ok(by_name.get(&buffer[function.name.clone()]))
    }

    fn read_metadata(&self, buffer: &[u8]) -> Result<HashMap<Box<[u8]>, KernelMetadata>> {
        let mut by_name = HashMap::new();
        for note in &self.metadata {
            for kernel in metadata::kernels(Region::of(buffer, note.clone()), self.gpu)? {
                by_name.insert(kernel.name.clone(), kernel);
            }
        }
        Ok(by_name)
    }

    /// The metadata has exact register counts, where a descriptor has only blocks. For the rest the
    /// descriptor comes first, since it is what the GPU reads.
    pub fn resources(&self, function: &Function, buffer: &[u8]) -> Result<Resources> {
        let own = function.resources;
        let Some(KernelMetadata { resources: exact, .. }) = self.described(function, buffer)?
        else {
            return Ok(own);
        };
        Ok(Resources {
            vgprs: exact.vgprs.or(own.vgprs),
            sgprs: exact.sgprs.or(own.sgprs),
            agprs: exact.agprs,
            largest_work_group: exact.largest_work_group,
            lds_bytes: own.lds_bytes.or(exact.lds_bytes),
            scratch_bytes: own.scratch_bytes.or(exact.scratch_bytes),
            wave_size: own.wave_size.or(exact.wave_size),
            ..own
        })
    }
}
