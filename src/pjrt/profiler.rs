//! The profiler extension, through which a plugin gives its own trace. `pjrt-sys` has no bindings for it.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering;

use pjrt_sys as sys;

use super::api::{slice, string};
use super::plugin::Plugin;
use super::wait::watchdog::watching;
use super::xspace::{self, TraceEvent};
use crate::{Result, error};

/// `PJRT_Profiler_Extension`. Every extension begins with the first three fields.
#[repr(C)]
struct Extension {
    struct_size: usize,
    kind: c_int,
    next: *const Extension,
    table: *const Table,
}

type Function<Args> = unsafe extern "C" fn(*mut Args) -> *mut c_void;

/// `PLUGIN_Profiler_Api`, as far as its first version goes.
#[repr(C)]
struct Table {
    struct_size: usize,
    private: *mut c_void,
    error_destroy: unsafe extern "C" fn(*mut ErrorArgs),
    error_message: unsafe extern "C" fn(*mut ErrorArgs),
    error_get_code: *const c_void,
    create: Function<CreateArgs>,
    destroy: Function<Args>,
    start: Function<Args>,
    stop: Function<Args>,
    collect_data: Function<Args>,
}

#[repr(C)]
struct ErrorArgs {
    struct_size: usize,
    private: *mut c_void,
    error: *mut c_void,
    message: *const c_char,
    message_size: usize,
}

#[repr(C)]
struct CreateArgs {
    struct_size: usize,
    options: *const u8,
    options_size: usize,
    profiler: *mut c_void,
}

/// The arguments of `collect_data`. Those of `start`, `stop` and `destroy` are their first two fields.
#[repr(C)]
struct Args {
    struct_size: usize,
    profiler: *mut c_void,
    buffer: *mut u8,
    buffer_size: usize,
}

impl Table {
    fn of(plugin: &'static Plugin) -> Option<&'static Table> {
        let mut next = plugin.api.table.extension_start.cast_const().cast::<Extension>();
        // SAFETY: a plugin's extensions are static. A field is read only from an extension whose kind has it.
        unsafe {
            while !next.is_null() && (*next).kind != sys::PJRT_Extension_Type_PJRT_Extension_Type_Profiler as c_int {
                next = (*next).next;
            }
            let table = if next.is_null() { null() } else { (*next).table };
            (!table.is_null() && (*table).struct_size >= size_of::<Table>()).then(|| &*table)
        }
    }

    /// The serialized trace. By the header a first call gives its size, and a second fills our buffer. XLA's plugins
    /// answer the first with a buffer of their own, and fill no other.
    ///
    /// # Safety
    /// `profiler` is a live profiler of this table's.
    unsafe fn collect(&self, profiler: *mut c_void) -> Result<Vec<u8>> {
        let mut args = Args { struct_size: size_of::<Args>(), profiler, buffer: null_mut(), buffer_size: 0 };
        // SAFETY: the plugin's buffer lives as long as the profiler, and ours is of the size that it asked for.
        unsafe {
            let collect =
                |args: &mut Args| self.status(watching("PLUGIN_Profiler_CollectData", || (self.collect_data)(args)));
            collect(&mut args)?;
            if !args.buffer.is_null() {
                return Ok(slice(args.buffer, args.buffer_size).to_vec());
            }
            let mut trace = vec![0; args.buffer_size];
            args.buffer = trace.as_mut_ptr();
            collect(&mut args).map(|()| trace)
        }
    }

    /// Converts and frees an error.
    ///
    /// # Safety
    /// `error` is null, or an error of this table's functions that the caller owns.
    unsafe fn status(&self, error: *mut c_void) -> Result<()> {
        if error.is_null() {
            return Ok(());
        }
        let mut args = ErrorArgs {
            struct_size: size_of::<ErrorArgs>(),
            private: null_mut(),
            error,
            message: null(),
            message_size: 0,
        };
        // SAFETY: the message is copied before the error is freed.
        unsafe {
            (self.error_message)(&mut args);
            let message = string(args.message, args.message_size);
            (self.error_destroy)(&mut args);
            Err(error!(Device, "{message}"))
        }
    }
}

/// A plugin's profiler that is running. Its failures are logged: a profile is of use without the plugin's part.
pub struct Profiler {
    plugin: &'static Plugin,
    table: &'static Table,
    raw: *mut c_void,
}

// SAFETY: a plugin's profiler is tied to no thread, and has one owner.
unsafe impl Send for Profiler {}

impl Profiler {
    /// Starts the profiler of each loaded plugin that has one, unless it is running already.
    pub fn start_all() -> Vec<Profiler> {
        let start = |plugin| {
            let warn = |error: &_| log::warn!("the plugin's profiler did not start: {error}");
            Profiler::start(plugin, Table::of(plugin)?).inspect_err(warn).ok()
        };
        Plugin::loaded().into_iter().filter_map(start).collect()
    }

