"""What is built on autograd and the dispatcher. Each program must do on "tpu" what it does on the CPU."""

import contextlib

import pytest
import torch
import torch.nn.functional as F
from torch import func
from torch.autograd import forward_ad
from torch.nn.attention import SDPBackend, sdpa_kernel


def sample(device, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(device)


def mlp(device):
    torch.manual_seed(0)
    layers = torch.nn.Linear(3, 4), torch.nn.LayerNorm(4), torch.nn.GELU(), torch.nn.Linear(4, 2)
    return torch.nn.Sequential(*layers).to(device)


def gradients(model):
    return [parameter.grad for parameter in model.parameters()]


def gradient_penalty(device):
    model, x = mlp(device), sample(device, 5, 3).requires_grad_()
    (slope,) = torch.autograd.grad(model(x).softmax(1)[:, 0].sum(), x, create_graph=True)
    (slope.norm(dim=1) - 1).square().mean().backward()
    return x.grad, gradients(model)


def double_backward_of_a_convolution(device):
    x, weight = sample(device, 2, 2, 5, 5).requires_grad_(), sample(device, 3, 2, 3, 3).requires_grad_()
    (slope,) = torch.autograd.grad(F.max_pool2d(F.conv2d(x, weight, padding=1), 2).tanh().sum(), x, create_graph=True)
    return torch.autograd.grad(slope.square().sum(), (x, weight))


def per_sample_gradients(device):
    model = mlp(device)

    def loss(parameters, x, label):
        return F.cross_entropy(func.functional_call(model, parameters, x[None]), label[None])

    parameters = {name: parameter.detach() for name, parameter in model.named_parameters()}
    labels = torch.tensor([0, 1, 1, 0, 1]).to(device)
    return func.vmap(func.grad(loss), in_dims=(None, 0, 0))(parameters, sample(device, 5, 3), labels)


def attention_under_transforms(device):
    def attend(x):
        # On the CPU, only the plain kernel has every derivative.
        with sdpa_kernel(SDPBackend.MATH) if device == "cpu" else contextlib.nullcontext():
            return F.scaled_dot_product_attention(x, x.sin(), x.cos(), is_causal=True)

    def loss(x):
        return attend(x).square().sum()

    x = sample(device, 2, 1, 2, 3, 4)
    return (
        func.vmap(attend)(x),
        func.vmap(func.grad(loss))(x),
        func.grad(loss)(x[0]),
        func.jvp(attend, (x[0],), (x[1],)),
    )


def jacobians_and_hessians(device):
    def curve(x):
        return (x.sin() * x.sum()).cumsum(0)

    x = sample(device, 3)
    return func.jacrev(curve)(x), func.jacfwd(curve)(x), func.hessian(lambda x: curve(x).square().sum())(x)


def forward_mode(device):
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(sample(device, 5, 3), sample(device, 3, 5).t())
        return forward_ad.unpack_dual(mlp(device)(dual)).tangent


def functionalized_writes(device):
    def bump(x):
        y = x.clone()
        y[1:].mul_(2)
        return y

    return func.functionalize(bump)(sample(device, 3))


class ClippedSquare(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x.clone())
        ctx.mark_dirty(x)
        return x.mul_(x)

    @staticmethod
    def backward(ctx, gradient):
        (x,) = ctx.saved_tensors
        # A read of the device, from inside the backward pass.
        return (2 * x * gradient).clamp(max=x.abs().mean().item())


def custom_function(device):
    x = sample(device, 6).requires_grad_()
    ClippedSquare.apply(x + 1).sum().backward()
    return x.grad


def hooks(device):
    model, seen = mlp(device), []
    model[0].register_forward_hook(lambda module, inputs, output: output * 2)
    model[3].register_full_backward_hook(lambda module, inputs, outputs: (inputs[0].neg(),))
    model[0].weight.register_hook(lambda gradient: gradient.clamp(-0.5, 0.5))
    model[0].bias.register_post_accumulate_grad_hook(lambda bias: seen.append(bias.grad.cpu()))
    model(sample(device, 5, 3)).square().sum().backward()
    return gradients(model), seen


def activations_saved_on_the_host(device):
    model = mlp(device)
    with torch.autograd.graph.save_on_cpu(pin_memory=True, device_type="tpu"):
        loss = model(sample(device, 5, 3)).square().sum()
    loss.backward()
    return gradients(model)


def a_graph_across_devices(device):
    x = sample("cpu", 4).requires_grad_()
    other = "tpu:1" if device == "tpu" else device
    (x.to(device).exp().to(other).sin().cpu() * x).sum().backward()
    return x.grad


def inference_mode(device):
    model = mlp(device)
    with torch.inference_mode():
        cache = torch.zeros(5, 4, device=device)
        cache[:, 1:3] = model(sample(device, 5, 3))
    with pytest.raises(RuntimeError, match="Inplace update to inference tensor"):
        cache.add_(0)
    return torch.tensor(cache.is_inference()), cache + 1


def channels_last(device):
    torch.manual_seed(0)
    layers = [torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.ReLU(inplace=True), torch.nn.MaxPool2d(2)]
    model = torch.nn.Sequential(*layers).to(device, memory_format=torch.channels_last)
    x = sample("cpu", 2, 3, 6, 6).to(device, memory_format=torch.channels_last).requires_grad_()
    out = model(x)
    (out * sample(device, 2, 4, 2, 2)).sum().backward()
    results = [out, x.grad, model[0].weight.grad, out.cpu(), torch.cat([out, out], 1)]
    assert all(result.is_contiguous(memory_format=torch.channels_last) for result in results)
    return results, out.flatten(1)


@pytest.mark.parametrize(
    "program",
    [
        gradient_penalty,
        double_backward_of_a_convolution,
        per_sample_gradients,
        attention_under_transforms,
        jacobians_and_hessians,
        forward_mode,
        functionalized_writes,
        custom_function,
        hooks,
        activations_saved_on_the_host,
        a_graph_across_devices,
        inference_mode,
        channels_last,
    ],
)
def test_matches_cpu(program):
    torch.testing.assert_close(program("tpu"), program("cpu"), check_device=False, atol=1e-4, rtol=1e-4)


def test_a_write_to_a_saved_tensor_is_caught():
    for write in (lambda y: y.add_(1), lambda y: y.copy_(torch.ones(3))):
        y = sample("tpu", 3).requires_grad_().exp()
        write(y.detach())
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            y.sum().backward()


def test_anomaly_detection_names_the_op():
    x = torch.tensor([-1.0]).to("tpu").requires_grad_()
    with pytest.warns(UserWarning), torch.autograd.detect_anomaly(), pytest.raises(RuntimeError, match="SqrtBackward"):
        x.sqrt().backward()
