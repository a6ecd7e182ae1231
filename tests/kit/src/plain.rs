//! The vectors of tests/gcn have random modifiers, many of which mean nothing for their operation.

/// The text of a single vector instruction, with no modifiers on it or on its operands.
pub fn without_modifiers(text: &str) -> Option<String> {
    if !text.starts_with("v_") || text.contains("::") {
        return None;
    }
    let (mnemonic, rest) = text.split_once(' ')?;
    let mut operands = Vec::new();
    for operand in rest.split(", ") {
        let first_word = operand.split(' ').next()?;
        let inner = first_word.rsplit('(').next()?;
        operands.push(inner.trim_matches(['-', '|', ')']));
    }
    Some(format!("{mnemonic} {}", operands.join(", ")))
}