    fn start(plugin: &'static Plugin, table: &'static Table) -> Result<Profiler> {
        plugin.refuse_other_process()?;
        if plugin.is_profiled.swap(true, Ordering::Acquire) {
            return Err(error!(Unsupported, "another profile is using it"));
        }
        let mut profiler = Profiler { plugin, table, raw: null_mut() };
        let options = xspace::options();
        let (struct_size, options_size) = (size_of::<CreateArgs>(), options.len());
        let mut args = CreateArgs { struct_size, options: options.as_ptr(), options_size, profiler: null_mut() };
        // SAFETY: the options outlive the call, and the profiler or the error is ours.
        unsafe { table.status(watching("PLUGIN_Profiler_Create", || (table.create)(&mut args))) }?;
        profiler.raw = args.profiler;
        profiler.call("PLUGIN_Profiler_Start", table.start)?;
        Ok(profiler)
    }

    pub fn stop(self) -> Vec<TraceEvent> {
        // SAFETY: the profiler is live, and of this table.
        let trace =
            self.call("PLUGIN_Profiler_Stop", self.table.stop).and_then(|()| unsafe { self.table.collect(self.raw) });
        let events = trace.and_then(|trace| xspace::events(&trace));
        events.inspect_err(|error| log::warn!("the plugin's profiler gave no trace: {error}")).unwrap_or_default()
    }

    fn call(&self, name: &'static str, function: Function<Args>) -> Result<()> {
        self.plugin.refuse_other_process()?;
        let mut args = Args { struct_size: size_of::<Args>(), profiler: self.raw, buffer: null_mut(), buffer_size: 0 };
        // SAFETY: the function is of this profiler's table, and the profiler is live.
        unsafe { self.table.status(watching(name, || function(&mut args))) }
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        if !self.raw.is_null() {
            // Stopping one that has stopped does nothing.
            drop(self.call("PLUGIN_Profiler_Stop", self.table.stop));
            drop(self.call("PLUGIN_Profiler_Destroy", self.table.destroy));
        }
        self.plugin.is_profiled.store(false, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_is_collected_in_two_calls_as_the_header_says() {
        extern "C" fn no_error(_: *mut ErrorArgs) {}
        extern "C" fn nothing<A>(_: *mut A) -> *mut c_void {
            null_mut()
        }
        unsafe extern "C" fn collect_data(args: *mut Args) -> *mut c_void {
            // SAFETY: the arguments are live, and a buffer is of the size that the first call gave.
            unsafe {
                (*args).buffer_size = 3;
                if !(*args).buffer.is_null() {
                    (*args).buffer.write_bytes(7, 3);
                }
            }
            null_mut()
        }
        let table = Table {
            struct_size: size_of::<Table>(),
            private: null_mut(),
            error_destroy: no_error,
            error_message: no_error,
            error_get_code: null(),
            create: nothing,
            destroy: nothing,
            start: nothing,
            stop: nothing,
            collect_data,
        };
        // SAFETY: this table never looks at the profiler.
        assert_eq!(unsafe { table.collect(null_mut()) }.unwrap(), [7; 3]);
    }
}
