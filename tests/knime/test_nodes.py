"""What each node means. The expected cells follow from KNIME's documentation and source."""

import json

import pytest
from click.testing import CliRunner

from pipeproof.cli import main
from pipeproof.generators.knime import nodes
from pipeproof.generators.knime.canvas import Outlet
from pipeproof.generators.knime.config import numbered
from pipeproof.importers.knime import translate
from pipeproof.importers.knime.columns import Kind
from pipeproof.transforms.plan import make_plan
from tests.knime.workflows import CELL, Workflow, columns, handler, missing_value, node, read_columns


def rules(*lines):
    return nodes.rule_engine(lines, "x", False)


def formula(text, is_whole=False):
    return nodes.math_formula(text, "x", False, is_whole)


def manipulation(text, passes_null=False):
    native = nodes.string_manipulation(text, "x", False, Kind.STRING)
    native.model["insert_missing_as_null"] = passes_null
    return native


def old_filter(kind, column, include=True, factory="RowFilter", **settings):
    test = {"RowFilter_TypeID": f"{kind}_RowFilter", "ColumnName": column, "include": include, **settings}
    return node(f"preproc.filter.row.{factory}", {"rowFilter": test}, 2)


def changed(native, **settings):
    native.model |= {key.replace("__", "-"): value for key, value in settings.items()}
    return native


def group_by(keys, *aggregations, **settings):
    listed = [(column, KINDS[column], *rest) for column, *rest in aggregations]
    usual = {"retainOrder": False, "columnNamePolicy": "Aggregation method (column name)"}
    return changed(nodes.group_by(keys, listed, "|"), **usual | settings)


def joiner(how, keys=None, merges=False, **settings):
    return changed(
        nodes.joiner(keys or {"city": "town"}, how, ["town", "id", "name"], " (right)", merges), **settings
    )


def outliers(**settings):
    return changed(nodes.numeric_outliers(["age"], [], 0.25, 4, True), **settings)


def pivot(ignores_missing):
    model = group_by(["name"], ("id", "Sum_V2.5.2", False)).model
    return node(
        "preproc.pivot.Pivot2",
        model | {"pivotColumns": {"InclList": ["city"]}, "missing_values": ignores_missing},
        3,
    )


def sorter(column, order, comparison):
    criterion = {"columnV2": {"regularChoice": column}, "sortingOrder": order, "stringComparison": comparison}
    return node("preproc.sorter.Sorter", {"sortingCriteria": numbered([criterion]), "missingToEnd": False})


def replacer(pattern, replacement, **settings):
    model = {"colName": "name", "pattern": pattern, "replacement": replacement, "createNewCol": False}
    return node("preproc.stringreplacer.StringReplacer", model | settings)


KINDS = {"id": Kind.INT, "age": Kind.INT, "score": Kind.DOUBLE, "name": Kind.STRING}
AT_LEAST_25 = {
    "lowerBound": {"datacell": CELL("Int"), CELL("Int"): {"IntCell": 25}},
    "upperBound": {"datacell": None},
}
LOOKUP = {
    "lookupCol": "city",
    "dictKeyCol": "town",
    "searchDirection": "BACKWARD",
    "dictValueCols": columns("name"),
}
OLD_JOIN = {"leftTableJoinPredicate": ["id"], "rightTableJoinPredicate": ["id"], "joinMode": "LeftOuterJoin"}
OLD_JOIN |= {
    "leftIncludeAll": True,
    "rightIncludeAll": True,
    "rmLeftJoinCols": False,
    "rmRightJoinCols": True,
}
OLD_JOIN |= {"duplicateHandling": "AppendSuffixAutomatic"}
BY_TYPE = {"filter-type": "datatype", "datatype": {"typelist": {"org.knime.core.data.DoubleValue": True}}}
BY_PATTERN = {
    "mode": "WILDCARD",
    "patternFilter": {"pattern": "*A*", "isCaseSensitive": False, "isInverted": True},
}
_SUM = {"aggregationMethod": "Sum_V2.5.2", "inclMissingVals": False}
BY_NAME_PATTERN = {"f_0": {"inputPattern": "*a*", "isRegularExpression": False, **_SUM}}
BY_NUMBER = {"f_0": {"dataType": {"cell_class": CELL("Double")}, **_SUM}}

