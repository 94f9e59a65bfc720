//! A caller that commits each misuse, and that sees how remote the device is.

use std::ffi::c_void;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use pjrt_sys as sys;

use crate::failure::{Failure, RESOURCE_EXHAUSTED, Result};
use crate::wrapped::{Function, Padded, Shared};
use crate::{Table, faults, handles, memory, report, start};

const GROWTH: usize = 16;
const DURING_CALL: u32 = sys::PJRT_HostBufferSemantics_PJRT_HostBufferSemantics_kImmutableOnlyDuringCall;
const UNTIL_TRANSFERRED: u32 = sys::PJRT_HostBufferSemantics_PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes;
const ZERO_COPY: u32 = sys::PJRT_HostBufferSemantics_PJRT_HostBufferSemantics_kImmutableZeroCopy;

/// Doubles a vector in its own memory.
const DOUBLE: &str = "func.func @main(%a: tensor<2xf32> {tf.aliasing_output = 0 : i32}) -> tensor<2xf32> {
    %b = stablehlo.add %a, %a : tensor<2xf32>
    return %b : tensor<2xf32>
}";
/// `CompileOptionsProto`: any device ordinal, one replica and one partition, and a portable executable.
const PORTABLE: &[u8] = b"\x1a\x0f\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x20\x01\x28\x01\x20\x01";

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let site = PathBuf::from(std::env::var_os("TORCHTPU_TEST_SITE").expect("`make test` sets TORCHTPU_TEST_SITE"));
    start(&site.join("xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"), &format!("growth={GROWTH}")).unwrap()
});

macro_rules! pjrt {
    ($function:ident { $($field:ident: $value:expr),* }) => {
        invoke(TABLE.0.$function, |_args| { $(_args.$field = $value;)* })
    };
}

fn invoke<A: Default>(function: Option<Function<A>>, fill: impl FnOnce(&mut A)) -> Result<A> {
    let mut args = Padded::<A>::default();
    fill(&mut args.0);
    // SAFETY: the tests misuse only handles, which the plugin checks, and memory that stays allocated.
    status(unsafe { function.unwrap()(args.sized()) }).map(|()| args.0)
}

fn status(error: *mut sys::PJRT_Error) -> Result {
    handles::take::<Failure>(error).unwrap().map_or(Ok(()), |failure| Err(Failure::clone(&failure)))
}

/// Requires that this misuse, and no other, has been reported since the last look.
#[track_caller]
fn reported(expected: &str) {
    assert_eq!(std::mem::take(&mut *report::MISUSE.lock()), [expected]);
}

/// The plugin's state is the process's, so tests take turns. Each leaves nothing behind, and no unexpected misuse.
struct Caller {
    client: *mut sys::PJRT_Client,
    device: *mut sys::PJRT_Device,
    _turn: MutexGuard<'static, bool>,
}

impl Caller {
    fn new() -> Self {
        static IS_INITIALIZED: Mutex<bool> = Mutex::new(false);
        let mut turn = IS_INITIALIZED.lock();
        if !std::mem::replace(&mut *turn, true) {
            assert!(pjrt!(PJRT_Client_Create {}).is_err());
            reported("PJRT_Client_Create: called before PJRT_Plugin_Initialize");
            pjrt!(PJRT_Plugin_Initialize {}).unwrap();
        }
        let client = pjrt!(PJRT_Client_Create {}).unwrap().client;
        let devices = pjrt!(PJRT_Client_AddressableDevices { client: client }).unwrap().addressable_devices;
        // SAFETY: the client has a device.
        Self { client, device: unsafe { *devices }, _turn: turn }
    }

    fn upload_with(
        &self,
        data: *const [f32; 2],
        semantics: u32,
    ) -> Result<(*mut sys::PJRT_Buffer, *mut sys::PJRT_Event)> {
        let upload = pjrt!(PJRT_Client_BufferFromHostBuffer {
            client: self.client,
            data: data.cast(),
            type_: sys::PJRT_Buffer_Type_PJRT_Buffer_Type_F32,
            dims: &2,
            num_dims: 1,
            host_buffer_semantics: semantics,
            device: self.device
        })?;
        Ok((upload.buffer, upload.done_with_host_buffer))
    }

    fn upload(&self) -> Result<*mut sys::PJRT_Buffer> {
        self.upload_with(&[1.0, 2.0], DURING_CALL).and_then(|(buffer, event)| wait(event).map(|()| buffer))
    }

