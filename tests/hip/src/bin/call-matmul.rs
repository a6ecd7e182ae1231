//! Has hipBLASLt choose a kernel for D = A B and run it, and then find the largest magnitude in D.
//!
//! ```text
//! call-matmul SIDE
//! ```
//!
//! The files `a` and `b` hold square matrices of halves, by columns. `d` is written likewise, and
//! `largest` as one float.

#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::c_void;
use std::ptr::null_mut;

use libloading::Library;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Handle = *mut c_void;

// Values of `hipDataType`, `hipblasComputeType_t` and `hipblasLtMatmulPreferenceAttributes_t`.
const FLOAT: i32 = 0;
const HALF: i32 = 2;
const COMPUTE_IN_FLOATS: i32 = 2;
const MAX_WORKSPACE_BYTES: i32 = 1;

const WORKSPACE_BYTES: usize = 1 << 20;

/// `hipblasLtMatmulHeuristicResult_t`, which starts with the algorithm.
type Choice = [u64; 7];

type Allocate = unsafe extern "C" fn(pointer: *mut *mut u8, size: usize) -> i32;
type Create = unsafe extern "C" fn(handle: *mut Handle) -> i32;
type CreateLayout = unsafe extern "C" fn(
    layout: *mut Handle,
    kind: i32,
    rows: u64,
    columns: u64,
    stride: i64,
) -> i32;
type CreateProduct = unsafe extern "C" fn(product: *mut Handle, compute: i32, scale: i32) -> i32;
type SetPreference = unsafe extern "C" fn(
    preference: Handle,
    attribute: i32,
    value: *const usize,
    size: usize,
) -> i32;
type Choose = unsafe extern "C" fn(
    library: Handle,
    product: Handle,
    a: Handle,
    b: Handle,
    c: Handle,
    d: Handle,
    preference: Handle,
    most: i32,
    choices: *mut Choice,
    count: *mut i32,
) -> i32;
type Multiply = unsafe extern "C" fn(
    library: Handle,
    product: Handle,
    alpha: *const f32,
    a: *const u8,
    a_layout: Handle,
    b: *const u8,
    b_layout: Handle,
    beta: *const f32,
    c: *const u8,
    c_layout: Handle,
    d: *mut u8,
    d_layout: Handle,
    choice: *const Choice,
    workspace: *mut u8,
    workspace_size: usize,
    stream: Handle,
) -> i32;
type FindLargest = unsafe extern "C" fn(
    input_kind: i32,
    output_kind: i32,
    output: *mut u8,
    input: *const u8,
    rows: u32,
    columns: u32,
    stream: Handle,
) -> i32;

/// The library, and the handles that describe the product.
struct Problem {
    hipblaslt: Library,
    handle: Handle,
    product: Handle,
    layout: Handle,
}

fn main() -> Result<()> {
    let side: u32 = std::env::args().nth(1).ok_or("usage: call-matmul SIDE")?.parse()?;
    let problem = Problem::new(side)?;
    let a = problem.upload(&std::fs::read("a")?)?;
    let b = problem.upload(&std::fs::read("b")?)?;
    let d = problem.upload(&vec![0; a.len()])?;
    problem.multiply(&problem.choose()?, a, b, d)?;
    std::fs::write("d", &d)?;
    std::fs::write("largest", problem.find_largest(d, side)?)?;
    // Its destructors are meant to run at exit.
    std::mem::forget(problem);
    Ok(())
}

impl Problem {
    fn new(side: u32) -> Result<Self> {
        let mut handle = null_mut();
        let mut product = null_mut();
        let mut layout = null_mut();
        // SAFETY: the library's initialisers only set up its own state, and these are its signatures.
        let hipblaslt = unsafe {
            let hipblaslt = Library::new("libhipblaslt.so.1")?;
            check(hipblaslt.get::<Create>("hipblasLtCreate")?(&mut handle))?;
            let create_product = hipblaslt.get::<CreateProduct>("hipblasLtMatmulDescCreate")?;
            check(create_product(&mut product, COMPUTE_IN_FLOATS, FLOAT))?;
            let create_layout = hipblaslt.get::<CreateLayout>("hipblasLtMatrixLayoutCreate")?;
            check(create_layout(&mut layout, HALF, side.into(), side.into(), side.into()))?;
            hipblaslt
        };
        Ok(Self { hipblaslt, handle, product, layout })
    }

    fn choose(&self) -> Result<Choice> {
        let Self { handle, product, layout, .. } = *self;
        let mut preference = null_mut();
        let mut choice = Choice::default();
        let mut count = 0;
        // SAFETY: these are the functions' signatures, and there is room for the one choice that is asked for.
        unsafe {
            check(self.hipblaslt.get::<Create>("hipblasLtMatmulPreferenceCreate")?(
                &mut preference,
            ))?;
            let set =
                self.hipblaslt.get::<SetPreference>("hipblasLtMatmulPreferenceSetAttribute")?;
            check(set(preference, MAX_WORKSPACE_BYTES, &WORKSPACE_BYTES, size_of::<usize>()))?;
            let choose = self.hipblaslt.get::<Choose>("hipblasLtMatmulAlgoGetHeuristic")?;
            #[rustfmt::skip]
            check(choose(handle, product, layout, layout, layout, layout, preference, 1, &mut choice, &mut count))?;
        }
        if count == 0 {
            return Err("hipBLASLt has no kernel for this product".into());
        }
        Ok(choice)
    }

    fn multiply(&self, choice: &Choice, a: &[u8], b: &[u8], d: &mut [u8]) -> Result<()> {
        let Self { handle, product, layout, .. } = *self;
        let workspace = self.upload(&vec![0; WORKSPACE_BYTES])?;
        // SAFETY: this is the function's signature. Only kernels read the matrices, and `amdpatch run` checks
        // their accesses.
        #[rustfmt::skip]
        let status = unsafe {
            self.hipblaslt.get::<Multiply>("hipblasLtMatmul")?(
                handle, product,
                &1.0, a.as_ptr(), layout, b.as_ptr(), layout,
                &0.0, d.as_ptr(), layout, d.as_mut_ptr(), layout,
                choice, workspace.as_mut_ptr(), WORKSPACE_BYTES, null_mut(),
            )
        };
        check(status)
    }

    fn find_largest(&self, matrix: &[u8], side: u32) -> Result<&'static [u8]> {
        let largest = self.upload(&[0; size_of::<f32>()])?;
        // SAFETY: as for `multiply`.
        let status = unsafe {
            let find = self.hipblaslt.get::<FindLargest>("hipblasltExtAMax")?;
            find(HALF, FLOAT, largest.as_mut_ptr(), matrix.as_ptr(), side, side, null_mut())
        };
        check(status)?;
        Ok(largest)
    }

    /// Copies bytes into memory that both the host and the device can use, and that is never freed.
    fn upload(&self, bytes: &[u8]) -> Result<&'static mut [u8]> {
        let mut start = null_mut();
        // SAFETY: this is the signature of the function, which is found among hipBLASLt's dependencies. The
        // stand-in then has mapped that many bytes for us alone.
        let memory = unsafe {
            check(self.hipblaslt.get::<Allocate>("hipMalloc")?(&mut start, bytes.len()))?;
            std::slice::from_raw_parts_mut(start, bytes.len())
        };
        memory.copy_from_slice(bytes);
        Ok(memory)
    }
}

#[track_caller]
fn check(status: i32) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    Err(format!("the call at {} returned {status}", std::panic::Location::caller()).into())
}
