"""What a set of stored models belongs to. Models that do not fit the graph are refused."""

import msgspec
from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.schema import Link, ValueType
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.imputer.context import Context
from graphmend.imputer.models import Models, damaged

NAME = "manifest"
FORMAT = 3
"""Raise it when the struct or the meaning of any model changes. Models of an earlier format are fitted again."""


class _AnyManifest(Struct):
    format: int


def format_of(models: Models) -> int:
    if NAME not in models:
        raise InputError("There are no stored models to reuse. Run once without --reuse.")
    try:
        return msgspec.json.decode(models[NAME], type=_AnyManifest).format
    except msgspec.DecodeError as error:
        raise damaged(error) from error


class Manifest(Struct, frozen=True):
    format: int
    properties: dict[str, dict[str, ValueType]]
    links: tuple[Link, ...]
    rules: dict[str, str]
    """The text of each rule that was in force, by id."""
    tolerances: dict[str, float]
    rows: dict[str, int]

    @classmethod
    def of(cls, context: Context) -> "Manifest":
        schema = context.schema
        return cls(
            FORMAT,
            {label: table.properties for label, table in schema.tables.items()},
            schema.links,
            {rule_id(record.rule): rule_text(record.rule) for record in context.rules if record.enabled},
            {str(field): described.tolerance for field, described in context.profile.items() if described.tolerance},
            {label: context.graph.size(label) for label in schema.tables},
        )

    @classmethod
    def read(cls, models: Models) -> "Manifest":
        return msgspec.json.decode(models[NAME], type=cls)

    def saved(self) -> Models:
        return {NAME: msgspec.json.encode(self)}

    @classmethod
    def check_fit(cls, context: Context) -> None:
        if context.models is None or (stored := format_of(context.models)) < FORMAT:
            return
        later = ["they are from a later graphmend"]
        if causes := later if stored > FORMAT else cls.read(context.models)._misfits(cls.of(context)):
            raise InputError(
                f"The stored models do not fit this graph: {causes[0]}. Run without --reuse to fit new ones."
            )

    def _misfits(self, now: "Manifest") -> list[str]:
        causes = []
        for label, properties in self.properties.items():
            for name, value_type in properties.items():
                if (found := now.properties.get(label, {}).get(name)) != value_type:
                    causes.append(f"{label}.{name} was {value_type}, and is now {found or 'gone'}")
        causes += [f"the link {link.source}-[:{link.type}] has changed" for link in self.links if link not in now.links]
        causes += [f"the rule {rule} is gone or switched off" for rule in self.rules if rule not in now.rules]
        causes += ["their confidence was measured with other tolerances"] if self.tolerances != now.tolerances else []
        return causes
