"""What of a graph the search for links reads, and how much it spends."""

import logging

import numpy as np
from msgspec.structs import replace

from graphmend.graph_schema.capacity import FULL_LINK_TRIALS, available, bytes_for_link_trials
from graphmend.graph_schema.model.links import Form, LinkGraph
from graphmend.imputer.links.model import FULL, LIGHT, QUICK, Spending
from graphmend.imputer.settings import Effort, Engine, Settings
from graphmend.rule_miner.links.walks import Walker

log = logging.getLogger(__name__)

LEAST_LINKS, LEAST_SHARE = 2_000, 0.5
"""A graph is mainly its links if it has so many, and they are this share of all that it says."""
LEAST_PREDICATES = 3
"""With fewer, as in one link table, networks have no relations between predicates to learn."""
MEMORY_PER_HIDDEN_LINK = 700_000
"""Its candidates take a tenth of that."""


def relevant(graph: LinkGraph) -> LinkGraph:
    """Without what cannot be evidence: values that only one node has, and whatever lies far from the asked links.

    The places of nodes, of predicates and of asked values stay as they are.
    """
    is_near = np.zeros(len(graph.keys), bool)
    relationships = [p for p in graph.predicates if p.form is Form.RELATIONSHIP]
    for predicate in graph.predicates:
        if predicate.is_asked and predicate.form is not Form.VALUE:
            is_near[predicate.starts] = True
            if predicate.form is Form.RELATIONSHIP:
                is_near[predicate.ends] = True
    for labels in (p for p in graph.predicates if p.form is Form.LABEL):
        is_near[labels.starts[np.isin(labels.ends, labels.ends[is_near[labels.starts]])]] = True
    is_reached = is_near.copy()
    for predicate in relationships:
        is_reached[predicate.ends[is_near[predicate.starts]]] = True
        is_reached[predicate.starts[is_near[predicate.ends]]] = True
    predicates = []
    for predicate in graph.predicates:
        if predicate.form is Form.VALUE:
            kept = is_near[predicate.starts]
            kept &= np.bincount(predicate.ends[kept], minlength=len(predicate.values))[predicate.ends] > 1
            used, ends = np.unique(predicate.ends[kept], return_inverse=True)
            values = [predicate.values[place] for place in used.tolist()]
            predicate = replace(predicate, starts=predicate.starts[kept], ends=ends, values=values)
        elif predicate.form is Form.RELATIONSHIP and not predicate.is_asked:
            kept = is_reached[predicate.starts] & is_reached[predicate.ends]
            predicate = replace(predicate, starts=predicate.starts[kept], ends=predicate.ends[kept])
        predicates.append(predicate)
    return replace(graph, predicates=predicates)


def spending_for(graph: LinkGraph, walker: Walker, settings: Settings) -> Spending:
    network = walker.network
    links, said = network.counts[network.asked].sum(), sum(len(predicate.starts) for predicate in graph.predicates)
    level = int(links >= LEAST_SHARE * said) + int(links >= LEAST_LINKS and len(network.asked) >= LEAST_PREDICATES)
    level *= int(links >= LEAST_SHARE * said / 2 and links >= LEAST_LINKS)
    level += {Effort.FAST: -1, Effort.NORMAL: 0, Effort.BEST: 1}[settings.effort]
    has_room = bytes_for_link_trials() >= FULL_LINK_TRIALS
    spending = (LIGHT, QUICK, FULL if has_room else QUICK)[int(np.clip(level, 0, 2))]
    if not has_room:
        least, most = spending.hidden_links
        spending = spending._replace(hidden_links=(least, min(most, int(available() / MEMORY_PER_HIDDEN_LINK))))
    if settings.engine is not Engine.AUTO or Engine.GIG in settings.without:
        spending = spending._replace(has_gig=settings.engine is Engine.GIG)
    log.info("links: %d of the graph's %d facts are asked about, so it gets %s", links, said, spending)
    return spending
