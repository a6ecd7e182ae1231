//! Kernels from another build.

use super::*;
use crate::edited_source::{Case, Side};

/// Two kernels that share a helper, a table and a variable. `BIAS` stands for a miscompile.
const SOURCE: &str = "
    constant int table[] = {3, 1, 4, 1, 5, 9, 2, TABLE_END};
    global int counter = 100;
    static __attribute__((noinline)) int inner(int x) { return table[x % 8] * x + BIAS; }
    static __attribute__((noinline)) int outer(int x) { return inner(x) + inner(x + 1) + counter; }
    kernel void first(global int *p) { int i = __builtin_amdgcn_workitem_id_x(); p[i] = outer(i); counter = 100; }
    kernel void second(global int *p) { int i = __builtin_amdgcn_workitem_id_x(); p[i] = -outer(i); }";

fn build(flags: &str) -> Vec<u8> {
    let sandbox = Sandbox::with(&[("k.cl", SOURCE.as_bytes())]);
    sandbox.tool(&format!(
        "clang-22 -target amdgcn-amd-amdhsa -nogpulib -cl-std=CL2.0 -w -O2 -DBIAS=0 -DTABLE_END=6 {flags} k.cl -o k.co"
    ));
    sandbox.read("k.co")
}

fn results(file: &[u8], kernel: &str) -> Vec<i32> {
    let sandbox = Sandbox::with(&[("k.co", file)]);
    sandbox.run(&format!("run k.co --kernel {kernel} --grid 16 --group 16 out:result:64")).ok();
    sandbox.read("result").as_chunks().0.iter().map(|&bytes| i32::from_le_bytes(bytes)).collect()
}

fn expected(sign: i32, bias: i32) -> Vec<i32> {
    let inner = |x: i32| [3, 1, 4, 1, 5, 9, 2, 6][x as usize % 8] * x + bias;
    (0..16).map(|x| sign * (inner(x) + inner(x + 1) + 100)).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn one_kernel_gets_the_other_builds_code_and_helpers() {
    for gpu in ["gfx900", "gfx942", "gfx1030", "gfx1201"] {
        let good = build(&format!("-mcpu={gpu}"));
        for flags in ["-O2", "-O0"] {
            let bad = build(&format!("-mcpu={gpu} {flags} -DBIAS=1000"));
            let mixed = with_build(&good, "first", &bad).unwrap();
            assert_eq!(results(&mixed, "first"), expected(1, 1000), "{gpu} {flags}");
            assert_eq!(results(&mixed, "second"), expected(-1, 0), "{gpu} {flags}");
            assert_eq!(resources_of(&mixed), resources_of(&bad));

            let mended = with_build(&bad, "first", &good).unwrap();
            assert_eq!(results(&mended, "first"), expected(1, 0), "{gpu} {flags}");
            assert_eq!(results(&mended, "second"), expected(-1, 1000), "{gpu} {flags}");
            assert!(
                code_of(&with_build(&mixed, "first", &good).unwrap(), "first").len()
                    == code_of(&good, "first").len()
            );
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn all_the_kernels_of_another_build_give_its_file() {
    let text = "helper shared; s_setpc_b64 s[30:31]; close shared
        kernel k; site; +v_nops 100; address shared; s_swappc_b64 s[30:31], s[0:1]; s_endpgm; close k
        kernel other; site; address table; s_endpgm; close other
        .rodata; table: .long 1, 2, 3";
    let mut case = Case::new("gfx906", text);
    case.edited_sgprs = 80;
    let wanted = case.linked(Side::Edited);
    case.assert_same(&with_build(&case.linked(Side::Old), "*", &wanted).unwrap(), &wanted);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_build_that_the_host_or_the_data_does_not_fit_is_refused() {
    let ours = build("-mcpu=gfx1030");
    for (flags, reason) in [
        ("-mcpu=gfx1100", "is for gfx1100"),
        ("-mcpu=gfx1030 -mwavefrontsize64", "another wave size"),
        ("-mcpu=gfx1030 -mcode-object-version=4", "hidden arguments"),
        ("-mcpu=gfx1030 -DTABLE_END=7", "the variable `table`"),
        ("-mcpu=gfx1030 -Dcounter=other", "the variable `other`"),
        ("-mcpu=gfx1030 -c", "link both"),
        ("-mcpu=gfx1030 -Dfirst=third", "no kernels named `first`"),
    ] {
        let error = with_build(&ours, "first", &build(flags)).unwrap_err();
        assert!(error.kind().is_refusal() && error.to_string().contains(reason), "{error}");
    }
    let error = with_build(&ours, "inner", &ours).unwrap_err();
    assert!(error.to_string().contains("it is a helper"), "{error}");
}

#[test]
fn the_same_build_changes_nothing() {
    for name in ["hsa/mix-gfx1030.co", "hsa/mix-stripped.co", "hip/libtwo-compressed.so"] {
        let file = fixture(name);
        assert!(with_build(&file, "*", &file).unwrap() == file, "{name}");
    }
}

#[test]
fn the_command_takes_one_kernel_of_each_target() {
    let sandbox = Sandbox::with(&[("good.so", &fixture("hip/libtwo.so"))]);
    sandbox.run("patch good.so -e 's_endpgm => s_sleep 1; $&' -o bad.so").ok();
    let all: usize = sandbox.run("grep s_sleep bad.so --count").ok().trim().parse().unwrap();
    let report =
        sandbox.run("replace good.so --kernel *first* --with bad.so -o mixed.so --json").json();
    let taken = report["kernels"].as_array().unwrap().len();
    assert!(1 < taken && taken < all);
    assert_eq!(sandbox.run("grep s_sleep mixed.so --count").ok(), format!("{taken}\n"));
    sandbox.run("diff mixed.so bad.so --kernel *first*").ok();
}
