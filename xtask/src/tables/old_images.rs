//! The image instructions of gfx6 and gfx7, whose operand sizes LLVM's encoder cannot show.

use anyhow::Result;

use super::assembler::assemble;
use super::confirm::Confirmed;
use super::encoding::Encoding;
use super::gpu::{Gpu, Mode};
use super::ops::Op;
use super::word::{Word, mask_of};

/// Image instructions that gfx8 dropped, each with one that has the same operands.
const DROPPED_IMAGES: [(&str, &str); 4] = [
    ("image_atomic_fcmpswap", "image_atomic_cmpswap"),
    ("image_atomic_fmin", "image_atomic_smin"),
    ("image_atomic_fmax", "image_atomic_smax"),
    ("image_atomic_rsub", "image_atomic_sub"),
];

/// The encoding is that of gfx8 without `d16`. llvm-mc says which opcodes exist, and their numbers.
pub fn rows(gpu: &Gpu, gfx8: &[Confirmed]) -> Result<Vec<Confirmed>> {
    let mut candidates = Vec::new();
    for image in gfx8.iter().filter(|confirmed| confirmed.row.form.encoding == Encoding::Mimg) {
        let image = without_d16(image);
        for (dropped, model) in DROPPED_IMAGES {
            if model == image.row.mnemonic {
                candidates.push(renamed(&image, dropped));
            }
        }
        candidates.push(image);
    }
    let lines: Vec<&str> = candidates.iter().map(|image| image.vector.text.as_str()).collect();
    let assembled = assemble(gpu, Mode::WAVE64, &lines)?;

    let mut rows = Vec::new();
    for (mut image, bytes) in candidates.into_iter().zip(assembled) {
        let Some(bytes) = bytes else { continue };
        let mut word = Word::default();
        word.bytes[..bytes.len()].copy_from_slice(&bytes);
        image.row.value = word.low() & image.row.form.mask;
        image.vector.bytes = bytes;
        image.vector.assembles = true;
        rows.push(image);
    }
    Ok(rows)
}

fn without_d16(image: &Confirmed) -> Confirmed {
    let mut image = image.clone();
    let form = &mut image.row.form;
    if let Some(index) = form.parts.iter().position(|part| part.key() == "d16") {
        form.mask |= mask_of(form.parts.remove(index).bits());
    }
    image.vector.text = image.vector.text.replace(" d16", "");
    image
}

fn renamed(model: &Confirmed, mnemonic: &str) -> Confirmed {
    let mut image = model.clone();
    image.vector.text = model.vector.text.replacen(&model.row.mnemonic, mnemonic, 1);
    image.row.mnemonic = mnemonic.into();
    image.op = Op::named(mnemonic);
    image
}
