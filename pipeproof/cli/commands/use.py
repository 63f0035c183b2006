"""`pipeproof use`."""

from __future__ import annotations

import re
from pathlib import Path

import click

# USE's flags that change nothing here.
_IGNORED = re.compile(
    r"-(nogui|noplugins|nr|v|vt|t|debug|H=.*|(oclAnyCollectionsChecks|extendedTypeSystemChecks):[WI])"
)
_UNSUPPORTED = re.compile(r"-(gui|jfx|it|implicitTypes|disableCollectShorthand|d=.*|\w+Checks:E)")


class _Refusal(click.UsageError):
    exit_code = 1  # as in USE


@click.command("use", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[-c] [-q|-qv] [MODEL.use [SCRIPT]]")
@click.pass_context
def command(context: click.Context, arguments: tuple[str, ...]) -> None:
    """Run a USE model and a SOIL script, with USE's flags, result lines and exit codes.

    After the script, or without one, commands are read from standard input. Try `help` there.

    \b
      -c       Only compile the model. Exits with 1 if it has an error.
      -q, -qv  Run the script silently, then `check`. Exits with 1 if that fails.
      -nogui   Accepted and ignored: there is no GUI, nor plugins or the ASSL generator.
      -V       Show the version.
    """
    flags = [each for each in arguments if each.startswith("-") and not _IGNORED.fullmatch(each)]
    paths = [Path(each) for each in arguments if not each.startswith("-")]
    if "-h" in flags:
        return click.echo(context.get_help())
    for flag in flags:
        if _UNSUPPORTED.fullmatch(flag):
            raise _Refusal(f"USE's flag {flag} is not supported.", context)
        if flag not in ("-c", "-q", "-qv", "-V"):
            raise _Refusal(f"There is no flag {flag}.", context)
    is_quiet, compile_only = "-q" in flags or "-qv" in flags, "-c" in flags
    if len(paths) > 2:
        raise _Refusal("Give one model and one script. A script can run others with `open`.", context)
    if len(paths) < (2 if is_quiet else 1 if compile_only else 0):
        raise _Refusal("-q needs a model and a script." if is_quiet else "-c needs a model.", context)

    from pipeproof.usefiles.shell import info, launch

    if "-V" in flags:
        return click.echo(info.banner())
    model, script, *_ = *paths, None, None
    context.exit(launch.launch(model, script, compile_only=compile_only, is_quiet=is_quiet))
