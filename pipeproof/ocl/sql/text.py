"""Text in SQL. It stands apart so that reading a table need not import the compiler."""


def text_literal(value: str) -> str:
    """A SQL expression for exactly this text. A lone surrogate, which UTF-8 lacks, becomes `?`."""
    literal = "'" + value.encode(errors="replace").decode().replace("'", "''") + "'"
    return "(" + literal.replace("\0", "' || chr(0) || '") + ")" if "\0" in literal else literal
