"""Spark's errors, as pipeproof's."""

from __future__ import annotations

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark import errors
from pyspark.logger import PySparkLogger

from pipeproof.errors import PipeproofError

_OF_VALUES = (errors.ArithmeticException, errors.NumberFormatException)
_OF_QUERIES = (errors.AnalysisException, errors.DateTimeException, errors.SparkRuntimeException)
_LOGGERS = ("SQLQueryContextLogger", "DataFrameQueryContextLogger")


class Refusal(PipeproofError):
    """Spark cannot take a query. Any other error is one of the cluster or of a file, and ends the work."""


class Overflow(Refusal):
    """A value outgrew its type."""


class TaskFailure(PipeproofError):
    """An error in an executor's Python."""


@contextmanager
def translated() -> Iterator[None]:
    loggers = [PySparkLogger.getLogger(name) for name in _LOGGERS]
    for logger in loggers:
        logger.addFilter(_silence)  # they would print each refused query
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "PySpark does not yet fully support pandas"
            )  # only Arrow is used
            yield
    except (errors.PySparkException, Py4JError) as error:
        raise _translation(error) from None
    finally:
        for logger in loggers:
            logger.removeFilter(_silence)


def _silence(record: logging.LogRecord) -> bool:
    return False


def _translation(error: Exception) -> PipeproofError:
    reason = reason_in(error)
    if isinstance(error, _OF_VALUES):
        return Overflow(reason)
    if isinstance(error, _OF_QUERIES):
        return Refusal(reason)
    if not isinstance(error, errors.PythonException):
        return PipeproofError(f"Spark failed: {reason}")
    if re.match("ModuleNotFoundError|ImportError|.*PYTHON_VERSION_MISMATCH", reason):
        hint = "Install pipeproof[spark] on the workers, and name that Python in PYSPARK_PYTHON."
        return PipeproofError(f"an executor cannot run pipeproof: {reason}", hint=hint)
    return TaskFailure(f"an executor failed: {reason}")


def reason_in(error: Exception) -> str:
    """The line that matters, of a message that may hold a traceback or a stack of Java's."""
    text = str(error.java_exception.toString()) if isinstance(error, Py4JJavaError) else str(error)
    raised = re.findall(r"^[\w.]*?(\w+(?:Error|Exception): .*)", text, re.MULTILINE)
    line = (
        raised[-1]
        if raised and isinstance(error, errors.PythonException)
        else text.strip().partition("\n")[0]
    )
    return re.sub(r"^(?:org|java)\.[\w.]+: | SQLSTATE: .*", "", line)[:400]
