import io
import re
import signal
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from pipeproof.streams.catalog import ExceptionRecord, Violation
from tests.streams.catalog.models import AWKWARD, ORDERS, edited

httpx = pytest.importorskip("httpx")
pytestmark = pytest.mark.slow

ECORE = """<ecore:EPackage xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:ecore="http://www.eclipse.org/emf/2002/Ecore" name="{0}" nsURI="urn:{0}" nsPrefix="p">
  <eClassifiers xsi:type="ecore:EClass" name="{0}" {1}>
    <eStructuralFeatures xsi:type="ecore:EAttribute" name="of{0}" eType="ecore:EDataType http://www.eclipse.org/emf/2002/Ecore#//EInt"/>
  </eClassifiers>
</ecore:EPackage>"""


@pytest.fixture
def http(local, site):
    with httpx.Client(
        base_url=site.show(Path("catalog.db").absolute()), trust_env=False, timeout=120
    ) as client:
        client.token = {"Authorization": f"Bearer {local.admin.add_application('client', is_admin=True)}"}
        yield client


def test_the_operations_that_were_released_remain(http):
    paths = http.get("/openapi.json").json()["paths"]
    offered = {
        f"{verb.upper()} {path}{' token' * ('security' in each)}"
        for path, verbs in paths.items()
        for verb, each in verbs.items()
    }
    assert set((Path(__file__).parent / "routes_1.txt").read_text().splitlines()) <= offered


def test_a_fault_is_json_with_a_fitting_status(http):
    def post(path, **options):
        response = http.post(f"/api/v1/{path}", **{"headers": http.token} | options)
        return response.status_code, response.json()["message"]

    assert post("models", headers={}, content=b"{") == (401, "this needs a token")
    assert post("models", content=b"{")[0] == post("models", json={"text": ORDERS, "nmae": "x"})[0] == 422
    assert post("models", json={"text": "model M class A attributes a : Strng end"})[1].startswith(
        "model.use:1:32"
    )
    assert post("channels/orders/access", json={"role": "provider"})[0] == 403
    assert post("channels/other/access", json={"role": "provider"})[0] == post("nowhere")[0] == 404
    assert post("models", json={"text": edited("id :", "key :"), "channel": "orders"})[0] == 409
    assert http.get("/api/v1/channels/orders/exceptions").status_code == 401


def test_an_upload_reaches_no_file_of_the_server(http, local, tmp_path):
    (tmp_path / "Base.ecore").write_text(ECORE.format("Base", ""))
    (tmp_path / "base.use").write_text("model Base class Base attributes ofBase : Integer end")
    texts = {
        "ecore": ECORE.format("Sub", f'eSuperTypes="{(tmp_path / "Base.ecore").as_uri()}#//Base"'),
        "use": f'import Base from "{tmp_path / "base.use"}" model Sub class Sub < Base end',
    }
    for format, text in texts.items():
        assert (
            http.post(
                "/api/v1/models", json={"text": text, "format": format, "record": "Sub"}, headers=http.token
            ).status_code
            == 422
        )
        (tmp_path / f"sub.{format}").write_text(text)
        version = local.admin.register(tmp_path / f"sub.{format}", record="Sub")
        assert local.admin.model(str(version)).class_named["Sub"].attribute("ofBase")
    alone = {"text": ECORE.format("Alone", ""), "format": "ecore"}
    assert http.post("/api/v1/models", json=alone, headers=http.token).json()["model"] == "Alone"


def test_a_local_server_answers_only_to_local_names(http):
    assert [
        http.get("/", headers={"Host": name}).status_code
        for name in ("localhost:1", "[::1]:1", "other.example")
    ] == [200, 200, 403]


def unpacked(content):
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        return b"".join(archive.extractfile(each).read() for each in archive if each.isfile())


