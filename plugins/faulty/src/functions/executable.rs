//! `PJRT_LoadedExecutable` and `PJRT_Executable`.

use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pjrt_sys as sys;

use super::Client;
use super::buffer::{Buffer, Real};
use crate::boundary::{check_size, reported};
use crate::failure::{Failure, Result, UNIMPLEMENTED};
use crate::faults::{self, Fate};
use crate::handles::{self, Object};
use crate::memory::{self, Sizes};
use crate::pace;
use crate::rehearsal::{Program, replicas};
use crate::work::Work;
use crate::wrapped::{self, Shared, call, forward, slice};

pub struct Loaded {
    raw: Shared<sys::PJRT_LoadedExecutable>,
    outputs: usize,
    pub sizes: Sizes,
    flops: OnceLock<Result<f64>>,
    /// In a rehearsal.
    program: Option<Arc<Program>>,
    pub client: Arc<Client>,
}

/// One device's part of a launch by the real plugin.
pub struct Launched {
    outputs: Vec<Real>,
    pub ran: Work,
}

impl Object for Loaded {
    type Raw = sys::PJRT_LoadedExecutable;
    const KIND: &str = "loaded executable";
}

impl Loaded {
    /// # Safety
    /// `raw` is an executable of the client's that the caller owns.
    pub unsafe fn new(client: Arc<Client>, raw: *mut sys::PJRT_LoadedExecutable) -> Result<Self> {
        let (raw, flops) = (Shared::new(raw), OnceLock::new());
        let mut loaded = Self { raw, outputs: 0, sizes: Sizes::default(), flops, program: None, client };
        let code = loaded.code()?;
        // SAFETY: the executable is live.
        let sizes = unsafe {
            loaded.outputs = call!(PJRT_Executable_NumOutputs { executable: code.raw.get() })?.num_outputs;
            call!(PJRT_Executable_GetCompiledMemoryStats { executable: code.raw.get() })?
        };
        let bytes = |bytes: i64| bytes.max(0) as usize;
        loaded.sizes = Sizes {
            arguments: bytes(sizes.argument_size_in_bytes),
            outputs: bytes(sizes.output_size_in_bytes),
            aliased: bytes(sizes.alias_size_in_bytes),
            temporaries: bytes(sizes.temp_size_in_bytes),
        };
        Ok(loaded)
    }

    pub fn rehearsing(mut self, program: Program) -> Self {
        (self.sizes, self.program) = (program.sizes, Some(program.into()));
        self
    }

    fn code(&self) -> Result<Code> {
        // SAFETY: the executable is live, and the result is ours.
        let code = unsafe { call!(PJRT_LoadedExecutable_GetExecutable { loaded_executable: self.raw.get() }) }?;
        Ok(Code { raw: Shared::new(code.executable), program: self.program.clone(), owner: None })
    }

    /// By the real plugin's cost analysis, which leaves out a zero and is negative for what it cannot tell.
    fn count_flops(&self) -> Result<f64> {
        let code = self.code()?;
        // SAFETY: the executable is live, its properties live as long as it does, and this one is a float.
        unsafe {
            let analysis = call!(PJRT_Executable_GetCostAnalysis { executable: code.raw.get() })?;
            let properties = slice(analysis.properties, analysis.num_properties);
            let flops = properties.iter().find(|it| slice(it.name.cast::<u8>(), it.name_size) == b"flops");
            Ok(flops.map_or(0.0, |it| f64::from(it.__bindgen_anon_1.float_value).max(0.0)))
        }
    }

    /// The simulated part of a launch that begins now.
    fn occupy(&self, device: *mut sys::PJRT_Device) -> Result<Work> {
        let faults = faults::current();
        let Some(rate) = faults.flops else { return Ok(Work::over(Ok(()))) };
        let flops = self.flops.get_or_init(|| self.count_flops()).clone()?;
        faults.tally.lock().flops += flops;
        Ok(pace::occupy(device, Duration::from_secs_f64(flops / rate)))
    }

