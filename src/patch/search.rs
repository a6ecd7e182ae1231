//! Finding a pattern, without changing anything.

use std::ops::Range;

use crate::error::Result;
use crate::isa::Instruction;
use crate::isa::gcn::{Finder, Machine, Walk};
use crate::position::Address;
use crate::program::{Kernel, Object};
use crate::rule::Pattern;
use crate::selection::Selection;

/// The matches in one kernel or helper.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Matches<'a> {
    /// Where they are.
    pub kernel: Kernel<'a>,
    /// The address of each one's first instruction, in the order of a listing. No two overlap.
    pub addresses: Vec<Address>,
}

impl Pattern {
    /// How many instructions a match has.
    pub fn instructions(&self) -> usize {
        self.lines.len()
    }

    /// The selected functions of an object that have a match.
    ///
    /// ```
    /// # let bytes = std::fs::read("fixtures/hip/libtwo.so")?;
    /// let pattern: amdpatch::Pattern = "v_alignbit_b32".parse()?;
    /// let counts = amdpatch::Program::parse(&bytes)?.map_objects(|object| {
    ///     Ok(pattern.search(object, &amdpatch::Selection::all())?.len())
    /// })?;
    /// assert_eq!(counts, [1; 8]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn search<'a>(
        &self,
        object: &'a Object<'_>,
        selection: &Selection,
    ) -> Result<Vec<Matches<'a>>> {
        let mut all = Vec::new();
        let mut finders = [None, None];
        for kernel in object.select(selection)? {
            let addresses = match kernel.machine()? {
                Some(machine) => {
                    let offsets = finders[machine.wave as usize]
                        .get_or_insert_with(|| Finder::new(&self.lines[0].gcn, machine))
                        .find(kernel.code());
                    self.confirm(kernel, machine, offsets)
                }
                None => kernel
                    .instructions()?
                    .filter(|instruction| self.matches(&[*instruction]).is_some())
                    .map(|instruction| instruction.address())
                    .collect(),
            };
            all.extend((!addresses.is_empty()).then_some(Matches { kernel, addresses }));
        }
        Ok(all)
    }

    /// Those of `offsets`, where the first line's opcode is, at which all of the pattern is.
    fn confirm(
        &self,
        kernel: Kernel<'_>,
        machine: Machine,
        mut offsets: Vec<usize>,
    ) -> Vec<Address> {
        let mut taken: Range<usize> = 0..0;
        if !self.is_one_mnemonic() {
            offsets.retain(|&start| {
                let words = Walk::new(&kernel.code()[start..], machine).take(self.lines.len());
                let instructions: Vec<_> =
                    words.map(|(_, word)| Instruction::gcn(Address::default(), word)).collect();
                let is_match = !taken.contains(&start) && self.matches(&instructions).is_some();
                if is_match {
                    taken =
                        start..start + instructions.iter().map(Instruction::size).sum::<usize>();
                }
                is_match
            });
        }
        offsets.into_iter().map(|offset| kernel.address().plus(offset)).collect()
    }
}
