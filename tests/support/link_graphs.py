"""Small graphs for the search for links."""

import random

import numpy as np

from graphmend.graph_schema.model.links import Form, LinkGraph, Predicate

FORMS = {"label": Form.LABEL, "tags": Form.MEMBER, "town": Form.VALUE}


def link_graph(triples):
    """The types in `FORMS` end at values."""
    keys = sorted({start for start, _, _ in triples} | {end for _, name, end in triples if name not in FORMS})
    predicates = []
    for name in sorted({name for _, name, _ in triples}):
        pairs = sorted((start, end) for start, own, end in triples if own == name)
        values = sorted({end for _, end in pairs}) if name in FORMS else []
        starts = np.array([keys.index(start) for start, _ in pairs])
        ends = np.array([(values or keys).index(end) for _, end in pairs])
        predicates.append(Predicate(FORMS.get(name, Form.RELATIONSHIP), name, starts, ends, values))
    return LinkGraph(keys, predicates)


def society(people=200):
    """Friendship is mutual, people work where their team is, and authors have a label. Admiration is random."""
    chance, triples = random.Random(0), set()
    for team in range(20):
        triples |= {(f"t{team}", "PART_OF", f"f{team % 7}"), (f"t{team}", "label", "Team")}
        triples.add((f"f{team % 7}", "label", "Firm"))
    for number in range(people):
        person, team = f"p{number}", chance.randrange(20)
        triples |= {(person, "IN", f"t{team}"), (person, "WORKS_AT", f"f{team % 7}"), (person, "label", "Person")}
        triples |= {(person, "town", f"town{team % 5}"), (person, "tags", f"speaks{team % 5}")}
        triples.add((person, "tags", f"plays{chance.randrange(9)}"))
        for other in chance.sample([f"p{n}" for n in range(people) if n != number], 2):
            triples |= {(person, "FRIEND", other), (other, "FRIEND", person)}
        triples.add((person, "ADMIRES", f"p{chance.randrange(people)}"))
        triples.add((person, "ADMIRES", f"p{chance.randrange(people)}"))
        if number % 2:
            triples |= {(person, "WROTE", f"b{number}"), (person, "label", "Author"), (f"b{number}", "label", "Book")}
    return triples
