//! Translating the functions of one object.

use super::function::{Change, Job, Rewritten, Site};
use super::launches::{Launches, start_changes};
use super::needs::{Needs, is_wide_access, loaded_half};
use super::outcome::{Obstruction, Translated, Trouble};
use super::site::Lowerer;
use crate::container::StartChange;
use crate::error::Result;
use crate::graph::Function;
use crate::isa::Instruction;
use crate::isa::gcn::{Inst, Machine, Porter};
use crate::program::{Kernel, Object};
use crate::rewrite::{Growth, ObjectRewriter};
use crate::target::{Gpu, Target};

pub(crate) struct Translator<'a> {
    from: Gpu,
    to: Target,
    needs: &'a Needs,
    /// Unless it is allowed, instructions are only given other opcodes.
    growth: Growth,
    /// It has each function that nothing blocks.
    pub rewriter: ObjectRewriter<'a>,
    by_wave: [Option<ForWave<'a>>; 2],
}

/// What is known of the move for code in one wave size.
struct ForWave<'a> {
    porter: Porter,
    lowerer: Lowerer<'a>,
}

impl<'a> Translator<'a> {
    /// The code of `object` was built for `from`.
    pub fn new(
        object: &'a Object<'a>,
        from: Gpu,
        to: Target,
        needs: &'a Needs,
        growth: Growth,
    ) -> Result<Self> {
        let rewriter = ObjectRewriter::new(object, growth)?.moving_to(to.gpu);
        Ok(Self { from, to, needs, growth, rewriter, by_wave: [None, None] })
    }

    /// `functions` has the names of each function. The results are in the same order.
    pub fn translate(&mut self, functions: &[&[Kernel<'a>]]) -> Result<Vec<Translated>> {
        let mut order: Vec<usize> = (0..functions.len()).collect();
        // Whether a kernel fits one compute unit depends on the registers that its callees have got.
        if self.needs.aligns_lds {
            order.sort_by_cached_key(|&index| !self.rewriter.has_callers(functions[index][0]));
        }
        let mut results: Vec<Translated> =
            functions.iter().map(|_| Translated::default()).collect();
        for index in order {
            results[index] = self.function(functions[index])?;
        }
        Ok(results)
    }

    fn function(&mut self, aliases: &[Kernel<'a>]) -> Result<Translated> {
        let kernel = aliases[0];
        let starts = start_changes(aliases, self.needs);
        let mut untouched = Translated { starts, ..Translated::default() };
        let wave = kernel.wave_size()?;
        let Some(from) = Machine::of(self.from, wave) else { return Ok(untouched) };
        let Some(to) = Machine::of(self.to.gpu, wave) else { return Ok(untouched) };
        let ForWave { porter, lowerer } =
            self.by_wave[from.wave as usize].get_or_insert_with(|| ForWave {
                porter: Porter::new(from, to),
                lowerer: Lowerer::new(self.needs, to),
            });

        let sites = find_sites(kernel.code(), from, porter, self.needs);
        if sites.is_empty() && untouched.starts.iter().all(|&start| start == StartChange::default())
        {
            return Ok(untouched);
        }
        if self.growth != Growth::Allowed {
            refuse_lowerings(kernel, from, &sites, &mut untouched);
            if !untouched.blockers.is_empty() {
                return Ok(untouched);
            }
        }

        let function = Function::of(kernel, Function::decode(kernel, from)?);
        let launches = Launches { aliases, function: &function, object: &self.rewriter };
        let job = Job { launches, sites: &sites, needs: self.needs, to: self.to };
        let (translated, rewritten) = job.run(lowerer);
        let Some(Rewritten { function, scratch_bytes }) = rewritten else { return Ok(translated) };
        self.rewriter.add(kernel, function);
        if let Some(bytes) = scratch_bytes {
            for &alias in aliases {
                self.rewriter.grant_scratch(alias, bytes);
            }
        }
        Ok(translated)
    }
}

/// The instructions of `code` that cannot stay as they are, in order.
fn find_sites(code: &[u8], machine: Machine, porter: &mut Porter, needs: &Needs) -> Vec<Site> {
    let mut sites = Vec::new();
    porter.port(code, |offset, _, outcome| {
        let change = match outcome {
            Ok(new) => Change::Reencode(new),
            Err(obstacle) => Change::Lower(Trouble::Obstacle(obstacle)),
        };
        sites.push(Site { offset, change });
    });
    let from_porter = sites.len();
    for offset in needs.find_suspects(code, machine) {
        let known = sites[..from_porter].binary_search_by_key(&offset, |site| site.offset);
        if known.is_err()
            && let Some(trouble) = trouble_with(&Inst::decode(machine, &code[offset..]), needs)
        {
            sites.push(Site { offset, change: Change::Lower(trouble) });
        }
    }
    sites.sort_by_key(|site| site.offset);
    sites
}

/// How an instruction that the new GPU has would behave differently there.
fn trouble_with(inst: &Inst, needs: &Needs) -> Option<Trouble> {
    if let Some(erratum) = needs.erratum_of(inst) {
        Some(Trouble::Erratum(erratum))
    } else if needs.other_half.is_some() && loaded_half(inst).is_some() {
        Some(Trouble::OtherHalf)
    } else if needs.aligns_lds && is_wide_access(inst) {
        Some(Trouble::MisalignedLds)
    } else {
        None
    }
}

/// Gives a blocker for each different trouble of the sites that would need a lowering.
fn refuse_lowerings(
    kernel: Kernel<'_>,
    machine: Machine,
    sites: &[Site],
    translated: &mut Translated,
) {
    for Site { offset, change } in sites {
        let Change::Lower(trouble) = *change else {
            translated.reencoded += 1;
            continue;
        };
        let mut blockers = translated.blockers.iter_mut();
        if let Some(earlier) = blockers.rfind(|blocker| blocker.lacks_lowering_for(trouble)) {
            earlier.count += 1;
            continue;
        }
        let inst = Inst::decode(machine, &kernel.code()[*offset..]);
        let instruction = Instruction::gcn(kernel.address().plus(*offset), inst);
        translated.block_at(instruction, Obstruction::NoLowering(trouble));
    }
}
