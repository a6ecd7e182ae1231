//! Rule files, which are TOML. docs/rules.md describes them.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::mistake::{Mistake, Problem, SourceLine};
use super::{Count, Pattern, Replacement, Rule, Rules, Swap};
use crate::error::{Error, ErrorKind, Result};
use crate::selection::Selection;
use crate::text::{Text, pointing_at, suggestion};

const FORMAT_VERSION: &str = "1";
const FILE_KEYS: [&str; 2] = ["version", "rule"];
const RULE_KEYS: [&str; 7] = ["name", "targets", "kernels", "match", "where", "replace", "expect"];

/// What a TOML string starts and ends with, longest first.
const QUOTES: [&str; 4] = ["\"\"\"", "'''", "\"", "'"];

type Value<'a> = Spanned<DeValue<'a>>;

impl Rules {
    /// Reads a rule file. An error names its line and column.
    ///
    /// ```
    /// let rules = amdpatch::Rules::from_toml(r#"
    ///     [[rule]]
    ///     match = "v_alignbyte_b32"
    ///     replace = "v_bfi_b32"
    ///     expect = "64..128"
    /// "#)?;
    /// # Ok::<(), amdpatch::Error>(())
    /// ```
    pub fn from_toml(text: &str) -> Result<Self> {
        // TOML takes neither a lone CR nor the no-break spaces of text copied from a web page.
        let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
        File { text: text.trim_start_matches('\u{feff}') }.rules()
    }
}

/// The items of a list. One value stands for a list of itself.
fn items<'t, 'i>(value: &'t Value<'i>) -> &'t [Value<'i>] {
    match value.get_ref() {
        DeValue::Array(items) => items,
        _ => std::slice::from_ref(value),
    }
}

struct File<'a> {
    text: &'a str,
}

