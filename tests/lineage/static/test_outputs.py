import enum
import importlib
import json
import re
import types
import typing
from pathlib import Path

import pytest


@pytest.mark.parametrize("target", ["script", "run"])
def test_prov_reads_the_export_back(cli, request, target):
    prov = pytest.importorskip("prov.model")
    text = cli("lineage", request.getfixturevalue(target), "--tag", "ssn=pii", "--format", "prov").stdout
    document = prov.ProvDocument.deserialize(content=text, format="json")
    labels = {record.identifier: record.label for record in document.get_records(prov.ProvElement)}
    relations = list(document.get_records(prov.ProvRelation))
    assert all(end in labels for each in relations for _, end in each.formal_attributes[:2])
    learned = {
        (role, labels[each.formal_attributes[1][1]])
        for each in relations
        for role in each.get_attribute("pipeproof:as")
    }
    assert learned == {("feature", "age"), ("feature", "ssn"), ("label", "target")}
    assert document.get_record("run:model-0")[0].get_attribute("pipeproof:tag") == {"pii"}


@pytest.fixture(params=["script", "run"])
def event(cli, request):
    target = request.getfixturevalue(request.param)
    return json.loads(cli("lineage", target, "--tag", "ssn=pii", "--format", "openlineage").stdout)


def test_openlineage_has_the_columns(event):
    (source,), (model,) = event["inputs"], event["outputs"]
    assert (source["namespace"], source["name"]) == ("file", str(Path("people.csv").resolve()))
    assert source["facets"]["tags"]["tags"] == [{"key": "pii", "value": "true", "field": "ssn"}]
    fields = model["facets"]["columnLineage"]["fields"]
    found = {role: [(each["name"], each["field"]) for each in fields[role]["inputFields"]] for role in fields}
    assert found == {
        "features": [(source["name"], "age"), (source["name"], "ssn")],
        "labels": [(source["name"], "target")],
    }


def built(kind, content):
    """As an object of OpenLineage's client, whose classes are generated from its schemas."""
    origin, parameters = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return built(parameters[0], content)
    if origin is list:
        return [built(parameters[0], each) for each in content]
    if origin is dict:
        return {key: built(parameters[1], each) for key, each in content.items()}
    if not hasattr(kind, "__attrs_attrs__"):
        assert isinstance(content, str if issubclass(kind, enum.Enum) else kind)
        return kind(content)
    if name := content.get("_schemaURL", "").rpartition("/")[2]:
        module = re.sub("(?<=.)(?=[A-Z])", "_", name.removesuffix("Facet")).lower()
        kind = getattr(importlib.import_module(f"openlineage.client.generated.{module}"), name)
    hints = typing.get_type_hints(kind)
    given = {key: each for key, each in content.items() if not key.endswith("schemaURL")}
    return kind(**{key.lstrip("_"): built(hints[key], each) for key, each in given.items()})


def without_blanks(content):
    """Nor the releases in the schemas' addresses, since a newer client may be installed."""
    if isinstance(content, dict):
        return {key: without_blanks(each) for key, each in content.items() if each not in ({}, [])}
    if isinstance(content, list):
        return list(map(without_blanks, content))
    return re.sub(r"/\d+-\d+-\d+/", "/", content) if isinstance(content, str) else content


def test_openlineages_client_writes_the_same_event(event):
    events = pytest.importorskip("openlineage.client.event_v2")
    from openlineage.client.serde import Serde

    kind = events.RunEvent if "run" in event else events.JobEvent
    assert without_blanks(Serde.to_dict(built(kind, event))) == without_blanks(event)
    del event["outputs"][0]["facets"]["columnLineage"]["fields"]["labels"]["inputFields"][0]["field"]
    with pytest.raises(TypeError, match="field"):
        built(kind, event)


@pytest.mark.slow
def test_the_page_draws_lineage_and_keeps_names_as_text(cli, script, browser):
    odd = "<img src=x>"
    Path("people.csv").write_text(Path("people.csv").read_text().replace("ssn", odd))
    script.write_text(script.read_text().replace("df.ssn", f"df[{odd!r}]"))
    assert cli("lineage", script, "--tag", f"{odd}=pii", "-o", "report.html").exit_code == 1
    page = browser.new_page()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("report.html").resolve().as_uri())
    assert len(requests) == 1 and page.locator("img").count() == 0
    assert odd in page.locator("#findings").inner_text()
    assert page.locator("#tables .name").all_text_contents() == ["people.csv", "df", "Ridge"]
    assert page.locator(".model .box.skipped .column").all_text_contents() == ["city", "income"]
    assert page.locator(".model path.failed").count() == 1
    page.close()
