//! Facts about this machine.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use crate::settings;

const GOOGLE: u16 = 0x1ae0;
const BUS: &str = "/sys/bus/pci/devices";
/// For tests, which rehearse a TPU's start-up on a made-up bus.
const BUS_VARIABLE: &str = "TORCHTPU_TEST_PCI_BUS";

pub(super) struct Generation {
    pub name: &'static str,
    /// Its PCI device id. The vendor alone will not do: every Google Cloud machine has its disks and network cards.
    id: u16,
    /// Those of a slice's grid.
    pub dimensions: usize,
    pub devices_a_chip: usize,
}

static GENERATIONS: [Generation; 6] = [
    Generation { name: "v2 or v3", id: 0x0027, dimensions: 2, devices_a_chip: 1 },
    Generation { name: "v4", id: 0x005e, dimensions: 3, devices_a_chip: 1 },
    Generation { name: "v5p", id: 0x0062, dimensions: 3, devices_a_chip: 1 },
    Generation { name: "v5e", id: 0x0063, dimensions: 2, devices_a_chip: 1 },
    Generation { name: "v6e", id: 0x006f, dimensions: 2, devices_a_chip: 1 },
    Generation { name: "v7", id: 0x0076, dimensions: 3, devices_a_chip: 2 },
];

/// The TPUs on a PCI bus.
#[derive(Clone, Copy)]
pub(super) struct Tpus {
    pub generation: &'static Generation,
    pub count: usize,
}

impl Tpus {
    pub fn here() -> Option<Self> {
        static FOUND: LazyLock<Option<Tpus>> =
            LazyLock::new(|| Tpus::on(Path::new(settings::var(BUS_VARIABLE).as_deref().unwrap_or(BUS))));
        *FOUND
    }

    pub fn on(bus: &Path) -> Option<Self> {
        let mut found = fs::read_dir(bus).into_iter().flatten().flatten().filter_map(|device| {
            let id = |file| {
                let text = fs::read_to_string(device.path().join(file)).ok()?;
                u16::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
            };
            let device = id("vendor").filter(|&vendor| vendor == GOOGLE).and_then(|_| id("device"))?;
            GENERATIONS.iter().find(|generation| generation.id == device)
        });
        Some(Self { generation: found.next()?, count: 1 + found.count() })
    }
}

/// Whether a TPU is on the PCI bus. Loads nothing.
pub fn machine_has_tpu() -> bool {
    Tpus::here().is_some()
}

/// How many devices those have. Loads nothing: libtpu would take them all for this process.
pub fn machine_tpu_devices() -> usize {
    Tpus::here().map_or(0, |tpus| tpus.count * tpus.generation.devices_a_chip)
}

/// The bytes of main memory.
pub(super) fn memory() -> Option<u64> {
    figure(&fs::read_to_string("/proc/meminfo").ok()?, "MemTotal:")
}

/// The bytes that this process can still take: the least that the machine, its container and `ulimit -v` leave.
pub fn free_host_memory() -> Option<u64> {
    free_memory(|path| fs::read_to_string(path).unwrap_or_default())
}

fn free_memory(read: impl Fn(&str) -> String) -> Option<u64> {
    let left = |limit: Option<u64>, used: &dyn Fn() -> Option<u64>| Some(limit?.saturating_sub(used()?));
    let (machine, old_group) = (read("/proc/meminfo"), read("/sys/fs/cgroup/memory/memory.stat"));
    // A group's cached files are not counted as used, since they make way.
    let bounds = [
        figure(&machine, "MemAvailable:").map(|free| free + figure(&machine, "SwapFree:").unwrap_or(0)),
        left(figure(&read("/sys/fs/cgroup/memory.max"), ""), &|| figure(&read("/sys/fs/cgroup/memory.stat"), "anon ")),
        left(figure(&old_group, "hierarchical_memory_limit "), &|| figure(&old_group, "total_rss ")),
        left(figure(&read("/proc/self/limits"), "Max address space"), &|| {
            figure(&read("/proc/self/status"), "VmSize:")
        }),
    ];
    bounds.into_iter().flatten().min()
}

