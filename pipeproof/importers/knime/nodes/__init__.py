"""One translator for each kind of node. Each registers itself under its factories' names."""

from pipeproof.importers.knime.nodes import columns, computed, filters, groups, joins, numbers, rows, types
from pipeproof.importers.knime.translation import TRANSLATORS

__all__ = [
    "TRANSLATORS",
    "UNCOUNTED",
    "columns",
    "computed",
    "filters",
    "groups",
    "joins",
    "numbers",
    "rows",
    "types",
]

UNCOUNTED = {factory for factory, translator in TRANSLATORS.items() if translator is columns.unchanged}
