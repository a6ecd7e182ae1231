//! Finds the nonce of Bitcoin's first block on an OpenCL device.
//!
//!     cargo run --release --example miner -- [DEVICE [CACHE_FOLDER]]
//!
//! On Catalyst's Evergreen and Cayman the kernel is patched to use BFI_INT. Elsewhere it falls back.

use std::error::Error;
use std::ptr::{null, null_mut};

use amdpatch::Rules;
use amdpatch::opencl::{Build, Context, Device, Program, Scope};
use cl3::error_codes::ClError;
use cl3::{command_queue, kernel, memory};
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
    let device =
        Device::at(arguments.next().map_or(Ok(0), |index| index.parse())?, Scope::Present)?;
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
    let nonce = search(&context, &device, built.program(), job(&header)?)
        .map_err(ClError)?
        .ok_or("no nonce was found")?;
    let hash = Sha256::digest(Sha256::digest([&header[..], &nonce.to_le_bytes()].concat()));
    if hash[28..] != [0; 4] {
        return Err(format!("the device's nonce {nonce} is wrong").into());
    }
    println!(
        "nonce {nonce}, hash {}",
        hash.iter().rev().map(|byte| format!("{byte:02x}")).collect::<String>()
    );
    Ok(())
}

/// What the kernel's `job` argument holds.
fn job(header: &[u8]) -> Result<Vec<u32>, Box<dyn Error>> {
    // SHA-256's constants are the fractions of the roots of the first primes.
    let primes = || (2..).filter(|&n: &u32| (2..n).all(|divisor| n % divisor != 0)).map(f64::from);
    let fraction = |root: f64| (root.fract() * 2_f64.powi(32)) as u32;
    let rounds = primes().take(64).map(|prime| fraction(prime.cbrt()));
    let initial: Vec<u32> = primes().take(8).map(|prime| fraction(prime.sqrt())).collect();
    let mut midstate: [u32; 8] = initial[..].try_into()?;
    sha2::block_api::compress256(&mut midstate, &[header[..64].try_into()?]);
    Ok(rounds.chain(initial).chain(midstate).chain(HEADER[16..].iter().copied()).collect())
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
        let mut buffers = [null_mut(); 2];
        for (index, words) in [&mut job[..], &mut found].into_iter().enumerate() {
            let flags = memory::CL_MEM_COPY_HOST_PTR;
            buffers[index] = memory::create_buffer(
                context.as_raw(),
                flags,
                size_of_val(words),
                words.as_mut_ptr().cast(),
            )?;
            kernel::set_kernel_arg(
                search,
                index as u32,
                size_of_val(&buffers[index]),
                (&raw const buffers[index]).cast(),
            )?;
        }
        let ran = command_queue::enqueue_nd_range_kernel(
            queue,
            search,
            1,
            &FIRST_NONCE,
            &NONCES,
            null(),
            0,
            null(),
        )?;
        let read = command_queue::enqueue_read_buffer(
            queue,
            buffers[1],
            1,
            0,
            8,
            found.as_mut_ptr().cast(),
            0,
            null(),
        )?;
        [ran, read].into_iter().try_for_each(|event| cl3::event::release_event(event))?;
        buffers.into_iter().try_for_each(|buffer| memory::release_mem_object(buffer))?;
        kernel::release_kernel(search)?;
        command_queue::release_command_queue(queue)?;
    }
    Ok((found[0] != 0).then_some(found[1]))
}
