//! `PJRT_Buffer`.

use std::sync::Arc;

use parking_lot::Mutex;
use pjrt_sys as sys;

use super::Client;
use crate::failure::{Failure, INVALID_ARGUMENT, Result};
use crate::faults::Fate;
use crate::handles::{self, Object};
use crate::memory::Allocation;
use crate::rehearsal::{self, layout::Layout};
use crate::work::Work;
use crate::wrapped::{self, Shared, call, slice};

/// A buffer of the real plugin's.
pub struct Real {
    pub raw: Shared<sys::PJRT_Buffer>,
    /// Of its elements, as the host holds them.
    pub bytes: usize,
    /// How it lies on the device in a rehearsal.
    pub layout: Option<Layout>,
    pub client: Arc<Client>,
}

impl Real {
    /// # Safety
    /// `raw` is a buffer of the client's that the caller owns.
    pub unsafe fn new(client: &Arc<Client>, raw: *mut sys::PJRT_Buffer) -> Self {
        // SAFETY: the buffer is live. One whose launch has failed already may have no size.
        let size = unsafe { call!(PJRT_Buffer_OnDeviceSizeInBytes { buffer: raw }) };
        let bytes = size.map_or(0, |size| size.on_device_size_in_bytes);
        let mut real = Self { raw: Shared::new(raw), bytes, layout: None, client: client.clone() };
        real.layout = rehearsal::is_on().then(|| real.lay_out()).flatten();
        real
    }

    fn lay_out(&self) -> Option<Layout> {
        let sizes: Vec<_> = self.sizes().ok()?.iter().map(|&size| size as usize).collect();
        let element = self.bytes.checked_div(sizes.iter().product()).unwrap_or(0);
        Layout::here(sizes, element)
    }

    fn sizes(&self) -> Result<&[i64]> {
        // SAFETY: the buffer is live, and its sizes live as long as it does.
        unsafe { call!(PJRT_Buffer_Dimensions { buffer: self.raw.get() }).map(|it| slice(it.dims, it.num_dims)) }
    }

    pub fn bytes_on_device(&self) -> usize {
        self.layout.as_ref().map_or(self.bytes, |layout| layout.bytes)
    }

    /// Waits for the contents.
    pub fn read(&self) -> Result<Vec<u8>> {
        // A word more, since a null destination only asks for the size.
        let mut staged = vec![0u128; self.bytes / size_of::<u128>() + 1];
        let (src, dst) = (self.raw.get(), staged.as_mut_ptr().cast());
        // SAFETY: `staged` has room and is kept until the copy is over, and the event is ours.
        unsafe {
            wrapped::work(call!(PJRT_Buffer_ToHostBuffer { src: src, dst: dst, dst_size: self.bytes })?.event)
                .wait()?;
            Ok(slice(staged.as_ptr().cast(), self.bytes).to_vec())
        }
    }

    /// A buffer of the same type and shape, on one of its client's devices.
    pub fn like(&self, data: &[u8], device: *mut sys::PJRT_Device) -> Result<Self> {
        assert_eq!(data.len(), self.bytes);
        let sizes = self.sizes()?;
        // SAFETY: `data` holds the whole array, and is copied during the call. The buffer and the event are ours.
        unsafe {
            let element = call!(PJRT_Buffer_ElementType { buffer: self.raw.get() })?.type_;
            let upload = call!(PJRT_Client_BufferFromHostBuffer {
                client: self.client.raw.get(),
                data: data.as_ptr().cast(),
                type_: element,
                dims: sizes.as_ptr(),
                num_dims: sizes.len(),
                host_buffer_semantics: super::transfer::DURING_CALL,
                device: device
            })?;
            let real = Self::new(&self.client, upload.buffer);
            wrapped::work(upload.done_with_host_buffer).wait().map(|()| real)
        }
    }

    pub fn ready(&self) -> Result<Work> {
        // SAFETY: the buffer is live, and the event is ours.
        unsafe { Ok(wrapped::work(call!(PJRT_Buffer_ReadyEvent { buffer: self.raw.get() })?.event)) }
    }
}

