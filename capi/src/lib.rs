//! The C ABI of TorchTPU: a module for each object. Each becomes a section of `headers/torchtpu.h`, with its doc comments.
//!
//! Every export runs inside [`boundary::guard`] or [`boundary::quietly`], and takes its pointers through the helpers
//! there. Their safety contract is the one at the top of the header: a pointer is null or valid for the call.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod boundary;

// In the header's order.
pub mod version;

pub mod error;

pub mod log;

pub mod plugin;

pub mod device;

pub mod dtype;

pub mod storage;

pub mod tensor;

pub mod stream;

pub mod event;

pub mod generator;

pub mod communicator;

pub mod arg;

pub mod op;

pub mod program;

pub mod capture;

pub mod graph;

pub mod dlpack;

pub mod safetensors;

pub mod bundle;

pub mod export;

pub mod target;

pub mod cache;

pub mod stats;

pub mod profile;

pub mod observer;
