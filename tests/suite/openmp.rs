//! OpenMP's images in `.llvm.offloading`.

use amdpatch::{ErrorKind, OtherCode};
use amdpatch_testkit::openmp::{host, image};

use crate::support::*;

fn two_images() -> Vec<u8> {
    let images = [
        image("gfx90a", &fixture("hsa/mix-gfx90a.co")),
        image("gfx1030", &fixture("hsa/saxpy-gfx1030.co")),
    ];
    host(&images)
}

#[test]
fn the_images_are_one_set_and_pruning_leaves_them() {
    let sandbox =
        Sandbox::with(&[("lib.so", &two_images()), ("bare", &fixture("hsa/saxpy-gfx1030.co"))]);
    for name in ["lib.so", "bare"] {
        sandbox.run(&format!("retarget {name} --to gfx1031 --in-place")).ok();
    }
    let images =
        [image("gfx90a", &fixture("hsa/mix-gfx90a.co")), image("gfx1031", &sandbox.read("bare"))];
    assert!(sandbox.read("lib.so") == host(&images));
    assert!(pruned(&two_images(), &["gfx90a"]).unwrap() == two_images());
    sandbox.refuses("retarget lib.so --to gfx1032 --keep-source --in-place", 1, "no bundle");
}

#[test]
fn bitcode_is_named_and_damage_has_its_place() {
    let error = read_error(&host(&[image("gfx1030", b"BC\xc0\xde")]));
    assert_eq!(
        (error.kind(), error.other_code()),
        (ErrorKind::NoGpuCode, Some(OtherCode::Bitcode))
    );

    let file = two_images();
    let start = position(&file, b"\x10\xff\x10\xad");
    for (field, kind) in
        [(0, ErrorKind::Malformed), (4, ErrorKind::Unsupported), (11, ErrorKind::Malformed)]
    {
        let error = read_error(&with_bytes_at(&file, start + field, &[7]));
        assert_eq!((error.kind(), error.offset()), (kind, Some(start as u64)), "{error}");
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod with_llvm {
    use super::*;

    const SOURCE: &str = "
        void triple(int *x) {
        #pragma omp target map(tofrom : x[0:1])
            x[0] *= 3;
        }";

    /// Stands in for libomptarget: saves each image that the library registers, as the loader leaves it.
    const RUNTIME: &str = r#"
        #include <dlfcn.h>
        #include <stdio.h>
        struct image { char *start, *end, *entries[2]; };
        struct descriptor { int count; struct image *images; };
        void __tgt_register_lib(struct descriptor *all) {
            for (int i = 0; i < all->count; i++) {
                char name[] = {'0' + i, 0};
                FILE *file = fopen(name, "wb");
                fwrite(all->images[i].start, all->images[i].end - all->images[i].start, 1, file);
                fclose(file);
            }
        }
        void __tgt_unregister_lib(void) {}
        int atexit(void (*function)(void)) { return 0; }
        int main(int count, char **arguments) { return !dlopen(arguments[1], RTLD_LAZY); }"#;

    const CLANG: &str = "clang-22 -O2 -fopenmp --offload-arch=gfx90a,gfx1030 -nogpulib -fPIC";
    const LINK: &str = "-shared -nostdlib -Xoffload-linker --unresolved-symbols=ignore-all";

    fn registered(sandbox: &Sandbox, library: &str) -> Vec<Vec<u8>> {
        sandbox.tool(&format!("{} ./{library}", sandbox.path().join("runtime").display()));
        vec![sandbox.read("0"), sandbox.read("1")]
    }

    #[test]
    #[ignore = "needs LLVM 22"]
    fn a_library_that_grows_registers_its_new_images() {
        let sandbox =
            Sandbox::with(&[("triple.c", SOURCE.as_bytes()), ("runtime.c", RUNTIME.as_bytes())]);
        sandbox.tool("clang-22 -rdynamic runtime.c -o runtime");
        for linker in ["-fuse-ld=bfd", "-fuse-ld=lld", "-fuse-ld=lld -Wl,--pack-dyn-relocs=relr"] {
            sandbox.tool(&format!("{CLANG} {LINK} {linker} triple.c -o lib.so"));
            // The second job finds the section where the first has moved it.
            for job in [
                format!("patch -e 's_endpgm => {}$&'", "s_nop 0; ".repeat(16)),
                "retarget --to gfx1010".into(),
            ] {
                let mut expected = Vec::new();
                for object in registered(&sandbox, "lib.so") {
                    sandbox.write("bare", &object);
                    let ran = sandbox.run(&format!("{job} bare --in-place"));
                    assert!(
                        ran.status == Some(0) || targets(&object) == ["gfx90a"],
                        "{}",
                        ran.stderr
                    );
                    expected.push(sandbox.read("bare"));
                }
                sandbox.run(&format!("{job} lib.so --in-place")).ok();
                assert!(registered(&sandbox, "lib.so") == expected, "{linker}: {job}");
            }
            sandbox.tool("llvm-strip-22 lib.so -o stripped.so");
            assert!(registered(&sandbox, "stripped.so") == registered(&sandbox, "lib.so"));
            let listing = sandbox.tool("llvm-objdump-22 --offloading lib.so");
            assert!(
                listing.contains(" gfx90a\n") && listing.contains(" gfx1010:xnack-\n"),
                "{listing}"
            );
        }
    }

    #[test]
    #[ignore = "needs LLVM 22"]
    fn an_object_file_has_only_bitcode() {
        let sandbox = Sandbox::with(&[("triple.c", SOURCE.as_bytes())]);
        sandbox.tool(&format!("{CLANG} -c triple.c"));
        sandbox.run("inspect triple.o").fails(2, "only bitcode as input for a linker");
    }
}
