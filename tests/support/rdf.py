"""Graphs of triples for tests, and telling whether two are the same but for the names of their blank nodes."""

import random

import pyoxigraph as ox

from graphmend.loaders.formats.triples.rdf import SYNTAXES

EX = "http://example.org/"
PREFIXES = f"@prefix : <{EX}> .\n@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n"


def quads(content, suffix):
    return list(ox.parse(content, SYNTAXES[suffix], base_iri="http://base.example/a/b"))


def canonical(some):
    dataset = ox.Dataset(some)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(map(str, dataset))


def canonical_file(path):
    return canonical(quads(path.read_bytes(), path.suffix))


def converted(turtle, suffix):
    return ox.serialize(quads(PREFIXES + turtle, ".ttl"), format=SYNTAXES[suffix])


def library(books=150):
    """Lines of Turtle. `wrote` mirrors `author`, whoever wrote is a Writer, and a book has the topics of its shelf."""
    rng, lines = random.Random(0), []
    for writer in range(books // 2):
        lines += [f":w{writer} a :Writer .", f':w{writer} :name "Writer {writer}" .']
    for book in range(books):
        shelf = rng.randrange(5)
        lines += [f":b{book} a :Book .", f':b{book} :shelf "S{shelf}" .', f":b{book} :floor {shelf % 3} ."]
        lines += [f':b{book} :topic "topic {shelf}{letter}"@en .' for letter in "ab"]
        for writer in {book // 2, rng.randrange(books // 2)}:
            lines += [f":b{book} :author :w{writer} .", f":w{writer} :wrote :b{book} ."]
    return lines


def write_turtle(path, lines):
    path.write_text(PREFIXES + "\n".join(lines) + "\n")
    return path
