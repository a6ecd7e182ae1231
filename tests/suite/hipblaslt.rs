//! Real hipBLASLt on the emulator, after its folder has been moved to a GPU that it does not know.

use crate::hip_host::{Host, Job, STAND_IN, versions};
use crate::rocblas::{Element, random_numbers};
use crate::support::*;

const SIDE: usize = 64;

/// Each matrix is stored by columns.
fn product(a: &[i32], b: &[i32]) -> Vec<i32> {
    let mut d = Vec::new();
    for column in 0..SIDE {
        for row in 0..SIDE {
            d.push((0..SIDE).map(|step| a[step * SIDE + row] * b[column * SIDE + step]).sum());
        }
    }
    d
}

#[test]
#[ignore = "needs `cargo xtask rocm`"]
fn hipblaslt_picks_and_runs_a_kernel_after_a_move() {
    let host = Host::new("gfx1153");
    let sandbox = Sandbox::with(&[]);
    // The library loads a type's files only when it needs them, and all would take minutes to translate.
    for entry in std::fs::read_dir(host.library_file("hipblaslt").join("library")).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        if !name.contains("_Type_") || (name.contains("_HH_HH_") && name.contains("Ailk_Bljk")) {
            sandbox.write(&format!("in/{name}"), std::fs::read(entry.path()).unwrap());
        }
    }
    sandbox.run("retarget in --to gfx1153 -o out").ok();

    let job = Job::new(&host);
    let a = random_numbers(1, SIDE * SIDE, 2);
    let b = random_numbers(2, SIDE * SIDE, 2);
    std::fs::write(job.path("a"), Element::F16.encode_all(&a)).unwrap();
    std::fs::write(job.path("b"), Element::F16.encode_all(&b)).unwrap();
    let folder = sandbox.path().join("out");
    let mut command = job.loader();
    command.env("HIPBLASLT_TENSILE_LIBPATH", &folder);
    command.env("HIPBLASLT_EXT_OP_LIBRARY_PATH", folder.join("hipblasltExtOpLibrary.dat"));
    if let Err(problem) = job.run(command.arg(&STAND_IN.call_matmul).arg(SIDE.to_string())) {
        panic!("{problem}\n{}", versions());
    }

    let expected = product(&a, &b);
    assert!(std::fs::read(job.path("d")).unwrap() == Element::F16.encode_all(&expected));
    let largest = expected.iter().map(|value| value.abs()).max().unwrap();
    assert_eq!(std::fs::read(job.path("largest")).unwrap(), Element::F32.encode_all(&[largest]));
}
