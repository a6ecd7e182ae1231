//! Files that claim too much, and writes that cannot finish.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use amdpatch_testkit::bundle::{self, ZLIB, ZSTD};
use amdpatch_testkit::catalyst::{self, CYPRESS, Kernel, Layout};
use amdpatch_testkit::elf::{Symbol, Writer, pack};

use crate::support::*;

const UNPATCHED: &str = "catalyst/sha256-cypress.unpatched.bin";
const PATCH: &str = "patch in --builtin bfi-int --in-place";

/// Runs each command with 1 GiB of memory and 10 s of processor time.
fn capped(file: &[u8]) -> impl Iterator<Item = Ran> {
    let sandbox = Sandbox::with(&[("in", file)]);
    let lines = [
        "inspect in --json",
        "disasm in",
        "grep s_nop in",
        "patch in -e 's_nop => s_sleep' -o out",
        "check in --to gfx900",
        "diff in in",
    ];
    lines.into_iter().map(move |line| {
        let line = format!("{line} --threads 2");
        sandbox.after("ulimit -v 1048576; ulimit -t 10", &line).output().unwrap().into()
    })
}

#[track_caller]
fn assert_refused(file: &[u8], message: &str) {
    capped(file).for_each(|ran| drop(ran.fails(2, message)));
}

fn small_bundle() -> Vec<u8> {
    bundle::plain(&[("gfx1030", &fixture("hsa/mix-gfx1030.o"))], 8)
}

#[test]
fn claimed_sizes_are_refused_before_anything_is_allocated() {
    for method in [ZLIB, ZSTD] {
        let packed = bundle::compressed(&small_bundle(), 3, method);
        let claiming = |size: usize| with_bytes_at(&packed, 16, &pack(&[(8, size)]));
        assert_refused(&claiming(usize::MAX), "`inflated_bytes`");
        assert_refused(&claiming(1 << 30), "`inflation_ratio`");
        assert_refused(&claiming(1 << 28), "does not inflate to the size");
        let many = bundle::run(&[&claiming(1 << 30)[..]; 33]);
        assert_refused(&bundle::host(&many), "`total_inflated_bytes`");
    }
    let entries = with_bytes_at(&small_bundle(), 24, &pack(&[(8, 1 << 40)]));
    assert_refused(&entries, "`table_entries`");
}

/// A zstd frame of runs of zeros: four bytes for each 128 KiB.
fn zeros_as_zstd(blocks: usize) -> Vec<u8> {
    let block = |is_last: bool| pack(&[(3, 128 << 10 << 3 | 2 | usize::from(is_last)), (1, 0)]);
    [pack(&[(4, 0xfd2f_b528), (1, 0), (1, 7 << 3)]), block(false).repeat(blocks - 1), block(true)]
        .concat()
}

#[test]
fn data_that_inflates_enormously_is_refused() {
    let packed = |blocks: usize, claimed: usize| {
        let data = zeros_as_zstd(blocks);
        let sizes = pack(&[(2, 3), (2, ZSTD), (8, 32 + data.len()), (8, claimed), (8, 0)]);
        [b"CCOB", &sizes[..], &data].concat()
    };
    // The frame is sound: a small one inflates, and is then found to hold no bundle.
    assert!(
        capped(&packed(8, 1 << 20))
            .all(|ran| ran.status == Some(2) && !ran.stderr.contains("inflate to"))
    );
    assert_refused(&packed(1 << 17, 1 << 34), "`inflated_bytes`");
    assert_refused(&packed(1 << 17, 1 << 20), "does not inflate to the size");
    let many = bundle::run(&[&packed(1 << 10, 1 << 27)[..]; 200]);
    assert_refused(&bundle::host(&many), "`inflation_ratio`");
}

/// A gfx900 object with a megabyte of `s_nop`, and these symbols in it.
fn object(symbols: impl Iterator<Item = (Vec<u8>, usize)>) -> Vec<u8> {
    let mut writer = Writer::new(true);
    let code = 0xbf80_0000_u32.to_le_bytes().repeat(1 << 18);
    let section = writer.code(&code);
    let symbol = |(name, value)| Symbol { name, section, value, size: code.len() - value };
    writer.symbols(&symbols.map(symbol).collect::<Vec<_>>());
    writer.finish(64, 224, 0x2c)
}

#[test]
fn functions_that_overlap_are_not_read_once_for_each() {
    for step in [0, 4] {
        let file = object((0..50_000).map(|index| (format!("f{index}").into(), index * step)));
        for ran in capped(&file) {
            assert!(
                matches!(ran.status, Some(0..=2)) && ran.stdout.len() < 100 << 20,
                "{}",
                ran.stderr
            );
        }
    }
}

