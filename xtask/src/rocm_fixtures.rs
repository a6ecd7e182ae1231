//! Compiles our kernels into code objects, and into the hosts that carry them.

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
    let compile = |clang: &str, flags: &str, name: &str| {
        let source = "-w -nogpulib -O2 -fvisibility=protected fixtures/kernels/mix.cl";
        run(
            &format!("{clang} -target amdgcn-amd-amdhsa {flags} {source} -o fixtures/hsa/{name}"),
            &[],
        )
    };
    for version in 2..=6 {
        let clang = if version < 4 { "clang-14 -B/usr/lib/llvm-22/bin" } else { "clang-22" };
        let flags = format!(
            "-mcpu=gfx906:sramecc{}:xnack- -mcode-object-version={version}",
            if version == 2 { '-' } else { '+' }
        );
        compile(clang, &flags, &format!("mix-v{version}.co"))?;
    }
    for gpu in ["gfx90a", "gfx1030", "gfx1201"] {
        compile("clang-22", &format!("-mcpu={gpu}"), &format!("mix-{gpu}.co"))?;
    }
    compile("clang-22", "-mcpu=gfx1030 -c", "mix-gfx1030.o")?;
    for (how, name) in [("all", "stripped"), ("sections", "no-sections")] {
        run(
            &format!(
                "llvm-objcopy-22 --strip-{how} fixtures/hsa/mix-gfx1030.co fixtures/hsa/mix-{name}.co"
            ),
            &[],
        )?;
    }
    run(
        "llc-22 -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -filetype=obj fixtures/kernels/shader.ll -o fixtures/hsa/shader-pal.o",
        &[],
    )?;
    Ok(())
}

fn hosts() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let units = |flags: &str| {
        let compile = |unit: &str| {
            let object = scratch.path().join(format!("{unit}.o"));
            let clang = format!(
                "clang-22 -x hip {TARGETS} -nogpulib -nogpuinc -O2 -cuid={unit} -DUNIT={unit} {flags} -c fixtures/kernels/unit.hip -o"
            );
            run(&clang, &[&object]).map(|_| object)
        };
        anyhow::Ok([compile("first")?, compile("second")?])
    };
    let [first, second] = units("--target=x86_64-linux-gnu -fPIC")?;
    run("ld.lld-22 -shared -o fixtures/hip/libtwo.so", &[&first, &second])?;
    let [first, second] = units("--target=x86_64-linux-gnu -fPIC --offload-compress")?;
    run("ld.lld-22 -shared -o fixtures/hip/libtwo-compressed.so", &[&first, &second])?;
    let archive = scratch.path().join("libtwo.a");
    run("llvm-ar-22 rcsD", &[&archive, &first, &second])?;
    std::fs::copy(archive, "fixtures/hip/libtwo.a")?;
    let [first, second] = units(
        "--target=x86_64-pc-windows-msvc --offload-compress -mno-incremental-linker-compatible",
    )?;
    run(
        "lld-link-22 /dll /noentry /nodefaultlib /force:unresolved /noimplib /ignore:4088 /timestamp:0 /release /out:fixtures/hip/two.dll",
        &[&first, &second],
    )?;
    std::fs::copy(first, "fixtures/hip/first.obj")?;
    Ok(())
}
