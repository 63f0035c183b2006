"""OCL's iterators and collection operations on symbolic collections."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from pipeproof.ocl.sql import logic, scalars, summaries
from pipeproof.ocl.sql.logic import FALSE, TRUE, all_of, any_of, lift, negation
from pipeproof.ocl.sql.symbolic import (
    Choice,
    Items,
    Record,
    Rows,
    Symbolic,
    as_items,
    choose,
    distribute,
    flatten,
    is_collection,
    is_known,
    make_items,
    parts_of,
)
from pipeproof.ocl.sql.terms import Counting, NotCompilableError, Row, Term, substitute
from pipeproof.ocl.types import Kind
from pipeproof.ocl.values import TupleValue, equal

Test = Callable[[Symbolic], Term]
Body = Callable[[Symbolic], Symbolic]


def same(left: Symbolic, right: Symbolic) -> Term:
    """OCL's `=` on any two values."""
    if is_known(left) and is_known(right):
        return lift(equal(left, right))
    if isinstance(left, Choice) or isinstance(right, Choice):
        return logic.holds(lift(distribute(same, left, right)))
    if logic.is_primitive(left) and logic.is_primitive(right):
        return logic.same(lift(left), lift(right))
    if isinstance(left, Record | TupleValue) and isinstance(right, Record | TupleValue):
        ours, theirs = parts_of(left), parts_of(right)
        return (
            all_of(*(same(ours[name], theirs[name]) for name in ours)) if set(ours) == set(theirs) else FALSE
        )
    if is_collection(left) and is_collection(right) and left.kind == right.kind:
        return _same_collections(left, right)
    return FALSE


def _same_collections(left: Symbolic, right: Symbolic) -> Term:
    same_size = logic.same(size(left), size(right))
    if same_size is FALSE:
        return FALSE
    if not left.kind.is_ordered:
        return all_of(
            same_size, for_all(left, lambda item: logic.same(count(left, item), count(right, item)))
        )
    if isinstance(right, Rows) and not isinstance(left, Rows):
        left, right = right, left
    if isinstance(right, Rows):
        rows = right
        differing = rows.where(
            lambda row: negation(same(rows.element(row), at(left, summaries.position(rows, row))))
        )
        return all_of(same_size, summaries.is_empty(differing))
    ours, theirs = as_items(left), as_items(right)
    if ours.is_certain and theirs.is_certain:
        return all_of(*(same(a, b) for (_, a), (_, b) in zip(ours.items, theirs.items, strict=True)))
    places = range(1, len(theirs.items) + 1)
    return all_of(same_size, *(same(at(left, place), at(right, place)) for place in places))


def select(source: Symbolic, test: Test) -> Symbolic:
    if isinstance(source, Rows):
        return source.where(lambda row: test(source.element(row)))
    return make_items(
        source.kind, ((all_of(guard, test(item)), item) for guard, item in as_items(source).items)
    )


def exists(source: Symbolic, test: Test) -> Term:
    if isinstance(source, Rows):
        return negation(summaries.is_empty(select(source, test)))
    options = []
    for guard, item in as_items(source).items:
        options.append(all_of(guard, test(item)))
        if options[-1] is TRUE:
            break
    return any_of(*options)


def for_all(source: Symbolic, test: Test) -> Term:
    return negation(exists(source, lambda item: negation(test(item))))


def collect_nested(source: Symbolic, body: Body) -> Symbolic:
    kind = Kind.SEQUENCE if source.kind.is_ordered else Kind.BAG
    if isinstance(source, Rows):
        return replace(source, kind=kind, element=lambda row: body(source.element(row)))
    return make_items(kind, ((guard, body(item)) for guard, item in as_items(source).items))


def flatten_once(source: Symbolic) -> Symbolic:
    if isinstance(source, Rows):
        return _flatten_rows(source)
    parts = []
    for guard, inner in as_items(source).items:
        if not is_collection(inner):
            raise NotCompilableError("it flattens a collection that may be undefined")
        parts.append(select(inner, lambda _, guard=guard: guard))  # type: ignore[misc]
    return _concatenate(source.kind, parts)


