//! Calls `rocblas_gemm_ex` once, for D = alpha op(A) op(B) + beta C.
//!
//! ```text
//! call-gemm LAYOUT M N K INPUT_TYPE OUTPUT_TYPE COMPUTE_TYPE
//! ```
//!
//! LAYOUT is `N`, or `T` for transposed, for each of A and B. The types are `rocblas_datatype`
//! numbers. The files `a`, `b`, `c`, `d`, `alpha` and `beta` hold the values, with each matrix by
//! columns, and `d` is overwritten.

#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::c_void;
use std::ptr::null_mut;

use libloading::{Library, Symbol};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

// Values of `rocblas_operation`.
const PLAIN: i32 = 111;
const TRANSPOSED: i32 = 112;

type Allocate = unsafe extern "C" fn(pointer: *mut *mut u8, size: usize) -> i32;
type CreateHandle = unsafe extern "C" fn(handle: *mut *mut c_void) -> i32;
type GemmEx = unsafe extern "C" fn(
    handle: *mut c_void,
    a_operation: i32,
    b_operation: i32,
    m: i32,
    n: i32,
    k: i32,
    alpha: *const u8,
    a: *const u8,
    a_type: i32,
    a_stride: i32,
    b: *const u8,
    b_type: i32,
    b_stride: i32,
    beta: *const u8,
    c: *const u8,
    c_type: i32,
    c_stride: i32,
    d: *mut u8,
    d_type: i32,
    d_stride: i32,
    compute_type: i32,
    algorithm: i32,
    solution: i32,
    flags: u32,
) -> i32;

struct Problem {
    a_operation: i32,
    b_operation: i32,
    m: i32,
    n: i32,
    k: i32,
    input_type: i32,
    output_type: i32,
    compute_type: i32,
}

fn main() -> Result<()> {
    let problem = read_arguments()?;
    // SAFETY: the library's initialisers only register its kernels.
    let rocblas = unsafe { Library::new("librocblas.so.4")? };
    multiply(&rocblas, &problem)?;
    // Its destructors are meant to run at exit.
    std::mem::forget(rocblas);
    Ok(())
}

fn read_arguments() -> Result<Problem> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [layout, m, n, k, input_type, output_type, compute_type] = arguments.as_slice() else {
        return Err("usage: call-gemm LAYOUT M N K INPUT_TYPE OUTPUT_TYPE COMPUTE_TYPE".into());
    };
    Ok(Problem {
        a_operation: if layout.starts_with('T') { TRANSPOSED } else { PLAIN },
        b_operation: if layout.ends_with('T') { TRANSPOSED } else { PLAIN },
        m: m.parse()?,
        n: n.parse()?,
        k: k.parse()?,
        input_type: input_type.parse()?,
        output_type: output_type.parse()?,
        compute_type: compute_type.parse()?,
    })
}

fn multiply(rocblas: &Library, problem: &Problem) -> Result<()> {
    let &Problem { a_operation, b_operation, m, n, k, input_type, output_type, compute_type } =
        problem;
    let a_stride = if a_operation == PLAIN { m } else { k };
    let b_stride = if b_operation == PLAIN { k } else { n };
    let handle = create_handle(rocblas)?;
    let alpha = std::fs::read("alpha")?;
    let beta = std::fs::read("beta")?;
    let a = upload(rocblas, "a")?;
    let b = upload(rocblas, "b")?;
    let c = upload(rocblas, "c")?;
    let d = upload(rocblas, "d")?;

    // SAFETY: this is the function's signature, and the files have the sizes that the problem
    // implies. Only kernels read the matrices, and `amdpatch run` checks their accesses.
    #[rustfmt::skip]
    let status = unsafe {
        let gemm: Symbol<GemmEx> = rocblas.get("rocblas_gemm_ex")?;
        gemm(
            handle, a_operation, b_operation, m, n, k,
            alpha.as_ptr(),
            a.as_ptr(), input_type, a_stride,
            b.as_ptr(), input_type, b_stride,
            beta.as_ptr(),
            c.as_ptr(), output_type, m,
            d.as_mut_ptr(), output_type, m,
            compute_type, 0, 0, 0,
        )
    };
    check("rocblas_gemm_ex", status)?;
    Ok(std::fs::write("d", d)?)
}

fn create_handle(rocblas: &Library) -> Result<*mut c_void> {
    let mut handle = null_mut();
    // SAFETY: this is the function's signature.
    let status = unsafe { rocblas.get::<CreateHandle>("rocblas_create_handle")?(&mut handle) };
    check("rocblas_create_handle", status)?;
    Ok(handle)
}

/// Copies a file into memory that both the host and the device can use, and that is never freed.
fn upload(rocblas: &Library, file: &str) -> Result<&'static mut [u8]> {
    let bytes = std::fs::read(file)?;
    let mut start = null_mut();
    // SAFETY: this is the signature of the function, which is found among rocBLAS's dependencies.
    let status = unsafe { rocblas.get::<Allocate>("hipMalloc")?(&mut start, bytes.len()) };
    check("hipMalloc", status)?;
    // SAFETY: the stand-in has mapped that many bytes for us alone.
    let memory = unsafe { std::slice::from_raw_parts_mut(start, bytes.len()) };
    memory.copy_from_slice(&bytes);
    Ok(memory)
}

fn check(function: &str, status: i32) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(format!("{function} returned {status}").into()) }
}
