"""Seeded random tables, and random valid pipelines over the whole library.

`random_case(seed)` gives a model as plain data and its inputs as Arrow tables. A right execution meets every
precondition that would fail. No integer outgrows 64 bits, and no number is infinite.
"""

import json
import random
from datetime import date, datetime, time
from functools import partial

import pyarrow as pa

from pipeproof.errors import PipeproofError
from pipeproof.importers import read_model
from pipeproof.ocl.printer import print_name, quote
from pipeproof.transforms import flow
from pipeproof.transforms.declarations import declared_schema
from pipeproof.transforms.parameters import ROUNDINGS
from pipeproof.transforms.plan import make_plan
from pipeproof.transforms.schema import Schema
from pipeproof.transforms.statistics import STATISTIC

NUMERIC = ("integer", "double")
TEMPORAL = ("date", "dateTime", "time")
HOSTILE = ["it's", 'a "b"', "x\ny", "{{ 7 }}", '"""', "a\\", "%s {0}", "'); --", "ñ 𝄞", "a,b", "{% raw %}"]
NAMES = [*"abcdefgh", "A", "B", "index", "class", "df", "size", "select", "two words", "0", *HOSTILE]
POOLS = {
    "integer": [[0, 1, 2, 3], [-7, -1, 0, 2, 5, 5, 15, 25, 400], [2**53 + 1, 2**53 + 3, -(2**53) - 1, 1, 2]],
    "double": [[0.5, 1.0, 1.5, 2.5, -2.5, 0.0], [0.1, 0.1, 1.005, 2.675, -3.25, 1e-5, 12345.678, 7.0]],
    "string": [["a", "b", "B", "NA", "a b"], ["1", "007", " 7", "2.5", "-3", "1e2", "true", "x"], HOSTILE],
    "boolean": [[True, False]],
    "date": [[date(2024, 2, 29), date(2024, 1, 2), date(2024, 2, 1), date(1969, 12, 31), date(2023, 10, 29)]],
    "dateTime": [
        [datetime(2024, 1, 2), datetime(2024, 3, 31, 23, 30), datetime(1999, 12, 31, 1, 2, 3, 500_000)]
    ],
    "time": [[time(0), time(9, 30), time(23, 59, 59, 250_000)]],
}
POOLS["string"].append(["2024-02-29", "2023-02-29", "01/02/2024", "2024-01-02T10:00:00", "10:30", "1.234,5"])
ARROW_TYPES = {
    "integer": pa.int64(),
    "double": pa.float64(),
    "string": pa.string(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "dateTime": pa.timestamp("us"),
    "time": pa.time64("us"),
}


def random_case(seed, kinds=None):
    """`kinds` limits the transformations. `custom` needs a function, so it is never among them."""
    return _Case(random.Random(seed), kinds or KINDS).build()


def plan_of_case(model):
    return make_plan(read_model(json.dumps(model, ensure_ascii=False)))


def _spelled(value):
    return value.isoformat() if isinstance(value, date | time) else value


class _Case:
    def __init__(self, rng, kinds):
        self.rng, self.kinds, self.pick = rng, list(kinds), rng.choice
        self.model = {"pipeproof": 1, "inputs": {}, "steps": []}
        self.pools, self.count = {}, 0

    def build(self):
        types = ["integer", "double", "string", *self.rng.choices([*POOLS, *NUMERIC, "string"], k=3)]
        columns = dict(zip(self.rng.sample(NAMES, len(types)), types, strict=True))
        self.pools = {name: self.pick(POOLS[type]) for name, type in columns.items()}
        fewer = dict(list(columns.items())[: self.pick([4, 6])])
        tables = {"t": self.table("t", columns), "other": self.table("other", fewer)}
        self.schemas = self.checked([])
        for number in range(1, self.rng.randint(1, 4) + 1):
            self.add_step(self.pick(["s", "s", "step ", "it's {{ "]) + str(number))
        return self.model, tables

    def table(self, name, columns):
        size = self.pick([0, 1, 2, 5, 8, 8, 12, 12, 12, 20])
        cells, fields = {}, {}
        for field, type in columns.items():
            gaps, pool = self.pick([0, 0, 0.2, 0.2, 0.2, 0.5, 0.5, 1]), self.pools[field]
            drawn = [None if self.chance(gaps) else self.pick(pool) for _ in range(size)]
            cells[field], fields[field] = pa.array(drawn, ARROW_TYPES[type]), {"type": type}
            if self.chance(0.25):
                fields[field] |= self.pick([{"invalid": [_spelled(pool[0])]}, self.validity(type, pool)])
            if type == "dateTime" and self.chance(0.3):
                fields[field]["timezone"] = "Europe/Madrid"
        self.model["inputs"][name] = {"fields": fields}
        return pa.table(cells)

    def validity(self, type, pool):
        return {"range": "[0, 5)"} if type in NUMERIC else {"values": [_spelled(v) for v in pool[:2]]}

    def checked(self, steps):
        plan = plan_of_case({**self.model, "steps": steps or [{"name": "s", "sort": {"by": []}}]})
        inputs = {name: Schema(declared_schema(input.fields).fields) for name, input in plan.inputs.items()}
        return flow.check(plan, inputs).schemas if steps else inputs

    def add_step(self, name):
        """Proposes calls, and keeps those that `check` accepts."""
        earlier = dict(self.schemas)
        usable = [table for table, schema in earlier.items() if schema.fields]
        source = usable[-1] if self.model["steps"] and self.chance(0.85) else self.pick(["t", *usable])
        self.schema, self.tables, calls = earlier[source], {table: earlier[table] for table in usable}, []
        step = {"name": name, "from": source}
        for _ in range(self.pick([1, 1, 1, 2, 3])):
            kind = self.pick(self.kinds)
            for _ in range(8):
                try:
                    call = {kind: getattr(self, kind)()}
                    proposed = step | ({"job": [*calls, call]} if calls else call)
                    schemas = self.checked([*self.model["steps"], proposed])
                except (IndexError, PipeproofError):  # no field of a fitting type, or a fault
                    continue
                calls.append(call)
                accepted, self.schemas, self.schema = proposed, schemas, list(schemas.values())[-1]
                break
            if self.schema.is_open or kind in ("split", "imbalancedTreatment"):
                break
        if calls:
            self.model["steps"].append(accepted)

    # Pieces

    def chance(self, probability):
        return self.rng.random() < probability

    def some(self, probability=0.4, **makers):
        """Each parameter with that probability. A list offers choices, and a function makes the value."""
        chosen = {key: maker for key, maker in makers.items() if self.chance(probability)}
        return {key: maker() if callable(maker) else self.pick(maker) for key, maker in chosen.items()}

    def field(self, *types):
        return self.pick([field for field in self.schema if not types or field.type in types])

    def key(self):
        """Rounding noise would decide which computed values are equal."""
        return self.pick([field for field in self.schema if not field.is_computed])

    def keys(self):
        return list(dict.fromkeys(self.key().name for _ in range(self.pick([1, 1, 2]))))

    def numbers(self):
        """A field, a list or a selector."""
        name = self.field(*NUMERIC).name
        several = [
            [name, self.field(*NUMERIC).name],
            {"type": "numeric"},
            {"type": "numeric", "except": name},
        ]
        return self.pick(several) if self.chance(0.25) else name

    def value(self, field):
        pool = self.pools.get(field.name, [])
        is_apt = any(pool is each for each in POOLS[field.type])
        return _spelled(self.pick(pool if is_apt else self.pick(POOLS[field.type])))

    def value_of(self, type):
        return _spelled(self.pick(POOLS[type][0]))

    def new_name(self):
        self.count += 1
        return f"{self.pick(['n', 'n', *HOSTILE])}{self.count}"

    def derived(self):
        return self.some(0.3, derived=lambda: "{field}_" + self.new_name())

    def order(self):
        flags = [True, False]
        return [{"field": key, **self.some(descending=flags, missingFirst=flags)} for key in self.keys()]

    def table_name(self):
        return self.pick([name for name, schema in self.tables.items() if not schema.is_open])

    def learning(self):
        """`check` cannot tell whether a table has the fields that a selector takes from an open one."""
        teacher = self.some(0 if self.schema.is_open else 0.3, learnFrom=self.table_name)
        return self.some(0.3, groupBy=self.keys) | teacher

    def interval(self, low, high):
        return f"{self.pick('[(')}{low}, {high}{self.pick('])')}"

    def edges(self, field):
        pool = sorted({_spelled(value) for value in self.pick(POOLS[field.type][:2])})
        return sorted(self.rng.sample(pool, 3))

    def expression(self, type, depth=2):
        if depth == 0 or self.chance(0.15):
            fields = [f for f in self.schema if f.type == type and not f.is_computed]
            if fields and self.chance(0.8):
                return print_name(self.pick(fields).name)
            value = _spelled(self.pick(self.pick(POOLS[type][: 1 if type == "integer" else 3])))
            return quote(value) if isinstance(value, str) else f"({str(value).lower()})"
        form = self.pick(FORMS[type] + [f"(if <boolean> then <{type}> else <{type}> endif)"] * 2)
        while "<other>" in form:
            shared = self.pick([f for f in self.tables["other"] if f.name in self.schema.names[:3]])
            form = form.replace("<other>", print_name(shared.name))
        for hole in POOLS:
            parts = form.split(f"<{hole}>")
            form = parts[0] + "".join(self.expression(hole, depth - 1) + part for part in parts[1:])
        return form

    # Transformations

    def impute(self):
        learnt = ["mean", "median", "mostFrequent", "min", "max"]
        method = self.pick(["value", *learnt, "previous", "next", "interpolation", "midpoint"])
        is_computed = method in ("mean", "median", "interpolation", "midpoint")
        field = self.field(*NUMERIC) if is_computed else self.key()
        given = {"field": field.name, **self.derived()}
        if field.values or field.ranges or field.invalid:
            given |= self.some(0.7, of=["invalid"])
        if method == "value":
            return given | {
                "value": 0.5 if field.type == "integer" and self.chance(0.2) else self.value(field)
            }
        given |= {"using": method} | self.some(0.3 * is_computed, rounding=ROUNDINGS)
        if method in learnt:
            ties = ["any", "smallest", "largest", "first", "earliest"]
            return given | self.learning() | self.some(0.8 * (method == "mostFrequent"), ties=ties)
        along = self.some(
            0.4 * (method == "interpolation"), along=lambda: self.field(*NUMERIC, *TEMPORAL[:2]).name
        )
        return given | along | self.some(groupBy=self.keys, orderBy=self.order, ends=["nearest", "leave"])

    def rowFilter(self):
        side, test = self.pick(["keep", "drop"]), self.pick(["range", "values", "missing", "rows", "where"])
        if test == "where":
            return {side: {"where": self.expression("boolean")}}
        if test == "rows":
            rows = self.pick([self.interval(2, 6), "[3, inf)", ["[1, 2]", "(4, 9)"]])
            return {side: {"rows": rows}} | self.some(orderBy=self.order)
        field = self.field(*NUMERIC, *TEMPORAL) if test == "range" else self.key()
        tests = self.some(1 if test == "missing" else 0.2, missing=[True, False])
        if test == "range":
            low, _, high = self.edges(field)
            tests["range"] = self.interval(self.pick([low, low, "-inf"]), self.pick([high, high, "inf"]))
        elif test == "values":
            tests["values"] = [self.value(field), self.value(field)]
        return {"field": field.name, side: tests}

    def removeDataField(self):
        return {"field": self.rng.sample(self.schema.names[1:], min(2, len(self.schema.names) - 1))}

    def select(self):
        return {"field": [self.field().name, self.pick([self.field().name, {"type": "numeric"}])]}

    def rename(self):
        first, second = self.field().name, self.field().name
        return {"map": self.pick([{first: self.new_name()}, {first: second, second: first}])}

    def mapping(self):
        field = self.key()
        type = self.pick([field.type, field.type, "string", "double", "integer", "boolean"])
        result = partial(self.value_of, type)
        keys = [self.value(field) for _ in range(3)]
        pairs = {key if isinstance(key, str) else json.dumps(key): result() for key in keys}
        given = {"field": field.name, "map": pairs, **self.derived(), **self.some(mapMissingTo=result)}
        given["map"] |= self.some(0.2, **{next(iter(pairs)): [None]})
        others_fit = type == field.type or (field.type, type) in [
            ("integer", "double"),
            ("integer", "string"),
        ]
        given |= self.some(0.3 if others_fit else 1, default=[None, result()])
        return given if type == field.type else given | {"type": type}

    def parseInt(self):
        field = self.field("string", "string", "boolean", *NUMERIC)
        needs_default = field.type in ("string", "double")
        default = self.some(1 if needs_default else 0.2, default=[None, -1])
        return (
            {"field": field.name} | default | self.some(rounding=ROUNDINGS, mapMissingTo=[0]) | self.derived()
        )

    def cast(self):
        field, type = self.key(), self.pick([*POOLS, "string"])
        given = {"field": field.name, "type": type, **self.derived()}
        result = partial(self.value_of, type)
        may_fail = field.type == "string" or (field.type, type) == ("double", "integer")
        given |= self.some(1 if may_fail else 0.2, default=[None, result()]) | self.some(mapMissingTo=result)
        if "string" in (type, field.type) and {type, field.type} & set(TEMPORAL):
            given |= self.some(format=["%d/%m/%Y", "%Y-%m-%d", "%H:%M", "%Y-%m-%dT%H:%M:%S"])
        if type in NUMERIC and field.type == "string":
            given |= self.pick(
                [{}, {}, {"decimal": ",", "thousands": "."}, {"decimal": ","}, {"thousands": ","}]
            )
        if type == "string":
            given |= self.some(wholeNumbers=["point", "bare"], booleans=["title", "upper"], exponent=["java"])
        if type == "integer" and "default" in given:
            given |= self.some(0.3, strict=[True], bits=[32, 64])
        return given | self.some(0.5 * (type == "integer"), rounding=ROUNDINGS)

    def replaceOutliers(self):
        using = self.pick(["closest", "closest", "mean", "median", "missing"])
        by_quartiles = self.some(multIqr=[0, 0.5, 3], quantileType=range(1, 10))
        by_deviations = {"deviations": self.pick([0.5, 1, 2])} | self.some(ddof=[0, 1])
        fences = self.pick([by_quartiles, by_quartiles, by_deviations, {"q1": 1, "q3": 2.5}])
        among = self.some(0.5 * (using in ("mean", "median")), among=["all", "inliers"])
        rounding = self.some(0.25, rounding=[*ROUNDINGS, "inward", "inward"])
        given = {"field": self.numbers(), "using": using}
        return given | fences | among | rounding | self.learning() | self.derived()

    def discretize(self):
        field = self.field(*NUMERIC, *NUMERIC, *TEMPORAL)
        low, middle, high = self.edges(field)
        closes, opens = self.pick(["](", ")[", ")("])
        first = self.pick([f"(-inf, {middle}", f"[{low}, {middle}", f"({low}, {middle}"]) + closes
        second = opens + self.pick([f"{middle}, inf)", f"{middle}, {high}]", f"{middle}, {high})"])
        type = self.pick(["string", "string", "integer"])
        one, two, three = self.rng.sample(HOSTILE + list("abc") if type == "string" else "12345", 3)
        given = {"field": field.name, "bins": {one: first, two: second}, "type": type}
        return given | self.some(0.3, default=[three], mapMissingTo=[three, one]) | self.derived()

    def derive(self):
        type = self.pick(list(FORMS))
        name = self.field().name if self.chance(0.15) else self.new_name()
        return {"derived": name, "expression": self.expression(type)} | self.some(type=[type])

    def round(self):
        given = self.some(0.7, digits=[-2, -1, 0, 1, 2], rounding=ROUNDINGS)
        return {"field": self.numbers()} | given | self.derived()

    def normalize(self):
        options = {
            "minMax": self.some(min=[-1, 0.25], max=[10]),
            "zScore": self.some(ddof=[0, 1]),
            "robust": self.some(quantileType=range(1, 10)),
            "maxAbs": {},
            "decimal": {},
        }
        using = self.pick(list(options))
        given = {"field": self.numbers(), "using": using} | self.some(
            ifConstant=["shift", "missing", "middle"]
        )
        return given | options[using] | self.learning() | self.derived()

    def oneHot(self):
        field, flags = self.key(), [True, False]
        listed = {"categories": list(dict.fromkeys(self.value(field) for _ in range(3)))}
        seen = {"seenIn": {field.name: "t"}} if self.tables["t"].by_name.get(field.name) == field else {}
        learnt = self.some(learnFrom=self.table_name, categoryOrder=["appearance"])
        given = self.pick([{}, listed, learnt, learnt | seen])
        given |= self.some(dropFirst=flags, missing=["zeros", "category", "missing"], missingName=["none"])
        names = {"names": self.pick(["{field}_{value}_", "{value} of {field} "]) + self.new_name()}
        return {"field": field.name} | given | names | self.some(type=["integer", "boolean"], keep=flags)

    def statistic(self):
        using = self.pick(list(STATISTIC.options))
        needs_numbers = using in ("sum", "mean", "median", "std", "variance")
        return using, (self.field(*NUMERIC) if needs_numbers else self.key()).name

    def grouping(self):
        by = {"by": self.keys() if self.chance(0.85) else []}
        by |= self.some(singleVariance=["zero"], separator=["", "{{"])
        return by | self.some(missingKeys=["drop"], emptySum=["zero"], ddof=[0], orderBy=self.order)

    def aggregate(self):
        compute = {}
        for using, field in (self.statistic() for _ in range(self.rng.randint(1, 4))):
            stated = {"using": using, "field": field} | self.some(0.3, skipMissing=[False])
            compute[self.new_name()] = "size" if using == "size" else stated
        return self.grouping() | {"compute": compute}

    def pivot(self):
        (using, values), columns = self.statistic(), self.key()
        categories = [*dict.fromkeys(self.value(columns) for _ in range(3)), *[None] * self.chance(0.3)]
        given = {
            "columns": columns.name,
            "using": using,
            "values": values,
            "names": "{value}_" + self.new_name(),
        }
        given |= self.grouping() | self.some(fill=[0], skipMissing=[False])
        return given | self.some(
            0.4 if given["by"] else 1, categories=[categories]
        )  # or no field may be left

    def join(self):
        table, how = self.table_name(), self.pick(["inner", "left", "right", "full", "semi", "anti"])
        right = [field for field in self.tables[table] if not field.is_computed]
        on = self.keys() if self.chance(0.93) else []
        theirs = [self.pick([f.name for f in right if f.type == self.schema[name].type]) for name in on]
        given = {"with": table, "how": how, "on": on} | self.some(missingKeys=["match"])
        given |= {"rightOn": theirs} if theirs != on else {}
        if how in ("semi", "anti"):
            return given
        given |= self.some(match=["first", "last"], mergeKeys=["always", "never"], leftSuffix=["_x"])
        return given | {"suffix": "_" + self.new_name()} | self.some(fields=[[self.pick(right).name]])

    def union(self):
        tables = [self.table_name() for _ in range(self.pick([1, 1, 2]))]
        shares = all(self.schema.names[0] in self.tables[name] for name in tables)
        return {"with": tables} | self.some(0.4 * shares, fields=["all", "common", "same"])

    def sort(self):
        return {"by": self.order()} | self.some(0.2, ties=["any"])

    def deduplicate(self):
        keep = self.pick(["first", "last", "none", "any"])
        is_noisy = any(field.is_computed for field in self.schema)
        given = {"keep": keep} | self.some(1 if is_noisy else 0.8, by=self.keys)
        return given | self.some(0.5 * (keep in ("first", "last")), orderBy=self.order)

    def split(self):
        size = self.pick([{"fraction": self.pick([0, 0.25, 0.5, 0.8, 1])}, {"count": self.pick([0, 3, 100])}])
        self.count += 1
        given = size | {"into": [f"train{self.count}", f"test{self.count}"]}
        if self.chance(0.3):
            return given | {"using": "first"} | self.some(orderBy=self.order, sizes=["floor"])
        if self.chance(0.3):
            return given | {"using": "javaRandom"} | self.some(0.7, seed=[-5, 2**40], sizes=["floor"])
        return given | self.some(stratify=self.keys, sizes=["floor", "about"], seed=[-1, 42])

    def imbalancedTreatment(self):
        using = self.pick(["undersample", "oversample", "smote"])
        neighbours = self.some(0.5 * (using == "smote"), neighbours=[1, 3])
        return {"field": self.key().name, "using": using} | neighbours | self.some(seed=[7])


KINDS = (
    *("impute", "impute", "rowFilter", "removeDataField", "mapping", "parseInt", "replaceOutliers"),
    *("discretize", "split", "imbalancedTreatment", "derive", "derive", "select", "rename", "cast", "round"),
    *("normalize", "oneHot", "join", "union", "aggregate", "pivot", "sort", "deduplicate"),
)

# `<type>` is a hole for an expression of that type, and `<other>` a field that the table `other` has too.
FORMS = {
    "integer": [
        *("(<integer> + <integer>)", "(<integer> - <integer>)", "(<integer> * 3)", "(-<integer>)"),
        *("(<integer> div <integer>)", "<integer>.mod(<integer>)", "<integer>.abs()", "<double>.sign()"),
        *("<integer>.max(<integer>)", "<double>.min(99).max(-99).floor()", "<double>.min(9).max(-9).round()"),
        *("<string>.size()", "<string>.indexOf('a')", "<string>.toInteger()", "rowNumber", "other->size()"),
        *("<date>.year()", "<date>.dayOfWeek()", "<dateTime>.hour()", "<date>.daysUntil(<date>)"),
        *("other->select(o | o.<other> = <other>)->size()", "<string>.split(' ')->size()"),
        "(let v = <integer> in v + v)",
    ],
    "double": [
        *(
            "(<double> + <double>)",
            "(<double> * <integer>)",
            "(<integer> / <integer>)",
            "(<double> / <double>)",
        ),
        *("<double>.abs()", "<double>.sqrt()", "<double>.ln()", "<double>.pow(2)", "<double>.min(<double>)"),
        *("<string>.toReal()", "<dateTime>.secondsUntil(<dateTime>)", "Sequence{<double>, <double>}->sum()"),
    ],
    "string": [
        *("(<string> + <string>)", "<string>.toUpper()", "<string>.toLower()", "<string>.trim()"),
        *(
            "<string>.substring(1, 2)",
            "<string>.at(2)",
            "<string>.replace('a', '\\\\')",
            "<integer>.toString()",
        ),
        *("<string>.replaceAll('([a-z])', '$1$1')", "<date>.formatTime('%d/%m/%Y')", "<date>.toString()"),
        *("<string>.split('[ ,]')->first()", "(if <boolean> then <string> else null endif)"),
    ],
    "boolean": [
        *("(<boolean> and <boolean>)", "(<boolean> or <boolean>)", "(<boolean> implies <boolean>)"),
        *(
            "(not <boolean>)",
            "(<boolean> xor <boolean>)",
            "(<integer> < <integer>)",
            "(<double> >= <double>)",
        ),
        *("(<integer> = <integer>)", "(<string> <> <string>)", "(<string> < <string>)", "(<date> <= <date>)"),
        *(
            "<double>.isUndefined()",
            "(<string> = null)",
            "<string>.startsWith(<string>)",
            "(<date> = <date>)",
        ),
        *("<string>.contains('a')", "<string>.matches('[0-9]+|a')", "Set{1, 2, 5}->includes(<integer>)"),
        *("other->exists(o | o.<other> = <other>)", "other.<other>->includes(<other>)"),
        *("other->any(o | o.<other> = <other>).<other>.isDefined()", "(<dateTime> > '2024-01-02')"),
    ],
    "date": ["<date>.plusDays(<integer>.mod(400))", "<dateTime>.toDate()", "<string>.toDate('%d/%m/%Y')"],
    "dateTime": ["<dateTime>.plusDays(1)", "<string>.toDateTime()", "<dateTime>.inZone('Asia/Tokyo')"],
}
