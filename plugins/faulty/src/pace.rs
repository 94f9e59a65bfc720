//! Simulated device time: a launch occupies its device for its FLOPs at a fixed rate, and takes no core meanwhile.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pjrt_sys as sys;

use crate::work::{Timer, Work};

struct Device {
    busy_until: Instant,
    timer: Timer,
}

/// By the device's address.
static DEVICES: Mutex<BTreeMap<usize, Device>> = Mutex::new(BTreeMap::new());

/// Over when the device has been busy for this long, after all that it was given before.
pub fn occupy(device: *mut sys::PJRT_Device, duration: Duration) -> Work {
    let mut devices = DEVICES.lock();
    let idle = || Device { busy_until: Instant::now(), timer: Timer::start("faulty-device") };
    let device = devices.entry(device.addr()).or_insert_with(idle);
    // From the last launch's planned end, or each late wake-up would add to a step of many programs.
    device.busy_until = device.busy_until.max(Instant::now()) + duration;
    let (work, to_end) = Work::pending().twice();
    device.timer.at(device.busy_until, Box::new(move || to_end.finish(Ok(()))));
    work
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_waits_for_those_of_its_own_device_only() {
        let [busy, idle] = [1, 2].map(std::ptr::without_provenance_mut);
        let day = Duration::from_secs(86_400);
        let (_, behind) = (occupy(busy, day), occupy(busy, day));
        occupy(idle, Duration::ZERO).wait().unwrap();
        assert!(behind.outcome().is_none());
        assert!(DEVICES.lock()[&busy.addr()].busy_until > Instant::now() + day);
    }
}
