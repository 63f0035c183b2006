"""The function that stands for each operation of OCL. Every target's runtime has them under these names."""

from __future__ import annotations


def _in(module: str, pairs: str) -> dict[str, str]:
    """`operation:function`, or one word where they are called alike."""
    split = (pair.rpartition(":") for pair in pairs.split())
    return {operation or function: f"{module}.{function}" for operation, _, function in split}


# Undefined if any operand is.
STRICT = {
    **_in("logic", "not:negation xor:unequal"),
    **_in(
        "numbers",
        """+:add -:subtract *:multiply /:divide div:quotient mod:remainder neg:negate abs:absolute
        <:less <=:atMost >:more >=:atLeast min/2:lesser max/2:greater min/1:least max/1:greatest
        floor ceil:ceiling round:nearest sign sqrt:root pow:power exp ln log10 Real.toReal:real""",
    ),
    **_in(
        "texts",
        """String.+:concat concat String.size:length String.at:character substring String.indexOf:indexOf
        lastIndexOf characters toUpper:upper toLower:lower equalsIgnoreCase:sameLetters trim startsWith
        endsWith contains replace matches replaceAll replaceFirst split joinWith:join
        String.toInteger:toInteger String.toReal:toReal toBoolean toString:spell""",
    ),
    **_in(
        "dates",
        """year month day dayOfWeek dayOfYear hour minute second toDate toDateTime toTime plusDays daysUntil
        secondsUntil inZone formatTime""",
    ),
    **_in(
        "lists",
        """size isEmpty notEmpty includesAll excludesAll union:concat includingAll:concat intersection
        Collection.-:withoutAll excludingAll:withoutAll symmetricDifference product at first last reverse
        subSequence:part subOrderedSet:part""",
    ),
}
# The last operand is an element, and may be undefined.
WITH_ELEMENT = _in(
    "lists",
    """includes excludes count indexOf including:append append prepend OrderedSet.prepend:prependNew
    insertAt excluding:without""",
)
# These take undefined operands.
TOTAL = {**_in("logic", "=:equal <>:unequal"), **_in("lists", "oclAsSet:ofOne")}
# The right operand is evaluated only if it is needed.
LAZY = _in("logic", "and:both or:either implies")
ITERATORS = _in(
    "lists",
    "forAll exists one any:find select reject collect collectNested:collect isUnique sortedBy closure",
)
# Their results can have repeats, which a Set must lose.
MAY_REPEAT = {"union", "includingAll", "including", "append", "insertAt", "intersection", "product"}
