import pytest

from eigenspec.errors import InputError
from eigenspec.spec.loader import load_spec

PCA = "analyses:\n  - method: pca\n"

MISTAKES = [
    ("", "a spec is a mapping"),
    ("data: t.csv\n", "`analyses` is missing"),
    ("data: t.csv\nanalysis: []\n", "s.yaml:2: unknown key 'analysis'. Did you mean 'analyses'?"),
    ("data:\n  path: t.csv\n  mising: x\n" + PCA, "s.yaml:3: unknown key 'mising'."),
    ("data:\n  decimal: comma\n" + PCA, "s.yaml:2: `decimal` cannot be 'comma'"),
    ("data:\n  path: t.csv\n  missing: {a: 1}\n" + PCA, "s.yaml:3: `missing` is {'a': 1}"),
    ("data:\n  missing_in: {a: ND}\n" + PCA, "words go under `missing`"),
    ("data: {correlation: r.csv}\n" + PCA, "s.yaml:1: a matrix needs `rows`"),
    ("seed: -1\n" + PCA, "s.yaml:1: `seed` cannot be -1"),
    ("analyses:\n  - pca\n", "s.yaml:2: found 'pca' where keys and values were expected"),
    ("analyses:\n  method: pca\n", "s.yaml:1: `analyses` is a list: start each entry with `- `"),
    ("analyses:\n  - method: pac\n", "s.yaml:2: unknown method 'pac'. Did you mean 'pca'?"),
    ("analyses:\n  - method: log\n", "belongs under `prepare`"),
    (PCA + "    componets: 2\n", "s.yaml:3: unknown key 'componets'. Did you mean 'components'?"),
    (PCA + "    components: kaizer\n", "`components` cannot be 'kaizer'. Did you mean"),
    (PCA + "    components: 0\n", "s.yaml:3: `components` cannot be 0"),
    (PCA + "    columns: []\n", "s.yaml:3: `columns` is []"),
    (PCA + "    columns: {from: x}\n", "s.yaml:3: no earlier step is called 'x'"),
    (PCA + "    nfactors: 3\n", "unknown key 'nfactors'. Did you mean 'components'?"),
    (PCA + "    rotation: varimax\n", "unknown key 'rotation'. Allowed"),
    ("analyses:\n  - method: kmo\n", "Did you mean 'adequacy'?"),
    ("analyses:\n  - method: pac\n", "Did you mean 'pca'?"),
    ("analyses:\n  - {method: sir, response: [a, b]}\n", "write `for_each: {response: [...]}`"),
    (PCA + "    id: ../x\n", "s.yaml:3: `id` is '../x': it names a folder"),
    (PCA + "  - method: pca\n", "s.yaml:3: two steps are called 'pca'"),
    (PCA + "output:\n  figures: [svg, jpg]\n", "s.yaml:4: `figures` cannot be 'jpg'"),
]  # fmt: skip


@pytest.mark.parametrize(("text", "expected"), MISTAKES)
def test_a_mistake_is_named_with_its_line(tmp_path, text, expected):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(InputError) as raised:
        load_spec(tmp_path / "s.yaml")
    assert expected in str(raised.value)


def test_a_spec_that_is_not_there(tmp_path):
    for path in (tmp_path, tmp_path / "absent.yaml"):
        with pytest.raises(InputError, match="cannot read the spec"):
            load_spec(path)


@pytest.mark.parametrize("name", ["विश्लेषण", "cafe\u0301", "a" * 64])
def test_an_id_may_be_in_any_script(name):
    assert load_spec({"analyses": [{"method": "pca", "id": name}]}).analyses[0].id == name
