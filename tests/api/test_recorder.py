import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pipeproof


@pytest.fixture
def record(model, frames):
    return lambda folder="run", **options: pipeproof.record(
        model, folder, tables={"people": frames["people"]}, **options
    )


def files():
    return sorted(path.name for path in Path("run").iterdir())


def test_a_recording_is_a_run_that_verify_agrees_with(model, frames, record):
    with record(seeds={"numpy": 7}) as run:
        assert run.step("filled", frames["filled"]) is frames["filled"]
        frames["filled"].loc[0, "age"] = 99  # what was recorded is a copy
        assert (run.result.passed, run.result.complete) == (True, False)
        run.step("adults", pl.from_pandas(frames["adults"]))
    assert run.result.complete
    assert run.result.render("json") == pipeproof.verify(model, "run").render("json")
    described = json.loads(Path("run/run.json").read_text())
    assert (described["packages"]["pandas"], described["seeds"]) == (pd.__version__, {"numpy": 7})
    assert list(described["tables"]) == ["people", "filled", "adults"]


def test_it_stops_at_the_step_that_is_wrong_and_keeps_its_table(frames, record):
    with (
        pytest.raises(pipeproof.VerificationError, match="the step 'filled' failed") as caught,
        record() as run,
    ):
        run.step("filled", frames["people"])
        pytest.fail("the code went on")
    assert {each.step for each in caught.value.result.failures} == {"filled"}
    assert run.result.failures == caught.value.result.failures
    assert files() == ["filled.parquet", "people.parquet", "run.json"]


def test_keep_going_blames_a_fault_once(frames, record):
    with record(None, keep_going=True) as run:
        run.step("filled", frames["people"])
        run.step("adults", frames["adults"])
    assert {each.step for each in run.result.failures} == {"filled"}
    assert not Path("run").exists()


def test_a_step_can_be_tried_again_left_out_or_given_late(frames, record):
    run = record()
    with pytest.raises(pipeproof.VerificationError):
        run.step("adults", frames["filled"])
    run.step("adults", frames["adults"])
    assert (run.result.passed, run.result.complete) == (True, False)
    run.step("filled", frames["filled"])
    run.close()
    run.close()
    assert (run.result.passed, run.result.complete) == (True, True)
    with pytest.raises(ValueError, match="closed"):
        run.step("filled", frames["filled"])


def test_a_split_is_checked_once_whole_and_can_be_drawn_again(model, frames, record):
    model.write_text(model.read_text() + "  - {name: parts, split: {fraction: 0.5, into: [train, test]}}\n")
    first, second = frames["adults"][:1], frames["adults"][1:]
    with record() as run:
        for train, test in ((first, second), (second, first)):
            run.step("train", train)
            run.step("test", test)
        run.step("train", first)
        with pytest.raises(pipeproof.VerificationError, match="the step 'parts' failed"):
            run.step("test", first)
        run.step("test", second)
    assert run.result.passed


def test_a_block_that_records_nothing_does_not_pass(record):
    with pytest.raises(pipeproof.VerificationError, match="NOTHING CHECKED"), record():
        pass


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_the_users_own_exception_comes_through(frames, record, error):
    with pytest.raises(error), record() as run:
        run.step("filled", frames["filled"])
        raise error
    assert files() == ["filled.parquet", "people.parquet", "run.json"]


def test_an_earlier_recording_is_replaced_and_other_tables_are_refused(frames, record):
    for name in ("adults", "filled"):
        with record() as run:
            run.step(name, frames[name])
    assert files() == ["filled.parquet", "people.parquet", "run.json"]
    Path("run/adults.csv").write_text("mine")
    with pytest.raises(pipeproof.PipeproofError, match="'adults' is here already"):
        record()
    assert files() == ["adults.csv", "filled.parquet", "people.parquet", "run.json"]


def test_an_earlier_copy_of_an_input_goes_unless_it_is_the_input(model, frames, record):
    record().close()
    with pipeproof.record(model, "run", tables={"people": "run/people.parquet"}) as run:
        run.step("filled", frames["filled"])
    assert "people.parquet" in files()
    frames["people"].to_csv("people.csv")
    pipeproof.record(model, "run", tables={"people": "people.csv"}).close()
    assert "people.parquet" not in files()


def test_wrong_names_are_explained(model, frames, record):
    with pytest.raises(pipeproof.PipeproofError, match="Did you mean 'filled'"), record() as run:
        run.step("filed", frames["filled"])
    with pytest.raises(pipeproof.PipeproofError, match="no input 'filled'"):
        pipeproof.record(model, tables=frames)


def test_every_type_is_kept_as_it_was(model):
    model.write_text(
        "pipeproof: 1\ninputs:\n  t: {fields: {local: {type: dateTime, timezone: Asia/Tokyo},"
        " zoned: {type: dateTime, timezone: Asia/Tokyo}}}\n"
        "steps:\n  - {name: s, impute: {field: empty, value: 1}}\n"
    )
    times = pd.to_datetime(["2024-01-01 12:00:00.000001", None])
    frame = pd.DataFrame(
        {
            "local": times,
            "zoned": times.tz_localize("Europe/Oslo"),
            "single": pd.Series([0.1, 0.7], dtype="float32"),
            "big": [2**64 - 1, 1],
            "day": [date(2024, 2, 1), None],
            "flag": [True, None],
            "money": [Decimal("1.10"), None],
            "label": pd.Categorical(["007", "1"]),
            "empty": [None, None],
        },
        index=pd.Index(["a", "b"], name="key"),
    )
    filled = frame.assign(empty=1, single=frame.single.astype(float))
    with pipeproof.record(model, "run", tables={"t": frame}) as run:
        run.step("s", filled)
    assert pipeproof.verify(model, "run", tables={"s": filled}).passed
    assert pipeproof.verify(model, "run", tables={"t": frame}).passed


def test_a_stream_is_read_only_once(model, frames):
    stream = pa.Table.from_pandas(frames["people"]).to_reader()
    with pipeproof.record(model, tables={"people": stream}) as run:
        run.step("filled", pa.Table.from_pandas(frames["filled"]).to_reader())
    assert run.result.passed
