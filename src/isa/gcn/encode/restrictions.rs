//! What a GPU forbids although its fields can express it. LLVM's assembler refuses each of these,
//! but its disassembler, from which the tables come, does not.

use super::image;
use super::operand_classes;
use crate::isa::gcn::Inst;
use crate::isa::gcn::Machine;
use crate::isa::gcn::tables::form::{Class, Form, Part, Style};
use crate::isa::gcn::text::parse::split_suffix;
use crate::isa::{Operand, Register, RegisterFile, Value};
use crate::target::{Family, Trait};

struct Restriction {
    holds_on: fn(Machine) -> bool,
    is_broken: fn(&Inst, &str) -> bool,
    why: &'static str,
}

static RESTRICTIONS: [Restriction; 26] = [
    Restriction {
        holds_on: |machine| {
            matches!(machine.family, Family::Gfx8 | Family::Gfx9) && !machine.gpu.has(Trait::Xnack)
        },
        is_broken: |word, _| {
            registers(word).any(|register| is_other(register, 104) || is_other(register, 105))
        },
        why: "this GPU has no xnack_mask",
    },
    Restriction {
        holds_on: |machine| machine.gpu.has(Trait::UnifiedVgprs),
        is_broken: |word, _| registers(word).any(|register| is_other(register, 254)),
        why: "this GPU has no lds_direct",
    },
    Restriction {
        holds_on: |machine| machine.gpu.has(Trait::UnifiedVgprs),
        is_broken: |word, name| {
            let is_gws = name.starts_with("ds_gws");
            !name.contains("_tr_")
                && registers(word).any(|register| {
                    is_vector(register) && register.first % 2 == 1 && (is_gws || register.count > 1)
                })
        },
        why: "on this GPU, these vector registers must start at an even number",
    },
    Restriction {
        holds_on: |machine| machine.gpu.has(Trait::UnifiedVgprs),
        is_broken: |word, name| {
            word.class() == Some(Class::Lds)
                && !name.starts_with("ds_gws")
                && word.has_modifier(|text| text == "gds")
        },
        why: "this GPU has no global data share",
    },
    Restriction {
        holds_on: |machine| machine.gpu.name() == Some("gfx908"),
        is_broken: |word, name| {
            name.starts_with("v_accvgpr_write")
                && registers(word).any(|register| !is_vector(register))
        },
        why: "on this GPU, the source must be a vector register or an inline constant",
    },
    Restriction {
        holds_on: |machine| machine.gpu.name() == Some("gfx908"),
        is_broken: |word, _| {
            word.class() == Some(Class::Matrix)
                && sources(word)
                    .nth(2)
                    .is_some_and(|source| matches!(source.value, Value::Inline(_)))
        },
        why: "on this GPU, the accumulator cannot be a constant",
    },
    Restriction {
        holds_on: |machine| {
            machine.family == Family::Gfx11
                && !machine.gpu.name().is_some_and(|name| name.starts_with("gfx115"))
        },
        is_broken: |word, name| {
            split_suffix(name).1.ends_with("_dpp")
                && sources(word)
                    .nth(1)
                    .is_some_and(|source| !source.register().is_some_and(is_vector))
        },
        why: "on this GPU, the second source of a DPP instruction must be a vector register",
    },
    Restriction {
        holds_on: |machine| machine.family <= Family::Gfx8,
        is_broken: |word, name| name.starts_with("flat_") && word.number("offset") != 0,
        why: "before gfx9, a flat instruction has no offset",
    },
    Restriction {
        holds_on: |machine| (Family::Gfx9..=Family::Gfx11).contains(&machine.family),
        is_broken: |word, name| {
            let end = if word.machine.family == Family::Gfx10 { 2048 } else { 4096 };
            name.starts_with("flat_") && !(0..end).contains(&word.number("offset"))
        },
        why: "a flat instruction's offset must be from 0 to 4095, or on gfx10 to 2047",
    },
    Restriction {
        holds_on: |machine| (Family::Gfx9..=Family::Gfx11).contains(&machine.family),
        is_broken: |word, name| {
            let is_negative = |operand: Operand| matches!(operand.value, Value::Immediate(..0));
            word.class() == Some(Class::ScalarMemory)
                && name.contains("buffer")
                && (word.number("offset") < 0 || explicit(word).any(is_negative))
        },
        why: "a buffer's offset cannot be negative",
    },
    Restriction {
        holds_on: |machine| machine.family == Family::Gfx12 && !machine.has_wide_literals,
        is_broken: |word, _| word.has_modifier(|text| matches!(text, "nv" | "scale_offset")),
        why: "`nv` and `scale_offset` came with gfx1250",
    },
    Restriction {
        holds_on: |machine| machine.family == Family::Gfx12,
        is_broken: |word, name| {
            word.class() == Some(Class::Flat)
                && name.contains("_atomic_")
                && explicit(word).any(|operand| operand.is_written)
                && !word.has_modifier(|text| text.ends_with("RETURN") || text.ends_with("_RT"))
        },
        why: "an atomic gives back a value only with th:TH_ATOMIC_RETURN",
    },
    Restriction {
        holds_on: |machine| {
            machine.family == Family::Gfx9 && machine.gpu.has(Trait::ArchitectedScratch)
        },
        is_broken: |word, name| {
            name.starts_with("v_dot") && word.has_modifier(|text| text.starts_with("op_sel"))
        },
        why: "on this GPU, a dot product takes no op_sel",
    },
    Restriction {
        holds_on: |machine| machine.family == Family::Gfx9,
        is_broken: |word, name| {
            let pair = || registers(word).next().zip(sources(word).nth(2)?.register());
            name.starts_with("v_mfma")
                && pair().is_some_and(|(result, addend)| {
                    result.count > 4 && result != addend && result.overlaps(addend)
                })
        },
        why: "the accumulator must be the destination, or lie apart from it",
    },
    Restriction {
        holds_on: |_| true,
        is_broken: |word, name| {
            ["v_cndmask", "v_addc", "v_subb", "_co_ci_"].iter().any(|part| name.contains(part))
                && sources(word).nth(2).and_then(|source| source.register()).is_some_and(is_vector)
        },
        why: "a mask of lanes cannot be in a vector register",
    },
    Restriction {
        holds_on: |machine| machine.family == Family::Gfx11,
        is_broken: |word, name| {
            name.starts_with("s_waitcnt_")
                && registers(word).any(|register| register.file != RegisterFile::Null)
        },
        why: "on this GPU, the register must be `null`",
    },
    Restriction {
        holds_on: |_| true,
        is_broken: |word, name| {
            (word.class() == Some(Class::Export) || name.starts_with("v_interp_mov"))
                && word.text().contains("invalid_")
        },
        why: "this GPU has no such export target or parameter",
    },
    Restriction {
        holds_on: |_| true,
        is_broken: |word, name| {
            (name.contains("interp") || name.ends_with("_param_load")) && attribute(word) > Some(32)
        },
        why: "attributes end at attr32",
    },
    Restriction {
        holds_on: |_| true,
        is_broken: |word, name| {
            let is_wide = |operand: Operand| matches!(operand.value, Value::Immediate(16..));
            name.starts_with("s_set_gpr_idx_") && explicit(word).any(is_wide)
        },
        why: "an indexing mode has four bits",
    },
    Restriction {
        holds_on: |machine| machine.family == Family::Gfx12,
        is_broken: |word, _| {
            let has = |wanted: &str| word.has_modifier(|text| text == wanted);
            word.has_modifier(|text| text.starts_with("th:") && text.contains("0x"))
                || (has("th:TH_ATOMIC_NT_RETURN") && has("scope:SCOPE_SYS"))
        },
        why: "this `th` is reserved, or does not go with this scope",
    },
    Restriction {
        holds_on: |machine| machine.has_wide_literals,
        is_broken: |word, name| {
            word.has_modifier(|text| text == "scale_offset") && !has_index(word, name)
        },
        why: "`scale_offset` needs a register that is an index from a base address",
    },
    Restriction {
        holds_on: |machine| machine.has_wide_literals,
        is_broken: |word, name| {
            matches!(name, "v_pk_add_f32" | "v_pk_mul_f32" | "v_pk_fma_f32")
                && picks_half_of_scalar(word)
        },
        why: "on this GPU, op_sel and op_sel_hi must be 0 for a scalar register",
    },
    Restriction {
        holds_on: |_| true,
        is_broken: |word, name| {
            name.starts_with("v_movrels") && !word.register_at(1).is_some_and(is_vector)
        },
        why: "the source must be a vector register",
    },
    Restriction {
        holds_on: |_| true,
        is_broken: |word, name| {
            name.starts_with("v_mac_")
                && name.ends_with("_sdwa")
                && !word.has_modifier(|text| text == "dst_sel:DWORD")
        },
        why: "a destination that is added to needs dst_sel:DWORD",
    },
    Restriction {
        holds_on: |machine| machine.family < Family::Gfx8,
        is_broken: |word, name| {
            name == "v_cvt_f32_f16_e64"
                && sources(word).any(|source| matches!(source.value, Value::Inline(_)))
        },
        why: "before gfx8, there are no 16-bit inline constants",
    },
    Restriction {
        holds_on: |machine| machine.has_wide_literals,
        is_broken: |word, _| {
            word.has_modifier(|text| {
                text.starts_with("matrix_") && text.contains("_fmt:") && !text.contains("MATRIX_")
            })
        },
        why: "this format of a matrix is reserved",
    },
];

