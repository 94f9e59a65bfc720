//! A PJRT plugin for tests. It wraps a real one, behaves as a remote device, injects faults and reports misuse.
//!
//! It shares no code with the core, so that the two cannot agree on a mistake, but for the one table of a TPU's rules.
//! `README.md` has the interface.

mod boundary;
mod corrupt;
mod failure;
mod faults;
mod functions;
mod handles;
mod memory;
mod pace;
mod rehearsal;
mod report;
mod work;
mod wrapped;

#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::sync::OnceLock;

use pjrt_sys as sys;

/// The table, followed by the functions that a newer version has gained.
#[repr(C)]
struct Table(sys::PJRT_Api, [usize; 32]);

// SAFETY: it is never written, and its functions may be called from any thread.
unsafe impl Send for Table {}
// SAFETY: as for `Send`.
unsafe impl Sync for Table {}

fn start(library: &Path, words: &str) -> Result<Table, String> {
    faults::inject(words)?;
    let faults = faults::current();
    let mut api = functions::table(&faults.missing);
    api.pjrt_api_version = wrapped::load(library)?;
    if let Some(version) = faults.version {
        (api.pjrt_api_version.major_version, api.pjrt_api_version.minor_version) = version;
    }
    api.struct_size = if faults.growth > 0 { size_of::<Table>() } else { size_of::<sys::PJRT_Api>() };
    boundary::open(faults.growth);
    if faults.check_leaks {
        // SAFETY: any function may be registered.
        unsafe { libc::atexit(report::leaks_at_exit) };
    }
    Ok(Table(api, [usize::MAX; 32]))
}

/// Null, with a line on stderr, if the variables are wrong.
#[unsafe(no_mangle)]
pub extern "C" fn GetPjrtApi() -> *const sys::PJRT_Api {
    static TABLE: OnceLock<Option<Table>> = OnceLock::new();
    let from_environment = || {
        let library = std::env::var_os("FAULTY_PJRT_WRAPS").ok_or("FAULTY_PJRT_WRAPS must name a plugin's library")?;
        start(library.as_ref(), &std::env::var("FAULTY_PJRT").unwrap_or_default())
    };
    let table = TABLE.get_or_init(|| from_environment().inspect_err(|cause| eprintln!("faulty: {cause}")).ok());
    table.as_ref().map_or(std::ptr::null(), |table| std::ptr::from_ref(table).cast())
}

/// Replaces the faults, and releases whatever is stalled. Gives null, or else what is wrong with the words.
///
/// # Safety
/// `words` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faulty_inject(words: *const c_char) -> *const c_char {
    // SAFETY: the caller's promise.
    let words = unsafe { CStr::from_ptr(words) }.to_string_lossy();
    faults::inject(&words).map_or_else(lend, |()| std::ptr::null())
}

/// The counters and the misuse so far, as JSON.
#[unsafe(no_mangle)]
pub extern "C" fn faulty_report() -> *const c_char {
    lend(report::json().to_string())
}

/// A C string that lasts until this thread is lent another.
fn lend(text: String) -> *const c_char {
    thread_local!(static LENT: RefCell<CString> = RefCell::default());
    LENT.set(CString::new(text).expect("the text has no null"));
    LENT.with_borrow(|text| text.as_ptr())
}
