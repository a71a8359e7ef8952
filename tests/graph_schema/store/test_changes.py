import polars as pl

from graphmend.graph_schema.model.change import Change
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.store.layouts import layout_of
from tests.support.suggestions import suggest_sizes


def test_a_change_replaces_the_datas_own_value_only_where_it_still_stands_and_its_inverse_restores_it(store):
    cells = layout_of(suggest_sizes(store, 2)).cells(store, Field("things", "kind"))
    wanted = cells.locate(pl.DataFrame({"row": [1, 2], "property": "kind", "before": ["1", "5"], "after": "9"}))
    change, kinds = Change(wanted, is_ours_before=False), "MATCH (n:things) RETURN n.kind, n._imputed ORDER BY n._row"
    assert cells.apply(change)["row"].to_list() == [1]
    assert store.run(kinds) == [(9, ["kind"]), (2, None)]
    cells.apply(change.inverted())
    assert store.run(kinds) == [(1, None), (2, None)]
