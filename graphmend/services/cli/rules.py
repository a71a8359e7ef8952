"""The commands that find rules and manage them."""

from pathlib import Path
from typing import Annotated

import typer

from graphmend.services.cli import arguments as arg
from graphmend.services.cli.printing import TerminalProgress, print_rows, say
from graphmend.services.cli.request_options import with_request_options
from graphmend.services.jobs.request import Mine

app = typer.Typer()
RuleIds = list[str] | None


@app.command()
@with_request_options()
def mine(request: Mine) -> None:
    """Find the graph's dependencies, and store them as GddRule nodes.

    Example: graphmend mine --store shop.graph --budget 10
    """
    from graphmend.services.executors.local import direct

    mined = direct.run(request, TerminalProgress())
    exact = sum(not record.strength.violations for record in mined.rules)
    say(f"Stored {len(mined.rules):,} rules, {exact:,} of them exact. `graphmend rules` lists them.")
    if mined.notes:
        say("The search was limited; --budget and --max-rules widen it:", *(f"  {note}" for note in mined.notes))


@app.command()
def rules(
    store: arg.Store,
    add: Annotated[Path | None, typer.Option(metavar="FILE", help="Add the rules in this file.")] = None,
    disable: Annotated[RuleIds, typer.Option(metavar="ID", help="Switch a rule off.")] = None,
    enable: Annotated[RuleIds, typer.Option(metavar="ID", help="Switch it on again.")] = None,
    cypher: Annotated[
        str | None, typer.Option(metavar="ID", help="Print the Cypher that lists its violations.")
    ] = None,
    row_format: arg.RowFormat = arg.Format.TABLE,
) -> None:
    """List the rules, the most useful first. After a change, list those that it touched.

    Example: graphmend rules --store shop.graph --add my.rules
    """
    from graphmend.graph_schema.rules.link_rule import LinkRule
    from graphmend.graph_schema.store import open_store
    from graphmend.graph_schema.store.catalog import read_catalog
    from graphmend.graph_schema.store.journal.rules import cited_rule, read_rules, rule_table
    from graphmend.graph_schema.store.link_cypher import missing_links_cypher
    from graphmend.graph_schema.store.queries.violations import violations_cypher
    from graphmend.services.jobs.rulebook import change_rules, find_rule, listed_rules

    is_change = bool(add or disable or enable)
    with open_store(store, read_only=not is_change) as opened:
        schema = read_catalog(opened).schema
        records = change_rules(opened, add, disable or [], enable or []) if is_change else listed_rules(opened)
        if cypher and isinstance(cited := cited_rule(opened, cypher), LinkRule):
            say(missing_links_cypher(cited, schema, opened.dialect))
            return
        if cypher:
            say(violations_cypher(opened, schema, find_rule(read_rules(opened), cypher).rule))
            return
    table = rule_table(records).select("id", "support", "violations", "confidence", "origin", "enabled", "text")
    print_rows(table.columns, table.rows(), row_format)
