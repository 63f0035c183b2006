"""The Spark session in which pipeproof works: one of its own, on the caller's cluster or on a new one."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from pipeproof.errors import PipeproofError
from pipeproof.spark.failures import reason_in

_LOOPBACK = re.compile(r"local.*|spark://(localhost|127\.0\.0\.1):\d+")
_RULES = "org.apache.spark.sql.catalyst.optimizer"

# What the compiled SQL means must not depend on a cluster's defaults.
_MEANING = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "true",
    "spark.sql.variable.substitute": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.groupByAliases": "true",
    "spark.sql.crossJoin.enabled": "true",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    # Both inline the layers of a compiled contract, whose size then doubles with each one.
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.optimizer.excludedRules": f"{_RULES}.PushDownPredicates",
}


@contextmanager
def private_session(master: str | None, session: SparkSession | None) -> Iterator[SparkSession]:
    """It shares the executors, and has its own settings and views. A cluster that it joined, it leaves."""
    with ExitStack() as stack:
        session = session or SparkSession.getActiveSession() or SparkSession._instantiatedSession
        is_callers = session is not None
        if session is None:
            session = _start(master)
            stack.callback(session.stop)
        _check(session, master)
        context = session.sparkContext
        is_local = str(context.master).startswith("local")
        if "PYSPARK_PYTHON" not in os.environ and (is_local or not is_callers):
            stack.callback(setattr, context, "pythonExec", context.pythonExec)
            context.pythonExec = sys.executable  # Spark's default, python3, may be one without pipeproof
        own = session.newSession()
        for key, value in session.conf.getAll.items():
            if key.startswith(("fs.", "spark.sql.shuffle.", "spark.sql.adaptive.", "spark.sql.files.")):
                own.conf.set(key, value)
        for key, value in _MEANING.items():
            own.conf.set(key, value)
        yield own


def _check(session: SparkSession, master: str | None) -> None:
    if not isinstance(session, SparkSession) or ".connect." in type(session).__module__:
        hint = "Spark Connect is not supported. Run pipeproof where the driver runs, as with spark-submit."
        raise PipeproofError("this is not a classic Spark session", hint=hint)
    if session.sparkContext._jsc is None:
        raise PipeproofError("the Spark session has been stopped")
    if master not in (None, running := session.sparkContext.master):
        hint = "Leave out the master, or stop that session first."
        raise PipeproofError(
            f"a Spark session on {running} is running, so {master} cannot be used", hint=hint
        )


def _start(master: str | None) -> SparkSession:
    settings = {"spark.app.name": "pipeproof", "spark.ui.showConsoleProgress": "false"}
    variables = {}
    if "PYSPARK_GATEWAY_PORT" not in os.environ:  # or else spark-submit has chosen all this
        if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
            hint = "Install it, or set JAVA_HOME."
            raise PipeproofError("Spark needs Java 17 or later, and there is none", hint=hint)
        master = master or "local[*]"
        settings["spark.ui.enabled"] = "false"
        quiet = Path(__file__).with_name("quiet.properties").as_uri()
        variables["SPARK_SUBMIT_OPTS"] = f"-Dlog4j2.configurationFile={quiet}"
    if master is not None:
        settings["spark.master"] = master
    if _LOOPBACK.fullmatch(master or ""):
        settings |= dict.fromkeys(["spark.driver.host", "spark.driver.bindAddress"], "127.0.0.1")
        variables["SPARK_LOCAL_IP"] = "127.0.0.1"
    try:
        with _defaults(variables):
            return SparkSession.builder.config(map=dict(settings)).getOrCreate()
    except (PySparkException, Py4JError, OSError) as error:
        hint = "Check the master's URL, and that Java is 17 or later."
        raise PipeproofError(f"cannot start Spark: {reason_in(error)}", hint=hint) from None


@contextmanager
def _defaults(variables: dict[str, str]) -> Iterator[None]:
    """Those that the environment lacks, for the Java process that is started meanwhile."""
    added = {name: value for name, value in variables.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
