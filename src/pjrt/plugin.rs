//! Loading a plugin's library, once and for good.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::mem::ManuallyDrop;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use parking_lot::Mutex;
use pjrt_sys as sys;

use super::api::{Api, call};
use super::host::{Tpus, machine_has_tpu};
use super::manifest::Manifest;
use super::{exit, process, slice};
use crate::{Result, error, settings};

pub(super) struct Plugin {
    pub api: Api,
    /// Its path with no symbolic links, and its device and inode. `dlopen` gives the same library for either, and PJRT
    /// allows it to be initialized once.
    path: PathBuf,
    file: (u64, u64),
    /// Tells this build of the library from others, which report the same version too often.
    pub build: String,
    /// Tells it from other releases, and is the same for every copy of it.
    pub release: String,
    /// Its tracers are global, so it has room for one profiler.
    pub is_profiled: AtomicBool,
    process: u32,
}

static LOADED: Mutex<Vec<&'static Plugin>> = Mutex::new(Vec::new());

impl Plugin {
    /// A failure leaves nothing behind that would stop another attempt.
    pub fn load(path: &Path, manifest: &Manifest) -> Result<&'static Plugin> {
        let refuse =
            |cause: &dyn std::fmt::Display| error!(Plugin, "cannot load the plugin {}: {cause}", path.display());
        let real_path = path.canonicalize().map_err(|cause| refuse(&cause))?;
        let metadata = real_path.metadata().map_err(|cause| refuse(&cause))?;
        let file = (metadata.dev(), metadata.ino());
        let mut loaded = LOADED.lock();
        if let Some(plugin) = loaded.iter().find(|plugin| plugin.path == real_path || plugin.file == file) {
            return plugin.refuse_other_process().map(|()| *plugin);
        }
        let build = inspect(path).map_err(|cause| refuse(&cause))?;
        if let Some(tpus) = Tpus::here().filter(|_| manifest.needs_tpu) {
            let mut variables = slice::environment(tpus, settings::var).map_err(|cause| refuse(&cause))?;
            if !variables.is_empty() {
                variables.extend(with_flags(&manifest.slice_flags, settings::var));
            }
            variables.iter().for_each(|(name, value)| process::set_variable(name, value));
        }
        for (name, value) in environment(manifest, machine_has_tpu(), settings::var) {
            process::set_variable(name, &value);
        }
        let passing: Vec<_> = unset(&manifest.loading_environment, &settings::var).collect();
        let api = process::with_variables(&passing, || process::keeping_signals(|| start(path)));
        let api = api.map_err(|cause| refuse(&cause))?;
        let (major, minor) = api.version();
        log::info!("loaded {} (PJRT API {major}.{minor})", path.display());
        let release = format!("PJRT {major}.{minor} in a library of {} bytes", metadata.len());
        let (is_profiled, process) = (false.into(), std::process::id());
        let plugin = Box::leak(Box::new(Plugin { api, path: real_path, file, build, release, is_profiled, process }));
        loaded.push(plugin);
        Ok(plugin)
    }

    pub fn loaded() -> Vec<&'static Plugin> {
        LOADED.lock().clone()
    }

    /// Catches the fork of a process that loaded the plugin but opened no client.
    pub fn refuse_other_process(&self) -> Result<()> {
        if self.process == std::process::id() { Ok(()) } else { Err(process::forked_error()) }
    }
}

/// The variables to set before loading, given a way to read the present ones.
fn environment(manifest: &Manifest, has_tpu: bool, get: impl Fn(&str) -> Option<String>) -> Vec<(&str, String)> {
    let mut variables = Vec::new();
    if !has_tpu {
        // Without it libtpu asks the network about the machine, and any path may be libtpu under another name.
        variables.push(("TPU_SKIP_MDS_QUERY", "1".to_owned()));
        // Never beside a chip, even to compile: the library starts once, and a client may follow.
        variables.extend(unset(&manifest.compile_only_environment, &get));
    }
    variables.extend(with_flags(&manifest.flags, get));
    variables
}

/// Those of some variables that the user has not set.
fn unset<'a>(
    variables: &'a BTreeMap<String, String>,
    get: &impl Fn(&str) -> Option<String>,
) -> impl Iterator<Item = (&'a str, String)> {
    variables.iter().filter(|(name, _)| get(name).is_none()).map(|(name, value)| (name.as_str(), value.clone()))
}

/// The variables that hold command-line flags, each with those that it lacks.
pub(super) fn with_flags(
    flags: &BTreeMap<String, Vec<String>>,
    get: impl Fn(&str) -> Option<String>,
) -> Vec<(&str, String)> {
    let mut variables = Vec::new();
    for (name, flags) in flags {
        let given = get(name).unwrap_or_default();
        let missing = flags.iter().map(String::as_str).filter(|flag| !given.split_whitespace().any(|it| it == *flag));
        // The user's flags come last, where they win.
        let all: Vec<_> = missing.chain(settings::clean(&given)).collect();
        variables.push((name.as_str(), all.join(" ")));
    }
    variables
}

/// Checks that a file is a whole library, since `dlopen` dies of SIGBUS on one that was cut short, and describes
/// its build.
fn inspect(path: &Path) -> std::io::Result<String> {
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    let mut header = [0; 64];
    if file.read_exact(&mut header).is_err() || !header.starts_with(b"\x7fELF\x02") {
        return Err(std::io::Error::other("it is not a shared library for this machine"));
    }
    // The table of sections ends an ELF file: this is `e_shoff`.
    let sections: u64 = bytemuck::pod_read_unaligned(&header[40..48]);
    if sections > metadata.len() {
        return Err(std::io::Error::other("the file is cut short: install it again"));
    }
    Ok(format!("{} bytes, modified {:?}", metadata.len(), metadata.modified()?))
}

fn start(path: &Path) -> Result<Api> {
    // SAFETY: loading runs the library's initializers, and the user vouches for them by naming or installing it.
    let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) };
    // Even a library that is refused may have started threads.
    let library = ManuallyDrop::new(library.map_err(|cause| error!(Plugin, "{cause}"))?);
    // SAFETY: PJRT gives the symbol this type.
    let get_api = unsafe { library.get::<unsafe extern "C" fn() -> *const sys::PJRT_Api>(b"GetPjrtApi\0") }
        .map_err(|_| error!(Plugin, "it is not a PJRT plugin: it has no GetPjrtApi"))?;
    exit::postpone_destructors(path);
    // SAFETY: the table is the plugin's own, and initializing it takes no arguments.
    unsafe {
        let api = Api::new(get_api())?;
        check_essentials(&api.table)?;
        call!(api, PJRT_Plugin_Initialize {})?;
        Ok(api)
    }
}

/// The lack of another function is an error of the call that needs it. That of one of these would leak an object, or
/// leave a transfer running into memory that has been freed.
fn check_essentials(table: &sys::PJRT_Api) -> Result<()> {
    macro_rules! require {
        ($($function:ident),*) => {
            $(table.$function.ok_or_else(|| error!(Plugin, "it has no {}", stringify!($function)))?;)*
        };
    }
    require!(PJRT_Plugin_Initialize, PJRT_Error_Destroy, PJRT_Event_Await, PJRT_Event_OnReady, PJRT_Event_Destroy);
    require!(PJRT_Client_Destroy, PJRT_Buffer_Destroy, PJRT_Executable_Destroy, PJRT_LoadedExecutable_Destroy);
    if table.PJRT_TopologyDescription_Create.is_some() {
        require!(PJRT_TopologyDescription_Destroy);
    }
    Ok(())
}

#[cfg(test)]
mod tests;
