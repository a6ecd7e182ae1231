//! Judging one object for another GPU, and the edits that would take it there.

use std::collections::BTreeMap;

use super::verdict::{Assessment, KernelVerdict, Reason, Verdict};
use crate::container::{Change, Descriptor, Edits, relabel};
use crate::error::Result;
use crate::isa::gcn::{Finder, Machine, Obstacle, OpcodeSet, Porter};
use crate::program::{Kernel, Object};
use crate::selection::Selection;
use crate::target::{Family, Feature, Gpu, Target, Trait, WaveSize};

/// The label that an object for `from` gets. It claims no mode that its code was not built for.
pub(super) fn label(from: Target, to: Target) -> Target {
    let carried =
        |wanted, old, needed, unbuilt| match (wanted, to.gpu.has(needed), from.gpu.has(needed)) {
            (Feature::Any, true, true) => old,
            (Feature::Any, true, false) => unbuilt,
            _ => wanted,
        };
    Target {
        xnack: carried(to.xnack, from.xnack, Trait::Xnack, Feature::Off),
        sramecc: carried(to.sramecc, from.sramecc, Trait::Sramecc, Feature::Any),
        ..to
    }
}

/// `is_present` says that the runtime would load it on `to` as it is.
pub(super) fn assess(
    object: &Object<'_>,
    index: usize,
    to: Target,
    is_present: bool,
) -> Result<(Assessment, Change)> {
    let (labelled, version) = (object.known_target()?, object.code_object_version());
    let compiled = relabel::compiled_for(object.buffer(), &object.layout()?.metadata)
        .filter(|compiled| compiled.gpu != labelled.gpu);
    let (from, to) =
        (compiled.unwrap_or(labelled), if is_present { labelled } else { label(labelled, to) });
    // One that was relabelled by hand still needs all else that retargeting does.
    let is_present = is_present && compiled.is_none();
    let unproven = |cause| Reason::new(Verdict::Unproven, cause);

    let mut reasons: Vec<_> = from.gpu.unmodelled_on(to.gpu).into_iter().map(unproven).collect();
    reasons.extend(compiled.map(|compiled| {
        unproven(format!(
            "it is labelled {labelled}, but its metadata says that it was compiled for {compiled}"
        ))
    }));
    if to.xnack == Feature::On && (from.xnack == Feature::Off || !from.gpu.has(Trait::Xnack)) {
        reasons
            .push(unproven("it was not built to have its loads replayed, as xnack+ does".into()));
    }
    reasons.extend(relabel::obstacle(version, to).filter(|_| !is_present).map(|why| {
        Reason::new(if version.is_some() { Verdict::Blocked } else { Verdict::Unproven }, why)
    }));
    let common = reasons.iter().map(|reason| reason.verdict).max().unwrap_or_default();

    let (mut kernels, mut edits, mut porters) = (Vec::new(), Edits::default(), [None, None]);
    let mut short_loads = [None, None];
    for kernel in object.select(&Selection::all())? {
        let mut judged = KernelVerdict {
            object: index,
            verdict: common,
            reasons: Vec::new(),
            reencoded: 0,
            name: kernel.name().as_bytes().into(),
        };
        let wave = kernel.wave_size()?;
        if let Some((old, new)) = Machine::of(from.gpu, wave).zip(Machine::of(to.gpu, wave)) {
            port_code(
                kernel,
                porters[old.wave as usize].get_or_insert_with(|| Porter::new(old, new)),
                (from.gpu, to.gpu),
                &mut judged,
                &mut edits,
            );
            let had_no_ecc = from.sramecc == Feature::Off || !from.gpu.has(Trait::Sramecc);
            if had_no_ecc
                && to.gpu.has(Trait::Sramecc)
                && to.sramecc != Feature::Off
                && !short_loads[old.wave as usize]
                    .get_or_insert_with(|| Finder::new(&OpcodeSet::named("*_d16*"), old))
                    .find(kernel.code())
                    .is_empty()
            {
                judged.reasons.push(unproven("its 16-bit loads may rely on the register's other half being kept, which it is not with sramecc+".into()));
            }
            let misfit = misfit(kernel, from.gpu, to.gpu, old.wave)?;
            judged.reasons.extend(misfit.map(|cause| Reason::new(Verdict::Blocked, cause)));
        }
        judged.verdict =
            judged.reasons.iter().map(|reason| reason.verdict).fold(common, Verdict::max);
        kernels.push(judged);
    }
    let verdict = kernels.iter().map(|kernel| kernel.verdict).fold(common, Verdict::max);
    let assessment = Assessment { verdict, sources: vec![from], is_present, reasons, kernels };
    if is_present || verdict == Verdict::Blocked || version.is_none() {
        return Ok((assessment, Change::default()));
    }
    // Aliases have a descriptor each, so this goes by name and not by code.
    let headers: std::collections::BTreeSet<usize> =
        object.kernels()?.filter_map(|kernel| kernel.function.descriptor).collect();
    for header in headers {
        Descriptor::at(object.buffer(), header).mend(from, to, &mut edits);
        if version == Some(2) {
            relabel::relabel_kernel_header(header, to, &mut edits);
        }
    }
    relabel::relabel(object.buffer(), object.span.range.clone(), to, &object.limits(), &mut edits)
        .map_err(|error| object.locate(error))?;
    let id = object.entry_id().map(|id| relabel::renamed(id.as_bytes(), to, version));
    Ok((assessment, Change { id, ..edits.into() }))
}

