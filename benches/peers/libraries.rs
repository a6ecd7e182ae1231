//! The commands on whole libraries, beside zstd, md5sum and cp.

use std::path::Path;

use amdpatch::{Bundle, Program};

use crate::inputs::{JAX_PLUGIN, ROCSPARSE, library, scratch};
use crate::table::{Peer, Target, print_heading};
use crate::timing::{AMDPATCH, medians, megabytes, run as time};

/// What comes before the zstd frame of each of the plugin's bundles. It has the hash of the contents.
const HEADER_BYTES: usize = 32;

pub fn run() {
    let folder = scratch();
    let folder = folder.path();
    let plugin = library(JAX_PLUGIN);
    let bytes = std::fs::read(&plugin).unwrap();
    let program = Program::parse(&bytes).unwrap();
    let mut frames = Vec::new();
    for (index, bundle) in program.bundles().enumerate() {
        let name = format!("{index}.zst");
        std::fs::write(folder.join(&name), &bytes_of(&bundle, &bytes)[HEADER_BYTES..]).unwrap();
        frames.push(name);
    }
    print_heading();
    grep(folder, &plugin, &frames);
    patch(folder, &plugin, &frames);
    prune(folder);
}

fn bytes_of<'f>(bundle: &Bundle<'_>, file: &'f [u8]) -> &'f [u8] {
    &file[bundle.offset().get() as usize..][..bundle.size() as usize]
}

fn grep(folder: &Path, plugin: &Path, frames: &[String]) {
    for mnemonic in ["v_mov_b32", "v_alignbit_b32"] {
        let inflate = format!("-q -t --long=31 {}", frames.join(" "));
        let line = format!("grep --count {mnemonic} '{}' --threads 2", plugin.display());
        let [peer, ours] =
            medians(5, [&|| time(folder, "zstd", &inflate), &|| time(folder, AMDPATCH, &line)]);
        let target =
            Target::RatioAndMemory { ratio: 0.5, peak: megabytes(folder, &line), limit: 400.0 };
        let peer = Peer { name: "`zstd -t` of its bundles", seconds: peer };
        peer.print_row(
            &format!("`grep --count {mnemonic}` in jax's plugin, on two threads"),
            ours,
            target,
        );
    }
}

/// The peer gets only the bundles that we change, and hashes each before and after, as we must.
fn patch(folder: &Path, plugin: &Path, frames: &[String]) {
    let line = format!(
        "patch '{}' -e 'v_alignbit_b32 => v_alignbyte_b32' --target gfx906 -o out",
        plugin.display()
    );
    time(folder, AMDPATCH, &line);
    let old = std::fs::read(plugin).unwrap();
    let new = std::fs::read(folder.join("out")).unwrap();
    let mut changed = Vec::new();
    for (bundle, frame) in Program::parse(&old).unwrap().bundles().zip(frames) {
        if bytes_of(&bundle, &old)[..HEADER_BYTES] != bytes_of(&bundle, &new)[..HEADER_BYTES] {
            changed.push(frame);
        }
    }

    let [peer, on_all, on_one] = medians(
        3,
        [
            &|| changed.iter().map(|frame| repack(folder, frame)).sum(),
            &|| time(folder, AMDPATCH, &line),
            &|| time(folder, AMDPATCH, &format!("{line} --threads 1")),
        ],
    );
    let peer = Peer { name: "`zstd` and `md5sum` on those bundles", seconds: peer };
    peer.print_row(
        &format!("`patch` of its code for gfx906, in {} bundles", changed.len()),
        on_all,
        Target::Ratio(1.0),
    );
    peer.print_row("The same on one thread", on_one, Target::Ratio(1.0));
}

fn repack(folder: &Path, frame: &str) -> f64 {
    time(folder, "zstd", &format!("-q -d -f --long=31 {frame} -o plain"))
        + time(folder, "md5sum", "plain plain")
        + time(folder, "zstd", "-q -f -3 --long=27 --single-thread plain -o packed")
}

fn prune(folder: &Path) {
    let path = library(ROCSPARSE);
    let path = path.display();
    let [copy, ours] = medians(
        3,
        [&|| time(folder, "cp", &format!("'{path}' copy")), &|| {
            time(folder, AMDPATCH, &format!("prune '{path}' --keep gfx906 -o out"))
        }],
    );
    Peer { name: "`cp`", seconds: copy }.print_row(
        "`prune` of librocsparse for gfx906",
        ours,
        Target::Ratio(0.5),
    );
}
