//! Environment variables and logging.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

use log::{Level, LevelFilter};
use parking_lot::RwLock;

use crate::{Result, error};

/// The most devices that a process sees: those of the largest TPU host. PyTorch's autograd engine fixes its number of
/// threads before any plugin is loaded, so there has to be a bound.
pub const MAX_DEVICES: usize = 8;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1800);
/// A century: as good as none, and safe to add to the clock.
const LONGEST_TIMEOUT_SECONDS: f64 = 3.2e9;

/// A variable's value, without the spaces and byte-order mark that an env file can leave on it. Empty means unset.
pub fn var(name: &str) -> Option<String> {
    clean(&std::env::var_os(name)?.to_string_lossy()).map(str::to_owned)
}

/// The folder that a variable names, given the way to read variables.
pub(crate) fn folder(name: &str, var: impl Fn(&str) -> Option<String>) -> Option<PathBuf> {
    let given = PathBuf::from(var(name)?);
    // An env file or a container's settings pass `~` on unexpanded.
    let home = || var("HOME").map(PathBuf::from).filter(|home| home.is_absolute());
    given.strip_prefix("~").ok().and_then(|rest| Some(home()?.join(rest))).or(Some(given))
}

pub(crate) fn clean(value: &str) -> Option<&str> {
    Some(value.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')).filter(|value| !value.is_empty())
}

/// Says which of the variables that are set for Google's TorchTPU have no meaning here.
pub(crate) fn report_ignored(is_tpu: bool) {
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if let Some(reason) = var(&name).and_then(|value| why_ignored(&name, &value, is_tpu)) {
            log::warn!("{name} has no effect: {reason}");
        }
    }
}

fn why_ignored(name: &str, value: &str, is_tpu: bool) -> Option<&'static str> {
    match name {
        "TORCH_TPU_DEFER_AND_FUSE" | "TORCH_TPU_LAUNCH_BLOCKING" | "TORCH_TPU_DEVICES_PER_HOST" => None,
        "TORCH_TPU_TIER3_COMPILATION_CACHE_ROOT" => {
            value.contains("://").then_some("the disk cache needs a local folder")
        }
        "TORCH_TPU_TIER2_COMPILATION_CACHE" => Some("all processes share the disk cache, in TORCHTPU_CACHE_DIR"),
        "TORCH_TPU_TOPOLOGY" | "TPU_VISIBLE_DEVICES" => (!is_tpu).then_some("this process does not run on a TPU"),
        _ => name.starts_with("TORCH_TPU_").then_some("it is a setting of Google's TorchTPU"),
    }
}

/// How long a wait may last: `TORCHTPU_TIMEOUT`, read once.
pub fn timeout() -> Result<Duration> {
    static TIMEOUT: OnceLock<Result<Duration>> = OnceLock::new();
    TIMEOUT.get_or_init(|| var("TORCHTPU_TIMEOUT").map_or(Ok(DEFAULT_TIMEOUT), |text| parse_timeout(&text))).clone()
}

/// A limit of a positive number of seconds, however large.
pub fn seconds(limit: f64) -> Duration {
    Duration::from_secs_f64(limit.min(LONGEST_TIMEOUT_SECONDS))
}

fn parse_timeout(text: &str) -> Result<Duration> {
    match text.parse::<f64>() {
        Ok(limit) if limit > 0.0 => Ok(seconds(limit)),
        _ => Err(error!(InvalidArgument, "TORCHTPU_TIMEOUT must be a positive number of seconds, not {text:?}")),
    }
}

/// How many devices a plugin is to make of the host's cores: `TORCHTPU_CPU_DEVICES`.
pub(crate) fn cpu_devices() -> Result<usize> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    parse_cpu_devices(var("TORCHTPU_CPU_DEVICES").as_deref(), cores)
}

/// XLA starts a thread for each device, and more threads than cores slow a small step down.
fn parse_cpu_devices(text: Option<&str>, cores: usize) -> Result<usize> {
    let Some(text) = text else { return Ok(cores.clamp(2, 4)) };
    text.parse().ok().filter(|count| (1..=MAX_DEVICES).contains(count)).ok_or_else(|| {
        error!(InvalidArgument, "TORCHTPU_CPU_DEVICES must be a number from 1 to {MAX_DEVICES}, not {text:?}")
    })
}