/// The number in `attr12.x`.
fn attribute(word: &Inst) -> Option<u8> {
    let fields = word.fields().operands;
    fields.iter().find_map(|field| field.text.strip_prefix("attr")?.split('.').next()?.parse().ok())
}

fn has_index(word: &Inst, name: &str) -> bool {
    let operands = word.fields().operands;
    let has_base = registers(word).any(|register| !is_vector(register));
    if word.class() == Some(Class::ScalarMemory) {
        !name.contains("buffer")
    } else if name.starts_with("scratch_") {
        let address = usize::from(name.starts_with("scratch_load"));
        operands.get(address).is_some_and(|field| field.text != "off")
    } else {
        has_base && registers(word).any(is_vector) && !name.contains("addtid")
    }
}

fn picks_half_of_scalar(word: &Inst) -> bool {
    let bit = |key: &str, source: usize| {
        word.modifier(key)
            .map(|list| list.trim_matches(['[', ']']).split(',').nth(source) == Some("1"))
    };
    sources(word).enumerate().any(|(index, source)| {
        let is_scalar = source.register().is_some_and(|register| !is_vector(register));
        is_scalar
            && (bit("op_sel", index).unwrap_or(false) || bit("op_sel_hi", index).unwrap_or(true))
    })
}

fn explicit(word: &Inst) -> impl Iterator<Item = Operand> + use<> {
    word.operands().filter(|operand| !operand.is_implicit)
}

