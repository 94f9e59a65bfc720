"""Where PyTorch's layers take another path for CUDA and the CPU, the device gives the result of that path."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close


def encoder(norm_first=False, **options):
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, norm_first=norm_first)
    return nn.TransformerEncoder(layer, 2, **options).eval()


def hooked():
    model = encoder()
    model.layers[0].linear1.register_forward_hook(lambda module, inputs, output: None)
    return model


def with_a_final_norm():
    model = encoder(norm=nn.LayerNorm(8))
    nn.init.ones_(model.norm.bias)
    return model


@pytest.mark.parametrize("without_gradients", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "make",
    [encoder, hooked, with_a_final_norm, lambda: encoder(mask_check=False)],
)
def test_an_encoder_in_inference_gives_the_cpus_values_at_padded_positions(make, without_gradients):
    model, x = make(), torch.randn(3, 5, 8)
    placed, at_the_end = copy.deepcopy(model).to("tpu"), torch.arange(5) >= torch.tensor([[5], [3], [1]])
    for is_padding in [at_the_end] + [at_the_end.flip(1)] * model.mask_check:
        with without_gradients():
            actual = placed(x.to("tpu"), src_key_padding_mask=is_padding.to("tpu"))
            assert type(actual) is torch.Tensor
            assert_close(actual.cpu(), model(x, src_key_padding_mask=is_padding))


@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
def test_an_encoder_on_the_cpu_can_still_be_scripted_and_compiled():
    model, x = encoder(), torch.randn(3, 5, 8)
    for converted in (torch.jit._script.script(model), torch.compile(model, backend="eager", fullgraph=True)):
        assert_close(converted(x), model(x))


class OwnAttention(nn.TransformerEncoderLayer):
    def forward(self, x, src_mask=None, src_key_padding_mask=None, is_causal=False):
        heads = self.linear1(x).reshape(x.size(0), -1, 2, 4).transpose(1, 2).contiguous()
        mask = None if src_key_padding_mask is None else src_key_padding_mask[:, None, None]
        attended = F.scaled_dot_product_attention(heads, heads, heads, mask)
        return self.norm1(x + attended.transpose(1, 2).contiguous().reshape(x.size(0), -1, 8))


@torch.no_grad()
@pytest.mark.parametrize("kind", [nn.TransformerEncoderLayer, OwnAttention])
def test_nothing_in_the_padding_reaches_a_token(kind):
    model = nn.TransformerEncoder(kind(8, 2, 8, batch_first=True), 2).eval()
    is_padding = torch.arange(5) >= torch.tensor([[5], [3], [1]])
    x = torch.randn(3, 5, 8).masked_fill(is_padding[..., None], torch.nan)
    expected = model(x, src_key_padding_mask=is_padding)
    assert_close(model.to("tpu")(x.to("tpu"), src_key_padding_mask=is_padding.to("tpu")).cpu(), expected)


def test_a_chunked_bfloat16_loss_keeps_its_logits_in_float32():
    def loss(device):
        # The logits are 256 and 257, which are one number in bfloat16.
        x, weight = (torch.tensor(rows, device=device).bfloat16() for rows in ([[256, 1]] * 4, [[1, 0], [1, 1]]))
        target = torch.ones(4, dtype=torch.long, device=device)
        return F.linear_cross_entropy(x, weight, target, options=nn.LinearCrossEntropyOptions(batch_chunk_size=2))

    assert_close(loss("tpu").cpu(), loss("cpu"))
    assert loss("cpu").item() == pytest.approx(0.3133, abs=0.002)
