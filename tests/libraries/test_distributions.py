"""Every class of torch.distributions has the CPU's densities, statistics and gradients, and draws from its own law."""

import contextlib
import inspect
import itertools

import pytest
import torch
from libraries.same_as_cpu import same_as_cpu
from torch import distributions as D

REAL = [-0.7, 0.2, 1.5]
POSITIVE = [0.6, 1.3, 2.5]
LARGE = [9.0, 11.0, 14.0]
CHANCE = [0.15, 0.45, 0.4]
COVARIANCE = [[2.0, 0.5, 0.1], [0.5, 1.0, -0.3], [0.1, -0.3, 1.5]]

# Each takes a function that makes a parameter of a list.
LAWS = {
    "Bernoulli": lambda t: D.Bernoulli(t(CHANCE)),
    "Beta": lambda t: D.Beta(t(POSITIVE), t(POSITIVE[::-1])),
    "Binomial": lambda t: D.Binomial(torch.tensor(40.0).to(t.device), logits=t(REAL)),
    "Categorical": lambda t: D.Categorical(logits=t([REAL, POSITIVE])),
    "Cauchy": lambda t: D.Cauchy(t(REAL), t(POSITIVE)),
    "Chi2": lambda t: D.Chi2(t(POSITIVE)),
    "ContinuousBernoulli": lambda t: D.ContinuousBernoulli(t([0.1, 0.3, 0.8])),
    "Dirichlet": lambda t: D.Dirichlet(t(POSITIVE)),
    "Exponential": lambda t: D.Exponential(t(POSITIVE)),
    "FisherSnedecor": lambda t: D.FisherSnedecor(t(LARGE), 2 * t(LARGE)),
    "Gamma": lambda t: D.Gamma(t(POSITIVE), t(POSITIVE[::-1])),
    "GeneralizedPareto": lambda t: D.GeneralizedPareto(t(REAL), t(POSITIVE), t([-0.2, 0.05, 0.1])),
    "Geometric": lambda t: D.Geometric(t(CHANCE)),
    "Gumbel": lambda t: D.Gumbel(t(REAL), t(POSITIVE)),
    "HalfCauchy": lambda t: D.HalfCauchy(t(POSITIVE)),
    "HalfNormal": lambda t: D.HalfNormal(t(POSITIVE)),
    "Independent": lambda t: D.Independent(D.Normal(t(REAL), t(POSITIVE)), 1),
    "InverseGamma": lambda t: D.InverseGamma(t(LARGE), t(POSITIVE)),
    "Kumaraswamy": lambda t: D.Kumaraswamy(t(POSITIVE), 1 + t(POSITIVE[::-1])),
    "LKJCholesky": lambda t: D.LKJCholesky(3, t(1.5)),
    "Laplace": lambda t: D.Laplace(t(REAL), t(POSITIVE)),
    "LogNormal": lambda t: D.LogNormal(t(REAL), t(CHANCE)),
    "LogisticNormal": lambda t: D.LogisticNormal(t(REAL), t(CHANCE)),
    "LowRankMultivariateNormal": lambda t: D.LowRankMultivariateNormal(t(REAL), t(COVARIANCE)[:, :2], t(POSITIVE)),
    "MixtureSameFamily": lambda t: D.MixtureSameFamily(D.Categorical(t(CHANCE)), D.Normal(t(REAL), t(POSITIVE))),
    "Multinomial": lambda t: D.Multinomial(7, t(CHANCE)),
    "MultivariateNormal": lambda t: D.MultivariateNormal(t(REAL), precision_matrix=t(COVARIANCE)),
    "NegativeBinomial": lambda t: D.NegativeBinomial(t(LARGE), t(CHANCE)),
    "Normal": lambda t: D.Normal(t(REAL), t(POSITIVE)),
    "OneHotCategorical": lambda t: D.OneHotCategorical(t(CHANCE)),
    "OneHotCategoricalStraightThrough": lambda t: D.OneHotCategoricalStraightThrough(t(CHANCE)),
    "Pareto": lambda t: D.Pareto(t(POSITIVE), t(LARGE)),
    "Poisson": lambda t: D.Poisson(t([0.6, 4.0, 30.0])),
    "RelaxedBernoulli": lambda t: D.RelaxedBernoulli(t(1.2), t(CHANCE)),
    "RelaxedOneHotCategorical": lambda t: D.RelaxedOneHotCategorical(t(1.2), t(CHANCE)),
    "StudentT": lambda t: D.StudentT(t(LARGE), t(REAL), t(POSITIVE)),
    "TransformedDistribution": lambda t: D.TransformedDistribution(
        D.Normal(t(REAL), t(CHANCE)), [D.TanhTransform(), D.AffineTransform(t(REAL), t(POSITIVE))]
    ),
    "Uniform": lambda t: D.Uniform(t(REAL), t(LARGE)),
    "VonMises": lambda t: D.VonMises(t(REAL), t(POSITIVE)),
    "Weibull": lambda t: D.Weibull(t(POSITIVE), 1 + t(POSITIVE)),
    "Wishart": lambda t: D.Wishart(t(6.0), t(COVARIANCE)),
}
each_law = pytest.mark.parametrize("name", LAWS)


