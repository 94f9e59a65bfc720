//! The memory cache, and what happens when it misses.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;

use super::ahead::{Ahead, Arrival, Guess};
use super::compilation::Compilation;
use super::disk::DiskCache;
use super::files;
use super::mappings::Mappings;
use super::pool::{Pool, on_compile_thread};
use crate::pjrt::{self, Client, Executable, Tuning};
use crate::profile::{self, Kind};
use crate::{Result, error};

/// Far above the programs of a model's step, even at one an op.
const CAPACITY: NonZeroUsize = NonZeroUsize::new(4096).unwrap();
/// XLA compiles one program on several threads of its own, and each compile can take much memory.
const MOST_THREADS: usize = 8;
/// Begins the key of a module's text. A tape's key begins with its tuning.
const TEXT_TAG: u64 = u64::MAX;

static COUNTERS: Counters = Counters { compiles: AtomicU64::new(0), disk_cache_hits: AtomicU64::new(0) };

#[derive(Default)]
struct Counters {
    compiles: AtomicU64,
    disk_cache_hits: AtomicU64,
}

impl Counters {
    fn read(&self) -> Counts {
        Counts { compiles: self.compiles.load(Relaxed), disk_cache_hits: self.disk_cache_hits.load(Relaxed) }
    }
}

/// What the process's compilers have done about the programs that they did not have in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub compiles: u64,
    pub disk_cache_hits: u64,
}

/// A program is counted when it is asked for, so the counts do not depend on how far the pool has come.
pub fn counts() -> Counts {
    COUNTERS.read()
}

/// What is compiled.
pub struct Source {
    /// StableHLO.
    pub text: String,
    pub tuning: Tuning,
}

impl Source {
    fn digest(&self) -> blake3::Hash {
        blake3::Hasher::new().update(&[self.tuning.bits()]).update(self.text.as_bytes()).finalize()
    }
}

pub struct Compiler {
    memory: Mutex<Memory>,
    mappings: Option<Mappings>,
    backend: Arc<Backend>,
    pool: Pool,
    ahead: Option<Ahead>,
}

/// What the pool's threads share with the compiler.
struct Backend {
    client: &'static Client,
    disk: Option<Arc<DiskCache>>,
    counters: &'static Counters,
}

struct Memory {
    by_key: LruCache<Box<[u64]>, Arc<Compilation>, foldhash::fast::RandomState>,
    /// Keys that differ can give one text, which is compiled once.
    by_text: LruCache<blake3::Hash, Weak<Compilation>>,
}

impl Compiler {
    /// Reads the disk cache's settings. One that makes no sense is an error; a folder that cannot be used is logged.
    pub fn new(client: &'static Client) -> Result<Compiler> {
        let disk = client.fingerprint().map_or(Ok(None), DiskCache::from_settings)?;
        Ok(Compiler::with(client, CAPACITY, disk, &COUNTERS))
    }

    fn with(
        client: &'static Client,
        capacity: NonZeroUsize,
        disk: Option<DiskCache>,
        counters: &'static Counters,
    ) -> Compiler {
        let memory =
            Memory { by_key: LruCache::with_hasher(capacity, Default::default()), by_text: LruCache::new(capacity) };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let disk = disk.map(Arc::new);
        let ahead = disk.clone().map(|disk| Ahead::new(client, disk, threads.div_ceil(2)));
        let backend = Arc::new(Backend { client, disk, counters });
        let mappings = Mappings::of_this_process();
        Compiler { memory: Mutex::new(memory), mappings, backend, pool: Pool::new(threads), ahead }
    }

    /// The program with this key, which must decide its source. If it is not in memory, this calls `source` and
    /// starts to load or compile it. One that failed is tried again.
    #[inline]
    pub fn get(&self, key: &[u64], source: impl FnOnce() -> Source) -> Arc<Compilation> {
        let known = self.memory.lock().by_key.get(key).filter(|known| !known.has_failed()).cloned();
        known.unwrap_or_else(|| self.miss(key, source()))
    }

    /// Unloads a program that has been replaced, once its launches have been issued.
    pub fn forget(&self, key: &[u64]) {
        let forgotten = self.memory.lock().by_key.pop(key);
        drop(forgotten);
    }

    #[inline]
    pub fn tunings(&self) -> Tuning {
        self.backend.client.tunings()
    }

    /// [`Compiler::get`] for a whole module that has no other key.
    pub fn get_text(&self, text: &str) -> Arc<Compilation> {
        let [a, b, c, d]: [u64; 4] = bytemuck::cast(*blake3::hash(text.as_bytes()).as_bytes());
        self.get(&[TEXT_TAG, a, b, c, d], || Source { text: text.into(), tuning: Tuning::NONE })
    }

    /// Loads what [`super::Destination::compile`] gave for this client's machine. No cache holds it.
    pub fn load(&self, name: &str, bytes: &[u8]) -> Result<Arc<Compilation>> {
        let (client, bytes) = (self.backend.client, bytes.to_vec());
        let executable = on_compile_thread(name, move || client.deserialize(&bytes))?;
        let compilation = Compilation::named(name.into());
        compilation.finish(|| Ok(executable));
        Ok(compilation)
    }

