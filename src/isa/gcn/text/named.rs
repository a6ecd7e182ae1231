//! Immediates that are written by name, such as `vmcnt(0)` and `hwreg(HW_REG_MODE)`, in both directions.

use std::fmt::Write;

use crate::isa::digits::{push_decimal, push_hex};
use crate::isa::gcn::Machine;
use crate::isa::gcn::decode::constant::Number;
use crate::isa::gcn::tables::form::{Bits, Run, Style};
use crate::target::Family;

/// The fields of a wait. One that is all ones waits for nothing, and is left out.
type Counters = &'static [(&'static str, Bits)];

const fn waitcnt(
    vm: &'static [Run],
    exp: &'static [Run],
    lgkm: &'static [Run],
) -> [(&'static str, Bits); 3] {
    [("vmcnt", Bits(vm)), ("expcnt", Bits(exp)), ("lgkmcnt", Bits(lgkm))]
}

static WAITCNT: [[(&str, Bits); 3]; 4] = [
    waitcnt(
        &[Run { low: 0, width: 4, place: 0 }],
        &[Run { low: 4, width: 3, place: 0 }],
        &[Run { low: 8, width: 4, place: 0 }],
    ),
    waitcnt(
        &[Run { low: 0, width: 4, place: 0 }, Run { low: 14, width: 2, place: 4 }],
        &[Run { low: 4, width: 3, place: 0 }],
        &[Run { low: 8, width: 4, place: 0 }],
    ),
    waitcnt(
        &[Run { low: 0, width: 4, place: 0 }, Run { low: 14, width: 2, place: 4 }],
        &[Run { low: 4, width: 3, place: 0 }],
        &[Run { low: 8, width: 6, place: 0 }],
    ),
    waitcnt(
        &[Run { low: 10, width: 6, place: 0 }],
        &[Run { low: 0, width: 3, place: 0 }],
        &[Run { low: 4, width: 6, place: 0 }],
    ),
];
static DEPCTR: [(&str, Bits); 7] = [
    ("depctr_hold_cnt", Bits(&[Run { low: 7, width: 1, place: 0 }])),
    ("depctr_sa_sdst", Bits(&[Run { low: 0, width: 1, place: 0 }])),
    ("depctr_va_vdst", Bits(&[Run { low: 12, width: 4, place: 0 }])),
    ("depctr_va_sdst", Bits(&[Run { low: 9, width: 3, place: 0 }])),
    ("depctr_va_ssrc", Bits(&[Run { low: 8, width: 1, place: 0 }])),
    ("depctr_va_vcc", Bits(&[Run { low: 1, width: 1, place: 0 }])),
    ("depctr_vm_vsrc", Bits(&[Run { low: 2, width: 3, place: 0 }])),
];

#[rustfmt::skip]
const DEPENDENCIES: [&str; 12] = [
    "NO_DEP", "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4", "TRANS32_DEP_1", "TRANS32_DEP_2",
    "TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3",
];
/// Each field of `s_delay_alu`: its name, shift, mask and values.
const DELAY: [(&str, u32, u32, &[&str]); 3] = [
    ("instid0", 0, 15, &DEPENDENCIES),
    ("instskip", 4, 7, &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"]),
    ("instid1", 7, 15, &DEPENDENCIES),
];
const GPR_INDEX_MODES: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];
const VERSIONS: [(u32, &str); 4] = [
    (0, "UC_VERSION_GFX7"),
    (4, "UC_VERSION_GFX10"),
    (6, "UC_VERSION_GFX11"),
    (9, "UC_VERSION_GFX12"),
];
const VERSION_FLAGS: [(u32, &str); 3] = [
    (0x2000, "UC_VERSION_W64_BIT"),
    (0x4000, "UC_VERSION_W32_BIT"),
    (0x8000, "UC_VERSION_MDP_BIT"),
];

fn counters(style: Style, machine: Machine) -> Counters {
    match (style, machine.family) {
        (Style::Depctr { has_hold }, _) => &DEPCTR[usize::from(!has_hold)..],
        (_, Family::Gfx9) => &WAITCNT[1],
        (_, Family::Gfx10) => &WAITCNT[2],
        (_, Family::Gfx11 | Family::Gfx12) => &WAITCNT[3],
        _ => &WAITCNT[0],
    }
}

fn mask_of(counters: &[(&str, Bits)]) -> u32 {
    counters
        .iter()
        .flat_map(|(_, bits)| bits.0)
        .map(|&Run { low, width, .. }| ((1 << width) - 1) << low)
        .sum()
}

/// Whether `text` starts as a value of this style does, on some GPU.
pub(crate) fn may_name(style: Style, text: &str) -> bool {
    let name = text.trim_start_matches(['|', '&']).split('(').next().unwrap_or_default();
    match style {
        Style::Waitcnt => WAITCNT[0].iter().any(|(known, _)| *known == name),
        Style::Depctr { .. } => DEPCTR.iter().any(|(known, _)| *known == name),
        Style::Delay => DELAY.iter().any(|(known, ..)| *known == name),
        Style::GprIndex | Style::HardwareRegister(_) | Style::Message(_) => text.contains('('),
        Style::Version | Style::Swizzle | Style::Lanes => true,
        _ => false,
    }
}

/// `None` if the value means nothing.
pub(crate) fn print(style: Style, value: u32, machine: Machine, out: &mut String) -> Option<()> {
    let start = out.len();
    match style {
        Style::Depctr { .. } if value & !mask_of(counters(style, machine)) != 0 => {
            push_hex(out, value.into())
        }
        Style::Waitcnt | Style::Depctr { .. } => {
            let counters = counters(style, machine);
            let waits_for = |counters| !value & mask_of(counters) != 0;
            for (name, bits) in counters
                .iter()
                .filter(|counter| waits_for(std::slice::from_ref(counter)) || !waits_for(counters))
            {
                out.extend([if out.len() > start { " " } else { "" }, name, "("]);
                push_decimal(out, bits.get(&[value, 0, 0, 0, 0]) as i64);
                out.push(')');
            }
        }
        Style::Delay if value & 0x7ff == 0 => out.push('0'),
        Style::Delay => {
            for (name, shift, mask, values) in
                DELAY.into_iter().filter(|(_, shift, mask, _)| value >> shift & mask != 0)
            {
                out.extend([
                    if out.len() > start { " | " } else { "" },
                    name,
                    "(",
                    values.get((value >> shift & mask) as usize)?,
                    ")",
                ]);
            }
        }
        Style::GprIndex if value < 16 => {
            let modes: Vec<_> = (0..4)
                .filter(|mode| value >> mode & 1 != 0)
                .map(|mode| GPR_INDEX_MODES[mode])
                .collect();
            write!(out, "gpr_idx({})", modes.join(",")).ok()?;
        }
        Style::Version if value & 0x1f00 == 0 => {
            let version = VERSIONS
                .iter()
                .find(|(code, _)| *code == value & 255)
                .map_or((value & 255).to_string(), |(_, name)| (*name).into());
            let with_flag = |text: String, (_, flag): &(u32, &str)| {
                if text.contains('|') {
                    format!("({text})|{flag}")
                } else {
                    format!("{text}|{flag}")
                }
            };
            out.push_str(
                &VERSION_FLAGS
                    .iter()
                    .filter(|(flag, _)| value & flag != 0)
                    .fold(version, with_flag),
            );
        }
        Style::Lanes => write!(out, "[{}]", list(value, 3, 8)).ok()?,
        Style::Swizzle => out.push_str(&swizzle(value, machine)),
        Style::HardwareRegister(names) => {
            let id = value & 63;
            let offset = value >> 6 & 31;
            let width = (value >> 11) + 1;
            let name = names
                .iter()
                .find(|(known, _)| u32::from(*known) == id)
                .map_or(id.to_string(), |(_, name)| (*name).into());
            if (offset, width) == (0, 32) {
                write!(out, "hwreg({name})")
            } else {
                write!(out, "hwreg({name}, {offset}, {width})")
            }
            .ok()?;
        }
        Style::Message(names) => {
            let (used, id) = if machine.family >= Family::Gfx11 {
                (value & 255, value & 255)
            } else {
                (value & 0x37f, value & 15)
            };
            match names.iter().find(|(known, _)| u32::from(*known) == used) {
                Some((_, text)) => out.push_str(text),
                None if used == value => {
                    write!(out, "sendmsg({id}, {}, {})", (value - id) >> 4 & 7, value >> 8).ok()?
                }
                None => push_decimal(out, value.into()),
            }
        }
        _ => push_hex(out, value.into()),
    }
    Some(())
}

fn list(value: u32, width: u32, count: u32) -> String {
    (0..count)
        .map(|index| (value >> (index * width) & ((1 << width) - 1)).to_string())
        .collect::<Vec<_>>()
        .join(",")
}

fn swizzle(value: u32, machine: Machine) -> String {
    let and = value & 31;
    let or = value >> 5 & 31;
    let xor = value >> 10 & 31;
    let group = 32 - and;
    let mode = match value {
        0xe000.. if machine.family >= Family::Gfx9 => format!("FFT,{and}"),
        0xc000.. if machine.family >= Family::Gfx9 => format!("ROTATE,{},{or}", xor & 1),
        0x8000..=0x80ff => format!("QUAD_PERM,{}", list(value, 2, 4)),
        0x8100.. => return value.to_string(),
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => format!("SWAP,{xor}"),
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
            format!("REVERSE,{}", xor + 1)
        }
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            format!("BROADCAST,{group},{or}")
        }
        _ => {
            // What becomes of a lane number's bit that is 0, and of one that is 1.
            let effect = |bit: u32| {
                ['0', 'i', 'p', '1']
                    [((or ^ xor) >> bit & 1 | (((and | or) ^ xor) >> bit & 1) << 1) as usize]
            };
            format!("BITMASK_PERM,\"{}\"", (0..5).rev().map(effect).collect::<String>())
        }
    };
    format!("swizzle({mode})")
}

