"""What the peers share: the constants of the paper's pipeline, and the loop over its steps."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path

TABLES = ["students", "imputed", "filtered", "trimmed", "territory", "instate", "parsed", "clipped", "binned"]
REMOVED = ["TRAVEL_INIT_CNTCTS", "REFERRAL_CNTCTS", "CONTACT_CODE1", "telecq", "interest", "stuemail"]
MAPS = {"territory": ("TERRITORY", {"N": "0", "A": "0"}), "instate": ("Instate", {"Y": "1", "N": "0"})}
CLIPPED = ["Instate", "distance", "avg_income"]
_CONTACTS = [(1, False), (4, False)], ["Low", "Moderate", "High"]
# Each inner edge, with whether it belongs to the bin on its left; then the labels.
BINS = {
    "TERRITORY": ([(edge, False) for edge in (1, 3, 5, 7)], ["Unknown", *(f"Zone {n}" for n in range(1, 5))]),
    "TOTAL_CONTACTS": _CONTACTS,
    "SELF_INIT_CNTCTS": _CONTACTS,
    "SOLICITED_CNTCTS": _CONTACTS,
    "satscore": (
        [(1040, True), (1160, False), (1340, False)],
        ["54 Percentile and Under", "55-75 Percentile", "76-93 Percentile", "94+ percentile"],
    ),
    "avg_income": ([(42830, False), (55559, False)], ["low", "Moderate", "High"]),
}


def paths() -> list[Path]:
    return [next(Path(sys.argv[1]).glob(f"{name}.*")) for name in TABLES]


def text_columns(path: Path) -> list[str]:
    """Those that a CSV reader would take for numbers."""
    is_parsed = TABLES.index(path.stem) >= TABLES.index("parsed")
    return ["IRSCHOOL"] if is_parsed else ["IRSCHOOL", "TERRITORY", "Instate"]


def main(check: Callable[[str, Path, Path], Mapping[str, int]]) -> None:
    """`check` counts the wrong cells in each field of a step. Prints those that have any."""
    found = {
        f"{after.stem}.{field}": count
        for before, after in pairwise(paths())
        for field, count in check(after.stem, before, after).items()
        if count
    }
    print(json.dumps(found))
    sys.exit(bool(found))
