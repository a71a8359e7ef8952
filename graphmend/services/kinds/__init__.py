"""What a job does for each kind of fault but holes. docs/architecture.md says how to add one."""

from graphmend.graph_schema.model.kinds import Kind
from graphmend.services.kinds.duplicates import DuplicateFinder
from graphmend.services.kinds.errors import ErrorFinder
from graphmend.services.kinds.finder import Finder
from graphmend.services.kinds.links import LinkFinder

FINDERS: dict[Kind, Finder] = {
    Kind.ERRORS: ErrorFinder(),
    Kind.LINKS: LinkFinder(),
    Kind.DUPLICATES: DuplicateFinder(),
}
