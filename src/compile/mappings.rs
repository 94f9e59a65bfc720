//! Watching the process's memory mappings, of which Linux allows about 65,000.
//!
//! A plugin that compiles for the host takes three for each kernel of a loaded program, and aborts when it gets no
//! more. A program may have one kernel or thousands, so a bound on the number of programs cannot prevent that.
//! They are watched under every plugin: one that has no manifest, or that wraps another, may compile for the host too.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A guess at the mappings that one line of a program takes: a kernel, at worst.
const PER_LINE: usize = 3;
/// A guess at the serialized bytes that come with each mapping: a kernel has over a thousand.
const BYTES_EACH: usize = 320;

pub(super) struct Mappings {
    limit: usize,
    /// The guess at the mappings taken since they were last counted, which is too slow to do for each program.
    unseen: AtomicUsize,
}

impl Mappings {
    pub fn new(limit: usize) -> Mappings {
        Mappings { limit, unseen: AtomicUsize::new(0) }
    }

    pub fn of_this_process() -> Option<Mappings> {
        fs::read_to_string("/proc/sys/vm/max_map_count").ok()?.trim().parse().ok().map(Mappings::new)
    }

    /// Whether programs should be unloaded before this one is loaded.
    pub fn are_short_for(&self, text: &str) -> bool {
        let guess = PER_LINE * text.lines().count();
        if self.unseen.fetch_add(guess, Relaxed) + guess < self.limit / 16 {
            return false;
        }
        self.unseen.store(0, Relaxed);
        in_use() > self.limit / 3 * 2
    }

    /// Whether executables of so many serialized bytes in all may be loaded before they are needed.
    pub fn can_spare(&self, bytes: usize) -> bool {
        let guess = bytes.div_ceil(BYTES_EACH);
        // An eighth is within what unloading keeps free, and needs no count.
        guess < self.limit / 8 || in_use() + guess < self.limit / 3 * 2
    }
}

fn in_use() -> usize {
    fs::read("/proc/self/maps").map_or(0, |maps| maps.iter().filter(|&&byte| byte == b'\n').count())
}
