//! The operands of an instruction.

use super::channel::{ChannelSelect, Channels, IndexMode};
use super::digits::push_decimal;

/// One operand, and how the instruction uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// What it is.
    pub value: Value,
    /// Whether the instruction reads it.
    pub is_read: bool,
    /// Whether the instruction writes it.
    pub is_written: bool,
    /// Whether the opcode implies it. VCC is listed both ways where the text names it too.
    pub is_implicit: bool,
    /// What is done to its value before the instruction uses it.
    pub modifiers: SourceModifiers,
}

/// What is done to a source's value before the instruction uses it. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceModifiers {
    /// `-v1` or `neg(1.0)`. It applies after the absolute value.
    pub is_negated: bool,
    /// `|v1|`.
    pub is_absolute: bool,
    /// `sext(v1)`: the byte or half that SDWA selects is extended with its sign.
    pub is_sign_extended: bool,
}

impl SourceModifiers {
    pub(crate) const NONE: Self =
        Self { is_negated: false, is_absolute: false, is_sign_extended: false };

    /// What is left inside `outer`, if those are the outermost. They nest as in `sext(-|v1|)`.
    pub(crate) fn without(self, outer: Self) -> Option<Self> {
        let inner = if outer.is_absolute {
            Self::NONE
        } else if outer.is_negated {
            Self { is_absolute: self.is_absolute, ..Self::NONE }
        } else {
            Self { is_sign_extended: self.is_sign_extended && !outer.is_sign_extended, ..self }
        };
        if inner.union(outer) == self { Some(inner) } else { None }
    }

    /// These with `outer` around them. `None` if they do not nest that way, as in `|-v1|`.
    pub(crate) fn within(self, outer: Self) -> Option<Self> {
        let whole = self.union(outer);
        if whole.without(outer) == Some(self) { Some(whole) } else { None }
    }

    fn union(self, other: Self) -> Self {
        Self {
            is_negated: self.is_negated || other.is_negated,
            is_absolute: self.is_absolute || other.is_absolute,
            is_sign_extended: self.is_sign_extended || other.is_sign_extended,
        }
    }
}

impl From<Value> for Operand {
    /// An operand with no modifiers, which no instruction reads or writes yet.
    fn from(value: Value) -> Self {
        Self {
            value,
            is_read: false,
            is_written: false,
            is_implicit: false,
            modifiers: SourceModifiers::NONE,
        }
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Value::Register(register).into()
    }
}

impl Operand {
    pub(crate) fn read(value: Value) -> Self {
        Self { is_read: true, ..value.into() }
    }

    pub(crate) fn written(value: Value) -> Self {
        Self { is_written: true, ..value.into() }
    }

    pub(crate) fn implicit(self) -> Self {
        Self { is_implicit: true, ..self }
    }

    pub(crate) fn is_inline(self) -> bool {
        matches!(self.value, Value::Inline(_))
    }

    /// Its registers, if it is not a constant.
    pub fn register(&self) -> Option<Register> {
        match self.value {
            Value::Register(register) | Value::Swizzled { register, .. } => Some(register),
            _ => None,
        }
    }
}

