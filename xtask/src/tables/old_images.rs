//! The image instructions of gfx6 and gfx7, whose operand sizes LLVM's encoder cannot show.

use anyhow::Result;

use super::Confirmed;
use super::llvm::Mode;
use super::model::{Part, Row};
use super::vectors::{self, Vector};
use super::word::Word;

/// Image instructions that gfx8 dropped, each with one that has the same operands.
const DROPPED_IMAGES: [(&str, &str); 4] = [
    ("image_atomic_fcmpswap", "image_atomic_cmpswap"),
    ("image_atomic_fmin", "image_atomic_smin"),
    ("image_atomic_fmax", "image_atomic_smax"),
    ("image_atomic_rsub", "image_atomic_sub"),
];

/// The encoding is that of gfx8 without `d16`, with other numbers for some opcodes.
pub fn rows(gpu: &str, gfx8: &[Confirmed]) -> Result<Vec<Confirmed>> {
    let mut candidates = Vec::new();
    for Confirmed { row, vector, .. } in
        gfx8.iter().filter(|gfx8| gfx8.row.name.starts_with("image_"))
    {
        let dropped =
            DROPPED_IMAGES.iter().filter(|(_, like)| *like == row.name).map(|(name, _)| *name);
        for name in dropped.chain([row.name.as_str()]) {
            let mut row = Row { name: name.into(), ..row.clone() };
            let d16 = row
                .form
                .parts
                .extract_if(.., |part| part.key() == "d16")
                .flat_map(|part: Part| part.bits());
            row.form.mask |= d16.map(|bit| 1 << bit).sum::<u128>();
            let operands = vector.text.split_once(' ').unwrap_or_default().1.replace(" d16", "");
            candidates.push((row, format!("{name} {operands}")));
        }
    }
    let assembled =
        vectors::assemble(gpu, Mode::wave(64), candidates.iter().map(|(_, text)| text.as_str()))?;
    let confirm = |((row, text), bytes): ((Row, String), Option<Vec<u8>>)| {
        let bytes = bytes?;
        let mut word = Word::default();
        word.0[..bytes.len()].copy_from_slice(&bytes);
        Some(Confirmed {
            row: Row { value: word.low() & row.form.mask, ..row },
            mode: Mode::wave(64),
            vector: Vector { bytes, text, assembles: true },
        })
    };
    Ok(candidates.into_iter().zip(assembled).filter_map(confirm).collect())
}
