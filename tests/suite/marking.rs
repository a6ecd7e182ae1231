//! Markers all over real libraries, against llvm-objdump's listings and the system's loader.

use std::fmt::Write;
use std::path::Path;

use amdpatch::{Program, Rules, Selection};

use crate::checker::{Fault, Listing, Marking, Tally, check};
use crate::corpus::{AITER, code_objects_in};
use crate::growing_hosts::{assert_registers, object_set};
use crate::libraries::{BITSANDBYTES, BITSANDBYTES_DLL, ROCRAND, build_stand_ins};
use crate::support::*;

/// A vector instruction, so that each `s_delay_alu` must count it.
const AFTER_MOVES: Marking =
    Marking { marker: "v_nop", copies: 1, after: &["v_mov_b", "v_dual_mov_b"] };
const INSIDE_CLAUSES: Marking =
    Marking { marker: "s_sleep 1", copies: 1, after: &["global_load_", "s_load_"] };
/// Enough to put the branches of long kernels out of reach.
const LONG: Marking = Marking { marker: "s_sleep 1", copies: 1000, ..AFTER_MOVES };

fn rules_for(marking: Marking) -> Rules {
    let markers = vec![marking.marker; marking.copies].join("; ");
    let mut text = String::new();
    let mut add = |pattern: &str, replacement: String| {
        writeln!(text, "[[rule]]\nmatch = '{pattern}'\nreplace = '{replacement}'").unwrap();
        writeln!(text, "expect = '0..'").unwrap();
    };
    for start in marking.after {
        add(&format!("{start}*"), format!("$&; {markers}"));
    }
    for reader in ["s_getpc_b64", "s_get_pc_i64"] {
        add(reader, format!("{markers}; $&"));
    }
    Rules::from_toml(&text).unwrap()
}

fn listing_of(object: &[u8], target: &str) -> Listing {
    let sandbox = Sandbox::with(&[("object", object)]);
    Listing::of(&sandbox.path().join("object"), target)
}

/// Checks those objects of two files whose target and index `is_wanted` takes.
fn check_objects(
    before: &[u8],
    after: &[u8],
    marking: Marking,
    is_wanted: impl Fn(&str, usize) -> bool,
    tally: &mut Tally,
) {
    let before = Program::parse(before).unwrap();
    let after = Program::parse(after).unwrap();
    assert_eq!(before.objects().count(), after.objects().count());
    for (index, (old, new)) in before.objects().zip(after.objects()).enumerate() {
        let old = old.unwrap();
        let target = old.target().unwrap().to_string();
        if !is_wanted(&target, index) {
            continue;
        }
        let (old, new) = std::thread::scope(|scope| {
            let bytes = old.bytes();
            let old = scope.spawn(|| listing_of(bytes, &target));
            let new = listing_of(new.unwrap().bytes(), &target);
            (old.join().unwrap(), new)
        });
        let result = check(&old, &new, marking, tally);
        assert!(result.is_ok(), "object {index}, for {target}: {result:x?}");
    }
}

fn check_file(file: &[u8], marking: Marking, tally: &mut Tally) {
    check_objects(file, &patched(file, &rules_for(marking)), marking, |_, _| true, tally);
}

fn check_gpu(file: &[u8], gpu: &str, marking: Marking) -> Tally {
    let selection = Selection::all().target(gpu.parse().unwrap());
    let output = patched(file, &rules_for(marking).select(selection));
    let mut tally = Tally::default();
    check_objects(file, &output, marking, |target, _| target.starts_with(gpu), &mut tally);
    println!("{gpu}: {tally:?}");
    tally
}

