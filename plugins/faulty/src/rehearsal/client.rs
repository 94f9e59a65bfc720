//! The client and its devices. A device is the wrapped plugin's with the same id, and a process shows only its own.

use std::ffi::c_char;

use pjrt_sys as sys;

use super::chips::{CHIPS, Chip};
use super::machine::{self, Machine};
use super::{links, options};
use crate::failure::{Failure, INTERNAL, Result};
use crate::faults::Fate;
use crate::functions::Client;
use crate::handles;
use crate::wrapped::{call, forward, slice};

pub(super) const PLATFORM: &str = "tpu";
const VERSION: &str = "a rehearsal on XLA's CPU plugin";
/// The wrapped plugin's default. It logs a line when it is given a count.
const USUAL_DEVICES: usize = 4;
/// A description is no address, but this, the chip's place in the table and the id, in 16, 16 and 32 bits.
const DESCRIPTION: usize = 0xde5c;

pub(super) fn machine() -> Result<&'static Machine> {
    machine::here().ok_or_else(|| Failure::new(INTERNAL, "Failed to get global TPU topology: the bus has no chip"))
}

pub(super) fn lend(text: &'static str) -> (*const c_char, usize) {
    (text.as_ptr().cast(), text.len())
}

/// A client of the wrapped plugin's, with at least so many devices.
pub(super) fn open(devices: usize) -> Result<Client> {
    let mut count = sys::PJRT_NamedValue::new();
    (count.name, count.name_size) = lend("cpu_device_count");
    (count.type_, count.value_size) = (sys::PJRT_NamedValue_Type_PJRT_NamedValue_kInt64, 1);
    count.__bindgen_anon_1.int64_value = devices as i64;
    let given = usize::from(devices > USUAL_DEVICES);
    // SAFETY: the option outlives the call.
    let create = || unsafe { call!(PJRT_Client_Create { create_options: &raw const count, num_options: given }) };
    Ok(Client::new(options::with_flags(create)?.client))
}

/// The wrapped plugin's, by id.
pub(super) fn devices_of(client: &Client) -> Result<&[*mut sys::PJRT_Device]> {
    // SAFETY: the list lives as long as the client.
    unsafe {
        let list = call!(PJRT_Client_AddressableDevices { client: client.raw.get() })?;
        Ok(slice(list.addressable_devices, list.num_addressable_devices))
    }
}

pub(super) fn description(chip: &Chip, id: usize) -> *mut sys::PJRT_DeviceDescription {
    let place = CHIPS.iter().position(|known| known.name == chip.name).expect("every chip is in the table");
    std::ptr::without_provenance_mut(DESCRIPTION << 48 | place << 32 | id)
}

fn described(description: *mut sys::PJRT_DeviceDescription) -> Result<(&'static Chip, i32)> {
    let bits = description.addr();
    let chip = CHIPS.get(bits >> 32 & 0xffff).filter(|_| bits >> 48 == DESCRIPTION);
    Ok((chip.ok_or_else(|| Failure::misuse(format_args!("{bits:#x} is no device description")))?, bits as i32))
}

pub unsafe fn initialize(args: &mut sys::PJRT_Plugin_Initialize_Args, _: &Fate) -> Result {
    machine::start().map_err(Failure::misuse)?;
    // SAFETY: it takes no arguments.
    unsafe { forward!(PJRT_Plugin_Initialize, args) };
    Ok(())
}

/// As libtpu's must, it waits for the other processes of a slice.
pub fn create(args: &mut sys::PJRT_Client_Create_Args, _: &Fate) -> Result {
    let machine = machine()?;
    links::connect(machine)?;
    args.client = handles::give(open(machine.devices)?);
    Ok(())
}

pub fn platform_name(args: &mut sys::PJRT_Client_PlatformName_Args, _: &Fate) -> Result {
    (args.platform_name, args.platform_name_size) = lend(PLATFORM);
    handles::get::<Client>(args.client).map(drop)
}

pub fn platform_version(args: &mut sys::PJRT_Client_PlatformVersion_Args, _: &Fate) -> Result {
    (args.platform_version, args.platform_version_size) = lend(VERSION);
    handles::get::<Client>(args.client).map(drop)
}

pub fn devices(args: &mut sys::PJRT_Client_Devices_Args, _: &Fate) -> Result {
    let client = handles::get::<Client>(args.client)?;
    let all = &devices_of(&client)?[..machine()?.devices];
    (args.devices, args.num_devices) = (all.as_ptr(), all.len());
    Ok(())
}

pub fn addressable_devices(args: &mut sys::PJRT_Client_AddressableDevices_Args, _: &Fate) -> Result {
    let client = handles::get::<Client>(args.client)?;
    let own = &devices_of(&client)?[machine()?.own.clone()];
    (args.addressable_devices, args.num_addressable_devices) = (own.as_ptr(), own.len());
    Ok(())
}

pub unsafe fn describe(args: &mut sys::PJRT_Device_GetDescription_Args, _: &Fate) -> Result {
    // SAFETY: the caller vouches for the device.
    let id = unsafe {
        let real = call!(PJRT_Device_GetDescription { device: args.device })?.device_description;
        call!(PJRT_DeviceDescription_Id { device_description: real })?.id
    };
    args.device_description = description(machine()?.chip, id as usize);
    Ok(())
}

pub fn id(args: &mut sys::PJRT_DeviceDescription_Id_Args, _: &Fate) -> Result {
    args.id = described(args.device_description)?.1;
    Ok(())
}

pub fn kind(args: &mut sys::PJRT_DeviceDescription_Kind_Args, _: &Fate) -> Result {
    (args.device_kind, args.device_kind_size) = lend(described(args.device_description)?.0.kind);
    Ok(())
}
