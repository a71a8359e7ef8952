"""A dependency's support and violations in the whole graph, with the sums that `matching/agreement.py` has.

No query makes pairs of rows. A group of s rows that agree on the premise has s(s - 1) matches, and if n of them have
one value, n(n - 1) of those agree.
"""

from functools import reduce

import polars as pl

from graphmend.graph_schema.model.schema import Path, Schema
from graphmend.graph_schema.rules.counts import Counts
from graphmend.graph_schema.rules.places import Place, Placed
from graphmend.graph_schema.rules.rule import Constraint, Dependency, Operand, Total, references
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.queries.evidence import Evidence
from graphmend.graph_schema.store.queries.expressions import TOTAL, Expressions, NoCypherError
from graphmend.graph_schema.store.queries.groups import Grouping, ranges, read, run
from graphmend.graph_schema.store.queries.guest_tables import tables_in
from graphmend.graph_schema.store.queries.scan import Scan
from graphmend.graph_schema.store.queries.tables import Tables

Operands = tuple[Operand, Operand]
"""The first side's and the second's."""


def count_dependency(store: Store, schema: Schema, evidence: Evidence, dependency: Dependency) -> Counts:
    """Raise `NoCypherError` if it compares two rows by a distance or a formula, which only their pairs could tell."""
    placed, tables = Placed.of(schema, dependency), tables_in(store, schema, evidence)
    if len(placed.roots) == 2:
        return _of_pairs(tables, placed)
    return _of_totals(tables, placed) if isinstance(placed.then.right, Total) else _of_rows(tables, placed)


def _of_rows(tables: Tables, placed: Placed) -> Counts:
    written = Expressions(placed, [scan := _scan(tables, placed, 0)])
    tests, verdict = [*map(written.holds, placed.given)], written.holds(placed.then)
    rows = Grouping(scan.root, str(scan), tests, [], {"holds": verdict}).rows()
    return _of_verdicts(tables, rows)


def _of_totals(tables: Tables, placed: Placed) -> Counts:
    """A total is one observation, whatever its terms."""
    then = placed.then
    assert isinstance(then.right, Total)
    scan = Scan(tables, placed.roots[0], _paths(placed, 0, placed.given))  # a term that is unknown must be seen
    written, parent = Expressions(placed, [scan]), scan.var(placed.read(next(references(then.left))).path)
    values = {parent: parent, "term": written.number(then.right.of) if then.right.of else "1.0"}
    tests, verdict = [*map(written.holds, placed.given)], written.holds(then)
    terms = Grouping(scan.root, str(scan), tests, [tables.place(parent)], values)
    summed = (
        f"WITH {parent}, sum(term) AS {TOTAL}, count(*) - count(term) AS unknown WHERE unknown = 0\n"
        f"WITH {verdict} AS holds\n"
    )
    parts = (_of_verdicts(tables, terms.rows(test) + summed) for test in ranges(tables, [terms], []))
    return reduce(Counts.plus, parts)


def _of_verdicts(tables: Tables, clauses: str) -> Counts:
    found = {row[0]: row[1] for row in run(tables, f"{clauses}RETURN holds, count(*)")}
    agreeing, support = found.get(True, 0), found.get(True, 0) + found.get(False, 0)
    return Counts(support, agreeing, support / 2, agreeing / 2, support)


def _of_pairs(tables: Tables, placed: Placed) -> Counts:
    across = [c for c in placed.given if len(placed.sides(c.left, c.right)) == 2]
    equated = [operands for c in (*across, placed.then) if (operands := placed.equated(c))]
    if len(equated) <= len(across):
        raise NoCypherError("it compares two rows in a way that no grouping can count")
    sides = [_side(tables, placed, side, equated, is_beside_itself=False) for side in (0, 1)]
    if placed.is_mirror and sides[0] == sides[1]:
        parts = (_within_groups(tables, sides[0], test) for test in ranges(tables, sides[:1], ["v"]))
    else:
        sides[0] = _side(tables, placed, 0, equated, is_beside_itself=placed.is_mirror)
        parts = (_between_groups(tables, sides, test, placed.is_mirror) for test in ranges(tables, sides, ["v"]))
    return reduce(Counts.plus, parts)


