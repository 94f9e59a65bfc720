//! A manifest's options, in the forms that PJRT takes them.

use std::collections::BTreeMap;

use pjrt_sys as sys;
use pjrt_sys::protos::xla;
use prost::Message;
use serde::Deserialize;

use super::grown::Grown;
use super::replicas::Replicas;

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
enum Value {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
}

/// Sorted, so that its `Debug` form can be part of a cache key.
#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Options(BTreeMap<String, Value>);

impl Options {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn set(&mut self, name: &str, number: i64) {
        self.0.insert(name.into(), Value::Int(number));
    }

    /// The options for creating a client. They point into `self`.
    pub fn named_values(&self) -> Vec<sys::PJRT_NamedValue> {
        let convert = |(name, value): (&String, &Value)| {
            let mut named = sys::PJRT_NamedValue::new();
            (named.name, named.name_size, named.value_size) = (name.as_ptr().cast(), name.len(), 1);
            let slot = &mut named.__bindgen_anon_1;
            match value {
                Value::Bool(value) => {
                    (named.type_, slot.bool_value) = (sys::PJRT_NamedValue_Type_PJRT_NamedValue_kBool, *value);
                }
                Value::Int(value) => {
                    (named.type_, slot.int64_value) = (sys::PJRT_NamedValue_Type_PJRT_NamedValue_kInt64, *value);
                }
                Value::Float(value) => {
                    (named.type_, slot.float_value) = (sys::PJRT_NamedValue_Type_PJRT_NamedValue_kFloat, *value as f32);
                }
                Value::Text(value) => {
                    named.type_ = sys::PJRT_NamedValue_Type_PJRT_NamedValue_kString;
                    (slot.string_value, named.value_size) = (value.as_ptr().cast(), value.len());
                }
            }
            named
        };
        self.0.iter().map(convert).collect()
    }
}

/// Which of a manifest's further sets of compile options a program takes.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub quick: bool,
    pub short_sum: bool,
    pub lean: bool,
}

impl Tuning {
    /// The compiler does its best, and assumes nothing about the program.
    pub const NONE: Self = Self { quick: false, short_sum: false, lean: false };
    pub const ALL: Self = Self { quick: true, short_sum: true, lean: true };
    pub const QUICK: Self = Self { quick: true, ..Self::NONE };

    /// For keys.
    pub fn bits(self) -> u8 {
        u8::from(self.quick) | u8::from(self.short_sum) << 1 | u8::from(self.lean) << 2
    }
}

/// The serialized options for compiling a program, with `overrides` over XLA's flags. Without replicas, it runs on any
/// one device.
pub(super) fn compile_options<'a>(overrides: impl Iterator<Item = &'a Options>, replicas: Option<Replicas>) -> Vec<u8> {
    use xla::option_override_proto::Value as Field;
    let convert = |(name, value): (&String, &Value)| {
        let field = match value {
            Value::Bool(value) => Field::BoolField(*value),
            Value::Int(value) => Field::IntField(*value),
            Value::Float(value) => Field::DoubleField(*value),
            Value::Text(value) => Field::StringField(value.clone()),
        };
        (name.clone(), xla::OptionOverrideProto { value: Some(field) })
    };
    let assignment = replicas.map(|Replicas(ids)| xla::DeviceAssignmentProto {
        replica_count: ids.len() as i32,
        computation_count: 1,
        computation_devices: vec![xla::device_assignment_proto::ComputationDevice { replica_device_ids: ids }],
    });
    let options = xla::CompileOptionsProto {
        compile_portable_executable: assignment.is_none(),
        executable_build_options: Some(xla::ExecutableBuildOptionsProto {
            device_ordinal: -1,
            num_replicas: assignment.as_ref().map_or(1, |assignment| assignment.replica_count.into()),
            num_partitions: 1,
            device_assignment: assignment,
            ..Default::default()
        }),
        env_option_overrides: overrides.flat_map(|options| &options.0).map(convert).collect(),
        ..Default::default()
    };
    options.encode_to_vec()
}

/// StableHLO text as a program. It points into `text`, which compiling only reads.
pub(super) fn program(text: &str) -> Grown<sys::PJRT_Program> {
    const FORMAT: &str = "mlir";
    Grown::new(|struct_size| sys::PJRT_Program {
        struct_size,
        code: text.as_ptr().cast_mut().cast(),
        code_size: text.len(),
        format: FORMAT.as_ptr().cast(),
        format_size: FORMAT.len(),
        ..Default::default()
    })
}
