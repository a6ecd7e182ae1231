//! What the environment asks for.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::status::stop;

pub struct Settings {
    pub command: PathBuf,
    pub gpu: String,
    pub reported_gpu: String,
    pub folder: PathBuf,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    command: variable("TEST_HIP_COMMAND").into(),
    gpu: variable("TEST_HIP_GPU"),
    reported_gpu: variable("TEST_HIP_REPORTED_GPU"),
    folder: variable("TEST_HIP_FOLDER").into(),
});

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| stop(&format!("{name} is not set")))
}
