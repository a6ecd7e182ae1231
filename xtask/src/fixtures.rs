//! Compiles our kernels for TeraScale, and wraps them as Catalyst would.

use std::path::Path;

use amdpatch_testkit::catalyst::{self, Device, KEY_GPRS, KEY_LDS, KEY_STACK, Kernel, Layout};
use amdpatch_testkit::terascale::{BYTE_ALIGN_INT, OP3_MASK};
use anyhow::{Context, Result, ensure};
use goblin::elf::Elf;

use crate::tools::{run, save};

pub fn generate() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    for device in [catalyst::CYPRESS, catalyst::CAYMAN] {
        for source in ["sha256", "variety"] {
            let (object, listing) = compile(source, device, scratch.path())?;
            let kernels = kernels(&object)?;
            let unpatched = kernels
                .iter()
                .map(|kernel| with_placeholders(kernel, &listing))
                .collect::<Result<Vec<_>>>()?;
            let layout = Layout { elf64: source == "variety", ..Layout::default() };
            let stem = format!("fixtures/catalyst/{source}-{}", device.name);
            save(format!("{stem}.bin"), catalyst::program(device, &kernels, &layout))?;
            save(format!("{stem}.unpatched.bin"), catalyst::program(device, &unpatched, &layout))?;
            if source == "variety" {
                save(format!("{stem}.llc.txt"), condensed(&listing))?;
            }
        }
    }
    Ok(())
}

/// LLVM's object file, and its listing with encodings.
fn compile(source: &str, device: Device, scratch: &Path) -> Result<(Vec<u8>, String)> {
    let gpu = device.name;
    let bitcode = scratch.join("kernels.bc");
    let clang = format!(
        "clang-22 -target r600 -mcpu={gpu} -nogpulib -O2 -c -emit-llvm fixtures/kernels/{source}.cl -o"
    );
    run(&clang, &[&bitcode])?;
    // clang also emits each kernel's body as a function, which TeraScale cannot call.
    run("llvm-extract-22 --delete --rfunc=__clang_ocl_kern_imp_ -o", &[&bitcode, &bitcode])?;
    let llc = |options: &str| {
        run(&format!("llc-22 -mtriple=r600 -mcpu={gpu} {options} -o -"), &[&bitcode])
    };
    Ok((llc("-filetype=obj")?, String::from_utf8(llc("-show-mc-encoding")?)?))
}

fn kernels(object: &[u8]) -> Result<Vec<Kernel>> {
    let elf = Elf::parse(object)?;
    let section = |name: &str| {
        let header =
            elf.section_headers.iter().find(|s| elf.shdr_strtab.get_at(s.sh_name) == Some(name));
        header
            .and_then(|header| object.get(header.file_range()?))
            .with_context(|| format!("no {name}"))
    };
    let mut functions: Vec<_> = elf.syms.iter().filter(|symbol| symbol.is_function()).collect();
    functions.sort_by_key(|symbol| symbol.st_value);
    // Three pairs of register and value for each: SQ_PGM_RESOURCES_LS, DB_SHADER_CONTROL, SQ_LDS_ALLOC.
    let settings = section(".AMDGPU.config")?.as_chunks::<4>().0.chunks(6);
    let kernel = |(symbol, settings): (&goblin::elf::Sym, &[[u8; 4]])| {
        let resources = u32::from_le_bytes(settings[1]);
        let lds_words = u32::from_le_bytes(settings[5]);
        let code = &section(".text")?[symbol.st_value as usize..][..symbol.st_size as usize];
        let program_info = vec![
            (KEY_GPRS, resources & 0xff),
            (KEY_LDS, 4 * lds_words),
            (KEY_STACK, resources >> 8 & 0xff),
        ];
        Ok(Kernel { program_info, ..Kernel::new(&elf.strtab[symbol.st_name], code) })
    };
    functions.iter().zip(settings).map(kernel).collect()
}

/// Turns the words that the listing calls BFI_INT into BYTE_ALIGN_INT, which LLVM never emits.
fn with_placeholders(kernel: &Kernel, listing: &str) -> Result<Kernel> {
    let label = format!("{}:", String::from_utf8_lossy(&kernel.name));
    let lines = listing.lines().skip_while(|line| !line.starts_with(&label));
    let mut result = Kernel { code: Vec::new(), ..kernel.clone() };
    let mut listed = Vec::<u8>::new();
    for (text, mut bytes) in
        lines.take_while(|line| !line.starts_with(".Lfunc_end")).filter_map(encoded)
    {
        listed.extend(&bytes);
        if text.starts_with("BFI_INT ") {
            let word = u64::from_le_bytes(bytes[..].try_into()?);
            bytes = (word & !OP3_MASK | BYTE_ALIGN_INT << 45).to_le_bytes().into();
        }
        result.code.extend(bytes);
    }
    ensure!(listed == kernel.code, "llc's listing and object differ in {label}");
    Ok(result)
}

fn encoded(line: &str) -> Option<(&str, Vec<u8>)> {
    let (text, list) = line.split_once("; encoding: [0x")?;
    let bytes = list.trim_end_matches(']').split(",0x").map(|hex| u8::from_str_radix(hex, 16).ok());
    Some((text.trim(), bytes.collect::<Option<_>>()?))
}

/// One line for each word: its bytes in hexadecimal, and LLVM's text.
fn condensed(listing: &str) -> String {
    let line = |(text, bytes): (&str, Vec<u8>)| {
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{hex} {}\n", text.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    listing.lines().filter_map(encoded).map(line).collect()
}
