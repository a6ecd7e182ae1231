//! Moving one file of an install: its code or its index, and its name.

use std::path::{Path, PathBuf};

use super::outcome::Outcome;
use super::report::{FileMove, refusal};
use crate::error::Result;
use crate::install::changes::{Changes, Contents, NewFile};
use crate::install::files::{Files, Stage};
use crate::install::library::{Member, SetKind};
use crate::install::paths::shown;
use crate::install::tensile::{self, Renaming};
use crate::install::{gpu_name, sources};
use crate::port::Port;
use crate::program::Program;
use crate::target::Gpu;

pub(super) struct Mover<'a, T> {
    pub files: &'a Files,
    pub port: Port,
    /// `None` for `check`.
    pub stage: Option<Stage<'a, T>>,
}

impl<T> Mover<'_, T> {
    pub fn gpu(&self) -> Gpu {
        self.port.destination().gpu()
    }

    pub fn move_code(&self, member: &Member, kind: &SetKind, port: Port) -> Result<Outcome<T>> {
        self.files
            .with_program(&member.name, |program| self.move_program(member, kind, port, program))
    }

    fn move_program(
        &self,
        member: &Member,
        kind: &SetKind,
        port: Port,
        program: &Program<'_>,
    ) -> Result<Outcome<T>> {
        // A file that gets a new name leaves its source where that is, so it need not hold both.
        let is_renamed = !port.keeps_label() && self.new_name(member, kind).is_some();
        let port = port.keep_source(port.keeps_source() && !is_renamed);
        let (assessment, output) = if self.stage.is_some() {
            let (assessment, output) = port.attempt(program)?;
            (assessment, Some(output))
        } else {
            (port.check(program)?, None)
        };
        let mut file = FileMove {
            name: member.name.clone(),
            new_name: None,
            assessment,
            refusal: None,
            breaks_signature: false,
        };
        // Under a kept label, the library goes on looking for the source's names.
        if is_renamed && file.assessment.override_version.is_none() {
            file.new_name = self.free_name(member, kind)?;
        }

        let Some(output) = output else { return Ok(Outcome::of(file)) };
        if let Err(error) = port.permit(&file.assessment, &output) {
            if !error.kind().is_refusal() {
                return Err(error);
            }
            return Ok(Outcome::of(FileMove { refusal: Some(error), ..file }));
        }
        let is_changed = !output.is_unchanged();
        file.breaks_signature = is_changed && program.is_signed();
        let new_name = file.new_name.as_deref();
        let changes = self.put(member, new_name, Contents::Code(&output), is_changed)?;
        Ok(Outcome { changes, ..Outcome::of(file) })
    }

    /// hipBLASLt has code for a few rare calls in a file that all GPUs share. If that has nothing of the GPU's
    /// generation, those calls fail on the source too.
    pub fn move_shared_code(&self, member: &Member) -> Result<Outcome<T>> {
        self.files.with_program(&member.name, |program| {
            let targets = sources::code_of(program)?.targets;
            if targets.iter().any(|target| target.gpu().family() == self.gpu().family()) {
                return self.move_program(member, &SetKind::Unknown, self.port, program);
            }
            let caveat = format!(
                "{} has code only for {}, so calls that need it fail on {}",
                shown(member.name.file_name().unwrap_or_default().as_ref()),
                sources::describe(&targets.into_iter().collect()),
                self.gpu()
            );
            let changes = Changes { used: vec![member.name.clone()], ..Changes::default() };
            Ok(Outcome { caveats: vec![caveat], changes, ..Outcome::default() })
        })
    }

    /// `from` is the GPU that the indexes name, if they must change.
    pub fn move_index(&self, member: &Member, from: Option<&str>) -> Result<Outcome<T>> {
        let old = self.files.read(&member.name)?;
        let mut new = None;
        let mut new_name = None;
        if let Some(from) = from {
            let renaming = Renaming {
                from,
                to: self.gpu(),
                is_shared: member.named_for.is_none(),
                keeps_source: self.port.keeps_source(),
            };
            new = tensile::rename_in(&member.name, &old, renaming)?;
            new_name = self.free_name(member, &SetKind::Tensile)?;
        } else {
            tensile::validate(&member.name, &old)?;
        }
        let contents = Contents::Bytes(new.as_deref().unwrap_or(&old));
        let changes = self.put(member, new_name.as_deref(), contents, new.is_some())?;
        Ok(Outcome { changes, changes_index: new.is_some(), ..Outcome::default() })
    }

    /// Where the file is looked for on the new GPU, if that is elsewhere.
    fn new_name(&self, member: &Member, kind: &SetKind) -> Option<PathBuf> {
        if member.named_for.as_ref()?.gpu == Some(self.gpu()) {
            return None;
        }
        let new = match kind {
            SetKind::Tensile => tensile::new_name(&member.name, self.gpu()),
            SetKind::Kpack => gpu_name::with_gpu(&member.name, self.gpu()),
            _ => return None,
        };
        if new == member.name { None } else { Some(new) }
    }

    /// The same, but it fails if something else has that name.
    fn free_name(&self, member: &Member, kind: &SetKind) -> Result<Option<PathBuf>> {
        match self.new_name(member, kind) {
            Some(new) if self.files.has(&new) => {
                Err(refusal(format!("its new name is taken by `{}`; move that away", shown(&new))))
            }
            new => Ok(new),
        }
    }

    /// The changes that give `member` these contents, and this name.
    fn put(
        &self,
        member: &Member,
        new_name: Option<&Path>,
        contents: Contents<'_>,
        is_changed: bool,
    ) -> Result<Changes<T>> {
        let mut changes = Changes::default();
        let Some(stage) = self.stage else { return Ok(changes) };
        let source = &member.name;
        if new_name.is_none() && !is_changed {
            changes.used.push(source.clone());
            return Ok(changes);
        }
        let file = NewFile { name: new_name.unwrap_or(source), source, contents };
        changes.written.push(self.files.stage(file, stage)?);
        if new_name.is_some() && !self.port.keeps_source() {
            changes.removed.push(source.clone());
        }
        Ok(changes)
    }
}
