//! What the functions that are traced from now on are for.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static PLUGIN_HAS_TPU_RULES: AtomicBool = AtomicBool::new(false);
static IS_DRY_RUN: AtomicBool = AtomicBool::new(false);

pub fn set_plugin_has_tpu_rules(has_them: bool) {
    PLUGIN_HAS_TPU_RULES.store(has_them, Relaxed);
}

pub fn set_dry_run(is_on: bool) {
    IS_DRY_RUN.store(is_on, Relaxed);
}

/// Whether they are to be costed, and never compiled.
#[inline(always)]
pub fn is_dry_run() -> bool {
    IS_DRY_RUN.load(Relaxed)
}

/// Whether their compiler refuses what a TPU's does. A dry run is for a TPU, whatever its plugin.
pub fn has_tpu_rules() -> bool {
    PLUGIN_HAS_TPU_RULES.load(Relaxed) || is_dry_run()
}
