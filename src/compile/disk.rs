//! The disk cache: a folder of serialized executables, which any number of processes share with no lock.
//!
//! An entry is a file named after its key, which holds a checksum and then the executable. It appears by a rename, so
//! it is whole or absent; whatever else befalls it fails the checksum and is a miss. Its modification time is its last
//! use. No failure here is an error, since the program can always be compiled.
//!
//! A note is a file of the same form beside an entry, which holds the digest of the program that last followed it.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::{Duration, SystemTime};

use blake3::Hash;
use parking_lot::Mutex;

use super::files::{UNFINISHED, write_atomically};
use crate::{Result, error, pjrt, settings};

/// Part of every key. Change it with the form of an entry, or with a compile option that no manifest holds.
const FORMAT: &str = "torchtpu program cache 1";
const SUFFIX: &str = ".program";
const NOTE_SUFFIX: &str = ".next";
const DEFAULT_LIMIT: u64 = 2 << 30;
/// An unfinished file of this age has lost its writer.
const ABANDONED: Duration = Duration::from_secs(3600);

pub struct DiskCache {
    folder: PathBuf,
    limit: u64,
    /// Whether the user trusts everyone who can write to the folder.
    shared: bool,
    fingerprint: Hash,
    /// The bytes that this process may still write before it measures the folder again.
    allowance: Mutex<u64>,
    complaint: Once,
}

impl DiskCache {
    /// The cache that the environment asks for, for a client with this fingerprint.
    pub fn from_settings(fingerprint: &str) -> Result<Option<DiskCache>> {
        let (limit, shared) = (limit()?, is_shared()?);
        let Some(folder) = folder(settings::var).filter(|_| limit > 0) else { return Ok(None) };
        let cache = DiskCache::open(&folder, limit, shared, fingerprint);
        Ok(cache.inspect_err(|cause| log::warn!("not using the disk cache in {}: {cause}", folder.display())).ok())
    }

    pub fn open(folder: &Path, limit: u64, shared: bool, fingerprint: &str) -> io::Result<DiskCache> {
        let cache = DiskCache {
            // The process may change its working directory.
            folder: std::path::absolute(folder)?,
            limit,
            shared,
            fingerprint: blake3::derive_key(FORMAT, fingerprint.as_bytes()).into(),
            allowance: Mutex::new(0),
            complaint: Once::new(),
        };
        cache.prepare_folder()?;
        Ok(cache)
    }

    fn prepare_folder(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(if self.shared { 0o777 } else { 0o700 }).create(&self.folder)?;
        check_trust(&self.folder.metadata()?, self.shared)
    }

    /// The key and the file name of the program whose text has this digest.
    fn entry(&self, digest: &Hash) -> (Hash, String) {
        let key = blake3::keyed_hash(self.fingerprint.as_bytes(), digest.as_bytes());
        (key, format!("{key}{SUFFIX}"))
    }

    /// The same for the note on that program.
    fn note(&self, digest: &Hash) -> (Hash, String) {
        let key = blake3::keyed_hash(self.entry(digest).0.as_bytes(), NOTE_SUFFIX.as_bytes());
        (key, format!("{key}{NOTE_SUFFIX}"))
    }

    /// Where the entry of the program whose text has this digest is.
    pub fn path(&self, digest: &Hash) -> PathBuf {
        self.folder.join(self.entry(digest).1)
    }

    /// The executable of the program whose text has this digest, if it is there and intact.
    pub fn load(&self, digest: &Hash) -> Option<Vec<u8>> {
        self.find(self.entry(digest)).map(used)
    }

    /// The same, but it does not count as a use.
    pub(super) fn peek(&self, digest: &Hash) -> Option<Vec<u8>> {
        self.find(self.entry(digest)).map(|(_, executable)| executable)
    }

    pub(super) fn size(&self, digest: &Hash) -> Option<u64> {
        Some(self.path(digest).metadata().ok()?.len())
    }

    /// The program that was asked for after this one, when that was last noted.
    pub(super) fn follower(&self, digest: &Hash) -> Option<Hash> {
        Hash::from_slice(&self.find(self.note(digest)).map(used)?).ok()
    }

    /// With no warning, since a cache that is read-only may still have every program.
    pub(super) fn store_follower(&self, digest: &Hash, follower: &Hash) {
        if let Err(cause) = self.write(self.note(digest), follower.as_bytes()) {
            log::debug!("cannot note the order of programs in {}: {cause}", self.folder.display());
        }
    }

