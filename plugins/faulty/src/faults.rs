//! The faults that a test asks for, and which of them strikes a call.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;

use crate::corrupt::Bugs;
use crate::failure::{Failure, INTERNAL, RESOURCE_EXHAUSTED, Result};
use crate::work::Work;
use crate::{functions, rehearsal};

const EXECUTE: &str = "LoadedExecutable_Execute";
const DOWNLOAD: &str = "Buffer_ToHostBuffer";
/// The functions whose work goes on after they return.
const ASYNCHRONOUS: [&str; 4] = [EXECUTE, "Client_BufferFromHostBuffer", DOWNLOAD, "Buffer_CopyToDevice"];
/// What a breach of a TPU's rules can do. The rehearsal refuses the first two unless it is told otherwise.
const HARMS: [&str; 3] = ["refused", "inexact", "slow"];

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Fail,
    FailAfter,
    FailLate,
    Stall,
    StallLate,
    Corrupt,
}

struct Rule {
    action: Action,
    function: &'static str,
    /// Which call of the function, from 1. `None` is every one.
    turn: Option<u64>,
    is_out_of_memory: bool,
}

pub struct Faults {
    rules: Vec<Rule>,
    pub memory: Option<usize>,
    pub latency: Duration,
    /// What a device computes in a second, if its time is simulated.
    pub flops: Option<f64>,
    pub version: Option<(i32, i32)>,
    pub growth: usize,
    pub missing: Vec<&'static str>,
    pub check_leaks: bool,
    pub drops_layouts: bool,
    harms: Vec<&'static str>,
    pub bugs: Bugs,
    pub tally: Mutex<Tally>,
    /// Over when these faults are replaced.
    lifted: Work,
}

/// What has happened since the faults were set.
#[derive(Default)]
pub struct Tally {
    pub calls: BTreeMap<&'static str, u64>,
    pub injected: u64,
    pub stalled: u64,
    /// Of the launches whose time was simulated.
    pub flops: f64,
}

/// What a call that goes ahead has coming.
pub struct Fate {
    /// Its result, once it has had its effect on its arguments.
    pub after: Result,
    /// What the work that it starts has to wait for, and fails with.
    pub late: Work,
    /// Whether it succeeds with wrong values.
    pub corrupts: bool,
}

/// Changes a high bit of the last element, or all of a last byte that may be a truth value.
pub fn corrupt(data: &mut [u8]) {
    if let Some(last) = data.last_mut() {
        *last ^= if *last <= 1 { 1 } else { 0x40 };
    }
}

static CURRENT: LazyLock<Mutex<Arc<Faults>>> = LazyLock::new(Mutex::default);

pub fn current() -> Arc<Faults> {
    CURRENT.lock().clone()
}

pub fn inject(words: &str) -> Result<(), String> {
    let mut faults = Faults::default();
    for word in words.split_whitespace() {
        faults.add(word).ok_or_else(|| format!("{word:?} is not a fault: see plugins/faulty/README.md"))?;
    }
    let old = std::mem::replace(&mut *CURRENT.lock(), Arc::new(faults));
    old.lifted.finish(Ok(()));
    Ok(())
}

impl Default for Faults {
    fn default() -> Self {
        Self {
            rules: Vec::new(),
            memory: None,
            latency: Duration::from_micros(if rehearsal::is_on() { 0 } else { 200 }),
            flops: None,
            version: None,
            growth: 0,
            missing: Vec::new(),
            check_leaks: false,
            drops_layouts: false,
            harms: HARMS[..2].to_vec(),
            bugs: Bugs::default(),
            tally: Mutex::default(),
            lifted: Work::pending(),
        }
    }
}

