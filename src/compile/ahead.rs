//! Loading executables before they are asked for.
//!
//! The disk cache notes which program was asked for after each. When one is found there, those that followed it in the
//! last run are loaded on threads of their own. A guess only ever stands in for loading an entry that has been asked
//! for and found intact, so it changes neither what runs nor what is counted.

use std::collections::VecDeque;
use std::sync::Arc;

use blake3::Hash;
use parking_lot::Mutex;

use super::disk::DiskCache;
use super::mappings::Mappings;
use super::pool::Pool;
use crate::pjrt::{Client, Executable};

/// How many guesses may be open at first. A right one allows one more and a wasted one one fewer, so a process wastes
/// no more loads than this and the number that it foresaw.
const FIRST_DEPTH: usize = 8;
const MOST_DEPTH: usize = 32;
/// Of the entries of the open guesses.
const MOST_BYTES: u64 = 64 << 20;

enum Progress {
    Queued,
    Loaded(Executable),
    Over,
}

/// A program that is expected. Its lock is held while it loads, and dropping it calls off a load that has not begun.
pub(super) struct Guess {
    digest: Hash,
    bytes: u64,
    progress: Mutex<Progress>,
}

impl Guess {
    /// Waits for a load that is under way, and calls off one that is not.
    pub fn take(&self) -> Option<Executable> {
        match std::mem::replace(&mut *self.progress.lock(), Progress::Over) {
            Progress::Loaded(executable) => Some(executable),
            Progress::Queued | Progress::Over => None,
        }
    }

    fn load(&self, client: &'static Client, disk: &DiskCache) {
        let mut progress = self.progress.lock();
        if matches!(*progress, Progress::Queued) {
            // A failure is met again, and reported, if the program is asked for.
            let executable = disk.peek(&self.digest).and_then(|stored| client.deserialize(&stored).ok());
            *progress = executable.map_or(Progress::Over, Progress::Loaded);
        }
    }
}

/// What is known of a program as it is asked for.
#[derive(Default)]
pub(super) struct Arrival {
    pub guess: Option<Arc<Guess>>,
    /// The program before it, unless the disk cache already has the two in this order.
    pub newly_after: Option<Hash>,
}

pub(super) struct Ahead {
    client: &'static Client,
    disk: Arc<DiskCache>,
    state: Mutex<State>,
    mappings: Option<Mappings>,
    /// Not the compiler's, so that nothing that has been asked for queues behind a guess.
    pub pool: Pool,
}

struct State {
    last_asked: Option<Hash>,
    /// In the order expected.
    open: VecDeque<Arc<Guess>>,
    depth: usize,
}

impl Ahead {
    pub fn new(client: &'static Client, disk: Arc<DiskCache>, threads: usize) -> Ahead {
        let state = Mutex::new(State { last_asked: None, open: VecDeque::new(), depth: FIRST_DEPTH });
        let mappings = Mappings::of_this_process().filter(|_| client.abilities().host_code);
        Ahead { client, disk, state, mappings, pool: Pool::new(threads) }
    }

    /// Hears of each program that is not in memory. Gives up the guesses before it, or all if it is not among them.
    pub fn arrive(&self, digest: &Hash) -> Arrival {
        let mut state = self.state.lock();
        let before = state.last_asked.replace(*digest);
        let newly_after = before.filter(|before| self.disk.follower(before) != Some(*digest));
        let passed = state.open.iter().take_while(|guess| guess.digest != *digest).count();
        let wasted: Vec<_> = state.open.drain(..passed).collect();
        let guess = state.open.pop_front();
        // With no guess too, so that a process which has stopped guessing can begin again.
        let was_foreseen = guess.is_some() || (before.is_some() && newly_after.is_none());
        state.depth = (state.depth - wasted.len() + usize::from(was_foreseen)).min(MOST_DEPTH);
        // Freeing an executable calls the plugin, which is not done under the lock.
        drop(state);
        drop(wasted);
        Arrival { guess, newly_after }
    }

    /// Starts to load what followed the last program to arrive, up to one that is in memory or no longer on disk.
    pub fn look(&self, is_in_memory: impl Fn(&Hash) -> bool) {
        let mut state = self.state.lock();
        while state.open.len() < state.depth
            && let Some(guess) = self.next_guess(&state).filter(|guess| !is_in_memory(&guess.digest))
        {
            let guess = Arc::new(guess);
            let (client, disk, wanted) = (self.client, self.disk.clone(), Arc::downgrade(&guess));
            self.pool.submit(move || wanted.upgrade().into_iter().for_each(|guess| guess.load(client, &disk)));
            state.open.push_back(guess);
        }
    }

    fn next_guess(&self, State { last_asked, open, .. }: &State) -> Option<Guess> {
        let digest = self.disk.follower(&open.back().map(|guess| guess.digest).or(*last_asked)?)?;
        let bytes = self.disk.size(&digest)?;
        // The notes of several runs can form a loop.
        let is_new = open.iter().all(|guess| guess.digest != digest);
        let total = open.iter().map(|guess| guess.bytes).sum::<u64>().saturating_add(bytes);
        let fits = total <= MOST_BYTES && self.mappings.as_ref().is_none_or(|it| it.can_spare(total as usize));
        (is_new && fits).then(|| Guess { digest, bytes, progress: Mutex::new(Progress::Queued) })
    }
}

#[cfg(test)]
mod tests;
