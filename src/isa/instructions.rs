//! The walk over a function's instructions, on any GPU.

use super::gcn::{self, Machine};
use super::instruction::Instruction;
use super::terascale::{self, Dialect};
use crate::error::{Error, ErrorKind, Result};
use crate::position::Address;
use crate::target::{Gpu, WaveSize};

/// The instructions of one function, in the order of a listing.
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    start: Address,
    walk: Walk<'a>,
}

#[derive(Clone, Debug)]
enum Walk<'a> {
    TeraScale(Box<terascale::Walk<'a>>),
    Gcn(gcn::Walk<'a>),
}

impl<'a> Instructions<'a> {
    /// Decodes code that is in no file, from address 0. With no wave size, it is read in the one
    /// that compilers choose.
    pub fn new(code: &'a [u8], gpu: Gpu, wave: Option<WaveSize>) -> Result<Self> {
        let walk = match (Machine::of(gpu, wave), Dialect::of(gpu)) {
            (Some(machine), _) => Walk::Gcn(gcn::Walk::new(code, machine)),
            (_, Some(dialect)) => Walk::TeraScale(Box::new(terascale::Walk::new(code, dialect)?)),
            _ => {
                let message = format!("this release does not decode the instructions of {gpu}");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        };
        Ok(Self { start: Address(0), walk })
    }

    pub(crate) fn like_objdump(mut self, labels: impl DoubleEndedIterator<Item = usize>) -> Self {
        if let Walk::Gcn(walk) = &mut self.walk {
            walk.like_objdump(labels);
        }
        self
    }

    pub(crate) fn starting_at(self, start: Address) -> Self {
        Self { start, ..self }
    }
}

impl Iterator for Instructions<'_> {
    type Item = Instruction;

    #[inline]
    fn next(&mut self) -> Option<Instruction> {
        match &mut self.walk {
            Walk::TeraScale(walk) => walk
                .next()
                .map(|(offset, inst)| Instruction::terascale(self.start.plus(offset), inst)),
            Walk::Gcn(walk) => {
                walk.next().map(|(offset, inst)| Instruction::gcn(self.start.plus(offset), inst))
            }
        }
    }

    /// A loop for each instruction set, so that `for_each` keeps an instruction in registers.
    #[inline(always)]
    fn fold<B, F: FnMut(B, Instruction) -> B>(self, mut value: B, mut step: F) -> B {
        match self.walk {
            Walk::TeraScale(walk) => {
                for (offset, inst) in walk {
                    value = step(value, Instruction::terascale(self.start.plus(offset), inst));
                }
            }
            Walk::Gcn(walk) => {
                for (offset, inst) in walk {
                    value = step(value, Instruction::gcn(self.start.plus(offset), inst));
                }
            }
        }
        value
    }
}
