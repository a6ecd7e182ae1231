//! A formula: what an operation computes in one lane, as a closure whose types describe its operands.
//!
//! `formula(|mode: Mode, a: f32, b: i32| ...)` has two sources. The first gets a float's modifiers and
//! denormal mode, and the second an integer's. A mode or a lane's number takes no operand.

use std::sync::Arc;

use crate::emulate::batch::{Batch, View, Views};
use crate::emulate::float::{Bf16, F16, Float, Format, Mode};
use crate::emulate::registers::{MOST_LANES, joined};

/// How a value lies in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Integer {
        bits: u32,
        is_signed: bool,
    },
    Float(Format),
    /// Two 16-bit values, of which `op_sel` and `op_sel_hi` each pick one.
    Pair {
        is_float: bool,
    },
    /// The lane's bit of a mask, such as VCC.
    Flag,
    /// It is in no register.
    Ambient,
}

impl Kind {
    pub fn bits(self) -> u32 {
        match self {
            Self::Integer { bits, .. } => bits,
            Self::Float(format) => format.bits(),
            Self::Pair { .. } | Self::Flag | Self::Ambient => 32,
        }
    }
}

/// What becomes of denormal sources and results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Denormals {
    ByMode,
    Flushed,
    Kept,
    /// Sources are kept, and results go by the mode.
    KeptInSources,
}