impl Faults {
    fn add(&mut self, word: &str) -> Option<()> {
        let (key, value) = word.split_once('=').unwrap_or((word, ""));
        match key {
            "fail" => self.rules.push(Rule::new(Action::Fail, value)?),
            "fail_after" => self.rules.push(Rule::new(Action::FailAfter, value)?),
            "fail_late" => self.rules.push(Rule::new(Action::FailLate, value)?),
            "stall" => self.rules.push(Rule::new(Action::Stall, value)?),
            "stall_late" => self.rules.push(Rule::new(Action::StallLate, value)?),
            "corrupt" => self.rules.push(Rule::new(Action::Corrupt, value)?),
            "swap" | "crash" => self.bugs.add(key, value)?,
            "memory" => self.memory = Some(number(value)?),
            "latency" => self.latency = Duration::from_micros(number(value)?),
            "flops" => self.flops = Some(number(value).filter(|&rate| rate >= 1.0)?),
            "version" => self.version = Some(value.split_once('.').and_then(|(a, b)| number(a).zip(number(b)))?),
            "growth" => self.growth = number(value)?,
            "missing" => self.missing.push(function(value)?),
            "check_leaks" if value.is_empty() => self.check_leaks = true,
            "drop_layouts" if value.is_empty() => self.drops_layouts = true,
            "refuse" => {
                let known = |given| HARMS.into_iter().find(|&harm| harm == given);
                self.harms = value.split_terminator(',').map(known).collect::<Option<_>>()?;
            }
            _ => return None,
        }
        Some(())
    }

    pub fn refuses(&self, harm: &str) -> bool {
        self.harms.contains(&harm)
    }

    /// Counts a call, and fails or stalls it if a rule says so.
    pub fn strike(&self, function: &'static str) -> Result<Fate> {
        let mut fate = Fate { after: Ok(()), late: Work::over(Ok(())), corrupts: false };
        let mut tally = self.tally.lock();
        let turn = *tally.calls.entry(function).and_modify(|calls| *calls += 1).or_insert(1);
        let applies = |rule: &&Rule| rule.function == function && rule.turn.is_none_or(|wanted| wanted == turn);
        let Some(rule) = self.rules.iter().find(applies) else { return Ok(fate) };
        tally.injected += 1;
        tally.stalled += u64::from(matches!(rule.action, Action::Stall | Action::StallLate));
        drop(tally);
        let code = if rule.is_out_of_memory { RESOURCE_EXHAUSTED } else { INTERNAL };
        let failure = Failure::new(code, format_args!("injected failure of PJRT_{function}"));
        match rule.action {
            // A destructor cannot be called again, and the error of a wait says that the work is over.
            Action::Fail if !function.ends_with("_Destroy") && function != "Event_Await" => return Err(failure),
            Action::Fail | Action::FailAfter => fate.after = Err(failure),
            Action::FailLate => fate.late = Work::over(Err(failure)),
            Action::Stall => self.lifted.wait()?,
            Action::StallLate => fate.late = self.lifted.clone(),
            Action::Corrupt => fate.corrupts = true,
        }
        Ok(fate)
    }
}

impl Rule {
    /// From `NAME[@TURN][:oom]`.
    fn new(action: Action, text: &str) -> Option<Self> {
        let (text, is_out_of_memory) = text.strip_suffix(":oom").map_or((text, false), |text| (text, true));
        let (function, turn) = match text.split_once('@') {
            Some((name, turn)) => (function(name)?, Some(number(turn).filter(|&turn| turn > 0)?)),
            None => (function(text)?, None),
        };
        let can_happen = match action {
            Action::Fail | Action::Stall => true,
            Action::FailAfter => function == EXECUTE,
            Action::Corrupt => [EXECUTE, DOWNLOAD].contains(&function),
            Action::FailLate | Action::StallLate => ASYNCHRONOUS.contains(&function),
        };
        can_happen.then_some(Self { action, function, turn, is_out_of_memory })
    }
}

fn function(name: &str) -> Option<&'static str> {
    functions::NAMES.iter().map(|known| functions::short(known)).find(|&known| known == name)
}

fn number<T: FromStr>(text: &str) -> Option<T> {
    text.parse().ok()
}
