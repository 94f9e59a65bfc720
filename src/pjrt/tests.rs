//! The wrappers, on the real CPU plugin.

use super::testing::{binary, client, own_client, read, site, upload};
use super::*;
use crate::{DType, ErrorKind, Result};

/// Long enough to be in flight still when the next line runs.
const SLOW: &str = "
    func.func @main(%a: tensor<512x512xf32> {tf.aliasing_output = 0 : i32}) -> tensor<512x512xf32> {
      %b = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0]
        : (tensor<512x512xf32>, tensor<512x512xf32>) -> tensor<512x512xf32>
      return %b : tensor<512x512xf32>
    }";

#[test]
fn every_dtype_and_shape_comes_back_from_unaligned_memory() {
    for dtype in DType::ALL {
        for shape in [&[][..], &[0], &[3, 0, 2], &[5], &[2, 3, 4], &[1; 12]] {
            let len = shape.iter().product::<i64>() as usize * dtype.size();
            let modulus = if dtype == DType::Bool { 2 } else { 251 };
            let data: Vec<u8> = (0..=len).map(|i| (i % modulus) as u8).collect();
            let buffer = client().upload(0, dtype, shape, &data[1..]).unwrap();
            let mut out = vec![0xff; len + 1];
            buffer.read(&mut out[1..]).unwrap();
            assert_eq!(out[1..], data[1..], "{dtype} {shape:?}");
            assert_eq!(event::wait_for(|done| buffer.read_later(done)).unwrap(), data[1..], "{dtype} {shape:?}");
        }
    }
}

#[test]
fn bad_transfers_are_refused() {
    let refusal = |device, shape: &[i64]| client().upload(device, DType::F32, shape, &[0; 8]).err().unwrap();
    assert!(refusal(0, &[3]).message().contains("12 bytes, not 8"));
    assert!(refusal(0, &[-1, -2]).message().contains("negative"));
    assert!(refusal(0, &[i64::MAX, 2]).message().contains("too large"));
    assert_eq!(refusal(99, &[2]).kind(), ErrorKind::OutOfRange);
    let buffer = upload(client(), 0, &[1.0]);
    assert_eq!(buffer.read(&mut [0; 3]).unwrap_err().kind(), ErrorKind::InvalidArgument);
    assert_eq!(buffer.copy_to(99).err().unwrap().kind(), ErrorKind::OutOfRange);
}

#[test]
fn one_executable_runs_on_every_device() {
    let add = client().compile(&binary("add", 2, false), Tuning::NONE).unwrap();
    let first = upload(client(), 0, &[1.0, 2.0]);
    assert!(client().devices().len() > 1);
    for device in 1..client().devices().len() {
        let (a, b) = (first.copy_to(device).unwrap(), upload(client(), device, &[10.0, 20.0]));
        let (outputs, event) = add.execute(device, &[&a, &b]).unwrap();
        event.wait().unwrap();
        assert_eq!(read(&outputs[0], 2), [11.0, 22.0]);
        assert!(add.execute(device, &[&a, &first]).err().unwrap().message().contains("input 1"));
        assert!(add.execute(device, &[&a]).is_err());
        assert!(add.execute(device, &[&a, &upload(client(), device, &[1.0])]).is_err());
    }
}

#[test]
fn a_program_may_have_no_outputs_or_many() {
    let nothing = client().compile("func.func @main() { return }", Tuning::NONE).unwrap();
    let (outputs, event) = nothing.execute(0, &[]).unwrap();
    event.wait().unwrap();
    assert!(outputs.is_empty());

    let text = "func.func @main(%a: tensor<2x3xi8>) -> (tensor<3x2xi8>, tensor<f64>, tensor<0xi1>) {
        %t = stablehlo.transpose %a, dims = [1, 0] : (tensor<2x3xi8>) -> tensor<3x2xi8>
        %s = stablehlo.constant dense<1.5> : tensor<f64>
        %e = stablehlo.constant dense<> : tensor<0xi1>
        return %t, %s, %e : tensor<3x2xi8>, tensor<f64>, tensor<0xi1>
    }";
    let input = client().upload(0, DType::I8, &[2, 3], &[1, 2, 3, 4, 5, 6]).unwrap();
    let (outputs, _) = client().compile(text, Tuning::NONE).unwrap().execute(0, &[&input]).unwrap();
    let contents: Vec<_> = outputs.iter().map(|it| event::wait_for(|done| it.read_later(done)).unwrap()).collect();
    assert_eq!(contents, [&[1, 4, 2, 5, 3, 6][..], &1.5f64.to_ne_bytes(), &[]]);
}

