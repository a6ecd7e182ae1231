//! One kernel of an object.

use super::Object;
use crate::container::{Function, Resources};
use crate::error::{Error, Result};
use crate::isa::Instructions;
use crate::position::{Address, FileOffset};
use crate::text::Text;

/// One kernel of an [`Object`], or a helper function that kernels call.
#[derive(Clone, Copy, Debug)]
pub struct Kernel<'a> {
    object: &'a Object<'a>,
    pub(crate) function: &'a Function,
}

impl<'a> Kernel<'a> {
    pub(super) fn new(object: &'a Object<'a>, function: &'a Function) -> Self {
        Self { object, function }
    }

    /// Its name as the file has it. It is empty in a bare CAL image, and for code that no symbol covers.
    pub fn name(&self) -> Text<'a> {
        Text::new(&self.object.buffer()[self.function.name.clone()])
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
        Instructions::new(self.code(), self.address(), gpu).map_err(|error| self.locate(error))
    }

    /// Places an error whose offset counts from the first instruction.
    pub(crate) fn locate(&self, error: Error) -> Error {
        self.object.locate(
            error
                .counted_from(self.function.code.start)
                .within(format_args!("kernel `{}`", self.name())),
        )
    }
}
