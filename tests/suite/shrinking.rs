//! What a loader needs of a pruned ELF file, as goblin reads it.

use amdpatch::Program;
use goblin::elf::header::ET_REL;
use goblin::elf::program_header::{PT_LOAD, PT_PHDR};
use goblin::elf::section_header::{SHT_DYNSYM, SHT_NOBITS, SHT_RELA, SHT_SYMTAB};
use goblin::elf::{Elf, ProgramHeader, SectionHeader};

use crate::growing_hosts::bundle_offsets;
use crate::support::*;

fn loads<'a>(elf: &'a Elf<'_>) -> impl Iterator<Item = &'a ProgramHeader> {
    elf.program_headers.iter().filter(|segment| segment.p_type == PT_LOAD)
}

fn holder<'a>(elf: &'a Elf<'_>, address: u64, size: u64) -> &'a ProgramHeader {
    let holds = |load: &&ProgramHeader| {
        load.p_vaddr <= address && address + size <= load.vm_range().end as u64
    };
    loads(elf).find(holds).unwrap_or_else(|| panic!("nothing loads {address:#x}"))
}

/// The file offset of the bytes that are loaded at `address`.
fn offset_of(elf: &Elf<'_>, address: u64, size: u64) -> u64 {
    let load = holder(elf, address, size);
    assert!(address + size <= load.p_vaddr + load.p_filesz);
    address - load.p_vaddr + load.p_offset
}

pub fn named<'a>(elf: &'a Elf<'_>, name: &str) -> (usize, &'a SectionHeader) {
    let is_it = |section: &SectionHeader| elf.shdr_strtab.get_at(section.sh_name) == Some(name);
    elf.section_headers.iter().enumerate().find(|(_, section)| is_it(section)).unwrap()
}

/// The segments are in order, and put each section and table at its address.
pub fn assert_loadable(file: &[u8]) {
    let elf = Elf::parse(file).unwrap();
    let mut end = 0;
    for load in loads(&elf) {
        assert!(load.p_vaddr >= end && load.p_paddr == load.p_vaddr, "{load:?}");
        assert!(load.p_filesz <= load.p_memsz && load.file_range().end <= file.len(), "{load:?}");
        assert_eq!(load.p_offset % load.p_align, load.p_vaddr % load.p_align);
        end = load.p_vaddr + load.p_memsz;
    }
    for segment in
        elf.program_headers.iter().filter(|segment| segment.p_filesz.min(segment.p_memsz) > 0)
    {
        assert_eq!(offset_of(&elf, segment.p_vaddr, segment.p_filesz), segment.p_offset);
        if segment.p_type == PT_PHDR {
            let size = 56 * u64::from(elf.header.e_phnum);
            assert_eq!(
                [segment.p_offset, segment.p_filesz, segment.p_memsz],
                [elf.header.e_phoff, size, size]
            );
        }
    }
    for section in elf.section_headers.iter().filter(|section| section.sh_type != SHT_NOBITS) {
        assert_eq!(section.sh_offset % section.sh_addralign.max(1), 0);
        if section.is_alloc() && elf.header.e_type != ET_REL {
            assert_eq!(offset_of(&elf, section.sh_addr, section.sh_size), section.sh_offset);
        }
    }
}

/// The file offset of the bundle that each record will point at, once it is relocated.
pub fn registered(file: &[u8]) -> Vec<u64> {
    let elf = Elf::parse(file).unwrap();
    let (index, records) = named(&elf, ".hipFatBinSegment");
    let (_, bundles) = named(&elf, ".hip_fatbin");
    let pointer = |at: u64| {
        let stored = file[(records.sh_offset + at) as usize..].first_chunk().unwrap();
        let mut tables = elf.shdr_relocs.iter().filter(|(table, _)| {
            elf.header.e_type != ET_REL || elf.section_headers[*table].sh_info as usize == index
        });
        let relocation = tables
            .find_map(|(_, table)| table.iter().find(|one| one.r_offset == records.sh_addr + at));
        relocation.map_or(u64::from_le_bytes(*stored), |one| {
            let symbols = if elf.header.e_type == ET_REL { &elf.syms } else { &elf.dynsyms };
            (if one.r_sym == 0 { 0 } else { symbols.get(one.r_sym).unwrap().st_value })
                + one.r_addend.unwrap() as u64
        })
    };
    (8..records.sh_size)
        .step_by(24)
        .map(|at| pointer(at) - bundles.sh_addr + bundles.sh_offset)
        .collect()
}

