"""What has changed since the last load, as plain data and in words."""

from collections import Counter

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.schema import Link, ValueType
from graphmend.loaders.changes.carrying import Loss, LostDecision
from graphmend.loaders.changes.tables import Matches, TableMatch, same_link
from graphmend.loaders.dataset import Dataset

NAMED_DECISIONS = 5
"""For each cause. Of more, the rest are counted, and logged."""
CAUSES = {
    Loss.PAIR_GONE: "one of the two rows is gone",
    Loss.ROW_GONE: "the row is no longer in the data",
    Loss.COLUMN_GONE: "the column is no longer in the data",
    Loss.OVERRULED: "the source now has something else in the cell",
    Loss.MISFIT: "the value no longer fits its column",
}


class TableChanges(Struct, frozen=True):
    label: str
    added: int = 0
    deleted: int = 0
    edited: int = 0
    is_reordered: bool = False
    earlier_label: str | None = None
    new_columns: tuple[str, ...] = ()
    removed_columns: tuple[str, ...] = ()
    renamed_columns: dict[str, str] = {}
    new_types: dict[str, ValueType] = {}
    new_key: tuple[str, ...] | None = None


class SourceChanges(Struct, frozen=True):
    tables: tuple[TableChanges, ...] = ()
    new_tables: tuple[str, ...] = ()
    removed_tables: tuple[str, ...] = ()
    new_links: tuple[Link, ...] = ()
    removed_links: tuple[Link, ...] = ()
    reread_files: tuple[str, ...] = ()
    """They are the same, but another version or other settings read them in another way."""
    kept_decisions: int = 0
    lost_decisions: tuple[LostDecision, ...] = ()
    returned_decisions: int = 0
    """They were set aside by an earlier load, and their rows are back."""
    unfit_rules: tuple[str, ...] = ()
    """The ids of switched-off rules that were dropped, because they name what is gone."""


def compare(old: Dataset, new: Dataset, matches: Matches) -> SourceChanges:
    tables = (_compare_table(old, new, match) for match in matches.values())
    links = {link: same_link(link, matches, new.graph.schema) for link in old.graph.schema.foreign_keys}
    contents = {source.name: source.content for source in old.sources}
    reread = {match.label for match in matches.values() if not match.old.frame().equals(match.new.frame())}
    return SourceChanges(
        tuple(table for table in tables if table != TableChanges(table.label)),
        new_tables=tuple(label for label in new.tables if all(label != match.label for match in matches.values())),
        removed_tables=tuple(label for label in old.tables if label not in matches),
        new_links=tuple(link for link in new.graph.schema.foreign_keys if link not in links.values()),
        removed_links=tuple(link for link, now in links.items() if not now),
        reread_files=tuple(
            source.name
            for source in new.sources
            if contents.get(source.name) == source.content and any(t.layout.label in reread for t in source.tables)
        ),
    )


def _compare_table(old: Dataset, new: Dataset, match: TableMatch) -> TableChanges:
    before, after = old.graph.schema.tables[match.old.layout.label], new.graph.schema.tables[match.label]
    return TableChanges(
        match.label,
        added=len(match.new.raw.rows) - len(match.rows),
        deleted=len(match.old.raw.rows) - len(match.rows),
        edited=match.edited,
        is_reordered=bool((np.diff(match.pairs[1]) < 0).any()),
        earlier_label=before.label if before.label != after.label else None,
        new_columns=tuple(name for name in after.properties if name not in match.columns.values()),
        removed_columns=tuple(name for name in before.properties if name not in match.columns),
        renamed_columns={was: now for was, now in match.columns.items() if was != now},
        new_types={
            now: after.properties[now]
            for was, now in match.columns.items()
            if before.properties[was] != after.properties[now]
        },
        new_key=after.key if tuple(map(match.columns.get, before.key)) != after.key else None,
    )


def describe_changes(changes: SourceChanges) -> list[str]:
    notes = [f"Since the last load, {table.label} has changed: {_table_words(table)}." for table in changes.tables]
    for names, words in (
        (changes.new_tables, "New tables"),
        (changes.removed_tables, "Tables that are no longer in the input, and were removed"),
        (list(map(_link_words, changes.new_links)), "New links"),
        (list(map(_link_words, changes.removed_links)), "Links that are gone"),
        (changes.reread_files, "Files that are the same, but are now read in another way"),
        (changes.unfit_rules, "Switched-off rules that no longer fit the data, and were dropped"),
    ):
        notes += [f"{words}: {', '.join(names)}."] if names else []
    if changes.kept_decisions:
        notes.append(f"{_counted(changes.kept_decisions, 'review decision')} stayed with the rows.")
    if changes.returned_decisions:
        notes.append(f"{_counted(changes.returned_decisions, 'review decision')} came back with the rows.")
    for cause, count in Counter(lost.cause for lost in changes.lost_decisions).items():
        named = [describe_decision(lost) for lost in changes.lost_decisions if lost.cause is cause][:NAMED_DECISIONS]
        named += [f"and {count - len(named):,} more"] if count > len(named) else []
        verb = "Dropped" if cause in (Loss.MISFIT, Loss.PAIR_GONE) else "Set aside"
        notes.append(f"{verb} {_counted(count, 'review decision')}, because {CAUSES[cause]}: {'; '.join(named)}.")
    return notes


def describe_decision(lost: LostDecision) -> str:
    if lost.status is Status.ACCEPTED and lost.value is not None:
        return f"{lost.element}, {lost.column} = {lost.value}"
    return f"{lost.element}, {lost.column} {lost.status if lost.is_known else 'left empty'}"


def _table_words(table: TableChanges) -> str:
    rows = {"edited": table.edited, "deleted": table.deleted, "added": table.added}
    words = [f"it was called {table.earlier_label}"] if table.earlier_label else []
    words += [f"{_counted(count, 'row')} {what}" for what, count in rows.items() if count]
    words += ["rows reordered"] if table.is_reordered else []
    words += [f"column {name} added" for name in table.new_columns]
    words += [f"column {name} removed" for name in table.removed_columns]
    words += [f"column {was} renamed to {now}" for was, now in table.renamed_columns.items()]
    words += [f"column {name} is now {value_type}" for name, value_type in table.new_types.items()]
    if table.new_key is not None:
        words.append(f"its key is now {' and '.join(table.new_key)}" if table.new_key else "it has no key any more")
    return ", ".join(words)


def _link_words(link: Link) -> str:
    return f"{link.source}.{'+'.join(link.columns)} to {link.target}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
