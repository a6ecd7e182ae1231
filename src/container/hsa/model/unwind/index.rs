//! `.eh_frame_hdr`: the frames of `.eh_frame`, sorted by the address of their code.
//!
//! ```text
//! u8 version, the encodings of the three kinds of field that follow,
//! the address of .eh_frame, u32 count, and for each frame the address of its code and its own
//! ```
//!
//! Code keeps its order, so the index stays sorted.

use super::pointer::{Encoding, FROM_FIELD, FROM_SECTION, Pointer};
use crate::container::bytes::record::Record;
use crate::container::hsa::model::image::Image;
use crate::container::hsa::model::section::EH_FRAME;

const VERSION: u8 = 1;
const DW_EH_PE_UDATA4: u8 = 0x03;
const OPENING: [u8; 4] = [VERSION, FROM_FIELD, DW_EH_PE_UDATA4, FROM_SECTION];

const FRAMES_FIELD: usize = 4;
const COUNT_FIELD: usize = 8;
const TABLE: usize = 12;
const ENTRY_SIZE: usize = 8;

/// Each address in the index, or `None` if it is not as lld writes it.
pub(super) fn pointers(image: &Image<'_>, section: usize) -> Option<Vec<Pointer>> {
    let bytes = image.sections[section].data.bytes;
    let address = image.sections[section].old.sh_addr;
    if !bytes.starts_with(&OPENING) {
        return None;
    }
    let frames = image.place_at(Encoding::FromField.read(bytes, address, FRAMES_FIELD)?)?;
    if image.sections[frames.section].name != EH_FRAME {
        return None;
    }
    let mut pointers =
        vec![Pointer { offset: FRAMES_FIELD, encoding: Encoding::FromField, target: frames }];

    let count = u32::from_bytes(bytes.get(COUNT_FIELD..TABLE)?);
    let encoding = Encoding::FromSection;
    for entry in 0..count as usize {
        let offset = TABLE + entry * ENTRY_SIZE;
        let target = image.target_at(encoding.read(bytes, address, offset)?)?;
        pointers.push(Pointer { offset, encoding, target });
        let offset = offset + encoding.size();
        let target = image.place_at(encoding.read(bytes, address, offset)?)?;
        pointers.push(Pointer { offset, encoding, target });
    }
    Some(pointers)
}
