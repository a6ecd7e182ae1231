//! Choosing the kernels of a file, to print them or to replace them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::build::OtherBuild;
use super::draft::{Draft, refusal_of};
use super::inventory::Inventory;
use super::print::{AssemblyPrinter, heading};
use super::report::Replaced;
use super::source::Source;
use super::stages::Job;
use super::text::{Outline, draft_of};
use crate::container::{Change, Edits, Fit};
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::port::{check_target, object_at};
use crate::program::{Kernel, Object, Program, Rewritten};
use crate::selection::Selection;
use crate::target::Target;
use crate::text::{Text, counted};

/// Prints kernels as assembly, and replaces them with assembly or with the kernels of another build.
///
/// ```
/// use amdpatch::{Error, Program, Selection, Workbench};
///
/// # let bytes = std::fs::read("fixtures/hsa/saxpy-gfx1030.co")?;
/// let program = Program::parse(&bytes)?;
/// let workbench = Workbench::new(Selection::all().kernel("saxpy"));
/// let mut text = String::new();
/// workbench.print(&program, |part| Ok::<_, Error>(text += part))?;
///
/// let (_, output) = workbench.replace_with_assembly(&program, "saxpy.s", &text)?;
/// assert!(output.is_unchanged());
/// let longer = text.replace("\ts_endpgm", "\ts_nop 0\n\ts_endpgm");
/// let (replaced, _) = workbench.replace_with_assembly(&program, "saxpy.s", &longer)?;
/// assert_eq!(replaced.kernels[0].new_size, replaced.kernels[0].old_size + 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Workbench {
    selection: Selection,
    object: Option<usize>,
    allows_hazards: bool,
}

/// An object that has some of the chosen functions.
struct Chosen<'a> {
    /// Its place in the file.
    index: usize,
    object: Object<'a>,
}

/// The edits to each object, by its part and where it starts.
type EditsByPlace = BTreeMap<(usize, usize), Edits>;

impl Workbench {
    /// It works on the selected kernels and helpers.
    pub fn new(selection: Selection) -> Self {
        Self { selection, object: None, allows_hazards: false }
    }

    /// Only on those of the object at `index`, counting from 0 in file order.
    #[must_use]
    pub fn object(self, index: usize) -> Self {
        Self { object: Some(index), ..self }
    }

    /// Writes assembly as it is given, without the waits that it needs.
    #[must_use]
    pub fn allow_hazards(self) -> Self {
        Self { allows_hazards: true, ..self }
    }

    /// Calls `write` with each part of one text that llvm-mc assembles. So the functions must be for one
    /// target, and have different names.
    pub fn print<E: From<Error>>(
        &self,
        program: &Program<'_>,
        mut write: impl FnMut(&str) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut printer = AssemblyPrinter::default();
        for (position, index) in self.objects_to_print(program)?.into_iter().enumerate() {
            let object = index.open(program)?;
            let inventory = Inventory::of(&object)?;
            for (count, kernel) in object.select(&self.selection)?.enumerate() {
                if position == 0 && count == 0 {
                    write(&heading(kernel)?)?;
                }
                write(&printer.function(kernel, &inventory)?)?;
            }
        }
        Ok(())
    }

