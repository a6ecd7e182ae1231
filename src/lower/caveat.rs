//! The ways in which translated code that runs may still differ from its source.

use crate::target::Gpu;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Caveat {
    DotProductRounding,
    MatrixRounding,
    StochasticRounding,
    OneComputeUnit,
}

impl Caveat {
    pub fn describe(self, from: Gpu) -> String {
        match self {
            Self::DotProductRounding => format!(
                "its dot products of floats may round differently: each product is added with one rounding, and {from}'s rounding is not documented"
            ),
            Self::MatrixRounding => format!(
                "its matrix products of floats may round differently: they are summed in several steps, and {from}'s rounding is not documented"
            ),
            Self::StochasticRounding => format!(
                "its stochastic conversions may round differently: how {from} uses the random bits is documented only in part"
            ),
            Self::OneComputeUnit => {
                "its work-groups run on one compute unit each, where LDS needs no alignment".into()
            }
        }
    }
}