fn port_code(
    kernel: Kernel<'_>,
    porter: &mut Porter,
    (from, to): (Gpu, Gpu),
    judged: &mut KernelVerdict,
    edits: &mut Edits,
) {
    let mut obstacles: BTreeMap<Obstacle, (usize, String)> = BTreeMap::new();
    porter.port(kernel.code(), |offset, old, outcome| match outcome {
        Ok(new) => {
            let changed = new
                .words()
                .iter()
                .zip(old.words())
                .enumerate()
                .filter(|(_, (new, old))| new != old);
            changed.for_each(|(word, (new, _))| {
                edits.overwrite(kernel.function.code.start + offset + 4 * word, &new.to_le_bytes())
            });
            judged.reencoded += 1;
        }
        Err(obstacle) => {
            obstacles
                .entry(obstacle)
                .or_insert_with(|| {
                    (0, format!("{:#x}: {}", kernel.address().plus(offset), old.text()))
                })
                .0 += 1
        }
    });
    judged.reasons.extend(obstacles.into_iter().map(|(obstacle, (count, example))| {
        let (verdict, cause) = match obstacle {
            // In code for this very GPU it may be data that is never run.
            Obstacle::Unknown => (
                if from == to { Verdict::Unproven } else { Verdict::Blocked },
                format!("a word is no instruction of {from}"),
            ),
            Obstacle::OtherFloats(name) => (
                Verdict::Blocked,
                format!(
                    "{from} and {to} have different formats of 8-bit floats, which {name} uses"
                ),
            ),
            Obstacle::Lacks(name) => (Verdict::Blocked, format!("{to} has no {name}")),
            Obstacle::ReadsDifferently(name) => {
                (Verdict::Blocked, format!("{to} has no {name} with these operands and modifiers"))
            }
        };
        Reason { verdict, cause, count, example: Some(example) }
    }));
}

/// What the kernel asks for that `to` cannot give.
fn misfit(kernel: Kernel<'_>, from: Gpu, to: Gpu, wave: WaveSize) -> Result<Option<String>> {
    let differs = |feature| from.has(feature) != to.has(feature);
    let Some(descriptor) = kernel.descriptor().filter(|_| from != to) else { return Ok(None) };
    let given = kernel.function.resources;
    let (vgprs, agprs) = (given.vgprs.unwrap_or(0), given.agprs.unwrap_or(0));
    let largest_work_group = |gpu: Gpu| {
        let registers = if gpu.has(Trait::UnifiedVgprs) { vgprs + agprs } else { vgprs.max(agprs) };
        let simds =
            if gpu.family() >= Some(Family::Gfx10) && !descriptor.is_in_wgp_mode() { 2 } else { 4 };
        (gpu.waves_per_simd(registers, wave) * simds * wave.lanes()).min(1024)
    };
    let (before, after) = (largest_work_group(from), largest_work_group(to));
    Ok(Some(if differs(Trait::Vgprs1024) {
        format!("the descriptors and start-up registers of {from} and {to} differ")
    } else if given.lds_bytes > Some(to.lds_bytes()) {
        format!(
            "it needs {} bytes of LDS, and {to} has {}",
            given.lds_bytes.unwrap_or(0),
            to.lds_bytes()
        )
    } else if let Some(fixed) = to.fixed_sgprs().filter(|&fixed| given.sgprs > Some(fixed)) {
        format!("it needs more than the {fixed} scalar registers that {to} gives")
    } else if differs(Trait::ArchitectedScratch)
        && descriptor.sets_up_scratch(!to.has(Trait::ArchitectedScratch))
    {
        format!("{from} and {to} set up scratch memory in different ways")
    } else if differs(Trait::UnifiedVgprs) && descriptor.needs_unified_start() {
        format!("{from} and {to} pass work-item ids or preloaded arguments in different registers")
    } else if after >= before {
        return Ok(None);
    } else {
        // With no metadata, take the largest work-group that it could have had.
        match kernel.resources()?.largest_work_group.unwrap_or(before).min(before) {
            work_items if work_items > after => format!(
                "a work-group of {work_items} with {vgprs} vector registers each does not fit the register file of {to}"
            ),
            _ => return Ok(None),
        }
    }))
}
