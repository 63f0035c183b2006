"""The controller: routes each change to its object, keeps the deadlines, and stores what comes of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipeproof.monitor.cells import Misfits, RowReader, Values
from pipeproof.monitor.changes import Batch, Change, Malformed, Snapshot
from pipeproof.monitor.judge import Judge
from pipeproof.monitor.process import Process, Rule
from pipeproof.monitor.replicas import Replicas
from pipeproof.monitor.store import Store, encode
from pipeproof.monitor.violations import MALFORMED, Entry, Tracked, Violation, place_keys

_MOST_CACHED = 50_000
_MOST_UNSAVED = 5_000


class Controller:
    """Open objects are cached. Closed ones are only on disk, where a change to one still finds it."""

    def __init__(self, process: Process, store: Store, *, adopts: bool = False) -> None:
        """With `adopts`, a first row that is no new object is taken for one that existed before."""
        store.claim(process.name)
        self._process, self._store, self._adopts = process, store, adopts
        self._judge, self._reader = Judge(process, self._found), RowReader(process.schema)
        self._replicas = Replicas(process, store)
        self._periodic = [rule for rule in process.invariants if rule.every]
        self._cache: dict[str, Tracked | None] = {}
        self._unsaved: set[str] = set()
        self._entries: list[tuple[int | None, Entry]] = []
        self._place: int | str | None = None
        self._swept: dict[str, int] = store.fact("swept", {})
        self._next_sweep: float = 0
        self.bookmark = store.fact("bookmark")
        self.time: int | None = store.fact("time")
        """Of the latest change."""
        self.changes = 0
        """How many this controller has judged."""
        self.strangers = 0
        """How many objects were first seen in mid-life."""
        self._earlier_changes: int = store.fact("changes", 0)
        self._refit()

    def handle(self, batch: Batch) -> None:
        """Judges the changes, and commits their outcome with their bookmark."""
        self._read_switches()
        for item in batch.items:
            self._place = item.place
            if isinstance(item, Malformed):
                self._malformed(item.cause)
                continue
            if item.time >= self._next_sweep and not batch.splits_transactions:
                self._sweep_what_is_due(item.time)
            if self.time is None or item.time > self.time:
                self.time = item.time
            if item.reference is not None:
                self._replicas.apply(item)
            elif item.operation == "truncate":
                self._truncate(item.time)
            else:
                self._apply(item)
        self._place = None
        if batch.clock is not None:
            self._expire(batch.clock)
            if batch.clock >= self._next_sweep and (batch.is_last or not batch.splits_transactions):
                self._sweep_what_is_due(batch.clock)
        self._commit(batch)

    def adopt(self, snapshot: Snapshot) -> int:
        """Takes over the tables as they are, and says how many objects they have. Known objects stay."""
        self._read_switches()
        self._replicas.clear()
        self.time, earlier = snapshot.time, self.changes

        def ids() -> Iterator[str]:
            for change in snapshot.rows:
                if change.reference is not None:
                    self._replicas.apply(change)
                elif id := self._apply(change):
                    yield id
                if len(self._unsaved) >= _MOST_UNSAVED or len(self._cache) > _MOST_CACHED:
                    self._save()
            self._save()

        self._store.keep_only(ids())
        self._cache.clear()
        adopted, self.changes = self.changes - earlier, earlier
        self._commit(Batch([], snapshot.bookmark))
        return adopted

    def finish(self, clock: int | None) -> None:
        """Ends a run that does not follow its source: every periodic rule sees how things stand."""
        time = self.time if clock is None else clock
        if time is not None:
            self._sweep([rule for rule in self._periodic if rule.switch not in self._judge.off], time)
            self._commit(Batch([], self.bookmark))

    def _apply(self, change: Change) -> str | None:
        """Gives the id of the object."""
        values, misfits = self._reader.read(change.row)
        id, judge, time = self._id(values), self._judge, change.time
        if id is None:
            self._lacks_id(values, misfits)
            return None
        self.changes += 1
        before = self._get(id)
        if change.former is not None:
            before = self._renamed(change, id, values) or before
        after: Tracked | None = None
        if change.operation == "delete":
            if before:
                judge.delete(before, time)
        elif change.operation == "snapshot":
            is_known = before and before.absorbs(values, misfits)
            after = before if is_known else judge.adopt(values, misfits, time)
        elif before is None and self._existed(change, values):
            after = judge.adopt(values, misfits, time)
        else:
            after = judge.change(before, values, misfits, time)
        self._put(id, after)
        return id

    def _existed(self, change: Change, values: Values) -> bool:
        if change.operation is not None:
            return change.operation == "update"
        is_stranger = self._judge.is_in_mid_life(values, change.time)
        self.strangers += is_stranger
        return is_stranger and self._adopts

    def _renamed(self, change: Change, id: str, values: Values) -> Tracked | None:
        """The object under its new id, if the change gave it one."""
        former = self._id(self._reader.read(change.former or {})[0])
        before = self._get(former) if former and former != id else None
        if former is None or before is None:
            return None
        self._put(former, None)
        after = replace(before, values=before.values | {name: values[name] for name in self._process.id})
        self._judge.unexpected("The id of the object was changed.", change.time, before, after)
        return after

    def _id(self, values: Values) -> str | None:
        cells = [values[name] for name in self._process.id]
        if len(cells) == 1 and cells[0].__class__ is int:
            return str(cells[0])
        return None if None in cells else encode(cells)

    def _get(self, id: str) -> Tracked | None:
        return self._cache[id] if id in self._cache else self._store.object(id)

    def _lacks_id(self, values: Values, misfits: Misfits) -> None:
        name = next(name for name in self._process.id if values[name] is None)
        type = self._process.schema[name].type
        self._malformed(f"its {name} is no {type}" if name in misfits else f"its row has no {name}")

    def _malformed(self, cause: str) -> None:
        entry = {"name": MALFORMED, "message": f"The event is passed over: {cause}."}
        self._entries.append((self.time, entry | place_keys(self._place)))

    def _found(self, violation: Violation) -> None:
        entry = violation.entry(self._process.schema, self._process.id)
        self._entries.append((violation.time, entry | place_keys(self._place)))

    def _all_objects(self) -> Iterator[tuple[str, Tracked]]:
        self._save()
        for page in self._store.objects():
            yield from page
            self._save()

    def _put(self, id: str, tracked: Tracked | None) -> None:
        self._cache[id] = tracked
        self._unsaved.add(id)

    def _truncate(self, time: int) -> None:
        for id, tracked in self._all_objects():
            self._judge.delete(tracked, time)
            self._put(id, None)

    def _expire(self, clock: int) -> None:
        """For the objects that stay silent. Any other is judged when its own next change comes."""
        self._save()
        while overdue := self._store.overdue(clock):
            for id in overdue:
                tracked = self._get(id)
                assert tracked
                self._judge.expire(tracked, clock, None)
                self._put(id, tracked)
            self._save()

    def _sweep_what_is_due(self, time: int) -> None:
        rules = [rule for rule in self._periodic if rule.switch not in self._judge.off]
        self._sweep([rule for rule in rules if self._due(rule) <= time], time)
        self._next_sweep = min(map(self._due, rules), default=float("inf"))

    def _due(self, rule: Rule) -> float:
        return self._swept.get(rule.name, float("-inf")) + (rule.every or 0)

    def _sweep(self, rules: Sequence[Rule], time: int) -> None:
        if not rules:
            return
        now = max(time, self.time or time)  # no row may seem to come from the future
        place, self._place = self._place, None
        table = self._process.lookups[self._process.table]
        if any(self._process.table in rule.expression.tables for rule in rules):
            for id, tracked in self._all_objects():
                table.put(id, tracked.values)
        for id, tracked in self._all_objects():
            broken = tracked.broken
            self._judge.sweep(tracked, rules, now)
            if tracked.broken != broken:
                self._put(id, tracked)
        table.clear()
        self._place = place
        self._swept |= {rule.name: time for rule in rules}
        self._store.set_facts(swept=self._swept)

    def _read_switches(self) -> None:
        switches = self._process.switches() | self._store.switches()
        self._judge.off = {rule for rule, is_on in switches.items() if not is_on}
        self._next_sweep = float("-inf")

    def _refit(self) -> None:
        """Brings the stored objects in line with a model that has been edited."""
        process = self._process
        fields = {field.name: [field.type, field.timezone, *field.missing] for field in process.schema}
        ways = [[each.name, [*each.sources], each.target, each.within] for each in process.transitions]
        outline = {"id": [*process.id], "fields": fields, "transitions": ways}
        outline["invariants"] = [rule.name for rule in process.invariants]
        stored = self._store.fact("outline")
        if stored == outline:
            return
        if stored and [stored["fields"].get(name) for name in stored["id"]] != [
            fields[n] for n in process.id
        ]:
            raise self._store.error("the state was kept under another id", "Give --state another file.")
        unknown = {name: None for name in fields if stored and stored["fields"].get(name) != fields[name]}
        for id, tracked in self._all_objects():
            tracked.values = {name: tracked.values.get(name) for name in fields} | unknown
            tracked.misfits |= unknown
            self._judge.refit(tracked, self.time or 0)
            self._put(id, tracked)
        self._store.set_facts(process=process.name, outline=outline)
        self._store.commit()

    def _save(self) -> None:
        cache, judge = self._cache, self._judge
        if self._unsaved:
            kept = [(id, tracked) for id in sorted(self._unsaved) if (tracked := cache[id])]
            self._store.put_objects((id, each, judge.due(each) if each.timers else None) for id, each in kept)
            self._store.drop_objects(id for id in self._unsaved if cache[id] is None)
            for id in self._unsaved:
                if (tracked := cache[id]) is None or judge.is_closed(tracked):
                    del cache[id]
            self._unsaved.clear()
        if len(cache) > _MOST_CACHED:
            cache.clear()
        if self._entries:
            self._store.add_entries(self._entries)
            self._entries.clear()

    def _commit(self, batch: Batch) -> None:
        self._save()
        if batch.items or batch.bookmark != self.bookmark:
            self.bookmark = batch.bookmark
            changes = self._earlier_changes + self.changes
            self._store.set_facts(bookmark=self.bookmark, time=self.time, changes=changes)
        self._store.commit()
