import random

import numpy as np
import polars as pl
import pytest

from graphmend.graph_schema.link_reasons import with_link_reasons
from graphmend.graph_schema.model.links import LINK_ANSWERS, LINK_QUESTIONS, LINKS, TRIPLES, LinkGraph
from graphmend.graph_schema.rules.parser import parse_any_rule
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.imputer.links import planning, ranking
from graphmend.imputer.links.answering import answer
from graphmend.imputer.links.evidence import Candidates, Evidence
from graphmend.imputer.links.finding import find_doubted_links, find_links
from graphmend.imputer.links.knowledge import Reasoner
from graphmend.imputer.links.model import FULL, LinkModel
from graphmend.imputer.models import load_model, save_model
from graphmend.imputer.settings import Effort, Settings
from graphmend.rule_miner.links.network import Network
from graphmend.rule_miner.links.walks import Walker
from tests.support.link_graphs import link_graph, society

FAST = Settings(effort=Effort.FAST)
WHOLE = society()
REMOVED = set(random.Random(1).sample(sorted(t for t in WHOLE if t[1] != "town"), len(WHOLE) // 16))


def triples(frame):
    return set(frame.select("start", "type", "end").rows())


def ask(model, *questions, top=3):
    return answer(model, pl.DataFrame(questions, LINK_QUESTIONS, orient="row"), top)


@pytest.fixture(scope="module")
def found():
    return find_links(link_graph(WHOLE - REMOVED), FAST)


def test_sure_links_are_the_removed_ones_of_every_form(found):
    sure = triples(found.links.filter(status="applied"))
    assert len(sure & REMOVED) >= 0.95 * len(sure)
    assert len(sure) >= 0.3 * len(REMOVED)
    listed = {name for _, name, _ in triples(found.links) & REMOVED}
    assert listed >= {"FRIEND", "WORKS_AT", "label", "tags"}
    assert "ADMIRES" not in found.links["type"]


def test_each_link_has_a_rule_that_parses_back_and_a_path(found):
    cited = {rule_id(record.rule): record for record in found.cited}
    lines = with_link_reasons(found.links, found.cited, {"FRIEND": ("Person", "Person")})
    for line in lines.iter_rows(named=True):
        assert parse_any_rule(line["source_rule"]) == cited[line["rule"]].rule
        strength = cited[line["rule"]].strength
        assert f" {strength.support - strength.violations:,} of " in line["reason"]
    friend = lines.filter(type="FRIEND").row(0, named=True)
    assert friend["reason"].startswith(
        f"Person {friend['end']} is linked by FRIEND to Person {friend['start']}. The data has such a link for "
    )


def test_a_whole_graph_gets_no_sure_link():
    assert find_links(link_graph(WHOLE), FAST).links.filter(status="applied").is_empty()


def test_a_rule_with_many_exceptions_is_not_taken_for_missing_links():
    chance = random.Random(2)
    follows = {(f"p{chance.randrange(300)}", "FOLLOWS", f"p{chance.randrange(300)}") for _ in range(900)}
    follows |= {(end, name, start) for start, name, end in sorted(follows) if chance.random() < 0.6}
    assert find_links(link_graph(follows), FAST).links.filter(status="applied").is_empty()


def test_no_score_makes_a_link_sure_whose_rules_are_weak(found):
    model, best = found.model, found.links.row(0, named=True)
    network = Network(model.graph)
    evidence = Evidence(Reasoner(Walker(network), model.knowledge), best["predicate"])
    ends = np.array([best["end_node"] + network.offsets[best["predicate"]]])
    [rows] = evidence.examine(2 * best["predicate"], np.array([best["start_node"]]), ends)
    weak, score = rows._replace(rule_signs=0.6 * rows.rule_signs), np.array([50.0])
    assert model.confidence.of(weak, score)[0] < 0.9 <= model.confidence.of(rows, score)[0]


def test_a_rejected_link_is_not_listed_again(found):
    graph, first = link_graph(WHOLE - REMOVED), found.links
    assert triples(find_links(graph, FAST, first.head(5).select(TRIPLES.names())).links) == triples(first[5:])


def test_a_saved_model_answers_either_end_and_whole_triples(found):
    model = load_model(save_model(found.model), LinkModel)
    start, name, end = min(t for t in REMOVED if t[1] == "FRIEND" and t[::-1] not in REMOVED)
    employed = min(t for t in WHOLE - REMOVED if t[1] == "WORKS_AT")
    other_firm = "f1" if employed[2] == "f0" else "f0"
    questions = [(start, name, None), (None, name, end), (start, name, end), employed, (*employed[:2], other_firm)]
    questions += [(start, name, "b1"), ("nobody", name, None), (start, "UNKNOWN", None), (None, name, None)]
    answers = ask(model, *questions)
    assert answers.schema == LINK_ANSWERS
    assert answers["question"].to_list() == [1, 1, 1, 2, 2, 2, 3, 4, 5, 6]
    assert triples(answers[[0, 3, 6]]) <= REMOVED
    assert not triples(answers[:6]) & (WHOLE - REMOVED)
    assert answers["confidence"][6] > 0.7 > 0.1 > answers["confidence"][2]
    assert answers["confidence"][7:].to_list() == [1, 0, 0]


def test_gig_and_the_embeddings_learn_and_are_saved(monkeypatch):
    spending = FULL._replace(hidden_links=(600, 600), embedded_examples=30_000, mined_examples=1_000)
    monkeypatch.setattr(planning, "QUICK", spending)
    monkeypatch.setattr(ranking, "GIG_SHARES", (1.0,))
    monkeypatch.setattr(ranking, "LEAST_LINKS_FOR_GIG", 100)
    graph = link_graph(WHOLE - REMOVED)
    model = load_model(save_model(find_links(graph, FAST).model), LinkModel)
    assert model.ranking.gig_share == 1
    assert np.isfinite(model.knowledge.embeddings.nodes).all()
    sought = sorted(t for t in REMOVED if t[1] == "FRIEND")
    best = ask(model, *((start, name, None) for start, name, _ in sought), top=2)
    assert len(triples(best) & REMOVED) >= 0.8 * len(sought)


def test_relationships_that_rules_speak_against_are_doubted():
    firm = next(end for start, name, end in WHOLE if (start, name) == ("p0", "WORKS_AT"))
    planted = {("p0", "WORKS_AT", "f1" if firm == "f0" else "f0"): "too_many", ("p2", "ADMIRES", "f3"): "wrong_end"}
    planted[("p4", "FRIEND", "p6")] = "unsupported"
    doubted, cited = find_doubted_links(link_graph(WHOLE | planted.keys()))
    assert {row[:3]: row[3] for row in doubted.select("start", "type", "end", "cause").rows()} == planted
    assert "FOR (y)-[:FRIEND]->(x) THEN (x)-[:FRIEND]->(y)" in {rule_text(record.rule) for record in cited}
    assert find_doubted_links(link_graph(WHOLE))[0].is_empty()


@pytest.mark.parametrize("seed", range(14))
def test_odd_small_graphs_get_an_answer_and_no_error(seed):
    chance = random.Random(seed)
    names = chance.sample(["A", "`b c`", "label", "tags", "town"], chance.randint(1, 4))
    nodes = [f"n{n}" for n in range(chance.choice([1, 2, 5, 30]))]
    facts = {(chance.choice(nodes), chance.choice(names), chance.choice(nodes)) for _ in range(seed**2)}
    found = find_links(link_graph(facts) if facts else LinkGraph([], []), FAST)
    assert found.links.schema == LINKS
    assert not triples(found.links) & facts
    questions = [q for name in names for q in (("n0", name, None), (None, name, "n0"), ("n0", name, "n1"))]
    answers = ask(found.model, *questions)
    assert answers["confidence"].is_between(0, 1).all()
    for text in answers["source_rule"].drop_nulls():
        assert rule_text(parse_any_rule(text)) == text


def test_a_few_gaps_in_a_whole_graph_are_sure():
    lost = {(f"p{number}", "label", "Person") for number in (2, 40, 66, 108, 150)}
    lost.add(min(t for t in WHOLE if t[1] == "FRIEND"))
    assert triples(find_links(link_graph(WHOLE - lost), FAST).links.filter(status="applied")) == lost


@pytest.mark.parametrize(("links", "members"), [(3, 1), (3_000, 2)])
def test_both_members_learn_from_a_hub_whichever_end_is_asked_for(links, members):
    start, ends = np.zeros(50, int), np.arange(1, 51)
    ahead = Candidates(start, ends, np.tile([0, 0, links, 1], (50, 1)), None, None, None)
    back = Candidates(ends, start, np.tile([1, 0, 1, links], (50, 1)), None, None, None)
    assert ranking.member_of(ahead).tolist() == ranking.member_of(back).tolist()
    assert len(set(ranking.member_of(ahead))) == members
