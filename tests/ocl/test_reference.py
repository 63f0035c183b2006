"""docs/ocl.md lists the library as it is declared. After a change, run this file to write the tables anew."""

from pathlib import Path

from pipeproof.ocl import library
from pipeproof.ocl.library.definitions import EVERYWHERE

PAGE = Path(__file__).resolve().parents[2] / "docs" / "ocl.md"


def usage(definition):
    name, (source, *rest) = definition.name, definition.parameters
    if name in ("not", "neg"):
        return f"{'-' if name == 'neg' else 'not '}{source}"
    return (
        f"{source} {name} {rest[0]}" if name in definition.dialects[0].precedence else definition.usage(name)
    )


def rows(module):
    for each in library.DEFINITIONS:
        if each.section == module.__name__:
            where = (
                "all" if each.dialects is EVERYWHERE else ", ".join(dialect.name for dialect in each.dialects)
            )
            aliases = "".join(f" Also `{alias}`." for alias in each.aliases)
            yield f"| `{usage(each)}` | `{each.result}` | {each.doc}{aliases} | {where} |"


def reference():
    lines = ["### Iterators", "", "| Iterator | Result |", "|---|---|"]
    lines += [f"| `{name}` | {each.doc} |" for name, each in library.ITERATORS.items()]
    for title, module in library.SECTIONS.items():
        lines += ["", f"### {title}", "", "| Operation | Type | Meaning | Dialects |", "|---|---|---|---|"]
        lines += rows(module)
    return "\n".join(lines) + "\n"


def updated_page():
    text = PAGE.read_text("utf-8")
    return text.partition("### Iterators\n")[0] + reference()


def test_the_page_lists_every_operation():
    assert PAGE.read_text("utf-8") == updated_page(), "run: python tests/ocl/test_reference.py"


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
