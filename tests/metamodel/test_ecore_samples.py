"""Other people's metamodels. Each error that is expected here is a fault in the file."""

import json

import pytest

from pipeproof.cli.ecore_files import check_ecore

FAULTS = {
    "data-platform/dpim.ecore": [
        "User has no property 'hasComputeNode'",
        "User has no property 'hasComputeNode'",
        "Permission has no property 'protectedData'",
        "ActionType has no property 'schemaField'",
        "'not' does not apply to DataOperation",
    ],
    "eshop/eShopOCL.ecore": ["the opposite of sale, lines, is no feature of Sale"],
    "royal-and-loyal/RoyalAndLoyal.ecore": ["LoyaltyAccount has no operation 'asSet'"],
}


@pytest.fixture
def samples(shared):
    return shared / "ecore" / "samples"


def report(paths):
    return json.loads(check_ecore(list(paths), "json")[0])


def test_every_metamodel_compiles_with_its_rules_but_for_its_own_faults(samples):
    metamodels = [path for path in samples.rglob("*.ecore") if path.parent.name != "model-with-errors"]
    assert len(metamodels) >= 13
    for path in metamodels:
        rules = [] if path.stem.endswith("OCL") else path.parent.glob("*.ocl")
        messages = [each["message"].rpartition(": ")[2] for each in report([path, *rules])["errors"]]
        assert messages == FAULTS.get(path.relative_to(samples).as_posix(), []), path.name


def test_deliberate_errors_are_each_located(samples):
    found = report((samples / "model-with-errors").iterdir())
    assert len({(each["file"], each["line"]) for each in found["errors"]}) == 14
    for each in found["errors"]:
        assert any(word in each["message"] for word in ("Parsing", "WrongType", "Body")), each


@pytest.mark.parametrize(
    ("folder", "failed"),
    [
        ("company", []),
        ("entity-relationship", []),
        ("library-tutorial", ["AtMostTwoLoans", "SufficientCopies", "UniqueLoans"]),
        ("data-platform", ["password", "user"]),
        (
            "complete-ocl-tutorial",
            [
                "DerivationIsTransient",
                "DerivationIsUninitialized",
                "DerivationIsVolatile",
                "UncachedDerivedIsNull",
            ],
        ),
    ],
)
def test_verdicts_on_the_instances(samples, folder, failed):
    found = report((samples / folder).rglob("*.*"))
    assert sorted(each["name"] for each in found["conditions"] if each["status"] == "failed") == failed
    assert sum(each["checked"] for each in found["conditions"])
