"""The quality repository. Whatever is written twice counts once, so its writer may crash and start again."""

from __future__ import annotations

import time
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from pipeproof.errors import PipeproofError
from pipeproof.streams.catalog import schema
from pipeproof.streams.catalog.channels import contract_of
from pipeproof.streams.catalog.control import MOST_RECORDS, check_count
from pipeproof.streams.catalog.entries import ExceptionRecord, Quality, RuleQuality, Violation
from pipeproof.streams.catalog.store import Reading, Row, Store, hashed, route, timestamp

_LONGEST_KEY = 200
_YEAR_10000 = 253_402_300_800


class QualityRepository(Store):
    @route("POST", "/channels/{channel}/exceptions")
    def store_exceptions(self, channel: str, exceptions: list[ExceptionRecord]) -> int:
        """Store exceptions, all or none. Returns how many were new."""
        rows = [_row(channel, each) for each in exceptions]
        broken = {(_key(one.rule), _key(each.message_id)) for each in exceptions for one in each.violations}
        with self._acting("tally") as work:
            work.require_role(channel, "processor")
            if not rows:
                return 0
            # Two processors take turns, or each could wait for a row that the other has just inserted.
            work.execute(schema.channels.select().filter_by(name=channel).with_for_update(key_share=True))
            insert = self._database.insert(schema.exceptions).on_conflict_do_nothing()
            new = work.execute(insert.returning(schema.exceptions.c.place), rows).all()
            if broken:
                failures = [{"channel": channel, "rule": rule, "message_id": id} for rule, id in broken]
                work.execute(self._database.insert(schema.failures).on_conflict_do_nothing(), failures)
            return len(new)

    @route("POST", "/channels/{channel}/counts")
    def record_count(self, channel: str, source: str, records: int) -> None:
        """Note how many records a stream or a partition has carried in all. The greatest count is kept."""
        check_count(records)
        table = schema.counts
        insert = self._database.insert(table).values(channel=channel, source=_key(source), records=records)
        with self._acting("tally") as work:
            work.require_role(channel, "processor")
            work.execute(
                insert.on_conflict_do_update(
                    index_elements=list(table.primary_key),
                    set_={"records": records},
                    where=table.c.records < records,
                )
            )

    @route("GET", "/channels/{channel}/exceptions", is_private=True)
    def exceptions(
        self, channel: str, rule: str | None = None, limit: int = 100, offset: int = 0
    ) -> list[ExceptionRecord]:
        """List exceptions, oldest first. They hold whole records, so a consumer sees only those it raised."""
        if not (0 <= limit <= MOST_RECORDS and 0 <= offset <= MOST_RECORDS):
            raise PipeproofError("the limit and the offset count rows, from 0 upwards")
        table, failures = schema.exceptions, schema.failures
        query = table.select().filter_by(channel=channel).order_by(table.c.place).limit(limit).offset(offset)
        if rule is not None:
            of_rule = sa.select(failures.c.message_id).filter_by(channel=channel, rule=_key(rule))
            query = query.where(table.c.message_id.in_(of_rule))
        with self._acting("read") as work:
            is_owner = work.owns(work.channel(channel))
            if not (is_owner or any(work.has_role(channel, role) for role in ("provider", "processor"))):
                work.require_role(channel, "consumer")
                query = query.filter_by(application=work.caller, side="consumer")
            return list(map(_entry, work.execute(query)))

    @route("GET", "/channels/{channel}/quality")
    def quality(self, channel: str) -> Quality:
        """Score a channel, and each of its rules."""
        with self._reading() as work:
            rules = dict.fromkeys(map(_key, contract_of(work, work.channel(channel)).rule_ids), 0)
            table = schema.failures
            by_rule = (
                sa.select(table.c.rule, sa.func.count()).filter_by(channel=channel).group_by(table.c.rule)
            )
            rules |= {row.rule: row[1] for row in sorted(work.execute(by_rule))}
            failed = _records_failed(work, channel=channel)
            held_back = _records_failed(work, channel=channel, side="provider")
            carried = sum(row.records for row in work.rows(schema.counts, channel=channel))
        # An exception can be stored before the count that includes its record.
        records = max(carried + held_back, failed)

        def score(count: int) -> float | None:
            return (records - count) / records if records else None

        worst_first = sorted(rules.items(), key=lambda pair: -pair[1])
        scores = tuple(RuleQuality(rule, count, score(count)) for rule, count in worst_first)
        return Quality(channel, records, failed, score(failed), scores)


def percent(score: float | None) -> str:
    """Only a perfect score shows as 100%."""
    return "-" if score is None else f"{min(score, 0.9999) if score < 1 else 1:.2%}"


def _records_failed(work: Reading, **equal: str) -> int:
    table = schema.exceptions
    return int(work.scalar(sa.select(sa.func.count(table.c.message_id.distinct())).filter_by(**equal)) or 0)


def _key(text: str) -> str:
    """Anyone with a role can send an exception, and PostgreSQL cannot index a long text."""
    return text if len(text) <= _LONGEST_KEY else f"{text[: _LONGEST_KEY - 65]}~{hashed(text)}"


def _row(channel: str, record: ExceptionRecord) -> dict[str, Any]:
    seconds = record.time if record.time is not None and 0 <= record.time < _YEAR_10000 else time.time()
    return {
        "channel": channel,
        "message_id": _key(record.message_id),
        "side": record.side,
        "application": _key(record.application),
        "version": record.version if 0 <= (record.version or 0) <= MOST_RECORDS else None,
        "violations": [
            [schema.storable(each.rule), schema.storable(each.message)] for each in record.violations
        ],
        "payload": record.payload,
        "time": timestamp(datetime.fromtimestamp(seconds, UTC)),
    }


def _entry(row: Row) -> ExceptionRecord:
    violations = tuple(Violation(*each) for each in row.violations)
    seconds = datetime.fromisoformat(row.time).timestamp()
    return ExceptionRecord(
        row.message_id, row.side, row.application, violations, row.payload, row.version, seconds
    )
