import numpy as np
import pytest

from eigenspec_methods.dynamic import spectra

MATRICES = 600


def with_eigenvalues(values, generator):
    turns = np.linalg.qr(generator.standard_normal((MATRICES, len(values), len(values))))[0]
    return (turns * values) @ turns.mT


def scatter(x):
    return x.mT @ x


def two_blocks(p, generator):
    matrices = scatter(generator.standard_normal((MATRICES, 45, p)))
    matrices[:, : p // 2, p // 2 :] = matrices[:, p // 2 :, : p // 2] = 0
    return matrices


KINDS = {
    "related": lambda p, g: scatter(g.normal(size=(MATRICES, 45, p)) + g.normal(size=(45, 1))),
    "unrelated": lambda p, g: scatter(g.normal(size=(MATRICES, 45, p))),
    "graded": lambda p, g: scatter(g.normal(size=(MATRICES, 45, p)) * np.logspace(-6, 0, p)),
    "singular": lambda p, g: scatter(g.normal(size=(MATRICES, 1, p))),
    "small whole numbers": lambda p, g: scatter(g.integers(-1, 2, (MATRICES, 3, p))) + np.eye(p),
    "diagonal": lambda p, g: g.random((MATRICES, p, 1)) * np.eye(p),
    "equal correlations": lambda p, g: np.eye(p) + g.random((MATRICES, 1, 1)) * (1 - np.eye(p)),
    "two blocks": two_blocks,
    "tied": lambda p, g: with_eigenvalues(np.append([2, 2], np.ones(p - 2)), g),
    "nearly tied": lambda p, g: with_eigenvalues(1 + 1e-9 * np.arange(p), g),
    "just apart": lambda p, g: with_eigenvalues(1 + 1.1e-3 * p * np.arange(p), g),
}


def unit_traces(kind, p):
    matrices = KINDS[kind](p, np.random.default_rng(p))
    return matrices / np.trace(matrices, axis1=1, axis2=2)[:, None, None]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("p", "count"), [(2, 2), (3, 1), (5, 2), (5, 5), (10, 4), (11, 3)])
def test_answers_are_as_good_as_lapacks(kind, p, count):
    matrices = unit_traces(kind, p)
    values, vectors = spectra.leading(matrices.transpose(1, 2, 0), count)
    values, vectors = values.T, vectors.T
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrices)[:, ::-1], rtol=0, atol=1e-14)
    assert np.abs(matrices @ vectors - vectors * values[:, None, :count]).max() < 4e-15
    assert np.abs(vectors.mT @ vectors - np.eye(count)).max() < 1e-12


@pytest.mark.parametrize("p", [2, 5, 10])
def test_lapack_is_seldom_needed(monkeypatch, p):
    eigh, sizes = np.linalg.eigh, []
    monkeypatch.setattr(np.linalg, "eigh", lambda a: sizes.append(len(a)) or eigh(a))
    spectra.leading(unit_traces("related", p).transpose(1, 2, 0), 2)
    assert sum(sizes) < MATRICES / 8


def test_matrices_that_have_not_converged_are_redone(monkeypatch):
    monkeypatch.setattr(spectra, "MOST_SWEEPS", 2)
    matrices = unit_traces("related", 5)
    values, _ = spectra.leading(matrices.transpose(1, 2, 0), 1)
    np.testing.assert_allclose(values[::-1].T, np.linalg.eigvalsh(matrices), rtol=0, atol=1e-14)
