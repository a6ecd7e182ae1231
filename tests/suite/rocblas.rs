//! Real rocBLAS on the emulator: `rocblas_gemm_ex` against a plain product.
//!
//! The inputs are whole numbers, small enough that no sum is rounded in any order. So the output
//! must match bit for bit.

use crate::hip_host::{Failures, Host, Job, STAND_IN};

const ALPHA: i32 = 2;
const BETA: i32 = 4;

/// The values are those of `rocblas_datatype`.
#[derive(Clone, Copy, Debug)]
pub enum Element {
    F16 = 150,
    F32 = 151,
    F64 = 152,
    I8 = 160,
    I32 = 162,
    Bf16 = 168,
}

impl Element {
    /// The type must hold the value exactly.
    fn encode(self, value: i32) -> Vec<u8> {
        let single = (value as f32).to_bits();
        match self {
            Self::F16 if value == 0 => vec![0, 0],
            Self::F16 => {
                assert!(value.abs() <= 2048, "{value} may be rounded");
                let sign = single >> 31;
                let exponent = (single >> 23 & 0xff) + 15 - 127;
                let fraction = single >> 13 & 0x3ff;
                ((sign << 15 | exponent << 10 | fraction) as u16).to_le_bytes().into()
            }
            Self::Bf16 => {
                assert!(single & 0xffff == 0, "{value} would be rounded");
                ((single >> 16) as u16).to_le_bytes().into()
            }
            Self::F32 => single.to_le_bytes().into(),
            Self::F64 => f64::from(value).to_le_bytes().into(),
            Self::I8 => i8::try_from(value).unwrap().to_le_bytes().into(),
            Self::I32 => value.to_le_bytes().into(),
        }
    }

    pub fn encode_all(self, values: &[i32]) -> Vec<u8> {
        values.iter().flat_map(|&value| self.encode(value)).collect()
    }
}

#[derive(Clone, Copy, Debug)]
struct Types {
    /// Of A and B.
    input: Element,
    /// Of C and D.
    output: Element,
    /// Of alpha, beta and the sums.
    compute: Element,
}

const TYPES: [Types; 7] = {
    use Element::*;
    [
        Types { input: F32, output: F32, compute: F32 },
        Types { input: F64, output: F64, compute: F64 },
        Types { input: F16, output: F16, compute: F16 },
        Types { input: F16, output: F16, compute: F32 },
        Types { input: F16, output: F32, compute: F32 },
        Types { input: Bf16, output: Bf16, compute: F32 },
        Types { input: I8, output: I32, compute: I32 },
    ]
};

/// D has `m` rows and `n` columns, and each of its elements sums `k` products.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    m: usize,
    n: usize,
    k: usize,
}

/// rocBLAS picks Tensile's assembly kernels for this, where it has any.
pub const WHOLE_TILES: Size = Size { m: 128, n: 128, k: 256 };

/// Kernels leave it to the range check of buffer instructions to clip these tiles.
const PARTIAL_TILES: Size = Size { m: 128, n: 96, k: 64 };

const ODD: Size = Size { m: 67, n: 45, k: 131 };

#[derive(Clone, Copy, Debug)]
struct Gemm {
    types: Types,
    /// `N`, or `T` for transposed, for each of A and B.
    layout: &'static str,
    size: Size,
}

impl Gemm {
    fn check(self, job: &Job<'_>) -> Result<(), String> {
        let Types { input, output, compute } = self.types;
        let Size { m, n, k } = self.size;
        let largest = if matches!(output, Element::F16 | Element::Bf16) { 2 } else { 100 };
        let a = random_numbers(1, m * k, largest);
        let b = random_numbers(2, k * n, largest);
        let c = random_numbers(3, m * n, largest);
        // Each right answer is even, so none of these is one.
        let d = vec![1; m * n];

        let write = |name, bytes| std::fs::write(job.path(name), bytes).unwrap();
        write("a", input.encode_all(&a));
        write("b", input.encode_all(&b));
        write("c", output.encode_all(&c));
        write("d", output.encode_all(&d));
        write("alpha", compute.encode(ALPHA));
        write("beta", compute.encode(BETA));

        let numbers = [m, n, k, input as usize, output as usize, compute as usize];
        let mut command = job.loader();
        command.arg(&STAND_IN.call_gemm).arg(self.layout);
        job.run(command.args(numbers.map(|number| number.to_string())))?;
        job.expect_launches(1)?;
        self.compare(&std::fs::read(job.path("d")).unwrap(), &self.product(&a, &b, &c))
    }

