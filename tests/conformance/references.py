"""Definitions of ops, for the inputs on which the CPU's kernel is wrong in float64 too.

An exception names one as its `reference`. It is called on the CPU in float64, with the op and then the op's arguments.
"""

import torch


def plain_mean(op, x, *args, **kwargs):
    """A norm layer's results, with the mean as a sum over a count."""
    y, mean, scale = op(x, *args, **kwargs)
    return y, x.reshape(mean.numel(), -1).mean(1).view_as(mean), scale


def weighted_pixels(op, x, *args, **kwargs):
    """A linear op as a sum, in which a pixel that is not finite appears once, and only where it has a weight."""
    y = op(x.nan_to_num(0, 0, 0), *args, **kwargs)
    for at in map(tuple, (~x.isfinite()).nonzero()):
        alone = torch.zeros_like(x)
        alone[at] = 1
        weights = op(alone, *args, **kwargs)
        y = y + torch.where(weights == 0, 0, weights * x[at])
    return y


def plain_attention(op, query, key, value, dropout_p=0.0, is_causal=False, *, attn_mask=None, scale=None):
    """The result and each row's logsumexp."""
    key, value = (x.repeat_interleave(query.size(1) // x.size(1), 1) for x in (key, value))
    scores = query @ key.mT * (query.size(-1) ** -0.5 if scale is None else scale)
    if is_causal:
        scores = scores.masked_fill(torch.ones_like(scores, dtype=torch.bool).triu(1), -torch.inf)
    if attn_mask is not None:
        scores = scores + attn_mask
    return scores.softmax(-1) @ value, scores.logsumexp(-1)


def copied_out(op, *args, out, **kwargs):
    return out.copy_(op(*args, **kwargs))


def first_term(op, s, q):
    """Hurwitz's zeta function. At an order of 1e19 no other term of its sum counts."""
    return torch.where((s > 1e19) & (q > 0), q**-s, op(s, q))


def slope_by_zeta(op, x):
    """The digamma function, whose derivative is zeta(2, x)."""
    return op(x.detach()) + (x - x.detach()) * torch.special.zeta(2, x.detach())
