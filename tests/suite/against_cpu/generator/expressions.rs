//! Random expressions. None has a side effect, and each has one defined value.

use super::types::{Type, U32};
use super::{Generator, Variable};

// In a form, each `$` stands for an operand of the result's type, and `T` for that type. The
// functions are those of include/operations.h.

const ANY_FORMS: &[&str] = &[
    "$ + $",
    "$ - $",
    "$ * $",
    "T($ * $) + $",
    "-$",
    "absolute($)",
    "min($, $)",
    "max($, $)",
    "clamp($, $, $)",
    "$ < $ ? $ : $",
    "$ == $ ? $ : $",
];

const INTEGER_FORMS: &[&str] = &[
    "$ & $",
    "$ | $",
    "$ ^ $",
    "~$",
    "$ & ~$",
    "$ / divisor($)",
    "$ % divisor($)",
    "shift_left($, $)",
    "shift_right($, $)",
    "$ >> T(3)",
    "funnel_left($, $, $)",
    "funnel_right($, $, $)",
    "add_saturated($, $)",
    "sub_saturated($, $)",
    "multiply_high($, $)",
    "median($, $, $)",
    "low_bits<6>($)",
    "$ + count_ones($)",
    "$ + leading_zeros($)",
    "$ - trailing_zeros($)",
    "reverse_bits($)",
];

const FLOAT_FORMS: &[&str] = &[
    "$ + $",
    "$ * $",
    "$ / $",
    "fused($, $, $)",
    "fused($, T(-$), absolute($))",
    "root(absolute($))",
    "root($)",
    "minimum($, $)",
    "maximum($, $)",
    "round_down($)",
    "round_up($)",
    "round_to_zero($)",
    "round_to_even($)",
    "round_away($)",
    "with_sign($, $)",
    "without_nan($)",
];

const RELATIONS: &[&str] = &["<", "<=", ">", ">=", "==", "!="];

/// What an expression may be made of.
#[derive(Clone, Copy)]
pub struct Budget {
    pub depth: u32,
    /// Whether only values that are the same in all lanes may be used.
    pub is_uniform: bool,
}

impl Budget {
    fn deeper(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }
}

impl Generator {
    pub fn expression(&mut self, of: Type, budget: Budget) -> String {
        if budget.depth == 0 || self.random.one_in(4) {
            self.leaf(of, budget)
        } else {
            self.operation(of, budget)
        }
    }

    /// An expression that is more than a variable or a constant.
    pub fn operation(&mut self, of: Type, budget: Budget) -> String {
        let budget = budget.deeper();
        match self.random.below(16) {
            0 | 1 => {
                let from = Type::random_of_length(&mut self.random, of.length);
                format!("cast<{of}>({})", self.expression(from, budget))
            }
            2 => {
                let condition = self.condition(budget);
                let first = self.expression(of, budget);
                let second = self.expression(of, budget);
                format!("{of}({condition} ? {first} : {second})")
            }
            3 => self.reshaped(of, budget),
            4..=8 => {
                let form = self.random.pick(ANY_FORMS);
                self.fill(form, of, budget)
            }
            _ => {
                let forms = if of.is_float() { FLOAT_FORMS } else { INTEGER_FORMS };
                let form = self.random.pick(forms);
                self.fill(form, of, budget)
            }
        }
    }

    pub fn condition(&mut self, budget: Budget) -> String {
        if budget.depth > 0 && self.random.one_in(4) {
            let first = self.condition(budget.deeper());
            let second = self.condition(budget.deeper());
            let connective = self.random.pick(&["&&", "||", "!=", "&& !"]);
            return format!("({first} {connective} {second})");
        }
        let of = self.usual_type().element();
        let first = self.expression(of, budget.deeper());
        let second = self.expression(of, budget.deeper());
        format!("({first} {} {second})", self.random.pick(RELATIONS))
    }

    fn fill(&mut self, form: &str, of: Type, budget: Budget) -> String {
        let mut text = String::new();
        for symbol in form.chars() {
            match symbol {
                '$' => text += &self.expression(of, budget),
                'T' => text += &of.to_string(),
                _ => text.push(symbol),
            }
        }
        // C++ widens small integers, so the result is narrowed again.
        format!("{of}({text})")
    }

    /// A vector from its elements, or an element from a vector.
    fn reshaped(&mut self, of: Type, budget: Budget) -> String {
        if of.length == 1 {
            let vector = self.expression(Type { length: 2, ..of }, budget);
            return format!("{of}({vector}.{})", self.random.pick(&["x", "y"]));
        }
        if self.random.one_in(2) {
            let order = if of.length == 2 { ["yx", "xx", "yy"] } else { ["wzyx", "xxzz", "ywxz"] };
            let vector = self.expression(of, budget);
            return format!("{of}({vector}.{})", self.random.pick(&order));
        }
        let mut elements = Vec::new();
        for _ in 0..of.length {
            elements.push(self.expression(of.element(), budget.deeper()));
        }
        format!("{of}{{{}}}", elements.join(", "))
    }

    /// A constant, or a variable of any type.
    fn leaf(&mut self, of: Type, budget: Budget) -> String {
        let mut usable = self.variables.clone();
        if budget.is_uniform {
            usable.retain(|variable| variable.is_uniform);
        }
        // LLVM would simplify most operations on two equal operands.
        usable.retain(|variable| variable.name != self.last_read);
        if usable.is_empty() || self.random.one_in(8) {
            return self.constant(of);
        }
        if usable.iter().any(|variable| variable.of == of) && !self.random.one_in(6) {
            usable.retain(|variable| variable.of == of);
        }
        let variable = self.random.pick(&usable);
        self.last_read.clone_from(&variable.name);
        let value = self.place(&variable, budget);
        if variable.of == of {
            value
        } else if variable.of.length == of.length {
            format!("cast<{of}>({value})")
        } else {
            let element = if variable.of.length == 1 { "" } else { ".y" };
            format!("{of}(cast<{}>({value}{element}))", of.element())
        }
    }

    /// The variable itself, or an element if it is an array.
    pub fn place(&mut self, variable: &Variable, budget: Budget) -> String {
        match variable.array_length {
            Some(length) => {
                let index = self.leaf(U32, budget.deeper());
                format!("{}[{index} % {length}]", variable.name)
            }
            None => variable.name.clone(),
        }
    }

    fn constant(&mut self, of: Type) -> String {
        let element = of.element();
        if self.random.one_in(2) {
            // Most of these need no literal in an instruction.
            let floats = ["0.5", "1", "-1", "2", "-4", "0", "3"];
            let integers = ["1", "2", "-1", "8", "16", "64", "-16"];
            let value = self.random.pick(if of.is_float() { &floats } else { &integers });
            return format!("{of}({element}({value}))");
        }
        let number = of.number;
        let bits = number.sample(&mut self.random) & (u64::MAX >> (64 - number.width));
        format!("{of}(as<{element}>(u{}({bits:#x})))", number.width)
    }
}
