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


AWKWARD = """
@Doc(text="<script>alert(1)</script> & 'more': # text")
model Awkward
enum Answer { NO, on, Y }
@Record()
class Folder
attributes
  @Doc(text="</td><img src=x onerror=alert(1)>") @Tag(name="Confidential") answers : Set(Answer)
  at : Time
  a_name_that_is_far_too_long_for_any_box_in_a_diagram_to_show_in_full : DateTime
end
abstract class Entry attributes @Required() size : Integer end
class File < Entry attributes @Required() text : String end
class Link < Entry end
class Nothing end
composition Holds between Folder[1] Entry[0..5] role entries end
composition Nests between Folder[0..1] role parent Folder[*] role folders end
composition Has between Folder[1] Nothing[0..1] role nothing end
constraints
context File inv short: text <> '<b>' and size < 10
"""