impl Drop for Real {
    fn drop(&mut self) {
        // SAFETY: the buffer is ours, and is not used again.
        unsafe { call!(PJRT_Buffer_Destroy { buffer: self.raw.get() }) }.expect("a buffer can be freed");
    }
}

pub struct Buffer {
    pub real: Real,
    pub ready: Work,
    /// `None` once it is donated.
    memory: Mutex<Option<Allocation>>,
    /// Over when it is donated or destroyed.
    pub gone: Work,
}

impl Object for Buffer {
    type Raw = sys::PJRT_Buffer;
    const KIND: &str = "buffer";
}

impl Buffer {
    pub fn new(real: Real, device: *mut sys::PJRT_Device, ready: Work) -> Self {
        let memory = Mutex::new(Some(Allocation::new(device, real.bytes_on_device())));
        Self { memory, real, ready, gone: Work::pending() }
    }

    /// The buffer behind a handle, if it still has its contents.
    pub fn usable(handle: *mut sys::PJRT_Buffer) -> Result<Arc<Self>> {
        let buffer = handles::get::<Self>(handle)?;
        if buffer.is_donated() { Err(Failure::misuse("use after donation")) } else { Ok(buffer) }
    }

    fn is_donated(&self) -> bool {
        self.memory.lock().is_none()
    }

    /// After a launch that had it as an input.
    pub fn notice_donation(&self) {
        // SAFETY: the buffer is live.
        if unsafe { call!(PJRT_Buffer_IsDeleted { buffer: self.real.raw.get() }) }.is_ok_and(|it| it.is_deleted) {
            self.release();
        }
    }

    fn release(&self) {
        let memory = self.memory.lock().take();
        if memory.is_some() {
            self.gone.finish(Ok(()));
        }
    }
}

pub fn destroy(args: &mut sys::PJRT_Buffer_Destroy_Args, _: &Fate) -> Result {
    handles::take::<Buffer>(args.buffer)?.inspect(|buffer| buffer.release());
    Ok(())
}

pub fn is_deleted(args: &mut sys::PJRT_Buffer_IsDeleted_Args, _: &Fate) -> Result {
    args.is_deleted = handles::get::<Buffer>(args.buffer)?.is_donated();
    Ok(())
}

pub fn is_on_cpu(args: &mut sys::PJRT_Buffer_IsOnCpu_Args, _: &Fate) -> Result {
    args.is_on_cpu = false;
    Buffer::usable(args.buffer).map(drop)
}

pub fn address(args: &mut sys::PJRT_Buffer_UnsafePointer_Args, _: &Fate) -> Result {
    if std::env::var_os("FAULTY_PJRT_HOST_MEMORY").is_none() {
        return Err(Failure::misuse("the buffer's memory is not the host's"));
    }
    let buffer = Buffer::usable(args.buffer)?;
    // SAFETY: the buffer is live.
    args.buffer_pointer = unsafe { call!(PJRT_Buffer_UnsafePointer { buffer: buffer.real.raw.get() }) }?.buffer_pointer;
    Ok(())
}

pub fn size(args: &mut sys::PJRT_Buffer_OnDeviceSizeInBytes_Args, _: &Fate) -> Result {
    args.on_device_size_in_bytes = Buffer::usable(args.buffer)?.real.bytes_on_device();
    Ok(())
}

/// PJRT allows this on a donated buffer, and says that the event has failed at once.
pub fn ready_event(args: &mut sys::PJRT_Buffer_ReadyEvent_Args, _: &Fate) -> Result {
    let buffer = handles::get::<Buffer>(args.buffer)?;
    let donated = || Work::over(Err(Failure::new(INVALID_ARGUMENT, "the buffer has been deleted or donated")));
    args.event = handles::give(if buffer.is_donated() { donated() } else { buffer.ready.clone() });
    Ok(())
}
