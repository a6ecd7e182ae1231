//! Finding a pattern, without changing anything.

use crate::analysis::LazyLiveness;
use crate::error::Result;
use crate::graph::Function;
use crate::isa::gcn::{Finder, Machine, Walk};
use crate::isa::{Instruction, Register};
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
        let mut finder_by_wave = [None, None];
        for kernel in object.select(selection)? {
            let addresses = match kernel.machine()? {
                Some(machine) => {
                    let finder = finder_by_wave[machine.wave as usize]
                        .get_or_insert_with(|| Finder::new(&self.lines[0].gcn, machine));
                    self.search_gcn(kernel, machine, finder)?
                }
                None => self.search_terascale(kernel)?,
            };
            if !addresses.is_empty() {
                all.push(Matches { kernel, addresses });
            }
        }
        Ok(all)
    }

    /// A pattern for TeraScale has one instruction.
    fn search_terascale(&self, kernel: Kernel<'_>) -> Result<Vec<Address>> {
        let mut addresses = Vec::new();
        for instruction in kernel.instructions()? {
            if self.matches(&[instruction]).is_some() {
                addresses.push(instruction.address());
            }
        }
        Ok(addresses)
    }

    /// `finder` finds the opcodes of the pattern's first line.
    fn search_gcn(
        &self,
        kernel: Kernel<'_>,
        machine: Machine,
        finder: &Finder,
    ) -> Result<Vec<Address>> {
        let candidates = finder.find(kernel.code());
        if self.is_one_mnemonic() {
            return Ok(candidates
                .into_iter()
                .map(|offset| kernel.address().plus(offset))
                .collect());
        }
        let mut function = None;
        if self.needs_liveness() && !candidates.is_empty() {
            function = Some(Function::lift(kernel)?);
        }
        let liveness = function.as_ref().map(LazyLiveness::of);

        let mut addresses = Vec::new();
        let mut end_of_last_match = 0;
        for start in candidates {
            if start < end_of_last_match {
                continue;
            }
            let address = kernel.address().plus(start);
            let Some((size, dead)) = self.match_at(&kernel.code()[start..], machine) else {
                continue;
            };
            if let Some(liveness) = &liveness
                && !self.are_dead_after(liveness, address, &dead)
            {
                continue;
            }
            addresses.push(address);
            end_of_last_match = start + size;
        }
        Ok(addresses)
    }

    /// If the pattern is at the start of `code`, how many bytes match, and which registers must be dead.
    fn match_at(&self, code: &[u8], machine: Machine) -> Option<(usize, Vec<Register>)> {
        let mut instructions = Vec::new();
        for (_, inst) in Walk::new(code, machine).take(self.lines.len()) {
            instructions.push(Instruction::gcn(Address::default(), inst));
        }
        let bindings = self.matches(&instructions)?;
        Some((instructions.iter().map(Instruction::size).sum(), self.dead_registers(&bindings)))
    }

    fn are_dead_after(
        &self,
        liveness: &LazyLiveness<'_>,
        address: Address,
        dead: &[Register],
    ) -> bool {
        let Some(start) = liveness.function.body.index_at(address) else { return false };
        let matched = start..start + self.lines.len();
        dead.iter().all(|&register| liveness.is_dead_after(matched.clone(), register))
    }
}