def _flatten_rows(source: Rows) -> Rows:
    outer = source.table.fresh_row()
    sample = source.element(outer)
    if not is_collection(sample):
        raise NotCompilableError("it flattens a collection that may be undefined")
    nested = as_rows(sample)
    inner = nested.table.fresh_row()
    guard = all_of(source.guard(outer), nested.guard(inner))
    order = (*source.order(outer), *nested.order(inner))
    terms, rebuild = flatten(nested.element(inner))

    def moved(term: Term, pair: Row) -> Term:
        return substitute(term, dict(zip((outer, inner), summaries.sides_of(pair), strict=True)))

    return Rows(
        summaries.product(outer, inner, guard),
        source.kind,
        lambda pair: moved(guard, pair),
        lambda pair: rebuild(logic.settle(moved(term, pair)) for term in terms),
        lambda pair: tuple(moved(key, pair) for key in order),
    )


def as_rows(source: Symbolic) -> Rows:
    if isinstance(source, Rows):
        return source
    items = as_items(source).items

    def nth(row: Row, side: int) -> Symbolic:
        last = len(items)
        return choose(
            (TRUE if n == last else logic.same(row, lift(n)), pair[side]) for n, pair in enumerate(items, 1)
        )

    return Rows(
        Counting(len(items)), source.kind, lambda row: logic.holds(lift(nth(row, 0))), lambda row: nth(row, 1)
    )


def _concatenate(kind: Kind, parts: list[Symbolic]) -> Symbolic:
    parts = [part for part in parts if isinstance(part, Rows) or as_items(part).items]
    if not any(isinstance(part, Rows) for part in parts):
        joined = make_items(kind, (item for part in parts for item in as_items(part).items))
    elif len(parts) == 1:
        joined = replace(parts[0], kind=kind)
    else:
        joined = summaries.concatenate(kind, [as_rows(part) for part in parts])
    return distinct(joined) if kind.is_unique else joined


def size(source: Symbolic) -> Term:
    if isinstance(source, Rows):
        return summaries.count(source)
    guards = [guard for guard, _ in as_items(source).items]
    maybe = [logic.case([(guard, lift(1)), (TRUE, lift(0))]) for guard in guards if guard is not TRUE]
    return reduce(scalars.add, maybe, lift(len(guards) - len(maybe)))


def count(source: Symbolic, value: Symbolic) -> Term:
    return size(select(source, lambda item: same(item, value)))


def includes(source: Symbolic, value: Symbolic) -> Term:
    if is_known(source) and all(map(logic.is_primitive, [value, *source.items])):
        return logic.is_among(lift(value), [lift(item) for item in source.items])
    return exists(source, lambda item: same(item, value))


def is_unique(source: Symbolic, body: Body) -> Term:
    values = collect_nested(source, body)
    return for_all(values, lambda value: logic.same(count(values, value), lift(1)))


def distinct(source: Symbolic) -> Symbolic:
    """Keeps the first of equal elements."""
    if is_known(source):
        return source
    if isinstance(source, Rows):

        def is_first(row: Row) -> Term:
            equals = replace(
                select(source, lambda item: same(item, source.element(row))), element=lambda other: other
            )
            return logic.same(lift(summaries.pick(equals)), row)

        return source.where(is_first)
    items = source.items
    firsts = (
        negation(includes(Items(source.kind, items[:place]), item)) for place, (_, item) in enumerate(items)
    )
    return make_items(
        source.kind,
        ((all_of(guard, first), item) for (guard, item), first in zip(items, firsts, strict=True)),
    )


def sorted_by(source: Symbolic, body: Body) -> Symbolic:
    kind = Kind.ORDERED_SET if source.kind.is_unique else Kind.SEQUENCE
    rows = as_rows(source)
    return replace(rows, kind=kind, order=lambda row: (lift(body(rows.element(row))), *rows.order(row)))


def convert(source: Symbolic, kind: Kind) -> Symbolic:
    if kind.is_ordered and not source.kind.is_ordered:
        source = sorted_by(source, lambda item: item)
    converted = (
        replace(source, kind=kind) if isinstance(source, Rows) else make_items(kind, as_items(source).items)
    )
    return distinct(converted) if kind.is_unique and not source.kind.is_unique else converted


def first(source: Symbolic) -> Symbolic:
    return summaries.pick(source) if isinstance(source, Rows) else choose(as_items(source).items)


def last(source: Symbolic) -> Symbolic:
    return summaries.pick(source, "max") if isinstance(source, Rows) else choose(as_items(source).items[::-1])


def _numbered(source: Symbolic, test: Callable[[Term], Term]) -> Symbolic:
    """The elements whose position passes the test."""
    if isinstance(source, Rows):
        return source.where(lambda row: test(summaries.position(source, row)))
    items, position, kept = as_items(source).items, lift(0), []
    for guard, item in items:
        position = scalars.add(position, logic.case([(guard, lift(1)), (TRUE, lift(0))]))
        kept.append((all_of(guard, test(position)), item))
    return make_items(source.kind, kept)


