//! Translating the functions of one object, and the verdict on each that follows from their instructions.

use std::collections::BTreeMap;

use super::differences::Differences;
use super::route::Route;
use super::verdict::{Cost, KernelVerdict, Reason, Verdict};
use crate::container::StartChange;
use crate::error::Result;
use crate::isa::gcn::{Machine, Obstacle};
use crate::lower::{Blocker, Obstruction, Translated, Translator, Trouble};
use crate::program::{Kernel, Object};
use crate::rewrite::{Growth, ObjectRewriter, RaisedKernel, Refusal};
use crate::target::Gpu;

pub(super) struct Translation<'a> {
    /// For each function in file order, under one name.
    pub kernels: Vec<KernelVerdict>,
    /// For each function in file order, under every name.
    pub starts: Vec<StartChange>,
    /// It has each function that nothing blocks.
    pub rewriter: ObjectRewriter<'a>,
}

/// The names of each function. They share their code, but have a descriptor each.
pub(super) fn by_code<'f, 'a>(functions: &'f [Kernel<'a>]) -> Vec<&'f [Kernel<'a>]> {
    functions.chunk_by(|one, other| one.function.code == other.function.code).collect()
}

pub(super) fn translate<'a>(object: &'a Object<'a>, route: &'a Route) -> Result<Translation<'a>> {
    let growth = if route.translates() { Growth::Allowed } else { Growth::KeepSize };
    let mut translator = Translator::new(object, route.from.gpu, route.to, &route.needs, growth)?;
    let all: Vec<Kernel<'_>> = object.functions()?.collect();
    let functions = by_code(&all);
    let results = translator.translate(&functions)?;
    let raised = translator.rewriter.raised();

    let mut differences: [Option<Differences>; 2] = [None, None];
    let mut kernels = Vec::new();
    let mut starts = Vec::new();
    for (aliases, translated) in functions.into_iter().zip(results) {
        let kernel = aliases[0];
        let mut judged = verdict_of(kernel, &translated, route);
        add_registers(&mut judged.cost, kernel, &raised);
        if let Some(machine) = Machine::of(route.from.gpu, kernel.wave_size()?) {
            let known = differences[machine.wave as usize]
                .get_or_insert_with(|| Differences::on(route, machine));
            for reason in known.met_by(kernel, &route.needs) {
                match reason.verdict {
                    Verdict::Runs => judged.caveats.push(reason.cause),
                    _ => judged.reasons.push(reason),
                }
            }
        }
        kernels.push(judged);
        starts.extend(translated.starts);
    }
    Ok(Translation { kernels, starts, rewriter: translator.rewriter })
}

fn verdict_of(kernel: Kernel<'_>, translated: &Translated, route: &Route) -> KernelVerdict {
    let mut judged = KernelVerdict::named(kernel.name());
    judged.reencoded = translated.reencoded;
    judged.cost.lowered = translated.lowered;
    judged.cost.added_instructions = translated.added;
    judged.cost.spilled = translated.spilled;
    judged.caveats.extend(translated.caveats.iter().map(|caveat| caveat.describe(route.from.gpu)));

    let mut reasons: BTreeMap<String, Reason> = BTreeMap::new();
    for Blocker { obstruction, instruction, count } in &translated.blockers {
        let reason = reason_for(obstruction, route.from.gpu, route.to.gpu);
        let first = reasons.entry(reason.cause.clone()).or_insert_with(|| match *instruction {
            Some(instruction) => reason.first_being(instruction),
            None => Reason { count: 0, ..reason },
        });
        first.count += count;
    }
    judged.reasons.extend(reasons.into_values());
    judged
}

/// `raised` is in file order.
fn add_registers(cost: &mut Cost, kernel: Kernel<'_>, raised: &[RaisedKernel<'_>]) {
    let code = &kernel.function.code;
    let first = raised.partition_point(|own| own.kernel.function.code.start < code.start);
    if let Some(own) = raised.get(first)
        && own.kernel.function.code == *code
        && own.added.vgprs + own.added.sgprs > 0
    {
        cost.added_vgprs = own.added.vgprs;
        cost.added_sgprs = own.added.sgprs;
        cost.occupancy = Some(own.occupancy);
    }
}

fn reason_for(obstruction: &Obstruction, from: Gpu, to: Gpu) -> Reason {
    let cause = match obstruction {
        Obstruction::NoLowering(trouble) => describe(*trouble, from, to),
        Obstruction::NotReencoded(refusal) => {
            format!("an instruction needs another encoding, but {refusal}")
        }
        Obstruction::NotLowered(Refusal::IndexedOperands) => {
            "an instruction must be lowered, but an `s_set_gpr_idx_on` is in force".into()
        }
        Obstruction::NotLowered(refusal) => {
            format!("an instruction must be lowered, but {refusal}")
        }
        Obstruction::NoRegisters(refusal) => {
            format!("it is out of registers for a lowering, and cannot spill: {refusal}")
        }
        Obstruction::Layout(refusal) => format!("its translation cannot be laid out: {refusal}"),
        Obstruction::Start(obstacle) => format!("it needs a prologue on {to}, but {obstacle}"),
    };
    // In code for this very GPU it may be data that is never run.
    let is_unknown =
        matches!(obstruction, Obstruction::NoLowering(Trouble::Obstacle(Obstacle::Unknown)));
    Reason::new(if is_unknown && from == to { Verdict::Unproven } else { Verdict::Blocked }, cause)
}

fn describe(trouble: Trouble, from: Gpu, to: Gpu) -> String {
    const UNLOWERED: &str = "and no lowering takes these operands";
    match trouble {
        Trouble::Obstacle(Obstacle::Unknown) => format!("a word is no instruction of {from}"),
        Trouble::Obstacle(Obstacle::OtherFloats(name)) => {
            format!("{from} and {to} have different formats of 8-bit floats, which {name} uses")
        }
        Trouble::Obstacle(Obstacle::Lacks(name)) => format!("{to} has no {name}"),
        Trouble::Obstacle(Obstacle::ReadsDifferently(name)) => {
            format!("{to} has no {name} with these operands and modifiers")
        }
        Trouble::Erratum(erratum) => {
            format!("{to} {} ({}), {UNLOWERED}", erratum.effect(), erratum.name())
        }
        Trouble::OtherHalf => {
            format!(
                "{from} and {to} differ in what a 16-bit (d16) load leaves in the other half, {UNLOWERED}"
            )
        }
        Trouble::MisalignedLds => {
            format!("{to} needs LDS to be aligned (LdsMisalignedBug), {UNLOWERED}")
        }
    }
}