    /// Launches with one row of inputs on `device`, or if that is null with a row for each replica.
    ///
    /// # Safety
    /// The options in `args` are as PJRT requires.
    pub unsafe fn launch(
        &self,
        args: &sys::PJRT_LoadedExecutable_Execute_Args,
        rows: &[Vec<&Real>],
        device: *mut sys::PJRT_Device,
    ) -> Result<Vec<Launched>> {
        let arguments: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|it| it.raw.get()).collect()).collect();
        let mut results = vec![vec![null_mut(); self.outputs]; rows.len()];
        let mut events = vec![null_mut(); rows.len()];
        let argument_rows: Vec<_> = arguments.iter().map(Vec::as_ptr).collect();
        let result_rows: Vec<_> = results.iter_mut().map(Vec::as_mut_ptr).collect();
        // SAFETY: the buffers are live, and the rows outlive the call. The outputs and the events are ours.
        unsafe {
            wrapped::invoke(wrapped::api().PJRT_LoadedExecutable_Execute, |real| {
                *real = *args;
                (real.executable, real.device_complete_events) = (self.raw.get(), events.as_mut_ptr());
                (real.num_devices, real.execute_device) = (rows.len(), device);
                (real.argument_lists, real.output_lists) = (argument_rows.as_ptr(), result_rows.as_ptr());
            })?;
            let outputs = results.iter().map(|row| row.iter().map(|&raw| Real::new(&self.client, raw)).collect());
            Ok(outputs.zip(events).map(|(outputs, event)| Launched { outputs, ran: wrapped::work(event) }).collect())
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: the executable is ours, and is not used again.
        unsafe { call!(PJRT_LoadedExecutable_Destroy { executable: self.raw.get() }) }.expect("it can be freed");
    }
}

pub struct Code {
    pub raw: Shared<sys::PJRT_Executable>,
    program: Option<Arc<Program>>,
    /// What `raw` is a part of, if the caller does not hold that.
    owner: Option<Loaded>,
}

impl Code {
    /// Takes over an executable of the real plugin's.
    pub fn new(raw: *mut sys::PJRT_Executable) -> Self {
        Self { raw: Shared::new(raw), program: None, owner: None }
    }

    pub fn owning(loaded: Loaded) -> Result<Self> {
        let mut code = loaded.code()?;
        code.owner = Some(loaded);
        Ok(code)
    }

    fn serialize(&self) -> Result<Vec<u8>> {
        let mut bytes = self.program.as_deref().map(Program::header).unwrap_or_default();
        // SAFETY: the executable is live, and the bytes are copied before their one deletion.
        unsafe {
            let real = call!(PJRT_Executable_Serialize { executable: self.raw.get() })?;
            bytes.extend_from_slice(slice(real.serialized_bytes.cast(), real.serialized_bytes_size));
            real.serialized_executable_deleter.inspect(|delete| delete(real.serialized_executable));
        }
        Ok(bytes)
    }
}

impl Object for Code {
    type Raw = sys::PJRT_Executable;
    const KIND: &str = "executable";
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the executable is ours, and is not used again.
        unsafe { call!(PJRT_Executable_Destroy { executable: self.raw.get() }) }.expect("it can be freed");
    }
}

struct Serialized(Vec<u8>);

impl Object for Serialized {
    type Raw = sys::PJRT_SerializedExecutable;
    const KIND: &str = "serialized executable";
}

pub unsafe fn compile(args: &mut sys::PJRT_Client_Compile_Args, _: &Fate) -> Result {
    let client = handles::get::<Client>(args.client)?;
    // SAFETY: the caller vouches for the program and the options, and the executable is ours.
    unsafe {
        check_size(args.program)?;
        forward!(PJRT_Client_Compile, args, client: client.raw.get());
        args.executable = handles::give(Loaded::new(client, args.executable)?);
    }
    Ok(())
}

pub unsafe fn deserialize(args: &mut sys::PJRT_Executable_DeserializeAndLoad_Args, _: &Fate) -> Result {
    let client = handles::get::<Client>(args.client)?;
    // SAFETY: the caller vouches for the bytes, and the executable is ours.
    unsafe {
        forward!(PJRT_Executable_DeserializeAndLoad, args, client: client.raw.get());
        args.loaded_executable = handles::give(Loaded::new(client, args.loaded_executable)?);
    }
    Ok(())
}