    /// Puts the functions of `text` in the place of the selected ones, which must all be in one object.
    /// Errors call the text `name`, and point at its lines.
    pub fn replace_with_assembly<'a>(
        &self,
        program: &Program<'a>,
        name: &str,
        text: &str,
    ) -> Result<(Replaced, Rewritten<'a>)> {
        let source = Source::new(name, text);
        let outline = Outline::read(&source)?;
        let Chosen { index, object } = self.object_for(program, &outline)?;
        let inventory = Inventory::of(&object)?;
        let kernels: Vec<Kernel<'_>> = object.select(&self.selection)?.collect();
        if outline.is_bare() && kernels.len() > 1 {
            let message = format!(
                "{} is the code of one function, but there are {} {}; name one",
                source.name,
                kernels.len(),
                self.selection
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let mut drafts = Vec::new();
        for kernel in kernels {
            drafts.push(draft_of(&outline, kernel, &inventory)?);
        }

        let mut report = Replaced::default();
        let unused = outline.names().count().saturating_sub(drafts.len());
        if unused > 0 {
            let others = counted(unused, "other function");
            report
                .warnings
                .push(format!("{} also has {others}, which stayed as before", source.name));
        }
        let edits = self.run(&inventory, index, drafts, &mut report)?;
        let by_place = EditsByPlace::from([((object.part, object.span.range.start), edits)]);
        Ok((report, rewrite(program, by_place)?))
    }

    /// Takes each selected kernel from `other`, another build of the same source, with its descriptor, its
    /// metadata and the helpers that it calls. Objects for a target that `other` lacks stay as they are.
    pub fn replace_with_build<'a>(
        &self,
        program: &Program<'a>,
        other: &Program<'_>,
    ) -> Result<(Replaced, Rewritten<'a>)> {
        let mut offered = Vec::new();
        let in_any_object = Self { object: None, ..self.clone() };
        let offer = |chosen| {
            offered.push(chosen);
            Ok(())
        };
        in_any_object
            .for_each_chosen(other, offer)
            .map_err(|error| error.within("the other build"))?;

        let mut report = Replaced::default();
        let mut by_place = EditsByPlace::new();
        let mut first_mismatch = None;
        self.for_each_chosen(program, |Chosen { index, object }| {
            let suited: Vec<&Chosen<'_>> =
                offered.iter().filter(|own| check_target(&object, &own.object).is_ok()).collect();
            if suited.is_empty() {
                first_mismatch.get_or_insert_with(|| check_target(&object, &offered[0].object));
                return Ok(());
            }
            let edits = self.take_kernels(&object, index, &suited, &mut report)?;
            by_place.insert((object.part, object.span.range.start), edits);
            Ok(())
        })?;
        if let Some(mismatch) = first_mismatch {
            if by_place.is_empty() {
                mismatch?;
            }
            report
                .warnings
                .push("the objects for targets that the other build lacks stayed as before".into());
        }
        Ok((report, rewrite(program, by_place)?))
    }

    /// `offered` are the other build's objects for the target of `object`.
    fn take_kernels(
        &self,
        object: &Object<'_>,
        index: usize,
        offered: &[&Chosen<'_>],
        report: &mut Replaced,
    ) -> Result<Edits> {
        let mut kernels: Vec<Kernel<'_>> = object.select(&self.selection)?.collect();
        let first = kernels[0];
        kernels.retain(|kernel| !kernel.is_helper());
        if kernels.is_empty() {
            let message = "it is a helper, and its callers count on the registers that it leaves alone; name the kernels that call it, which bring their own";
            return Err(refusal_of(first, message));
        }
        let other = &counterpart(&kernels, index, offered)?.object;
        let by_name: HashMap<Text<'_>, Kernel<'_>> =
            other.kernels()?.map(|own| (own.name(), own)).collect();
        let mut pairs = Vec::new();
        for kernel in kernels {
            let Some(&theirs) = by_name.get(&kernel.name()) else { return Err(lacking(kernel)) };
            pairs.push((kernel, theirs));
        }
        let ours = Inventory::of(object)?;
        let theirs = Inventory::of(other).map_err(|error| error.within("the other build"))?;
        let drafts = OtherBuild { theirs: &theirs, ours: &ours }.drafts(&pairs)?;
        self.run(&ours, index, drafts, report)
    }

    fn run<'a>(
        &'a self,
        inventory: &'a Inventory<'a>,
        index: usize,
        drafts: Vec<Draft<'a>>,
        report: &mut Replaced,
    ) -> Result<Edits> {
        let Self { selection, allows_hazards, .. } = self;
        Job { inventory, index, selection, allows_hazards: *allows_hazards }.run(drafts, report)
    }

    /// Fails if there is none.
    fn for_each_chosen<'a>(
        &self,
        program: &Program<'a>,
        mut visit: impl FnMut(Chosen<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut found_any = false;
        let mut offer = |index: usize, object: Object<'a>| {
            // A library's other objects are still worth working on.
            let is_unknown = object.entry_id().is_some() && object.has_unknown_instructions();
            if is_unknown || object.select(&self.selection)?.next().is_none() {
                return Ok(());
            }
            found_any = true;
            visit(Chosen { index, object })
        };
        if let Some(index) = self.object {
            offer(index, object_at(program, index)?)?;
        } else {
            for (index, object) in program.objects().enumerate() {
                offer(index, object?)?;
            }
        }
        if found_any {
            return Ok(());
        }
        let place = self.object.map(|index| format!(" in object {index}")).unwrap_or_default();
        let message = format!("there are no {}{place}", self.selection);
        Err(Error::new(ErrorKind::NoMatch, message).with_remedy(Remedy::ListObjects))
    }

    fn objects_to_print(&self, program: &Program<'_>) -> Result<Vec<ObjectPlace>> {
        let mut places = Vec::new();
        let mut first = None;
        let mut holders: HashMap<Vec<u8>, usize> = HashMap::new();
        self.for_each_chosen(program, |Chosen { index, object }| {
            let target = object.known_target()?;
            let &mut (first_index, first_target) = first.get_or_insert((index, target));
            if target != first_target {
                return Err(ambiguity(&format!(
                    "one text is for one target, but object {first_index} is for {first_target} and object {index} for {target}"
                )));
            }
            for kernel in object.select(&self.selection)? {
                let holder = *holders.entry(kernel.name().as_bytes().into()).or_insert(index);
                if holder != index {
                    let name = kernel.name();
                    return Err(ambiguity(&format!("objects {holder} and {index} both have a function `{name}`")));
                }
            }
            places.push(ObjectPlace { part: object.part, start: object.span.range.start });
            Ok(())
        })?;
        Ok(places)
    }

    /// The one object that the text is for.
    fn object_for<'a>(&self, program: &Program<'a>, outline: &Outline<'_>) -> Result<Chosen<'a>> {
        let name = &outline.source.name;
        let mut found: Option<Chosen<'a>> = None;
        let mut other_target: Option<Target> = None;
        self.for_each_chosen(program, |chosen| {
            let target = chosen.object.known_target()?;
            if outline.target.is_some_and(|wanted| wanted != target) {
                other_target = Some(target);
                return Ok(());
            }
            if let Some(first) = &found {
                return Err(ambiguity(&format!(
                    "{name} can go into one object, but objects {} and {} both have {}",
                    first.index, chosen.index, self.selection
                )));
            }
            found = Some(chosen);
            Ok(())
        })?;
        found.ok_or_else(|| {
            let [wanted, found] = [outline.target, other_target]
                .map(|target| target.map(|target| target.to_string()).unwrap_or_default());
            let message = format!(
                "{name} says that it is for {wanted}, but the kernel is for {found}; print it from this file, or change the target that it names"
            );
            Error::new(ErrorKind::WrongTarget, message)
        })
    }
}

