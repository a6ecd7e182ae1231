//! The commands on folders: an install of ROCm's libraries, and AITER's code objects.

use crate::inputs::{fetched, scratch};
use crate::table::{Peer, Target, print_heading};
use crate::timing::{AMDPATCH, OBJDUMP, medians, megabytes, run};

pub fn rocm() {
    let install = fetched("install", "install");
    let install = install.display();
    let folder = scratch();
    let folder = folder.path();
    let run_afresh = |program: &str, line: &str| {
        run(folder, "rm", "-rf out");
        run(folder, program, line)
    };
    print_heading();
    for (job, work) in [
        ("inspect", "`inspect`"),
        ("check --to gfx1030", "`check` for gfx1030, which it has code for"),
        ("check --to gfx1031", "`check` for gfx1031, which needs a move"),
        ("prune --keep gfx1030 -o out", "`prune` for gfx1030"),
    ] {
        let line = format!("{job} '{install}'");
        let [copy, ours] = medians(
            3,
            [&|| run_afresh("cp", &format!("-r '{install}' out")), &|| run_afresh(AMDPATCH, &line)],
        );
        run(folder, "rm", "-rf out");
        let target =
            Target::RatioAndMemory { ratio: 1.0, peak: megabytes(folder, &line), limit: 1000.0 };
        Peer { name: "`cp -r`", seconds: copy }.print_row(work, ours, target);
    }
}

pub fn aiter() {
    let source = fetched("aiter/hsa/gfx942", "corpus");
    let source = source.display();
    let folder = scratch();
    let folder = folder.path();
    let retarget = format!(
        "retarget '{source}' --to gfx90a --accept-unproven --allow-partial --keep-size -o out"
    );
    let list_all = format!("'{source}' -name *.co -exec {OBJDUMP} -d {{}} +");
    let [peer, ours] =
        medians(3, [&|| run(folder, "find", &list_all), &|| run(folder, AMDPATCH, &retarget)]);
    print_heading();
    let peer = Peer { name: "one `llvm-objdump-22 -d` of them all", seconds: peer };
    peer.print_row("`retarget --keep-size` for gfx90a", ours, Target::Ratio(50.0));
}
