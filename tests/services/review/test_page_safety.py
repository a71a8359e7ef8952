"""In Chromium: the page writes what a person meant, and nothing else."""

import pytest
from playwright.sync_api import expect

from tests.support.reviewing import NOTE, click, decided, idle, person, serving, visit

TOWNS = "kind=holes&table=people&column=town"


@pytest.fixture
def url(planted):
    with serving(planted) as address:
        yield address


def type_value(page, text):
    if not page.is_visible("#own"):
        click(page, "#edit")
    page.fill("#own", text)
    click(page, "#accept")


def test_a_double_click_decides_one_cell_and_accept_takes_a_typed_value(planted, page, url):
    visit(page, url, TOWNS)
    page.dblclick("#accept")
    idle(page)
    assert decided(planted) == {("holes", "1", "town"): "accepted"}
    for count in (1, 2):  # a slow second click comes when the next cell is on show already
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        idle(page)
    assert len(decided(planted)) == 2

    type_value(page, "Ulm")
    expect(page.locator("#decision-error")).to_contain_text("Ulm breaks a rule")
    assert person(planted, 3, "town") is None
    click(page, "#insist")
    assert person(planted, 3, "town") == "Ulm"


def test_filters_decide_nothing_and_stay_in_the_address(planted, page, url):
    visit(page, url, "kind=holes")
    page.focus("#field")
    page.keyboard.type("people.tTrack a", delay=20)
    idle(page)
    expect(page.locator("#field")).to_be_focused()
    assert decided(planted) == {}

    page.select_option("#field", label="people.town (5)")
    page.fill("#least", "88")
    page.keyboard.press("Enter")
    idle(page)
    page.reload()
    expect(page.locator("#place")).to_contain_text("2 of 2")
    page.fill("#least", "150")
    page.keyboard.press("Enter")
    expect(page.locator("label:has(#least)")).to_contain_text("from 0 to 100")
    expect(page.locator("#accept-all")).to_be_disabled()
    click(page, "#accept")
    expect(page.locator("#next-undo")).to_contain_text("Accepted people.town of row 1")
    expect(page.locator("#place")).to_contain_text("1 of 1")
    page.go_back()
    expect(page.locator("#place")).to_contain_text("4 of 4")


def test_typed_values_must_fit_their_key_type_and_file(planted, page, url):
    for filters, text, message in [
        ("table=visits&column=rooms", "300", "int8"),
        ("table=people&column=born&status=skipped", "24-03-25", "Type a date, such as"),
        ("table=visits&column=person_id", "999", "No row of people has the key 999"),
    ]:
        visit(page, url, f"kind=holes&{filters}")
        type_value(page, text)
        expect(page.locator("#decision-error")).to_contain_text(message)
    assert decided(planted) == {}

    expect(page.locator("#value")).to_have_text("person_id = 3 Name3")
    page.fill("#own", "name117")
    expect(page.locator("#found button")).to_have_count(1)
    click(page, "#found button")
    assert planted.run("MATCH (:visits {_row: 1})-[]->(p:people) RETURN p.name") == [("Name117",)]

    visit(page, url, "kind=holes&table=people&column=note")
    click(page, "#value summary")
    expect(page.locator("#value .text")).to_contain_text("to its end", use_inner_text=True)
    assert page.locator("body img, body script").count() == 0
    page.keyboard.type("e")
    expect(page.locator("#own")).to_be_focused()
    for key in ("Control+End", "Shift+Enter", "r", "Enter"):
        page.keyboard.press(key)
    idle(page)
    assert person(planted, 8, "note") == f"{NOTE}\r\nr"


def test_undo_and_redo_follow_each_step_and_name_its_cell(planted, page, url):
    visit(page, url, TOWNS)
    page.keyboard.type("aar")
    idle(page)
    before = decided(planted)
    visit(page, url, f"{TOWNS}&status=accepted")
    click(page, "#reopen")
    assert person(planted, 1, "town") is None
    click(page, "#undo")
    expect(page.locator("#message")).to_have_text("Undid: Took back people.town of row 1.")
    assert (decided(planted), person(planted, 1, "town")) == (before, "Bonn")
    expect(page.locator("#reason")).to_have_text("A person accepted this.")
    click(page, "#redo")
    expect(page.locator("#message")).to_have_text("Redid: Took back people.town of row 1.")
    assert person(planted, 1, "town") is None

    visit(page, url, f"{TOWNS}&status=applied")
    type_value(page, "Celle")
    assert person(planted, 6, "town") == "Celle"
    click(page, "#undo")
    expect(page.locator("#facts")).to_contain_text("Applied")
    assert person(planted, 6, "town") == "Aue"

    planted.run("MATCH (i:Imputation {row: 2, property: 'town'}) SET i.flag = 'row_changed'")
    with serving(planted) as later:
        visit(page, later, "kind=holes&status=flagged")
        expect(page.locator("#reason")).to_contain_text("Its row has changed")
        click(page, "#accept")
        expect(page.locator("#empty")).to_be_visible()


def test_blanks_that_may_have_no_value_wait_for_their_column_to_be_settled(planted, page, url):
    def firms():
        return [person(planted, key, "firm") for key in (11, 12, 13)]

    visit(page, url, "kind=holes")
    page.keyboard.type("Aar")
    expect(page.locator("#confirm")).to_contain_text("8 are left out")
    assert decided(planted) == {}
    click(page, "#proceed")
    assert (len(decided(planted)), firms()) == (8, [None] * 3)

    click(page, "nav >> text=Overview")
    click(page, "text=No: leave them empty")
    assert decided(planted)["holes", "18", "firm"] == "rejected"
    expect(page.locator("#unclear")).to_be_hidden()
    click(page, "#undo")
    click(page, "text=Yes: fill the 2 that are 90% sure")
    assert firms() == ["Firm 0", "Firm 0", None]
    expect(page.locator("#unclear")).to_be_hidden()
    expect(page.locator("#kinds .numbers").first).to_contain_text("6 open")
