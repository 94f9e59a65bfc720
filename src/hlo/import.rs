//! StableHLO text from outside, as a function that traced ones can call.
//!
//! The core links no MLIR, so this reads only the outline of a module: its symbols, which it renames so that they can
//! join any other module, and the type of `main`. What the functions mean is for the plugin to judge.

use std::collections::HashMap;
use std::sync::Arc;

use super::builder::append;
use super::tokens::{self, Token};
use super::{Function, Traits, Type, Value, build, full, parameter};
use crate::{Result, ensure, error};

#[derive(Clone)]
pub struct Imported {
    pub inputs: Vec<Type>,
    pub outputs: Vec<Type>,
    /// Takes the inputs, and returns the outputs, that have elements.
    pub function: Arc<Function>,
}

impl Imported {
    /// Calls it from the function being traced, with all its inputs, and returns all its outputs.
    pub fn call(&self, inputs: &[Value]) -> Vec<Value> {
        let filled: Vec<Value> = inputs.iter().copied().filter(|input| input.numel() > 0).collect();
        let kept: Vec<Value> = self.function.kept.iter().map(|&at| filled[at]).collect();
        let mut results = self.function.call(&kept).into_iter();
        let output = |ty: &Type| if ty.numel() == 0 { Some(full(ty.dtype, &ty.shape, 0)) } else { results.next() };
        self.outputs.iter().filter_map(output).collect()
    }
}

pub fn import(text: &str) -> Result<Imported> {
    let tokens = tokens::read(text)?;
    check_self_contained(&tokens)?;
    let items: Vec<&[Token]> = tokens::items(module_body(&tokens)?).collect();
    let main = items.iter().position(|item| item[0].symbol() == Some("main"));
    let main = main.ok_or_else(|| error!(InvalidArgument, "the program has no `func.func @main`"))?;
    let (inputs, outputs) = signature(&items[main + 1..])?;
    ensure!(!outputs.is_empty(), "the program's `main` returns nothing");

    let prefix = format!("@p{}_", &blake3::hash(text.as_bytes()).to_hex()[..32]);
    let call = || {
        let argument = |ty: &Type| if ty.numel() == 0 { full(ty.dtype, &ty.shape, 0) } else { parameter(ty.clone()) };
        let arguments: Vec<Value> = inputs.iter().map(argument).collect();
        let results = append("func.call", &arguments, format!("callee = {prefix}{main}"), vec![], outputs.clone());
        results.into_iter().filter(|result| result.numel() > 0).collect()
    };
    let mut function = build(call)?;
    function.imported = renamed(&items, &prefix);
    let has_loop = function.imported.contains("stablehlo.while");
    // Nothing is known of what it does, so it gets the compiler's full care.
    function.traits =
        Traits { work: 1 << 32, arithmetic: 1 << 32, is_costly: true, has_long_sum: true, has_loop, ..function.traits };
    Ok(Imported { inputs, outputs, function: Arc::new(function) })
}