def _side(tables: Tables, placed: Placed, side: int, equated: list[Operands], *, is_beside_itself: bool) -> Grouping:
    """A root's rows. The last of `equated` is the conclusion, `v`. `own` is 1 where a row would match itself."""
    scan = _scan(tables, placed, side)
    written = Expressions(placed, [scan, scan])

    def tests_of(side: int) -> list[str]:
        return [written.holds(c) for c in placed.given if placed.sides(c.left, c.right) == {side}]

    *keys, value = (written.comparable(operands[side], operands[1 - side]) for operands in equated)
    tests, own = tests_of(side), "0"
    if is_beside_itself:
        as_other = [f"{tables.place(scan.var(path))} IS NOT NULL" for path in _paths(placed, 1, ())]
        as_other += [*tests_of(1), *(written.holds(Constraint(*operands)) for operands in equated)]
        own = f"CASE WHEN {' AND '.join(as_other)} THEN 1 ELSE 0 END"
    return Grouping(scan.root, str(scan), tests, keys, {"v": value, "own": own})


def _within_groups(tables: Tables, side: Grouping, test: str) -> Counts:
    """Both sides are the same rows, so the database has all the sums in one pass."""
    keys, real = "".join(f"{name}, " for name in side.key_names), tables.dialect.real.format
    [sums] = run(
        tables,
        f"{side.rows(f'v IS NOT NULL AND {test}')}WITH {keys}v, count(*) AS alike\n"
        f"WITH {keys}sum(alike) AS members, sum(alike * (alike - 1)) AS agreeing WHERE members > 1\n"
        f"RETURN sum(members * (members - 1)), sum(agreeing), sum(members - 1), "
        f"sum({real('agreeing')} / {real('members')})",
    )
    support, agreeing, by_row, agreeing_by_row = (total or 0 for total in sums)
    return Counts(int(support), int(agreeing), float(by_row), agreeing_by_row, float(by_row))


def _between_groups(tables: Tables, sides: list[Grouping], test: str, is_mirror: bool) -> Counts:
    """The database groups each side, and the sizes are multiplied here: Ladybug cannot join two groupings."""
    keys = sides[0].key_names
    dtypes = pl.Schema({**dict.fromkeys([*keys, "v"], pl.String()), "own": pl.Int64(), "rows": pl.Int64()})
    grouping = f"RETURN {', '.join(keys)}{', ' * bool(keys)}v, own, count(*)"
    asking, others = (
        read(tables, side.rows(f"v IS NOT NULL AND {test}") + grouping, dtypes).with_columns(all=0) for side in sides
    )
    rows, keys = pl.col("rows"), keys or ["all"]
    groups = (
        asking.with_columns(peers=rows.sum().over(keys))
        .join(others.group_by(keys).agg(matches=rows.sum()), on=keys)
        .join(others.group_by(*keys, "v").agg(agreeing=rows.sum()), on=[*keys, "v"], how="left")
    )
    matches, agreeing = (pl.col(name).fill_null(0) - pl.col("own") for name in ("matches", "agreeing"))
    independent = matches / (matches + 1) if is_mirror else (matches / pl.col("peers")).clip(upper_bound=1)
    of_a_row = (matches, agreeing, matches / (matches + 1), agreeing / (matches + 1), independent)
    return Counts(
        *groups.select(**{name: (of * rows).sum() for name, of in zip(Counts._fields, of_a_row, strict=True)}).row(0)
    )


def _scan(tables: Tables, placed: Placed, side: int) -> Scan:
    """Every value of a counted match is known, so each link that leads to one must be there."""
    return Scan(tables, placed.roots[side], _paths(placed, side, (*placed.given, placed.then)))


def _paths(placed: Placed, side: int, constraints: tuple[Constraint, ...]) -> list[Path]:
    reads = [placed.read(r) for c in constraints for operand in (c.left, c.right) for r in references(operand)]
    places = [*placed.places.values(), *(Place(read.side, read.path) for read in reads)]
    return [place.path for place in places if place.side == side]
