//! The fast path of `lanewise`, for the most common instructions: those with a 32-bit result and no
//! modifiers. Their sources are read where they lie.

use super::formula::{Apply, Denormals, Kind};
use super::lanewise::{Field, Lanewise, Pick, Source, run, unify_nans};
use crate::emulate::batch::{Batches, MOST_PARAMETERS, View};
use crate::emulate::float::{Format, Mode};
use crate::emulate::ops::place::Place;
use crate::emulate::ops::{Action, action};
use crate::emulate::wave::Context;

const MOST_UNIFORMS: usize = 2;

/// A source that is the same in all lanes.
#[derive(Clone, Copy, Debug)]
struct Uniform {
    column: u8,
    /// The scalar register that it is, if it is no constant.
    scalar: Option<u8>,
    constant: u32,
}

struct Direct {
    apply: Apply,
    /// The register of each parameter. One that has none gets `v0`, which spares a branch.
    rows: [u16; MOST_PARAMETERS],
    uniforms: [Option<Uniform>; MOST_UNIFORMS],
    row: u16,
    has_floats: bool,
    unifies_nans: bool,
}

pub(super) fn plan(general: Lanewise) -> Option<Action> {
    let direct = Direct::of(&general);
    let general = run([general])?;
    let Some(direct) = direct else { return Some(general) };
    action(move |context| {
        let mode = context.registers().mode;
        let flushes = direct.has_floats && !mode.keeps_all_denormals();
        if flushes || mode.has(Mode::GPR_IDX_EN) {
            return general(context);
        }
        direct.run(context);
        Ok(())
    })
}

impl Direct {
    fn of(general: &Lanewise) -> Option<Self> {
        let formula = &general.formula;
        let destination = general.destination?;
        let Place::Rows { first, .. } = destination.place else { return None };
        let has_modifiers =
            general.dpp.is_some() || general.is_clamped || general.output_scale != 0;
        let is_plain = destination.kind.bits() == 32 && destination.field == Field::WHOLE;
        let depends_on_more =
            formula.has_flag || formula.has_own_nans || formula.denormals == Denormals::Flushed;
        if has_modifiers || !is_plain || depends_on_more {
            return None;
        }
        let mut rows = [0; MOST_PARAMETERS];
        let mut uniforms = [None; MOST_UNIFORMS];
        let mut free = uniforms.iter_mut();
        for source in &general.sources {
            let column = source.column as u8;
            match source.place {
                _ if !is_read_as_it_lies(source) => return None,
                Place::Rows { first, .. } => rows[source.column] = first as u16,
                Place::Scalars { first, .. } => {
                    *free.next()? =
                        Some(Uniform { column, scalar: Some(first as u8), constant: 0 });
                }
                Place::Constant(bits) => {
                    *free.next()? = Some(Uniform { column, scalar: None, constant: bits as u32 });
                }
                Place::VccIsZero | Place::ExecIsZero => return None,
            }
        }
        let is_float = |kind: &Kind| matches!(kind, Kind::Float(_));
        Some(Self {
            apply: formula.apply.clone(),
            rows,
            uniforms,
            row: first as u16,
            has_floats: formula.parameters.iter().chain(&formula.result).any(is_float),
            unifies_nans: is_float(&destination.kind),
        })
    }

    #[inline]
    fn run(&self, context: &mut Context<'_>) {
        let registers = &mut context.wave.state.registers;
        let Batches { sources, parts: [batch, _] } = &mut *context.batches;
        let mut views = [View { low: &[0; _], high: &[0; _] }; MOST_PARAMETERS];
        for (view, &row) in views.iter_mut().zip(&self.rows) {
            view.low = &registers.rows[usize::from(row)];
        }
        for (uniform, column) in self.uniforms.iter().zip(sources) {
            let Some(Uniform { column: parameter, scalar, constant }) = *uniform else { break };
            column.low =
                [scalar.map_or(constant, |index| registers.scalars[usize::from(index)]); _];
            views[usize::from(parameter)].low = &column.low;
        }
        batch.lanes = registers.lanes;
        batch.mode = registers.mode;
        batch.is_clamped = false;
        (self.apply)(&views, batch);
        if self.unifies_nans {
            unify_nans(Format::F32, &mut batch.result, batch.lanes);
        }
        registers.set_lanes(self.row.into(), &batch.result.low, registers.exec());
    }
}

fn is_read_as_it_lies(source: &Source) -> bool {
    let is_whole = source.pick == Pick::Unsigned(Field::WHOLE) && source.word == 0;
    let is_word = source.kind != Kind::Flag && source.kind.bits() <= 32;
    is_whole && is_word && source.absolute | source.negated == 0
}