/// `text` is in lower case, with no spaces.
pub(crate) fn parse(style: Style, text: &str, machine: Machine) -> Option<u32> {
    let position = |names: &[&str], name: &str| {
        names.iter().position(|known| known.eq_ignore_ascii_case(name)).map(|index| index as u32)
    };
    match style {
        Style::Waitcnt | Style::Depctr { .. } => {
            let counters = counters(style, machine);
            calls(text).try_fold(mask_of(counters), |value, call| {
                let (name, count) = call?;
                let bits = counters.iter().find(|(known, _)| *known == name)?.1;
                let count = below(count, 1 << bits.width())?;
                Some(bits.each().fold(value, |value, (bit, place)| {
                    value & !(1 << bit) | (count >> place & 1) << bit
                }))
            })
        }
        Style::Delay => calls(text).try_fold(0, |value, call| {
            let (name, argument) = call?;
            let (_, shift, mask, values) = DELAY.into_iter().find(|(known, ..)| *known == name)?;
            (value >> shift & mask == 0).then_some(value | position(values, argument)? << shift)
        }),
        Style::GprIndex => arguments(text, "gpr_idx")?
            .iter()
            .filter(|mode| !mode.is_empty())
            .try_fold(0, |value, mode| Some(value | 1 << position(&GPR_INDEX_MODES, mode)?)),
        Style::Version => {
            text.split('|').map(|term| term.trim_matches(['(', ')'])).try_fold(0, |value, term| {
                let named = VERSIONS
                    .iter()
                    .chain(&VERSION_FLAGS)
                    .find(|(_, name)| name.eq_ignore_ascii_case(term));
                Some(value | named.map(|(code, _)| *code).or_else(|| below(term, 1 << 16))?)
            })
        }
        Style::Lanes => parse_list(
            &text.strip_prefix('[')?.strip_suffix(']')?.split(',').collect::<Vec<_>>(),
            3,
            8,
        ),
        Style::Swizzle => parse_swizzle(&arguments(text, "swizzle")?, machine),
        Style::HardwareRegister(names) => {
            let (name, offset, width) = match arguments(text, "hwreg")?[..] {
                [name] => (name, 0, 32),
                [name, offset, width] => (name, below(offset, 32)?, below(width, 33)?),
                _ => return None,
            };
            let named = names.iter().find(|(_, known)| {
                known.eq_ignore_ascii_case(name)
                    || known.replace("_WAVE_", "_").eq_ignore_ascii_case(name)
            });
            Some(
                named.map(|(id, _)| u32::from(*id)).or_else(|| below(name, 64))?
                    | offset << 6
                    | width.checked_sub(1)? << 11,
            )
        }
        Style::Message(names) => {
            let named = names
                .iter()
                .find(|(_, known)| known.replace(' ', "").eq_ignore_ascii_case(text))
                .map(|(value, _)| u32::from(*value));
            let limits = if machine.family >= Family::Gfx11 { [256, 1, 1] } else { [16, 8, 4] };
            let numbers = arguments(text, "sendmsg").filter(|numbers| numbers.len() <= 3)?;
            named.or_else(|| {
                numbers
                    .iter()
                    .zip(limits)
                    .zip([0, 4, 8])
                    .try_fold(0, |value, ((number, limit), shift)| {
                        Some(value | below(number, limit)? << shift)
                    })
            })
        }
        _ => None,
    }
}

