"""Random small tables, and the paper's seven transformations in plain Python, written apart from the OCL."""

import math
import statistics
from collections import Counter
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pyarrow as pa

NAMES = ["x", "a b", "it's", 'say "hi"', "select", "n", "c0", "Größe", "X", "{field}", "a;--"]
POOLS = {
    "integer": [[0, 1, 2, 3, 3, 3, 5, 10, -4, 100], [2**53 + 1, 2**53 + 3, 7, -(2**62)]],
    "double": [[0.0, 0.5, 1.0, 1.0, 3.0, 2.25, -1.5, 1000.0], [0.1, 0.2, 0.3, 1e-7, 12345.678]],
    "string": [["a", "b", "b", "A", "it's", "'; DROP TABLE t; --", "", " a", "NA"], ["1", "22", "-3", "007"]],
}
ARROW = {"integer": pa.int64(), "double": pa.float64(), "string": pa.string()}
QUANTILES = [
    "inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf", "hazen",
    "weibull", "linear", "median_unbiased", "normal_unbiased",
]  # fmt: skip


class Frame:
    def __init__(self, types, rows):
        self.types, self.rows = dict(types), [dict(row) for row in rows]

    def column(self, name):
        return [row[name] for row in self.rows]

    def with_column(self, name, type, cells):
        cells = [float(cell) if type == "double" and cell is not None else cell for cell in cells]
        rows = [row | {name: cell} for row, cell in zip(self.rows, cells, strict=True)]
        return Frame(self.types | {name: type}, rows)

    def arrow(self):
        return pa.table({name: pa.array(self.column(name), ARROW[type]) for name, type in self.types.items()})


def random_frame(random):
    names = random.sample(NAMES, 4)
    types = dict(zip(names, ["integer", "double", "string", random.choice(list(POOLS))], strict=True))
    size = random.choice([0, 1, 2, 5, 8, 12])
    frame = Frame(types, [{} for _ in range(size)])
    for name, type in types.items():
        pool, gaps = random.choice(POOLS[type]), random.choice([0, 0.3, 0.3, 1])
        cells = [None if random.random() < gaps else random.choice(pool) for _ in range(size)]
        frame = frame.with_column(name, type, cells)
    return frame


def _pick(random, frame, *types):
    return random.choice([name for name, type in frame.types.items() if type in types])


def _known(cells):
    return [cell for cell in cells if cell is not None]


def _neighbour(cells, place, method, ends):
    low = next((k for k in range(place, -1, -1) if cells[k] is not None), None)
    high = next((k for k in range(place, len(cells)) if cells[k] is not None), None)
    if method == "interpolation" and None not in (low, high):
        start, end = Fraction(cells[low]), Fraction(cells[high])
        return start + (end - start) * (place - low) / (high - low)
    donor = {"previous": low, "next": high}.get(method)
    if donor is None and ends == "nearest":
        donor = high if low is None else low
    return None if donor is None else cells[donor]


def impute(random, frame):
    method = random.choice(["value", "mean", "median", "mostFrequent", "previous", "next", "interpolation"])
    is_computed = method in ("mean", "median", "interpolation")
    name = _pick(random, frame, *(("integer", "double") if is_computed else POOLS))
    cells, type, arguments = frame.column(name), frame.types[name], {"field": name, "using": method}
    known = _known(cells)
    if method == "value":
        arguments = {"field": name, "value": random.choice(POOLS[type][0])}
        fill = arguments["value"]
    elif method == "mostFrequent":
        arguments["ties"], counts = "smallest", Counter(known)
        fill = min(known, key=lambda cell: (-counts[cell], cell), default=None)
    elif method in ("mean", "median"):
        fill = getattr(statistics, method)(map(Fraction, known)) if known else None
    else:
        arguments["ends"] = ends = random.choice(["nearest", "leave"])
        cells = [_neighbour(cells, k, method, ends) if c is None else c for k, c in enumerate(cells)]
        fill = None
    filled = [fill if cell is None else cell for cell in cells]
    return {"impute": arguments}, frame.with_column(name, "double" if is_computed else type, filled)


def _interval(random):
    low, high = sorted(random.sample([-math.inf, 0, 1, 3, 2.25, 10, math.inf], 2))
    opening, closing = random.choice("[("), random.choice("])")

    def holds(x):
        return (low < x or (opening == "[" and low == x)) and (x < high or (closing == "]" and x == high))

    return f"{opening}{low}, {high}{closing}", holds


