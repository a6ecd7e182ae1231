//! Runs the scalar instructions after an `s_getpc_b64`, to see what address they make.
//!
//! Running them needs no list of the sequences that each compiler and Tensile write.

use std::collections::HashMap;

use super::Listing;

/// No sequence is nearly this long, even with markers in it.
const MOST_STEPS: usize = 1000;

pub struct Computed {
    pub address: u64,
    /// The indexes of the instructions that took part.
    pub steps: Vec<usize>,
}

/// The registers whose values are known, by name.
#[derive(Default)]
struct Scalars {
    values: HashMap<String, u32>,
    scc: bool,
}

/// What the instruction at `reader` and those after it leave in its pair of registers.
pub fn compute(listing: &Listing, reader: usize) -> Option<Computed> {
    let pair = listing.lines[reader].operands()[0];
    let [low, high] = halves(pair)?;
    let pc = listing.lines[reader].end();
    let mut scalars = Scalars::default();
    scalars.values.insert(low.clone(), pc as u32);
    scalars.values.insert(high.clone(), (pc >> 32) as u32);

    let mut steps = Vec::new();
    let mut next = reader + 1;
    for _ in 0..MOST_STEPS {
        let index = next;
        let line = listing.lines.get(index)?;
        next += 1;
        if !line.text.starts_with("s_") {
            continue;
        }
        // gfx12 spells `s_addc_u32` as `s_add_co_ci_u32`, and `s_add_u32` as `s_add_co_u32`.
        let name = line.mnemonic().replace("add_co_ci", "addc").replace("sub_co_ci", "subb");
        let name = name.replace("_co_", "_");
        let operands = line.operands();
        if let Some(target) = line.branch_target() {
            if scalars.takes(&name)? {
                next = listing.index_at(target)?;
            }
        } else if name == "s_add_nc_u64" && operands[..2] == [pair, pair] {
            steps.push(index);
            return Some(Computed { address: pc.wrapping_add(number(operands[2])?), steps });
        } else if scalars.run(&name, &operands).is_some() {
            steps.push(index);
            if matches!(name.as_str(), "s_addc_u32" | "s_subb_u32") && operands[0] == high {
                let address =
                    u64::from(scalars.values[&high]) << 32 | u64::from(scalars.values[&low]);
                return Some(Computed { address, steps });
            }
        }
    }
    None
}

impl Scalars {
    fn takes(&self, branch: &str) -> Option<bool> {
        match branch {
            "s_branch" => Some(true),
            "s_cbranch_scc0" => Some(!self.scc),
            "s_cbranch_scc1" => Some(self.scc),
            _ => None,
        }
    }

    /// Gives `None` for an instruction that has no part in an address.
    fn run(&mut self, name: &str, operands: &[&str]) -> Option<()> {
        let source = |place: usize| self.read(operands.get(place)?);
        let carry = i64::from(self.scc);
        let result = match name {
            "s_cmp_ge_i32" => {
                self.scc = source(0)? as i32 >= source(1)? as i32;
                return Some(());
            }
            "s_mov_b32" => source(1)?,
            "s_sext_i32_i16" => i64::from(source(1)? as i16),
            "s_abs_i32" => i64::from(source(1)? as i32).abs(),
            "s_add_i32" | "s_add_u32" => source(1)? + source(2)?,
            "s_addc_u32" => source(1)? + source(2)? + carry,
            "s_sub_u32" => source(1)? - source(2)?,
            "s_subb_u32" => source(1)? - source(2)? - carry,
            _ => return None,
        };
        if name.ends_with("_u32") {
            self.scc = u32::try_from(result).is_err();
        }
        self.values.insert(operands[0].into(), result as u32);
        Some(())
    }

    fn read(&self, operand: &str) -> Option<i64> {
        match self.values.get(operand) {
            Some(&value) => Some(value.into()),
            None => Some((number(operand)? as u32).into()),
        }
    }
}

/// The two registers of `s[4:5]` or of `vcc`.
fn halves(pair: &str) -> Option<[String; 2]> {
    if pair == "vcc" {
        return Some(["vcc_lo".into(), "vcc_hi".into()]);
    }
    let (low, high) = pair.strip_prefix("s[")?.strip_suffix(']')?.split_once(':')?;
    Some([format!("s{low}"), format!("s{high}")])
}

/// `-1`, `0x2124`, `lit(0xffffffff)` or `lit64(0x10)`.
pub fn number(operand: &str) -> Option<u64> {
    let bare = operand.rsplit('(').next()?.trim_end_matches(')');
    match bare.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => Some(bare.parse::<i64>().ok()? as u64),
    }
}
