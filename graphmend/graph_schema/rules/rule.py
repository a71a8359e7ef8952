"""Graph differential dependencies: in each match of a pattern, some constraints imply others."""

import datetime as dt
from collections.abc import Iterator
from enum import StrEnum
from typing import Literal

from msgspec import Struct

Value = str | int | float | bool | dt.date | dt.datetime
EARTH_RADIUS_KM = 6371.0
SLACK = 1e-9
"""Binary arithmetic makes 0.3 - 0.1 differ from 0.2, which must not decide whether a constraint holds."""
BINDING_CONFIDENCE = 0.9
"""An exact rule reaches this confidence with 35 independent matches."""


class _Part(Struct, frozen=True, cache_hash=True):
    pass


class Node(_Part, frozen=True):
    var: str
    label: str


class Edge(_Part, frozen=True):
    source: str
    type: str
    target: str
    var: str | None = None


class Pattern(_Part, frozen=True):
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...] = ()


class Attribute(_Part, frozen=True):
    var: str
    name: str


class Entity(_Part, frozen=True):
    """The identity of a node."""

    var: str


class Relation(_Part, frozen=True):
    """The identity of the node that a relationship of this type leads to."""

    var: str
    type: str


class Constant(_Part, frozen=True):
    value: Value


class Part(_Part, frozen=True):
    """A part of a date, or the first `length` characters of a text."""

    name: Literal["year", "month", "day", "hour", "minute", "left"]
    of: "Operand"
    length: int = 0


class Arithmetic(_Part, frozen=True):
    operator: Literal["+", "-", "*", "/"]
    left: "Operand"
    right: "Operand"


class Span(_Part, frozen=True):
    """The time from one date to another, or from one time of day to another."""

    unit: Literal["seconds", "minutes", "hours", "days"]
    start: "Operand"
    end: "Operand"
    least: float = 0
    """Times of day repeat, so their span is the first that is at least this. Below 0, `end` may come early."""


class Point(_Part, frozen=True):
    latitude: "Operand"
    longitude: "Operand"


class Total(_Part, frozen=True):
    """A sum over all the matches that share the node on the constraint's left. Without `of`, their count."""

    of: "Operand | None"


Reference = Attribute | Entity | Relation
Operand = Reference | Constant | Part | Arithmetic | Span | Point | Total


class Constraint(_Part, frozen=True):
    """Two operands are equal or, given a distance, at most `threshold` apart."""

    left: Operand
    right: Operand
    distance: str | None = None
    threshold: float = 0.0


class Dependency(_Part, frozen=True):
    """A rule with one premise and one conclusion. The search and the imputer work on these."""

    pattern: Pattern
    given: tuple[Constraint, ...]
    then: Constraint

    @property
    def is_formula(self) -> bool:
        left, right = self.then.left, self.then.right
        return isinstance(left, Span) or (
            isinstance(right, Arithmetic | Span | Total | Part) and not isinstance(left, Part)
        )

    @property
    def is_about_closeness(self) -> bool:
        """It compares by a distance, other than to say that a formula's result is rounded."""
        return any(constraint.distance for constraint in self.given) or bool(self.then.distance and not self.is_formula)


class Rule(_Part, frozen=True):
    """Any one of the premises implies all the conclusions."""

    pattern: Pattern
    premises: tuple[tuple[Constraint, ...], ...]
    conclusions: tuple[Constraint, ...]

    @classmethod
    def of(cls, dependency: Dependency) -> "Rule":
        return cls(dependency.pattern, (dependency.given,), (dependency.then,))

    @property
    def dependencies(self) -> list[Dependency]:
        return [Dependency(self.pattern, given, then) for given in self.premises for then in self.conclusions]


class Strength(_Part, frozen=True):
    support: int
    """Matches in which the premise holds and the conclusion's values are known."""
    violations: int
    confidence: float
    """A lower bound on the share of such matches in which the conclusion holds."""
    usefulness: float = 0.0

    @property
    def is_binding(self) -> bool:
        """Exact, with real support: no filled value may break the rule."""
        return self.violations == 0 and self.confidence >= BINDING_CONFIDENCE


class Origin(StrEnum):
    MINED = "mined"
    USER = "user"


class RuleRecord(_Part, frozen=True):
    """A rule as the store keeps it."""

    rule: Rule
    strength: Strength
    origin: Origin = Origin.MINED
    enabled: bool = True

    def binds(self, dependency: Dependency) -> bool:
        """Whether no filled value may break this part of the rule. Closeness may have been measured on a sample."""
        return self.strength.is_binding and not dependency.is_about_closeness


def has_mined(records: list[RuleRecord]) -> bool:
    return any(record.origin is Origin.MINED and record.enabled for record in records)


def references(operand: Operand | None) -> Iterator[Reference]:
    """Everything in the graph that an operand reads."""
    match operand:
        case Attribute() | Entity() | Relation():
            yield operand
        case Part(of=inner) | Total(of=inner):
            yield from references(inner)
        case (
            Arithmetic(left=first, right=second)
            | Span(start=first, end=second)
            | Point(latitude=first, longitude=second)
        ):
            yield from references(first)
            yield from references(second)