/// Refuses a program that needs the host or other devices. It would wait for them in vain, or compute only its share.
fn check_self_contained(tokens: &[Token]) -> Result<()> {
    for (at, token) in tokens.iter().enumerate() {
        match token.text.trim_matches('"') {
            op @ ("stablehlo.send" | "stablehlo.recv" | "stablehlo.infeed" | "stablehlo.outfeed") => {
                return Err(error!(Unsupported, "the program has a `{op}`, but cannot call back to the host"));
            }
            name @ ("mhlo.num_partitions" | "mhlo.num_replicas") => {
                if let Some(count) = tokens.get(at + 2).map(|count| count.text).filter(|&count| count != "1") {
                    return Err(error!(Unsupported, "the program has `{name} = {count}`, but runs on one device"));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// What is inside `module { ... }`, or everything if the module is implicit.
fn module_body<'a, 'b>(tokens: &'a [Token<'b>]) -> Result<&'a [Token<'b>]> {
    if tokens.iter().any(|token| token.text == "dense_resource") {
        return Err(error!(Unsupported, "the program has a `dense_resource`: make it a `dense` constant, or an input"));
    }
    let items: Vec<&[Token]> = tokens::items(tokens).collect();
    let heads: Vec<&str> =
        items.iter().map(|item| if item[0].symbol().is_some() { "@" } else { item[0].text }).collect();
    if let Some([alias, _]) = heads.windows(2).find(|pair| pair[0].starts_with(['#', '!']) && pair[1] == "=") {
        return Err(error!(Unsupported, "the program defines the alias `{alias}`: write it out where it is used"));
    }
    match heads[..] {
        ["module", "{"] | ["module", "@", "{"] | ["module", "attributes", "{", "{"] => {}
        ["module", "@", "attributes", "{", "{"] => {}
        ["module", ..] => return Err(error!(InvalidArgument, "the program is not one `module {{ ... }}`")),
        ["\"builtin.module\"" | "\"func.func\"", ..] => {
            return Err(error!(Unsupported, "the program's functions are in MLIR's generic form: print them as usual"));
        }
        _ => return Ok(tokens),
    }
    Ok(tokens::inside(items[items.len() - 1]))
}

/// The types in what follows a function's name.
fn signature(items: &[&[Token]]) -> Result<(Vec<Type>, Vec<Type>)> {
    let malformed = || error!(InvalidArgument, "the program's `main` has a malformed signature");
    let list = |item: &[Token]| -> Result<Vec<Type>> {
        let items: Vec<&[Token]> = tokens::items(tokens::inside(item)).collect();
        let declarations = items.split(|item| item[0].text == ",").filter(|declaration| !declaration.is_empty());
        let type_of = |declaration: &[&[Token]]| {
            let name = declaration.iter().position(|item| item[0].text == ":").map_or(0, |colon| colon + 1);
            tensor_type(&declaration[name..])
        };
        declarations.map(type_of).collect()
    };
    let (parameters, rest) = items.split_first().filter(|(first, _)| first[0].text == "(").ok_or_else(malformed)?;
    let outputs = match rest {
        [arrow, results, ..] if arrow[0].text == "->" && results[0].text == "(" => list(results),
        [arrow, result @ ..] if arrow[0].text == "->" => tensor_type(result).map(|ty| vec![ty]),
        _ => Ok(Vec::new()),
    };
    Ok((list(parameters)?, outputs?))
}

/// The type with which `items` begin.
fn tensor_type(items: &[&[Token]]) -> Result<Type> {
    let (mut text, mut depth) = (String::new(), 0);
    for token in items.iter().map(|item| item[0].text).take_while(|&token| token != "{") {
        text += token;
        depth += i32::from(token == "<") - i32::from(token == ">");
        if token == ">" && depth == 0 {
            break;
        }
    }
    Type::parse(&text).map_err(|error| error.context("the program's `main`"))
}

/// The definitions, private, and each named by `prefix` and the position of its name among the items.
fn renamed(items: &[&[Token]], prefix: &str) -> String {
    let mut defined = HashMap::new();
    for (position, item) in items.iter().enumerate() {
        item[0].symbol().map(|name| defined.entry(name).or_insert(position));
    }
    let (mut text, mut previous) = (String::new(), "");
    for token in items.iter().copied().flatten() {
        text += token.space;
        match (previous, token.text, token.symbol().and_then(|name| defined.get(name))) {
            (_, "func.func", _) => text += "func.func private",
            ("func.func", "public" | "private" | "nested", _) => {}
            // The target of a custom call is only written like a symbol.
            (_, _, Some(position)) if !previous.ends_with(".custom_call") => text += &format!("{prefix}{position}"),
            (_, other, _) => text += other,
        }
        previous = token.text;
    }
    text + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DType;

    #[test]
    fn reads_the_signature_and_renames_only_symbols() {
        let imported = import(
            r#"#loc1 = loc("x@main")
            module @jit attributes {mhlo.num_replicas = 1 : i32} {
              func.func public @main(%x: tensor<2x3xcomplex<f32>> {a = "b, c"} loc(#loc1), %y: tensor<0xi1>)
                  -> (tensor<f8E5M2> {jax.result_info = "@main"}) { // calls @Qr (
                %0 = call @"Qr"() : () -> tensor<f8E5M2> loc(#loc1)
                return %0 : tensor<f8E5M2>
              }
              func.func @Qr() -> tensor<f8E5M2> { %0 = stablehlo.custom_call @Qr() : () -> tensor<f8E5M2> }
            } loc(#loc1)"#,
        )
        .unwrap();
        assert_eq!(imported.inputs, [Type::new(DType::C64, &[2, 3]), Type::new(DType::Bool, &[0])]);
        assert_eq!(imported.outputs, [Type::new(DType::F8E5M2, &[])]);
        assert_eq!(imported.function.parameters, imported.inputs[..1]);
        let text = &imported.function.imported;
        assert_eq!((text.matches("func.func private").count(), text.matches("@p").count()), (2, 3), "{text}");
        assert!(text.contains("custom_call @Qr()") && text.contains(r#""@main""#) && !text.contains("loc"), "{text}");
    }

    #[test]
    fn what_cannot_be_called_is_refused_by_name() {
        for (text, cause) in [
            ("", "no `func.func @main`"),
            ("func.func @main", "malformed signature"),
            ("func.func @main() { return }", "returns nothing"),
            ("func.func @main(%x: tensor<?xf32>) -> tensor<f32> {}", "`tensor<?xf32>`"),
            ("func.func @main() -> !stablehlo.token {}", "`!stablehlo.token`"),
            ("func.func @main() -> tensor<4294967296x4294967296xf32> {}", "overflows"),
            ("func.func @main() -> tensor<f32> {", "line 1: `{` is never closed"),
            ("\n)", "line 2: `)` closes nothing"),
            ("\"abc", "string"),
            ("func.func @main() { \"stablehlo.recv\"(%0) }", "cannot call back to the host"),
            ("module attributes {mhlo.num_partitions = 2 : i32} {}", "`mhlo.num_partitions = 2`"),
            ("module {} module {}", "not one `module"),
            ("#map = affine_map<() -> ()> module {}", "alias `#map`"),
            ("\"builtin.module\"() ({}) : () -> ()", "generic form"),
        ] {
            let error = import(text).err().unwrap_or_else(|| panic!("{text} was accepted"));
            assert!(error.message().contains(cause), "{error}");
        }
    }
}