@pytest.mark.parametrize("target", ["dim-python", "dim-java", "dim-typescript"])
def test_libraries_are_served_for_each_version_and_view(http, local, target):
    local.shop.upload(edited("inv counted", "inv tallied"))
    sources = [
        unpacked(http.get(f"/api/v1/{path}/libraries/{target}").raise_for_status().content)
        for path in ("models/Orders@1", "models/Orders", "channels/orders/views/billing")
    ]
    assert [[rule for rule in (b"::counted", b"::tallied", b"::fraction") if rule in each] for each in sources] == [
        [b"::counted", b"::fraction"], [b"::tallied", b"::fraction"], [b"::fraction"],
    ]  # fmt: skip
    assert b"2.0.0" in sources[1]


def test_the_command_listens_on_loopback(local, cli):
    with subprocess.Popen(
        [sys.executable, "-m", "pipeproof", "serve", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url, port = re.search(r"(http://127\.0\.0\.1:(\d+))$", server.stdout.readline()).groups()
            assert "Customer.name" in cli("catalog", "search", "--tag", "PII", "--catalog", url).stdout
            assert f"cannot listen on 127.0.0.1:{port}" in cli("serve", "--port", port).stderr
        finally:
            server.send_signal(signal.SIGTERM)
    assert "cannot reach the catalog" in cli("catalog", "search", "--catalog", url).stderr


@pytest.fixture
def page(browser, http):
    """It fails the test if the page logs an error, opens a dialog or loads from elsewhere."""
    faults, url = [], str(http.base_url)
    with browser.new_context(base_url=url) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("dialog", faults.append)
        page.on(
            "request", lambda request: request.url.startswith((url, "data:")) or faults.append(request.url)
        )
        yield page
    assert faults == []


def test_from_a_search_to_a_model_its_channel_and_its_lineage(page, local):
    local.quality.store_exceptions(
        "orders", [ExceptionRecord("m", "consumer", "billing", (Violation("Order::fraction", ""),))]
    )
    local.quality.record_count("orders", "stream", 8)
    local.shop.upload(edited("count > 0", "count >= 0"), channel="orders")
    page.goto("/")
    page.get_by_label("Words").fill("fraction total")
    page.get_by_role("button").click()
    page.get_by_role("link", name="Order.discount").click()
    assert "A fraction of the total" in page.locator("tr:target").inner_text()
    assert page.locator("svg .title").all_text_contents() == ["Order", "Customer", "Line", "Kind"]
    assert "Order::counted is weakened" in page.locator("#changes").inner_text()
    page.get_by_role("link", name="Quality").click()
    assert page.locator("#scores tbody tr").inner_text().split() == [
        "orders",
        "Order::fraction",
        "never",
        "idle",
        "8",
        "1",
        "87.50%",
    ]
    page.get_by_role("link", name="orders").click()
    assert page.locator("#quality tbody tr").nth(1).inner_text().split() == ["Order::fraction", "1", "87.50%"]
    page.locator("svg text", has_text="customer.name").click()
    page.wait_for_url(lambda url: "/lineage?" in url)
    assert page.locator("svg text").all_text_contents() == ["shop", "orders", "customer.name", "PII", "mail"]
    assert page.locator("svg .arrow").count() == 2
    assert (
        page.request.get(page.get_by_role("link", name="GraphML").get_attribute("href"))
        .text()
        .count("<edge ")
        == 2
    )


def test_pages_show_text_as_text_and_fit_their_boxes(page, local):
    local.admin.upload(AWKWARD)
    local.admin.add_channel("awkward", "Awkward", "nats://127.0.0.1:4222", definition="<h1>x</h1>")
    page.set_viewport_size({"width": 400, "height": 800})
    overflowing = """[...document.querySelectorAll('.node')].flatMap(node => [...node.querySelectorAll('text')].filter(
        text => text.getBoundingClientRect().right > node.querySelector('rect').getBoundingClientRect().right)).length"""
    for path in (
        "/",
        "/search?query=<img",
        "/channels/awkward",
        "/lineage",
        "/quality",
        "/docs",
        "/models/Awkward",
    ):
        assert page.goto(path).ok
        assert (
            page.locator("h1").count(),
            page.locator("script, img").count(),
            page.evaluate(overflowing),
        ) == (1, 0, 0)
        assert page.evaluate("document.documentElement.scrollWidth") == 400, path
    assert "<script>alert(1)</script>" in page.locator("header").inner_text()
    assert page.locator(".arrow.inherits").count() == 2
