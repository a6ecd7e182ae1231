//! Pieces of source, each under its own name.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::source::item;

#[derive(Debug, Default)]
pub struct Definitions {
    sources: BTreeMap<String, String>,
}

impl Definitions {
    /// Gives `name` back. It fails if the name already stands for something else.
    pub fn define(&mut self, name: String, source: String) -> Result<String> {
        let known = self.sources.entry(name.clone()).or_insert_with(|| source.clone());
        ensure!(
            *known == source,
            "`{name}` would name two things; add what tells them apart to its name, in \
             xtask/src/tables/emit:\n{known}\n{source}"
        );
        Ok(name)
    }

    /// A `name = source;` for each, in the order of their names, as the body of a macro call.
    pub fn assignments(&self) -> String {
        let mut body = String::new();
        for (name, source) in &self.sources {
            // A definition that needs more than one line starts on one of its own.
            let mut lines = item(&format!("{name} = {source};"));
            if lines.lines().count() > 1 {
                lines = item(&format!("{name} =\n{source};"));
            }
            body.push_str(&lines);
        }
        body
    }
}
