//! The structures of Windows images and object files, with the names of Microsoft's PE specification.

use crate::container::bytes::record::{Record, record};

record! {
    /// `IMAGE_DOS_HEADER`.
    pub(crate) struct DosHeader, 64 bytes {
        e_magic: [u8; 2],
        unused: [u8; 58],
        /// The offset of the PE signature.
        e_lfanew: u32,
    }
}

record! {
    /// `IMAGE_FILE_HEADER`.
    pub(crate) struct CoffHeader, 20 bytes {
        machine: u16,
        number_of_sections: u16,
        time_date_stamp: u32,
        pointer_to_symbol_table: u32,
        number_of_symbols: u32,
        size_of_optional_header: u16,
        characteristics: u16,
    }
}

record! {
    /// `ANON_OBJECT_HEADER_BIGOBJ`.
    pub(crate) struct BigObjectHeader, 56 bytes {
        signature: [u8; 4],
        version: u16,
        machine: u16,
        time_date_stamp: u32,
        class_id: [u8; 16],
        unused: [u32; 4],
        number_of_sections: u32,
        pointer_to_symbol_table: u32,
        number_of_symbols: u32,
    }
}

record! {
    /// `IMAGE_SECTION_HEADER`.
    pub(crate) struct SectionHeader, 40 bytes {
        name: [u8; 8],
        virtual_size: u32,
        virtual_address: u32,
        size_of_raw_data: u32,
        pointer_to_raw_data: u32,
        pointer_to_relocations: u32,
        pointer_to_linenumbers: u32,
        number_of_relocations: u16,
        number_of_linenumbers: u16,
        characteristics: u32,
    }
}

record! {
    /// `IMAGE_DATA_DIRECTORY`.
    pub(crate) struct DataDirectory, 8 bytes {
        virtual_address: u32,
        size: u32,
    }
}