# Each case is a node, and the columns of its table as comma-separated cells. `port` and `inputs` say more.
CASES = {
    "the first true rule wins": (
        rules("// note", '$age$ > 22 => "old"', '$age$ > 1 => "young"'),
        {"x": "young,,old,,old"},
    ),
    "not of a test on a missing cell is true": (
        rules("NOT $age$ < 22 => 1", "TRUE => 0"),
        {"x": "0,1,1,1,1"},
    ),
    "and binds tighter than xor and or": (
        rules("$id$ = 1 OR $id$ > 2 AND $id$ < 5 XOR $id$ = 4 => 1"),
        {"x": "1,,1,,"},
    ),
    "mixed outcomes are text": (
        rules("MISSING $name$ => $score$", '$id$ IN (1, 4) => "y"', "TRUE => 1.0"),
        {"x": "y,1.0,,y,1.0"},
    ),
    "a missing cell is in no list": (rules("NOT $age$ IN (20, 25.0) => 1"), {"x": ",1,,1,1"}),
    "like minds case": (
        rules('$name$ LIKE "?n*" => 1', '$name$ LIKE "B*" => 2', r'$name$ MATCHES ".*\d" => 3'),
        {"x": "1,,,3,1"},
    ),
    "two missing cells are equal": (rules("$age$ <= $age$ => $$ROWINDEX$$"), {"x": "0,1,2,3,4"}),
    "a number equals its text": (rules('$id$ = "2" => /a"b\\//'), {"x": ',a"b/,,,'}),
    "half up": (formula("$score$", True), {"x": "3,-2,,0,8"}),
    "an int that overflows is missing": (formula("$id$ * 1e9", True), {"x": "1000000000,2000000000,,,"}),
    "division by zero": (formula("5 / $score$"), {"x": "2.0,-2.0,,,0.6666666666666666"}),
    "power binds tightest": (formula("-$id$^2 + 2 * 3 - (1 - 2)"), {"x": "6.0,3.0,-2.0,-9.0,-18.0"}),
    "round goes to even": (formula("round($score$) + $score$ % 2"), {"x": "2.5,-2.5,,0.0,9.5"}),
    "a missing operand in any branch": (
        formula("if($id$ == 2 || !($id$ < 5), 1, $age$)"),
        {"x": "20.0,,25.0,,1.0"},
    ),
    "column constants": (
        formula("$id$ - COL_MAX($age$) + $$ROWCOUNT$$"),
        {"x": "-35.0,-34.0,-33.0,-32.0,-31.0"},
    ),
    "join with a missing cell": (manipulation('join($name$, "-", string($age$))'), {"x": "Ann-20,,,,Ann-41"}),
    "join of nulls": (
        manipulation('joinSep("-", $name$, $city$)', True),
        {"x": "Ann-a10,bob-a9,-a9,Dee 7-,Ann-a10"},
    ),
    "substr takes a length": (manipulation("upperCase(substr($name$, 1, 3))"), {"x": "NN,OB,,EE ,NN"}),
    "length of null": (manipulation("length($name$)", True), {"x": "3,3,0,5,3"}),
    "characters": (
        manipulation('padLeft(replaceChars(removeChars($name$, "e"), "no", "N"), 4, "_")'),
        {"x": "_ANN,__bb,,_D 7,_ANN"},
    ),
    "regexReplace": (
        manipulation(r'toInt(regexReplace($city$, "\\D(\\d)", "$1$1"))'),
        {"x": "110,99,99,,110"},
    ),
    "indexOf and count": (manipulation('indexOf($name$, "n") + count($name$, "n")'), {"x": "3,-1,,-1,3"}),
    "text that looks like a parameter": (
        manipulation('"${a}\'" + $id$'),
        {"x": ",".join(f"${{a}}'{n}" for n in range(1, 6))},
    ),
    "replacing a whole cell": (replacer("A*", "z", replaceAllOccurences=False), {"name": "z,bob,,Dee 7,z"}),
    "replacing by a regex": (
        replacer("(n)n", "$1!", patternType="REGEX", replaceAllOccurences=True),
        {"name": "An!,bob,,Dee 7,An!"},
    ),
    "a constant": (
        node(
            "preproc.constantvalue.ConstantValueColumn",
            {"column-value": "2", "column-type": "DOUBLE", "new-column-name": "x"},
        ),
        {"x": "2.0,2.0,2.0,2.0,2.0"},
    ),
    "excluding keeps missing cells": (old_filter("RangeVal", "age", False, **AT_LEAST_25), {"id": "1,2,4"}),
    "a splitter's second port": (
        old_filter("RangeVal", "age", False, "RowFilter2Port", **AT_LEAST_25),
        {"id": "3,5", "port": 2},
    ),
    "a pattern on numbers": (
        old_filter("StringComp", "score", Pattern="*.5", CaseSensitive=False, hasWildCards=True),
        {"id": "1,2,5"},
    ),
    "a pattern ignores case": (
        old_filter("StringComp", "name", Pattern="BOB", CaseSensitive=False),
        {"id": "2"},
    ),
    "row numbers count from 0": (
        old_filter("RowNumber", "", RowRangeStart=1, RowRangeEnd=2, RowRangeInclude=True),
        {"id": "2,3"},
    ),
    "NEQ drops missing cells": (nodes.row_filter([("age", "NEQ", Kind.INT, 20)], True), {"id": "3,5"}),
    "NEQ_MISS keeps them": (nodes.row_filter([("age", "NEQ_MISS", Kind.INT, 20)], True), {"id": "2,3,4,5"}),
    "non-matching rows": (
        nodes.row_filter(
            [("age", "GT", Kind.INT, 22), ("name", "WILDCARD", Kind.STRING, "D*")], False, False
        ),
        {"id": "1,2"},
    ),
    "the last rows": (
        nodes.row_filter([("<row-numbers>", "LAST_N_ROWS", Kind.LONG, 2)], True),
        {"id": "4,5"},
    ),
    "a rule-based filter": (
        node(
            "rules.engine.RuleEngineFilter",
            {"rules": ["$id$ = 5 => FALSE", "$age$ > 0 => TRUE"], "include": False},
        ),
        {"id": "2,4,5"},
    ),
    "interpolating integers": (
        missing_value({"age": handler("LinearInterpolation")}),
        {"age": "20,23,25,33,41"},
    ),
    "the value that gets there first": (
        missing_value(String=handler("MostFrequentValue")),
        {"city": "a10,a9,a9,a9,a10"},
    ),
    "removed rows count": (
        missing_value({"name": handler("RemoveRow")}, Int=handler("MedianNumber")),
        {"age": "20.0,25.0,25.0,41.0"},
    ),
    "a handler by name goes first": (
        missing_value({"age": handler("DoNothing")}, Int=handler("Max"), Double=handler("Next")),
        {"age": "20,,25,,41", "score": "2.5,-2.5,0.0,0.0,7.5"},
    ),
    "min-max": (nodes.normalizer(["score", "name"], "MINMAX", -1.0, 1.0), {"score": "0.0,-1.0,,-0.5,1.0"}),
    "decimal scaling": (nodes.normalizer(["age"], "DECIMALSCALING", 0.0, 1.0), {"age": "0.2,,0.25,,0.41"}),
    "clipping integers inward": (outliers(), {"age": "20,,25,,31"}),
    "clipping one side": (outliers(detection__option="Outliers below lower bound"), {"age": "20,,25,,41"}),
    "removing outliers": (outliers(outlier__treatment="Remove outlier rows"), {"id": "1,2,3,4"}),
    "the first bin wins": (
        nodes.numeric_binner("age", [("a", 20.0, False, 25.0, False), ("b", 25.0, False, 30.0, True)], "x"),
        {"x": "a,,a,,"},
    ),
    "strict integers": (
        nodes.string_to_number("day", Kind.INT, ",", "."),
        {"day": "1022024,122024,31122023,,"},
    ),
    "doubles as text": (nodes.number_to_string("score"), {"score": "2.5,-2.5,,0.0,7.5"}),
    "dates need their digits": (
        nodes.string_to_date_and_time("day", Kind.DATE, "dd.MM.yyyy[ HH]"),
        {"day": "2024-02-01,,2023-12-31,,"},
    ),
    "missing is the smallest": (nodes.sorter({"age": True}, False), {"id": "2,4,1,3,5"}),
    "natural order": (sorter("city", "ASCENDING", "NATURAL"), {"id": "4,2,3,1,5"}),
    "natural order of numbers": (sorter("score", "DESCENDING", "NATURAL"), {"id": "5,1,4,2,3"}),
    "the greatest of duplicates": (nodes.duplicate_row_filter(["city"], "MAXIMUM", "age"), {"id": "3,4,5"}),
    "the first rows, rounded down": (
        nodes.partitioning(0.5, "First", None, None),
        {"id": "3,4,5", "port": 2},
    ),
    "groups and their names": (
        group_by(
            ["city"],
            ("age", "Count", False),
            ("age", "Count", True),
            ("age", "Variance", False),
            ("name", "uniqueConcatenate_V2.4", True),
            ("id", "Range", False),
            ("id", "Percent", True),
        ),
        {
            "city": ",a10,a9",
            "Count*(age)": "0,2,1",
            "Count(age)": "1,2,2",
            "Variance(age)": ",220.5,0.0",
            "Unique concatenate(name)": "Dee 7,Ann,bob",
            "Range(id)": "0.0,4.0,1.0",
            "Percent(id)": "20.0,40.0,40.0",
        },
    ),
    "groups as they appear": (
        group_by(
            ["city"],
            ("id", "Minimum", False),
            ("id", "Last", False),
            retainOrder=True,
            columnNamePolicy="Keep original name(s)",
        ),
        {"id": "1,2,4", "id_1": "5,3,4"},
    ),
    "columns to aggregate by pattern and by type": (
        group_by(
            [],
            ("id", "Minimum", True),
            patternAggregators=BY_NAME_PATTERN,
            dataTypeAggregators=BY_NUMBER,
            typeMatch=1,
        ),
        {"names": "Min(id),Sum(age),Sum(score)", "Sum(age)": "86", "needs_columns": True},
    ),
    "the oldest column filter": (
        node(
            "preproc.filter.column.FilterColumn",
            {"selectionOption": "EnforceInclusion", "exclude": ["day", "id"]},
        ),
        {"names": "id,day"},
    ),
    "counting values": (
        node("preproc.valcount.ValueCounter", {"columnName": "name"}),
        {"count": "1,2,1,1", "names": "count"},
    ),
    "a pivot": (pivot(True), {"name": ",Ann,bob", "a9+Sum(id)": "3,,2", "a10+Sum(id)": ",6,"}),
    "a pivot of missing values": (pivot(False), {"?+Sum(id)": ",,4,"}),
    "missing keys match nothing": (
        joiner("left"),
        {"id": "1,2,2,3,3,4,5", "name (right)": ",Nine,Neun,Nine,Neun,,", "inputs": (1, 2)},
    ),
    "merged keys": (joiner("full", merges=True), {"city=town": "a10,a9,a9,a9,a9,,a10,b,", "inputs": (1, 2)}),
    "unmatched right rows": (
        joiner("full", outputUnmatchedRowsToSeparatePorts=True),
        {"name": "Bee,None", "inputs": (1, 2), "port": 3},
    ),
    "the old joiner": (
        node("preproc.joiner.Joiner2", OLD_JOIN),
        {"name (#1)": "Nine,Neun,Bee,None,", "inputs": (1, 2)},
    ),
    "looking up backwards": (
        node("preproc.valuelookup.ValueLookup", LOOKUP),
        {"name (#1)": ",Neun,Neun,None,", "inputs": (1, 2)},
    ),
    "concatenating": (
        nodes.concatenate(True),
        {"id": "1,2,3,4,5,1,2,3,4", "names": "id,name", "inputs": (1, 2)},
    ),
    "appending columns": (
        node("preproc.columnappend2.ColumnAppender2", {"selected_rowid_mode": "GENERATE"}),
        {"id": "1,2,3,4,", "id (#1)": "1,2,3,4,5", "inputs": (2, 1)},
    ),
    "one to many": (
        node(
            "preproc.columntrans2.One2ManyCol2",
            {"columns2Btransformed": columns("city"), "removeSources": True},
        ),
        {"a9": "0,1,1,0,0", "names": "id,name,age,score,day,a10,a9"},
    ),
    "columns by type": (
        node("preproc.filter.column.DataColumnSpecFilter", {"column-filter": BY_TYPE}),
        {"names": "score"},
    ),
    "columns by pattern": (
        node("preproc.filter.column.DataColumnSpecFilter", {"column-filter": BY_PATTERN}),
        {"names": "id,city,score"},
    ),
    "stale lists of columns": (
        nodes.column_filter(["gone"], ["age", "lost"]),
        {"names": "id,name,city,score,day"},
    ),
    "resorting": (
        node(
            "preproc.columnresorter.ColumnResorter",
            {"ColumnOrder": ["day", "<any unknown new column>", "id"]},
        ),
        {"names": "day,name,city,age,score,id"},
    ),
    "renaming": (nodes.column_renamer({"id": "name", "name": "id"}), {"name": "1,2,3,4,5"}),
    "sparse columns": (
        node(
            "preproc.filter.missingvaluecolfilter.MissingValueColumnFilter",
            {"column-filter": columns(excluded=()), "missing_value_percentage": 40.0},
        ),
        {"names": "id,name,city,score,day"},
    ),
}


