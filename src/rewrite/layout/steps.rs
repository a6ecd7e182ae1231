//! The steps of a function's layout, in their order.

use super::changes::Changes;
use super::draft::Draft;
use super::image::Image;
use super::padding::Anchors;
use super::settle::{LaidOut, aim_in_place, settle};
use super::{clauses, delays, link};
use crate::error::Result;
use crate::graph::Function;
use crate::rewrite::context::Context;
use crate::rewrite::refusal::Refusal;
use crate::rewrite::registers::Allocator;

pub(in crate::rewrite) fn lay_out(
    context: &Context<'_>,
    changes: &Changes,
    allocator: &mut Allocator<'_>,
) -> Result<(LaidOut, Image), Refusal> {
    let function = context.function;
    let mut draft = Draft::new(&function.body, changes);
    let anchors = Anchors::of(context, &draft);
    let distances = link::add_distances(function, &mut draft, context.object.object.is_unlinked());
    if changes.disturb_counts {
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
    Ok((laid_out, image))
}

impl Function {
    /// Its machine code, laid out and encoded again as a patch does it. That gives the bytes that it was
    /// lifted from.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let draft = Draft::new(&self.body, &Changes::default());
        Ok(aim_in_place(&self.body, draft)?.encode())
    }
}