/// The bytes on the line that begins with `label` in one of the kernel's tables. A limit that is not set has none.
fn figure(table: &str, label: &str) -> Option<u64> {
    let mut words = table.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace();
    words.next()?.parse::<u64>().ok()?.checked_mul(if words.next() == Some("kB") { 1024 } else { 1 })
}

/// The processor's model and instruction sets, on which machine code compiled here depends.
pub(super) fn processor() -> Option<String> {
    describe_processor(&fs::read_to_string("/proc/cpuinfo").ok()?)
}

fn describe_processor(cpuinfo: &str) -> Option<String> {
    const FIELDS: [&str; 7] = ["vendor_id", "cpu family", "model", "flags", "CPU implementer", "CPU part", "Features"];
    let first = cpuinfo.lines().take_while(|line| !line.is_empty());
    let lines: Vec<_> =
        first.filter(|line| line.split_once(':').is_some_and(|(field, _)| FIELDS.contains(&field.trim()))).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_googles_tpu_ids_are_tpus() {
        let (bus, has_tpu) = (tempfile::tempdir().unwrap(), |bus: &Path| Tpus::on(bus).is_some());
        let plug = |slot: &str, vendor: &str, device: &str| {
            let slot = bus.path().join(slot);
            fs::create_dir(&slot).unwrap();
            fs::write(slot.join("vendor"), vendor).unwrap();
            fs::write(slot.join("device"), device).unwrap();
        };
        assert!(!has_tpu(&bus.path().join("missing")));
        plug("network card", "0x1ae0\n", "0x0042\n");
        plug("another vendor", "0x8086\n", "0x006f\n");
        assert!(!has_tpu(bus.path()));
        plug("v6e", "0x1ae0\n", "0x006f\n");
        assert!(has_tpu(bus.path()));
    }

    #[test]
    fn free_memory_is_the_least_that_any_limit_leaves() {
        let machine = [("/proc/meminfo", "MemTotal: 100 kB\nMemAvailable:   7 kB\nSwapFree: 1 kB\n")];
        let with = |files: &[(&str, &str)]| {
            free_memory(|path| machine.iter().chain(files).find(|it| it.0 == path).map_or("", |it| it.1).to_owned())
        };
        let group = |limit| {
            [("/sys/fs/cgroup/memory.max", limit), ("/sys/fs/cgroup/memory.stat", "anon_thp 1\nanon 30\nfile 60\n")]
        };
        let process = |limit| [("/proc/self/limits", limit), ("/proc/self/status", "VmSize:\t 2 kB\n")];
        assert_eq!(with(&[]), Some(8192));
        assert_eq!([with(&group("max\n")), with(&group("100\n")), with(&group("10\n"))], [8192, 70, 0].map(Some));
        let old_group = "hierarchical_memory_limit 500\ntotal_rss_huge 1\ntotal_rss 100\n";
        assert_eq!(with(&[("/sys/fs/cgroup/memory/memory.stat", old_group)]), Some(400));
        assert_eq!(with(&process("Max address space  unlimited  unlimited  bytes\n")), Some(8192));
        assert_eq!(with(&process("Max address space  3000  unlimited  bytes\n")), Some(952));
        assert_eq!(free_memory(|_| String::new()), None);
    }

    #[test]
    fn a_processor_is_its_instruction_sets_and_not_its_clock() {
        let describe = |clock, flags| describe_processor(&format!("cpu MHz\t: {clock}\nflags\t\t: {flags}\n\n"));
        assert_eq!(describe(2000, "avx2"), describe(3000, "avx2"));
        assert_ne!(describe(2000, "avx2"), describe(2000, "avx2 avx512f"));
        assert_eq!(describe_processor(""), None);
    }
}