#[test]
fn donated_memory_counts_once() {
    let client = own_client();
    let device = &client.devices()[0];
    let memory = || (device.memory().bytes_in_use, device.memory().peak_bytes_in_use);
    let (a, b) = (upload(&client, 0, &[1.0; 4]), upload(&client, 0, &[2.0; 4]));
    let (outputs, _) = client.compile(&binary("add", 4, true), Tuning::NONE).unwrap().execute(0, &[&a, &b]).unwrap();
    assert_eq!(read(&outputs[0], 4), [3.0; 4]);
    assert!(a.is_donated() && !b.is_donated());
    assert!(a.wait().unwrap_err().message().contains("donated"));
    assert_eq!(memory(), (32, 32));
    drop((a, b));
    assert_eq!(memory(), (16, 32));
    device.reset_peak_memory();
    assert_eq!(memory(), (16, 16));
    assert!(live_buffers() >= 1);
}

/// Squares a matrix three times without waiting. `observe` starts to read each result, before the next step may
/// write over it and before it is dropped.
fn observe_work_in_flight(donate: bool, observe: impl Fn(&Buffer, Box<dyn FnOnce(Result<Vec<u8>>) + Send>)) {
    let text = if donate { SLOW.to_owned() } else { SLOW.replace("{tf.aliasing_output = 0 : i32}", "") };
    let square = client().compile(&text, Tuning::NONE).unwrap();
    let mut buffer = client().upload(0, DType::F32, &[512, 512], &1f32.to_ne_bytes().repeat(1 << 18)).unwrap();
    let (sender, reads) = crossbeam_channel::unbounded();
    for power in [1, 3, 7] {
        buffer = square.execute(0, &[&buffer]).unwrap().0.remove(0);
        let sender = sender.clone();
        observe(&buffer, Box::new(move |data| sender.send((power, data)).unwrap()));
    }
    drop((buffer, square, sender));
    for _ in 0..3 {
        let (power, data) = reads.recv().unwrap();
        let (data, expected) = (data.unwrap(), 512f32.powi(power).to_ne_bytes());
        assert_eq!(data.chunks(4).find(|&value| value != expected), None, "512^{power} is {expected:?}");
    }
}

#[test]
fn a_read_outlives_its_buffer() {
    (0..5).for_each(|_| observe_work_in_flight(false, |buffer, done| buffer.read_later(done)));
}

#[test]
fn donating_a_buffer_does_not_change_a_read_in_flight() {
    (0..5).for_each(|_| observe_work_in_flight(true, |buffer, done| buffer.read_later(done)));
}

#[test]
fn donating_a_buffer_does_not_change_a_copy_in_flight() {
    (0..5).for_each(|_| observe_work_in_flight(true, |buffer, done| buffer.copy_to(1).unwrap().read_later(done)));
}

#[test]
fn donating_a_buffer_does_not_change_an_execution_in_flight() {
    let text = "func.func @main(%a: tensor<512x512xf32>) -> tensor<512x512xf32> {
        %b = stablehlo.abs %a : tensor<512x512xf32>
        return %b : tensor<512x512xf32>
    }";
    let abs = client().compile(text, Tuning::NONE).unwrap();
    for _ in 0..5 {
        observe_work_in_flight(true, |buffer, done| abs.execute(0, &[buffer]).unwrap().0[0].read_later(done));
    }
}

#[test]
fn a_product_sees_a_weight_that_changed_in_place() {
    let product = "func.func @main(%x: tensor<512x512xf32>, %w: tensor<512x512xf32>) -> tensor<512x512xf32> {
        %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
          : (tensor<512x512xf32>, tensor<512x512xf32>) -> tensor<512x512xf32>
        return %y : tensor<512x512xf32>
    }";
    let compiled = client().compile(product, Tuning::NONE).unwrap();
    let restored = compiled.serialize(|bytes| client().deserialize(bytes)).unwrap().unwrap();
    let update = client().compile(&binary("add", 7, true).replace("<7x", "<512x512x"), Tuning::NONE).unwrap();
    let ones = || client().upload(0, DType::F32, &[512, 512], &1f32.to_ne_bytes().repeat(1 << 18)).unwrap();
    for product in [compiled, restored] {
        let (x, mut weight) = (ones(), ones());
        for step in [1.0, 2.0, 3.0] {
            assert_eq!(read(&product.execute(0, &[&x, &weight]).unwrap().0[0], 1 << 18)[0], 512.0 * step);
            weight = update.execute(0, &[&weight, &x]).unwrap().0.remove(0);
        }
    }
}

