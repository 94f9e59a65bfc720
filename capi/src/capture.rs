//! Capturing calls of ops as a program.

use std::sync::Arc;

use torchtpu_core::Result;
use torchtpu_core::runtime::{Capture, Form, Tensor};
use torchtpu_core::tensor::Geometry;

use crate::boundary::*;
use crate::device::find_device;
use crate::dtype::{to_dtype, torchtpu_dtype};
use crate::error::torchtpu_error;
use crate::program::torchtpu_program;
use crate::stream::torchtpu_stream;
use crate::tensor::{borrow_all, torchtpu_tensor};

/// A program in the making: the ops and programs that are called on its stream do not run, but become its body. Their
/// results have no values, so to read one fails with UNSUPPORTED, as does an op whose shapes depend on its data. A tensor
/// that they read and that is no input is kept as it is then, and only inputs may be written. Random numbers come from
/// the device's default generator at each run.
pub struct torchtpu_capture;

impl Handle for torchtpu_capture {
    type Object = Capture;
}

/// Begins a capture for a device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_capture_begin(
    device: u32,
    capture: *mut *mut torchtpu_capture,
) -> *mut torchtpu_error {
    fallible! {
        output(capture, "capture")?.set(Handle::from_arc(Arc::new(Capture::begin(find_device(device)?)?)))
    }
}

/// The stream that captures, or null for null. It is borrowed, and lives as long as the capture.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_capture_stream(capture: *const torchtpu_capture) -> *mut torchtpu_stream {
    infallible! { Arc::as_ptr(borrow(capture, "capture")?.stream()).cast_mut().cast() }
}

/// Adds an input, and gives the tensor that stands for it. `strides` leave no gap, or are null for row-major.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_capture_input(
    capture: *mut torchtpu_capture,
    dtype: torchtpu_dtype,
    sizes: *const i64,
    strides: *const i64,
    rank: u32,
    tensor: *mut *mut torchtpu_tensor,
) -> *mut torchtpu_error {
    fallible! {
        let (capture, tensor) = (borrow(capture, "capture")?, output(tensor, "tensor")?);
        let sizes = array(sizes, rank as usize, "sizes")?;
        let strides = (!strides.is_null()).then(|| array(strides, sizes.len(), "strides")).transpose()?;
        tensor.set(Handle::from_arc(Arc::new(capture.input(Geometry::new(to_dtype(dtype)?, sizes, strides, 0)?)?)))
    }
}

/// Ends the capture, and gives the program that computes `outputs`. It is compiled when it first runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_capture_end(
    capture: *mut torchtpu_capture,
    outputs: *const *const torchtpu_tensor,
    output_count: usize,
    program: *mut *mut torchtpu_program,
) -> *mut torchtpu_error {
    fallible! { end(capture, &borrow_all(outputs, output_count, "outputs")?, Form::Whole, program) }
}

/// torchtpu_capture_end for a program that is cut into blocks as an eager region is, so that like layers are compiled
/// once. A run launches the blocks at once, and fuses with nothing around it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_internal_capture_end_in_blocks(
    capture: *mut torchtpu_capture,
    outputs: *const *const torchtpu_tensor,
    output_count: usize,
    program: *mut *mut torchtpu_program,
) -> *mut torchtpu_error {
    fallible! { end(capture, &borrow_all(outputs, output_count, "outputs")?, Form::InBlocks, program) }
}

unsafe fn end(
    capture: *mut torchtpu_capture,
    outputs: &[&Tensor],
    form: Form,
    program: *mut *mut torchtpu_program,
) -> Result<()> {
    // SAFETY: passed on from the caller.
    let (capture, program) = unsafe { (borrow(capture, "capture")?, output(program, "program")?) };
    program.set(Handle::from_arc(Arc::new(capture.end(outputs, form)?)))
}

/// Gives up the capture, ended or not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn torchtpu_capture_release(capture: *mut torchtpu_capture) {
    infallible! { release(capture) }
}
