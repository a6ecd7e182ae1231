//! Hands a launch to `amdpatch run`, and logs what it reports.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::device::LDS_BYTES;
use crate::memory;
use crate::module::Kernel;
use crate::settings::SETTINGS;
use crate::status::stop;

/// Held during a launch, in case the host has several threads.
static DEVICE: Mutex<()> = Mutex::new(());

pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    /// In work-items.
    pub grid: [u32; 3],
    pub group: [u32; 3],
    /// The bytes that are added to the kernel's own.
    pub lds: usize,
    pub arguments: Vec<u8>,
}

impl Launch<'_> {
    pub fn run(&self) {
        let _busy = DEVICE.lock().unwrap();
        self.check_limits();
        let kernarg = SETTINGS.folder.join("kernarg");
        std::fs::write(&kernarg, &self.arguments).unwrap();

        let mut command = self.command(&kernarg);
        let ran = command.output().unwrap_or_else(|error| stop(&format!("{command:?}: {error}")));
        if !ran.status.success() {
            stop(&format!("{} from {command:?}", ran.status));
        }
        match serde_json::from_slice(&ran.stdout) {
            Ok(report) => self.log(&report),
            Err(error) => stop(&format!("no JSON ({error}) from {command:?}")),
        }
    }

    /// Refuses what the real runtime refuses.
    fn check_limits(&self) {
        let Kernel { name, signature, .. } = self.kernel;
        let work_items = self.group.iter().product::<u32>() as usize;
        let limit = signature.max_flat_workgroup_size;
        if work_items > limit {
            stop(&format!("a group of {work_items} exceeds the limit of {limit} in {name}"));
        }
        let lds = self.lds + signature.group_segment_fixed_size;
        if lds > LDS_BYTES {
            stop(&format!("{lds} bytes of LDS are too many for {name}"));
        }
    }

    fn command(&self, kernarg: &Path) -> Command {
        let mut command = Command::new(&SETTINGS.command);
        command.arg("run").arg(&self.kernel.object).args(["--kernel", &self.kernel.name]);
        command.args(["--grid", &with_commas(self.grid), "--group", &with_commas(self.group)]);
        command.args(["--lds", &self.lds.to_string()]).arg("--kernarg").arg(kernarg);
        for allocation in memory::allocations() {
            let mapping = format!("{:#x}={}", allocation.address, allocation.path().display());
            command.args(["--memory", &mapping]);
        }
        command.arg("--json").stderr(Stdio::inherit());
        command
    }

    fn log(&self, report: &Value) {
        let entry = json!({
            "kernel": self.kernel.name,
            "instructions": report["instructions"],
            "operations": report["operations"],
        });
        let path = SETTINGS.folder.join("launches.jsonl");
        let mut log = File::options().create(true).append(true).open(path).unwrap();
        log.write_all(format!("{entry}\n").as_bytes()).unwrap();
    }
}

fn with_commas([x, y, z]: [u32; 3]) -> String {
    format!("{x},{y},{z}")
}
