//! One kernel of an object.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Object;
use super::relocation::CodeRelocation;
use crate::container::{self, Descriptor, DescriptorWord, Function, KernelMetadata, Resources};
use crate::error::{Error, Result};
use crate::isa::Instructions;
use crate::isa::gcn::Machine;
use crate::position::{Address, FileOffset};
use crate::target::{Trait, WaveSize};
use crate::text::Text;

/// One kernel of an [`Object`], or a helper function that kernels call.
#[derive(Clone, Copy, Debug)]
pub struct Kernel<'a> {
    pub(crate) object: &'a Object<'a>,
    pub(crate) function: &'a Function,
}

impl<'a> Kernel<'a> {
    pub(super) fn new(object: &'a Object<'a>, function: &'a Function) -> Self {
        Self { object, function }
    }

    /// Its name as the file has it. It is empty in a bare CAL image, and for code that no symbol covers.
    pub fn name(&self) -> Text<'a> {
        self.object.text_at(&self.function.name)
    }

    /// Whether it is a helper function, which cannot be launched and has no resources of its own.
    pub fn is_helper(&self) -> bool {
        self.function.is_helper
    }

    /// Its machine code, without any header.
    pub fn code(&self) -> &'a [u8] {
        &self.object.buffer()[self.function.code.clone()]
    }

    /// The address of its first instruction.
    pub fn address(&self) -> Address {
        Address(self.function.address)
    }

    /// The file offset of its first instruction, or `None` inside compressed data.
    pub fn offset(&self) -> Option<FileOffset> {
        self.object.file_offset(self.function.code.start)
    }

    /// The registers and memory that it asks for.
    pub fn resources(&self) -> Result<Resources> {
        self.object
            .layout()?
            .resources(self.function, self.object.buffer())
            .map_err(|error| self.object.locate(error))
    }

    /// Its instructions, in the order of a listing.
    pub fn instructions(&self) -> Result<Instructions<'a>> {
        let gpu = self.object.known_target()?.gpu();
        let instructions = Instructions::new(self.code(), gpu, self.wave_size()?)
            .map_err(|error| self.locate(error))?;
        Ok(instructions.starting_at(self.address()))
    }

    /// Its instructions as `llvm-objdump-22 -d` reads them, for comparing with that. It takes
    /// gfx12's halves of registers for data or for wrong registers, and forgets gfx1250's banks at
    /// labels, branches and data; otherwise they are [`instructions`](Self::instructions).
    pub fn instructions_like_objdump(&self) -> Result<Instructions<'a>> {
        let instructions = self.instructions()?;
        let labels = self.offsets_among(&self.object.layout()?.labels);
        Ok(instructions.like_objdump(labels))
    }

    /// Those of some sorted offsets in the buffer that lie in its code, counted from its start.
    fn offsets_among<'s>(
        &self,
        all: &'s [usize],
    ) -> impl DoubleEndedIterator<Item = usize> + use<'s> {
        let Range { start, end } = self.function.code;
        let first = all.partition_point(|&offset| offset < start);
        let after_last = all.partition_point(|&offset| offset < end);
        all[first..after_last].iter().map(move |offset| offset - start)
    }

    /// What the metadata says of it.
    pub(crate) fn described(&self) -> Result<Option<&'a KernelMetadata>> {
        let described = self.object.layout()?.described(self.function, self.object.buffer());
        described.map_err(|error| self.object.locate(error))
    }

    /// The largest work-group that the metadata lets it be launched with.
    pub(crate) fn allowed_work_group(&self) -> Option<u32> {
        let metadata = self.described().ok()??;
        metadata.required_work_group.or(metadata.resources.largest_work_group)
    }

    pub(crate) fn descriptor(&self) -> Option<Descriptor> {
        self.function.descriptor.map(|start| Descriptor::at(self.object.buffer(), start))
    }

    /// The words of its descriptor that say how it starts.
    pub(crate) fn descriptor_words(&self) -> BTreeMap<DescriptorWord, u32> {
        let Some(start) = self.function.descriptor else { return BTreeMap::new() };
        container::descriptor_words(self.object.buffer(), start, self.object.code_object_version())
    }

    /// `None` unless it is GCN code that this release decodes.
    pub(crate) fn machine(&self) -> Result<Option<Machine>> {
        Ok(Machine::of(self.object.known_target()?.gpu(), self.wave_size()?))
    }

    /// The relocations of its code, in address order.
    pub(crate) fn relocations(&self) -> Result<Vec<CodeRelocation>> {
        let code = &self.function.code;
        let buffer = self.object.buffer();
        let fields = self.object.layout()?.relocations.within(code, buffer, &self.object.limits());
        let mut relocations = Vec::new();
        for field in fields.map_err(|error| self.object.locate(error))? {
            let address = self.address().plus(field.offset - code.start);
            relocations.push(CodeRelocation::new(field, address, buffer));
        }
        Ok(relocations)
    }

    /// Where it can be entered other than at its start: at a global label, and where firmware that
    /// preloads arguments starts it.
    pub(crate) fn other_entries(&self) -> Vec<Address> {
        let mut entries = Vec::new();
        // The layout was read when this kernel was found in it.
        if let Ok(layout) = self.object.layout() {
            for offset in self.offsets_among(&layout.global_labels) {
                entries.push(self.address().plus(offset));
            }
        }
        if self.has_preloaded_entry() {
            entries.push(self.address().plus(Descriptor::PRELOADED_ENTRY));
        }
        entries
    }

    /// gfx1250's firmware always preloads, so its kernels have one entry.
    pub(crate) fn has_preloaded_entry(&self) -> bool {
        let Some(target) = self.object.target() else { return false };
        target.gpu().has(Trait::UnifiedVgprs)
            && self.descriptor().is_some_and(|descriptor| descriptor.preloads_arguments())
    }

    /// A helper runs in the wave size of the kernels that call it.
    pub(crate) fn wave_size(&self) -> Result<Option<WaveSize>> {
        let mut kernel = *self;
        if self.is_helper() {
            let Some(first) = self.object.layout()?.first_kernel() else { return Ok(None) };
            kernel = Self::new(self.object, first);
        }
        let mut lanes = kernel.function.resources.wave_size;
        if lanes.is_none() {
            // Only PAL keeps it nowhere but in the metadata.
            lanes = kernel.resources()?.wave_size;
        }
        Ok(lanes.and_then(WaveSize::of))
    }

    /// Places an error whose offset counts from the first instruction.
    pub(crate) fn locate(&self, error: Error) -> Error {
        let error = error.counted_from(self.function.code.start);
        self.object.locate(error.within(format_args!("kernel `{}`", self.name())))
    }
}
