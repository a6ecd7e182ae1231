//! The patterns of `ds_swizzle_b32`, which its offset field holds.
//!
//! ```text
//! 0xxx xxoo oooa aaaa    a lane reads lane ((its number & a) | o) ^ x, in its group of 32
//! 1000 0000 ddcc bbaa    the lanes of each four read lanes a, b, c and d
//! 110. .dss sss. ....    from gfx9 on, a rotation by s in direction d
//! 111. .... ...a aaaa    from gfx9 on, a step of an FFT
//! ```

use std::fmt::{self, Display};

use super::lanes::{Lanes, pack_lanes, parse_lanes, unpack_lanes};
use crate::isa::field::{Field, bit, bits};
use crate::isa::gcn::number::parse_integer;
use crate::target::Family;

const AND: Field = bits(0, 4);
const OR: Field = bits(5, 9);
const XOR: Field = bits(10, 14);
const ROTATES_RIGHT: Field = bit(10);
const QUAD_PERM: u32 = 0x8000;
const LAST_QUAD_PERM: u32 = 0x80ff;
const ROTATE: u32 = 0xc000;
const FFT: u32 = 0xe000;
const LANES: u8 = 32;
const EVERY_BIT: u8 = LANES - 1;

/// How `ds_swizzle_b32` moves data between lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Swizzle {
    /// `QUAD_PERM`: for each of four lanes, the one from which it reads.
    QuadPerm([u8; 4]),
    /// `SWAP`: neighbouring groups of this many lanes change places.
    Swap(u8),
    /// `REVERSE`: each group of this many lanes is reversed.
    Reverse(u8),
    /// `BROADCAST`: one lane of each group goes to all of it.
    Broadcast {
        /// How many lanes a group has.
        group: u8,
        /// The lane that is read.
        lane: u8,
    },
    /// `BITMASK_PERM`: how each bit of a lane's number becomes that of its source, highest first.
    Bitmask([LaneBit; 5]),
    /// `FFT`, with its mask.
    Fft(u8),
    /// `ROTATE`
    Rotate {
        /// The direction.
        is_right: bool,
        /// By how many lanes.
        lanes: u8,
    },
}

/// What becomes of one bit of a lane's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LaneBit {
    /// `0`
    Zero,
    /// `1`
    One,
    /// `p`
    Preserved,
    /// `i`
    Inverted,
}

impl LaneBit {
    fn letter(self) -> char {
        match self {
            Self::Zero => '0',
            Self::One => '1',
            Self::Preserved => 'p',
            Self::Inverted => 'i',
        }
    }
}

/// The three masks of the first pattern.
#[derive(Clone, Copy, Default)]
struct Masks {
    and: u8,
    or: u8,
    xor: u8,
}

impl Masks {
    fn of(field: u32) -> Self {
        Self { and: AND.get(field) as u8, or: OR.get(field) as u8, xor: XOR.get(field) as u8 }
    }

    fn field(self) -> u32 {
        let field = AND.with(0, self.and.into());
        let field = OR.with(field, self.or.into());
        XOR.with(field, self.xor.into()) as u32
    }

    /// The simplest name for what they do, as LLVM chooses it.
    fn pattern(self) -> Swizzle {
        let Self { and, or, xor } = self;
        let only_inverts = and == EVERY_BIT && or == 0;
        let group = LANES - and;
        if only_inverts && xor.is_power_of_two() {
            Swizzle::Swap(xor)
        } else if only_inverts && xor > 0 && (xor + 1).is_power_of_two() {
            Swizzle::Reverse(xor + 1)
        } else if group > 1 && group.is_power_of_two() && or < group && xor == 0 {
            Swizzle::Broadcast { group, lane: or }
        } else {
            Swizzle::Bitmask([4, 3, 2, 1, 0].map(|place| self.effect_on(place)))
        }
    }

    fn effect_on(self, place: u8) -> LaneBit {
        let from_zero = (self.or ^ self.xor) >> place & 1;
        let from_one = ((self.and | self.or) ^ self.xor) >> place & 1;
        match (from_zero, from_one) {
            (0, 0) => LaneBit::Zero,
            (0, _) => LaneBit::Preserved,
            (_, 0) => LaneBit::Inverted,
            _ => LaneBit::One,
        }
    }

    fn with_effects(effects: [LaneBit; 5]) -> Self {
        let mut masks = Self::default();
        for effect in effects {
            let is_used = matches!(effect, LaneBit::Preserved | LaneBit::Inverted);
            masks.and = masks.and << 1 | u8::from(is_used);
            masks.or = masks.or << 1 | u8::from(effect == LaneBit::One);
            masks.xor = masks.xor << 1 | u8::from(effect == LaneBit::Inverted);
        }
        masks
    }
}