/// What an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// One or more registers in a row.
    Register(Register),
    /// An inline constant, as bits of the operand's type.
    Inline(u64),
    /// A constant that follows the instruction, as bits of the operand's type.
    Literal(u64),
    /// A number in a field of its own, such as an offset or a wait's counts.
    Immediate(i64),
    /// Not used: `off`, or TeraScale's `____`.
    Off,
    /// A TeraScale register with a swizzle, such as `R5.zy0_`.
    #[non_exhaustive]
    Swizzled {
        /// The register, with just the channels that are read or written.
        register: Register,
        /// For a destination, what each of its channels gets. For a source, where each
        /// component of the value comes from.
        selects: [ChannelSelect; 4],
    },
}

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum RegisterFile {
    /// `v0` and on.
    Vector,
    /// `a0` and on.
    Accumulator,
    /// `s0` and on.
    Scalar,
    /// `ttmp0` and on.
    Trap,
    /// The vector condition code.
    Vcc,
    /// The mask of active lanes.
    Exec,
    /// The scalar condition code.
    Scc,
    /// `m0`.
    M0,
    /// The rounding and denormal modes.
    Mode,
    /// `flat_scratch`.
    FlatScratch,
    /// `null`, which reads as 0 and drops what is written.
    Null,
    /// Any other of GCN's that has a name. Its number is its code.
    Other,
    /// TeraScale's `R0` to `R127`. The last four are the clause temporaries, `T3` to `T0`.
    General,
    /// TeraScale's `PV`: what slots x, y, z and w computed in the previous group.
    PreviousVector,
    /// TeraScale's `PS`: what slot t computed in the previous group.
    PreviousScalar,
    /// TeraScale's four windows of 32 constants each: `KC1[3]` has the number 35.
    ConstantCache,
    /// TeraScale's interpolation parameters, `Param0` and on.
    Parameter,
    /// TeraScale's queues of results from LDS, `QA` and `QB`.
    LdsQueue,
    /// What TeraScale's MOVA_INT writes: `AR.x`, `PC`, `CF_IDX0`, `CF_IDX1`, `CG0` and on.
    Address,
    /// Any other source of TeraScale's, such as `TIME_LO`. Its number is its SEL field.
    Special,
}

/// 16 bits of a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Half {
    /// `.l`
    Low,
    /// `.h`
    High,
}

/// One or more registers in a row. GCN's have 32 bits, and TeraScale's four channels of 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Register {
    /// Their kind.
    pub file: RegisterFile,
    /// The number of the first.
    pub first: u16,
    /// How many there are.
    pub count: u16,
    /// Which half, if it is not the whole.
    pub half: Option<Half>,
    /// Which channels of each, on TeraScale.
    pub channels: Channels,
    /// How the number is changed when the instruction runs, on TeraScale.
    pub index: Option<IndexMode>,
}

impl Register {
    pub(crate) const SCC: Self = Self::new(RegisterFile::Scc, 0, 1);

    /// `count` whole registers, from the number `first`.
    #[inline]
    pub const fn new(file: RegisterFile, first: u16, count: u16) -> Self {
        Self { file, first, count, half: None, channels: Channels::ALL, index: None }
    }

    /// Whether the two may share a bit. A register with an index may be any of its kind.
    pub fn overlaps(self, other: Self) -> bool {
        if self.file != other.file || self.file == RegisterFile::Null {
            return false;
        }
        let is_indexed = self.index.is_some() || other.index.is_some();
        let numbers_meet = is_indexed || (self.first < other.end() && other.first < self.end());
        let halves_meet = self.half.is_none() || other.half.is_none() || self.half == other.half;
        numbers_meet && halves_meet && self.channels.intersects(other.channels)
    }

    /// Whether every bit of `other` is sure to be in this one.
    pub(crate) fn covers(self, other: Self) -> bool {
        self.file == other.file
            && self.first <= other.first
            && other.end() <= self.end()
            && (self.half.is_none() || self.half == other.half)
            && self.channels.includes(other.channels)
            && self.index.is_none()
            && other.index.is_none()
    }

    pub(crate) fn end(self) -> u16 {
        self.first.saturating_add(self.count)
    }

    /// Whether each lane has its own: it is a vector or an accumulation register.
    pub(crate) fn is_per_lane(self) -> bool {
        matches!(self.file, RegisterFile::Vector | RegisterFile::Accumulator)
    }

    /// Appends the text of GCN registers that have numbers, such as `v[2:3]`.
    #[inline(always)]
    pub(crate) fn push_numbered(self, out: &mut String) {
        match self.file {
            RegisterFile::Vector => out.push('v'),
            RegisterFile::Scalar => out.push('s'),
            RegisterFile::Accumulator => out.push('a'),
            _ => out.push_str("ttmp"),
        }
        if self.count > 1 {
            out.push('[');
            push_decimal(out, self.first.into());
            out.push(':');
            push_decimal(out, (self.end() - 1).into());
            out.push(']');
            return;
        }
        push_decimal(out, self.first.into());
        match self.half {
            Some(Half::Low) => out.push_str(".l"),
            Some(Half::High) => out.push_str(".h"),
            None => {}
        }
    }
}
