//! The text of immediates that are written by name, such as `vmcnt(0)`, in both directions.

use std::fmt::Write;

use super::tokens::canonical;
use crate::isa::digits::push_decimal;
use crate::isa::gcn::immediate::delay::{Dependency, skip_name, skip_named};
use crate::isa::gcn::immediate::hardware_register::HardwareRegister;
use crate::isa::gcn::immediate::interpolation::Interpolant;
use crate::isa::gcn::immediate::message::Message;
use crate::isa::gcn::immediate::symbolic::{
    Call, RegisterId, Symbol, Symbolic, VERSION_NUMBER, VERSIONS, name_of,
};
use crate::isa::gcn::immediate::wait::{WaitCount, WaitCounter};
use crate::isa::gcn::named_enum::spells;
use crate::isa::gcn::number::parse_integer;

/// The names of the fields of `s_delay_alu`.
pub(super) const FIRST_DEPENDENCY: &str = "instid0";
pub(super) const SKIP: &str = "instskip";
pub(super) const SECOND_DEPENDENCY: &str = "instid1";

/// In the order of their bits.
const GPR_INDEX_MODES: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];
const VERSION_FLAGS: [(u16, &str); 3] = [
    (0x2000, "UC_VERSION_W64_BIT"),
    (0x4000, "UC_VERSION_W32_BIT"),
    (0x8000, "UC_VERSION_MDP_BIT"),
];

/// Appends the fields of a wait or a delay. A reserved value has no name, and is left empty.
#[inline]
pub(super) fn push_calls(out: &mut String, calls: impl Iterator<Item = Call>) {
    for (index, call) in calls.enumerate() {
        if index > 0 {
            out.push_str(if let Call::Wait(_) = call { " " } else { " | " });
        }
        match call {
            Call::Wait(count) => {
                out.push_str(count.counter.name());
                out.push('(');
                push_decimal(out, count.at_most.into());
                out.push(')');
            }
            Call::FirstDependency(first) => push_call(out, FIRST_DEPENDENCY, first.name()),
            Call::Skip(skip) => push_call(out, SKIP, skip_name(skip)),
            Call::SecondDependency(second) => push_call(out, SECOND_DEPENDENCY, second.name()),
        }
    }
}

fn push_call(out: &mut String, name: &str, value: Option<&str>) {
    out.extend([name, "(", value.unwrap_or_default(), ")"]);
}

pub(super) fn push_symbolic(out: &mut String, symbolic: &Symbolic) {
    match *symbolic {
        Symbolic::Calls(ref calls) => push_calls(out, calls.iter().copied()),
        Symbolic::HardwareRegister { ref id, offset, width } => {
            out.push_str("hwreg(");
            match id {
                RegisterId::Named(Symbol(name)) => out.push_str(name),
                RegisterId::Numbered(number) => push_decimal(out, (*number).into()),
            }
            if offset != 0 || width != HardwareRegister::WHOLE {
                let _ = write!(out, ", {offset}, {width}");
            }
            out.push(')');
        }
        Symbolic::NamedMessage(Symbol(ref text)) => out.push_str(text),
        Symbolic::NumberedMessage(Message { id, operation, stream }) => {
            let _ = write!(out, "sendmsg({id}, {operation}, {stream})");
        }
        Symbolic::GprIndex(flags) => {
            let mut modes = Vec::new();
            for (bit, mode) in GPR_INDEX_MODES.into_iter().enumerate() {
                if flags >> bit & 1 != 0 {
                    modes.push(mode);
                }
            }
            out.extend(["gpr_idx(", &modes.join(","), ")"]);
        }
        Symbolic::Version(version) => out.push_str(&version_text(version)),
        Symbolic::Interpolant(interpolant) => {
            let _ = write!(out, "{interpolant}");
        }
    }
}

fn version_text(version: u16) -> String {
    let number = version & VERSION_NUMBER;
    let mut text = match name_of(number.into(), &VERSIONS) {
        Some(name) => name.to_owned(),
        None => number.to_string(),
    };
    for (flag, name) in VERSION_FLAGS {
        if version & flag == 0 {
            continue;
        }
        text =
            if text.contains('|') { format!("({text})|{name}") } else { format!("{text}|{name}") };
    }
    text
}

/// `text` is in lower case, with no spaces.
pub(super) fn read_symbolic(text: &str) -> Option<Symbolic> {
    if let Some(interpolant) = Interpolant::parse(text) {
        return Some(Symbolic::Interpolant(interpolant));
    }
    match split_call(text) {
        Some(("hwreg", inside)) => read_hardware_register(inside),
        Some(("sendmsg", inside)) => Some(match read_message(inside) {
            Some(message) => Symbolic::NumberedMessage(message),
            None => Symbolic::NamedMessage(Symbol(canonical(text).into())),
        }),
        Some(("gpr_idx", inside)) => read_gpr_index(inside),
        _ => read_calls(text).or_else(|| read_version(text)),
    }
}

/// The two parts of `name(inside)`.
fn split_call(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix(')')?.split_once('(')
}

/// Reads the fields of a wait or a delay, whatever joins them.
fn read_calls(text: &str) -> Option<Symbolic> {
    let mut calls = Vec::new();
    for call in text.split_inclusive(')') {
        let (name, inside) = split_call(call.trim_start_matches(['&', '|', ',']))?;
        calls.push(match name {
            FIRST_DEPENDENCY => Call::FirstDependency(Dependency::named(inside)?),
            SKIP => Call::Skip(skip_named(inside)?),
            SECOND_DEPENDENCY => Call::SecondDependency(Dependency::named(inside)?),
            _ => Call::Wait(WaitCount {
                counter: WaitCounter::named(name)?,
                at_most: parse_integer(inside)?,
            }),
        });
    }
    if calls.is_empty() { None } else { Some(Symbolic::Calls(calls)) }
}

fn read_hardware_register(inside: &str) -> Option<Symbolic> {
    let (name, range) = match inside.split_once(',') {
        Some((name, range)) => (name, Some(range.split_once(',')?)),
        None => (inside, None),
    };
    let id = match parse_integer(name) {
        Some(number) => RegisterId::Numbered(number),
        None => RegisterId::Named(Symbol(name.to_owned().into())),
    };
    let (offset, width) = match range {
        Some((offset, width)) => (parse_integer(offset)?, parse_integer(width)?),
        None => (0, HardwareRegister::WHOLE),
    };
    Some(Symbolic::HardwareRegister { id, offset, width })
}

/// Reads up to three numbers.
fn read_message(inside: &str) -> Option<Message> {
    let mut numbers = inside.splitn(3, ',');
    Some(Message {
        id: parse_integer(numbers.next()?)?,
        operation: parse_integer(numbers.next().unwrap_or("0"))?,
        stream: parse_integer(numbers.next().unwrap_or("0"))?,
    })
}

fn read_gpr_index(inside: &str) -> Option<Symbolic> {
    let mut flags = 0;
    for mode in inside.split(',').filter(|mode| !mode.is_empty()) {
        flags |= 1 << GPR_INDEX_MODES.iter().position(|known| spells(mode, known))?;
    }
    Some(Symbolic::GprIndex(flags))
}

/// Reads names and numbers that are joined by `|`.
fn read_version(text: &str) -> Option<Symbolic> {
    let mut version = 0;
    for term in text.split('|') {
        let term = term.trim_matches(['(', ')']);
        let mut names = VERSIONS.into_iter().chain(VERSION_FLAGS);
        version |= match names.find(|(_, name)| spells(term, name)) {
            Some((bits, _)) => bits,
            None => parse_integer(term)?,
        };
    }
    Some(Symbolic::Version(version))
}
