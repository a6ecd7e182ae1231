//! Finds the end of an image, which HIP passes with no size. It is a code object or a bundle.

use crate::status::stop;

/// The bytes of an image, as far as they are known to exist.
struct Image(*const u8);

/// # Safety
///
/// A whole, sound image must lie at `start` for as long as the result is used.
pub unsafe fn bytes_at<'a>(start: *const u8) -> &'a [u8] {
    let image = Image(start);
    let size = match &image.field(0) {
        b"\x7fELF" => image.elf_size(),
        b"__CL" => image.bundle_size(),
        b"CCOB" => image.compressed_bundle_size(),
        magic => stop(&format!("an image starts with `{}`", magic.escape_ascii())),
    };
    // SAFETY: the image's own headers say that it is this long.
    unsafe { std::slice::from_raw_parts(start, size) }
}

impl Image {
    /// Linkers put the section headers last.
    fn elf_size(&self) -> usize {
        let e_shoff = self.u64(40);
        let e_shentsize = self.u16(58);
        let e_shnum = self.u16(60);
        e_shoff + e_shnum * e_shentsize
    }

    /// After the magic and a count, each entry has an offset, a size, its id's length and its id.
    fn bundle_size(&self) -> usize {
        let count = self.u64(24);
        let mut entry = 32;
        let mut end = 0;
        for _ in 0..count {
            end = end.max(self.u64(entry) + self.u64(entry + 8));
            entry += 24 + self.u64(entry + 16);
        }
        end.max(entry)
    }

    fn compressed_bundle_size(&self) -> usize {
        match self.u16(4) {
            2 => self.u32(8),
            3 => self.u64(8),
            version => stop(&format!("a compressed bundle of version {version} has no size")),
        }
    }

    fn u16(&self, offset: usize) -> usize {
        u16::from_le_bytes(self.field(offset)).into()
    }

    fn u32(&self, offset: usize) -> usize {
        u32::from_le_bytes(self.field(offset)) as usize
    }

    fn u64(&self, offset: usize) -> usize {
        u64::from_le_bytes(self.field(offset)) as usize
    }

    fn field<const SIZE: usize>(&self, offset: usize) -> [u8; SIZE] {
        // SAFETY: only `bytes_at` makes an `Image`, and only the fields of its format are read.
        unsafe { self.0.add(offset).cast::<[u8; SIZE]>().read() }
    }
}
