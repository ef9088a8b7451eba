import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenspec.api.calls import open_session
from eigenspec.errors import InputError
from eigenspec.registry import registry
from eigenspec.spec.document import read_document
from eigenspec.spec.messages import keys_of
from eigenspec.spec.sections import AnalysisKeys, Data, Top

WORDS = ["a", "b", "site", "*", "[", "", "pca", "t.csv", "~nobody/x", "\0", "from", "all_except"]
VALUES = st.recursive(
    st.one_of(
        st.none(), st.booleans(), st.integers(-2, 4), st.sampled_from([*WORDS, 0.5, 1e30, 10**30])
    ),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2)
    ),
    max_leaves=4,
)
SPEC = """\
title: A spec
data: {path: t.csv, missing: [ND, -999], id: site}
prepare:
  - {method: log, columns: &all [a, "b*"], shift: 1}
analyses:
  - method: pca
    columns: *all
    for_each: {components: [1, 2]}
"""


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """Checks a spec as `eigenspec check` does. Only an InputError may come of it."""
    folder = tmp_path_factory.mktemp("specs")
    (folder / "t.csv").write_text("a,b,c,site\n1,2,4,x\n3,5,1,y\n4,1,2,x\n")

    def check(text):
        (folder / "s.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        try:
            open_session(folder / "s.yaml", None, None).planner.check()
        except InputError as error:
            assert str(folder) in str(error) and "Traceback" not in str(error)
            return False
        return True

    assert check(SPEC)
    return check


def options(*models):
    keys = [key for model in models for key in keys_of(model) if key != "method"]
    return st.dictionaries(st.sampled_from(keys), VALUES, max_size=3)


@settings(max_examples=200)
@given(
    st.integers(0, len(SPEC)),
    st.integers(0, 6),
    st.text("[]{}:,-&*!|>'\"#%?<\\ \t\n\0a1", max_size=4),
)
def test_any_slip_of_the_hand(checked, at, removed, typed):
    checked(SPEC[:at] + typed + SPEC[at + removed :])


@given(st.binary(max_size=40))
def test_any_bytes(checked, content):
    assert not checked(content)


@settings(max_examples=200)
@given(options(Top), options(Data))
def test_any_values_at_the_top(checked, top, data):
    checked(json.dumps({"data": {"path": "t.csv", **data}, "analyses": [{"method": "pca"}], **top}))


@settings(max_examples=400)
@given(st.data())
def test_any_options_of_any_method_or_step(checked, data):
    kind = data.draw(st.sampled_from(["method", "step"]))
    name = data.draw(st.sampled_from(sorted(registry().entries[kind])))
    section = {
        "method": name,
        **data.draw(options(registry().load(kind, name).options, AnalysisKeys)),
    }
    key = "analyses" if kind == "method" else "prepare"
    checked(json.dumps({"data": "t.csv", "analyses": [{"method": "pca"}], key: [section]}))


@given(VALUES)
def test_json_is_read_as_json(tmp_path_factory, value):
    (path := tmp_path_factory.getbasetemp() / "value.yaml").write_text(json.dumps(value))
    assert read_document(path).content == value
