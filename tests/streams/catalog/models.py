"""One small model, and ways to change it."""

import tempfile
from functools import cache
from pathlib import Path

from pipeproof.streams.records import load_record_model

STRUCTURE = """
@Doc(text="Orders from the web shop")
model Orders
enum Kind { SALE, REFUND, GIFT }
@Record()
class Order
attributes
  @Required() id : String
  @Required() kind : Kind
  @Doc(text="A fraction of the total") discount : Real
  total : Real
  count : Integer
  code : String
  paid : Boolean
  placed : Date
  due : Date
  seen : DateTime
  labels : Sequence(String)
end
class Customer
attributes
  @Required() @Tag(name="pii") name : String
  age : Integer
end
class Line
attributes
  @Required() quantity : Integer
  @Required() price : Real
end
composition Buys between Order[1] Customer[0..1] role customer end
composition Lines between Order[1] role owner Line[1..*] role lines ordered end
constraints
"""
RULES = """
context Order
  inv fraction: discount >= 0 and discount <= 1
  inv counted: count > 0
context Line
  inv positive: quantity > 0
"""
ORDERS = STRUCTURE + RULES


def edited(*changes, text=ORDERS):
    """Takes pairs of a text and its replacement."""
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


@cache
def model_of(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.use").write_text(text, encoding="utf-8")
        return load_record_model(Path(folder, "model.use"))
