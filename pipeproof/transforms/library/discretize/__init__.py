from itertools import combinations

from pipeproof.metamodel.outline import as_entries
from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.cells import overlap
from pipeproof.transforms.definition import Definition, Effect, Parameter, Use


def _effect(use: Use) -> Effect:
    use.assume(DataType.DOUBLE)
    effect = use.write(use.source.rewritten(use["type"]))
    written = as_entries(use.given.entries["bins"])
    if not use["bins"]:
        raise use.error("discretize needs at least one bin", "bins")
    pieces = [
        (label, each)
        for label, bin in zip(written.entries, use["bins"], strict=True)
        for each in bin["value"]
    ]
    for (first, ours), (second, theirs) in combinations(pieces, 2):
        if first != second and overlap(ours, theirs):
            hint = "A shared edge belongs to one bin: write ( or ) on the other."
            raise written.entries[second].error(f"the bins {first!r} and {second!r} overlap", hint)
    return effect


DEFINITION = Definition(
    "discretize",
    "Replaces each value by the label of its bin.",
    {
        "field": p.FIELD,
        "bins": Parameter(p.Pairs(p.Value(), p.Ranges()), "Each label and its interval.", required=True),
        "default": Parameter(p.Value(), "The label of a value in no bin. By default it becomes missing."),
        "mapMissingTo": p.MAP_MISSING_TO,
        "type": Parameter(p.TypeName(), "The type of the labels.", "string"),
        "derived": p.DERIVED,
    },
    _effect,
    each_field=True,
    example='discretize: {field: age, derived: group, bins: {child: "[0, 18)", adult: "[18, inf)"}}',
)
