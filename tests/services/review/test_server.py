"""The review page in Chromium, and who its server lets in."""

import http.client
import json
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from graphmend.graph_schema.store import open_store
from graphmend.services.review.review_list import Decision, Filter, ReviewList
from graphmend.services.review.server import ReviewServer
from tests.support import data
from tests.support.browser import MARKUP, fits_a_phone, open_page
from tests.support.repairs import repair, shops
from tests.support.suggestions import suggest_sizes

ACCEPT_ALL = json.dumps({"action": "accept", "cells": {}})


@contextmanager
def serving(store):
    server = ReviewServer(ReviewList(store))
    thread = threading.Thread(target=server.serve)
    thread.start()
    try:
        yield server.url
    finally:
        server.stop()
        thread.join()


@pytest.fixture
def sizes(tmp_path):
    with open_store(str(tmp_path / "store"), create=True) as store:
        suggest_sizes(store, 100)
        yield store


def written(store):
    return dict(store.run("MATCH (n:things) WHERE n.size IS NOT NULL RETURN n._row, n.size"))


def status_of(url, method, path, body=None, **headers):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(method, path, body, headers)
        return connection.getresponse().status


def test_a_whole_review_by_keyboard(sizes):
    with serving(sizes) as url, open_page() as page:
        keys, counts = page.keyboard, page.locator("#counts")
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        expect(page.locator("#value")).to_have_text("size = 100")
        keys.type("aarje")
        expect(page.locator("#own")).to_have_value("96")
        keys.type("a rat\n")
        expect(page.locator("#message")).to_contain_text("Type a whole number")
        page.fill("#own", "7")
        keys.press("Enter")
        expect(page.locator("#value")).to_have_text("size = 95")
        assert written(sizes) == {100: 100, 99: 99, 96: 7}

        keys.press("/")
        expect(page.locator("#least")).to_be_focused()
        keys.type("57\nA")
        expect(counts).to_have_text("56 open · 43 accepted · 1 rejected")
        expect(page.locator("#empty")).to_be_visible()
        assert min(written(sizes)) == 57
        keys.press("u")
        expect(counts).to_have_text("96 open · 3 accepted · 1 rejected")

        page.select_option("#status", "accepted")
        keys.type("jt")
        expect(counts).to_have_text("97 open · 2 accepted · 1 rejected")
        assert written(sizes) == {100: 100, 96: 7}
        page.reload()
        expect(page.locator("#place")).to_have_text("1\N{EN DASH}50 of 97")
        keys.type("]k")
        expect(page.locator("#value")).to_have_text("size = 48")


def test_a_flagged_value_is_found_and_kept(sizes):
    ReviewList(sizes).decide(Decision("accept", Filter(least=0.98)))
    sizes.run("MATCH (i:Imputation {row: 99}) SET i.flag = 'row_changed'")
    with serving(sizes) as url, open_page() as page:
        page.goto(url)
        expect(page.locator("#value")).to_have_text("size = 97")
        page.select_option("#status", "flagged")
        expect(page.locator("#reason")).to_contain_text("Its row has changed")
        page.click("#confirm")
        expect(page.locator("#empty")).to_be_visible()
    assert written(sizes) == {98: 98, 99: 99, 100: 100}
    assert not sizes.run("MATCH (i:Imputation) WHERE i.flag IS NOT NULL RETURN i.row")


def test_evidence_is_shown_and_markup_stays_text(cli, tmp_path):
    rows = [{"code": f"k{n % 4}", "<i>note": f"{MARKUP}{n % 4}", "side": f"s{n % 3}"} for n in range(120)]
    rows[9]["code"] = rows[5]["<i>note"] = ""
    source = data.write_tables(tmp_path / "in", {"t": rows})
    cli("clean", source, "--out", tmp_path / "out", "--min-confidence", 1, "--engine", "rules")
    with open_store(str(tmp_path / "out/graph")) as store, serving(store) as url, open_page() as page:
        page.goto(url)
        expect(page.locator("#cells li")).to_have_count(2)
        page.select_option("#rule", label="Rows of t with the same code have the same <i>note.")
        expect(page.locator("#cells li")).to_have_count(1)
        expect(page.locator("#value")).to_have_text(f"<i>note = {MARKUP}1")
        expect(page.locator("#records")).to_contain_text("donor")
        expect(page.locator("#records .target")).to_contain_text(MARKUP)
        assert page.locator("body img, body script, body i").count() == 0
        assert fits_a_phone(page)
        page.select_option("#field", label="t.code")
        expect(page.locator("#empty")).to_be_visible()


def test_only_the_page_with_its_token_gets_in(sizes):
    with serving(sizes) as url:
        address = urlsplit(url)
        decide = f"/api/decide?{address.query}"
        assert address.hostname == "127.0.0.1"
        assert status_of(url, "GET", "/") == 403
        assert status_of(url, "POST", "/api/decide?token=%C3%A9", ACCEPT_ALL) == 403
        assert status_of(url, "POST", decide, ACCEPT_ALL, Origin="http://127.0.0.1:1") == 403
        assert status_of(url, "POST", decide, ACCEPT_ALL, Origin="null") == 403
        assert status_of(url, "POST", decide, ACCEPT_ALL, Host="site.example", Origin="http://site.example") == 400
        assert status_of(url, "GET", decide) == 405
        assert status_of(url, "POST", decide, json.dumps({"action": "accept", "cells": {"lest": 1}})) == 400
        assert written(sizes) == {}
        assert status_of(url, "POST", decide, ACCEPT_ALL, Origin=f"http://{address.netloc}") == 200
        assert len(written(sizes)) == 100


def test_the_command_prints_its_address_and_stops_on_ctrl_c(cli, tmp_path):
    location = str(tmp_path / "store")
    with open_store(location, create=True) as store:
        suggest_sizes(store, 3)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cli("review", "--store", location, "--port", taken.getsockname()[1], error="is taken")
    command = [sys.executable, "-m", "graphmend", "review", "--store", location]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert status_of(url, "POST", f"/api/decide?{urlsplit(url).query}", ACCEPT_ALL) == 200
            process.send_signal(signal.SIGINT)
            assert "3 are accepted, 0 rejected and 0 still open." in process.communicate(timeout=30)[0]
            assert process.returncode == 0
        finally:
            process.kill()


def test_a_repair_shows_the_old_value_beside_the_new(cli, tmp_path):
    cli("load", data.write_tables(tmp_path / "in", shops({(8, "town"): MARKUP})), "--store", tmp_path / "graph")
    with open_store(str(tmp_path / "graph")) as store:
        repair(store, {("shops", 8, "town"): "Chemnitz"}, fixes=False)
        with serving(store) as url, open_page() as page:
            page.goto(url)
            expect(page.locator("#value del")).to_have_text(MARKUP)
            expect(page.locator("#facts")).to_contain_text("99% likely to be wrong")
            page.keyboard.press("a")
            expect(page.locator("#counts")).to_contain_text("1 accepted")
        assert store.run("MATCH (n:shops {_row: 8}) RETURN n.town") == [("Chemnitz",)]