type Sink = dyn Fn(Level, &str) + Send + Sync;

static SINK: RwLock<Option<Arc<Sink>>> = RwLock::new(None);

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &log::Record) {
        // Cloned out of the lock, since a sink may replace itself.
        let sink = SINK.read().clone();
        match sink {
            Some(sink) => sink(record.level(), &record.args().to_string()),
            // One write keeps the line whole among other processes' lines. A closed stderr is no reason to fail.
            None => drop(std::io::stderr().write_all(format!("torchtpu: {}\n", record.args()).as_bytes())),
        }
    }

    fn flush(&self) {}
}

/// Sends the `log` crate's records to stderr, down to the level `TORCHTPU_LOG`. Only the first call does anything,
/// and a Rust host that has a logger of its own keeps it.
pub fn init_logging() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if log::set_logger(&Logger).is_err() {
            return;
        }
        log::set_max_level(LevelFilter::Warn);
        for (name, _) in std::env::vars_os() {
            if let Some(meant) = meant_name(&name.to_string_lossy()) {
                log::warn!("the variable {name:?} has no effect: rename it to {meant}");
            }
        }
        let Some(text) = var("TORCHTPU_LOG") else { return };
        match parse_level(&text) {
            Some(level) => log::set_max_level(level),
            None => log::warn!("TORCHTPU_LOG must be off, error, warn, info, debug or trace, not {text:?}"),
        }
    });
}

/// The variable of ours that a name misses only by its case, or by what an env file has left on it.
fn meant_name(name: &str) -> Option<String> {
    let is_ours = |meant: &str| meant.starts_with("TORCHTPU_") || meant.starts_with("TORCH_TPU_");
    Some(clean(name)?.to_ascii_uppercase()).filter(|meant| is_ours(meant) && meant != name)
}

fn parse_level(text: &str) -> Option<LevelFilter> {
    if text.eq_ignore_ascii_case("warning") { Some(LevelFilter::Warn) } else { text.parse().ok() }
}

/// Gives each message, with no prefix or newline, to `sink` instead of stderr. Any thread may call the sink.
pub fn set_log_sink(sink: Option<Box<Sink>>) {
    let previous = std::mem::replace(&mut *SINK.write(), sink.map(Arc::from));
    drop(previous);
    init_logging();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_lose_what_an_env_file_leaves_on_them() {
        assert_eq!(clean("\u{feff} a b\r\n"), Some("a b"));
        assert_eq!(clean(" \u{feff}\t"), None);
    }

    #[test]
    fn there_is_a_device_for_each_core_from_two_to_four() {
        assert_eq!([1, 2, 3, 4, 64].map(|cores| parse_cpu_devices(None, cores).unwrap()), [2, 2, 3, 4, 4]);
    }

    #[test]
    fn a_timeout_is_a_positive_number() {
        assert_eq!(parse_timeout("0.5").unwrap(), Duration::from_millis(500));
        assert!(std::time::Instant::now().checked_add(parse_timeout("inf").unwrap()).is_some());
        for bad in ["0", "-1", "nan", "10s"] {
            assert!(parse_timeout(bad).unwrap_err().message().contains("TORCHTPU_TIMEOUT"));
        }
    }

    #[test]
    fn levels_take_any_case() {
        assert_eq!(parse_level("Debug"), Some(LevelFilter::Debug));
        assert_eq!(parse_level("WARNING"), Some(LevelFilter::Warn));
        assert_eq!(parse_level("loud"), None);
    }

    #[test]
    fn a_sink_takes_the_messages() {
        let (sender, messages) = crossbeam_channel::unbounded();
        set_log_sink(Some(Box::new(move |level, message| drop(sender.send((level, message.to_owned()))))));
        log::error!("to the sink {}", 1);
        set_log_sink(None);
        assert!(messages.try_iter().any(|message| message == (Level::Error, "to the sink 1".to_owned())));
    }
}
