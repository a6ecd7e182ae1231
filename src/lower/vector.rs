//! A vector instruction as a plain operation on whole registers, which is all that a recipe knows of.
//!
//! DPP, SDWA and `op_sel` each become a move before the recipe, or one after it.

use super::code::Code;
use super::line::{Attempt, Unfit};
use super::recipe::{Operands, Recipe, ResultSize};
use super::term::Term;
use crate::isa::gcn::{Encoding, Inst};
use crate::isa::modifier::{SdwaSelect, SdwaUnused};
use crate::isa::{Modifier, Operand, Value};

/// The place of `op_sel` in the first word of VOP3. It has a bit for each of three sources, and then one
/// for the result, whichever of them the text shows.
const OP_SEL_SHIFT: u32 = 11;
const BYTES: [SdwaSelect; 4] =
    [SdwaSelect::Byte0, SdwaSelect::Byte1, SdwaSelect::Byte2, SdwaSelect::Byte3];

/// The parts of their registers that the operands are.
#[derive(Clone, Copy, Debug)]
struct Parts {
    sources: [SdwaSelect; 3],
    result: SdwaSelect,
    rest_of_result: SdwaUnused,
}

impl Parts {
    const WHOLE: Self = Self {
        sources: [SdwaSelect::Dword; 3],
        result: SdwaSelect::Dword,
        rest_of_result: SdwaUnused::Pad,
    };

    fn writing_only(result: SdwaSelect) -> Self {
        Self { result, rest_of_result: SdwaUnused::Preserve, ..Self::WHOLE }
    }
}

pub(super) fn lower(code: &mut Code<'_>, inst: &Inst, recipe: &Recipe) -> Attempt {
    let all_operands = inst.operands_in_full_width();
    let (destination, sources) = all_operands.split_first().ok_or(Unfit)?;
    let mut operands = read_operands(code, inst, *destination, sources)?;
    let register = operands.result;

    let parts = match inst.encoding() {
        Some(Encoding::Vop3) => take_op_sel(inst, &mut operands, recipe.result)?,
        _ => take_sdwa(inst, &mut operands, recipe.result),
    };
    let written_lanes = take_dpp(code, &mut operands)?;
    for ((term, operand), part) in operands.sources.iter_mut().zip(sources).zip(parts.sources) {
        *term = selected(code, *term, part, operand.modifiers.is_sign_extended)?;
    }
    if written_lanes.is_some() || parts.result != SdwaSelect::Dword {
        operands.result = code.vectors(register.words());
    }
    let result = operands.result;
    recipe.follow(code, &mut operands)?;

    match (written_lanes, parts.result) {
        (None, SdwaSelect::Dword) => Ok(()),
        (None, part) => {
            let dst_sel = Modifier::DstSel(part);
            let dst_unused = Modifier::DstUnused(parts.rest_of_result);
            code.assemble(&format!("v_mov_b32 {register}, {result} {dst_sel} {dst_unused}"))
        }
        (Some(lanes), SdwaSelect::Dword) => merge(code, register, result, lanes),
        (Some(_), _) => Err(Unfit),
    }
}

fn read_operands(
    code: &mut Code<'_>,
    inst: &Inst,
    destination: Operand,
    sources: &[Operand],
) -> Attempt<Operands> {
    let mut operands = Operands {
        op: inst.op().ok_or(Unfit)?,
        result: code.term(destination)?,
        sources: Vec::new(),
        are_inline: Vec::new(),
        modifiers: inst.modifiers().collect(),
    };
    // An operation such as `v_fmac_f32` has its destination as one more source.
    for &source in sources.iter().chain([&destination]) {
        operands.sources.push(code.term(source)?);
        operands.are_inline.push(matches!(source.value, Value::Inline(_)));
    }
    Ok(operands)
}

