//! Wraps an ELF file in the layout of Mesa Clover's program binaries.

use crate::elf::pack;

/// `kernels` has each one's name and its offset in `.text`.
pub fn program(
    kernels: &[(&str, usize)],
    elf: &[u8],
    is_new: bool,
    section_type: usize,
) -> Vec<u8> {
    let words =
        |values: &[usize]| values.iter().flat_map(|&value| pack(&[(4, value)])).collect::<Vec<_>>();
    let mut file = words(&[kernels.len()]);
    for &(name, offset) in kernels {
        file.extend(words(&[name.len()]).iter().chain(name.as_bytes()));
        if is_new {
            file.extend([&words(&[2])[..], b"hi", &words(&[3, 64, 0, 1, 0, 1, 0])].concat());
        }
        file.extend(words(&[7, offset, 1, 2, 8, 8, 8, 0, 0]));
    }
    file.extend(words(&[1, 7, section_type, elf.len(), elf.len() + 4, elf.len()]));
    file.extend(elf);
    if is_new {
        file.extend(words(&[0, 0]));
    }
    file
}
