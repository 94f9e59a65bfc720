"""Factorizations of matrices that are larger, or worse, than PyTorch's samples."""

import pytest
import torch
from ops.agreement import assert_agrees, noise
from torch import linalg
from torch.testing import assert_close

SIZE = 65


def hard_matrices():
    """A plain one, a graded one, one of low rank, one with equal singular values, zeros, a huge and a tiny one."""
    a = noise(SIZE, SIZE)
    graded, low_rank = a * torch.logspace(0, -12, SIZE), a[:, :3] @ a[:3]
    return torch.stack([a, graded, low_rank, linalg.qr(a).Q, a * 0, a * 1e25, a * 1e-25])


def assert_near(actual, expected):
    """To within what a backward stable method loses, in each matrix's own scale."""
    scale = expected.double().abs().amax((-2, -1), keepdim=True).clamp_min(1e-300)
    assert_close(actual.double() / scale, expected.double() / scale, rtol=0, atol=SIZE * torch.finfo().eps)


def assert_orthogonal(q):
    assert_near(q.mT @ q, torch.eye(SIZE).expand_as(q))


def factors(function, a):
    return [factor.cpu() for factor in function(a.to("tpu"))]


def test_svd():
    a = hard_matrices()
    u, s, vh = factors(linalg.svd, a)
    assert_near(u * s[:, None] @ vh, a)
    assert_near(s[:, None], linalg.svdvals(a.double())[:, None])
    assert_orthogonal(torch.cat([u, vh]))


def test_eigh():
    a = hard_matrices() + hard_matrices().mT
    values, vectors = factors(linalg.eigh, a)
    assert_near(vectors * values[:, None] @ vectors.mT, a)
    assert_near(values[:, None], linalg.eigvalsh(a.double())[:, None])
    assert_orthogonal(vectors)


def eigen_problems(dtype, size=9):
    """Beside the plain ones: shifts that stall, repeated and defective eigenvalues, and rows out of balance."""
    a, eye, scales = noise(size, size, dtype=dtype), torch.eye(size, dtype=dtype), torch.logspace(-6, 6, size)
    cycle = eye.roll(1, 0)
    plain = [a, a * 1e30, a * 1e-30, a * 0, a + a.mH, a - a.mH, linalg.qr(a).Q, a[:, :2] @ a[:2]]
    return torch.stack([*plain, cycle, eye, torch.ones_like(a), (eye + cycle).tril(), a * scales / scales[:, None]])


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64])
def test_eig(dtype):
    a = eigen_problems(dtype)
    values, vectors = (factor.cdouble() for factor in factors(linalg.eig, a))
    exact, rounding = linalg.eigvals(a.cdouble()), SIZE * torch.finfo().eps
    residuals = (a.cdouble() @ vectors - vectors * values[:, None]).abs()
    assert (residuals.amax((1, 2)) <= rounding * a.abs().amax((1, 2)).double()).all()
    gaps = (values[:, None] - exact[..., None]).abs()
    assert (torch.maximum(gaps.amin(1), gaps.amin(2)).amax(1) <= rounding * exact.abs().amax(1)).all()
    assert_close(vectors.norm(dim=1).float(), torch.ones(values.shape))
    if not dtype.is_complex:
        first, second = values.imag > 0, values.imag < 0
        assert first.any() and torch.equal(first.roll(1, 1), second)
        assert torch.equal(values[first], values[second].conj())
        assert torch.equal(vectors.mT[first], vectors.mT[second].conj())
        assert not vectors.mT[values.imag == 0].imag.any()


def test_eigenvalues_of_every_small_matrix_of_signs():
    a = torch.cartesian_prod(*[torch.tensor([-1.0, 0, 1])] * 9).view(-1, 3, 3)
    values = linalg.eigvals(a.to("tpu")).cpu().cdouble()
    # Sums of powers are well conditioned, even where the eigenvalues are not.
    for power in (1, 2, 3):
        traces = linalg.matrix_power(a, power).diagonal(0, 1, 2).sum(1)
        assert_close(values.pow(power).sum(1), traces.cdouble(), rtol=0, atol=3**power * SIZE * torch.finfo().eps)


def test_qr_and_lu():
    a = hard_matrices()
    q, r = factors(linalg.qr, a)
    assert_near(q @ r, a)
    assert_orthogonal(q)
    p, lower, upper = factors(linalg.lu, a)
    assert_near(p @ lower @ upper, a)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (linalg.inv, "singular"),
        (linalg.cholesky, "not positive-definite"),
        (lambda a: linalg.svd(a / 0), "non-finite"),
        (lambda a: linalg.eig(a / 0), "infs or NaNs"),
    ],
)
def test_a_matrix_that_has_no_answer_raises(function, message):
    with pytest.raises(RuntimeError, match=message):
        function(torch.ones(3, 3, device="tpu"))[0].cpu()


def test_fourier_transforms_of_awkward_lengths():
    def transforms(x):
        return [torch.fft.irfft(torch.fft.rfft(x, n) * 1j, n) for n in (1, 2, 127, 1000)]

    assert_agrees(transforms, noise(2, 1000))
