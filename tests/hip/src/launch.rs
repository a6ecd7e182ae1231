//! HIP's two ways to launch a kernel: by its stub, and by a module's handle for it.

use std::cell::RefCell;
use std::ffi::c_void;
use std::mem::MaybeUninit;

use crate::module::Kernel;
use crate::registry;
use crate::run::Launch;
use crate::status::{Status, stop};

// The keys in a launch's list of extras.
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;
const END: usize = 3;

#[derive(Clone, Copy)]
#[repr(C)]
struct Dim3([u32; 3]);

/// What is written between `<<<` and `>>>`, on its way from the call to the stub.
struct Configuration {
    groups: Dim3,
    group: Dim3,
    lds: usize,
    stream: usize,
}

thread_local! {
    static CONFIGURATIONS: RefCell<Vec<Configuration>> = const { RefCell::new(Vec::new()) };
}

#[unsafe(export_name = "__hipPushCallConfiguration")]
extern "C" fn push_configuration(groups: Dim3, group: Dim3, lds: usize, stream: usize) -> Status {
    CONFIGURATIONS
        .with_borrow_mut(|stack| stack.push(Configuration { groups, group, lds, stream }));
    Status::SUCCESS
}

#[unsafe(export_name = "__hipPopCallConfiguration")]
extern "C" fn pop_configuration(
    groups: &mut MaybeUninit<Dim3>,
    group: &mut MaybeUninit<Dim3>,
    lds: &mut MaybeUninit<usize>,
    stream: &mut MaybeUninit<usize>,
) -> Status {
    let configuration = CONFIGURATIONS.with_borrow_mut(Vec::pop).expect("nothing was pushed");
    groups.write(configuration.groups);
    group.write(configuration.group);
    lds.write(configuration.lds);
    stream.write(configuration.stream);
    Status::SUCCESS
}

#[unsafe(export_name = "hipLaunchKernel")]
unsafe extern "C" fn launch_by_stub(
    stub: usize,
    groups: Dim3,
    group: Dim3,
    pointers: *const *const u8,
    lds: usize,
) -> Status {
    let kernel = registry::kernel_of(stub);
    let grid = std::array::from_fn(|axis| groups.0[axis] * group.0[axis]);
    // SAFETY: the stub passes a pointer for each of its kernel's arguments.
    let arguments = unsafe { gather_arguments(kernel, pointers) };
    Launch { kernel, grid, group: group.0, lds, arguments }.run();
    Status::SUCCESS
}

/// Here the grid counts work-items.
#[unsafe(export_name = "hipExtModuleLaunchKernel")]
unsafe extern "C" fn launch_by_handle(
    kernel: &Kernel,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    group_x: u32,
    group_y: u32,
    group_z: u32,
    lds: usize,
    _stream: *const c_void,
    pointers: *const *const u8,
    extras: *const usize,
) -> Status {
    let arguments = if extras.is_null() {
        // SAFETY: with no extras, the caller passes a pointer for each argument.
        unsafe { gather_arguments(kernel, pointers) }
    } else {
        // SAFETY: the caller passes a list of extras.
        unsafe { packed_arguments(kernel, extras) }
    };
    let grid = [grid_x, grid_y, grid_z];
    let group = [group_x, group_y, group_z];
    Launch { kernel, grid, group, lds, arguments }.run();
    Status::SUCCESS
}

/// # Safety
///
/// There must be a pointer to the value of each explicit argument.
unsafe fn gather_arguments(kernel: &Kernel, pointers: *const *const u8) -> Vec<u8> {
    let mut bytes = vec![0; kernel.signature.size()];
    for (index, place) in kernel.signature.arguments.iter().enumerate() {
        // SAFETY: the value has the size that the metadata gives it.
        let value = unsafe { std::slice::from_raw_parts(*pointers.add(index), place.len()) };
        bytes[place.clone()].copy_from_slice(value);
    }
    bytes
}

/// # Safety
///
/// The list must hold pairs of a key and a pointer, and then `END`.
unsafe fn packed_arguments(kernel: &Kernel, extras: *const usize) -> Vec<u8> {
    // SAFETY: the first extra points to as many bytes as the size that the second points to.
    let buffer = unsafe {
        let start = extra(extras, BUFFER_POINTER) as *const u8;
        let size = extra(extras, BUFFER_SIZE) as *const usize;
        std::slice::from_raw_parts(start, *size)
    };
    // The host's padding at the end may differ from the kernel's.
    let mut bytes = buffer.to_vec();
    bytes.resize(kernel.signature.size(), 0);
    bytes
}

/// # Safety
///
/// As for `packed_arguments`.
unsafe fn extra(mut extras: *const usize, key: usize) -> usize {
    // SAFETY: each key but `END` has a value after it, and then another key.
    unsafe {
        while *extras != END {
            if *extras == key {
                return *extras.add(1);
            }
            extras = extras.add(2);
        }
    }
    stop(&format!("a launch lacks the extra with key {key}"))
}
