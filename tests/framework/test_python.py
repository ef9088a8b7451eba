import gc
import subprocess
import sys
import weakref

import matplotlib as mpl
import numpy as np
import pandas as pd
import polars as pl
import pytest

import eigenspec


def test_pandas_polars_numpy_and_files_give_one_result(measures, tmp_path):
    numbers = measures.drop(columns="site")
    numbers.to_csv(tmp_path / "d.csv", index=False)
    numbers.to_parquet(tmp_path / "d.parquet")
    expected = eigenspec.fit("pca", measures).tables["scores"].to_numpy()
    frame = pl.from_pandas(measures)
    for data in (
        numbers,
        frame,
        frame.lazy(),
        numbers.to_numpy(),
        tmp_path / "d.csv",
        str(tmp_path / "*.parquet"),
    ):
        np.testing.assert_allclose(eigenspec.fit("pca", data).tables["scores"], expected, atol=1e-9)


def test_the_index_is_kept_and_the_input_is_not_touched(measures):
    measures.index = pd.date_range("2024-01-01", periods=300, name="day")
    measures.loc[measures.index[2], "a"] = np.nan
    before = measures.copy()
    fit = eigenspec.fit("pca", measures, components=2)
    assert fit.tables["scores"].index.equals(measures.index.delete(2))
    scored = fit.transform(measures)
    assert scored.index.equals(measures.index)
    assert scored.iloc[2].isna().all()
    pd.testing.assert_frame_equal(scored.dropna(), fit.tables["scores"], check_freq=False)
    pd.testing.assert_frame_equal(measures, before)


def test_transform_matches_names_and_uses_the_training_scales(measures):
    fit = eigenspec.fit("pca", measures, components=2)
    one = measures.iloc[[7]][list("fedcba")]
    numbers = measures[list("abcdef")]
    expected = ((numbers.iloc[7] - numbers.mean()) / numbers.std()) @ fit.tables["directions"]
    np.testing.assert_allclose(fit.transform(one).iloc[0], expected)
    np.testing.assert_allclose(fit.transform(one[list("abcdef")].to_numpy()).iloc[0], expected)
    with pytest.raises(eigenspec.InputError, match="lacks the column 'c'"):
        fit.transform(one.drop(columns="c"))


def test_a_matrix_may_be_a_frame(measures):
    correlations = measures[list("abcdef")].corr()
    from_matrix = eigenspec.fit("pca", {"correlation": correlations, "rows": 300})
    np.testing.assert_allclose(
        from_matrix.tables["loadings"], eigenspec.fit("pca", measures).tables["loadings"]
    )
    assert "scores" not in from_matrix.tables


def test_changing_a_table_does_not_change_the_fit(measures):
    fit = eigenspec.fit("pca", measures)
    table = fit.tables["loadings"]
    table.iloc[0, 0] = 99
    assert fit.tables["loadings"].iloc[0, 0] != 99


def test_figures_leave_matplotlib_settings_alone(measures):
    before = dict(mpl.rcParams)
    fit = eigenspec.fit("pca", measures)
    assert "PC1" in fit.figure("biplot").axes[0].get_xlabel()
    assert dict(mpl.rcParams) == before
    with pytest.raises(eigenspec.InputError, match="Did you mean 'biplot'"):
        fit.figure("byplot")


def test_fits_display_in_a_notebook_and_a_terminal(measures):
    fit = eigenspec.fit("pca", measures.rename(columns={"a": "<b>a"}), components=2)
    assert "2 components explain" in repr(fit)
    assert "<table>" in fit._repr_html_()
    assert "&lt;b&gt;a" in fit._repr_html_()
    assert fit.figure("scree")._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "absent"),
    [
        ("execute(['methods']); execute(['--help'])", "numpy pydantic polars"),
        (
            "execute(['run', 'spec.yaml', '--no-report'])",
            "dask distributed rpy2 matplotlib pandas sklearn pyarrow.compute",
        ),
    ],
)
def test_only_what_is_needed_is_imported(measures, folder, call, absent):
    measures.to_csv("d.csv", index=False)
    analyses = "[{method: pca, by: site}, {method: factor}]"
    (folder / "spec.yaml").write_text(f"data: d.csv\nanalyses: {analyses}")
    script = f"import sys; from eigenspec.cli import execute; {call}; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "pca" in done.stdout
    assert not set(absent.split()) & set(done.stdout.splitlines()[-1].split())


def test_a_run_lets_go_of_its_rows_without_the_garbage_collector(tmp_path):
    (tmp_path / "d.csv").write_text("a,b\n1,2\n2,1\n4,7\n3,3\n")
    gc.disable()
    try:
        run = eigenspec.run({"data": str(tmp_path / "d.csv"), "analyses": [{"method": "pca"}]})
        rows = weakref.ref(run.session.source)
        del run
        assert rows() is None
    finally:
        gc.enable()


def test_a_column_without_a_name_holds_the_row_names(measures):
    named = measures.rename(columns={"site": ""})
    scores = eigenspec.fit("pca", {"path": named, "id": ["rowname"]}).tables["scores"]
    assert scores.reset_index()["rowname"].tolist() == measures["site"].tolist()
