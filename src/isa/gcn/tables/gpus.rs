//! The GPUs of the tables, and the sets of them that rows belong to.
#![allow(non_camel_case_types, non_upper_case_globals)]

/// Makes `GPUS`, and for each GPU a constant with the bit of its index there.
macro_rules! gpus {
    ($($gpu:ident = $name:literal;)*) => {
        enum Column { $($gpu,)* Count }
        pub(crate) const GPUS: [&str; Column::Count as usize] = [$($name),*];
        $(const $gpu: u128 = 1 << Column::$gpu as u32;)*
    };
}

/// Makes `GPU_SETS`, and an enum that names its indexes.
macro_rules! gpu_sets {
    ($($name:ident = $members:expr;)*) => {
        pub(super) enum GpuSet { $($name,)* Count }
        pub(super) static GPU_SETS: [u128; GpuSet::Count as usize] = [$($members),*];
    };
}

include!("generated/gpus.rs");
