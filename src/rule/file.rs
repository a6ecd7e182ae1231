//! Rule files, which are TOML. docs/rules.md describes them.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::line::Mistake;
use super::{Count, Pattern, Replacement, Rule, Rules};
use crate::error::{Error, ErrorKind, Result};
use crate::selection::Selection;
use crate::text::{Text, pointing_at, suggestion};

const FORMAT_VERSION: &str = "1";
const FILE_KEYS: [&str; 2] = ["version", "rule"];
const RULE_KEYS: [&str; 6] = ["name", "targets", "kernels", "match", "replace", "expect"];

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
        let file = File(text.trim_start_matches('\u{feff}'));
        let root = DeTable::parse(file.0).map_err(|error| {
            file.error(error.span().unwrap_or(0..0), Text::new(error.message().as_bytes()))
        })?;
        // A later version may have other keys, so the version is the thing to complain of.
        if let Some((_, version)) =
            root.get_ref().iter().find(|(key, _)| key.get_ref().eq_ignore_ascii_case("version"))
            && file.scalar(version)? != FORMAT_VERSION
        {
            return Err(file.error(
                version.span(),
                format_args!("this release reads only version {FORMAT_VERSION} of rule files"),
            ));
        }
        match file.entries(root.get_ref(), FILE_KEYS)?[1]
            .map(|rules| (rules.span(), rules.get_ref()))
        {
            Some((_, DeValue::Array(rules))) if !rules.is_empty() => {
                rules.iter().map(|rule| file.rule(rule)).collect()
            }
            other => Err(file.error(
                other.map_or(0..0, |(span, _)| span),
                "there is no rule here; start each one with `[[rule]]`",
            )),
        }
    }
}

struct File<'a>(&'a str);

impl File<'_> {
    fn error(&self, span: Range<usize>, message: impl std::fmt::Display) -> Error {
        let (before, rest) = self.0.split_at(self.0.floor_char_boundary(span.start));
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        let line = self.0[start..before.len() + rest.find('\n').unwrap_or(rest.len())]
            .trim_end_matches('\r');
        let number = before.matches('\n').count() + 1;
        let column = before[start..].chars().count() + 1;
        let marked = line.floor_char_boundary(before.len() - start)
            ..line.floor_char_boundary(span.end.max(before.len()) - start);
        Error::new(
            ErrorKind::InvalidRule,
            format!("line {number}, column {column}: {message}\n{}", pointing_at(line, marked)),
        )
    }

    /// A line of assembly is found again in the string that holds it, unless that has escapes.
    fn mistake(&self, value: &Value<'_>, mistake: Mistake) -> Error {
        let text = &self.0[value.span()];
        let is_whole = |&at: &usize| {
            let before = &text[..at];
            let after = &text[at + mistake.line.len()..];
            before.trim_end_matches([' ', '\t']).ends_with(['\n', '"', '\'', ';'])
                && after
                    .trim_start_matches([' ', '\t'])
                    .starts_with(['\r', '\n', '"', '\'', ';', '#', '/'])
        };
        let start = text
            .match_indices(&mistake.line)
            .map(|(at, _)| at)
            .find(is_whole)
            .map(|at| value.span().start + at);
        self.error(
            start
                .map_or(value.span(), |start| start + mistake.span.start..start + mistake.span.end),
            mistake.message,
        )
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
                let advice = Some(suggestion(name, keys))
                    .filter(|advice| !advice.is_empty())
                    .unwrap_or_else(|| format!("; the keys here are {}", keys.join(", ")));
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

    fn list<'t, 'i>(&self, value: Option<&'t Value<'i>>) -> Result<Vec<&'t Value<'i>>> {
        match value.map(|value| (value, value.get_ref())) {
            Some((value, DeValue::Array(items))) if items.is_empty() => Err(self.error(
                value.span(),
                "an empty list would select nothing; leave the key out to select all",
            )),
            Some((_, DeValue::Array(items))) => Ok(items.iter().collect()),
            _ => Ok(value.into_iter().collect()),
        }
    }

    fn rule(&self, value: &Value<'_>) -> Result<Rule> {
        let DeValue::Table(table) = value.get_ref() else {
            return Err(
                self.error(value.span(), "a rule must be a table; start it with `[[rule]]`")
            );
        };
        let [name, targets, kernels, from, to, expect] = self.entries(table, RULE_KEYS)?;
        let (from, to) = from
            .zip(to)
            .ok_or_else(|| self.error(value.span(), "a rule needs both `match` and `replace`"))?;
        let pattern =
            Pattern::parse(&self.scalar(from)?).map_err(|mistake| self.mistake(from, mistake))?;
        let rule = Replacement::parse(&self.scalar(to)?, &pattern)
            .and_then(|replacement| Rule::of(pattern, replacement));
        let mut rule = rule.map_err(|mistake| self.mistake(to, mistake))?;
        let mut selection = Selection::all();
        for target in self.list(targets)? {
            selection = selection.target(self.parsed(target)?);
        }
        for kernel in self.list(kernels)? {
            selection = selection.kernel(self.scalar(kernel)?);
        }
        if let Some(name) =
            name.map(|name| self.scalar(name)).transpose()?.filter(|name| !name.is_empty())
        {
            rule = rule.named(name);
        }
        Ok(rule
            .select(selection)
            .expect(expect.map_or(Ok(Count::default()), |count| self.parsed(count))?))
    }
}
