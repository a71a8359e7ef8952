"""In Chromium: deciding each kind of fault on each kind of store, and how the page looks."""

from functools import partial

import polars as pl
import pytest
from playwright.sync_api import expect

from graphmend.graph_schema.store import open_store
from graphmend.services.jobs.exporting import export
from graphmend.services.review.server import Files
from tests.support import data, reviewing
from tests.support.browser import fits_a_phone, open_page
from tests.support.reviewing import click, decided, idle, person, serving, visit

LIKES = "MATCH (:people {person_id: 1})-[:likes]->(s:songs {song_id: 's4'}) RETURN s.title"
LIKES_IN_TABLE = "MATCH (n:likes {person_id: 1, song_id: 's4'})-[]->(s:songs) RETURN s.title"
LEAST_CONTRAST = """() => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (colours) => {
    for (paint.fillStyle of colours) paint.fillRect(0, 0, 1, 1);
    const linear = (c) => (c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4);
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map(linear);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const grounds = (node) => (node ? [...grounds(node.parentElement), getComputedStyle(node).backgroundColor] : []);
  const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
  const nodes = [...document.querySelectorAll("body *")].filter((n) => hasText(n) && n.checkVisibility());
  return Math.min(...nodes.filter((node) => !node.closest(":disabled")).map((node) => {
    const style = getComputedStyle(node);
    const [ground, ink] = [light(grounds(node)), light([node.closest("svg") ? style.fill : style.color])];
    return Math.max(ground / ink, ink / ground);
  }));
}"""


def decide_each_kind(page, store, likes):
    """By mouse alone."""
    click(page, "nav >> text=Holes")
    page.select_option("#field", label="people.town (5)")
    idle(page)
    click(page, "#accept")
    assert person(store, 1, "town") == "Bonn"

    click(page, "nav >> text=Wrong values")
    expect(page.locator("#like")).to_contain_text("3 in people.weight are alike. Remove “s”.")
    expect(page.locator(".sides")).to_have_text("weight in the data84 kilosRepaired84 kilo")
    click(page, "#accept-like")
    click(page, "#proceed")
    click(page, "text=Keep the old value")
    click(page, "text=Empty the cell")
    assert [person(store, 26, "weight"), person(store, 21, "name"), person(store, 22, "name")] == [
        *("86 kilo", "Nmae21", None)
    ]

    click(page, "nav >> text=Links")
    expect(page.locator("svg rect")).to_have_count(4)
    expect(page.locator("#value")).to_contain_text("likes")
    click(page, "text=Add it")
    click(page, "text=Do not add it")
    assert store.run(likes) == [("Song 4",)]

    click(page, "nav >> text=Duplicates")
    expect(page.locator("#view .differs", has_text="Name61")).to_be_visible()
    click(page, "text=They are the same")
    page.locator("#view input").last.uncheck()
    click(page, "text=They are the same")
    expect(page.locator("#empty")).to_be_visible()
    pairs = "MATCH (c:GraphmendChange {fault: 'pair'}) RETURN c.key, c.other_key, c.status"
    assert {(*sorted(pair), status) for *pair, status in store.run(pairs)} == {
        *(("60", "61", "accepted"), ("70", "71", "accepted"), ("70", "72", "rejected"), ("71", "72", "rejected"))
    }
    page.select_option("#status", "applied")
    expect(page.locator("#view")).to_contain_text("Name51")
    click(page, "text=They differ")
    assert person(store, 51, "name") == "Name51"
    assert not store.run("MATCH (c:GraphmendChange {entity: 'g50'}) RETURN 1")


def undo_all(page, store, likes):
    page.keyboard.type("u" * 9)
    idle(page)
    expect(page.locator("#undo")).to_be_disabled()
    assert (decided(store), store.run(likes), person(store, 22, "name")) == ({}, [], "???")
    assert len(store.run("MATCH (c:GraphmendChange {kind: 'duplicates'}) RETURN 1")) == 7


def test_each_kind_is_decided_on_a_phone_and_written_to_the_files(planted, page, tmp_path):
    out = tmp_path / "out"
    page.set_viewport_size({"width": 420, "height": 800})
    with serving(planted, Files(out, partial(export, planted, out))) as url:
        visit(page, url)
        decide_each_kind(page, planted, LIKES_IN_TABLE)
        click(page, "#write")
        expect(page.locator("#message")).to_contain_text(f"files to {out}")
        people = data.read_rows(out / "tables/people.csv")
        assert (len(people), people[0]["town"], people[25]["weight"]) == (240, "Bonn", "86 kilo")
        assert pl.read_csv(out / "tables/likes.csv").row(-1) == (1, "s4")
        undo_all(page, planted, LIKES_IN_TABLE)
    assert planted.run("MATCH (n:people) RETURN count(n)") == [(239,)]


def test_each_kind_is_decided_on_a_guest_graph(neo4j_location, page):
    with open_store(neo4j_location) as store:
        reviewing.build_guest(store)
        reviewing.plant(store)
        with serving(store) as url:
            visit(page, url)
            decide_each_kind(page, store, LIKES)
            assert not store.run("MATCH ()-[r:SAME_AS]->() RETURN 1")
            undo_all(page, store, LIKES)
        assert store.run("MATCH (a)-[:SAME_AS]->(b) RETURN a.person_id, b.person_id") == [(51, 50)]


@pytest.mark.faults
def test_of_two_reviewers_the_first_decides_and_the_second_is_told(neo4j_location, browser, page, tmp_path):
    reviewing.load(neo4j_location, tmp_path)
    with (
        open_store(neo4j_location) as store,
        open_store(neo4j_location) as other_store,
        serving(store) as url,
        serving(other_store) as other_url,
        open_page(browser) as other,
    ):
        for filters in ("kind=holes&table=people&column=town", "kind=errors", "kind=links", "kind=duplicates"):
            visit(page, url, filters)
            visit(other, other_url, filters)
            click(page, "#accept")
            before = decided(store)
            click(other, "#reject")
            expect(other.locator("#message")).to_contain_text("Someone else")
            assert decided(store) == before
            expect(other.locator("#where")).to_have_text(page.text_content("#where"))
            click(other, "#reject")
            assert len(decided(store)) == len(before) + 1 + (filters == "kind=duplicates")
        visit(page, url)
        expect(page.locator("#kinds .rejected")).to_have_count(4)
        other.keyboard.type("uuuuu")
        idle(other)
        page.reload()
        idle(page)
        expect(page.locator("#kinds .accepted")).to_have_count(4)
        expect(page.locator("#kinds .rejected")).to_have_count(0)
        assert sorted((kind, status) for (kind, *_), status in decided(store).items()) == [
            (kind, "accepted") for kind in ("duplicates", "errors", "holes", "links")
        ]
        assert store.run(LIKES_IN_TABLE) == [("Song 4",)]


def test_each_view_fits_a_phone_and_has_enough_contrast(planted, page):
    with serving(planted) as url:
        for kind in ("", "holes", "errors", "duplicates", "links"):
            visit(page, url, f"kind={kind}")
            assert fits_a_phone(page), kind
            for scheme in ("dark", "light"):
                page.emulate_media(color_scheme=scheme)
                assert page.evaluate(LEAST_CONTRAST) >= 4.5, (kind, scheme)
