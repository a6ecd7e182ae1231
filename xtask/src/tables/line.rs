//! LLVM's text for an instruction, taken apart.

use super::register::{Register, number};

/// An image instruction's address is a list. It is padded to fill these indexes, so that the
/// operands after it keep theirs.
pub const ADDRESSES: std::ops::Range<usize> = 1..14;
/// What stands between the two mnemonics of a VOPD pair.
pub const PAIR_SEPARATOR: &str = " :: ";
/// Instructions whose one operand has spaces in it, or may be left out.
const WHOLE_OPERAND: [&str; 5] =
    ["s_waitcnt", "s_waitcnt_depctr", "s_wait_alu", "s_delay_alu", "s_endpgm"];
/// Stands in for the comment that gives a register's number above v255.
const BANK_MARK: char = '@';

#[derive(Clone, Debug, Default)]
pub struct Line {
    pub text: String,
    /// A VOPD pair has both of its mnemonics here.
    pub mnemonic: String,
    pub operands: Vec<String>,
    /// How many operands come before a pair's second mnemonic.
    pub join: Option<usize>,
    pub modifiers: Vec<String>,
    /// Whether it has a comment, which is LLVM's way to print what it would not assemble.
    pub has_complaint: bool,
    /// The operands that name a register above v255, in a comment.
    pub banked: Vec<usize>,
}

#[derive(Debug, Default)]
struct Token {
    text: String,
    has_comma: bool,
}

impl Token {
    /// Whether the first token after a mnemonic is an operand rather than a modifier.
    fn is_operand(&self) -> bool {
        self.has_comma
            || self.text.contains('(')
            || self.text.starts_with('-')
            || self.text.starts_with("UC_VERSION")
            || Register::parse(&self.text, 0).is_some()
            || number(&self.text).is_some()
    }
}

impl Line {
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
        let mut line = Self { text: text.into(), mnemonic: mnemonic.into(), ..Self::default() };
        if WHOLE_OPERAND.contains(&mnemonic) {
            line.operands.push(rest.into());
            return line;
        }
        let plain = line.remove_comments(rest);
        let mut tokens = tokens(&plain).into_iter().peekable();
        // An export's target is the one modifier that comes before the operands.
        if matches!(mnemonic, "exp" | "export")
            && let Some(target) = tokens.next()
        {
            line.modifiers.push(target.text);
        }
        let mut expects_operand = tokens.peek().is_some_and(Token::is_operand);
        while let Some(token) = tokens.next() {
            if token.text == PAIR_SEPARATOR.trim() {
                let second = tokens.next().unwrap_or_default().text;
                line.mnemonic = format!("{mnemonic}{PAIR_SEPARATOR}{second}");
                line.join = Some(line.operands.len());
                expects_operand = true;
                continue;
            }
            if expects_operand {
                line.push_operand(token.text);
            } else {
                line.modifiers.push(token.text);
            }
            expects_operand = token.has_comma;
        }
        line
    }

    pub fn is_image(&self) -> bool {
        self.mnemonic.starts_with("image_")
    }

    /// Whether LLVM printed two spaces after the mnemonic.
    pub fn has_two_spaces(&self) -> bool {
        self.text.strip_prefix(&self.mnemonic).is_some_and(|rest| rest.starts_with("  "))
    }

    /// The modifiers of one key, as they are printed.
    pub fn modifier(&self, wanted: &str) -> String {
        let mut found = Vec::new();
        for modifier in &self.modifiers {
            if key(modifier) == wanted {
                found.push(modifier.as_str());
            }
        }
        found.join(" ")
    }

    fn push_operand(&mut self, text: String) {
        if self.is_image() && self.operands.len() == ADDRESSES.start {
            let list = text.strip_prefix('[').and_then(|list| list.strip_suffix(']'));
            self.operands.extend(list.unwrap_or(&text).split(", ").map(String::from));
            self.operands.resize(ADDRESSES.end, "off".into());
        } else if text.contains(BANK_MARK) {
            self.banked.push(self.operands.len());
            self.operands.push(text.replace(BANK_MARK, ""));
        } else {
            self.operands.push(text);
        }
    }

    /// Notes whether there is a complaint among them, and leaves a mark for each bank's comment.
    fn remove_comments(&mut self, text: &str) -> String {
        // LLVM 22 puts the last operand of gfx12's `v_cndmask_b32_dpp v0, v1, |v2|, vcc` inside the bars.
        let mut plain = text.replace(", vcc_lo|", "|, vcc_lo").replace(", vcc|", "|, vcc");
        self.has_complaint |= plain != text;
        while let Some((before, rest)) = plain.split_once("/*")
            && let Some((comment, after)) = rest.split_once("*/")
        {
            if comment.starts_with('v') {
                plain = format!("{}{BANK_MARK}{after}", before.trim_end());
            } else {
                self.has_complaint = true;
                plain = format!("{before}{after}");
            }
        }
        plain
    }
}

/// Splits at the commas and spaces that are outside brackets.
fn tokens(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut current = Token::default();
    let mut depth = 0;
    for character in text.chars() {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ => {}
        }
        if depth == 0 && matches!(character, ',' | ' ') {
            current.has_comma = character == ',';
            tokens.push(std::mem::take(&mut current));
        } else {
            current.text.push(character);
        }
    }
    tokens.push(current);
    tokens.retain(|token| !token.text.is_empty());
    tokens
}

/// Modifiers that are spellings of one field, or depend on each other, share a key.
pub fn key(modifier: &str) -> &str {
    const TARGETS: [&str; 7] =
        ["mrt", "null", "pos", "param", "prim", "dual_src_blend", "invalid_target"];
    match modifier.split(':').next().unwrap_or_default() {
        "mul" | "div" => "omod",
        "th" | "scope" => "th",
        key @ ("row_mask" | "row_en") => key,
        key if key == "quad_perm" || key.starts_with("row_") || key.starts_with("wave_") => "dpp",
        key if TARGETS.iter().any(|target| key.starts_with(target)) => "target",
        key => key,
    }
}

/// A mnemonic without the suffix that names its encoding.
pub fn without_suffix(mnemonic: &str) -> &str {
    for suffix in ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"] {
        if let Some(base) = mnemonic.strip_suffix(suffix) {
            return base;
        }
    }
    mnemonic
}