/// Whether `size` lanes can be a group, from `least` to `most`.
fn is_group(size: u8, least: u8, most: u8) -> bool {
    size.is_power_of_two() && (least..=most).contains(&size)
}

impl Swizzle {
    /// `None` if the field is no pattern of this generation.
    pub(crate) fn decode(field: u32, family: Family) -> Option<Self> {
        let masks = Masks::of(field);
        match field {
            ..QUAD_PERM => Some(masks.pattern()),
            QUAD_PERM..=LAST_QUAD_PERM => Some(Self::QuadPerm(unpack_lanes(field))),
            FFT.. if family >= Family::Gfx9 => Some(Self::Fft(masks.and)),
            ROTATE.. if family >= Family::Gfx9 => {
                Some(Self::Rotate { is_right: ROTATES_RIGHT.is_set(field), lanes: masks.or })
            }
            _ => None,
        }
    }

    /// `None` if a number is out of range, or this generation lacks the pattern.
    pub(crate) fn encode(self, family: Family) -> Option<u32> {
        let field = match self {
            Self::QuadPerm(lanes) => QUAD_PERM | pack_lanes(lanes)?,
            Self::Swap(group) if is_group(group, 1, LANES / 2) => {
                Masks { and: EVERY_BIT, or: 0, xor: group }.field()
            }
            Self::Reverse(group) if is_group(group, 2, LANES) => {
                Masks { and: EVERY_BIT, or: 0, xor: group - 1 }.field()
            }
            Self::Broadcast { group, lane } if is_group(group, 2, LANES) && lane < group => {
                Masks { and: LANES - group, or: lane, xor: 0 }.field()
            }
            Self::Bitmask(effects) => Masks::with_effects(effects).field(),
            Self::Fft(mask) if family >= Family::Gfx9 && mask < LANES => FFT | u32::from(mask),
            Self::Rotate { is_right, lanes } if family >= Family::Gfx9 && lanes < LANES => {
                ROTATE | Masks { and: 0, or: lanes, xor: is_right.into() }.field()
            }
            _ => return None,
        };
        Some(field)
    }

    /// Reads `swizzle(swap,1)`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (mode, rest) = text.strip_prefix("swizzle(")?.strip_suffix(')')?.split_once(',')?;
        let swizzle = match mode {
            "quad_perm" => Self::QuadPerm(parse_lanes(rest)?),
            "swap" => Self::Swap(parse_integer(rest)?),
            "reverse" => Self::Reverse(parse_integer(rest)?),
            "broadcast" => {
                let (group, lane) = rest.split_once(',')?;
                Self::Broadcast { group: parse_integer(group)?, lane: parse_integer(lane)? }
            }
            "bitmask_perm" => Self::Bitmask(parse_effects(rest)?),
            "fft" => Self::Fft(parse_integer(rest)?),
            "rotate" => {
                let (direction, lanes) = rest.split_once(',')?;
                let direction @ (0 | 1) = parse_integer::<u8>(direction)? else { return None };
                Self::Rotate { is_right: direction == 1, lanes: parse_integer(lanes)? }
            }
            _ => return None,
        };
        Some(swizzle)
    }
}

/// Reads `"01pip"`, with its quotes.
fn parse_effects(text: &str) -> Option<[LaneBit; 5]> {
    let kinds = [LaneBit::Zero, LaneBit::One, LaneBit::Preserved, LaneBit::Inverted];
    let mut effects = Vec::new();
    for letter in text.strip_prefix('"')?.strip_suffix('"')?.chars() {
        effects.push(kinds.into_iter().find(|kind| kind.letter() == letter)?);
    }
    effects.try_into().ok()
}

impl Display for Swizzle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::QuadPerm(lanes) => write!(f, "swizzle(QUAD_PERM,{})", Lanes(&lanes)),
            Self::Swap(group) => write!(f, "swizzle(SWAP,{group})"),
            Self::Reverse(group) => write!(f, "swizzle(REVERSE,{group})"),
            Self::Broadcast { group, lane } => write!(f, "swizzle(BROADCAST,{group},{lane})"),
            Self::Bitmask(effects) => {
                let letters = String::from_iter(effects.map(LaneBit::letter));
                write!(f, "swizzle(BITMASK_PERM,\"{letters}\")")
            }
            Self::Fft(mask) => write!(f, "swizzle(FFT,{mask})"),
            Self::Rotate { is_right, lanes } => {
                write!(f, "swizzle(ROTATE,{},{lanes})", u8::from(is_right))
            }
        }
    }
}