def row_filter(random, frame):
    test, side = random.choice(["range", "values", "missing", "rows"]), random.choice(["keep", "drop"])
    name = _pick(random, frame, *(("integer", "double") if test == "range" else POOLS))
    cells = frame.column(name)
    if test == "values":
        given = random.sample(random.choice(POOLS[frame.types[name]]), 2)
        matches = [cell in given for cell in cells]
    elif test == "missing":
        given, matches = True, [cell is None for cell in cells]
    else:
        given, holds = _interval(random)
        cells = range(1, len(cells) + 1) if test == "rows" else cells
        matches = [cell is not None and holds(cell) for cell in cells]
    rows = [row for row, match in zip(frame.rows, matches, strict=True) if match == (side == "keep")]
    return {"rowFilter": {"field": name, side: {test: given}}}, Frame(frame.types, rows)


def remove_data_field(random, frame):
    name = list(frame.types)[-1]
    types = {other: type for other, type in frame.types.items() if other != name}
    return {"removeDataField": {"field": name}}, Frame(types, [{n: r[n] for n in types} for r in frame.rows])


def mapping(random, frame):
    name = _pick(random, frame, *POOLS)
    type = frame.types[name]
    pool = list(dict.fromkeys(random.choice(POOLS[type])))
    first, second, third = random.sample(pool, 3)
    pairs = random.choice([{first: second, second: first}, {first: third, second: None}])
    extras = {key: random.choice(pool) for key in ("default", "mapMissingTo") if random.random() < 0.4}
    cells = [
        extras.get("mapMissingTo") if cell is None else pairs.get(cell, extras.get("default", cell))
        for cell in frame.column(name)
    ]
    return {"mapping": {"field": name, "map": pairs, **extras}}, frame.with_column(name, type, cells)


def parse_int(random, frame):
    def whole(cell):
        try:
            return int(cell) if isinstance(cell, str) or cell == int(cell) else -1
        except ValueError:
            return -1

    name = _pick(random, frame, *POOLS)
    cells = [None if cell is None else whole(cell) for cell in frame.column(name)]
    default = {"default": -1} if -1 in cells else {}
    return {"parseInt": {"field": name, **default}}, frame.with_column(name, "integer", cells)


def replace_outliers(random, frame):
    name = _pick(random, frame, "integer", "double")
    method, kind = random.choice(["closest", "mean", "median", "missing"]), random.randint(1, 9)
    arguments = {"field": name, "using": method, "quantileType": kind, "multIqr": random.choice([0.3, 1.7])}
    cells = frame.column(name)
    if known := _known(cells):
        q1, q3 = map(float, np.quantile(np.array(known, float), [0.25, 0.75], method=QUANTILES[kind - 1]))
        low, high = q1 - arguments["multIqr"] * (q3 - q1), q3 + arguments["multIqr"] * (q3 - q1)
        others = {"mean": statistics.mean(known), "median": statistics.median(known), "missing": None}
        cells = [
            c if c is None or low <= float(c) <= high else others.get(method, min(max(c, low), high))
            for c in cells
        ]
    type = frame.types[name] if method == "missing" else "double"
    return {"replaceOutliers": arguments}, frame.with_column(name, type, cells)


def discretize(random, frame):
    name = _pick(random, frame, "integer", "double")
    edges = sorted(random.sample([-math.inf, 0, 1, 3, 10, math.inf], 4))
    closes_right, labels = random.random() < 0.5, random.sample(POOLS["string"][0][2:], 3)
    bins = dict(zip(labels, pairwise(edges), strict=True))

    def label(x):
        fits = (lambda a, b: a < x <= b) if closes_right else (lambda a, b: a <= x < b)
        return None if x is None else next((each for each, edges in bins.items() if fits(*edges)), None)

    written = {each: f"({a}, {b}]" if closes_right else f"[{a}, {b})" for each, (a, b) in bins.items()}
    derived = {"derived": "binned"} if random.random() < 0.5 else {}
    result = frame.with_column(derived.get("derived", name), "string", map(label, frame.column(name)))
    return {"discretize": {"field": name, "bins": written, **derived}}, result


TRANSFORMATIONS = [impute, row_filter, remove_data_field, mapping, parse_int, replace_outliers, discretize]


def with_a_changed_cell(random, frame):
    name = random.choice(list(frame.types))
    cells, type, place = frame.column(name), frame.types[name], random.randrange(len(frame.rows))
    old = cells[place]
    if old is None or random.random() < 0.3:
        cells[place] = {"integer": 41, "double": 41.5, "string": "new"}[type] if old is None else None
    elif type == "double":  # just past the tolerance, in a field of any magnitude
        cells[place] = old + max(abs(old) * 1e-8, 1e-10 * max(map(abs, _known(cells))), 1e-10)
    else:
        cells[place] = old + {"integer": 1, "string": " "}[type]
    return frame.with_column(name, type, cells)