fn below(text: &str, limit: u32) -> Option<u32> {
    u32::try_from(Number::integer(text)?).ok().filter(|&value| value < limit)
}

/// Each `name(argument)` of a text, whatever joins them.
fn calls(text: &str) -> impl Iterator<Item = Option<(&str, &str)>> {
    text.split_inclusive(')')
        .map(|call| call.trim_start_matches(['&', '|', ',']).strip_suffix(')')?.split_once('('))
}

fn arguments<'a>(text: &'a str, name: &str) -> Option<Vec<&'a str>> {
    Some(text.strip_prefix(name)?.strip_prefix('(')?.strip_suffix(')')?.split(',').collect())
}

fn parse_list(items: &[&str], width: u32, count: usize) -> Option<u32> {
    if items.len() != count {
        return None;
    }
    let mut value = 0;
    for item in items.iter().rev() {
        value = value << width | below(item, 1 << width)?;
    }
    Some(value)
}

fn parse_swizzle(arguments: &[&str], machine: Machine) -> Option<u32> {
    let size = |text: &str, least: u32, most: u32| {
        below(text, most + 1).filter(|size| size.is_power_of_two() && *size >= least)
    };
    let is_gfx9 = machine.family >= Family::Gfx9;
    match arguments {
        ["quad_perm", lanes @ ..] => Some(0x8000 | parse_list(lanes, 2, 4)?),
        ["swap", group] => Some(31 | size(group, 1, 16)? << 10),
        ["reverse", group] => Some(31 | (size(group, 2, 32)? - 1) << 10),
        ["broadcast", group, lane] => {
            size(group, 2, 32).and_then(|group| Some((32 - group) | below(lane, group)? << 5))
        }
        ["fft", mask] if is_gfx9 => Some(0xe000 | below(mask, 32)?),
        ["rotate", direction, size] if is_gfx9 => {
            Some(0xc000 | below(direction, 2)? << 10 | below(size, 32)? << 5)
        }
        ["bitmask_perm", effects] => {
            let effects = effects
                .strip_prefix('"')?
                .strip_suffix('"')
                .filter(|effects| effects.len() == 5)?;
            effects.chars().try_fold(0, |value, effect| {
                Some(value << 1 | [0, 1 << 5, 1, 1 | 1 << 10]["01pi".find(effect)?])
            })
        }
        _ => None,
    }
}
