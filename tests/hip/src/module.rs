//! Loads the device's code from an image. Modules and kernels live until the process ends.

use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::metadata::{self, Signature};
use crate::settings::SETTINGS;
use crate::status::{Status, stop};

/// What a `hipModule_t` points to.
pub struct Module {
    kernels: HashMap<String, Kernel>,
}

/// What a `hipFunction_t` points to.
pub struct Kernel {
    pub name: String,
    pub object: PathBuf,
    pub signature: Signature,
}

impl Module {
    /// Returns `None` if the image has no code for the device.
    pub fn load(image: &[u8]) -> Option<&'static Self> {
        let object = choose_object(image)?;
        let mut kernels = HashMap::new();
        for (name, signature) in metadata::signatures(&std::fs::read(&object).unwrap()) {
            kernels.insert(name.clone(), Kernel { name, object: object.clone(), signature });
        }
        Some(Box::leak(Box::new(Self { kernels })))
    }

    pub fn kernel(&self, name: &CStr) -> Option<&Kernel> {
        self.kernels.get(name.to_str().ok()?)
    }
}

/// Saves the object for the GPU itself, or else the one for its generic target.
fn choose_object(image: &[u8]) -> Option<PathBuf> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let number = COUNT.fetch_add(1, Ordering::Relaxed);
    let file = SETTINGS.folder.join(format!("image-{number}"));
    let output = SETTINGS.folder.join(format!("module-{number}"));
    std::fs::write(&file, image).unwrap();

    let mut object = extract(&file, &SETTINGS.gpu, &output);
    if object.is_none()
        && let Some(generic) = generic_target(&SETTINGS.gpu)
    {
        object = extract(&file, &generic, &output);
    }
    std::fs::remove_file(file).unwrap();
    object
}

fn extract(file: &Path, target: &str, output: &Path) -> Option<PathBuf> {
    let mut command = Command::new(&SETTINGS.command);
    command.arg("extract").arg(file).args(["--target", target, "--output"]).arg(output);
    let ran = command.output().unwrap_or_else(|error| stop(&format!("{command:?}: {error}")));
    match ran.status.code() {
        Some(0) => Some(std::fs::read_dir(output).unwrap().next()?.unwrap().path()),
        Some(1) => None,
        _ => stop(&format!("{}from {command:?}", String::from_utf8_lossy(&ran.stderr))),
    }
}

/// The generic target whose code the GPU runs too, with the GPU's features if it takes them.
fn generic_target(gpu: &str) -> Option<String> {
    let name = gpu.split(':').next()?;
    let xnack = gpu.find(":xnack").map_or("", |start| &gpu[start..]);
    let (family, features) = match name {
        "gfx900" | "gfx902" | "gfx904" | "gfx906" | "gfx909" | "gfx90c" => ("gfx9", xnack),
        "gfx942" | "gfx950" => ("gfx9-4", &gpu[name.len()..]),
        _ if name.starts_with("gfx101") => ("gfx10-1", xnack),
        _ if name.starts_with("gfx103") => ("gfx10-3", ""),
        _ if name.starts_with("gfx11") => ("gfx11", ""),
        _ if name.starts_with("gfx120") => ("gfx12", ""),
        _ => return None,
    };
    Some(format!("{family}-generic{features}"))
}

/// Tensile offers each variant of a file in turn, so an image for another GPU is no fault.
#[unsafe(export_name = "hipModuleLoadData")]
unsafe extern "C" fn load_data(handle: &mut MaybeUninit<&Module>, image: *const u8) -> Status {
    // SAFETY: the caller passes a whole image, which is not used after this call.
    load_image(handle, unsafe { crate::image::bytes_at(image) })
}

#[unsafe(export_name = "hipModuleLoad")]
unsafe extern "C" fn load_file(handle: &mut MaybeUninit<&Module>, path: *const c_char) -> Status {
    // SAFETY: the caller passes a C string.
    let path = unsafe { CStr::from_ptr(path) };
    match std::fs::read(&*path.to_string_lossy()) {
        Ok(image) => load_image(handle, &image),
        Err(_) => Status::FILE_NOT_FOUND.remembered(),
    }
}

fn load_image(handle: &mut MaybeUninit<&Module>, image: &[u8]) -> Status {
    let Some(module) = Module::load(image) else {
        return Status::NO_BINARY_FOR_GPU.remembered();
    };
    handle.write(module);
    Status::SUCCESS
}

/// Tensile asks each of its modules in turn, so a missing kernel is no fault.
#[unsafe(export_name = "hipModuleGetFunction")]
unsafe extern "C" fn find_kernel(
    handle: &mut MaybeUninit<&Kernel>,
    module: &'static Module,
    name: *const c_char,
) -> Status {
    // SAFETY: the caller passes a C string.
    let name = unsafe { CStr::from_ptr(name) };
    let Some(kernel) = module.kernel(name) else {
        return Status::NOT_FOUND.remembered();
    };
    handle.write(kernel);
    Status::SUCCESS
}
