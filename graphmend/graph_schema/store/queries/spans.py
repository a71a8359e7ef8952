"""The Cypher for the time between two dates or times of day. It reads them as `columns/times.py` does."""

from graphmend.graph_schema.columns.times import CLOCK_DIGITS, CLOCK_TEXT, DAY, MICROSECONDS_IN, SECOND
from graphmend.graph_schema.model.schema import ValueType
from graphmend.graph_schema.rules.rule import Span
from graphmend.graph_schema.store.dialect import Dialect

Typed = tuple[str, ValueType]
"""An expression, and the type of its values."""


def span_cypher(dialect: Dialect, span: Span, start: Typed, end: Typed) -> str:
    apart, size = f"({_seconds(dialect, *end)} - {_seconds(dialect, *start)})", MICROSECONDS_IN[span.unit] / SECOND
    if not start[1].is_time:
        least, day = f"({round(span.least * size, 6)})", DAY / SECOND
        apart = f"((({apart} - {least}) % {day} + {day}) % {day} + {least})"
    return f"({apart} / {size})"


def _seconds(dialect: Dialect, value: str, value_type: ValueType) -> str:
    if value_type.is_time:
        return dialect.epoch_seconds.format(value)
    if value_type.is_number:
        return _of_digits(dialect.real.format(value))

    def number(text: str, pattern: str) -> str:
        """LadybugDB casts no text with a leading zero, so a 1 goes in front and is taken off again."""
        padded = f"CASE WHEN {text} =~ {dialect.literal(pattern)} THEN '1' + {text} END"
        return f"({dialect.real.format(padded)} - 10.0 ^ size({text}))"

    hours, minutes, seconds = (number(f"left({dialect.split.format(value, n)}, 2)", "[0-9]+") for n in (1, 2, 3))
    is_am, is_pm = (f"lower({value}) CONTAINS '{half}'" for half in "ap")
    hours = f"(CASE WHEN {is_am} THEN {hours} % 12 WHEN {is_pm} THEN {hours} % 12 + 12 ELSE {hours} END)"
    of_text = _of_parts(hours, minutes, f"coalesce({seconds}, 0.0)")
    of_digits = _of_digits(number(value, CLOCK_DIGITS))
    return f"(CASE WHEN {value} =~ {dialect.literal(CLOCK_TEXT)} THEN {of_text} ELSE {of_digits} END)"


def _of_digits(number: str) -> str:
    seconds = _of_parts(f"floor({number} / 100)", f"({number} % 100)", "0")
    return f"(CASE WHEN {number} >= 0 AND {number} % 1 = 0 THEN {seconds} END)"


def _of_parts(hours: str, minutes: str, seconds: str) -> str:
    is_time = f"{hours} <= 24 AND {minutes} < 60 AND {seconds} < 60"
    return f"(CASE WHEN {is_time} THEN {hours} * 3600 + {minutes} * 60 + {seconds} END)"
