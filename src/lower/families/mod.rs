//! The lowerings of ALU operations, in a file for each family.

mod dot_products;
mod extremes;
pub(super) mod floats;
mod integers;
pub(super) mod matrix;
mod mixed;
pub(super) mod scalar_floats;
mod small_floats;
mod truth_tables;

use super::recipe::Recipe;
use crate::isa::Op;

const FAMILIES: [&[Recipe]; 7] = [
    integers::RECIPES,
    truth_tables::RECIPES,
    floats::RECIPES,
    extremes::RECIPES,
    mixed::RECIPES,
    dot_products::RECIPES,
    small_floats::RECIPES,
];

/// The recipes for a vector operation, best first. The first that the new GPU can follow is used.
pub(super) fn recipes_for(op: Op) -> impl Iterator<Item = &'static Recipe> {
    FAMILIES.into_iter().flatten().filter(move |recipe| recipe.ops.contains(&op))
}
