"""The commands for the benchmark datasets."""

from pathlib import Path
from typing import Annotated

import typer

from graphmend.graph_schema.errors import InputError
from graphmend.services.cli import arguments as arg
from graphmend.services.cli import graph
from graphmend.services.cli.printing import print_rows, say
from graphmend.services.jobs.request import Load

app = typer.Typer(name="datasets", help="The benchmark datasets of the GIG and DINI papers.", no_args_is_help=True)


@app.command("list")
def list_datasets(row_format: arg.RowFormat = arg.Format.TABLE) -> None:
    """List the datasets, with their sources and credit.

    Example: graphmend datasets list
    """
    from graphmend.loaders.datasets.benchmarks import benchmarks

    rows = [(name, b.paper, b.about, b.repository, b.credit) for name, b in benchmarks().items()]
    print_rows(["name", "paper", "about", "source", "credit"], rows, row_format)


@app.command()
def load(
    name: str,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the files go.  [default: NAME]")] = None,
    store: arg.OptionalStore = None,
    copies: Annotated[Path | None, typer.Option("--from", metavar="DIR", help="Take the files from here.")] = None,
    mirror: Annotated[str | None, typer.Option(metavar="URL", help="Download from here in place of GitHub.")] = None,
    missing: Annotated[float, typer.Option(min=0, max=1, help="The share of cells to blank.")] = 0,
    mechanism: Annotated[
        arg.MechanismName | None, typer.Option(case_sensitive=False, help="Which.  [default: mcar]")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Picks the cells to blank.")] = 0,
    replace: Annotated[bool, typer.Option("--replace", help="Drop other data that the store holds.")] = False,
) -> None:
    """Write a dataset to DIR/tables/, and the cells that were blanked to DIR/truth.csv. With a store, load it too.

    Example: graphmend datasets load restaurant --missing 0.05 --out restaurant/
    """
    from graphmend.graph_schema.model.config import Config
    from graphmend.graph_schema.model.mechanisms import Mechanism
    from graphmend.loaders.dataset import read_dataset
    from graphmend.loaders.datasets.benchmarks import download, find_benchmark, find_copies
    from graphmend.loaders.datasets.punching import punch
    from graphmend.services.jobs.output import OutputFolder
    from graphmend.services.tables import safe_csv

    if mechanism and not missing:
        raise InputError("--mechanism needs a share of cells to blank. Add one, as in --missing 0.1")
    benchmark, out = find_benchmark(name), out or Path(name)
    paths = find_copies(benchmark, copies) if copies else download(benchmark, mirror)
    with OutputFolder(out, store or str(out / "graph"), paths) as output:
        tables, truth = punch(read_dataset(paths, Config()), Mechanism(mechanism or "mcar"), missing, seed)
        files = {f"tables/{file}": content for file, content in tables.items()}
        output.write(files | ({"truth.csv": safe_csv(truth)} if missing else {}))
    say(f"{name}: {benchmark.about}.", f"Credit: {benchmark.credit}. From {benchmark.repository} on GitHub.")
    say(
        f"Wrote {out / 'tables'}"
        + (f", with {len(truth):,} holes whose truth is in {out / 'truth.csv'}" * bool(missing))
    )
    if store:
        graph.load_and_report(Load(sources=(str(out / "tables"),), store=store, replace=replace))