#[test]
fn running_out_of_memory_is_an_error_that_leaves_the_device_usable() {
    // More than a process's address space.
    let text = "func.func @main(%a: tensor<1xf32>) -> tensor<1x1000000000000000xf32> {
        %b = stablehlo.broadcast_in_dim %a, dims = [0] : (tensor<1xf32>) -> tensor<1x1000000000000000xf32>
        return %b : tensor<1x1000000000000000xf32>
    }";
    let input = upload(client(), 0, &[1.0]);
    let (huge, square) = (client().compile(text, Tuning::NONE).unwrap(), client().compile(SLOW, Tuning::NONE).unwrap());
    for behind_other_work in [false, true] {
        if behind_other_work {
            let matrix = client().upload(0, DType::F32, &[512, 512], &vec![0; 1 << 20]).unwrap();
            square.execute(0, &[&matrix]).unwrap();
        }
        let error = huge.execute(0, &[&input]).and_then(|(_, event)| event.wait()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
        assert_eq!(read(&input, 1), [1.0]);
    }
}

#[test]
fn nan_and_infinity_are_kept() {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    // Long enough for the vectorized loop.
    let (a, b) = ([nan, 1.0, inf, -inf].repeat(16), [1.0, nan, inf, 0.0].repeat(16));
    let (a, b) = (upload(client(), 0, &a), upload(client(), 0, &b));
    for (op, expected) in [
        ("maximum", [nan, nan, inf, 0.0]),
        ("minimum", [nan, nan, inf, -inf]),
        ("subtract", [nan, nan, nan, -inf]),
        ("multiply", [nan, nan, inf, nan]),
    ] {
        let (outputs, _) =
            client().compile(&binary(op, 64, false), Tuning::NONE).unwrap().execute(0, &[&a, &b]).unwrap();
        assert_eq!(format!("{:?}", read(&outputs[0], 64)), format!("{:?}", expected.repeat(16)), "{op}");
    }
}

#[test]
fn rounding_to_bfloat16_is_not_skipped() {
    let text = "func.func @main(%a: tensor<1xf32>) -> tensor<1xf32> {
        %b = stablehlo.convert %a : (tensor<1xf32>) -> tensor<1xbf16>
        %c = stablehlo.convert %b : (tensor<1xbf16>) -> tensor<1xf32>
        return %c : tensor<1xf32>
    }";
    let (outputs, _) =
        client().compile(text, Tuning::NONE).unwrap().execute(0, &[&upload(client(), 0, &[1.001])]).unwrap();
    assert_eq!(read(&outputs[0], 1), [1.0]);
}

#[test]
fn a_plugin_under_another_name_takes_its_platforms_manifest() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("renamed.so");
    std::os::unix::fs::symlink(site().join("xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"), &link).unwrap();
    let renamed = Client::open(link.to_str()).unwrap();
    // It is started before its platform is known, so with the plugin's own number of devices.
    let but_for_devices = |client: &Client| client.fingerprint().unwrap().split_once(": ").unwrap().1.to_owned();
    assert_eq!(but_for_devices(&renamed), but_for_devices(client()));
    assert!(renamed.abilities().host_code && !renamed.abilities().host_memory);
    assert_eq!(read(&upload(&renamed, 0, &[1.0, 2.0]), 2), [1.0, 2.0]);
}

#[test]
fn a_forked_child_is_refused_and_frees_nothing() {
    let buffer = upload(client(), 0, &[1.0]);
    // SAFETY: the child takes no lock but the allocator's, which `fork` keeps usable, and leaves by `_exit`.
    let status = unsafe {
        let child = libc::fork();
        if child == 0 {
            let refused = buffer.wait().is_err_and(|error| error.message().contains("forked"));
            drop(buffer);
            libc::_exit(if refused && is_forked_child() && Client::open(Some("cpu")).is_err() { 0 } else { 1 });
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        status
    };
    assert_eq!(status, 0);
    assert!(!is_forked_child());
    assert_eq!(read(&buffer, 1), [1.0]);
}