/// What finds an object again, without keeping its bundle in memory.
struct ObjectPlace {
    part: usize,
    start: usize,
}

impl ObjectPlace {
    fn open<'a>(&self, program: &Program<'a>) -> Result<Object<'a>> {
        let mut objects = program.objects_of(self.part)?;
        let position = objects.iter().position(|object| object.span.range.start == self.start);
        Ok(objects.swap_remove(position.unwrap_or(0)))
    }
}

fn ambiguity(cause: &str) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("{cause}; choose one"))
        .with_remedy(Remedy::ChooseObject)
}

fn lacking(kernel: Kernel<'_>) -> Error {
    refusal_of(kernel, "the other build has no kernel of that name for this target")
}

/// The object of the other build to take `kernels` from: the one that has them, or of several, the one at
/// the same place in its file.
fn counterpart<'o, 'a>(
    kernels: &[Kernel<'_>],
    index: usize,
    offered: &[&'o Chosen<'a>],
) -> Result<&'o Chosen<'a>> {
    let mut holders = Vec::new();
    for &candidate in offered {
        let names: HashSet<Text<'_>> = candidate.object.kernels()?.map(|own| own.name()).collect();
        let count = kernels.iter().filter(|kernel| names.contains(&kernel.name())).count();
        holders.push((count, candidate));
    }
    let most = holders.iter().map(|&(count, _)| count).max().unwrap_or(0);
    holders.retain(|&(count, _)| count == most);
    if holders.len() > 1 && most > 0 {
        holders.retain(|(_, candidate)| candidate.index == index);
    }
    let Some(&(_, found)) = holders.first() else {
        let message = "several objects of the other build have it; take the right one out";
        return Err(refusal_of(kernels[0], message).with_remedy(Remedy::Extract));
    };
    Ok(found)
}

fn rewrite<'a>(program: &Program<'a>, mut by_place: EditsByPlace) -> Result<Rewritten<'a>> {
    by_place.retain(|_, edits| !edits.is_empty());
    let first = by_place.keys().next().map_or(0, |&(part, _)| part);
    let end = by_place.keys().next_back().map_or(0, |&(part, _)| part + 1);
    let (_, output) = program.rewrite_parts(first..end, Fit::Grow, |bundle| {
        let mut changes = Vec::new();
        for object in &bundle.objects {
            let edits = by_place.get(&(object.part, object.span.range.start));
            changes.push(edits.cloned().map(Change::from).unwrap_or_default());
        }
        Ok(((), changes))
    })?;
    Ok(output)
}
