//! Finds the nonce of Bitcoin's first block on an OpenCL device.
//!
//!     cargo run --release --example miner -- [DEVICE [CACHE_FOLDER]]
//!
//! On Catalyst's Evergreen and Cayman the kernel is patched to use BFI_INT. Elsewhere it falls back.

use std::error::Error;
use std::ffi::c_void;
use std::ptr::null;

use amdpatch::Rules;
use amdpatch::opencl::{Build, Context, Device, Program, Scope};
use cl3::command_queue::{enqueue_nd_range_kernel, enqueue_read_buffer};
use cl3::error_codes::ClError;
use cl3::types::CL_BLOCKING;
use cl3::{command_queue, event, kernel, memory};
use sha2::{Digest, Sha256};

/// The block's header without its nonce, as SHA-256's big-endian words.
#[rustfmt::skip]
const HEADER: [u32; 19] = [
    0x01000000, 0, 0, 0, 0, 0, 0, 0, 0, 0x3ba3edfd, 0x7a7b12b2, 0x7ac72c3e, 0x67768f61, 0x7fc81bc3,
    0x888a5132, 0x3a9fb8aa, 0x4b1e5e4a, 0x29ab5f49, 0xffff001d,
];
/// A range that a CPU searches in a moment.
const FIRST_NONCE: usize = 0x7c20_0000;
const NONCES: usize = 1 << 20;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let index = match arguments.next() {
        Some(index) => index.parse()?,
        None => 0,
    };
    let device = Device::at(index, Scope::Present)?;
    let context = Context::new(&device)?;

    let mut build = Build::new(include_str!("miner.cl"))
        .options("-D BFI_INT")
        .rules(Rules::bfi_int())
        .fallback_options("");
    if let Some(folder) = arguments.next() {
        build = build.cache(folder);
    }
    let built = build.run(&context, &device)?;
    println!("{}: {}", device.name(), built.route());

    let header: Vec<u8> = HEADER.iter().flat_map(|word| word.to_be_bytes()).collect();
    let found = search(&context, &device, built.program(), job(&header)?).map_err(ClError)?;
    let nonce = found.ok_or("no nonce was found")?;

    let hash = Sha256::digest(Sha256::digest([&header[..], &nonce.to_le_bytes()].concat()));
    if !hash.ends_with(&[0; 4]) {
        return Err(format!("the device's nonce {nonce} is wrong").into());
    }
    // Bitcoin prints a hash from its last byte to its first.
    let digits: String = hash.iter().rev().map(|byte| format!("{byte:02x}")).collect();
    println!("nonce {nonce}, hash {digits}");
    Ok(())
}

/// What the kernel's `job` argument holds.
fn job(header: &[u8]) -> Result<Vec<u32>, Box<dyn Error>> {
    // SHA-256's constants are the fractions of the roots of the first primes.
    let round_constants: Vec<u32> = primes().take(64).map(f64::cbrt).map(fraction).collect();
    let initial_state: Vec<u32> = primes().take(8).map(f64::sqrt).map(fraction).collect();
    let mut midstate: [u32; 8] = initial_state[..].try_into()?;
    sha2::block_api::compress256(&mut midstate, &[header[..64].try_into()?]);
    Ok([&round_constants[..], &initial_state, &midstate, &HEADER[16..]].concat())
}

fn primes() -> impl Iterator<Item = f64> {
    (2..).filter(|&number| is_prime(number)).map(f64::from)
}

fn is_prime(number: u32) -> bool {
    (2..number).all(|divisor| !number.is_multiple_of(divisor))
}

/// The first 32 bits after the point.
fn fraction(number: f64) -> u32 {
    (number.fract() * 2_f64.powi(32)) as u32
}

/// Ordinary OpenCL, on the raw handles. An error ends the process, which frees what it leaves.
#[allow(unsafe_code, deprecated)]
fn search(
    context: &Context,
    device: &Device,
    program: &Program,
    mut job: Vec<u32>,
) -> Result<Option<u32>, i32> {
    let mut found = [0_u32; 2];
    // SAFETY: the handles outlive this function, each size is that of the memory passed with it,
    // and the blocking read ends the kernel before anything is released.
    unsafe {
        let queue = command_queue::create_command_queue(context.as_raw(), device.as_raw(), 0)?;
        let search = kernel::create_kernel(program.as_raw(), c"search")?;
        let job_buffer = pass_buffer(context, search, 0, &mut job)?;
        let found_buffer = pass_buffer(context, search, 1, &mut found)?;

        let ran =
            enqueue_nd_range_kernel(queue, search, 1, &FIRST_NONCE, &NONCES, null(), 0, null())?;
        let size = size_of_val(&found);
        let words = found.as_mut_ptr().cast();
        let read =
            enqueue_read_buffer(queue, found_buffer, CL_BLOCKING, 0, size, words, 0, null())?;

        event::release_event(ran)?;
        event::release_event(read)?;
        memory::release_mem_object(job_buffer)?;
        memory::release_mem_object(found_buffer)?;
        kernel::release_kernel(search)?;
        command_queue::release_command_queue(queue)?;
    }
    let [is_found, nonce] = found;
    Ok(if is_found == 0 { None } else { Some(nonce) })
}

/// Copies `words` to a new buffer on the device, and makes that the kernel's argument at `index`.
///
/// # Safety
///
/// `kernel` must be a `cl_kernel` of this context.
#[allow(unsafe_code)]
unsafe fn pass_buffer(
    context: &Context,
    kernel: *mut c_void,
    index: u32,
    words: &mut [u32],
) -> Result<*mut c_void, i32> {
    let flags = memory::CL_MEM_COPY_HOST_PTR;
    let size = size_of_val(words);
    // SAFETY: each size is that of the memory passed with it.
    unsafe {
        let buffer =
            memory::create_buffer(context.as_raw(), flags, size, words.as_mut_ptr().cast())?;
        kernel::set_kernel_arg(kernel, index, size_of_val(&buffer), (&raw const buffer).cast())?;
        Ok(buffer)
    }
}
