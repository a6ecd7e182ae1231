//! Immediate operands that are written by name, such as `vmcnt(0)` and `hwreg(HW_REG_MODE)`.

use std::borrow::Cow;

use super::delay::{Delay, Dependency};
use super::hardware_register::HardwareRegister;
use super::interpolation::Interpolant;
use super::message::Message;
use super::wait::{WaitCount, WaitLayout};
use crate::isa::gcn::Machine;
use crate::isa::gcn::tables::form::Style;

/// The modes of `s_set_gpr_idx_on` are four flags.
const GPR_INDEX_MODES: u32 = 1 << 4;
/// The bits of `s_version`'s operand that hold the version. Those above it are flags.
pub(crate) const VERSION_NUMBER: u16 = 0x00ff;
const VERSION_RESERVED: u16 = 0x1f00;

/// The names of `s_version`'s numbers.
pub(crate) const VERSIONS: [(u16, &str); 4] = [
    (0, "UC_VERSION_GFX7"),
    (4, "UC_VERSION_GFX10"),
    (6, "UC_VERSION_GFX11"),
    (9, "UC_VERSION_GFX12"),
];

/// The name of `number` in one of the tables' lists.
pub(crate) fn name_of(number: u32, names: &[(u16, &'static str)]) -> Option<&'static str> {
    let &(_, name) = names.iter().find(|&&(known, _)| u32::from(known) == number)?;
    Some(name)
}

/// The value of an immediate operand that has a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Symbolic {
    /// The fields of a wait or a delay. Those that are left out wait for nothing.
    Calls(Vec<Call>),
    HardwareRegister {
        id: RegisterId,
        offset: u8,
        width: u8,
    },
    /// All of `sendmsg(MSG_GS, GS_OP_CUT, 0)`.
    NamedMessage(Symbol),
    NumberedMessage(Message),
    /// A flag for each of SRC0, SRC1, SRC2 and DST, lowest first.
    GprIndex(u8),
    Version(u16),
    Interpolant(Interpolant),
}

/// One field of a wait or a delay, which is written like a call: `vmcnt(0)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    Wait(WaitCount),
    /// `instid0(VALU_DEP_1)`
    FirstDependency(Dependency),
    /// `instskip(NEXT)`
    Skip(u8),
    /// `instid1(VALU_DEP_1)`
    SecondDependency(Dependency),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RegisterId {
    Named(Symbol),
    Numbered(u8),
}

/// A name whose number differs from one GPU to another. Letter case and spaces do not count.
#[derive(Clone, Debug, Eq)]
pub(crate) struct Symbol(pub Cow<'static, str>);

fn significant(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|&byte| byte != b' ').map(|byte| byte.to_ascii_lowercase())
}

impl Symbol {
    fn is(&self, name: &str) -> bool {
        significant(&self.0).eq(significant(name))
    }
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Self) -> bool {
        self.is(&other.0)
    }
}

impl Style {
    /// Where the counts are, if it is the style of a wait.
    pub(crate) fn wait_layout(self, machine: Machine) -> Option<WaitLayout> {
        match self {
            Self::Waitcnt => Some(WaitLayout::waitcnt(machine.family)),
            Self::Depctr { has_hold: true } => Some(WaitLayout::DEPCTR),
            Self::Depctr { has_hold: false } => Some(WaitLayout::DEPCTR_WITHOUT_HOLD),
            _ => None,
        }
    }

    /// Whether a value is written as several words, as a wait's is.
    pub(crate) fn is_phrase(self) -> bool {
        matches!(self, Self::Waitcnt | Self::Depctr { .. } | Self::Delay | Self::Version)
    }
}

/// The fields of a delay that are not 0.
pub(crate) fn calls_of(delay: Delay) -> impl Iterator<Item = Call> {
    let calls = [
        Call::FirstDependency(delay.first),
        Call::Skip(delay.skip),
        Call::SecondDependency(delay.second),
    ];
    calls.into_iter().filter(|call| {
        !matches!(
            call,
            Call::FirstDependency(Dependency::None)
                | Call::Skip(0)
                | Call::SecondDependency(Dependency::None)
        )
    })
}

impl Symbolic {
    /// `None` if LLVM writes the field as a number.
    pub fn decode(style: Style, field: u32, machine: Machine) -> Option<Self> {
        if let Some(layout) = style.wait_layout(machine) {
            let has_other_bits = field & !layout.idle() != 0;
            if has_other_bits && style != Style::Waitcnt {
                return None;
            }
            return Some(Self::Calls(layout.shown(field).map(Call::Wait).collect()));
        }
        match style {
            Style::Delay if Delay::decode(field) != Delay::default() => {
                Some(Self::Calls(calls_of(Delay::decode(field)).collect()))
            }
            Style::HardwareRegister(names) => {
                let HardwareRegister { id, offset, width } = HardwareRegister::decode(field);
                let id = match name_of(id.into(), names) {
                    Some(name) => RegisterId::Named(Symbol(name.into())),
                    None => RegisterId::Numbered(id),
                };
                Some(Self::HardwareRegister { id, offset, width })
            }
            Style::Message(names) => {
                let message = Message::decode(field, machine.family);
                let used = message.encode(machine.family)?;
                match name_of(used, names) {
                    Some(name) => Some(Self::NamedMessage(Symbol(name.into()))),
                    None if used == field => Some(Self::NumberedMessage(message)),
                    None => None,
                }
            }
            Style::GprIndex if field < GPR_INDEX_MODES => Some(Self::GprIndex(field as u8)),
            Style::Version if field as u16 & VERSION_RESERVED == 0 => {
                let has_flag = field > VERSION_NUMBER.into();
                let has_name = has_flag || name_of(field, &VERSIONS).is_some();
                if has_name { Some(Self::Version(field as u16)) } else { None }
            }
            _ => None,
        }
    }

    /// `None` if a field of this style cannot hold it on this GPU.
    pub fn encode(&self, style: Style, machine: Machine) -> Option<u32> {
        match (self, style) {
            (Self::Calls(calls), Style::Delay) => encode_delay(calls),
            (Self::Calls(calls), _) => encode_wait(calls, style.wait_layout(machine)?),
            (&Self::HardwareRegister { ref id, offset, width }, Style::HardwareRegister(names)) => {
                HardwareRegister { id: id.number(names)?, offset, width }.encode()
            }
            (Self::NamedMessage(symbol), Style::Message(names)) => {
                let &(field, _) = names.iter().find(|(_, name)| symbol.is(name))?;
                Some(field.into())
            }
            (Self::NumberedMessage(message), Style::Message(_)) => message.encode(machine.family),
            (&Self::GprIndex(modes), Style::GprIndex) => Some(modes.into()),
            (&Self::Version(version), Style::Version) => Some(version.into()),
            _ => None,
        }
    }
}

impl RegisterId {
    fn number(&self, names: &[(u16, &str)]) -> Option<u8> {
        let symbol = match self {
            Self::Named(symbol) => symbol,
            Self::Numbered(number) => return Some(*number),
        };
        for &(number, name) in names {
            // gfx12 put `WAVE` into the names, and takes the older ones too.
            if symbol.is(name) || symbol.is(&name.replace("_WAVE_", "_")) {
                return u8::try_from(number).ok();
            }
        }
        None
    }
}

fn encode_wait(calls: &[Call], layout: WaitLayout) -> Option<u32> {
    let mut field = layout.idle();
    for call in calls {
        let Call::Wait(count) = *call else { return None };
        field = layout.with(field, count)?;
    }
    Some(field)
}

/// A field cannot be given twice.
fn encode_delay(calls: &[Call]) -> Option<u32> {
    let mut delay = Delay::default();
    for &call in calls {
        match call {
            Call::FirstDependency(first) if delay.first == Dependency::None => delay.first = first,
            Call::Skip(skip) if delay.skip == 0 => delay.skip = skip,
            Call::SecondDependency(second) if delay.second == Dependency::None => {
                delay.second = second;
            }
            _ => return None,
        }
    }
    delay.encode()
}
