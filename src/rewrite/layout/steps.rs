//! The steps of a function's layout, in their order.

use super::changes::Changes;
use super::draft::Draft;
use super::image::Image;
use super::padding::Anchors;
use super::settle::{LaidOut, aim_in_place, settle};
use super::{clauses, delays, hazards, link};
use crate::analysis::hazards::Located;
use crate::error::Result;
use crate::graph::Function;
use crate::rewrite::context::Context;
use crate::rewrite::policy::Hazards;
use crate::rewrite::refusal::Refusal;
use crate::rewrite::registers::Allocator;
use crate::target::Family;

pub(in crate::rewrite) struct Finished {
    pub laid_out: LaidOut,
    pub image: Image,
    /// The problems whose remedies it has got.
    pub mended: Vec<Located>,
}

pub(in crate::rewrite) fn lay_out(
    context: &Context<'_>,
    changes: &Changes,
    allocator: &mut Allocator<'_>,
    policy: Hazards<'_>,
) -> Result<Finished, Refusal> {
    let function = context.function;
    let mut draft = Draft::new(&function.body, changes);
    let anchors = Anchors::of(context, &draft);
    let distances = link::add_distances(function, &mut draft, context.object.object.is_unlinked());
    let mended = hazards::mend(context, changes, &mut draft, policy)?;
    if changes.disturb_counts
        || (!mended.is_empty() && function.body.machine.family >= Family::Gfx10)
    {
        clauses::recount(context, &mut draft);
        delays::recompute(context, &mut draft);
    }
    let (laid_out, tie) = if draft.may_move {
        distances?;
        (settle(context, draft, &anchors, allocator)?, None)
    } else {
        (aim_in_place(&function.body, draft)?, distances.err())
    };
    let image = Image::new(context, &laid_out, &anchors, tie);
    Ok(Finished { laid_out, image, mended })
}

impl Function {
    /// Its machine code, laid out and encoded again as a patch does it. That gives the bytes that it was
    /// lifted from.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let draft = Draft::new(&self.body, &Changes::default());
        Ok(aim_in_place(&self.body, draft)?.encode())
    }
}
