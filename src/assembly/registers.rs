//! The registers that the code of a text needs, and whether its directives give them.

use super::draft::{Draft, EditedDirectives};
use super::settings::{makes_calls, own_usage};
use crate::container::{Directive, RegisterCounts};
use crate::error::{Error, Result};
use crate::graph::Function;
use crate::isa::RegisterFile;
use crate::isa::gcn::{Walk, registers_of};
use crate::program::Kernel;
use crate::rewrite::{CallGraph, Usage};
use crate::target::Trait;

/// The registers that one function and those that it calls may use.
#[derive(Clone, Copy, Debug)]
pub(super) struct Needs(RegisterCounts);

impl Needs {
    /// `calls` is the graph of the kernel's object.
    pub fn of(kernel: Kernel<'_>, calls: &CallGraph) -> Result<Self> {
        let function = Function::lift(kernel)?;
        let own = own_usage(&function);
        let reached = calls.reached_usage(kernel);
        // Code that may use any register uses those that the kernel has, so it asks for no more.
        let given = kernel.function.resources;
        let bounded = |reached: u16, own: u16, given: Option<u32>| match reached {
            u16::MAX => own.max(given.unwrap_or(0) as u16),
            _ => reached,
        };
        let usage = own.max(Usage {
            vectors: bounded(reached.vectors, own.vectors, given.vgprs),
            accumulators: bounded(reached.accumulators, own.accumulators, given.agprs),
            scalars: bounded(reached.scalars, own.scalars, None),
            ..reached
        });
        let target = kernel.object.known_target()?;
        let usage = Usage { has_vcc: usage.has_vcc || makes_calls(&function), ..usage };
        Ok(Self(RegisterCounts {
            vgprs: usage.vectors.into(),
            agprs: usage.accumulators.into(),
            sgprs: usage.scalars_with_reserved(target, false).into(),
            ..RegisterCounts::default()
        }))
    }

    /// The counts that are higher than those of `old`. The others are 0.
    pub fn beyond(self, old: Self) -> RegisterCounts {
        let if_higher = |new: u32, old: u32| if new > old { new } else { 0 };
        RegisterCounts {
            vgprs: if_higher(self.0.vgprs, old.0.vgprs),
            agprs: if_higher(self.0.agprs, old.0.agprs),
            sgprs: if_higher(self.0.sgprs, old.0.sgprs),
            ..RegisterCounts::default()
        }
    }
}

/// The registers that must be added to what the draft's descriptor gives. A count that the text has changed
/// is the author's choice, so it is an error if that is too low.
pub(super) fn to_add(
    draft: &Draft<'_>,
    new: Kernel<'_>,
    old_needs: Needs,
    needs: Needs,
) -> Result<RegisterCounts> {
    let mut added = needs.beyond(old_needs);
    let Some(directives) = draft.text.as_ref().and_then(|text| text.directives.as_ref()) else {
        return Ok(added);
    };
    let settings = &directives.settings;
    // Hand-written code may name more than it was ever given, on paths that it does not take.
    let had = draft.old.function.resources;
    let least =
        |needed: u32, added: u32, had: Option<u32>| added.max(needed.min(had.unwrap_or(needed)));
    let shortage = Shortage { draft, directives, new };
    if directives.vectors.is_some() {
        shortage.check(
            RegisterFile::Vector,
            least(needs.0.vgprs, added.vgprs, had.vgprs),
            settings.vgprs(),
        )?;
        let agprs = least(needs.0.agprs, added.agprs, had.agprs);
        shortage.check(RegisterFile::Accumulator, agprs, settings.agprs())?;
    }
    if directives.scalars.is_some() {
        let sgprs = least(needs.0.sgprs, added.sgprs, had.sgprs);
        shortage.check(RegisterFile::Scalar, sgprs, settings.sgprs())?;
    }

    // A wave must also have room for the values that it starts with.
    let gpu = settings.target.gpu();
    if let Some((descriptor, _)) = &draft.descriptor
        && let Some(given) = descriptor.resources(gpu).sgprs
    {
        let starting = descriptor.starting_sgprs(gpu) + settings.reserved_sgprs();
        if starting > given {
            added.sgprs = added.sgprs.max(starting);
        }
    }
    Ok(added)
}

struct Shortage<'a> {
    draft: &'a Draft<'a>,
    directives: &'a EditedDirectives,
    new: Kernel<'a>,
}

impl Shortage<'_> {
    fn check(&self, file: RegisterFile, needed: u32, declared: u32) -> Result<()> {
        let Some(text) = &self.draft.text else { return Ok(()) };
        if needed <= declared {
            return Ok(());
        }
        let settings = &self.directives.settings;
        let is_unified = settings.target.gpu().has(Trait::UnifiedVgprs);
        let (kind, line, advice) = match file {
            RegisterFile::Scalar => (
                "scalar",
                &self.directives.scalars,
                "`.amdhsa_next_free_sgpr`, or reserve what the code uses",
            ),
            RegisterFile::Vector if is_unified => (
                "vector",
                &self.directives.vectors,
                "`.amdhsa_accum_offset` and `.amdhsa_next_free_vgpr`",
            ),
            RegisterFile::Vector => {
                ("vector", &self.directives.vectors, "`.amdhsa_next_free_vgpr`")
            }
            _ => ("accumulation", &self.directives.vectors, "`.amdhsa_next_free_vgpr`"),
        };
        let line = line.as_ref().unwrap_or(&self.directives.block);
        let mut message = format!("the code needs {needed} {kind} registers");
        let named = if file == RegisterFile::Scalar {
            settings.get(Directive::NEXT_FREE_SGPR)
        } else {
            declared
        };
        if let Some(offset) = first_naming(self.new, file, named)? {
            message += &format!(", as at {}", text.source.place_of(text.span_at(offset)));
        }
        Err(text
            .source
            .refusal(line, format!("{message}, but this gives it {declared}; raise {advice}")))
    }
}

/// The offset of the first instruction that names a register of `file` past the first `count`.
fn first_naming(kernel: Kernel<'_>, file: RegisterFile, count: u32) -> Result<Option<usize>> {
    let Some(machine) = kernel.machine()? else { return Ok(None) };
    for (offset, inst) in Walk::new(kernel.code(), machine) {
        let mut registers = registers_of(std::slice::from_ref(&inst));
        if registers.any(|register| register.file == file && u32::from(register.end()) > count) {
            return Ok(Some(offset));
        }
    }
    Ok(None)
}

/// A refusal of the registers `counts`, at the first instruction that needs them.
pub(super) fn refusal(
    draft: &Draft<'_>,
    new: Kernel<'_>,
    counts: RegisterCounts,
    cause: impl std::fmt::Display,
) -> Result<Error> {
    let mut offset = None;
    for (file, count) in
        [(RegisterFile::Vector, counts.vgprs), (RegisterFile::Accumulator, counts.agprs)]
    {
        if count > 0 {
            offset = offset.or(first_naming(new, file, count - 1)?);
        }
    }
    let highest_scalar = own_usage(&Function::lift(new)?).scalars;
    if counts.sgprs > 0 && highest_scalar > 0 {
        offset = offset.or(first_naming(new, RegisterFile::Scalar, u32::from(highest_scalar) - 1)?);
    }
    Ok(match offset {
        Some(offset) => draft.refusal_at(offset, cause),
        None => draft.refusal(cause),
    })
}
