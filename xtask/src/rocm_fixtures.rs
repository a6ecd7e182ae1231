//! Compiles our kernels into code objects, and into the hosts that carry them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::tools::run;

const TARGETS: &str = "--offload-arch=gfx906:xnack-,gfx906:xnack+,gfx1030,gfx11-generic";

pub fn generate() -> Result<()> {
    std::fs::create_dir_all("fixtures/hsa")?;
    std::fs::create_dir_all("fixtures/hip")?;
    code_objects()?;
    hosts()
}

fn code_objects() -> Result<()> {
    for version in 2..=6 {
        // clang 22 cannot write the versions before 4.
        let clang = if version < 4 { "clang-14 -B/usr/lib/llvm-22/bin" } else { "clang-22" };
        let sramecc = if version == 2 { '-' } else { '+' };
        let flags = format!("-mcpu=gfx906:sramecc{sramecc}:xnack- -mcode-object-version={version}");
        compile_mix(clang, &flags, &format!("mix-v{version}.co"))?;
    }
    for gpu in ["gfx90a", "gfx1030", "gfx1201"] {
        compile_mix("clang-22", &format!("-mcpu={gpu}"), &format!("mix-{gpu}.co"))?;
    }
    compile_mix("clang-22", "-mcpu=gfx1030 -c", "mix-gfx1030.o")?;

    let whole = "fixtures/hsa/mix-gfx1030.co";
    run("llvm-objcopy-22 --strip-all", &[&whole, &"fixtures/hsa/mix-stripped.co"])?;
    run("llvm-objcopy-22 --strip-sections", &[&whole, &"fixtures/hsa/mix-no-sections.co"])?;

    let llc = "llc-22 -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -filetype=obj";
    run(&format!("{llc} fixtures/kernels/shader.ll -o fixtures/hsa/shader-pal.o"), &[])?;

    let clang = "clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx90a:xnack-";
    run(&format!("{clang} fixtures/kernels/hazards.s -o fixtures/hsa/hazards-gfx90a.co"), &[])?;

    let clang =
        "clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O2 -cl-kernel-arg-info";
    run(&format!("{clang} fixtures/kernels/saxpy.cl -o fixtures/hsa/saxpy-gfx1030.co"), &[])?;
    Ok(())
}

fn compile_mix(clang: &str, flags: &str, name: &str) -> Result<()> {
    let source = "-w -nogpulib -O2 -fvisibility=protected fixtures/kernels/mix.cl";
    let output = format!("fixtures/hsa/{name}");
    run(&format!("{clang} -target amdgcn-amd-amdhsa {flags} {source} -o"), &[&output])?;
    Ok(())
}

fn hosts() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    linux_hosts(scratch.path())?;
    windows_hosts(scratch.path())
}

fn linux_hosts(scratch: &Path) -> Result<()> {
    const LINUX: &str = "--target=x86_64-linux-gnu -fPIC";
    let [first, second] = compile_units(LINUX, scratch)?;
    run("ld.lld-22 -shared -o fixtures/hip/libtwo.so", &[&first, &second])?;

    let [first, second] = compile_units(&format!("{LINUX} --offload-compress"), scratch)?;
    run("ld.lld-22 -shared -o fixtures/hip/libtwo-compressed.so", &[&first, &second])?;

    // `ar` would add to an archive that is already there.
    let archive = scratch.join("libtwo.a");
    run("llvm-ar-22 rcsD", &[&archive, &first, &second])?;
    std::fs::copy(archive, "fixtures/hip/libtwo.a")?;
    Ok(())
}

fn windows_hosts(scratch: &Path) -> Result<()> {
    const WINDOWS: &str =
        "--target=x86_64-pc-windows-msvc --offload-compress -mno-incremental-linker-compatible";
    const LINK: &str = "lld-link-22 /dll /noentry /nodefaultlib /force:unresolved /noimplib \
        /ignore:4088 /timestamp:0 /release";
    let [first, second] = compile_units(WINDOWS, scratch)?;
    run(&format!("{LINK} /out:fixtures/hip/two.dll"), &[&first, &second])?;
    std::fs::copy(first, "fixtures/hip/first.obj")?;
    Ok(())
}

/// Two object files of the same source, so that a host that links them has two bundles.
fn compile_units(flags: &str, scratch: &Path) -> Result<[PathBuf; 2]> {
    Ok([compile_unit("first", flags, scratch)?, compile_unit("second", flags, scratch)?])
}

fn compile_unit(unit: &str, flags: &str, scratch: &Path) -> Result<PathBuf> {
    let object = scratch.join(format!("{unit}.o"));
    let clang = format!("clang-22 -x hip {TARGETS} -nogpulib -nogpuinc -O2");
    let source = "fixtures/kernels/unit.hip";
    run(&format!("{clang} -cuid={unit} -DUNIT={unit} {flags} -c {source} -o"), &[&object])?;
    Ok(object)
}
