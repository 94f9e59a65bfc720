//! Hooks for the end of the process.
//!
//! `exit` runs handlers and destructors newest first, and a compiler makes many of its globals while it compiles. So
//! those would be destroyed before any handler of ours, under a compile that is still running. A plugin therefore
//! registers its destructors with us, and they run once its work has ended, whichever thread exits.
//!
//! The program's own globals can be in use too, by a callback. Only the destructors of the exiting thread's
//! thread-locals come before them all, and only the main thread's are a sign of exit, so it waits there already.
//!
//! Work that will not end in time cannot be stopped either. The process then leaves without running those destructors.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;
use plthook::ObjectFile;

use super::process::{is_forked_child, thread_id};
use crate::{Result, error, settings};

const PATIENCE: Duration = Duration::from_secs(30);

static FIRST: OnceLock<fn()> = OnceLock::new();
static COMPILES: AtomicUsize = AtomicUsize::new(0);
/// The thread that is exiting the process, or zero.
static EXITING: AtomicU32 = AtomicU32::new(0);

/// How long an exiting process waits for its compiles, and then for its launches.
pub(crate) fn patience() -> Duration {
    settings::timeout().map_or(PATIENCE, |limit| limit.min(PATIENCE))
}

/// Stands for a compile, from when it is asked for to its end.
pub(crate) struct Compiling(());

impl Compiling {
    /// Threads that outlive the main one are refused: nothing would wait for their compiles.
    pub fn begin() -> Result<Self> {
        COMPILES.fetch_add(1, SeqCst);
        let (compiling, exiting) = (Self(()), EXITING.load(SeqCst));
        if exiting == 0 || exiting == thread_id() {
            Ok(compiling)
        } else {
            Err(error!(Internal, "the process is exiting"))
        }
    }
}

impl Drop for Compiling {
    fn drop(&mut self) {
        COMPILES.fetch_sub(1, SeqCst);
    }
}

/// Called while the process exits: runs `rest`, which waits for the work under way.
pub(crate) fn wind_down(rest: impl FnOnce()) {
    if is_forked_child() {
        return;
    }
    EXITING.store(thread_id(), SeqCst);
    rest();
    if COMPILES.load(SeqCst) > 0 {
        skip_destructors();
    }
}

/// Called while the process exits: ends it, with its status and its output, before the next handler or destructor.
pub(crate) fn skip_destructors() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn leave(status: c_int, _: *mut c_void) {
        // SAFETY: a null stream means all of them.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(status);
        }
    }
    // SAFETY: a handler may be registered during `exit`, and is then the next to run.
    unsafe { on_exit(leave, std::ptr::null_mut()) };
}

extern "C" fn begin_exit() {
    wind_down(|| FIRST.get().into_iter().for_each(|hook| hook()));
}

type Destructor = unsafe extern "C" fn(object: usize);

/// Keeps the globals that a loaded library makes from now on until the work under way has ended.
pub(super) fn postpone_destructors(library: &Path) {
    static POSTPONED: Mutex<Vec<(Destructor, usize)>> = Mutex::new(Vec::new());

    extern "C" fn postpone(destructor: Destructor, object: usize, _library: usize) -> c_int {
        POSTPONED.lock().push((destructor, object));
        0
    }
    extern "C" fn destroy() {
        // A destructor may register another. In a child, a thread that did not survive the fork may hold the lock.
        let newest = || if is_forked_child() { None } else { POSTPONED.lock().pop() };
        while let Some((destructor, object)) = newest() {
            // SAFETY: this is the call that the library asked for.
            unsafe { destructor(object) };
        }
    }
    // SAFETY: `postpone` has the type of `__cxa_atexit`, and the handlers are as in `at_exit`.
    unsafe {
        libc::atexit(destroy);
        libc::atexit(begin_exit);
        match ObjectFile::open_file(library).and_then(|file| file.replace("__cxa_atexit", postpone as *const c_void)) {
            Ok(mut replacement) => replacement.discard(),
            Err(cause) => log::info!("the destructors of {} stay where they are: {cause}", library.display()),
        }
    }
}

struct MainThread;

impl Drop for MainThread {
    fn drop(&mut self) {
        begin_exit();
    }
}

/// On the main thread, makes its exit begin with a wait for the work under way. Elsewhere it does nothing.
pub extern "C" fn watch_main_thread() {
    thread_local!(static MAIN_THREAD: MainThread = const { MainThread });
    if thread_id() == std::process::id() {
        let _ = MAIN_THREAD.try_with(|_| ());
    }
}

/// A library that is linked is loaded by the main thread, even if others then use it.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = watch_main_thread;

/// Runs `first` early in an exit, perhaps several times. Runs `last` after the handlers that are registered from now
/// on, and before the destructors of the plugins that are already loaded.
pub fn at_exit(first: fn(), last: extern "C" fn()) {
    FIRST.get_or_init(|| first);
    watch_main_thread();
    // SAFETY: any function may be registered, and the C library runs it before it unloads this one.
    unsafe { libc::atexit(last) };
}
