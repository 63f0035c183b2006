import hashlib
import html

import lxml.html
import pyarrow as pa
import pytest

import pipeproof
from pipeproof.verification.html.page import render_html
from pipeproof.verification.report import Report, StepReport, TableInfo, Verdict
from tests.reports.samples import AWKWARD, AWKWARD_FIELD, AWKWARD_TEXTS, SECRET, model


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page. It may ask for nothing else, and the browser may complain of nothing."""
    page, events = browser.new_page(viewport={"width": 1100, "height": 800}), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    path = tmp_path / "visited.html"

    def visit(text):
        path.write_text(text, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert set(events) == {path.as_uri()}


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def bars(result, role):
    cells = lxml.html.fromstring(result.render("html")).xpath(
        f"//figure[@class='plot {role}']/*[@class='bars']/*"
    )
    return {label.text: count.text_content() for label, count in zip(cells[::3], cells[2::3], strict=True)}


def test_the_demo_as_a_browser_shows_it(cli, demo, visit):
    result = cli("verify", demo / "model.yaml", demo / "run", "--format", "html")
    page = visit(result.stdout)
    assert result.exit_code == 1
    assert page.title() == "Failed: bikes"
    assert texts(page, ".box.failed .name") == ["imputed", "binned"]
    assert texts(page, ".box.passed .name") == ["filtered", "encoded", "clipped"]
    colours = page.eval_on_selector_all(".box rect", "all => all.map(each => getComputedStyle(each).fill)")
    assert colours[1] == colours[5] != colours[2] != colours[0]
    assert texts(page, "#failed-1 summary b") == ["imputed, temperature"]
    assert "limit_direction" in texts(page, "#failed-1 .cause")[0]
    assert texts(page, "#failed-1 .rows tbody tr:first-child td") == [
        "1",
        "1001",
        "missing",
        "10.7",
        "missing",
    ]
    assert "forAll" in texts(page, "#failed-1 .ocl")[0]
    assert texts(page, "#failed-1 figcaption b") == ["Before", "After"]
    assert max(bar.bounding_box()["height"] for bar in page.locator("#failed-1 .after .bins i").all()) > 50
    digests = [hashlib.sha256((demo / name).read_bytes()).hexdigest() for name in ("model.yaml", "trips.csv")]
    assert texts(page, ".digest")[:2] == digests
    page.click("#step-5 .chip.failed")
    assert page.url.endswith("#failed-2")
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_cells_and_names_stay_text(cli, write, visit):
    write(AWKWARD)
    page = visit(cli("verify", "m.yaml", "run", "--format", "html").stdout)
    assert page.title() == "Failed: m"
    assert page.locator("script, img, #bold, small i").count() == 0
    shown = [f'"{text}"' for text in AWKWARD_TEXTS[:4]] + [r'"\x1b[2Jred\x07\uffff\u202e"']
    assert texts(page, ".rows .after") == shown
    assert texts(page, "#failed-1 summary b") == [f"s, {AWKWARD_FIELD}"]
    assert texts(page, "#run dd") == ["</dd><script>document.title=1</script>", '[1, {"a": null}]']


def test_a_result_in_a_notebook_keeps_to_its_frame(demo, visit):
    shown = pipeproof.verify(demo / "model.yaml", demo / "run")._repr_html_()
    page = visit(f"<meta charset='utf-8'><h1>Notebook</h1>{shown}")
    frame = page.frame_locator("iframe")
    assert frame.locator(".badge").text_content() == "Failed"
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"
    frame.locator(".box.failed").first.click()
    assert frame.locator("tr:target th").text_content().startswith("imputed")


def test_two_hundred_wide_steps_make_a_small_page(visit):
    report = Report("long", "duckdb", tables=[TableInfo("s0", "s0.csv", 10**6, 300)])
    for number in range(1, 201):
        name = f"s{number}"
        verdicts = [Verdict(name, 1, "impute", f"f{field}", "inv", "unchanged") for field in range(300)]
        examples = [{"row": row, "before": 1, "expected": 1, "after": 2} for row in range(5)]
        verdicts.append(Verdict(name, 1, "impute", "x", "inv", "values", "failed", 10**6, True, examples))
        reads = [f"s{number - 1}", f"s{number // 2}"]
        report.steps.append(StepReport(name, reads, [name], ["impute"], is_checked=True, verdicts=verdicts))
    text = render_html(report)
    page = visit(text)
    assert len(text) < 600_000
    assert page.locator("*").count() < 20_000
    assert (page.locator(".box").count(), page.locator(".finding").count()) == (201, 200)
    assert page.evaluate("document.documentElement.scrollWidth") <= 1100


def test_a_long_name_stays_clear_of_its_mark(write, cli, visit):
    write({"m.yaml": "pipeproof: 1\ninputs: {t: t.csv}\nsteps: [{name: WWWWWWWWWWWWWWWWWW, sort: {by: x}}]"})
    write({"t.csv": "x\n1\n", "run/WWWWWWWWWWWWWWWWWW.csv": "x\n1\n"})
    page = visit(cli("verify", "m.yaml", "run", "--format", "html").stdout)
    name, mark = (page.locator(f".box.passed .{part}").bounding_box() for part in ("name", "mark"))
    assert name["x"] + name["width"] < mark["x"]


def test_private_values_are_neither_listed_nor_plotted(write):
    write(SECRET)
    page = pipeproof.verify("m.yaml", "run").render("html")
    assert "***" in page
    assert "secret" not in page
    assert "98765" not in page.replace(",", "")


def test_a_plot_counts_every_row(write):
    write({"m.yaml": model("  - {name: s, mapping: {field: x, map: {a: b}}}")})
    before = ["a"] * 5 + [None] + [f"rare{n}" for n in range(20)]
    tables = {"t": pa.table({"x": before}), "s": pa.table({"x": ["b"] * 3 + ["B"] * 2 + before[5:]})}
    result = pipeproof.verify("m.yaml", tables=tables)
    after = bars(result, "after")
    assert (after['"b"'], after['"B"'], after['"a"'], after["missing"]) == ("3 not 5", "2 not 0", "0", "1")
    assert sum(map(int, bars(result, "before").values())) == len(before)


@pytest.mark.parametrize(
    "cells",
    [
        pa.array([1.7e308, -1.7e308, float("inf"), *map(float, range(9))]),
        pa.array([n * 5e-324 for n in range(12)]),
        pa.array([2**62 + n for n in range(12)]),
        pa.array(range(0, 12 * 400, 400), pa.int32()).cast(pa.date32()),
        pa.array(range(0, 12 * 400, 400), pa.timestamp("s")),
        pa.array(range(12), pa.int32()).cast(pa.time32("s")),
        pa.array([True, False] * 6),
    ],
    ids=lambda cells: str(cells.type),
)
def test_any_field_can_be_plotted(write, cells):
    write({"m.yaml": model("  - {name: s, removeDataField: {field: gone}}")})
    saved = pa.concat_arrays([pa.nulls(1, cells.type), cells[1:]])
    tables = {
        "t": pa.table({"k": range(12), "x": cells, "gone": cells}),
        "s": pa.table({"k": range(12), "x": saved}),
    }
    result = pipeproof.verify("m.yaml", tables=tables)
    assert (bars(result, "before")["missing"], bars(result, "after")["missing"]) == ("0", "1")


def test_the_users_own_condition_has_its_plot_and_its_ocl(write):
    ocl = "output->forAll(r | r.x < 3)"
    step = f"  - {{name: s, impute: {{field: x, value: 9}}, post: {{small: '{ocl}'}}}}"
    write({"m.yaml": model(step), "t.csv": "k,x\n1,1\n2,\n", "run/s.csv": "k,x\n1,1\n2,9\n"})
    result = pipeproof.verify("m.yaml", "run")
    assert (bars(result, "before")["9"], bars(result, "after")["9"]) == ("0", "1")
    assert html.escape(ocl) in result.render("html")


def test_what_was_not_checked_is_said(cli, write):
    write({"m.yaml": model("  - {name: s, impute: {field: x, value: 9}}"), "t.csv": "x\n1\n"})
    result = cli("verify", "m.yaml", "--format", "html")
    assert result.exit_code == 2
    assert "Nothing checked" in result.stdout
    assert "the run has no table" in result.stdout
    assert "such as s.csv." in result.stderr
    write(
        {"m.yaml": model("  - {name: s, severity: off, impute: {field: x, value: 9}}"), "run/s.csv": "x\n1\n"}
    )
    assert "See why under Skipped." in cli("verify", "m.yaml", "run").stderr