class Parameters(list):
    def __init__(self, device):
        self.device = device

    def __call__(self, values):
        self.append(torch.tensor(values, device=self.device, requires_grad=True))
        return self[-1]


def gradients(value, parameters):
    return torch.autograd.grad(value.sum(), parameters, retain_graph=True, materialize_grads=True)


def test_no_class_is_left_out():
    classes = {name for name, it in vars(D).items() if inspect.isclass(it) and issubclass(it, D.Distribution)}
    assert classes - {"Distribution", "ExponentialFamily"} == set(LAWS)


@each_law
@same_as_cpu(rtol=1e-3, atol=1e-4)
def test_densities_and_statistics(device, name):
    points = LAWS[name](Parameters("cpu")).sample((5,)).to(device)
    law = LAWS[name](parameters := Parameters(device))
    questions = {
        "log_prob": lambda: law.log_prob(points),
        "cdf": lambda: law.cdf(points).detach(),
        "icdf": lambda: law.icdf(torch.tensor([[0.02], [0.5], [0.9]], device=device)),
        "entropy": law.entropy,
        "mean": lambda: law.mean,
        "variance": lambda: law.variance,
        "support": lambda: law.enumerate_support(),
    }
    answers = {}
    for question, ask in questions.items():
        # What the CPU answers and the device does not is a missing key, and so a failure.
        with contextlib.suppress(NotImplementedError):
            answers[question] = ask()
    # The moments of a Cauchy distribution are not finite.
    answers = {question: answer.nan_to_num(-1, -2, -3) for question, answer in answers.items()}
    total = sum(answer.sum() for answer in answers.values() if answer.requires_grad)
    return answers, gradients(total, parameters)


@same_as_cpu(rtol=1e-3, atol=1e-4)
def test_every_divergence(device):
    """The second of each pair has other parameters, lest a divergence from itself be zero whatever the formula."""
    parameters = Parameters(device)

    def shifted(values):
        return parameters(values) * 0.9

    shifted.device = device
    firsts = {name: make(parameters) for name, make in LAWS.items() if name != "TransformedDistribution"}
    seconds = {name: make(shifted) for name, make in LAWS.items() if name != "TransformedDistribution"}
    divergences = {}
    for (first, p), (second, q) in itertools.product(firsts.items(), seconds.items()):
        with contextlib.suppress(NotImplementedError):
            divergences[first, second] = D.kl_divergence(p, q)
    assert len(divergences) > 80
    return divergences


def gap_in_errors(actual, expected):
    """How many standard errors lie between the means of two samples, whose draws are along the first dimension."""
    actual, expected = actual.cpu().double(), expected.double()
    error = (actual.var(0) / len(actual) + expected.var(0) / len(expected)).sqrt()
    return ((actual.mean(0) - expected.mean(0)).abs() / (error + 1e-6)).max().item()


@each_law
def test_draws_have_the_moments_of_those_on_the_cpu(name):
    """Of a bounded function, since some laws have no moments of their own."""
    torch.manual_seed(0)
    expected, actual = (LAWS[name](Parameters(device)).sample((20_000,)) for device in ("cpu", "tpu"))
    assert (actual.device.type, actual.dtype, actual.shape) == ("tpu", expected.dtype, expected.shape)
    actual = actual.cpu()
    assert LAWS[name](Parameters("cpu")).support.check(actual).all()
    actual, expected = actual.double(), expected.double()
    centre = expected.median(0).values
    spread = (expected - centre).abs().quantile(0.9, dim=0) + 0.01
    for power in (1, 2):
        assert gap_in_errors(*(((it - centre) / spread).tanh() ** power for it in (actual, expected))) < 5


@pytest.mark.parametrize("name", [name for name, make in LAWS.items() if make(Parameters("cpu")).has_rsample])
def test_reparameterised_gradients_have_the_mean_of_those_on_the_cpu(name):
    # Wishart's second try at a singular draw overwrites what its backward pass needs, on the CPU too.
    options = {"max_try_correction": 0} if name == "Wishart" else {}

    def estimates(device):
        law = LAWS[name](parameters := Parameters(device))
        rows = []
        for _ in range(20):
            draws = law.rsample((500,), **options)
            rows.append(torch.cat([x.flatten() for x in gradients((draws / 3).atan().square().mean(0), parameters)]))
        assert rows[0].device.type == device
        return torch.stack([row.cpu() for row in rows])

    torch.manual_seed(0)
    expected = estimates("cpu")
    assert expected.abs().max() > 0
    assert gap_in_errors(estimates("tpu"), expected) < 6