#[test]
#[ignore = "needs gcc, binutils, LLVM 22 and the real libraries: cargo xtask libraries"]
fn everything_in_rocrand_leads_where_it_did_and_the_library_loads() {
    let file = library(ROCRAND);
    let output = patched(&file, &rules_for(AFTER_MOVES));
    let mut tally = Tally::default();
    check_objects(&file, &output, AFTER_MOVES, |_, _| true, &mut tally);
    println!("{tally:?}");
    assert_eq!((tally.objects, tally.entries, tally.data_addresses), (7, 560, 42));

    let sandbox = Sandbox::with(&[("out", &output)]);
    build_stand_ins(&sandbox, "out");
    assert_registers(&sandbox, "./load", "out", &object_set(&output));
}

#[test]
#[ignore = "needs LLVM 22 and the real libraries: cargo xtask libraries"]
fn recent_gpus_keep_their_delays_clauses_and_aligned_loops() {
    let file = library(BITSANDBYTES);
    let tally = check_gpu(&file, "gfx1201", AFTER_MOVES);
    assert!(tally.recounted_waits > 0 && tally.dropped_waits > 0 && tally.aligned_loops > 0);
    assert!(check_gpu(&file, "gfx1100", INSIDE_CLAUSES).split_clauses > 0);
}

#[test]
#[ignore = "needs LLVM 22 and the real libraries: cargo xtask libraries"]
fn large_markers_make_far_jumps_of_real_branches() {
    assert!(check_gpu(&library(ROCRAND), "gfx803", LONG).relaxed_branches > 0);
    for gpu in ["gfx90a", "gfx1010", "gfx1201"] {
        assert!(check_gpu(&library(BITSANDBYTES), gpu, LONG).relaxed_branches > 0);
    }
}

/// `pointers.hip`, with two of its arguments preloaded where the GPU can do that.
fn with_pointers(gpu: &str) -> Vec<u8> {
    let sandbox = Sandbox::with(&[]);
    let source = fixture_path("kernels/pointers.hip");
    sandbox.tool(&format!(
        "clang-22 -B/usr/lib/llvm-22/bin -x hip --offload-arch={gpu} --offload-device-only --no-gpu-bundle-output \
         -nogpulib -nogpuinc -O2 -mllvm -amdgpu-kernarg-preload-count=2 {source} -o out"
    ));
    sandbox.read("out")
}

#[test]
#[ignore = "needs LLVM 22"]
fn tables_of_functions_and_second_entries_follow() {
    for gpu in ["gfx803", "gfx942", "gfx1010", "gfx1100", "gfx1201", "gfx1250"] {
        let mut tally = Tally::default();
        check_file(&with_pointers(gpu), Marking { copies: 40, ..LONG }, &mut tally);
        assert!(tally.relocations >= 3 && tally.code_addresses > 0, "{gpu}: {tally:?}");
        assert_eq!(tally.second_entries > 0, gpu == "gfx942", "{gpu}");
    }
}

/// What the checker says once `damage` has changed the listing of a marked object.
fn fault_after(old: &Listing, new: &Listing, damage: impl Fn(&mut Listing)) -> Fault {
    let mut new = new.clone();
    damage(&mut new);
    check(old, &new, AFTER_MOVES, &mut Tally::default()).unwrap_err()
}