fn take_op_sel(inst: &Inst, operands: &mut Operands, size: ResultSize) -> Attempt<Parts> {
    operands.take_flags(Modifier::OpSel);
    let op_sel = inst.padded_words()[0] >> OP_SEL_SHIFT & 0xf;
    // The highest bit picks a half of the result, and the two highest a byte.
    let source_bits = match size {
        ResultSize::Whole => 4,
        ResultSize::Half | ResultSize::HalfFromHalves => 3,
        ResultSize::Byte => 2,
    };
    let of_result = op_sel >> source_bits;
    let of_sources = op_sel & ((1 << source_bits) - 1);
    if of_sources != 0 && size != ResultSize::HalfFromHalves {
        return Err(Unfit);
    }

    let mut parts = match size {
        ResultSize::Whole => Parts::WHOLE,
        ResultSize::Half | ResultSize::HalfFromHalves if of_result == 0 => low_half(inst),
        ResultSize::Half | ResultSize::HalfFromHalves => Parts::writing_only(SdwaSelect::Word1),
        ResultSize::Byte => Parts::writing_only(BYTES[of_result as usize]),
    };
    for (index, part) in parts.sources.iter_mut().enumerate() {
        if of_sources >> index & 1 == 1 {
            *part = SdwaSelect::Word1;
        }
    }
    Ok(parts)
}

/// The parts of an instruction whose result is the low half of its register.
fn low_half(inst: &Inst) -> Parts {
    let rest_of_result =
        if inst.keeps_high_half() { SdwaUnused::Preserve } else { SdwaUnused::Pad };
    Parts { result: SdwaSelect::Word0, rest_of_result, ..Parts::WHOLE }
}

fn take_sdwa(inst: &Inst, operands: &mut Operands, size: ResultSize) -> Parts {
    let mut parts = if size == ResultSize::Whole { Parts::WHOLE } else { low_half(inst) };
    operands.modifiers.retain(|&modifier| {
        match modifier {
            Modifier::Src0Sel(part) => parts.sources[0] = part,
            Modifier::Src1Sel(part) => parts.sources[1] = part,
            Modifier::DstSel(part) => parts.result = part,
            Modifier::DstUnused(rest) => parts.rest_of_result = rest,
            _ => return true,
        }
        false
    });
    parts
}

/// A part of a source, in the low bits of a register.
fn selected(code: &mut Code<'_>, source: Term, part: SdwaSelect, is_signed: bool) -> Attempt<Term> {
    if part == SdwaSelect::Dword {
        return Ok(source);
    }
    let copy = code.vector();
    let whole = source.plain().extended(is_signed);
    code.assemble(&format!("v_mov_b32 {copy}, {whole} {}", Modifier::Src0Sel(part)))?;
    Ok(copy.modified_like(source))
}

/// Fetches the first source from the lanes that DPP names. Gives a register that has ones in each lane
/// which DPP writes, or `None` if the instruction has no DPP.
fn take_dpp(code: &mut Code<'_>, operands: &mut Operands) -> Attempt<Option<Term>> {
    use Modifier::{BankMask, BoundCtrl, Dpp, Dpp8, FetchInactive, RowMask};
    let dpp = operands.take_text(|modifier| {
        matches!(modifier, Dpp(_) | Dpp8(_) | RowMask(_) | BankMask(_) | BoundCtrl | FetchInactive)
    });
    if dpp.is_empty() {
        return Ok(None);
    }
    let [source] = operands.first_sources()?;
    let lanes = code.vector();
    let fetched = code.vectors(source.words());
    let ones = fetched.low();
    code.assemble(&format!(
        "v_mov_b32 {lanes}, 0
         v_mov_b32 {ones}, -1
         v_or_b32 {lanes}, {}, {ones} {dpp}",
        source.plain().low()
    ))?;
    for index in 0..source.words() {
        let word = source.plain().word(index);
        code.assemble(&format!("v_mov_b32 {}, {word} {dpp}", fetched.word(index)))?;
    }
    operands.sources[0] = fetched.modified_like(source);
    Ok(Some(lanes))
}

/// Copies `result` to `register` in the lanes that have ones in `lanes`.
fn merge(code: &mut Code<'_>, register: Term, result: Term, lanes: Term) -> Attempt {
    for index in 0..register.words() {
        let word = register.word(index);
        code.assemble(&format!("v_bfi_b32 {word}, {lanes}, {}, {word}", result.word(index)))?;
    }
    Ok(())
}
