//! The names of the lists of texts that a field chooses among.

use crate::tables::model::INVALID;

/// The modifiers whose texts change from one generation to the next. A list of these is named after the
/// first GPU that has it.
pub const VERSIONED_KEYS: [&str; 3] = ["dpp", "format", "target"];

/// `key` is empty for an operand.
pub fn name(key: &str, texts: &[String]) -> String {
    let bits = texts.len().ilog2();
    let is_flag = matches!(texts, [off, on] if off.is_empty() && !on.contains('['));
    if is_flag {
        return key.into();
    }
    match (key, texts) {
        ("", [only]) => only.clone(),
        (_, [_]) => format!("{key}_always"),
        ("", _) => format!("{}_{bits}bit", identifier(&texts[1])),
        ("th", _) => format!("th_{}_{bits}bit", cache_policy_kind(texts)),
        ("op_sel" | "op_sel_hi" | "neg_lo" | "neg_hi" | "neg", _) => per_source_name(key, texts),
        // With 64-bit operands, only some controls of whole rows are valid.
        ("dpp", _) if texts[0] == INVALID => format!("dpp_rows_{bits}bit"),
        // The field's lowest bit is not always the number's.
        ("bitop3" | "byte_sel", _) => format!("{}_first_{bits}bit", identifier(&texts[1])),
        _ => format!("{key}_{bits}bit"),
    }
}

/// `attr0.y` becomes `attr0_y`.
fn identifier(text: &str) -> String {
    text.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

fn cache_policy_kind(texts: &[String]) -> &'static str {
    let kinds = [("TH_LOAD", "load"), ("TH_STORE", "store"), ("TH_ATOMIC", "atomic")];
    if texts[0].contains("RETURN") {
        return "returning";
    }
    for (mark, kind) in kinds {
        if texts.iter().any(|text| text.contains(mark)) {
            return kind;
        }
    }
    "other"
}

/// For a modifier with a flag for each source. `op_sel_1011` has four, of which the second is never set.
/// With `_set`, the flags are set when the modifier is left out.
fn per_source_name(key: &str, texts: &[String]) -> String {
    let mut flags: Vec<char> = Vec::new();
    for (_, list) in texts.iter().filter_map(|text| text.split_once('[')) {
        let digits: Vec<char> = list.chars().filter(char::is_ascii_digit).collect();
        flags.resize(digits.len(), '0');
        for (flag, digit) in flags.iter_mut().zip(digits) {
            *flag = digit.max(*flag);
        }
    }
    let default = if texts[0].is_empty() { "" } else { "_set" };
    format!("{key}_{}{default}", String::from_iter(flags))
}
