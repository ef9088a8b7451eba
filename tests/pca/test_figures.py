from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.quiver import Quiver
from numpy.testing import assert_allclose

import eigenspec
from pca.support import COLUMNS, surveyed


def arrows_of(axes):
    [quiver] = [item for item in axes.collections if isinstance(item, Quiver)]
    return quiver


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("pca", {"extras": ["retention", "outliers"], "group": "site", "supplementary": "other"}),
        ("pca", {"components": 1, "scale": False, "weights": "w", "extras": "outliers"}),
        ("factor", {"rotation": "oblimin", "bootstrap": 20, "incomplete": "pairwise"}),
    ],
)
def test_every_figure_draws_with_a_title(measures, method, options):
    fit = eigenspec.fit(method, surveyed(measures, 0.02), columns=list("abde"), **options)
    assert len(fit.figures) >= 9
    for name in fit.figures:
        canvas = fit.figure(name)
        assert canvas.get_suptitle() or canvas.axes[0].get_title()
        assert canvas.axes[0].has_data()


@pytest.mark.parametrize("name", ["biplot", "circle_cos2"])
@pytest.mark.parametrize("pairs", [[[1, 2]], [[1, 2], [1, 3]]])
def test_the_labels_of_crowded_arrows_do_not_overlap(name, pairs):
    generator = np.random.default_rng(0)
    x = generator.standard_normal((200, 2)).repeat(9, axis=1)
    x += 0.4 * generator.standard_normal(x.shape)
    data = pd.DataFrame(x).add_prefix("pollutant_")
    canvas = eigenspec.fit("pca", data, components=3, pairs=pairs).figure(name)
    for axes in canvas.axes[: len(pairs)]:
        boxes = [text.get_window_extent() for text in axes.texts]
        assert len(boxes) == (18 if len(pairs) == 1 else 12)
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_circle_shows_correlations_for_the_pair_asked_even_without_scaling(measures):
    fit = eigenspec.fit("pca", measures, scale=False, pairs=[[3, 1]])
    quiver, scores = arrows_of(fit.figure("circle_cos2").axes[0]), fit.tables["scores"]
    expected = np.array([measures[COLUMNS].corrwith(scores[name]) for name in ("PC3", "PC1")])
    expected = expected[:, np.argsort(np.sum(expected**2, axis=0))]
    assert_allclose([quiver.U, quiver.V], expected)
    assert_allclose(quiver.get_array(), np.sum(expected**2, axis=0))
    assert arrows_of(fit.figure("circle_contributions").axes[0]).get_array().sum() == pytest.approx(
        100
    )


def test_pairs_beyond_the_kept_components_are_reported(measures):
    fit = eigenspec.fit("pca", measures, components=2, pairs=[[1, 2], [1, 4]])
    assert "names component 4" in fit.cautions[0]
    assert len(fit.figure("biplot").axes) == 1
    assert len(eigenspec.fit("pca", measures, components=3, pairs="all").figure("biplot").axes) == 3


def test_many_rows_become_a_density_with_a_mark_for_each_group():
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((9000, 3)), columns=list("abc"))
    fit = eigenspec.fit("pca", data.assign(site=np.resize(["x", "_y"], 9000)), group="site")
    canvas = fit.figure("biplot")
    assert len(canvas.axes[0].images) == 1
    assert len(canvas.axes[0].collections) == 1
    assert [text.get_text() for text in canvas.legends[0].texts] == ["_y", "x"]


def test_the_scree_plot_names_every_rule(measures):
    axes = eigenspec.fit("pca", measures, extras="retention").figure("scree").axes[0]
    assert [text.get_text() for text in axes.get_legend().texts] == [
        "Kept: 6", "Kaiser's rule: 2", "Parallel analysis: 2", "Broken stick: 2",
        "Velicer's MAP: 2", "Share of variance: 3",
    ]  # fmt: skip


def test_contribution_bars_have_their_reference_line(measures):
    axes = eigenspec.fit("pca", measures, components=1).figure("contributions").axes[0]
    assert axes.lines[0].get_xdata()[0] == pytest.approx(100 / 6)
    assert sum(bar.get_width() for bar in axes.patches) == pytest.approx(100)


def test_bunched_arrows_are_named_beyond_their_tips_and_in_their_order():
    generator = np.random.default_rng(0)
    x = generator.standard_normal((200, 1)) + 0.3 * generator.standard_normal((200, 6))
    data = pd.DataFrame(x).add_prefix("pollutant_").assign(other=generator.standard_normal(200))
    fit = eigenspec.fit("pca", data, components=2)
    texts = {text.get_text(): text for text in fit.figure("circle_cos2").axes[0].texts}
    tips = fit.tables["loadings"].drop("other").sort_values("PC2")
    across, up = np.transpose([texts[name].get_position() for name in tips.index])
    assert (across > tips["PC1"]).all() and (np.diff(up) > 0).all()


def test_a_tick_at_the_very_edge_does_not_push_the_axis_label_off(shared):
    fit = eigenspec.fit("pca", shared / "data/geotiff/bio.tif", components=3)
    canvas = fit.figure("biplot")
    canvas.draw_without_rendering()
    assert canvas.axes[0].yaxis.label.get_window_extent().x0 >= 0
