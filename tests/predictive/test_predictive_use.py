"""As a user meets it: messages, new sites, reports and the method contract."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose

import eigenspec
from eigenspec.errors import InputError
from eigenspec.testing import Case, parametrize_with_checks

ROLES = {"columns": [*"abc"], "covariates": [*"def", "site"], "components": 2, "cv": 3}


@parametrize_with_checks([Case("predictive_pca", **ROLES), Case("adaptive_pca", **ROLES)],
                         without=["agrees_with_r", "r_notices_errors"])  # fmt: skip
def test_contract(case, check):
    check(case)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t[:12], {"covariate_components": 10, "cv": "loo"}, "too few sites.*has 11"),
        (lambda t: t[:9], {"covariate_components": None}, "too few sites"),
        (lambda t: t[:3], {}, "only 3 complete rows"),
        (None, {"covariate_components": 15}, "have rank 14"),
        (None, {"components": 7}, "pollutants have rank 6"),
        (None, {"method": "predictive_pca", "components": 4}, "span of 3 covariate scores"),
        (None, {"cv": 61}, "61 folds need as many sites"),
        (None, {"cv": 1}, "cv"),
        (None, {"covariates": ()}, "nothing to predict from"),
        (None, {"columns": ["y1", "y2"], "covariates": ["y1", "c01"]}, "'y1' would be predicted"),
        (None, {"coordinates": "east"}, "must be two columns"),
        (None, {"coordinates": (), "predictor": "kriging"}, "needs `coordinates`"),
        (None, {"coordinates": (), "cv": {"blocks": 3}}, "needs `coordinates`"),
        (None, {"hold_splines": True}, "needs `splines`"),
        (None, {"splines": 60}, "distinct locations"),
        (lambda t: t.assign(north=2 * t["east"]), {"splines": 4}, "not all on one line"),
        (lambda t: t.assign(north=1, east=1), {"predictor": "kriging"}, "coordinates"),
        (lambda t: t.assign(y2=0.1), {}, "'y2' is constant"),
        (lambda t: t.assign(y2=t["y2"][:2]), {"incomplete": "keep"}, "have a value for 'y2'"),
        (lambda t: t.assign(c01=1), {"covariates": "c01"}, "no covariate is left"),
        (lambda t: t.assign(c01=np.inf), {}, "'c01' holds inf"),
        (lambda t: t.assign(c01=t["c01"][:30], c02=t["c02"][30:]), {}, r"missing: c01 \(30\)"),
        (lambda t: t.assign(c01=pd.Timestamp("2024")), {}, "'c01' holds times"),
    ],
)  # fmt: skip
def test_bad_input_names_its_cause(fit, sites, change, options, message):
    with pytest.raises(InputError, match=message):
        fit(data=change(sites) if change else sites, **options)


def test_duplicate_site_keys_are_refused(fit, sites):
    sites["site"] = [f"S{min(at, 58)}" for at in range(60)]
    with pytest.raises(InputError, match=r"duplicate site keys: 2 rows.*site = S58"):
        fit(data={"path": sites, "id": "site"})
    sites["year"] = np.resize([2020, 2021], 60)
    assert len(fit(data={"path": sites, "id": "site"}, by="year").tables["scores"]) == 60


def test_non_convergence_is_reported(fit):
    found = fit(max_iterations=2)
    assert found.summary["converged"] is False
    assert "PC1 and PC2 did not converge in 2 rounds" in found.cautions[0]


def test_an_elastic_net_that_does_not_converge_is_reported(fit, sites):
    for at in range(2, 13):
        sites[f"c{at:02}"] = sites["c01"] + 0.01 * sites[f"c{at:02}"]
    with pytest.warns(UserWarning, match="did not converge"):
        found = fit("predictive_pca", predictor="elastic_net", max_iterations=1)
    assert "did not converge" in found.cautions[0]


def test_defaults_fit_within_what_the_data_allow(fit):
    found = fit(covariates=["c01", "c02"], components=None, covariate_components=None)
    assert (found.summary["covariate_components"], found.summary["components"]) == (2, 2)


def test_useless_covariates_are_listed_and_cost_no_sites(fit, sites):
    table = sites.assign(
        c20=np.nan, c21=sites["c01"][:5], c22=7, c23=[f"n{at}" for at in range(60)]
    )
    table.loc[:1, "c02"] = np.nan
    found = fit(data=table)
    assert found.tables["dropped"]["reason"].to_dict() == {
        "c20": "all missing",
        "c21": "mostly missing or one value",
        "c22": "one value at over 80% of sites",
        "c23": "no level at 5 sites",
    }
    assert [found.summary[key] for key in ("rows_used", "rows_dropped", "covariates_used")] == [
        58,
        2,
        13,
    ]
    assert "c02 (2)" in found.cautions[0]
    assert found.transform(sites).notna().all(axis=None)


def test_categories_are_coded_alike_as_text_or_numbers(fit, sites, elsewhere):
    def numbered(table):
        return table.assign(zone=table["zone"].map({"farm": 30, "town": 1, "wood": 2}))

    coded = fit(data=numbered(sites), covariates="c*", categorical="zone")
    assert_allclose(coded.transform(numbered(elsewhere))["PC1"], fit().transform(elsewhere)["PC1"])
    assert "zone = 30" in coded.tables["coefficients"].index.get_level_values("variable")


def test_sites_far_outside_the_training_covariates_are_flagged(fit, sites):
    new, c01 = sites[:5].copy(), sites["c01"]
    new.loc[:2, "c01"] = [c01.max() + 1.9 * c01.std(), c01.min() - 2.1 * c01.std(), c01.max()]
    new.loc[3, "zone"], new.loc[4, "east"] = "moor", 100
    found = fit().transform(new)
    assert_allclose(found["beyond_range"], [1.9, 2.1, 0, 0, 0], atol=1e-12)
    assert found["outside"].tolist() == [False, True, False, True, False]
    assert fit(splines=4).transform(new)["outside"][4]


def test_a_new_site_that_lacks_a_covariate_keeps_an_empty_line(folder, fit, elsewhere):
    whole = fit().transform(elsewhere)["PC1"]
    elsewhere.loc[1, "c03"], elsewhere.loc[2, "zone"] = np.nan, None
    elsewhere.to_csv("new.csv", index=False)
    found = fit(predict_at="new.csv").tables["predictions"]
    assert_allclose(found["PC1"], whole.mask(whole.index.isin([1, 2])))
    assert found["outside"][:4].tolist() == [False, True, True, False]


def test_groups_come_from_the_option_or_the_first_word(fit, sites):
    names = {
        "c01": "m_to_road",
        "c02": "m_to_port",
        "c03": "pop500",
        "c04": "pop_1k",
        "c05": "tl_5",
    }
    found = fit(data=sites.rename(columns=names), covariates=[*names.values(), "c1*"], splines=2,
                covariate_groups={"land": "c1*"})  # fmt: skip
    groups = found.tables["covariate_loadings"].index.get_level_values("group")
    assert list(groups) == ["land"] * 3 + ["m_to"] * 2 + ["pop"] * 2 + ["tl_5"] + ["splines"] * 2


def write_spec(sites, elsewhere, *analyses):
    sites.to_csv("sites.csv", index=False)
    elsewhere.drop(columns=[f"y{at}" for at in range(1, 7)]).to_csv("new.csv", index=False)
    shared = {"method": "adaptive_pca", "columns": "y*", "covariates": ["c*", "zone"], "cv": 2,
              "coordinates": ["east", "north"], "components": 2,
              "covariate_components": 3}  # fmt: skip
    spec = {
        "data": "sites.csv",
        "prepare": [{"method": "ratio", "columns": ["y1", "y2"], "by": "y6"},
                    {"method": "log", "columns": ["c01", "c02"]}],
        "analyses": [shared | analysis for analysis in analyses],
    }  # fmt: skip
    with open("spec.yaml", "w") as file:  # noqa: PTH123
        yaml.safe_dump(spec, file)


def test_predictions_replay_the_preparation_in_a_run_and_from_a_saved_one(
    cli, fit, sites, elsewhere
):
    options = {"splines": 5, "predictor": "kriging"}
    write_spec(sites, elsewhere, options | {"predict_at": "new.csv"})
    assert cli("run", "spec.yaml", "--out", "out", "--no-report")[0] == 0
    assert cli("apply", "out", "new.csv", "--out", "again")[0] == 0

    def prepared(t):
        return t.assign(y1=t.y1 / t.y6, y2=t.y2 / t.y6, c01=np.log(t.c01), c02=np.log(t.c02))

    expected = fit(data=prepared(sites), **options).transform(prepared(elsewhere))
    for folder in ("out", "again"):
        written = pd.read_csv(f"{folder}/adaptive_pca/predictions.csv", index_col="row")
        assert_allclose(written.astype(float), expected.astype(float), atol=1e-7)


def test_a_prediction_file_that_lacks_a_covariate_is_refused(cli, sites, elsewhere):
    write_spec(sites, elsewhere.drop(columns="c07"), {"predict_at": "new.csv"})
    status, said = cli("run", "spec.yaml", "--out", "out")
    assert status == 2
    assert "lacks the column 'c07'" in " ".join(said.split())


def test_the_report_sets_variants_side_by_side_and_draws_maps(folder, sites, simulate):
    mapped = {"predictor": "kriging", "predict_at": "new.csv", "components": 1, "figures": "all"}
    plain = {"method": "predictive_pca", "constrain": False, "figures": []}
    write_spec(sites, simulate(700, 1), mapped, plain)
    run = eigenspec.run("spec.yaml", out="out")
    [path] = folder.glob("out/**/predictability.csv")
    table = pd.read_csv(path, index_col="analysis")
    assert table["directions"].tolist() == ["adaptive", "traditional"]
    tables = run["predictive_pca"].tables
    assert_allclose(table.filter(like="r2_").loc["predictive_pca"], tables["cv"]["r2"])
    assert_allclose(table.filter(like="var_PC").iloc[1], tables["variance"]["proportion"])
    assert np.isnan(table.loc["adaptive_pca", "r2_PC2"])
    assert {path.stem for path in folder.glob("out/**/*.svg")} == {
        "predictability", "directions", "observed_predicted", "covariate_loadings", "score_map",
        "prediction_map", "error_map",
    }  # fmt: skip


def test_a_grid_is_mapped_cell_for_cell(folder, fit, simulate):
    east, north = np.mgrid[0:10:0.25, 0:8:0.25].reshape(2, -1)
    simulate(len(east), 1).assign(east=east, north=north).to_csv("grid.csv", index=False)
    found = fit(predict_at="grid.csv", components=1)
    image = found.figure("prediction_map").axes[0].images[0].get_array()
    assert_allclose(image.T.ravel(), found.tables["predictions"]["PC1"])


@pytest.mark.parametrize(
    ("names", "north", "options", "cautioned"),
    [
        (["longitude", "latitude"], 52, {"predictor": "kriging"}, True),
        (["site_lon", "siteLat"], -68, {"splines": 5}, True),
        (["longitude", "latitude"], 52, {}, False),
        (["longitude", "latitude"], -4, {"splines": 5}, False),
        (["longitude", "latitude"], 5000, {"splines": 5}, False),
        (["along", "plateau"], 52, {"splines": 5}, False),
    ],
)
def test_distances_in_degrees_get_a_caution(fit, sites, names, north, options, cautioned):
    sites = sites.assign(**{names[0]: sites["east"], names[1]: sites["north"] + north})
    said = " ".join(fit(data=sites, coordinates=names, **options).cautions)
    assert ("Project them" in said) == cautioned
    if cautioned:
        assert ("60°, a degree of longitude is only 50%" if north > 0 else "68°") in said


def test_an_unconstrained_fit_says_that_it_is_traditional(fit):
    finding = fit("predictive_pca", constrain=False).models[0].result.finding
    assert finding.startswith("Traditional PCA") and "2 components explain" in finding
    assert fit().models[0].result.finding.startswith("2 components explain")


def test_long_ticks_on_a_narrow_map_stay_apart(fit, sites):
    sites = sites.assign(east=3300 * sites["east"] - 1975000, north=8500 * sites["north"])
    canvas = fit(data=sites, components=3).figure("score_map")
    canvas.draw_without_rendering()
    boxes = [label.get_window_extent() for label in canvas.axes[0].get_xticklabels()]
    assert len(boxes) > 1 and all(a.x1 + 3 < b.x0 for a, b in pairwise(boxes))
