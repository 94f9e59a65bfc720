"""Making a case's call on a device, and bringing back everything that it did."""

import contextlib
import dataclasses

import torch
from conformance.compare import Mismatch
from conformance.placement import Placement, map_tensors, storage_id, tensors


@dataclasses.dataclass
class Observation:
    result: object
    before: list
    after: list
    """With `before`: the whole storage of each argument."""
    aliases: list
    """For each tensor of the result, which of those storages it is a view of, or None."""
    strides: list
    drew: bool
    """Whether the call used the CPU's generator."""

    def read(self):
        self.result, self.after = map_tensors(torch.Tensor.cpu, (self.result, self.after))
        return self


@contextlib.contextmanager
def _default_dtype(dtype):
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


def record(case, device, *, widen=False, nudge=None):
    """Makes the call and reads nothing, so that a lazy device can put several in one program."""
    place = Placement(device, widen=widen, nudge=nudge)
    args, kwargs = place((case.args, case.kwargs))
    state = torch.get_rng_state()
    # Integers are promoted to the default dtype.
    with _default_dtype(torch.float64) if widen else contextlib.nullcontext():
        result = case.make(place, args, kwargs)
    drew = not torch.equal(state, torch.get_rng_state())

    for tensor in tensors(result):
        if tensor.device.type != place.device.type:
            raise Mismatch(f"a result is on {tensor.device}")
    result = map_tensors(lambda tensor: tensor.detach().to_dense(), result)
    storages = {storage_id(tensor): index for index, tensor in enumerate(place.copies())}
    aliases = [storages.get(storage_id(tensor)) if tensor.numel() else None for tensor in tensors(result)]
    strides = [tensor.stride() for tensor in tensors(result)]
    # Now, or reading each view would take a program of its own.
    result = map_tensors(lambda tensor: tensor.resolve_conj().resolve_neg().contiguous(), result)
    return Observation(result, place.originals(), place.copies(), aliases, strides, drew)


def record_in_batch(case, device):
    """A call that waits for the device ends the batch: its rest would make the next call's first program a new one."""
    waits = _host_syncs(device)
    seen = record(case, device)
    if _host_syncs(device) != waits:
        synchronize(device)
    return seen


def _host_syncs(device):
    return torch.tpu.stats()["host_syncs"] if device == "tpu" else 0


def synchronize(device):
    torch.get_device_module(device).synchronize()


def fallback_counts(device):
    return torch.tpu.stats()["fallbacks"] if device == "tpu" else {}
