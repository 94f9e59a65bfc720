//! Devices, which are named by their index.

use std::ffi::{CString, c_char};
use std::sync::OnceLock;

use torchtpu_core::Result;
use torchtpu_core::runtime::{Context, Device};
use torchtpu_core::settings::MAX_DEVICES;

use crate::boundary::*;
use crate::error::torchtpu_error;

/// A device's memory: the plugin's figures, or else the bytes of the live buffers.
#[repr(C)]
pub struct torchtpu_memory_stats {
    pub struct_size: usize,
    pub bytes_in_use: u64,
    pub peak_bytes_in_use: u64,
    /// 0 if the plugin does not say.
    pub bytes_limit: u64,
}

pub(crate) fn find_device(index: u32) -> Result<&'static Device> {
    Context::get()?.device(index as usize)
}

/// The number of devices, of which a process uses at most 8. Under torchrun it is at least LOCAL_WORLD_SIZE, so that
/// LOCAL_RANK is an index: the indices beyond the process's own devices name those again, in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_device_count(count: *mut u32) -> *mut torchtpu_error {
    fallible! {
        output(count, "count")?.set(Context::get()?.devices().len() as u32)
    }
}

/// The number of devices if a plugin is loaded, and else the most that there can be. Loads no plugin.
#[unsafe(no_mangle)]
pub extern "C" fn torchtpu_device_count_bound() -> u32 {
    quietly(|| Ok(Context::loaded().map_or(MAX_DEVICES, |context| context.devices().len()) as u32))
}

/// The plugin's name for the device's model. The string is static.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_device_kind(device: u32, kind: *mut *const c_char) -> *mut torchtpu_error {
    fallible! {
        static KINDS: [OnceLock<CString>; MAX_DEVICES] = [const { OnceLock::new() }; MAX_DEVICES];
        let (kind, device) = (output(kind, "kind")?, find_device(device)?);
        kind.set(KINDS[device.index()].get_or_init(|| to_c_string(device.hardware().kind())).as_ptr())
    }
}

/// The plugin's id of the device, which is unique among all that a collective can reach. It is neither an index nor a
/// rank.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_device_id(device: u32, id: *mut i64) -> *mut torchtpu_error {
    fallible! {
        output(id, "id")?.set(find_device(device)?.hardware().id())
    }
}

/// Waits for all of the device's streams. Returns the first failure of their work that no read has returned.
#[unsafe(no_mangle)]
pub extern "C" fn torchtpu_device_synchronize(device: u32) -> *mut torchtpu_error {
    guard(|| find_device(device)?.synchronize())
}

/// Fills in `stats`. Ops that have not been flushed hold no memory yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_device_memory_stats(
    device: u32,
    stats: *mut torchtpu_memory_stats,
) -> *mut torchtpu_error {
    fallible! {
        let (stats, memory) = (output(stats, "stats")?, find_device(device)?.hardware().memory());
        stats.set_known_fields(torchtpu_memory_stats {
            struct_size: 0,
            bytes_in_use: memory.bytes_in_use,
            peak_bytes_in_use: memory.peak_bytes_in_use,
            bytes_limit: memory.bytes_limit.unwrap_or(0),
        })
    }
}

/// Starts the peak over from the bytes in use.
#[unsafe(no_mangle)]
pub extern "C" fn torchtpu_device_reset_peak_memory(device: u32) -> *mut torchtpu_error {
    guard(|| find_device(device).map(|device| device.hardware().reset_peak_memory()))
}