    fn double(&self, input: *mut sys::PJRT_Buffer) -> Result<*mut sys::PJRT_Buffer> {
        let (mut program, mut options) = (Padded::<sys::PJRT_Program>::default(), Padded::default());
        (program.0.code, program.0.code_size) = (DOUBLE.as_ptr().cast_mut().cast(), DOUBLE.len());
        (program.0.format, program.0.format_size) = (c"mlir".as_ptr(), 4);
        let compiled = pjrt!(PJRT_Client_Compile {
            client: self.client,
            program: program.sized(),
            compile_options: PORTABLE.as_ptr().cast(),
            compile_options_size: PORTABLE.len()
        })?;
        let mut output = null_mut();
        let (inputs, outputs) = (&raw const input, &raw mut output);
        let launched = pjrt!(PJRT_LoadedExecutable_Execute {
            executable: compiled.executable,
            options: options.sized(),
            argument_lists: &inputs,
            num_devices: 1,
            num_args: 1,
            output_lists: &outputs,
            execute_device: self.device
        });
        pjrt!(PJRT_LoadedExecutable_Destroy { executable: compiled.executable })?;
        launched.map(|_| output)
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        faults::inject("").unwrap();
        let destroyed = pjrt!(PJRT_Client_Destroy { client: self.client });
        report::leaks(Duration::ZERO);
        let misuse = std::mem::take(&mut *report::MISUSE.lock());
        assert!(std::thread::panicking() || (destroyed.is_ok() && misuse.is_empty()), "{misuse:?}");
    }
}

fn wait(event: *mut sys::PJRT_Event) -> Result {
    let result = pjrt!(PJRT_Event_Await { event: event });
    pjrt!(PJRT_Event_Destroy { event: event }).and(result).map(drop)
}

fn start_read(buffer: *mut sys::PJRT_Buffer, to: *mut [f32; 2]) -> Result<*mut sys::PJRT_Event> {
    Ok(pjrt!(PJRT_Buffer_ToHostBuffer { src: buffer, dst: to.cast(), dst_size: 8 })?.event)
}

fn read(buffer: *mut sys::PJRT_Buffer) -> Result<[f32; 2]> {
    let mut values = [0.0; 2];
    wait(start_read(buffer, &raw mut values)?).map(|()| values)
}

fn free<const N: usize>(buffers: [*mut sys::PJRT_Buffer; N]) {
    for buffer in buffers {
        pjrt!(PJRT_Buffer_Destroy { buffer: buffer }).unwrap();
    }
}

#[test]
fn a_use_after_donation_is_reported() {
    let caller = Caller::new();
    let input = caller.upload().unwrap();
    let output = caller.double(input).unwrap();
    assert_eq!(read(output).unwrap(), [2.0, 4.0]);
    assert!(read(input).is_err());
    reported("PJRT_Buffer_ToHostBuffer: use after donation");
    assert!(caller.double(input).is_err());
    reported("PJRT_LoadedExecutable_Execute: use after donation");
    free([input, output]);
}

#[test]
fn a_stale_or_wrong_handle_is_reported() {
    let caller = Caller::new();
    let buffer = caller.upload().unwrap();
    assert!(pjrt!(PJRT_Event_Destroy { event: buffer.cast() }).is_err());
    reported(&format!("PJRT_Event_Destroy: {:#x} is no event", buffer.addr()));
    free([buffer, null_mut()]);
    assert!(read(buffer).is_err());
    reported("PJRT_Buffer_ToHostBuffer: use after free: buffer");
    assert!(pjrt!(PJRT_Buffer_Destroy { buffer: buffer }).is_err());
    reported("PJRT_Buffer_Destroy: double free: buffer");
}

#[test]
fn a_leak_is_reported() {
    let mut caller = Caller::new();
    let buffer = caller.upload().unwrap();
    report::leaks(Duration::ZERO);
    reported("leak: buffer (1)");
    assert!(pjrt!(PJRT_Client_Destroy { client: std::mem::take(&mut caller.client) }).is_err());
    reported("PJRT_Client_Destroy: leak: buffers or executables outlive their client (1)");
    free([buffer]);
}

#[test]
fn host_memory_is_the_plugins_until_its_event() {
    let caller = Caller::new();
    let mut memory = [1.0, 2.0];
    let data = &raw mut memory;
    // SAFETY: the memory is live, and the plugin's thread touches it only after the stall or the buffer ends.
    let change = || unsafe { (*data)[0] += 1.0 };
    let changed = "PJRT_Client_BufferFromHostBuffer: the data changed before the plugin was done with it";

    faults::inject("stall_late=Client_BufferFromHostBuffer").unwrap();
    let (buffer, event) = caller.upload_with(data, UNTIL_TRANSFERRED).unwrap();
    change();
    faults::inject("").unwrap();
    wait(event).unwrap();
    reported(changed);

    let (alias, event) = caller.upload_with(data, ZERO_COPY).unwrap();
    read(alias).unwrap();
    change();
    free([alias]);
    wait(event).unwrap();
    reported(changed);

    faults::inject("stall_late=Buffer_ToHostBuffer").unwrap();
    let event = start_read(buffer, data).unwrap();
    // SAFETY: as above.
    assert_eq!(unsafe { (*data)[1] }.to_bits(), 0xa5a5_a5a5);
    change();
    faults::inject("").unwrap();
    wait(event).unwrap();
    reported("PJRT_Buffer_ToHostBuffer: the destination was freed or written before the copy was over");
    free([buffer]);
}

