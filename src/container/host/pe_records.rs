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

record! {
    /// `IMAGE_OPTIONAL_HEADER64`, up to its data directories.
    pub(crate) struct OptionalHeader64, 112 bytes {
        magic: u16,
        linker_version: [u8; 2],
        size_of_code: u32,
        size_of_initialized_data: u32,
        size_of_uninitialized_data: u32,
        address_of_entry_point: u32,
        base_of_code: u32,
        image_base: u64,
        section_alignment: u32,
        file_alignment: u32,
        versions: [u16; 6],
        win32_version_value: u32,
        size_of_image: u32,
        size_of_headers: u32,
        check_sum: u32,
        subsystem: u16,
        dll_characteristics: u16,
        sizes_of_stack_and_heap: [u64; 4],
        loader_flags: u32,
        number_of_rva_and_sizes: u32,
    }
}

record! {
    /// `IMAGE_BASE_RELOCATION`. Entries of 16 bits follow it: a type in the top 4, then an offset.
    pub(crate) struct BaseRelocationBlock, 8 bytes {
        page_rva: u32,
        /// It counts this header.
        block_size: u32,
    }
}

record! {
    /// `IMAGE_DEBUG_DIRECTORY`.
    pub(crate) struct DebugDirectory, 28 bytes {
        characteristics: u32,
        time_date_stamp: u32,
        version: [u16; 2],
        debug_type: u32,
        size_of_data: u32,
        address_of_raw_data: u32,
        pointer_to_raw_data: u32,
    }
}

record! {
    /// `IMAGE_EXPORT_DIRECTORY`.
    pub(crate) struct ExportDirectory, 40 bytes {
        export_flags: u32,
        time_date_stamp: u32,
        version: [u16; 2],
        name_rva: u32,
        ordinal_base: u32,
        address_table_entries: u32,
        number_of_name_pointers: u32,
        export_address_table_rva: u32,
        name_pointer_rva: u32,
        ordinal_table_rva: u32,
    }
}

record! {
    /// `IMAGE_RELOCATION`. It is packed, so its 32-bit fields are given as bytes.
    pub(crate) struct CoffRelocation, 10 bytes {
        virtual_address: [u8; 4],
        symbol_table_index: [u8; 4],
        relocation_type: u16,
    }
}

record! {
    /// The start of the auxiliary record that follows the symbol of a section.
    pub(crate) struct SectionDefinition, 12 bytes {
        length: u32,
        number_of_relocations: u16,
        number_of_linenumbers: u16,
        check_sum: u32,
    }
}
