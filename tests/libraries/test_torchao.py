"""torchao's tensor subclasses, and the integer products under them."""

import pytest
import torch
from libraries.same_as_cpu import same_as_cpu
from torch import nn
from torchao import quantization
from torchao.quantization import qat

CONFIGS = {
    "int8 weights": quantization.Int8WeightOnlyConfig,
    "int8 weights and activations": quantization.Int8DynamicActivationInt8WeightConfig,
    "int4 weights in groups": lambda: quantization.IntxWeightOnlyConfig(torch.int4, quantization.PerGroup(32)),
    "float8 weights": quantization.Float8WeightOnlyConfig,
}


def network():
    return nn.Sequential(nn.Linear(64, 96), nn.GELU(), nn.Linear(96, 16, bias=False))


@pytest.mark.parametrize("is_moved_later", [False, True])
@pytest.mark.parametrize("config", CONFIGS)
@same_as_cpu
def test_a_quantized_network(device, config, is_moved_later):
    model = network().to("cpu" if is_moved_later else device)
    quantization.quantize_(model, CONFIGS[config]())
    assert type(model[0].weight) is not nn.Parameter
    with torch.no_grad():
        return model.to(device)(torch.randn(3, 7, 64).to(device))


@same_as_cpu
def test_a_quantized_network_compiled_and_reloaded(device, tmp_path):
    model = network().to(device)
    quantization.quantize_(model, CONFIGS["int8 weights and activations"]())
    torch.save(model.state_dict(), tmp_path / "weights.pt")
    model = network().to(device)
    model.load_state_dict(torch.load(tmp_path / "weights.pt"), assign=True)
    with torch.no_grad():
        return torch.compile(model, backend="tpu" if device == "tpu" else "eager")(torch.randn(24, 64).to(device))


@same_as_cpu
def test_quantization_aware_training(device):
    # Preparing makes new layers, which draws on the model's device.
    model, x = network().to(device), torch.randn(8, 64).to(device)
    weights = qat.IntxFakeQuantizeConfig(torch.int4, group_size=32)
    quantization.quantize_(model, qat.QATConfig(weight_config=weights, step="prepare"))
    loss = model(x).square().sum()
    loss.backward()
    return loss, [parameter.grad for parameter in model.parameters()]
