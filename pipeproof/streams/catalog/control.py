"""The control plane: what a client asks before it uses a channel, and reports while it does."""

from __future__ import annotations

from pipeproof.errors import PipeproofError
from pipeproof.streams.catalog import schema
from pipeproof.streams.catalog.channels import document_of, read_channel
from pipeproof.streams.catalog.entries import Access, Role
from pipeproof.streams.catalog.store import Acting, Store, route, timestamp

MOST_RECORDS = 2**53


class Control(Store):
    @route("POST", "/channels/{channel}/access")
    def access(self, channel: str, role: Role) -> Access:
        """Check that the caller has a role, and tell it the transport, the contract and its view."""
        with self._acting("tally") as work:
            self._use(work, channel, role, 0)
            entry = read_channel(work, channel)
            [member] = [each for each in entry.having(role) if each.application == work.caller]
            return Access(
                work.caller, role, entry, member.view, document_of(work, entry.model, entry.version)
            )

    @route("GET", "/caller/channels", is_private=True)
    def channels_of(self, role: Role) -> list[str]:
        """List the channels on which the caller has a role."""
        with self._acting("read") as work:
            return sorted(row.channel for row in work.rows(schema.grants, application=work.caller, role=role))

    @route("POST", "/channels/{channel}/usage")
    def record_usage(self, channel: str, role: Role, records: int = 0) -> None:
        """Note that the caller uses a channel, and has handled so many more records. No score uses this."""
        check_count(records)
        with self._acting("tally") as work:
            self._use(work, channel, role, records)

    def _use(self, work: Acting, channel: str, role: str, records: int) -> None:
        work.require_role(channel, role)
        table, now = schema.usage, timestamp()
        insert = self._database.insert(table).values(
            channel=channel, application=work.caller, role=role, last_used=now, records=records
        )
        changes = {"last_used": now, "records": table.c.records + records}
        work.execute(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes))


def check_count(records: int) -> None:
    if not 0 <= records <= MOST_RECORDS:
        raise PipeproofError(f"{records} cannot be a number of records")
