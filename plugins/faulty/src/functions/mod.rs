//! The functions of PJRT that the plugin has, a file for each object. The others are null in its table.
//!
//! Devices and their descriptions are the real plugin's own pointers. Every other object is a handle.
//! In the table, a body after `|` takes the other's place in a rehearsal.

mod buffer;
mod client;
mod error;
mod event;
mod executable;
mod topology;
mod transfer;

use pjrt_sys as sys;

pub use buffer::Real;
pub use client::Client;
pub use executable::{Code, Launched, Loaded, compile};

use crate::boundary::{Body, enter};
use crate::rehearsal;
use crate::wrapped::Function;

/// The body of a function that only asks the real plugin, about the object of this type in this field if it names one.
macro_rules! query {
    ($function:ident $(, $field:ident: $object:ty)?) => {
        |args, _| {
            $(let $field = $crate::handles::get::<$object>(args.$field)?;)?
            // SAFETY: the object is live, and the caller vouches for the other arguments.
            unsafe { $crate::wrapped::forward!($function, args $(, $field: $field.raw.get())?) };
            Ok(())
        }
    };
}

macro_rules! functions {
    (
        own { $($own:ident => $body:path $(| $other:path)?,)* }
        queries { $($query:ident $(($field:ident: $object:ty))? $(| $answer:path)?,)* }
    ) => {
        functions!($($own => $body, [$($other)?];)* $($query => query!($query $(, $field: $object)?), [$($answer)?];)*);
    };
    ($($function:ident => $body:expr, $rehearsed:expr;)*) => {
        /// Of the functions that can fail.
        pub const NAMES: &[&str] = &[$(stringify!($function)),*];

        pub fn table(missing: &[&str]) -> sys::PJRT_Api {
            sys::PJRT_Api {
                PJRT_Error_Destroy: Some(error::destroy),
                PJRT_Error_Message: Some(error::message),
                $($function: {
                    unsafe extern "C" fn entry<A>(args: *mut A) -> *mut sys::PJRT_Error {
                        let body = of(|table| table.$function, $body, &$rehearsed);
                        // SAFETY: the table holds the instance for the type that the body takes, and PJRT's contract
                        // covers the arguments.
                        unsafe { enter(short(stringify!($function)), args.cast(), body) }
                    }
                    Some(entry as Function<_>).filter(|_| !missing.contains(&short(stringify!($function))))
                },)*
                ..Default::default()
            }
        }
    };
}

/// Chooses a body, and ties it to the type of its place in the table.
fn of<A>(_place: fn(&sys::PJRT_Api) -> Option<Function<A>>, body: Body<A>, rehearsed: &[Body<A>]) -> Body<A> {
    rehearsed.first().copied().filter(|_| rehearsal::is_on()).unwrap_or(body)
}

/// A function's name in faults and reports.
pub fn short(name: &str) -> &str {
    name.trim_start_matches("PJRT_")
}

functions! {
    own {
        PJRT_Error_GetCode => error::code,
        PJRT_Event_Destroy => event::destroy,
        PJRT_Event_IsReady => event::is_ready,
        PJRT_Event_Error => event::error,
        PJRT_Event_Await => event::wait,
        PJRT_Event_OnReady => event::on_ready,
        PJRT_Client_Create => client::create | rehearsal::client::create,
        PJRT_Client_Destroy => client::destroy,
        PJRT_Device_MemoryStats => client::memory_stats,
        PJRT_Client_BufferFromHostBuffer => transfer::upload,
        PJRT_Buffer_ToHostBuffer => transfer::download,
        PJRT_Buffer_CopyToDevice => transfer::copy,
        PJRT_Buffer_Destroy => buffer::destroy,
        PJRT_Buffer_IsDeleted => buffer::is_deleted,
        PJRT_Buffer_IsOnCpu => buffer::is_on_cpu,
        PJRT_Buffer_UnsafePointer => buffer::address,
        PJRT_Buffer_OnDeviceSizeInBytes => buffer::size,
        PJRT_Buffer_ReadyEvent => buffer::ready_event,
        PJRT_Client_Compile => crate::corrupt::compile,
        PJRT_Executable_DeserializeAndLoad => executable::deserialize | rehearsal::executable::deserialize,
        PJRT_LoadedExecutable_Execute => executable::execute,
        PJRT_LoadedExecutable_GetExecutable => executable::code,
        PJRT_LoadedExecutable_Destroy => executable::destroy,
        PJRT_Executable_GetCompiledMemoryStats => executable::memory_stats,
        PJRT_Executable_Serialize => executable::serialize,
        PJRT_Executable_Destroy => executable::destroy_code,
        PJRT_TopologyDescription_Create => topology::create | rehearsal::topology::create,
        PJRT_TopologyDescription_Destroy => topology::destroy | rehearsal::topology::destroy,
        PJRT_Compile => topology::compile | rehearsal::topology::compile,
    }
    queries {
        PJRT_Plugin_Initialize | rehearsal::client::initialize,
        PJRT_Client_PlatformName(client: Client) | rehearsal::client::platform_name,
        PJRT_Client_PlatformVersion(client: Client) | rehearsal::client::platform_version,
        PJRT_Client_Devices(client: Client) | rehearsal::client::devices,
        PJRT_Client_AddressableDevices(client: Client) | rehearsal::client::addressable_devices,
        PJRT_Device_GetDescription | rehearsal::client::describe,
        PJRT_DeviceDescription_Id | rehearsal::client::id,
        PJRT_DeviceDescription_Kind | rehearsal::client::kind,
        PJRT_Executable_NumOutputs(executable: executable::Code),
        PJRT_Executable_OutputElementTypes(executable: executable::Code),
        PJRT_Executable_OutputDimensions(executable: executable::Code),
        PJRT_Executable_GetCostAnalysis(executable: executable::Code),
        PJRT_TopologyDescription_PlatformName(topology: topology::Topology) | rehearsal::topology::platform_name,
        PJRT_TopologyDescription_GetDeviceDescriptions(topology: topology::Topology)
            | rehearsal::topology::descriptions,
    }
}
