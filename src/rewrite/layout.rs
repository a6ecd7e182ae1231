//! From a function and its edits back to bytes.
//!
//! Each instruction gets its address from the sizes of those before it, and each branch that was there
//! gets its offset from the address of its label. It assumes that an edit is as long as what it
//! replaces, since addresses that are computed from the program counter are left as they are.

use std::ops::Range;

use crate::error::{Error, ErrorKind, Result};
use crate::graph::{Body, Function};
use crate::isa::gcn::Inst;

/// Some instructions of a function, by their indexes, and the indexes of what replaces them in a list
/// of new ones.
#[derive(Clone, Debug)]
pub(super) struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Function {
    /// Its machine code, laid out and encoded again as a patch does it. That gives the bytes that it was
    /// lifted from.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(encode(&lay_out(&self.body, &[], &[])?))
    }
}

/// The instructions of the function as it will be. `edits` are in order, and refer to `new_insts`.
pub(super) fn lay_out(body: &Body, edits: &[Edit], new_insts: &[Inst]) -> Result<Vec<Inst>> {
    let mut layout = Layout {
        insts: Vec::with_capacity(body.len()),
        size: 0,
        new_offsets: Vec::with_capacity(body.len()),
        branches: Vec::new(),
    };
    let mut next = 0;
    for edit in edits {
        layout.keep(body, next..edit.old.start);
        // A branch to a site lands on the start of its replacement.
        layout.new_offsets.resize(edit.old.end, layout.size);
        for inst in &new_insts[edit.new.clone()] {
            layout.push(inst);
        }
        next = edit.old.end;
    }
    layout.keep(body, next..body.len());
    layout.aim_branches()
}

pub(super) fn encode(insts: &[Inst]) -> Vec<u8> {
    let mut code = Vec::with_capacity(8 * insts.len());
    for inst in insts {
        let end = code.len() + inst.size();
        // Copying a fixed length is quicker.
        code.extend_from_slice(&inst.bytes());
        code.truncate(end);
    }
    code
}

struct Layout {
    insts: Vec<Inst>,
    /// Of `insts`, in bytes.
    size: usize,
    /// Where each old instruction so far, or its replacement, will be.
    new_offsets: Vec<usize>,
    branches: Vec<Branch>,
}

/// A branch to an instruction of the same function.
struct Branch {
    /// Among the new instructions.
    position: usize,
    offset: usize,
    /// The old index of the instruction that it goes to.
    label: usize,
}

impl Layout {
    fn push(&mut self, inst: &Inst) {
        self.insts.push(*inst);
        self.size += inst.size();
    }

    fn keep(&mut self, body: &Body, range: Range<usize>) {
        for index in range {
            if let Some(label) = label_of(body, index) {
                self.branches.push(Branch { position: self.insts.len(), offset: self.size, label });
            }
            self.new_offsets.push(self.size);
            self.push(&body.insts[index]);
        }
    }

    fn aim_branches(mut self) -> Result<Vec<Inst>> {
        for branch in &self.branches {
            let distance = self.new_offsets[branch.label] as i64 - branch.offset as i64;
            let inst = &mut self.insts[branch.position];
            *inst = inst.with_branch_distance(distance).map_err(|error| {
                let message = format!("`{}` cannot reach its label: {error}", inst.text());
                Error::new(ErrorKind::Refused, message).at(branch.offset)
            })?;
        }
        Ok(self.insts)
    }
}

/// The instruction that the one at `index` branches to. The offset of a branch out of the function
/// stays as it is, and so does one that a relocation fills in.
fn label_of(body: &Body, index: usize) -> Option<usize> {
    let distance = body.insts[index].branch_distance()?;
    if body.relocation_of(index).is_some() {
        return None;
    }
    body.index_at(body.address_of(index).offset_by(distance))
}
