//! What instructions do to registers and to the flow of control.

pub(super) mod corrections;
pub(super) mod errata;
