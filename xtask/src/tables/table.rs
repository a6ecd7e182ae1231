//! The rows of every GPU together, each once, and the checks that they must pass.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, bail};

use super::confirm::Confirmed;
use super::gpu::{Gpu, Mode};
use super::line::without_suffix;
use super::model::Row;
use super::ops::{Fact, Op};
use super::vectors::Vector;

/// A row, with the GPUs that have it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub row: Row,
    pub op: Op,
    pub facts: BTreeSet<Fact>,
    /// Indexes into the table's GPUs, in order. There is at least one.
    pub gpus: Vec<usize>,
    /// The vector is for the first of them, in this mode.
    pub mode: Mode,
    pub vector: Vector,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub gpus: Vec<Gpu>,
    /// Sorted by mnemonic, and then by first GPU.
    pub entries: Vec<Entry>,
}

impl Table {
    /// `rows` has a list for each of `gpus`. It fails on a collision.
    pub fn merge(gpus: Vec<Gpu>, rows: Vec<Vec<Confirmed>>) -> Result<Self> {
        let mut merged: BTreeMap<(Row, Op), Entry> = BTreeMap::new();
        for (gpu, rows) in rows.into_iter().enumerate() {
            for Confirmed { row, op, facts, mode, vector } in rows {
                let key = (row.clone(), op.clone());
                let new = Entry { row, op, facts, gpus: Vec::new(), mode, vector };
                merged.entry(key).or_insert(new).gpus.push(gpu);
            }
        }
        let mut entries: Vec<Entry> = merged.into_values().collect();
        entries.sort_by_cached_key(|entry| (entry.row.mnemonic.clone(), entry.gpus[0]));
        let table = Self { gpus, entries };
        table.check_bits_differ()?;
        table.check_ops_differ()?;
        Ok(table)
    }

    pub fn first_gpu(&self, entry: &Entry) -> &Gpu {
        &self.gpus[entry.gpus[0]]
    }

    /// Of two rows that match one word, the one with more fixed bits wins. So they must not have the
    /// very same.
    fn check_bits_differ(&self) -> Result<()> {
        let mut owners = HashMap::new();
        for entry in &self.entries {
            let Row { mnemonic, value, form } = &entry.row;
            for &gpu in &entry.gpus {
                let bits = (form.mask, value & form.mask);
                if let Some(other) = owners.insert(((gpu, entry.mode), bits), mnemonic) {
                    let gpu = &self.gpus[gpu];
                    bail!("on {gpu}, `{mnemonic}` and `{other}` have the same bits {value:#x}");
                }
            }
        }
        Ok(())
    }

    /// A GPU that has two mnemonics in one encoding has two operations there.
    fn check_ops_differ(&self) -> Result<()> {
        let mut owners = HashMap::new();
        for entry in self.entries.iter().filter(|entry| entry.op.halves.is_none()) {
            let mnemonic = without_suffix(&entry.row.mnemonic);
            let op = &entry.op.name;
            for &gpu in &entry.gpus {
                if let Some(other) = owners.insert((op, (gpu, entry.row.form.encoding)), mnemonic)
                    && other != mnemonic
                {
                    bail!(
                        "on {}, `{mnemonic}` and `{other}` are both the operation `{op}`; \
                         rename one in xtask/src/tables/ops.rs",
                        self.gpus[gpu]
                    );
                }
            }
        }
        Ok(())
    }
}
