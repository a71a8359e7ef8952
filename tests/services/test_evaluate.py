import json

import pytest

from graphmend.graph_schema.model.mechanisms import Mechanism


@pytest.mark.parametrize("mechanism", Mechanism)
def test_evaluate_reports_beside_the_mode_and_mean_and_changes_nothing(cli, shop, tmp_path, mechanism):
    store = tmp_path / "store"
    cli("load", shop[0], "--store", store)
    before = store.read_bytes()
    columns = [
        word
        for name in ("orders.town", "orders.total", "orders.email", "mood", "postcode")
        for word in ("--column", name)
    ]
    options = ["--mechanism", mechanism, "--rate", 0.2, "--engine", "rules", "--format", "json"]
    rows = {row["column"]: row for row in json.loads(cli("evaluate", "--store", store, *columns, *options).out)}
    assert store.read_bytes() == before
    assert rows["town"]["accuracy"] > 0.9 > 0.5 > rows["town"]["mode_accuracy"]
    assert rows["mood"]["recall"] == 0
    if mechanism is not Mechanism.MAR:  # which leaves this column whole, to depend on
        assert rows["total"]["error"] < rows["total"]["mean_error"] / 5
        assert rows["total"]["precision"] == 1


def test_evaluate_needs_something_to_hide(cli, shop):
    cli("evaluate", shop[0], "--rate", 0, error="No cell was hidden")
