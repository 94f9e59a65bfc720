//! Work that ends later, and the link over which the news of its end reaches the host.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use parking_lot::Mutex;

use crate::failure::Result;
use crate::faults;

type Listener = Box<dyn FnOnce(Result) + Send>;

enum State {
    Pending(Vec<Listener>),
    Over(Result),
}

#[derive(Clone)]
pub struct Work(Arc<Mutex<State>>);

static IN_FLIGHT: AtomicUsize = AtomicUsize::new(0);

thread_local!(static IS_LINK: Cell<bool> = const { Cell::new(false) });

/// The pieces of work whose listeners have not all returned.
pub fn in_flight() -> usize {
    IN_FLIGHT.load(Ordering::SeqCst)
}

/// Whether this is the one thread on which all work ends.
pub fn is_on_link() -> bool {
    IS_LINK.get()
}

impl Work {
    pub fn pending() -> Self {
        Self(Arc::new(Mutex::new(State::Pending(Vec::new()))))
    }

    pub fn over(result: Result) -> Self {
        Self(Arc::new(Mutex::new(State::Over(result))))
    }

    /// Over when all the parts are, with the failure of the first that has one.
    pub fn all(parts: Vec<Work>) -> Self {
        /// Ends the whole when the last part lets go of it.
        struct Join(Work, Vec<Work>);
        impl Drop for Join {
            fn drop(&mut self) {
                self.0.finish(self.1.iter().flat_map(Work::outcome).collect());
            }
        }
        let whole = Self::pending();
        let join = Arc::new(Join(whole.clone(), parts));
        for part in &join.1 {
            let join = join.clone();
            part.then(move |_| drop(join));
        }
        whole
    }

    /// Over when this is, and never a failure.
    pub fn ended(&self) -> Self {
        let (ended, to_end) = Self::pending().twice();
        self.then(move |_| to_end.finish(Ok(())));
        ended
    }

    /// The same work as the host sees it: over after the latency, and after `arrive` has run on the link's thread.
    pub fn late(&self, arrive: impl FnOnce(&Result) + Send + 'static) -> Self {
        let (late, to_end) = Self::pending().twice();
        IN_FLIGHT.fetch_add(1, Ordering::SeqCst);
        self.then(move |result| {
            send(Box::new(move || {
                arrive(&result);
                to_end.finish(result);
                IN_FLIGHT.fetch_sub(1, Ordering::SeqCst);
            }));
        });
        late
    }

    pub fn twice(self) -> (Self, Self) {
        (self.clone(), self)
    }

    pub fn finish(&self, result: Result) {
        let before = std::mem::replace(&mut *self.0.lock(), State::Over(result.clone()));
        let State::Pending(listeners) = before else { panic!("work ends once") };
        listeners.into_iter().for_each(|listener| listener(result.clone()));
    }

    /// Calls the listener at the end, or at once if that has come.
    pub fn then(&self, listener: impl FnOnce(Result) + Send + 'static) {
        let result = match &mut *self.0.lock() {
            State::Pending(listeners) => return listeners.push(Box::new(listener)),
            State::Over(result) => result.clone(),
        };
        listener(result);
    }

    pub fn outcome(&self) -> Option<Result> {
        match &*self.0.lock() {
            State::Pending(_) => None,
            State::Over(result) => Some(result.clone()),
        }
    }

    pub fn wait(&self) -> Result {
        let (sender, receiver) = mpsc::channel();
        self.then(move |result| drop(sender.send(result)));
        receiver.recv().expect("pending work keeps its listeners")
    }
}

type Message = Box<dyn FnOnce() + Send>;

/// A thread that delivers messages in the order given, each no sooner than it is due.
pub struct Timer(Sender<(Instant, Message)>);

impl Timer {
    pub fn start(name: &str) -> Self {
        let (sender, receiver) = mpsc::channel::<(Instant, Message)>();
        let carry = move || {
            for (due, message) in receiver {
                std::thread::sleep(due.saturating_duration_since(Instant::now()));
                message();
            }
        };
        std::thread::Builder::new().name(name.into()).spawn(carry).expect("a thread can be started");
        Self(sender)
    }

    pub fn at(&self, due: Instant, message: Message) {
        self.0.send((due, message)).expect("its thread outlives it");
    }
}

fn send(message: Message) {
    static LINK: LazyLock<Timer> = LazyLock::new(|| {
        let link = Timer::start("faulty-link");
        link.at(Instant::now(), Box::new(|| IS_LINK.set(true)));
        link
    });
    LINK.at(Instant::now() + faults::current().latency, message);
}
