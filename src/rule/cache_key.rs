//! The text of some rules in the key of an OpenCL cache entry.
//!
//! Users have entries under these keys, so the text is a stored format. It looks like the output of
//! `derive(Debug)`, but it must stay as it is whatever becomes of the types.

use super::Rule;
use super::line::Line;
use super::rules::Rules;
use super::swap::Swap;
use super::term::Term;
use crate::isa::gcn::tokens::Token;
use crate::selection::Selection;
use crate::target::TargetFilter;

/// How many 64-bit words a set of TeraScale opcodes is written as.
const SET_WORDS: usize = 6;

impl Rules {
    pub(crate) fn cache_key_text(&self) -> String {
        let mut text = format!(
            "Rules {{ list: {}, selection: {}, allows_partial: {} }}",
            list(&self.list, rule),
            selection(&self.selection),
            self.allows_partial
        );
        // What the first format had no room for comes after it, and only where it is used.
        if self.keeps_size {
            text.push_str(" keeps_size");
        }
        if self.allows_hazards {
            text.push_str(" allows_hazards");
        }
        #[cfg(feature = "emulator")]
        if self.verifies {
            text.push_str(" verifies");
        }
        for address in &self.addresses {
            text.push_str(&format!(" at {address:#x}"));
        }
        for (index, rule) in self.list.iter().enumerate() {
            if !rule.pattern.conditions.is_empty() || rule.replacement.has_more_than_lines() {
                text.push_str(&format!(" rule {index}: {rule}"));
            }
        }
        text
    }
}

fn list<T>(items: &[T], text_of: fn(&T) -> String) -> String {
    format!("[{}]", items.iter().map(text_of).collect::<Vec<_>>().join(", "))
}

fn rule(rule: &Rule) -> String {
    let expected = format!("least: {}, most: {:?}", rule.expected.least, rule.expected.most);
    let replacement = format!(
        "lines: {}, keeps_operands: {}",
        list(&rule.replacement.lines, line),
        rule.replacement.keeps_operands
    );
    format!(
        "Rule {{ name: {:?}, selection: {}, expected: Count {{ {expected} }}, \
         pattern: Pattern {{ lines: {} }}, replacement: Replacement {{ {replacement} }}, swap: {} }}",
        rule.name,
        selection(&rule.selection),
        list(&rule.pattern.lines, line),
        swap(rule.swap.as_ref())
    )
}

fn selection(selection: &Selection) -> String {
    let targets = list(&selection.targets, filter);
    format!("Selection {{ targets: {targets}, kernels: {:?}, .. }}", selection.kernels)
}

/// The names of a family and of a feature's setting are those of public variants, which stay.
fn filter(filter: &TargetFilter) -> String {
    match *filter {
        TargetFilter::Family(family) => format!("Family({family:?})"),
        TargetFilter::Target(target) => format!(
            "Target(Target {{ gpu: {}, sramecc: {:?}, xnack: {:?} }})",
            target.gpu(),
            target.sramecc(),
            target.xnack()
        ),
    }
}

fn line(line: &Line) -> String {
    format!(
        "Line {{ source: {:?}, mnemonic: {}, terms: {}, gcn: {} opcodes, is_terascale: {} }}",
        line.source.text,
        token(&line.mnemonic),
        list(&line.terms, term),
        line.gcn.indexes().count(),
        line.is_terascale
    )
}

fn term(term: &Term) -> String {
    format!("Term {{ token: {}, hole: {:?} }}", token(&term.token), term.hole)
}

fn token(token: &Token) -> String {
    format!("Token {{ text: {:?}, span: {:?} }}", token.text, token.span)
}

fn swap(swap: Option<&Swap>) -> String {
    let Some(swap) = swap else { return "None".into() };
    let mut old = [0_u64; SET_WORDS];
    for opcode in swap.old.iter() {
        old[usize::from(opcode.index() / 64)] |= 1 << (opcode.index() % 64);
    }
    format!(
        "Some(Swap {{ old: OpcodeSet({old:?}), new: AluOpcode({}), order: {:?} }})",
        swap.new.index(),
        swap.order
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line of the file is the `Debug` text of the same rules at commit ef7d4c3.
    #[test]
    fn the_text_is_the_released_one() {
        let sequence: Rule =
            "V_ADD_F32 $d, -$x, _ clamp; s_nop 0 => v_sub_f32 $d, v1, $x".parse().unwrap();
        let selection = Selection::all()
            .kernel("k*")
            .target("gfx90a:xnack+".parse().unwrap())
            .target("gfx11".parse().unwrap());
        let reordering: Rule =
            "BIT_ALIGN_INT $d, $a, $b, $c => BFI_INT $d, $c, $a, $b".parse().unwrap();
        let cases = [
            Rules::bfi_int(),
            Rules::from(sequence.named("a \"b\"").expect(2..=5).select(selection))
                .allow_partial(true),
            reordering.into(),
            Rule::builtin("bfi-gcn").unwrap().into(),
        ];
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cache-keys.txt");
        let expected = std::fs::read_to_string(path).unwrap();
        assert_eq!(
            cases.map(|rules| rules.cache_key_text())[..],
            expected.lines().collect::<Vec<_>>()
        );
    }
}
