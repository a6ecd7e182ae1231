//! LLVM's text for an instruction, taken apart.

/// An image instruction's address is a list. It is padded to this length, so that the operands
/// after it keep their indexes.
pub const ADDRESSES: std::ops::Range<usize> = 1..14;
/// Instructions whose one operand has spaces in it, or may be left out.
const WHOLE_OPERAND: [&str; 5] =
    ["s_waitcnt", "s_waitcnt_depctr", "s_wait_alu", "s_delay_alu", "s_endpgm"];

#[derive(Clone, Debug, Default)]
pub struct Line {
    pub text: String,
    /// Both mnemonics, for a VOPD pair.
    pub name: String,
    pub operands: Vec<String>,
    /// How many operands come before a pair's second mnemonic.
    pub join: Option<usize>,
    pub modifiers: Vec<String>,
    /// LLVM's way to print what it would not assemble.
    pub has_complaint: bool,
    /// The operands that name a register above v255, in a comment.
    pub banked: Vec<usize>,
}

impl Line {
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
        let mut line = Self { text: text.into(), name: name.into(), ..Self::default() };
        if WHOLE_OPERAND.contains(&name) {
            line.operands.push(rest.into());
            return line;
        }
        let mut tokens = line.tokens(rest).into_iter().peekable();
        if matches!(name, "exp" | "export") {
            line.modifiers.extend(tokens.next().map(|(target, _)| target));
        }
        let mut expects_operand = tokens.peek().is_some_and(|(first, has_comma)| {
            *has_comma
                || first.contains('(')
                || first.starts_with(['-', 'U'])
                || Register::parse(first, 0).is_some()
                || number(first).is_some()
        });
        while let Some((token, has_comma)) = tokens.next() {
            if token == "::" {
                line.name = format!("{name} :: {}", tokens.next().unwrap_or_default().0);
                (line.join, expects_operand) = (Some(line.operands.len()), true);
            } else if std::mem::replace(&mut expects_operand, has_comma) {
                line.push_operand(token);
            } else {
                line.modifiers.push(token);
            }
        }
        line
    }

    pub fn is_image(&self) -> bool {
        self.name.starts_with("image_")
    }

    fn push_operand(&mut self, token: String) {
        if self.is_image() && self.operands.len() == ADDRESSES.start {
            let list =
                token.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(&token);
            self.operands.extend(list.split(", ").map(String::from));
            self.operands.resize(ADDRESSES.end, "off".into());
        } else if let Some(plain) = token.contains('@').then(|| token.replace('@', "")) {
            self.banked.push(self.operands.len());
            self.operands.push(plain);
        } else {
            self.operands.push(token);
        }
    }

    /// Each word, and whether a comma follows it. A bank's comment is left as `@`.
    fn tokens(&mut self, text: &str) -> Vec<(String, bool)> {
        // LLVM 22 puts gfx12's `v_cndmask_b32_dpp v0, v1, |v2|, vcc` last operand inside the bars.
        let mut plain = text.replace(", vcc_lo|", "|, vcc_lo").replace(", vcc|", "|, vcc");
        self.has_complaint |= plain != text;
        while let Some((before, (comment, after))) =
            plain.split_once("/*").and_then(|(before, rest)| Some((before, rest.split_once("*/")?)))
        {
            let is_bank = comment.starts_with('v');
            self.has_complaint |= !is_bank;
            plain = if is_bank {
                format!("{}@{after}", before.trim_end())
            } else {
                format!("{before}{after}")
            };
        }
        let mut tokens = vec![(String::new(), false)];
        let mut depth = 0;
        for character in plain.chars() {
            depth += i32::from(matches!(character, '(' | '['))
                - i32::from(matches!(character, ')' | ']'));
            let last = tokens.len() - 1;
            match character {
                ',' | ' ' if depth == 0 => {
                    tokens[last].1 = character == ',';
                    tokens.push(Default::default());
                }
                _ => tokens[last].0.push(character),
            }
        }
        tokens.retain(|(token, _)| !token.is_empty());
        tokens
    }

    /// The modifiers of one key, as they are printed.
    pub fn modifier(&self, wanted: &str) -> String {
        self.modifiers
            .iter()
            .filter(|token| key(token) == wanted)
            .cloned()
            .collect::<Vec<_>>()
            .join(" ")
    }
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

pub fn number(text: &str) -> Option<i128> {
    match (text.strip_prefix('-'), text.strip_prefix("0x")) {
        (Some(rest), _) => number(rest).map(|value| -value),
        (_, Some(digits)) => i128::from_str_radix(digits, 16).ok(),
        _ => text.parse().ok(),
    }
}

pub const VECTOR: u16 = 256;
pub const ACCUMULATOR: u16 = 512;

/// An operand in a register field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Register {
    /// As a 9-bit source field has it, with `ACCUMULATOR` above.
    pub code: u16,
    /// In 32-bit registers; 0 for `off` and for a constant.
    pub width: u8,
    pub half: Option<bool>,
    /// Negated, absolute, sign-extended.
    pub modifiers: [bool; 3],
}

impl Register {
    pub fn parse(text: &str, generation: u8) -> Option<Self> {
        let inner = |prefix: &str, suffix: &str| text.strip_prefix(prefix)?.strip_suffix(suffix);
        let negated = inner("neg(", ")").or(inner("-", "").filter(|rest| number(rest).is_none()));
        for (index, inner) in
            [negated, inner("|", "|"), inner("sext(", ")")].into_iter().enumerate()
        {
            if let Some(mut register) = inner.and_then(|inner| Self::parse(inner, generation)) {
                register.modifiers[index] = true;
                return Some(register);
            }
        }
        if let Some((half, inner)) = [(false, inner("", ".l")), (true, inner("", ".h"))]
            .into_iter()
            .find_map(|(half, inner)| Some((half, inner?)))
        {
            return Some(Self { half: Some(half), ..Self::parse(inner, generation)? });
        }
        let plain = |code, width| Some(Self { code, width, ..Self::default() });
        let (m0, null) = if generation >= 11 { (125, 124) } else { (124, 125) };
        match text {
            "off" => plain(0, 0),
            "vcc" => plain(106, 2),
            "vcc_lo" => plain(106, 1),
            "exec" => plain(126, 2),
            "exec_lo" => plain(126, 1),
            "m0" => plain(m0, 1),
            "null" => plain(null, 1),
            "src_scc" => plain(253, 1),
            "src_lds_direct" => plain(254, 1),
            _ if text.starts_with(['v', 'a', 's']) => {
                let base = [VECTOR, VECTOR | ACCUMULATOR, 0]["vas".find(&text[..1])?];
                let range = text[1..].trim_matches(['[', ']']);
                let (first, last) = range.split_once(':').unwrap_or((range, range));
                let first: u16 = first.parse().ok()?;
                let last: u16 = last.parse().ok()?;
                plain(base + first, (last - first + 1) as u8)
            }
            _ => number(text).filter(|value| (-16..=64).contains(value)).and_then(|value| {
                plain(if value < 0 { 192 - value } else { 128 + value } as u16, 0)
            }),
        }
    }

    pub fn is_off(self) -> bool {
        (self.code, self.width) == (0, 0)
    }
}