fn first_line(listing: &Listing, start: &str) -> usize {
    listing.lines.iter().position(|line| line.text.starts_with(start)).unwrap()
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_checker_finds_what_leads_elsewhere() {
    let file = with_pointers("gfx1100");
    let old = listing_of(&file, "gfx1100");
    let new = listing_of(&patched(&file, &rules_for(AFTER_MOVES)), "gfx1100");
    assert_eq!(check(&old, &new, AFTER_MOVES, &mut Tally::default()), Ok(()));

    let marker = first_line(&new, "v_nop");
    let fault = fault_after(&old, &new, |new| new.lines[marker].text = "s_nop 1".into());
    assert!(matches!(fault, Fault::Marker { .. }), "{fault:?}");

    let addition = first_line(&new, "s_getpc_b64") + 1;
    let fault = fault_after(&old, &new, |new| {
        let (start, _distance) = new.lines[addition].text.rsplit_once(' ').unwrap();
        new.lines[addition].text = format!("{start} 4");
    });
    assert!(matches!(fault, Fault::ComputedAddress { .. }), "{fault:?}");

    let second = new.symbols.iter().position(|symbol| symbol.name.contains("second")).unwrap();
    let fault = fault_after(&old, &new, |new| new.symbols[second].value += 4);
    assert!(matches!(fault, Fault::Symbol { .. }), "{fault:?}");
    let fault = fault_after(&old, &new, |new| new.symbols[second].size -= 4);
    assert!(matches!(fault, Fault::SymbolSize { .. }), "{fault:?}");

    let fault = fault_after(&old, &new, |new| new.relocations[0].addend += 4);
    assert!(matches!(fault, Fault::Relocation { .. }), "{fault:?}");

    let rodata = new.sections.iter().position(|section| section.name == ".rodata").unwrap();
    let fault = fault_after(&old, &new, |new| new.sections[rodata].bytes[17] ^= 1);
    assert!(matches!(fault, Fault::Entry { .. }), "{fault:?}");

    let end_padding = new.lines.iter().rev().take_while(|line| line.is_padding()).count();
    let code_end = new.lines.len() - end_padding;
    let fault = fault_after(&old, &new, |new| new.lines.truncate(code_end + 1));
    assert_eq!(fault, Fault::EndPadding);

    let delay = first_line(&new, "s_delay_alu");
    let fault = fault_after(&old, &new, |new| new.lines[delay].text = "s_delay_alu 0".into());
    assert!(matches!(fault, Fault::Delay { .. }), "{fault:?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_checker_finds_a_stale_branch() {
    let code = ".p2align 8\ns_cbranch_scc0 .Lend\nv_mov_b32 v0, 1\n.Lend:";
    let file = crate::llvm::linked(&crate::llvm::assembled("gfx900", code, ""), "");
    let old = listing_of(&file, "gfx900");
    let new = listing_of(&patched(&file, &rules_for(AFTER_MOVES)), "gfx900");
    assert_eq!(check(&old, &new, AFTER_MOVES, &mut Tally::default()), Ok(()));
    let fault = fault_after(&old, &new, |new| new.lines[0].words = old.lines[0].words.clone());
    assert_eq!(fault, Fault::Branch { address: old.lines[0].address });
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_checker_wants_the_offset_3f_avoided_on_gfx1010_alone() {
    let code =
        ".p2align 8\ns_cbranch_scc0 .Lend\nv_mov_b32 v0, 1\n.rept 61\ns_sleep 1\n.endr\n.Lend:";
    let checked_as = |built_for: &str, gpu: &str| {
        let file = crate::llvm::linked(&crate::llvm::assembled(built_for, code, ""), "");
        let new = listing_of(&patched(&file, &rules_for(AFTER_MOVES)), gpu);
        let mut tally = Tally::default();
        check(&listing_of(&file, gpu), &new, AFTER_MOVES, &mut tally)?;
        Ok(tally.padded_branches)
    };
    assert_eq!(checked_as("gfx1010", "gfx1010"), Ok(1));
    assert_eq!(checked_as("gfx1030", "gfx1030"), Ok(0));
    assert!(matches!(checked_as("gfx1030", "gfx1010"), Err(Fault::Offset3f { .. })));
    assert!(matches!(checked_as("gfx1010", "gfx1030"), Err(Fault::WaitStates { .. })));
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_offset_3f_is_avoided_where_a_loop_takes_up_the_padding() {
    // The marker moves the target from 0x3e words to 0x3f. Thirteen more words change nothing.
    let code = ".p2align 8\ns_cbranch_scc0 .Lend\ns_sleep 1\ns_sleep 1\n.p2align 6\n.Lloop:\n\
        v_mov_b32 v0, 1\n.rept 45\ns_sleep 1\n.endr\ns_cbranch_scc1 .Lloop\n.Lend:";
    let file = crate::llvm::linked(&crate::llvm::assembled("gfx1010", code, ""), "");
    let old = listing_of(&file, "gfx1010");
    let new = listing_of(&patched(&file, &rules_for(AFTER_MOVES)), "gfx1010");
    assert_eq!(check(&old, &new, AFTER_MOVES, &mut Tally::default()), Ok(()));
    assert_eq!(old.lines[0].branch_offset(), Some(0x3e));
    assert_eq!(new.lines[0].branch_offset(), Some(0x4f));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_wait_state_that_starts_an_aligned_loop_stays() {
    let code = ".p2align 8\n.rept 15\ns_setprio 0\n.endr\nv_mov_b32 v0, 1\n.Lloop:\ns_nop 0\ns_sleep 1\ns_cbranch_scc1 .Lloop";
    let file = crate::llvm::linked(&crate::llvm::assembled("gfx1100", code, ""), "");
    let old = listing_of(&file, "gfx1100");
    let twice = Marking { copies: 2, ..AFTER_MOVES };
    let mut new = listing_of(&patched(&file, &rules_for(twice)), "gfx1100");
    assert_eq!(check(&old, &new, twice, &mut Tally::default()), Ok(()));
    new.lines.remove(first_line(&new, "s_sleep") - 1);
    assert!(check(&old, &new, twice, &mut Tally::default()).is_err());
}

fn check_files(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Tally {
    let mut tally = Tally::default();
    for path in paths {
        println!("{}", path.as_ref().display());
        check_file(&std::fs::read(path).unwrap(), AFTER_MOVES, &mut tally);
    }
    println!("{tally:?}");
    tally
}

#[test]
#[ignore = "needs LLVM 22 and the real libraries: cargo xtask libraries"]
fn large_bitsandbytes_leads_where_it_did() {
    let names = ["libbitsandbytes_rocm64.so", BITSANDBYTES, BITSANDBYTES_DLL];
    assert_eq!(check_files(names.map(library_path)).objects, 28 + 50 + 44);
}

#[test]
#[ignore = "needs LLVM 22 and the largest real libraries: cargo xtask libraries --large"]
fn large_rocsparse_leads_where_it_did() {
    assert_eq!(check_files([library_path("librocsparse.so.0.1")]).objects, 777);
}

#[test]
#[ignore = "needs LLVM 22 and the largest real libraries: cargo xtask libraries --large"]
fn large_jax_plugin_leads_where_it_did() {
    assert_eq!(check_files([library_path("xla_rocm_plugin.so")]).objects, 1215);
}

#[test]
#[ignore = "needs LLVM 22 and the real files: cargo xtask corpus"]
fn large_aiter_leads_where_it_did() {
    for (gpu, objects) in [("gfx942", 1422), ("gfx950", 1395)] {
        let paths = code_objects_in(format!("{AITER}/{gpu}").as_ref());
        assert_eq!(check_files(paths).objects, objects);
    }
}

fn rocblas_folder() -> String {
    std::env::var("ROCBLAS_FOLDER").expect("set ROCBLAS_FOLDER")
}

#[test]
#[ignore = "needs LLVM 22, and ROCBLAS_FOLDER set to the folder of an installed librocblas.so.4"]
fn large_rocblas_leads_where_it_did() {
    assert!(check_files([format!("{}/librocblas.so.4", rocblas_folder())]).entries > 10_000);
}

#[test]
#[ignore = "needs LLVM 22, and ROCBLAS_FOLDER set to the folder of an installed librocblas.so.4"]
fn large_rocblas_tensile_kernels_lead_where_they_did() {
    let tensile = format!("{}/rocblas", rocblas_folder());
    let tally = check_files(code_objects_in(tensile.as_ref()));
    assert!(tally.entries > 10_000 && tally.code_addresses > 0);
}