fn registers(word: &Inst) -> impl Iterator<Item = Register> + use<> {
    explicit(word).filter_map(|operand| operand.register())
}

fn sources(word: &Inst) -> impl Iterator<Item = Operand> + use<> {
    explicit(word).filter(|operand| !operand.is_written)
}

fn is_vector(register: Register) -> bool {
    matches!(register.file, RegisterFile::Vector | RegisterFile::Accumulator)
}

fn is_other(register: Register, code: u16) -> bool {
    (register.file, register.first) == (RegisterFile::Other, code)
}

impl Machine {
    /// Whether it forbids something that `other` allows.
    pub(crate) fn is_stricter_than(self, other: Self) -> bool {
        RESTRICTIONS.iter().any(|rule| (rule.holds_on)(self) && !(rule.holds_on)(other))
    }
}

impl Inst {
    pub(crate) fn has_modifier(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.form().into_iter().flat_map(Form::parts).any(|part| match part {
            Part::Choice { bits, texts, .. } => {
                texts[bits.get(&self.words) as usize].split(' ').any(&is_wanted)
            }
            _ => false,
        })
    }

    /// What follows the colon of a modifier, if the text has that modifier.
    pub(crate) fn modifier(&self, key: &str) -> Option<String> {
        let modifiers = self.fields().modifiers;
        modifiers
            .iter()
            .find_map(|text| Some(text.strip_prefix(key)?.strip_prefix(':')?.to_uppercase()))
    }

    /// The value of a modifier such as `offset:16`, or 0 if it has none.
    pub(crate) fn number(&self, wanted: &str) -> i64 {
        let value = self.form().into_iter().flat_map(Form::parts).find_map(|part| match part {
            Part::Number { key, bits, style, .. } if *key == wanted => {
                let value = bits.get(&self.words);
                Some(if matches!(style, Style::SignedDecimal | Style::SignedHex) {
                    bits.signed(value)
                } else {
                    value as i64
                })
            }
            _ => None,
        });
        value.unwrap_or(0)
    }

    /// Why its GPU cannot run it, if it cannot.
    pub(crate) fn objection(&self) -> Option<&'static str> {
        let name = self.mnemonic()?;
        let broken = RESTRICTIONS
            .iter()
            .find(|rule| (rule.holds_on)(self.machine) && (rule.is_broken)(self, name));
        broken
            .map(|rule| rule.why)
            .or_else(|| operand_classes::misplaced(self))
            .or_else(|| image::mismatch(self))
    }
}