    /// Each matrix is stored by columns.
    fn product(self, a: &[i32], b: &[i32], c: &[i32]) -> Vec<i32> {
        let Size { m, n, k } = self.size;
        let a_is_transposed = self.layout.starts_with('T');
        let b_is_transposed = self.layout.ends_with('T');
        let mut d = Vec::new();
        for column in 0..n {
            for row in 0..m {
                let mut sum = 0;
                for step in 0..k {
                    let in_a = if a_is_transposed { row * k + step } else { step * m + row };
                    let in_b = if b_is_transposed { step * n + column } else { column * k + step };
                    sum += a[in_a] * b[in_b];
                }
                d.push(ALPHA * sum + BETA * c[column * m + row]);
            }
        }
        d
    }

    fn compare(self, d: &[u8], expected: &[i32]) -> Result<(), String> {
        let output = self.types.output;
        let width = output.encode(0).len();
        for (index, &value) in expected.iter().enumerate() {
            let found = &d[index * width..][..width];
            if found != output.encode(value) {
                let place = format!("row {}, column {}", index % self.size.m, index / self.size.m);
                return Err(format!("{place} should be {value}, but has the bytes {found:02x?}"));
            }
        }
        Ok(())
    }
}

/// From `-largest` to `largest`, by Knuth's linear congruential generator.
pub fn random_numbers(seed: u64, count: usize, largest: i32) -> Vec<i32> {
    let mut state = seed;
    let mut numbers = Vec::new();
    for _ in 0..count {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        numbers.push((state >> 33) as i32 % (2 * largest + 1) - largest);
    }
    numbers
}

/// Multiplies in each of the seven types.
#[track_caller]
pub fn check_gemm(host: &Host, layouts: &[&'static str], sizes: &[Size]) {
    let mut failures = Failures::default();
    for types in TYPES {
        for &layout in layouts {
            for &size in sizes {
                let gemm = Gemm { types, layout, size };
                let job = Job::new(host);
                if let Err(problem) = gemm.check(&job) {
                    failures.add(&format!("{gemm:?}"), &problem, job);
                }
            }
        }
    }
    failures.assert_none();
}

fn check_usual(gpu: &str) {
    check_gemm(&Host::new(gpu), &["NN", "TN"], &[WHOLE_TILES]);
}

fn check_all(gpu: &str) {
    check_gemm(&Host::new(gpu), &["NN", "TN", "NT", "TT"], &[WHOLE_TILES, PARTIAL_TILES, ODD]);
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn gemm_is_right_on_gfx906() {
    check_usual("gfx906");
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn gemm_is_right_on_gfx90a() {
    check_usual("gfx90a");
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn gemm_is_right_on_gfx1030() {
    check_usual("gfx1030");
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn gemm_is_right_on_gfx1100() {
    check_usual("gfx1100");
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn large_gemm_is_right_on_gfx906() {
    check_all("gfx906");
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn large_gemm_is_right_on_gfx90a() {
    check_all("gfx90a");
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn large_gemm_is_right_on_gfx1030() {
    check_all("gfx1030");
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn large_gemm_is_right_on_gfx1100() {
    check_all("gfx1100");
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn a_command_that_runs_nothing_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let mut host = Host::new("gfx906");
    host.replace_run(folder.path(), "echo {}");
    let gemm = Gemm { types: TYPES[0], layout: "NN", size: ODD };
    let problem = gemm.check(&Job::new(&host)).unwrap_err();
    assert!(problem.starts_with("row 0, column 0 should be"), "{problem}");
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn a_fault_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let mut host = Host::new("gfx906");
    host.replace_run(folder.path(), "exit 1");
    let gemm = Gemm { types: TYPES[0], layout: "NN", size: ODD };
    let problem = gemm.check(&Job::new(&host)).unwrap_err();
    assert!(problem.contains("stand-in HIP: exit status: 1"), "{problem}");
}