#[test]
fn an_event_that_is_not_ready_has_no_error_and_no_callback_may_wait_for_it() {
    type State = (Shared<sys::PJRT_Event>, mpsc::Sender<bool>);
    unsafe extern "C" fn wait_for_other(_: *mut sys::PJRT_Error, state: *mut c_void) {
        // SAFETY: it is the box below.
        let (other, sender) = *unsafe { Box::from_raw(state.cast::<State>()) };
        sender.send(wait(other.get()).is_err()).unwrap();
    }
    let caller = Caller::new();
    faults::inject("stall_late=Client_BufferFromHostBuffer").unwrap();
    let (buffer, other) = caller.upload_with(&[1.0, 2.0], ZERO_COPY).unwrap();
    let event = pjrt!(PJRT_Buffer_ReadyEvent { buffer: buffer }).unwrap().event;
    assert!(pjrt!(PJRT_Event_Error { event: event }).is_err());
    reported("PJRT_Event_Error: the event is not ready");

    let (sender, was_refused) = mpsc::channel();
    let state = Box::into_raw(Box::<State>::new((Shared::new(other), sender)));
    pjrt!(PJRT_Event_OnReady { event: event, callback: Some(wait_for_other), user_arg: state.cast() }).unwrap();
    faults::inject("").unwrap();
    assert!(was_refused.recv().unwrap());
    reported("PJRT_Event_Await: a callback blocks the thread that would end its wait");
    wait(event).unwrap();
    free([buffer]);
}

#[test]
fn a_bad_struct_or_a_second_start_is_reported() {
    let _caller = Caller::new();
    assert!(pjrt!(PJRT_Plugin_Initialize {}).is_err());
    reported("PJRT_Plugin_Initialize: called twice");
    // The size, the extension and the buffer, and then the new fields.
    for (mut words, expected) in [
        ([24usize, 0, 0, 0, 0], "a PJRT_Buffer_Destroy_Args of 24 bytes is too small: it needs 40"),
        ([24 + GROWTH, 0, 0, 0, 1], "a PJRT_Buffer_Destroy_Args has garbage in its new fields"),
    ] {
        // SAFETY: the struct is as long as it says.
        assert!(status(unsafe { TABLE.0.PJRT_Buffer_Destroy.unwrap()(words.as_mut_ptr().cast()) }).is_err());
        reported(&format!("PJRT_Buffer_Destroy: {expected}"));
    }
}

#[test]
fn a_call_in_a_forked_child_aborts_it() {
    let _caller = Caller::new();
    let mut status = 0;
    // SAFETY: the child makes one call and leaves. The limit keeps it from leaving a core file.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            free([null_mut()]);
            libc::_exit(0);
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert!(libc::WIFSIGNALED(status) && libc::WTERMSIG(status) == libc::SIGABRT);
}

#[test]
fn a_launch_fails_before_or_after_it_takes_its_input() {
    let caller = Caller::new();
    for (action, is_refused, takes) in [("fail", true, false), ("fail_after", true, true), ("fail_late", false, true)] {
        let input = caller.upload().unwrap();
        faults::inject(&format!("{action}=LoadedExecutable_Execute@1")).unwrap();
        let output = caller.double(input);
        assert_eq!(output.is_err(), is_refused);
        assert_eq!(pjrt!(PJRT_Buffer_IsDeleted { buffer: input }).unwrap().is_deleted, takes);
        if let Ok(output) = output {
            let later = caller.double(output).unwrap();
            assert_eq!(read(later).unwrap_err().message, "injected failure of PJRT_LoadedExecutable_Execute");
            free([output, later]);
        }
        free([input]);
    }
}

#[test]
fn memory_is_limited_and_a_donation_needs_none() {
    let caller = Caller::new();
    faults::inject("memory=8").unwrap();
    let input = caller.upload().unwrap();
    assert_eq!(caller.upload().unwrap_err().code, RESOURCE_EXHAUSTED);
    let output = caller.double(input).unwrap();
    assert_eq!(memory::total(), 8);
    free([input, output]);
    free([caller.upload().unwrap()]);
}

#[test]
fn simulated_time_is_charged_by_the_flop() {
    let caller = Caller::new();
    faults::inject("flops=1000").unwrap();
    let input = caller.upload().unwrap();
    let doubled = caller.double(input).unwrap();
    let output = caller.double(doubled).unwrap();
    assert_eq!(read(output).unwrap(), [4.0, 8.0]);
    assert_eq!(report::json()["flops"], 4.0);
    assert!(faults::inject("flops=0").is_err());
    free([input, doubled, output]);
}

#[test]
fn a_word_that_would_inject_nothing_is_refused() {
    for word in ["fail=Nothing", "fail=Client_Create@0", "fail_late=Client_Create", "memory=much", "stal=Client_Create"]
    {
        assert!(faults::inject(word).unwrap_err().contains(word));
    }
}
