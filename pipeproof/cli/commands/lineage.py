from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import options
from pipeproof.cli.lineage_options import knowledge_option
from pipeproof.cli.poisoning import poisoning_option, report_poisoning, trusted_option
from pipeproof.errors import PipeproofError, Position

if TYPE_CHECKING:
    from pipeproof.lineage.reporting.report import Report
    from pipeproof.lineage.tags import Tags


@click.command("lineage")
@click.argument("target", metavar="SCRIPT|RUN", type=options.PATH)
@click.option("--tag", "tags", multiple=True, metavar="COLUMN=TAG", help="Tag a column, such as ssn=pii.")
@click.option("--model", type=options.PATH, metavar="MODEL", help="Take tags from the fields of this model.")
@click.option("--tag-rows", multiple=True, metavar="SOURCE:ROWS=TAG", help="Tag rows, such as a.csv:1-9=old.")
@click.option("--backward", multiple=True, metavar="[LINE:]ROWS", help="Where training rows come from.")
@click.option("--forward", multiple=True, metavar="[SOURCE:]ROWS", help="Which training rows these reach.")
@poisoning_option
@trusted_option
@knowledge_option
@click.option("--no-data", is_flag=True, help="Do not open a script's data files to learn their columns.")
@click.option("--strict", is_flag=True, help="Also fail on a finding that is only possible.")
@options.reporting("text", "json", "html", "prov", "openlineage")
def command(
    target: Path,
    tags: tuple[str, ...],
    model: Path | None,
    tag_rows: tuple[str, ...],
    backward: tuple[str, ...],
    forward: tuple[str, ...],
    poisoning: str | None,
    trusted: tuple[str, ...],
    knowledge: tuple[Path, ...],
    no_data: bool,
    strict: bool,
    format: str,
    output: Path | None,
) -> None:
    """Show which columns and rows reach each model, and find leaks.

    A SCRIPT or notebook is read, and nothing of it is run. A RUN is what `trace` wrote: it is exact, and also
    knows rows. Exits 1 on a certain finding.
    """
    from pipeproof.lineage.knowledge import load_knowledge
    from pipeproof.lineage.reporting import report as reports
    from pipeproof.lineage.reporting import text

    if poisoning is not None or trusted:
        raise SystemExit(report_poisoning(target, poisoning, trusted, format, output))
    known, tagged = load_knowledge(knowledge), _tags(tags, model)
    if target.is_dir():
        from pipeproof.lineage import row_queries
        from pipeproof.lineage.trace import read_trace

        trace = read_trace(target)
        report = reports.report_on_trace(trace, known, tagged)
        for assignment in tag_rows:
            reports.tag_rows(report, trace, assignment)
        report.answers += [answer for query in backward for answer in row_queries.backward(trace, query)]
        report.answers += [answer for query in forward for answer in row_queries.forward(trace, query)]
    elif tag_rows or backward or forward:
        hint = f"First run: pipeproof trace {target} -o RUN"
        raise PipeproofError("rows are known only in a traced run", Position(str(target)), hint)
    else:
        report = reports.report_on_script(target, known, tagged, opens_data=not no_data)
    for note in report.notes:
        options.note(note)
    options.emit(_rendered(report, format, is_painted=not output), output)
    if output:
        click.echo(text.summary(report), err=True)
    raise SystemExit(int(bool(report.findings)) if strict else report.exit_code)


def _tags(assignments: Iterable[str], model: Path | None) -> Tags:
    from pipeproof.lineage.tags import Tags

    tags = Tags()
    for assignment in assignments:
        column, _, tag = assignment.rpartition("=")
        if not (column and tag.strip()):
            raise PipeproofError("--tag takes COLUMN=TAG", hint="Write it like --tag ssn=pii.")
        for each in tag.split(","):
            tags.add(column, each.strip())
    if model:
        from pipeproof.importers import load_model

        tags.add_model(load_model(model))
    return tags


def _rendered(report: Report, format: str, is_painted: bool) -> str:
    from pipeproof.lineage.reporting import exports, text

    if format == "html":
        from pipeproof.lineage.reporting.page import render_html

        return render_html(report)
    if format == "text":
        return text.render_text(report, options.paint) if is_painted else text.render_text(report)
    if format == "json":
        return report.to_json()
    return exports.to_prov(report) if format == "prov" else exports.to_openlineage(report)
