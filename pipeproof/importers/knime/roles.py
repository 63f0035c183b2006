"""What a node that has no translator is for, as far as its factory's name tells."""

from __future__ import annotations

import re
from enum import Enum

from pipeproof.importers.knime.graph import Node


class Role(Enum):
    WRITER = r"Writer|\.writer?\."
    READER = r"Reader|\.io\.|TableCreator"
    PREDICTOR = r"org\.knime\.base\.node\.mine\..*Predict"
    ELSEWHERE = r"\.(bigdata|database|dl|chem|textprocessing|python3\.nodes\.extension)\."
    VIEW = r"\.(viz|views|js|widget|quickform|image|decisiontree)\.(?!extended|statistics)"
    LEARNER = r"Learner|RProp"
    ANALYSIS = r"\.(mine|scorer|correlation|dataexplorer)\.|Statistics"
    CONTROL = r"\.(meta|flowvariable|flowcontrol|switches|optimization|filehandling\.utility)\.|Variable"
    DATA = ""
    """It changes data, and so counts towards the share that is translated."""


# These leave no table of their own as a rule, so they become steps only where a step reads from them.
WITHOUT_TABLE = (Role.WRITER, Role.VIEW, Role.LEARNER, Role.ELSEWHERE)
_APPENDING = re.compile(
    r"org\.knime\.base\.node\.mine\.(decisiontree2|regression|treeensemble2?|neural|bayes|svm)\..*Predict"
)


def role_of(node: Node) -> Role:
    if re.search(Role.ELSEWHERE.value, node.factory):
        return Role.ELSEWHERE
    if re.search(Role.LEARNER.value, node.factory):
        return Role.LEARNER
    if re.search(r"\.(scorer|Scorer)", node.factory):
        return Role.ANALYSIS
    return next(role for role in Role if re.search(role.value, node.factory))


def extended_port(node: Node) -> int | None:
    """The input that the node is known to pass on unchanged, with further columns."""
    if ".CellSplitter2" in node.factory:
        return (
            None
            if node.model.get("removeInputColumn") == "true" or "removeInputColumn" in node.overridden
            else 1
        )
    return 2 if _APPENDING.match(node.factory) and "Statistics" not in node.factory else None