/// Nothing but the bundles has moved in memory or changed, and all that led to one still does.
pub fn assert_shrunk(before: &[u8], after: &[u8]) {
    assert!(after.len() < before.len());
    assert_loadable(after);
    let [old, new] = [before, after].map(|file| Elf::parse(file).unwrap());
    let (index, section) = named(&new, ".hip_fatbin");
    let (records, _) = named(&new, ".hipFatBinSegment");
    for (at, (one, other)) in old.section_headers.iter().zip(&new.section_headers).enumerate() {
        assert_eq!(one.sh_addr, other.sh_addr);
        let has_addresses =
            matches!(one.sh_type, SHT_RELA | SHT_SYMTAB | SHT_DYNSYM) || at == records;
        if at != index
            && let Some(was) = one.file_range()
            && let Some(is) = other.file_range()
        {
            assert!(was.len() == is.len() && (has_addresses || before[was] == after[is]));
        }
        if one.is_alloc() && old.header.e_type != ET_REL {
            let flags = |elf| holder(elf, other.sh_addr, other.sh_size).p_flags;
            assert_eq!(flags(&old), flags(&new));
        }
    }
    let others = |elf: &Elf<'_>| {
        let others = elf.program_headers.iter().filter(|segment| segment.p_type != PT_LOAD);
        others.map(|one| (one.p_type, one.p_flags, one.p_align)).collect::<Vec<_>>()
    };
    assert_eq!(others(&old), others(&new));
    let program = Program::parse(after).unwrap();
    let bundles: Vec<_> = program.bundles().map(|one| (one.offset().get(), one.size())).collect();
    assert_eq!(registered(after), Vec::from_iter(bundles.iter().map(|&(offset, _)| offset)));
    // They are as close together as whole pages allow.
    let mut end = section.sh_offset;
    for &(offset, size) in &bundles {
        assert_eq!(offset - section.sh_offset, (end - section.sh_offset).next_multiple_of(4096));
        end = offset + size;
    }
    assert_eq!(end, section.sh_offset + section.sh_size);
    let starts = registered(before);
    for (one, other) in old.syms.iter().zip(&new.syms).chain(old.dynsyms.iter().zip(&new.dynsyms)) {
        let offset = |value: u64| value - section.sh_addr + section.sh_offset;
        let bundle =
            starts.iter().position(|&start| one.st_shndx == index && start == offset(one.st_value));
        if let Some((start, size)) = bundle.map(|bundle| bundles[bundle]) {
            assert_eq!(
                (offset(other.st_value), other.st_size),
                (start, if one.st_size > 0 { size } else { 0 })
            );
        } else {
            assert_eq!(one, other);
        }
    }
}

#[test]
fn a_library_loads_as_it_did_however_often_it_is_pruned() {
    let mut file = fixture("hip/libtwo.so");
    assert_loadable(&file);
    for keep in [&["gfx906", "gfx1030"][..], &["gfx1030"]] {
        let output = pruned(&file, keep).unwrap();
        assert_shrunk(&file, &output);
        // GNU strip keeps the program headers only at the start of a segment.
        let elf = Elf::parse(&output).unwrap();
        assert!(loads(&elf).any(|load| load.p_offset == elf.header.e_phoff));
        file = output;
    }
}

#[test]
fn an_object_links_as_it_did() {
    let archive = fixture("hip/libtwo.a");
    let first = |archive: &[u8]| {
        crate::archives::members(archive)
            .into_iter()
            .find(|member| member.1.starts_with(b"\x7fELF"))
            .unwrap()
            .1
            .to_vec()
    };
    assert_shrunk(&first(&archive), &first(&pruned(&archive, &["gfx1030"]).unwrap()));
}

