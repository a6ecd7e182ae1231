//! The layouts of floats, and rounding to them. Every value of a narrower format is exact in an `f64`.

/// Which of its two neighbours a value becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    NearestEven,
    Up,
    Down,
    TowardZero,
    /// Toward zero, after this many 2³²ths of the last place have been added to its magnitude.
    Stochastic(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rounding {
    pub direction: Direction,
    /// Whether a finite value that is too large becomes the largest one.
    pub saturates: bool,
}

impl Rounding {
    pub const NEAREST: Self = Self { direction: Direction::NearestEven, saturates: false };
    pub const TOWARD_ZERO: Self = Self { direction: Direction::TowardZero, saturates: false };
}

/// Which codes of a format are not numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// The highest exponent has the infinities and the NaNs.
    Ieee,
    /// The highest magnitude is NaN, and there is no infinity.
    HighestIsNan,
    /// What would be -0 is the only NaN, and there is no infinity. Such a format is called FNUZ.
    NegativeZeroIsNan,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u32,
    pub fraction_bits: u32,
    pub bias: i32,
    specials: Specials,
}

impl Format {
    pub const F64: Self = Self::new(11, 52, 1023, Specials::Ieee);
    pub const F32: Self = Self::new(8, 23, 127, Specials::Ieee);
    pub const F16: Self = Self::new(5, 10, 15, Specials::Ieee);
    pub const BF16: Self = Self::new(8, 7, 127, Specials::Ieee);
    /// The Open Compute Project's 8-bit floats, which gfx950 and gfx12 have.
    pub const FP8: Self = Self::new(4, 3, 7, Specials::HighestIsNan);
    pub const BF8: Self = Self::new(5, 2, 15, Specials::Ieee);
    /// gfx942's.
    pub const FP8_FNUZ: Self = Self::new(4, 3, 8, Specials::NegativeZeroIsNan);
    pub const BF8_FNUZ: Self = Self::new(5, 2, 16, Specials::NegativeZeroIsNan);
    pub const FP6: Self = Self::new(2, 3, 1, Specials::None);
    pub const BF6: Self = Self::new(3, 2, 3, Specials::None);
    pub const FP4: Self = Self::new(2, 1, 1, Specials::None);

    const fn new(exponent_bits: u32, fraction_bits: u32, bias: i32, specials: Specials) -> Self {
        Self { exponent_bits, fraction_bits, bias, specials }
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    #[inline]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The bits of the exponent, which in IEEE's formats are also those of infinity.
    #[inline]
    pub const fn exponent_mask(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    /// The bit that tells a quiet NaN from a signalling one.
    #[inline]
    pub const fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits - 1)
    }

    /// The NaN that arithmetic gives. A format without one gives its largest value.
    #[inline]
    pub const fn nan(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.exponent_mask() | self.quiet_bit(),
            Specials::HighestIsNan | Specials::None => self.sign_bit() - 1,
            Specials::NegativeZeroIsNan => self.sign_bit(),
        }
    }

    #[inline]
    const fn largest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.exponent_mask() - 1,
            Specials::HighestIsNan => self.sign_bit() - 2,
            Specials::NegativeZeroIsNan | Specials::None => self.sign_bit() - 1,
        }
    }

    /// The same bits, or zero with their sign if they are a denormal.
    #[inline]
    pub const fn flushed(self, bits: u64) -> u64 {
        if bits & self.exponent_mask() == 0 { bits & self.sign_bit() } else { bits }
    }

    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        let magnitude = bits & (self.sign_bit() - 1);
        let is_negative = bits & self.sign_bit() != 0;
        let value = if self.specials == Specials::NegativeZeroIsNan && bits == self.sign_bit() {
            f64::NAN
        } else if magnitude <= self.largest() {
            // In a double's place, the fields are right but for the bias, denormals included.
            let unscaled = f64::from_bits(magnitude << (52 - self.fraction_bits));
            unscaled * power_of_two(1023 - self.bias)
        } else if self.specials == Specials::Ieee && magnitude == self.exponent_mask() {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if is_negative { -value } else { value }
    }

    /// For a format that is narrower than a double.
    #[inline(always)]
    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        if value.is_nan() {
            return self.nan();
        }
        let is_negative = value.is_sign_negative();
        let sign = if is_negative { self.sign_bit() } else { 0 };
        if value.is_infinite() {
            return self.infinity() | sign;
        }
        let own_exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        let exponent = own_exponent.max(1 - self.bias);
        let last_places = value.abs() * power_of_two(self.fraction_bits as i32 - exponent);
        let whole = last_places as i64;
        let rest = last_places - whole as f64;
        let goes_away_from_zero = match rounding.direction {
            Direction::NearestEven => rest > 0.5 || (rest == 0.5 && whole % 2 == 1),
            Direction::Up => rest > 0.0 && !is_negative,
            Direction::Down => rest > 0.0 && is_negative,
            Direction::TowardZero => false,
            Direction::Stochastic(random) => rest >= 1.0 - f64::from(random) * power_of_two(-32),
        };
        // The significand's leading one, or its carry, adds to the exponent.
        let significand = whole as u64 + u64::from(goes_away_from_zero);
        let magnitude = (((exponent + self.bias - 1) as u64) << self.fraction_bits) + significand;
        if magnitude > self.largest() {
            return self.overflowed(is_negative, rounding) | sign;
        }
        if magnitude == 0 && self.specials == Specials::NegativeZeroIsNan {
            return 0;
        }
        magnitude | sign
    }

    /// What stands for infinity, without a sign.
    fn infinity(self) -> u64 {
        if self.specials == Specials::Ieee { self.exponent_mask() } else { self.nan() }
    }

    fn overflowed(self, is_negative: bool, rounding: Rounding) -> u64 {
        let stays_finite = match rounding.direction {
            Direction::NearestEven | Direction::Stochastic(_) => false,
            Direction::Up => is_negative,
            Direction::Down => !is_negative,
            Direction::TowardZero => true,
        };
        if stays_finite || rounding.saturates { self.largest() } else { self.infinity() }
    }
}

/// The value of a scale in the format E8M0, which is only the exponent of a 32-bit float.
#[inline]
pub(crate) fn scale_factor(exponent: u8) -> f64 {
    if exponent == u8::MAX {
        return f64::NAN;
    }
    power_of_two(i32::from(exponent) - Format::F32.bias)
}

/// For an exponent from -1022 to 1023.
#[inline(always)]
pub(super) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
