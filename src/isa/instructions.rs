//! The walk over a function's instructions, on any GPU.

use std::iter::Peekable;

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
    TeraScale(Box<Peekable<terascale::Walk<'a>>>),
    Gcn(gcn::Walk<'a>),
}

impl<'a> Instructions<'a> {
    /// Decodes code that is in no file, from address 0. With no wave size, it is read in the one
    /// that compilers choose.
    pub fn new(code: &'a [u8], gpu: Gpu, wave: Option<WaveSize>) -> Result<Self> {
        let walk = match (Machine::of(gpu, wave), Dialect::of(gpu)) {
            (Some(machine), _) => Walk::Gcn(gcn::Walk::new(code, machine)),
            (_, Some(dialect)) => {
                Walk::TeraScale(Box::new(terascale::Walk::new(code, dialect)?.peekable()))
            }
            _ => {
                let message = format!("this release does not decode the instructions of {gpu}");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        };
        Ok(Self { start: Address(0), walk })
    }

    /// The next instruction, if it starts less than `end` bytes into the function.
    pub fn next_before(&mut self, end: usize) -> Option<Instruction> {
        if self.next_offset()? < end { self.next() } else { None }
    }

    /// Goes past the instructions that start less than `offset` bytes into the function, and says whether the next
    /// one starts just there. On most GPUs it reads only the few words before that place.
    ///
    /// ```
    /// // `s_mov_b32 s0, 0x12345678` and `s_endpgm`
    /// let code = [0xff, 0, 0x80, 0xbe, 0x78, 0x56, 0x34, 0x12, 0, 0, 0x81, 0xbf];
    /// let mut instructions = amdpatch::Instructions::new(&code, "gfx906".parse()?, None)?;
    /// assert!(!instructions.skip_to(4));
    /// assert!(instructions.skip_to(8));
    /// # Ok::<(), amdpatch::Error>(())
    /// ```
    pub fn skip_to(&mut self, offset: usize) -> bool {
        match &mut self.walk {
            Walk::TeraScale(_) => while self.next_before(offset).is_some() {},
            Walk::Gcn(walk) => walk.skip_to(offset),
        }
        self.next_offset() == Some(offset)
    }

    /// The address of its function.
    pub(crate) fn start(&self) -> Address {
        self.start
    }

    /// The branches of its whole function, and the jumps and calls through registers.
    pub(crate) fn branches(&self) -> Vec<gcn::Branch> {
        match &self.walk {
            Walk::TeraScale(_) => Vec::new(),
            Walk::Gcn(walk) => walk.branches(),
        }
    }

    #[inline]
    fn next_offset(&mut self) -> Option<usize> {
        match &mut self.walk {
            Walk::TeraScale(walk) => walk.peek().map(|&(offset, _)| offset),
            Walk::Gcn(walk) => walk.next_offset(),
        }
    }

    pub(crate) fn as_gcn(&mut self) -> Option<&mut gcn::Walk<'a>> {
        match &mut self.walk {
            Walk::TeraScale(_) => None,
            Walk::Gcn(walk) => Some(walk),
        }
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