pub(super) type Apply = Arc<dyn Fn(&Views<'_>, &mut Batch) + Send + Sync>;

pub(super) struct Formula {
    pub parameters: Vec<Kind>,
    pub result: Option<Kind>,
    /// Whether it gives a carry or the result of a comparison too.
    pub has_flag: bool,
    /// Whether `clamp` saturates its result, which is an integer.
    pub can_saturate: bool,
    pub denormals: Denormals,
    /// Whether the manuals say which NaN it gives. Any other gives the format's usual one.
    pub has_own_nans: bool,
    pub apply: Apply,
}

impl Formula {
    pub fn with(self, denormals: Denormals) -> Self {
        Self { denormals, ..self }
    }

    pub fn with_own_nans(self) -> Self {
        Self { has_own_nans: true, ..self }
    }
}

pub(super) fn formula<Parameters, C: Closure<Parameters>>(closure: C) -> Formula {
    Formula {
        parameters: C::parameters(),
        result: C::Result::KIND,
        has_flag: C::Result::HAS_FLAG,
        can_saturate: C::Result::CAN_SATURATE,
        denormals: Denormals::ByMode,
        has_own_nans: false,
        apply: Arc::new(move |sources, batch| closure.apply(sources, batch)),
    }
}

/// The number of the lane.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lane(pub u32);

/// Two 16-bit sources in one operand, the low one first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair<T>(pub T, pub T);

/// An integer result before it is fitted into a `T`: it wraps, or with `clamp` it saturates.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exact<T: Fitted>(pub T::Wide);

pub(super) trait Fitted: Output {
    type Wide: Copy;
    fn fitted(exact: Self::Wide, is_clamped: bool) -> Self;
}

pub(super) trait Input: Copy {
    const KIND: Kind;
    fn read(view: View<'_>, lane: usize, mode: Mode) -> Self;
}

pub(super) trait Output: Copy {
    const KIND: Option<Kind>;
    const HAS_FLAG: bool = false;
    const CAN_SATURATE: bool = false;
    fn write(self, batch: &mut Batch, lane: usize);
}

/// A float that a formula can take and give.
pub(super) trait Real: Float + Input + Output + 'static {}

impl<F: Float + Input + Output + 'static> Real for F {}

/// Makes a type a source and a result, given how it is made from bits and turned into them.
macro_rules! operand {
    ($type:ty, $kind:expr, $from_bits:expr, $to_bits:expr) => {
        impl Input for $type {
            const KIND: Kind = $kind;

            #[inline(always)]
            fn read(view: View<'_>, lane: usize, _: Mode) -> Self {
                let is_wide = size_of::<Self>() == 8;
                $from_bits(if is_wide {
                    joined(view.low[lane], view.high[lane])
                } else {
                    view.low[lane].into()
                })
            }
        }

        impl Output for $type {
            const KIND: Option<Kind> = Some($kind);

            #[inline(always)]
            fn write(self, batch: &mut Batch, lane: usize) {
                let bits: u64 = $to_bits(self);
                if size_of::<Self>() == 8 {
                    batch.result.set_wide(lane, bits);
                } else {
                    batch.result.low[lane] = bits as u32;
                }
            }
        }
    };
}

macro_rules! integers {
    ($($type:ty: $wide:ty),*) => {$(
        operand!(
            $type,
            Kind::Integer { bits: <$type>::BITS, is_signed: <$type>::MIN != 0 },
            |bits: u64| bits as $type,
            |value: $type| value as u64
        );

        impl Fitted for $type {
            type Wide = $wide;

            #[inline(always)]
            fn fitted(exact: $wide, is_clamped: bool) -> Self {
                (if is_clamped { exact.clamp(Self::MIN.into(), Self::MAX.into()) } else { exact }) as Self
            }
        }
    )*};
}

integers!(u8: i64, u16: i64, i16: i64, u32: i64, i32: i64, u64: i128, i64: i128);
operand!(F16, Kind::Float(Format::F16), F16::with_bits, F16::bits);
operand!(Bf16, Kind::Float(Format::BF16), Bf16::with_bits, Bf16::bits);
operand!(f32, Kind::Float(Format::F32), f32::with_bits, f32::bits);
operand!(f64, Kind::Float(Format::F64), f64::with_bits, f64::bits);

impl Input for Mode {
    const KIND: Kind = Kind::Ambient;

    #[inline(always)]
    fn read(_: View<'_>, _: usize, mode: Mode) -> Self {
        mode
    }
}

impl Input for Lane {
    const KIND: Kind = Kind::Ambient;

    #[inline(always)]
    fn read(_: View<'_>, lane: usize, _: Mode) -> Self {
        Self(lane as u32)
    }
}

impl Input for bool {
    const KIND: Kind = Kind::Flag;

    #[inline(always)]
    fn read(view: View<'_>, lane: usize, _: Mode) -> Self {
        view.low[lane] != 0
    }
}

impl<F: Float> Input for Pair<F> {
    const KIND: Kind = Kind::Pair { is_float: true };

    #[inline(always)]
    fn read(view: View<'_>, lane: usize, _: Mode) -> Self {
        let word = u64::from(view.low[lane]);
        Self(F::with_bits(word & 0xffff), F::with_bits(word >> 16))
    }
}

/// Two 16-bit integers in one operand, after `op_sel` and `op_sel_hi` have picked them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shorts(pub u32);

impl Input for Shorts {
    const KIND: Kind = Kind::Pair { is_float: false };

    #[inline(always)]
    fn read(view: View<'_>, lane: usize, _: Mode) -> Self {
        Self(view.low[lane])
    }
}

impl Output for bool {
    const KIND: Option<Kind> = None;
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn write(self, batch: &mut Batch, lane: usize) {
        batch.flags[lane] = self.into();
    }
}

impl<T: Fitted> Output for Exact<T> {
    const KIND: Option<Kind> = T::KIND;
    const CAN_SATURATE: bool = true;

    #[inline(always)]
    fn write(self, batch: &mut Batch, lane: usize) {
        T::fitted(self.0, batch.is_clamped).write(batch, lane);
    }
}

impl<T: Output> Output for (T, bool) {
    const KIND: Option<Kind> = T::KIND;
    const HAS_FLAG: bool = true;
    const CAN_SATURATE: bool = T::CAN_SATURATE;

    #[inline(always)]
    fn write(self, batch: &mut Batch, lane: usize) {
        self.0.write(batch, lane);
        self.1.write(batch, lane);
    }
}

pub(super) trait Closure<Parameters>: Send + Sync + 'static {
    type Result: Output;
    fn parameters() -> Vec<Kind>;
    fn apply(&self, sources: &Views<'_>, batch: &mut Batch);
}

/// Makes a formula of each closure that has these parameters, in the columns with these numbers.
macro_rules! closure {
    ($($parameter:ident $column:literal),*) => {
        impl<C, R: Output, $($parameter: Input),*> Closure<($($parameter,)*)> for C
        where
            C: Fn($($parameter),*) -> R + Send + Sync + 'static,
        {
            type Result = R;

            fn parameters() -> Vec<Kind> {
                vec![$($parameter::KIND),*]
            }

            #[inline(always)]
            fn apply(&self, sources: &Views<'_>, batch: &mut Batch) {
                for lane in 0..batch.lanes.min(MOST_LANES) {
                    let result = self($($parameter::read(sources[$column], lane, batch.mode)),*);
                    result.write(batch, lane);
                }
            }
        }
    };
}

closure!(P0 0);
closure!(P0 0, P1 1);
closure!(P0 0, P1 1, P2 2);
closure!(P0 0, P1 1, P2 2, P3 3);
closure!(P0 0, P1 1, P2 2, P3 3, P4 4);