def at(source: Symbolic, index: Symbolic) -> Symbolic:
    if isinstance(source, Rows):
        return summaries.element_at(source, lift(index))
    return first(_numbered(source, lambda position: logic.same(position, lift(index))))


def index_of(source: Symbolic, value: Symbolic) -> Symbolic:
    rows = as_rows(source)
    matching = select(rows, lambda item: same(item, value))
    return summaries.pick(replace(matching, element=lambda row: summaries.position(rows, row)))


def subsequence(source: Symbolic, start: Symbolic, end: Symbolic) -> Symbolic:
    def between(position: Symbolic, low: Symbolic, high: Symbolic) -> Term:
        ends = logic.compare("<=", lift(low), lift(position)), logic.compare("<=", lift(position), lift(high))
        return logic.holds(all_of(*ends))

    fits = all_of(between(start, 1, end), between(end, start, size(source)))
    return choose([(fits, _numbered(source, lambda position: between(position, start, end)))])


def total(source: Symbolic, zero: int | float) -> Symbolic:
    if isinstance(source, Rows):
        return summaries.reduce(source, "sum", zero)
    terms = (logic.case([(guard, lift(item)), (TRUE, lift(0))]) for guard, item in as_items(source).items)
    return reduce(scalars.add, terms, lift(zero))


def extreme(source: Symbolic, form: str) -> Symbolic:
    if isinstance(source, Items) and source.is_certain:
        return reduce(lambda a, b: scalars.extreme(form, a, b), (lift(item) for _, item in source.items))
    return summaries.reduce(as_rows(source), form, None)


def _union(left: Symbolic, right: Symbolic) -> Symbolic:
    mixed = Kind.SET if left.kind.is_unique and right.kind.is_unique else Kind.BAG
    return _concatenate(left.kind if left.kind == right.kind else mixed, [left, right])


def _single(source: Symbolic, item: Symbolic) -> Symbolic:
    return make_items(source.kind, [(TRUE, item)])


def _intersection(left: Symbolic, right: Symbolic) -> Symbolic:
    if not (left.kind.is_unique or right.kind.is_unique):
        raise NotCompilableError("the intersection of two bags has no SQL form")
    common = select(left, lambda item: includes(right, item))
    return convert(common, Kind.SET)


def _join_with(source: Symbolic, separator: Symbolic) -> Symbolic:
    if not isinstance(separator, str):
        raise NotCompilableError("a separator depends on the data")
    return summaries.joined(as_rows(source), separator)


def _with_collection(operation: Callable[[Symbolic, Symbolic], Symbolic]) -> Callable[..., Symbolic]:
    return lambda left, right: None if right is None else operation(left, right)


OPERATIONS: dict[str, Callable[..., Symbolic]] = {
    "size": size,
    "isEmpty": lambda source: negation(exists(source, lambda _: TRUE)),
    "notEmpty": lambda source: exists(source, lambda _: TRUE),
    "count": count,
    "includes": includes,
    "excludes": lambda source, value: negation(includes(source, value)),
    "includesAll": _with_collection(lambda left, right: for_all(right, lambda item: includes(left, item))),
    "excludesAll": _with_collection(
        lambda left, right: negation(exists(right, lambda item: includes(left, item)))
    ),
    "excluding": lambda source, value: select(source, lambda item: negation(same(item, value))),
    "including": lambda source, item: _union(source, _single(source, item)),
    "append": lambda source, item: _union(source, _single(source, item)),
    "union": _with_collection(_union),
    "intersection": _with_collection(_intersection),
    "-": _with_collection(lambda left, right: select(left, lambda item: negation(includes(right, item)))),
    "min": lambda source: extreme(source, "min"),
    "max": lambda source: extreme(source, "max"),
    "prepend": lambda source, item: _union(_single(source, item), source),
    "joinWith": _join_with,
    "first": first,
    "last": last,
    "at": at,
    "indexOf": index_of,
    "subSequence": subsequence,
    "subOrderedSet": subsequence,
    "asSet": lambda source: convert(source, Kind.SET),
    "asBag": lambda source: convert(source, Kind.BAG),
    "asSequence": lambda source: convert(source, Kind.SEQUENCE),
    "asOrderedSet": lambda source: convert(source, Kind.ORDERED_SET),
}
