"""What the knowledge base can say of a call or a class. The words are the same for both analyses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

_Value = TypeVar("_Value")

COLUMNS = {
    "read": "the columns of the file, query or data set at `path`",
    "keep": "the columns stay, and their values too",
    "each": "each column is computed from itself, and from its match in any other data",
    "all": "every column is computed from all the columns of the data",
    "reduce": "a summary: as `each` down the rows, as `all` with `axis=1`",
    "item": "`data[key]`",
    "label": "`data.loc[rows, names]`",
    "position": "`data.iloc[rows, places]`",
    "take": "the places `key` along `axis`",
    "delete": "all but the places `key` along `axis`",
    "drop": "all but `columns`, or but `labels` with `axis=1`",
    "select": "the columns named by `items`, `columns`, `like` or `regex`",
    "some": "some of the columns, chosen by their contents",
    "rename": "the columns under other names",
    "assign": "each keyword sets a column",
    "insert": "`column` is set to `value`",
    "pop": "`key` is taken out, and returned",
    "setIndex": "`keys` become the index",
    "resetIndex": "the index becomes columns, unless `drop`",
    "construct": "a table of `data`, under the names `columns`",
    "merge": "the columns of both sides; a shared key comes from both",
    "concat": "as `under`, or as `beside` with `axis=1`",
    "under": "the tables under one another: a column comes from its match in each",
    "beside": "the tables side by side",
    "expand": "each column, or each of `columns`, gives columns that start with its name",
    "apply": "what `func` computes from each column, or from each row with `axis=1`",
    "pipe": "what `func` returns for the data",
    "eval": "what the text `expr` computes",
    "group": "the data, grouped on `by`",
    "aggregate": "the keys, and a summary of each column in each group",
    "pivot": "`index` stays; the rest comes from `values` and `columns`",
    "melt": "`id_vars` stay; the rest comes from the other columns",
    "reshape": "the cells in another shape",
    "names": "the names of the columns",
    "index": "the labels of the rows",
    "none": "nothing of the data's values",
    "unknown": "not known",
}
ROWS = {
    "read": "the rows of a source",
    "same": "row for row",
    "window": "row for row, but a value may come from other rows",
    "filter": "some of the rows, in their order",
    "sort": "all the rows, in another order",
    "sample": "rows drawn at random, perhaps twice",
    "key": "the rows that a key picks, if it picks any",
    "repeat": "each row any number of times",
    "split": "each of the data in two parts that share no row",
    "folds": "pairs of lists of places, which share none",
    "join": "a row comes from one row of each side at most",
    "concat": "as `under`, or side by side with `axis=1`",
    "under": "the rows of each table in turn",
    "group": "a row comes from all the rows of its group",
    "all": "every row comes from all the rows; with `axis=1`, row for row",
    "synthesize": "the rows, and new ones made from them",
    "none": "no rows",
    "unknown": "not known",
}
ACTIONS = {
    "fit": "learns from `features` and `labels`",
    "transform": "changes `features` as the class says",
    "fitTransform": "both of these",
    "resample": "gives `features` and `labels` with other rows, as the class says",
    "predict": "gives a value for each row of `features`",
    "score": "judges a model on `features` and `labels`",
    "crossValidate": "fits and judges copies of `model` on folds of `features` and `labels`",
    "train": "returns a model trained on the bundle `features`",
    "bundle": "holds `features` and `labels` together",
    "configure": "returns the estimator `model`, or a copy of it",
    "write": "saves the data at `path`",
}
KINDS = {
    "model": "learns to predict",
    "transformer": "changes columns, row for row",
    "sampler": "changes rows",
    "pipeline": "applies `steps` in turn",
    "columnTransformer": "applies each of `steps` to its own columns",
    "union": "applies each of `steps`, and puts the results side by side",
    "wrapper": "a model that fits `model`, such as a search",
    "splitter": "makes folds",
    "selector": "picks columns for a column transformer",
}
RETURNS = ("same", "frame", "series", "array", "groups", "window", "text", "dates", "bunch", "value")
TYPES = ("number", "bool", "str")
ROLES = (
    *("path", "features", "labels", "model", "steps", "axis", "key", "keys", "columns", "column", "value"),
    *("by", "func", "expr", "items", "index", "values"),
)


@dataclass(frozen=True)
class Entry:
    """One function, method, attribute or class."""

    name: str
    columns: str = "unknown"
    rows: str = "unknown"
    does: str | None = None
    kind: str | None = None
    returns: str = "same"
    yields: str | None = None
    """The type of the values that come out, where it is always the same."""
    params: tuple[str, ...] = ()
    """Names for the positional arguments. One that starts with `*` takes all the rest."""
    data: tuple[str, ...] = ()
    """The parameters whose values flow into the result. The first is the main one; `self` is the receiver."""
    roles: Mapping[str, str] = field(default_factory=dict)
    attribute: bool = False
    mutates: bool = False
    live: bool = False
    """Whether only a trace can follow it. To a reading of the text it is unknown."""
    lags: bool = False
    """Whether it moves values between rows, as a forecast does with its target's past."""
    learns: bool = True
    """Whether fitting takes anything from the rows that should not be taken from a test set."""

    def bind(
        self, args: Sequence[_Value], kwargs: Mapping[str, _Value], receiver: _Value | None = None
    ) -> dict[str, _Value | tuple[_Value, ...]]:
        """The arguments by the names of their parameters, and also by the names of their roles."""
        bound: dict[str, _Value | tuple[_Value, ...]] = dict(kwargs)
        if receiver is not None:
            bound["self"] = receiver
        for place, name in enumerate(self.params):
            if name.startswith("*"):
                bound[name[1:]] = tuple(args[place:])
                break
            if place < len(args):
                bound[name] = args[place]
        bound.update({role: bound[name] for role, name in self.roles.items() if name in bound})
        return bound
