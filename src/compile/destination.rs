//! Executables that are compiled in one process, to be loaded by another.

use super::Target;
use super::pool::on_compile_thread;
use crate::Result;
use crate::pjrt::{Client, Machine, Tuning};

/// What such an executable is compiled for.
pub enum Destination {
    /// Devices like this client's.
    Local(&'static Client),
    Tpu(Target),
}

impl Destination {
    pub fn machine(&self) -> Result<Machine> {
        match self {
            Self::Local(client) => Ok(client.machine()),
            Self::Tpu(target) => target.topology.machine(),
        }
    }

    /// What [`super::Compiler::load`] takes on that machine. No cache is used: a plugin need not be able to serialize
    /// an executable that it has loaded.
    pub fn compile(&self, text: &str) -> Result<Vec<u8>> {
        let text = text.to_owned();
        let bytes = match self {
            &Self::Local(client) => {
                on_compile_thread("a program", move || client.compile(&text, Tuning::NONE)?.serialize(<[u8]>::to_vec))
            }
            Self::Tpu(target) => {
                let topology = target.topology.clone();
                on_compile_thread("a program for a TPU", move || topology.serialize(&text))
            }
        };
        let device = self.machine()?.device;
        bytes.map_err(|error| error.context(format_args!("compiling for {device}")))
    }
}
