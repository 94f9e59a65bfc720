//! What the plugin tells a test.

use std::fmt::Display;
use std::fs::OpenOptions;
use std::io::Write;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::functions::{Client, Loaded};
use crate::handles::{self, Object};
use crate::{boundary, faults, memory, rehearsal, work};

/// How long the caller's other threads get, at exit, to free what they are done with.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

pub static MISUSE: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn misuse(what: impl Display) {
    log(&what);
    MISUSE.lock().push(what.to_string());
}

/// Tells of a misuse on stderr and in the file `FAULTY_PJRT_LOG`, which outlasts a crash and serves many processes.
pub fn log(what: impl Display) {
    let line = format!("faulty: misuse: {what}\n");
    // Not `eprint!`, whose lock a forked child may find held.
    // SAFETY: the line is that long.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
    if let Some(path) = std::env::var_os("FAULTY_PJRT_LOG") {
        let file = OpenOptions::new().create(true).append(true).open(path);
        file.and_then(|mut file| file.write_all(line.as_bytes())).expect("FAULTY_PJRT_LOG can be written");
    }
}

pub fn json() -> Value {
    // First, so that when it is zero the other figures are from after the last callback.
    let in_flight = work::in_flight();
    let faults = faults::current();
    let tally = faults.tally.lock();
    json!({
        "calls": tally.calls,
        "injected": tally.injected,
        "stalled": tally.stalled,
        "flops": tally.flops,
        "in_flight": in_flight,
        "bytes_in_use": memory::total(),
        "live": handles::live(),
        "refused": *rehearsal::REFUSALS.lock(),
        "misuse": *MISUSE.lock(),
    })
}

pub extern "C" fn leaks_at_exit() {
    if !boundary::is_forked_child() {
        leaks(EXIT_PATIENCE);
    }
}

/// Reports every object but those that a runtime may keep for good: its client, and its cache of programs.
pub fn leaks(patience: Duration) {
    let leaked = || handles::live().into_iter().filter(|(kind, _)| ![Client::KIND, Loaded::KIND].contains(kind));
    let deadline = Instant::now() + patience;
    while leaked().next().is_some() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    leaked().for_each(|(kind, count)| misuse(format_args!("leak: {kind} ({count})")));
}
