import json
import os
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


@pytest.mark.skipif(
    "OPENLINEAGE_SPEC" not in os.environ, reason="OPENLINEAGE_SPEC does not name OpenLineage's spec folder"
)
def test_openlineage_meets_its_schemas(event):
    from jsonschema import Draft202012Validator as Validator
    from referencing import Registry, Resource

    schemas = [
        json.loads(path.read_text())
        for path in Path(os.environ["OPENLINEAGE_SPEC"]).glob("**/*.json")
        if "tests" not in path.parts
    ]
    registry = Registry().with_resources(
        (each["$id"], Resource.from_contents(each)) for each in schemas if "$id" in each
    )
    facets = [facet for each in event["inputs"] + event["outputs"] for facet in each["facets"].values()]
    urls = [
        event["schemaURL"],
        event["schemaURL"].partition("#")[0],
        *(facet["_schemaURL"] for facet in facets),
    ]
    for url, document in zip(urls, [event, event, *facets], strict=True):
        Validator({"$ref": url}, registry=registry, format_checker=Validator.FORMAT_CHECKER).validate(
            document
        )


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