impl File<'_> {
    fn rules(&self) -> Result<Rules> {
        let root = DeTable::parse(self.text).map_err(|error| {
            self.error(error.span().unwrap_or(0..0), Text::new(error.message().as_bytes()))
        })?;
        // A later version may have other keys, so the version is the thing to complain of.
        self.check_version(root.get_ref())?;
        let [_, rules] = self.entries(root.get_ref(), FILE_KEYS)?;
        match rules.map(Spanned::get_ref) {
            Some(DeValue::Array(tables)) if !tables.is_empty() => {
                tables.iter().map(|table| self.rule(table)).collect()
            }
            _ => {
                let span = rules.map_or(0..0, Spanned::span);
                Err(self.error(span, "there is no rule here; start each one with `[[rule]]`"))
            }
        }
    }

    fn check_version(&self, root: &DeTable<'_>) -> Result<()> {
        let entry = root.iter().find(|(key, _)| key.get_ref().eq_ignore_ascii_case("version"));
        let Some((_, version)) = entry else { return Ok(()) };
        if self.scalar(version)? == FORMAT_VERSION {
            return Ok(());
        }
        let message = format!("this release reads only version {FORMAT_VERSION} of rule files");
        Err(self.error(version.span(), message))
    }

    /// An error that quotes the line in which `span` starts, and points at it.
    fn error(&self, span: Range<usize>, message: impl std::fmt::Display) -> Error {
        let (before, rest) = self.text.split_at(self.text.floor_char_boundary(span.start));
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        let line_end = before.len() + rest.find('\n').unwrap_or(rest.len());
        let line = &self.text[line_start..line_end];
        let number = before.matches('\n').count() + 1;
        let column = before[line_start..].chars().count() + 1;
        let marked_start = line.floor_char_boundary(before.len() - line_start);
        let marked_end = line.floor_char_boundary(span.end.max(before.len()) - line_start);
        let pointer = pointing_at(line, marked_start..marked_end);
        let message = format!("line {number}, column {column}: {message}\n{pointer}");
        Error::new(ErrorKind::InvalidRule, message)
    }

    /// An error for a mistake in `side`, which is the string that `value` holds. It points into the
    /// file's own text, unless escapes make that differ from the string.
    fn mistake(&self, value: &Value<'_>, side: &str, mistake: Mistake) -> Error {
        let mut span = value.span();
        let literal = &self.text[value.span()];
        let quote =
            QUOTES.into_iter().find(|&quote| literal.starts_with(quote)).unwrap_or_default();
        if let Some(opening) = literal.strip_suffix(quote).and_then(|rest| rest.strip_suffix(side))
        {
            let line_start = span.start + opening.len() + mistake.line.start;
            span = line_start + mistake.span.start..line_start + mistake.span.end;
        }
        self.error(span, mistake.problem)
    }

    /// The value of each of `keys`. Any other key is an error.
    fn entries<'t, 'i, const COUNT: usize>(
        &self,
        table: &'t DeTable<'i>,
        keys: [&str; COUNT],
    ) -> Result<[Option<&'t Value<'i>>; COUNT]> {
        let mut values = [None; COUNT];
        for (key, value) in table {
            let name = key.get_ref();
            let Some(index) = keys.iter().position(|known| known.eq_ignore_ascii_case(name)) else {
                let mut advice = suggestion(name, keys);
                if advice.is_empty() {
                    advice = format!("; the keys here are {}", keys.join(", "));
                }
                return Err(self.error(
                    key.span(),
                    format_args!("there is no key `{}`{advice}", Text::new(name.as_bytes())),
                ));
            };
            if values[index].replace(value).is_some() {
                return Err(
                    self.error(key.span(), "this key is given twice, in different letter case")
                );
            }
        }
        Ok(values)
    }

    fn scalar(&self, value: &Value<'_>) -> Result<String> {
        match value.get_ref() {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Integer(number) => Ok(number.to_string()),
            _ => Err(self.error(value.span(), "this must be a string")),
        }
    }

    fn parsed<T: std::str::FromStr<Err = Error>>(&self, value: &Value<'_>) -> Result<T> {
        self.scalar(value)?.parse().map_err(|error| self.error(value.span(), error))
    }

    /// The items of a list that selects.
    fn list<'t, 'i>(&self, value: Option<&'t Value<'i>>) -> Result<&'t [Value<'i>]> {
        let Some(value) = value else { return Ok(&[]) };
        if items(value).is_empty() {
            let message = "an empty list would select nothing; leave the key out to select all";
            return Err(self.error(value.span(), message));
        }
        Ok(items(value))
    }

    fn rule(&self, value: &Value<'_>) -> Result<Rule> {
        let DeValue::Table(table) = value.get_ref() else {
            return Err(
                self.error(value.span(), "a rule must be a table; start it with `[[rule]]`")
            );
        };
        let [name, targets, kernels, from, conditions, to, expect] =
            self.entries(table, RULE_KEYS)?;
        let (Some(from), Some(to)) = (from, to) else {
            return Err(self.error(value.span(), "a rule needs both `match` and `replace`"));
        };
        let mut rule = self.sides(from, conditions, to)?;
        let mut selection = Selection::all();
        for target in self.list(targets)? {
            selection = selection.target(self.parsed(target)?);
        }
        for kernel in self.list(kernels)? {
            selection = selection.kernel(self.scalar(kernel)?);
        }
        rule = rule.select(selection);
        if let Some(name) = name {
            let name = self.scalar(name)?;
            if !name.is_empty() {
                rule = rule.named(name);
            }
        }
        if let Some(count) = expect {
            rule = rule.expect(self.parsed::<Count>(count)?);
        }
        Ok(rule)
    }

    /// The rule that has this pattern, these conditions and this replacement.
    fn sides(
        &self,
        from: &Value<'_>,
        conditions: Option<&Value<'_>>,
        to: &Value<'_>,
    ) -> Result<Rule> {
        let from_text = self.scalar(from)?;
        let mut pattern = Pattern::parse(&from_text)
            .map_err(|mistake| self.mistake(from, &from_text, mistake))?;
        if let Some(conditions) = conditions {
            for condition in items(conditions) {
                let text = self.scalar(condition)?;
                pattern
                    .add_conditions(&SourceLine { text: text.clone(), start: 0 })
                    .map_err(|mistake| self.mistake(condition, &text, mistake))?;
            }
        }
        let to_text = self.scalar(to)?;
        let replacement = Replacement::parse(&to_text, &pattern)
            .map_err(|mistake| self.mistake(to, &to_text, mistake))?;
        let swap = Swap::of(&pattern, &replacement).map_err(|mistake| match mistake.problem {
            Problem::PatternNotAlu => self.mistake(from, &from_text, mistake),
            _ => self.mistake(to, &to_text, mistake),
        })?;
        Ok(Rule::of(pattern, replacement, swap))
    }
}
