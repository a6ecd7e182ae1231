//! Putting rules together, one call at a time.

use std::ffi::c_char;

use amdpatch::{Count, Rule, Selection};

use crate::argument::{self, required};
use crate::error::{Error, Result, guard};
use crate::flags::{AMDPATCH_ALLOW_HAZARDS, AMDPATCH_ALLOW_PARTIAL, AMDPATCH_KEEP_SIZE, Flags};

/// Rules to apply together, each to the code as it was before any of them. A setting holds for all the
/// rules, including those that are added after it.
#[derive(Debug, Default)]
pub struct Rules {
    list: Vec<Rule>,
    selection: Selection,
    expected: Option<Count>,
    flags: Flags,
}

impl Rules {
    pub(crate) fn assemble(&self) -> amdpatch::Rules {
        let rules = amdpatch::Rules::from_iter(self.list.clone())
            .select(self.selection.clone())
            .keep_size(self.flags.has(AMDPATCH_KEEP_SIZE))
            .allow_partial(self.flags.has(AMDPATCH_ALLOW_PARTIAL))
            .allow_hazards(self.flags.has(AMDPATCH_ALLOW_HAZARDS));
        match self.expected {
            Some(count) => rules.expect(count),
            None => rules,
        }
    }
}

/// Makes an empty set of rules. It never returns NULL.
#[unsafe(no_mangle)]
pub extern "C" fn amdpatch_rules_new() -> *mut Rules {
    Box::into_raw(Box::default())
}

/// Adds a built-in rule: "bfi-int" or "bfi-gcn".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_rules_add_builtin(
    rules: Option<&mut Rules>,
    name: *const c_char,
) -> *mut Error {
    change(rules, |rules| {
        // SAFETY: it is null or a string.
        let name = unsafe { argument::string("name", name) }?;
        rules.list.push(Rule::builtin(name)?);
        Ok(())
    })
}

/// Adds a rule that is written "PATTERN => REPLACEMENT". docs/rules.md has the syntax.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_rules_add(
    rules: Option<&mut Rules>,
    rule: *const c_char,
) -> *mut Error {
    change(rules, |rules| {
        // SAFETY: it is null or a string.
        let rule = unsafe { argument::string("rule", rule) }?;
        rules.list.push(rule.parse()?);
        Ok(())
    })
}

/// Adds all the rules of a rule file. `toml` is the file's text, and not its path.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_rules_add_toml(
    rules: Option<&mut Rules>,
    toml: *const c_char,
) -> *mut Error {
    change(rules, |rules| {
        // SAFETY: it is null or a string.
        let toml = unsafe { argument::string("toml", toml) }?;
        rules.list.extend(amdpatch::Rules::from_toml(toml)?);
        Ok(())
    })
}

/// Sets how many sites each rule must have: "236", "64..128", "0..", or the default "1..".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_rules_expect(
    rules: Option<&mut Rules>,
    count: *const c_char,
) -> *mut Error {
    change(rules, |rules| {
        // SAFETY: it is null or a string.
        let count = unsafe { argument::string("count", count) }?;
        rules.expected = Some(count.parse()?);
        Ok(())
    })
}

/// Keeps the rules to the kernels whose whole name matches `glob`, in which `*` is any run of bytes and
/// `?` is any one. Each call adds to the selected kernels. A C++ kernel has its mangled name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_rules_select_kernel(
    rules: Option<&mut Rules>,
    glob: *const c_char,
) -> *mut Error {
    change(rules, |rules| {
        // SAFETY: it is null or a string.
        let glob = unsafe { argument::string("glob", glob) }?;
        rules.selection = rules.selection.clone().kernel(glob);
        Ok(())
    })
}

/// Keeps the rules to a target such as "gfx1030", or a family such as "evergreen". Each call adds to the
/// selected targets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_rules_select_target(
    rules: Option<&mut Rules>,
    target: *const c_char,
) -> *mut Error {
    change(rules, |rules| {
        // SAFETY: it is null or a string.
        let target = unsafe { argument::string("target", target) }?;
        rules.selection = rules.selection.clone().target(target.parse()?);
        Ok(())
    })
}

/// Sets the flags to any of AMDPATCH_KEEP_SIZE, AMDPATCH_ALLOW_PARTIAL and AMDPATCH_ALLOW_HAZARDS.
#[unsafe(no_mangle)]
pub extern "C" fn amdpatch_rules_set_flags(rules: Option<&mut Rules>, flags: u32) -> *mut Error {
    change(rules, |rules| {
        rules.flags = Flags::for_rules(flags)?;
        Ok(())
    })
}

/// Frees rules. No result points into them, so they can be freed as soon as they have been used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdpatch_rules_free(rules: *mut Rules) {
    if !rules.is_null() {
        // SAFETY: `amdpatch_rules_new` made the pointer from a box.
        drop(unsafe { Box::from_raw(rules) });
    }
}

fn change(rules: Option<&mut Rules>, body: impl FnOnce(&mut Rules) -> Result<()>) -> *mut Error {
    guard(|| body(required("rules", rules)?))
}