    fn find(&self, (key, name): (Hash, String)) -> Option<(File, Vec<u8>)> {
        let path = self.folder.join(name);
        let report = |cause: &io::Error| {
            if cause.kind() != io::ErrorKind::NotFound {
                log::info!("ignoring the cache entry {}: {cause}", path.display());
            }
        };
        self.read(&path, &key).inspect_err(report).ok()
    }

    /// Read, not mapped: a mapped file that is truncated later kills the process.
    fn read(&self, path: &Path, key: &Hash) -> io::Result<(File, Vec<u8>)> {
        // Opening a pipe would block.
        let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        let metadata = file.metadata()?;
        // The open file is checked too, since the folder may have been swapped since it was.
        check_trust(&metadata, self.shared)?;
        if !metadata.is_file() || metadata.len() > self.limit {
            return Err(io::Error::other("it is not a file that fits the cache"));
        }
        let (mut expected, mut executable) = ([0; blake3::OUT_LEN], Vec::new());
        file.read_exact(&mut expected)?;
        file.read_to_end(&mut executable)?;
        if checksum(key, &executable) != expected {
            return Err(io::Error::other("it is damaged"));
        }
        Ok((file, executable))
    }

    pub fn store(&self, digest: &Hash, executable: &[u8]) {
        if let Err(cause) = self.write(self.entry(digest), executable) {
            self.complaint.call_once(|| {
                log::warn!("cannot write to the disk cache in {}: {cause}", self.folder.display());
            });
        }
    }

    fn write(&self, (key, name): (Hash, String), executable: &[u8]) -> io::Result<()> {
        let bytes = (blake3::OUT_LEN + executable.len()) as u64;
        if bytes > self.limit {
            log::info!("a program of {bytes} bytes does not fit TORCHTPU_CACHE_SIZE");
            return Ok(());
        }
        // The user may have cleared the cache by deleting its folder.
        self.prepare_folder()?;
        let checksum = checksum(&key, executable);
        // Held while writing, so that a measure misses none of this process's entries.
        let mut allowance = self.allowance.lock();
        *allowance = match allowance.checked_sub(bytes) {
            Some(left) => left,
            // Other processes write too, unseen. Each can overshoot the limit by no more than its allowance.
            None => self.make_room(bytes)?.min(self.limit / 16),
        };
        let mode = if self.shared { 0o666 } else { 0o600 };
        write_atomically(&self.folder, &name, mode, &[checksum.as_bytes(), executable])
    }

    /// Deletes entries until `bytes` more fit, and tells how much more than that would.
    fn make_room(&self, bytes: u64) -> io::Result<u64> {
        let contents = Contents::of(&self.folder)?;
        // Well under the limit, so that a full cache is not measured at every write.
        let is_full = bytes + contents.bytes() > self.limit;
        let most = if is_full { (self.limit - self.limit / 8).saturating_sub(bytes) } else { u64::MAX };
        let total = bytes + contents.prune(most);
        self.limit.checked_sub(total).ok_or_else(|| io::Error::other("it is full, and no entry can be deleted"))
    }
}

fn used((file, contents): (File, Vec<u8>)) -> Vec<u8> {
    // A read-only cache is still good to read.
    drop(file.set_modified(SystemTime::now()));
    contents
}

/// The files of a folder that the cache wrote. No others are ever touched.
#[derive(Default)]
struct Contents {
    /// With the notes. Each has its last use and its size.
    entries: Vec<(SystemTime, u64, PathBuf)>,
    programs: u64,
    abandoned: Vec<PathBuf>,
}

impl Contents {
    fn of(folder: &Path) -> io::Result<Self> {
        let mut contents = Self::default();
        let files = match fs::read_dir(folder) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(contents),
            files => files?,
        };
        for file in files.flatten() {
            // Another process may be deleting it.
            let Ok(metadata) = file.metadata() else { continue };
            let (name, used) = (file.file_name(), metadata.modified()?);
            let name = name.to_string_lossy();
            let is = |suffix| name.strip_suffix(suffix).is_some_and(|key| Hash::from_hex(key).is_ok());
            if is(SUFFIX) || is(NOTE_SUFFIX) {
                contents.programs += u64::from(is(SUFFIX));
                contents.entries.push((used, metadata.len(), file.path()));
            } else if name.starts_with(UNFINISHED) && used.elapsed().is_ok_and(|age| age > ABANDONED) {
                contents.abandoned.push(file.path());
            }
        }
        Ok(contents)
    }

    fn bytes(&self) -> u64 {
        self.entries.iter().map(|(_, size, _)| size).sum()
    }

    /// Deletes the entries longest unused until the rest take at most `most` bytes, and tells what they do take.
    fn prune(mut self, most: u64) -> u64 {
        self.abandoned.iter().for_each(|path| drop(fs::remove_file(path)));
        let mut total = self.bytes();
        self.entries.sort_unstable();
        for (_, size, path) in self.entries {
            if (total > most || most == 0) && (fs::remove_file(&path).is_ok() || !path.exists()) {
                total -= size;
            }
        }
        total
    }
}