#[test]
fn a_layout_that_no_linker_writes_keeps_its_length() {
    let file = fixture("hip/libtwo.so");
    let section = named(&Elf::parse(&file).unwrap(), ".hip_fatbin").1.clone();
    let start = section.sh_offset;
    let end = section.sh_offset + section.sh_size;
    let field = |segment: usize, at: usize, value: u64| {
        with_bytes_at(&file, 64 + 56 * segment + at, &value.to_le_bytes())
    };
    let stack_over = |from: u64, to: u64| {
        with_bytes_at(&field(7, 8, from), 64 + 56 * 7 + 32, &(to - from).to_le_bytes())
    };
    for (changed, shrinks) in [
        (field(1, 0, 4), false),
        (field(1, 8, start + 8), false),
        (field(1, 32, end - 8), false),
        (field(1, 40, 8), false),
        (stack_over(end - 1, end), false),
        (stack_over(start, start + 1), false),
        (stack_over(end, end + 1), true),
        (stack_over(start - 1, start), true),
    ] {
        let output = pruned(&changed, &["gfx1030"]).unwrap();
        assert_eq!((output.len() < file.len(), targets(&output).len()), (shrinks, 2));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn symbols_follow_their_bundles_however_they_are_linked() {
    let kept = fixture("hsa/mix-gfx1030.co");
    let large = [fixture("hsa/mix-gfx1201.co"), vec![0; 100_000]].concat();
    let bundle = amdpatch_testkit::bundle::plain(&[("gfx1030", &kept), ("gfx1201", &large)], 4096);
    let unit = |name: &str| {
        format!(
            ".section .hip_fatbin,\"a\"\n.p2align 12\n.globl {name}\n{name}:\n{name}_label:\n.incbin \"bundle\"\n.size {name}, . - {name}
            .section .hipFatBinSegment,\"aw\"\n.p2align 3\n.long 0x48495046, 1\n.quad {name}, 0\n"
        )
    };
    let rest = ".text\n.globl _start\n_start: ret\n.data\n.quad _start\n.bss\n.zero 9000\n.section .later,\"a\"\n.long 1\n";
    let script = "SECTIONS { .text : { *(.text .later) } :all .data : { *(.data) } .hipFatBinSegment : { *(.hipFatBinSegment) } .hip_fatbin : { *(.hip_fatbin) } .bss : { *(.bss) } } PHDRS { all PT_LOAD; }";
    let source = unit("first") + &unit("second") + rest;
    let sandbox = Sandbox::with(&[
        ("in.s", source.as_bytes()),
        ("bundle", &bundle),
        ("bss-next", script.as_bytes()),
    ]);
    sandbox.tool("llvm-mc-22 -triple=x86_64-linux -filetype=obj in.s -o in.o");
    for flags in [
        "-r",
        "-shared",
        "-shared -z max-page-size=65536",
        "-static",
        "-static --omagic",
        "-pie --dynamic-linker=loader",
        "-T bss-next",
    ] {
        sandbox.tool(&format!("ld.lld-22 {flags} in.o -o linked"));
        let file = sandbox.read("linked");
        let output = pruned(&file, &["gfx1030"]).unwrap();
        assert_shrunk(&file, &output);
        // Old kernels of Linux take a program's headers to be as far into memory as into the file.
        let elf = Elf::parse(&output).unwrap();
        let is_program = flags == "-static" || flags.starts_with("-pie");
        if is_program && let Some(first) = loads(&elf).next() {
            assert!(first.file_range().contains(&(elf.header.e_phoff as usize)));
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn no_bundle_moves_if_something_could_not_follow() {
    let kept = fixture("hsa/mix-gfx1030.co");
    let large = [fixture("hsa/mix-gfx1201.co"), vec![0; 100_000]].concat();
    let bundle = amdpatch_testkit::bundle::plain(&[("gfx1030", &kept), ("gfx1201", &large)], 4096);
    let sandbox = Sandbox::with(&[("bundle", &bundle)]);
    let mut units = String::new();
    for name in ["first", "second"] {
        units += &format!(
            ".section .hip_fatbin,\"a\"\n.p2align 12\n{name}: .incbin \"bundle\"
            .section .hipFatBinSegment,\"aw\"\n.p2align 3\n.long 0x48495046, 1\n.quad {name}, 0\n"
        );
    }
    for (rest, flags, moves) in [
        ("", "", true),
        (".data\n.quad second + 8", "", false),
        (".text\nlea second(%rip), %rax", "--emit-relocs", false),
        ("", "--pack-dyn-relocs=android --apply-dynamic-relocs", false),
    ] {
        sandbox.write("in.s", format!("{units}{rest}\n"));
        sandbox.tool("llvm-mc-22 -triple=x86_64-linux -filetype=obj in.s -o in.o");
        sandbox.tool(&format!("ld.lld-22 -shared {flags} in.o -o linked"));
        let file = sandbox.read("linked");
        let output = pruned(&file, &["gfx1030"]).unwrap();
        assert_eq!(bundle_offsets(&output) != bundle_offsets(&file), moves, "{rest} {flags}");
        assert_eq!(registered(&output), bundle_offsets(&output), "{rest} {flags}");
        assert!(output.len() < file.len() && targets(&output) == ["gfx1030", "gfx1030"]);
    }
}