@pytest.fixture(
    scope="module", params=["columns listed", pytest.param("columns unknown", marks=pytest.mark.slow)]
)
def outcome(request, tmp_path_factory):
    """All cases in one workflow, which is run and verified once."""
    folder, workflow = tmp_path_factory.mktemp("nodes"), Workflow(request.param == "columns listed")
    ids = {name: workflow.add(native, *stated.get("inputs", ())) for name, (native, stated) in CASES.items()}
    ids["filtered"] = workflow.add(nodes.row_filter([("id", "LT", Kind.INT, 2)], True))
    ids["encoded"] = workflow.add(CASES["one to many"][0], ids["filtered"])
    teacher = workflow.add(nodes.normalizer(["id"], "MINMAX", 0.0, 1.0), 2)
    ids["applied"] = workflow.add(nodes.normalizer_apply(), Outlet(teacher, 2), 1)
    path = workflow.write(folder / "flow.knwf")
    document, outcomes = translate(path)
    aliases = make_plan(document).aliases
    ran = CliRunner().invoke(main, ["run", str(path), "-o", str(folder / "run")], catch_exceptions=False)
    assert ran.exit_code == 0, ran.output
    verified = CliRunner().invoke(main, ["verify", str(path), str(folder / "run"), "--format", "json"])
    assert verified.stdout, verified.output
    conditions = json.loads(verified.stdout)["conditions"]

    def table(name, port=1):
        assert next(each.reason for each in outcomes if each.node.id == (ids[name],)) is None
        step = aliases[f"{ids[name]}" + f"/{port}" * (port > 1)]
        own = [each for each in conditions if each["step"].endswith(f"-{ids[name]}")]
        assert [each for each in own if each["status"] == "failed"] == []
        assert any(each["status"] == "passed" for each in own), [each.get("message") for each in own]
        cells = read_columns(folder / "run" / f"{step}.csv")
        return {"names": ",".join(cells)} | {name: ",".join(each) for name, each in cells.items()}

    return table


@pytest.mark.parametrize("name", CASES)
def test_node(outcome, name, request):
    if CASES[name][1].get("needs_columns") and "unknown" in request.node.name:
        with pytest.raises(AssertionError, match="only the data can tell"):
            outcome(name)
        return
    expected = {
        key: value for key, value in CASES[name][1].items() if key not in ("port", "inputs", "needs_columns")
    }
    actual = outcome(name, CASES[name][1].get("port", 1))
    assert {key: actual.get(key) for key in expected} == expected


def test_one_to_many_remembers_the_values_of_dropped_rows(outcome):
    assert (outcome("encoded")["a10"], outcome("encoded")["a9"]) == ("1", "0")


def test_a_normalizer_is_applied_with_what_it_learnt(outcome):
    assert outcome("applied")["id"] == "0.0,0.3333333333333333,0.6666666666666666,1.0,1.3333333333333333"