    fn miss(&self, key: &[u64], source: Source) -> Arc<Compilation> {
        let digest = source.digest();
        files::dump(&digest, &source.text);
        if self.mappings.as_ref().is_some_and(|mappings| mappings.are_short_for(&source.text)) {
            log::info!("the process is short of memory mappings: unloading the programs longest unused");
            drop(self.take_older_half());
        }
        let mut memory = self.memory.lock();
        let twin = memory.by_text.get(&digest).and_then(Weak::upgrade).filter(|twin| !twin.has_failed());
        let is_new = twin.is_none();
        let compilation = twin.unwrap_or_else(|| Compilation::named(files::short_name(&digest)));
        memory.by_text.put(digest, Arc::downgrade(&compilation));
        let evicted = memory.by_key.push(key.into(), compilation.clone());
        // Freeing an executable calls the plugin, which is not done under the lock.
        drop(memory);
        drop(evicted);
        if is_new {
            self.start(Job { backend: self.backend.clone(), compilation: compilation.clone(), digest, source });
        }
        compilation
    }

    fn take_older_half(&self) -> Vec<Arc<Compilation>> {
        let by_key = &mut self.memory.lock().by_key;
        (0..by_key.len().div_ceil(2)).filter_map(|_| Some(by_key.pop_lru()?.1)).collect()
    }

    fn start(&self, job: Job) {
        // The pool's threads are gone, and the client will refuse at once.
        if pjrt::is_forked_child() {
            return job.run(None, Arrival::default());
        }
        let Backend { disk, counters, .. } = &*self.backend;
        let stored = disk.as_ref().and_then(|disk| disk.load(&job.digest));
        let is_stored = stored.is_some();
        let counter = if is_stored { &counters.disk_cache_hits } else { &counters.compiles };
        counter.fetch_add(1, Relaxed);
        let arrival = self.ahead.as_ref().map(|ahead| ahead.arrive(&job.digest)).unwrap_or_default();
        self.pool.submit(move || job.run(stored, arrival));
        if let Some(ahead) = self.ahead.as_ref().filter(|_| is_stored) {
            ahead.look(|digest| self.memory.lock().by_text.peek(digest).is_some_and(|it| it.strong_count() > 0));
        }
    }

    /// Fails the compiles that have not started and waits a while for the rest, so that the process can exit without
    /// destroying the plugin's globals under them.
    pub fn drain(&self) {
        let patience = pjrt::exit::patience();
        if pjrt::is_forked_child() || self.drain_within(patience / 3) {
            return;
        }
        log::warn!("waiting for a compile to end; it goes to the disk cache for the next run");
        if !self.drain_within(patience - patience / 3) {
            log::warn!("gave up waiting for a compile to end");
        }
    }

    fn drain_within(&self, limit: Duration) -> bool {
        let end = Instant::now() + limit;
        let drain_guesses = |limit| self.ahead.as_ref().is_none_or(|ahead| ahead.pool.drain(limit));
        // No more may begin during the wait for the compiles.
        drain_guesses(Duration::ZERO);
        self.pool.drain(limit) && drain_guesses(end.saturating_duration_since(Instant::now()))
    }
}

struct Job {
    backend: Arc<Backend>,
    compilation: Arc<Compilation>,
    digest: blake3::Hash,
    source: Source,
}

impl Job {
    fn run(self, stored: Option<Vec<u8>>, Arrival { guess, newly_after }: Arrival) {
        match stored.and_then(|stored| self.load(&stored, guess)) {
            Some(executable) => self.compilation.finish(|| Ok(executable)),
            None => self.compile(),
        }
        if let (Some(disk), Some(before)) = (&self.backend.disk, newly_after)
            && disk.size(&self.digest).is_some()
        {
            disk.store_follower(&before, &self.digest);
        }
    }

    fn compile(&self) {
        let (name, start) = (&self.compilation.name, Instant::now());
        let Source { text, tuning } = &self.source;
        let span = profile::span(Kind::Compile, |span| (span.name, span.bytes) = (name.clone(), text.len()));
        let result = self.backend.client.compile(text, *tuning);
        drop(span);
        log::debug!("compiling program {name} ({} bytes, {tuning:?}) took {:.1?}", text.len(), start.elapsed());
        // The program runs while it is being stored.
        self.compilation.finish(|| result.map_err(|error| error.context(format_args!("compiling program {name}"))));
        if let (Some(disk), Some(Ok(executable))) = (&self.backend.disk, self.compilation.ready())
            && let Err(error) = executable.serialize(|bytes| disk.store(&self.digest, bytes))
        {
            log::info!("the plugin cannot serialize program {name} for the disk cache: {error}");
        }
    }

    fn load(&self, stored: &[u8], guess: Option<Arc<Guess>>) -> Option<Executable> {
        let Backend { client, counters, .. } = &*self.backend;
        let name = &self.compilation.name;
        let _span = profile::span(Kind::CacheLoad, |span| (span.name, span.bytes) = (name.clone(), stored.len()));
        if let Some(executable) = guess.and_then(|guess| guess.take()) {
            log::debug!("program {name} was loaded ahead");
            return Some(executable);
        }
        let recount = |error: &crate::Error| {
            log::info!("the plugin cannot load program {name} from the disk cache: {error}");
            counters.disk_cache_hits.fetch_sub(1, Relaxed);
            counters.compiles.fetch_add(1, Relaxed);
        };
        client.deserialize(stored).inspect_err(recount).ok()
    }
}

impl Drop for Job {
    /// However a job ends, nobody is left waiting for it.
    fn drop(&mut self) {
        self.compilation.finish(|| Err(error!(Internal, "a compile was abandoned")));
    }
}

#[cfg(test)]
mod tests;
