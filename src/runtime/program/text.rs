//! Programs that a client wrote in StableHLO.

use super::{Effects, Layout, Program};
use crate::hlo::{self, Imported};
use crate::runtime::Context;
use crate::tensor::Geometry;
use crate::{Error, ErrorKind, Result, error};

const NAME: &str = "a StableHLO program";

impl Program {
    /// It is compiled here, alone, so that a wrong program never takes the ops that it is fused with down with it.
    pub fn compile(source: &[u8]) -> Result<Self> {
        let program = Self::parse(source)?;
        // The same text as a tape of this one node has, so that such a tape finds it compiled.
        let function = &program.function;
        let alone =
            hlo::build(|| function.call(&function.parameters.iter().cloned().map(hlo::parameter).collect::<Vec<_>>()))?;
        if let Err(joined) = check(&alone.module(&[])) {
            // The compiler's complaints about the text as it was given have the client's own lines and names.
            let given = || check(&String::from_utf8_lossy(source)).err();
            let cause = if joined.ends_a_wait() { joined } else { given().unwrap_or(joined) };
            let kind = if cause.kind() == ErrorKind::Device { ErrorKind::InvalidArgument } else { cause.kind() };
            return Err(Error::new(kind, cause));
        }
        Ok(program)
    }

    /// Reads only its outline, so it may be meant for another plugin.
    pub fn parse(source: &[u8]) -> Result<Self> {
        if source.starts_with(b"ML\xefR") {
            return Err(error!(Unsupported, "the program is MLIR bytecode, not StableHLO text"));
        }
        let text = str::from_utf8(source).map_err(|_| error!(InvalidArgument, "the program is not UTF-8 text"))?;
        let Imported { inputs, outputs, function } = hlo::import(text)?;
        let geometry = |ty: &hlo::Type| Geometry::new(ty.dtype, &ty.shape, None, 0);
        let inputs = inputs.iter().map(geometry).collect::<Result<Vec<_>>>()?;
        outputs.iter().try_for_each(|ty| geometry(ty).map(drop))?;
        let filled: Vec<usize> = (0..inputs.len()).filter(|&at| inputs[at].numel() > 0).collect();
        Ok(Self {
            name: NAME,
            operands: function.kept.iter().map(|&at| filled[at]).collect(),
            inputs,
            constants: Vec::new(),
            function,
            feeds: Vec::new(),
            effects: Effects::default(),
            layout: Layout::plain(&outputs),
            chain: None,
        })
    }

    /// One that was written in StableHLO, as it was read.
    pub fn as_imported(&self) -> Result<Imported> {
        if self.name != NAME {
            return Err(error!(Unsupported, "expected a program that was written in StableHLO, got {}", self.name));
        }
        let (inputs, outputs) = (self.inputs.iter().map(Geometry::ty), self.outputs().map(Geometry::ty));
        Ok(Imported { inputs: inputs.collect(), outputs: outputs.collect(), function: self.function.clone() })
    }
}

fn check(text: &str) -> Result<()> {
    crate::pjrt::refuse_forked_child()?;
    Context::get()?.device(0)?.compiler.get_text(text).wait().map(drop)
}
