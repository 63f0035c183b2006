"""The library of transformations, their contracts, and the flow of schemas through a model.

The names here, with `parameters`, are what a transformation of your own is written with.
"""

from pipeproof.tables.schema import DataType
from pipeproof.transforms.definition import Definition, Effect, Order, Parameter, Rows, Use, Write
from pipeproof.transforms.schema import Field, Schema

__all__ = [
    "DataType",
    "Definition",
    "Effect",
    "Field",
    "Order",
    "Parameter",
    "Rows",
    "Schema",
    "Use",
    "Write",
]