/// The cache that the environment names.
pub struct CacheUsage {
    pub folder: PathBuf,
    /// Why the folder is not used.
    pub refusal: Option<String>,
    pub limit: u64,
    pub entries: u64,
    pub bytes: u64,
}

pub fn measure_cache() -> Result<CacheUsage> {
    let ((folder, contents), limit, shared) = (named_contents()?, limit()?, is_shared()?);
    let refusal = folder.metadata().ok().and_then(|it| check_trust(&it, shared).err()).map(|cause| cause.to_string());
    Ok(CacheUsage { folder, refusal, limit, entries: contents.programs, bytes: contents.bytes() })
}

/// Brings the cache that the environment names down to a size such as `500M`.
pub fn prune_cache(size: &str) -> Result<()> {
    let (most, (folder, contents)) = (parse_size("what is kept", size)?, named_contents()?);
    if contents.prune(most) > most {
        return Err(error!(Io, "cannot delete the entries of the disk cache in {}", folder.display()));
    }
    Ok(())
}

fn named_contents() -> Result<(PathBuf, Contents)> {
    let folder = folder(settings::var).and_then(|folder| std::path::absolute(folder).ok());
    let folder = folder.ok_or_else(|| error!(Io, "the disk cache has no folder: set TORCHTPU_CACHE_DIR or HOME"))?;
    let unreadable = |cause| error!(Io, "cannot read the disk cache in {}: {cause}", folder.display());
    let contents = Contents::of(&folder).map_err(unreadable)?;
    Ok((folder, contents))
}

fn check_trust(metadata: &Metadata, shared: bool) -> io::Result<()> {
    if shared || ([pjrt::user_id(), 0].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0) {
        return Ok(());
    }
    Err(io::Error::other(
        "other users can write to it, and it holds code that this process would run. Make it yours alone \
         (chmod go-w), choose another TORCHTPU_CACHE_DIR, or set TORCHTPU_CACHE_SHARED=1 to trust them",
    ))
}

fn limit() -> Result<u64> {
    const NAME: &str = "TORCHTPU_CACHE_SIZE";
    settings::var(NAME).map_or(Ok(DEFAULT_LIMIT), |text| parse_size(NAME, &text))
}

fn is_shared() -> Result<bool> {
    match settings::var("TORCHTPU_CACHE_SHARED").map(|text| text.to_ascii_lowercase()).as_deref() {
        None | Some("0" | "false") => Ok(false),
        Some("1" | "true") => Ok(true),
        Some(text) => Err(error!(InvalidArgument, "TORCHTPU_CACHE_SHARED must be 0 or 1, not {text:?}")),
    }
}

/// Keyed, so that an entry under another's name is damaged too.
fn checksum(key: &Hash, executable: &[u8]) -> Hash {
    blake3::keyed_hash(key.as_bytes(), executable)
}

fn folder(var: impl Fn(&str) -> Option<String>) -> Option<PathBuf> {
    let absolute = |name| var(name).map(PathBuf::from).filter(|path| path.is_absolute());
    if let Some(given) = settings::folder("TORCHTPU_CACHE_DIR", &var) {
        return Some(given);
    }
    // A folder of its own, since Google's TorchTPU may keep its entries under the same root.
    let root = settings::folder("TORCH_TPU_TIER3_COMPILATION_CACHE_ROOT", &var);
    if let Some(root) = root.filter(|root| !root.to_string_lossy().contains("://")) {
        return Some(root.join("torchtpu"));
    }
    let caches = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    Some(caches.join("torchtpu/programs"))
}

/// Bytes, from a number with an optional `K`, `M`, `G` or `T` (powers of 1024), and `B` or `iB`.
fn parse_size(what: &str, text: &str) -> Result<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let unit = unit.trim().to_ascii_lowercase();
    let is_unit = |prefix: &&str| matches!(unit.strip_prefix(prefix), Some("" | "b" | "ib"));
    match (number.parse::<f64>(), ["", "k", "m", "g", "t"].iter().position(is_unit)) {
        (Ok(number), Some(power)) => Ok((number * 1024f64.powi(power as i32)) as u64),
        _ => Err(error!(InvalidArgument, "{what} must be a size such as 500M or 2G, or 0 for no cache, not {text:?}")),
    }
}

#[cfg(test)]
pub(super) mod tests;