pub unsafe fn execute(args: &mut sys::PJRT_LoadedExecutable_Execute_Args, fate: &Fate) -> Result {
    let (loaded, device) = (handles::get::<Loaded>(args.executable)?, args.execute_device);
    if args.num_devices != 1 || device.is_null() {
        return Err(Failure::new(UNIMPLEMENTED, "a launch needs its one device to be named"));
    }
    // SAFETY: the caller vouches for the options, and for a row of arguments.
    let given = unsafe { check_size(args.options).map(|()| slice(*args.argument_lists, args.num_args)) }?;
    let inputs = given.iter().map(|&input| Buffer::usable(input)).collect::<Result<Vec<_>>>()?;
    memory::admit(device, loaded.sizes.beyond_arguments())?;

    let row: Vec<_> = inputs.iter().map(|input| &input.real).collect();
    // SAFETY: the caller vouches for the options.
    let launched = unsafe {
        match loaded.program.as_ref().filter(|program| !program.devices.is_empty()) {
            Some(program) => replicas::launch(&loaded, program, args, &row),
            None => loaded.launch(args, &[row], device).map(|mut rows| rows.remove(0)),
        }
    };
    inputs.iter().for_each(|input| input.notice_donation());
    let Launched { mut outputs, ran } = launched?;
    if let Some(first) = outputs.first_mut().filter(|_| fate.corrupts) {
        let mut data = first.read()?;
        faults::corrupt(&mut data);
        *first = first.like(&data, device)?;
    }
    fate.after.clone()?;

    let mut parts: Vec<_> = inputs.iter().map(|input| input.ready.clone()).chain([fate.late.clone(), ran]).collect();
    parts.push(loaded.occupy(device)?);
    let mut last_launches = loaded.client.last_launches.lock();
    parts.extend(last_launches.remove(&device.addr()));
    let done = Work::all(parts).late(|_| ());
    last_launches.insert(device.addr(), done.ended());
    drop(last_launches);

    // SAFETY: the caller has made room for the outputs, and for the event if it wants one.
    unsafe {
        for (index, output) in outputs.into_iter().enumerate() {
            (*args.output_lists).add(index).write(handles::give(Buffer::new(output, device, done.clone())));
        }
        if !args.device_complete_events.is_null() {
            args.device_complete_events.write(handles::give(done));
        }
    }
    Ok(())
}

pub fn code(args: &mut sys::PJRT_LoadedExecutable_GetExecutable_Args, _: &Fate) -> Result {
    args.executable = handles::give(handles::get::<Loaded>(args.loaded_executable)?.code()?);
    Ok(())
}

pub fn destroy(args: &mut sys::PJRT_LoadedExecutable_Destroy_Args, _: &Fate) -> Result {
    handles::take::<Loaded>(args.executable).map(drop)
}

pub fn destroy_code(args: &mut sys::PJRT_Executable_Destroy_Args, _: &Fate) -> Result {
    handles::take::<Code>(args.executable).map(drop)
}

pub fn memory_stats(args: &mut sys::PJRT_Executable_GetCompiledMemoryStats_Args, _: &Fate) -> Result {
    let code = handles::get::<Code>(args.executable)?;
    // SAFETY: the executable is live.
    unsafe { forward!(PJRT_Executable_GetCompiledMemoryStats, args, executable: code.raw.get()) };
    if let Some(program) = &code.program {
        // The CPU plugin does not count its code, and cannot serialize all that it has loaded.
        args.generated_code_size_in_bytes = code.serialize().map_or(0, |bytes| bytes.len() as i64);
        args.argument_size_in_bytes = program.sizes.arguments as i64;
        args.output_size_in_bytes = program.sizes.outputs as i64;
        args.alias_size_in_bytes = program.sizes.aliased as i64;
    }
    Ok(())
}

pub fn serialize(args: &mut sys::PJRT_Executable_Serialize_Args, _: &Fate) -> Result {
    extern "C" fn delete(serialized: *mut sys::PJRT_SerializedExecutable) {
        drop(reported("Executable_Serialize", handles::take::<Serialized>(serialized).map(drop)));
    }
    let serialized = Serialized(handles::get::<Code>(args.executable)?.serialize()?);
    (args.serialized_bytes, args.serialized_bytes_size) = (serialized.0.as_ptr().cast(), serialized.0.len());
    args.serialized_executable = handles::give(serialized);
    args.serialized_executable_deleter = Some(delete);
    Ok(())
}
