//! Whether an image instruction's registers agree with its `dmask` and `dim`. The counts are those of
//! LLVM's MIMGInstructions.td.

use crate::isa::Field;
use crate::isa::gcn::decode::inst::Inst;
use crate::isa::gcn::tables::form::Class;
use crate::target::{Family, Trait};

/// Each value of `dim`, with the number of its coordinates and of its gradients.
const DIMENSIONS: [(&str, u16, u16); 8] = [
    ("1D", 1, 2),
    ("2D", 2, 4),
    ("3D", 3, 6),
    ("CUBE", 3, 4),
    ("1D_ARRAY", 2, 2),
    ("2D_ARRAY", 3, 4),
    ("2D_MSAA", 3, 4),
    ("2D_MSAA_ARRAY", 4, 4),
];

/// Why the instruction's parts do not go together, if it is an image's and they do not.
pub(crate) fn mismatch(word: &Inst) -> Option<&'static str> {
    let name = word.mnemonic()?;
    if word.class() != Some(Class::Image) || name.starts_with("image_bvh") {
        return None;
    }
    let dmask = word
        .modifier("dmask")
        .and_then(|text| u8::from_str_radix(text.trim_start_matches("0X"), 16).ok());
    let dmask = dmask.unwrap_or(0);
    let is_gather = name.starts_with("image_gather4")
        || (name == "image_msaa_load" && word.machine.family >= Family::Gfx11);
    let is_atomic = name.starts_with("image_atomic");
    let dimension = word.modifier("dim");
    let dimension = dimension.as_deref().map(|text| text.trim_start_matches("SQ_RSRC_IMG_"));
    if is_atomic && !matches!(dmask, 0x1 | 0x3 | 0xf) {
        Some("an atomic's dmask must be 0x1, 0x3 or 0xf")
    } else if is_gather && dmask.count_ones() != 1 {
        Some("a gather's dmask must have exactly one bit set")
    } else if name == "image_msaa_load" && dimension.is_some_and(|text| !text.contains("MSAA")) {
        Some("dim must be one of the MSAA kinds")
    } else if (is_gather || is_atomic)
        && !has_its_data(word, if is_gather { 4 } else { dmask.count_ones() as u16 })
    {
        Some("the number of data registers does not agree with dmask, d16 and tfe")
    } else if dimension.is_some_and(|dimension| !has_its_addresses(word, name, dimension)) {
        Some("the number of address registers does not agree with dim and a16")
    } else {
        None
    }
}

fn has_flag(word: &Inst, flag: &str) -> bool {
    word.has_modifier(|modifier| modifier == flag)
}

fn has_its_data(word: &Inst, components: u16) -> bool {
    let gpu = word.machine.gpu;
    let packs_halves = word.machine.family >= Family::Gfx9 || gpu.name() == Some("gfx810");
    let data =
        if packs_halves && has_flag(word, "d16") { components.div_ceil(2) } else { components };
    let status = u16::from(has_flag(word, "tfe") && !gpu.has(Trait::UnifiedVgprs));
    word.register_at(0).is_none_or(|registers| registers.count == data + status)
}

fn has_its_addresses(word: &Inst, name: &str, dimension: &str) -> bool {
    let Some(&(_, coordinates, gradients)) = DIMENSIONS.iter().find(|row| row.0 == dimension)
    else {
        return false;
    };
    let has = |suffixes: &[&str]| name.split('_').skip(2).any(|part| suffixes.contains(&part));
    // An offset, a bias and a depth to compare take a register each.
    let extras = u16::from(has(&["o"])) + u16::from(has(&["b"])) + u16::from(has(&["c"]));
    let components = match name {
        "image_get_resinfo" => 1,
        _ => coordinates + u16::from(has(&["l", "cl", "mip"])),
    };
    let components = if has_flag(word, "a16") { components.div_ceil(2) } else { components };
    let gradients = match (has(&["d", "cd"]), has(&["g16"])) {
        (false, _) => 0,
        (true, true) => (gradients / 2).next_multiple_of(2),
        (true, false) => gradients,
    };
    let needed = extras + components + gradients;

    // The addresses come just before the resource, which is the first scalar operand.
    let fields = word.fields().operands;
    let is_vector = |field: &&Field| field.text.starts_with(['v', '[']);
    let Some(addresses) = fields.iter().take_while(is_vector).last() else { return true };
    let given: u16 = addresses
        .uses
        .iter()
        .filter_map(|operand| operand.register())
        .map(|registers| registers.count)
        .sum();
    given == needed
        || (given == 16 && needed > 12)
        || (given == 8 && addresses.uses.len() == 1 && (5..8).contains(&needed))
}
