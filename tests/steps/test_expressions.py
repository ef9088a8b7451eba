import pytest

TABLE = """\
site,hour,PM2.5,wind speed,As,no
a,07,10,1,1,1
b,08,20,2,2,
o'c,23,,3,3,3
"""


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("PM2.5 > 10", [2]),
        ('"wind speed" IN (1, 3)', [1, 3]),
        ("hour BETWEEN 7 AND 8 and As < 2", [1]),
        ("hour = '08'", [2]),
        ("left(hour, 1) = '0' AND NOT site LIKE 'a%'", [2]),
        ("site = 'o''c' OR no IS NULL", [2, 3]),
        ("site = 'select; -- from'", []),
        ("CAST(As AS int) % 2 = 1", [1, 3]),
        ("EXTRACT(month FROM date('2024-02-01')) = As", [2]),
        ("As - -1 = 3", [2]),
        ("true", [1, 2, 3]),
        ("(As - 1) / (As - 1) > 0.5", [2, 3]),
        ("NOT ln(As - 2.5) > 0", [3]),
        ("As NOT IN (1, 2) OR site ILIKE 'A'", [1, 3]),
        ("no", [1, 3]),
    ],
)
def test_filter(prepare, where, rows):
    table, result = prepare(TABLE, {"method": "filter", "where": where})
    assert table["row"].to_list() == rows
    assert (result.summary["rows_used"], result.summary["rows_dropped"]) == (
        len(rows),
        3 - len(rows),
    )


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("As > avg(As)", "avg() is not a row-wise function"),
        ("lag(As) OVER (ORDER BY As) > 1", "lag() is not a row-wise function"),
        ("As IN (SELECT x FROM read_csv('d.csv'))", "SELECT is not allowed"),
        ("true) AS result FROM read_csv('d.csv') --", "unexpected ')'"),
        ("true; DROP TABLE data", "unexpected ';'"),
        ("As > 1 & no > 1", "Write AND instead"),
        ("PM25 > 1", "no column 'PM25'. Text goes in single quotes"),
        ("site > 1", "column 'site' is text where a number is needed"),
        ("As == 'high'", "add `labels: [As]` under `data`"),
        ("As IN ('low', 'high')", "add `labels: [As]` under `data`"),
        ("As + 1", "is a number where true or false is needed"),
        ("(As > 1", "Check its brackets"),
        ("As >", "is not a whole expression"),
        ("log(As) > 1", "Write ln, log10 or log2"),
        ("sqrt(1, 2) > 1", "does not take these 2 arguments"),
        ("extract(year FROM site) > 1", "holds 'a' where a time is needed"),
        ("CASE As END = 1", "unexpected 'END'"),
        ("date_part(site, '2024-03-01') = 1", "needs its part in single quotes"),
        ("(" * 900, "nested too deeply"),
    ],
)
def test_what_is_refused(refused, where, message):
    assert message in refused(TABLE, {"method": "filter", "where": where})


def test_a_column_named_like_a_call_needs_quotes(refused):
    message = refused("CO(x),CO(GT)\n1,2\n", {"method": "filter", "where": "CO(GT) > 1"})
    assert 'in double quotes: "CO(GT)"' in message


def test_the_functions_on_offer_are_not_refused(refused):
    assert " log," not in refused(TABLE, {"method": "filter", "where": "avg(As) > 1"})


def test_derive_runs_in_order_and_keeps_gaps(prepare):
    columns = {
        "half": "PM2.5 / 4",
        "As": "half + As",
        "time": "CASE WHEN hour < 20 THEN 'day' ELSE 'night' END",
        "ratio": "1 / 2",
    }
    table, _ = prepare(TABLE, {"method": "derive", "columns": columns})
    assert table.select(*columns).rows() == [
        (2.5, 3.5, "day", 0.5),
        (5, 7, "day", 0.5),
        (None, None, "night", 0.5),
    ]
    assert table["hour"].to_list() == ["07", "08", "23"]


def test_derive_names_the_values_that_have_no_result(refused):
    assert "gives inf where As is 2.0" in refused(
        TABLE, {"method": "derive", "columns": {"x": "1 / (As - 2)"}}
    )


@pytest.mark.parametrize("constant", ["1e400", "1 / 0"])
def test_derive_refuses_an_infinite_constant(refused, constant):
    message = refused(TABLE, {"method": "derive", "columns": {"x": constant}})
    assert f"'x' = {constant} gives inf in every row. Correct it" in message


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        ("1 + 2 * As - 8 / 4 / 2", [2, 4, 6]),
        ("As || hour", ["107", "208", "323"]),
        ("concat_ws('-', hour, hour + 1)", ["07-8", "08-9", "23-24"]),
        ("CASE hour WHEN '07' THEN 'early' WHEN 8 THEN upper(site) END", ["early", "B", None]),
        ("coalesce(hour, '00')", ["07", "08", "23"]),
        ("coalesce(no, -1)", [1, -1, 3]),
        ("greatest(no, 2)", [2, None, 3]),
        ("least(no, 2, As)", [1, None, 2]),
        ("nullif(As, 2)", [1, None, 3]),
        ("power(10, 10) * As + power(2, -1)", [1e10 + 0.5, 2e10 + 0.5, 3e10 + 0.5]),
        ("CASE WHEN As > 1 THEN 2 / (As - 1) END", [None, 2, 1]),
        ("round(As / 4, 1) + CAST(-As / 2 AS int)", [0.3, -0.5, pytest.approx(-0.2)]),
        ("substr(site, 2, 1) || length(site)::text", ["1", "1", "'3"]),
        ("substr('hello', As - 2, 3)", ["h", "he", "hel"]),
        ("substr('hello', -As)", ["hello"] * 3),
        ("substr('hello', no, no)", ["h", None, "llo"]),
        ("round((As - 2) / 5) || 'x'", ["0x"] * 3),
        ("if(As > 1, log2(4 * As - 4), sqrt(9))", [3, 2, 3]),
        ("As > 1", [0, 1, 1]),
        ("date_part('dow', '2024-03-0' || As)", [5, 6, 0]),
        ("date('2024-03-01 0' || As || ':30') = '2024-03-01'", [1, 1, 1]),
    ],
)
def test_values(prepare, expression, values):
    assert (
        prepare(TABLE, {"method": "derive", "columns": {"x": expression}})[0]["x"].to_list()
        == values
    )


def test_true_matches_any_spelling_in_a_text_file(prepare):
    table, _ = prepare(
        "ok,x\nTrue,1\nFALSE,2\ntrue,3\n", {"method": "filter", "where": "ok = true"}
    )
    assert table["row"].to_list() == [1, 3]
