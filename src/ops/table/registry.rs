//! Ops that a client has written in StableHLO. They are found and called as the table's are, and last as long.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use super::Op;
use super::argument::{FromInput, Input, Returned};
use super::entry::take;
use super::schema::Parameter;
use crate::hlo::{Imported, Shown, Type, Value};
use crate::{Result, ensure, error, reject, require};

/// Above the index of any entry of the table.
const FIRST_INDEX: usize = 1 << 24;

static REGISTRY: RwLock<BTreeMap<String, Entry>> = RwLock::new(BTreeMap::new());

/// The ops that have asked for a [`replacement`] and found none, with their operands' types. Those kernels are kept.
static UNREPLACED: Mutex<Vec<(String, Vec<Type>)>> = Mutex::new(Vec::new());

struct Entry {
    op: &'static Op,
    /// One for each list of input types. None is ever replaced, so a kernel that was lowered stays right.
    functions: Arc<RwLock<Vec<Imported>>>,
}

/// Makes `function` what the op `name` does for inputs of its types.
pub fn register(name: &str, function: Imported) -> Result<()> {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
    // The namespace keeps it apart from the entries that the table may gain.
    ensure!(
        name.split_once("::").is_some_and(|(space, base)| is_word(space) && is_word(base) && space != "aten"),
        "cannot register {name:?}: an op's name is like \"mylib::swish\", with a namespace that is not `aten`"
    );
    let mut registry = REGISTRY.write();
    let is_late = UNREPLACED.lock().iter().any(|(op, types)| op == name && *types == function.inputs);
    ensure!(!is_late, "cannot register {name} for {}: the op has been called so already", show(&function.inputs));
    let index = FIRST_INDEX + registry.len();
    let entry = registry.entry(name.into()).or_insert_with(|| Entry::new(index, schema(name, &function)));
    let (known, new) = (entry.op.schema().to_string_lossy(), schema(name, &function));
    ensure!(known == new, "cannot register {new}: it is registered as {known}");

    let mut functions = entry.functions.write();
    match functions.iter().find(|known| known.inputs == function.inputs) {
        None => functions.push(function),
        Some(known) => {
            let is_same = known.function.fingerprint == function.function.fingerprint;
            ensure!(is_same, "{name} is already registered for {}, as another program", show(&function.inputs));
        }
    }
    Ok(())
}

/// What the kernel that replaces the entry `op` gives, if one is registered as `torchtpu::{op}` for these types.
pub fn replacement(op: &str, operands: &[Value], result: Type) -> Option<Value> {
    let (name, types) = (format!("torchtpu::{op}"), operands.iter().map(|it| it.ty()).collect::<Vec<_>>());
    let registry = REGISTRY.read();
    let functions = registry.get(&name).map(|entry| entry.functions.read());
    let Some(function) = functions.iter().flat_map(|it| it.iter()).find(|function| function.inputs == types) else {
        let (mut unreplaced, call) = (UNREPLACED.lock(), (name, types));
        if !unreplaced.contains(&call) {
            unreplaced.push(call);
        }
        return None;
    };
    let (wanted, given) = ([result], &function.outputs);
    require!(*given == wanted, "the kernel that is registered as {name} gives {}, not {}", show(given), show(&wanted));
    Some(function.call(operands)[0])
}

pub(super) fn find(name: &str) -> Result<&'static Op> {
    let found = REGISTRY.read().get(name).map(|entry| entry.op);
    found.ok_or_else(|| error!(InvalidArgument, "unknown op `{name}`: none has been registered by that name"))
}

fn schema(name: &str, function: &Imported) -> String {
    let parameters: Vec<String> = (0..function.inputs.len()).map(|at| format!("Tensor x{at}")).collect();
    let results = match function.outputs.len() {
        1 => "Tensor".into(),
        count => format!("({})", vec!["Tensor"; count].join(", ")),
    };
    format!("{name}({}) -> {results}", parameters.join(", "))
}

fn show(types: &[Type]) -> String {
    format!("({})", types.iter().map(|ty| Shown(ty).to_string()).collect::<Vec<_>>().join(", "))
}

impl Entry {
    fn new(index: usize, schema: String) -> Self {
        let functions = Arc::<RwLock<Vec<Imported>>>::default();
        let (shared, count) = (functions.clone(), super::schema::parse(&schema).1.len());
        let lower = move |inputs: &mut dyn Iterator<Item = (&Parameter, Input)>| {
            let arguments: Vec<Value> = (0..count).map(|_| take(inputs)).collect();
            let (types, functions): (Vec<Type>, _) = (arguments.iter().map(|it| it.ty()).collect(), shared.read());
            let Some(function) = functions.iter().find(|function| function.inputs == types) else {
                let known: Vec<String> = functions.iter().map(|it| show(&it.inputs)).collect();
                reject!(InvalidArgument, "got {}, but it is registered for {}", show(&types), known.join(" or "))
            };
            function.call(&arguments).into_iter().map(Returned::New).collect()
        };
        let op = Op::new(index, &schema, &vec![Value::TREATMENT; count], Box::new(lower));
        Self { op: Box::leak(Box::new(op)), functions }
    }
}
