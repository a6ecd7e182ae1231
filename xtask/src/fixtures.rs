//! Compiles our kernels for TeraScale, and wraps them as Catalyst would.

use std::path::Path;

use amdpatch_testkit::catalyst::{self, Device, KEY_GPRS, KEY_LDS, KEY_STACK, Kernel, Layout};
use amdpatch_testkit::terascale::{BYTE_ALIGN_INT, OP3_MASK};
use anyhow::{Context, Result, bail, ensure};
use goblin::elf::Elf;

use crate::tools::{hexadecimal, run, save};

pub fn generate() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    for device in [catalyst::CYPRESS, catalyst::CAYMAN] {
        let sha256 = compile("sha256", device, scratch.path())?;
        save_programs(&sha256, device, &Layout { elf64: false, ..Layout::default() })?;

        let variety = compile("variety", device, scratch.path())?;
        save_programs(&variety, device, &Layout { elf64: true, ..Layout::default() })?;
        save(format!("{}.llc.txt", variety.stem), condensed(&variety.listing))?;
    }
    Ok(())
}

/// What LLVM makes of one source for one GPU.
struct Compiled {
    /// The path of its fixtures, without their extensions.
    stem: String,
    object: Vec<u8>,
    /// The assembly, with the encoding of each word.
    listing: String,
}

fn compile(source: &str, device: Device, scratch: &Path) -> Result<Compiled> {
    let gpu = device.name;
    let bitcode = scratch.join("kernels.bc");
    let clang = format!("clang-22 -target r600 -mcpu={gpu} -nogpulib -O2 -c -emit-llvm");
    run(&format!("{clang} fixtures/kernels/{source}.cl -o"), &[&bitcode])?;
    // clang also emits each kernel's body as a function, which TeraScale cannot call.
    run("llvm-extract-22 --delete --rfunc=__clang_ocl_kern_imp_ -o", &[&bitcode, &bitcode])?;

    let llc = format!("llc-22 -mtriple=r600 -mcpu={gpu} -o -");
    let object = run(&format!("{llc} -filetype=obj"), &[&bitcode])?;
    let listing = run(&format!("{llc} -show-mc-encoding"), &[&bitcode])?;
    let stem = format!("fixtures/catalyst/{source}-{gpu}");
    Ok(Compiled { stem, object, listing: String::from_utf8(listing)? })
}

/// Saves the program as it was compiled, and again with a placeholder for each BFI_INT.
fn save_programs(compiled: &Compiled, device: Device, layout: &Layout) -> Result<()> {
    let Compiled { stem, object, listing } = compiled;
    let kernels = kernels(object)?;
    save(format!("{stem}.bin"), catalyst::program(device, &kernels, layout))?;

    let mut unpatched = Vec::new();
    for kernel in &kernels {
        unpatched.push(with_placeholders(kernel, listing)?);
    }
    save(format!("{stem}.unpatched.bin"), catalyst::program(device, &unpatched, layout))
}

fn kernels(object: &[u8]) -> Result<Vec<Kernel>> {
    let elf = Elf::parse(object)?;
    let text = section(&elf, object, ".text")?;
    let (configs, _) = section(&elf, object, ".AMDGPU.config")?.as_chunks();
    let mut functions: Vec<_> = elf.syms.iter().filter(|symbol| symbol.is_function()).collect();
    functions.sort_by_key(|symbol| symbol.st_value);

    let mut kernels = Vec::new();
    for (symbol, config) in functions.iter().zip(configs) {
        let code = &text[symbol.st_value as usize..][..symbol.st_size as usize];
        let mut kernel = Kernel::new(&elf.strtab[symbol.st_name], code);
        let config = Config::parse(config);
        kernel.program_info = vec![
            (KEY_GPRS, config.gprs),
            (KEY_LDS, config.lds_bytes),
            (KEY_STACK, config.stack_entries),
        ];
        kernels.push(kernel);
    }
    Ok(kernels)
}

fn section<'a>(elf: &Elf<'_>, object: &'a [u8], name: &str) -> Result<&'a [u8]> {
    for header in &elf.section_headers {
        if elf.shdr_strtab.get_at(header.sh_name) == Some(name)
            && let Some(range) = header.file_range()
        {
            return object.get(range).with_context(|| format!("{name} is cut short"));
        }
    }
    bail!("no {name}")
}

/// What `.AMDGPU.config` says of one kernel.
struct Config {
    gprs: u32,
    stack_entries: u32,
    lds_bytes: u32,
}

impl Config {
    /// The record is three pairs of 32-bit words. Each pair is a register's address and its value.
    fn parse(record: &[u8; 24]) -> Self {
        let (words, _) = record.as_chunks::<4>();
        let [_, sq_pgm_resources_ls, _, _db_shader_control, _, sq_lds_alloc] =
            std::array::from_fn(|index| words[index]);
        let [gprs, stack_entries, ..] = sq_pgm_resources_ls;
        let lds_words = u32::from_le_bytes(sq_lds_alloc);
        Self { gprs: gprs.into(), stack_entries: stack_entries.into(), lds_bytes: 4 * lds_words }
    }
}

/// Turns the words that the listing calls BFI_INT into BYTE_ALIGN_INT, which LLVM never emits.
fn with_placeholders(kernel: &Kernel, listing: &str) -> Result<Kernel> {
    let name = String::from_utf8_lossy(&kernel.name);
    let mut listed = Vec::new();
    let mut code = Vec::new();
    for word in words_of_kernel(listing, &name) {
        listed.extend_from_slice(&word.bytes);
        if word.text.starts_with("BFI_INT ") {
            let bits = u64::from_le_bytes(word.bytes[..].try_into()?);
            let placeholder = (bits & !OP3_MASK) | (BYTE_ALIGN_INT << OP3_MASK.trailing_zeros());
            code.extend(placeholder.to_le_bytes());
        } else {
            code.extend(word.bytes);
        }
    }
    ensure!(listed == kernel.code, "llc's listing and object differ in {name}");
    Ok(Kernel { code, ..kernel.clone() })
}

/// A line of the listing that has an encoding.
struct ListedWord<'a> {
    text: &'a str,
    bytes: Vec<u8>,
}

impl<'a> ListedWord<'a> {
    /// Reads a line such as `CF_END ; encoding: [0x00,0x20]`.
    fn parse(line: &'a str) -> Option<Self> {
        let (text, list) = line.split_once("; encoding: [0x")?;
        let mut bytes = Vec::new();
        for digits in list.trim_end_matches(']').split(",0x") {
            bytes.push(u8::from_str_radix(digits, 16).ok()?);
        }
        Some(Self { text: text.trim(), bytes })
    }
}

fn words_of_kernel<'a>(listing: &'a str, name: &str) -> Vec<ListedWord<'a>> {
    let label = format!("{name}:");
    let from_label = listing.lines().skip_while(|line| !line.starts_with(&label));
    let body = from_label.take_while(|line| !line.starts_with(".Lfunc_end"));
    body.filter_map(ListedWord::parse).collect()
}

/// One line for each word: its bytes in hexadecimal, and LLVM's text.
fn condensed(listing: &str) -> String {
    let mut lines = String::new();
    for word in listing.lines().filter_map(ListedWord::parse) {
        let pieces: Vec<&str> = word.text.split_whitespace().collect();
        lines += &format!("{} {}\n", hexadecimal(&word.bytes), pieces.join(" "));
    }
    lines
}