#[test]
fn names_that_share_their_bytes_are_refused() {
    const COUNT: usize = 100_000;
    let name = |index: usize| if index == 0 { vec![b'x'; 60_000] } else { Vec::new() };
    let mut file = object((0..COUNT).map(|index| (name(index), 4 * index)));
    let table = 64 + (1 << 20) + 24;
    for symbol in file[table..].chunks_exact_mut(24).take(COUNT) {
        symbol[..4].copy_from_slice(&pack(&[(4, 1)]));
    }
    assert_refused(&file, "`name_ratio`");
}

#[test]
fn bundle_entries_that_overlap_are_refused() {
    let entries = vec![("gfx1030", &[][..]); 20_000];
    let mut file = bundle::plain(&entries, 8);
    let object = object([(b"f".into(), 0)].into_iter());
    let first = position(&file, b"hipv4") - 24;
    let stride = 24 + "hipv4-amdgcn-amd-amdhsa--gfx1030".len();
    let place = pack(&[(8, file.len()), (8, object.len())]);
    for entry in file[first..].chunks_exact_mut(stride).take(entries.len()) {
        entry[..16].copy_from_slice(&place);
    }
    assert_refused(&[file, object].concat(), "overlap");
}

#[test]
fn a_name_that_demangles_enormously_stays_mangled() {
    // Each pair of the previous pair doubles the text.
    let pairs =
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars().map(|last| format!("S_IS{last}_S{last}_E"));
    let name = format!("_Z1f1pIiiE{}", pairs.collect::<String>());
    let program = |name: &str| {
        catalyst::program(CYPRESS, &[Kernel::new(name, placeholder_code())], &Layout::default())
    };
    let demangled = |name: &str| {
        capped(&program(name)).next().unwrap().json()["objects"][0]["kernels"][0]["demangled"]
            .clone()
    };
    assert_eq!(demangled(&name[..20]), "f(p<int, int>, p<p<int, int>, p<int, int> >)");
    assert!(demangled(&name).is_null());
}

#[track_caller]
fn assert_untouched(sandbox: &Sandbox) {
    assert!(sandbox.read("in") == fixture(UNPATCHED));
    assert_eq!(sandbox.names(), ["in"]);
}

/// A limit on the size of files fails a write half way, as a full disk does.
#[test]
fn a_full_disk_leaves_the_original_whole() {
    let sandbox = Sandbox::with(&[("in", &fixture(UNPATCHED))]);
    for line in [PATCH, "patch in --builtin bfi-int -o out"] {
        Ran::from(sandbox.after("trap '' XFSZ; ulimit -f 4", line).output().unwrap())
            .fails(2, "cannot write");
        assert_untouched(&sandbox);
    }
    sandbox.run("patch in --builtin bfi-int -o /dev/full").fails(2, "No space left");
}

/// Without the trap, the same limit kills the process in the middle of its write.
#[test]
fn a_kill_leaves_the_original_whole() {
    let sandbox = Sandbox::with(&[("in", &fixture(UNPATCHED))]);
    let output = sandbox.after("ulimit -c 0; ulimit -f 4", PATCH).output().unwrap();
    assert!(output.status.signal().is_some());
    assert!(sandbox.read("in") == fixture(UNPATCHED));
    sandbox.run(PATCH).ok();
}

#[test]
fn a_read_only_folder_leaves_the_original_whole() {
    let sandbox = Sandbox::with(&[("in", &fixture(UNPATCHED))]);
    let tools = Sandbox::with(&[]);
    let set_mode = |sandbox: &Sandbox, mode| {
        std::fs::set_permissions(sandbox.path(), PermissionsExt::from_mode(mode)).unwrap()
    };
    // Nothing is read-only to root, and another user may be unable to reach the build folder.
    tools.tool(&format!("install -m 755 {} .", env!("CARGO_BIN_EXE_amdpatch")));
    let mut command = Command::new(tools.path().join("amdpatch"));
    if sandbox.path().metadata().unwrap().uid() == 0 {
        command.uid(65534);
    }
    set_mode(&tools, 0o755);
    set_mode(&sandbox, 0o555);
    let output = command.args(PATCH.split(' ')).current_dir(sandbox.path()).output();
    set_mode(&sandbox, 0o755);
    Ran::from(output.unwrap()).fails(2, "cannot write in: Permission denied");
    assert_untouched(&sandbox);
}
