//! The types of a random program, by their names in include/types.h.

use std::fmt;

use super::super::input::Number;
use crate::random::Random;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub name: &'static str,
    pub number: Number,
    /// 1 for a scalar.
    pub length: u32,
}

const fn scalar(name: &'static str, number: Number) -> Type {
    Type { name, number, length: 1 }
}

pub const U32: Type = scalar("u32", Number::integer(32));

const SCALARS: [Type; 11] = [
    scalar("i8", Number::integer(8)),
    scalar("u8", Number::integer(8)),
    scalar("i16", Number::integer(16)),
    scalar("u16", Number::integer(16)),
    scalar("i32", Number::integer(32)),
    U32,
    scalar("i64", Number::integer(64)),
    scalar("u64", Number::integer(64)),
    scalar("f16", Number::float(16, 10)),
    scalar("f32", Number::float(32, 23)),
    scalar("f64", Number::float(64, 52)),
];

impl Type {
    pub fn random(random: &mut Random) -> Self {
        let length = random.pick(&[1, 1, 1, 1, 1, 1, 2, 2, 4]);
        Self::random_of_length(random, length)
    }

    /// Floats are as likely as integers. No vector is longer than 16 bytes.
    pub fn random_of_length(random: &mut Random, length: u32) -> Self {
        let is_float = random.one_in(2);
        loop {
            let element = random.pick(&SCALARS);
            if element.number.is_float() == is_float && element.number.width * length <= 128 {
                return Self { length, ..element };
            }
        }
    }

    pub fn element(self) -> Self {
        Self { length: 1, ..self }
    }

    pub fn is_float(self) -> bool {
        self.number.is_float()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.length == 1 {
            write!(formatter, "{}", self.name)
        } else {
            write!(formatter, "Vector<{}, {}>", self.name, self.length)
        }
    }
}
