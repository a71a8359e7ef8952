"""Wherever an address with a password is given, the password is neither printed nor left on the disk."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmend.graph_schema.passwords import holds_password, without_password
from tests.support.servers import free_port

FORMS = [
    "bolt://neo4j:{password}@127.0.0.1:{port}",
    "neo4j:{password}@127.0.0.1:{port}",
    "neo4j://127.0.0.1:{port}?password={password}",
    "jdbc:neo4j://127.0.0.1:{port}?user=neo4j&password={password}",
    "jdbc:sqlserver://127.0.0.1:{port};user=me;password={password}",
    "host=127.0.0.1 port={port} password={password}",
]


@given(st.sampled_from(FORMS), st.text(st.sampled_from("/#?@:;&=[]% \n'\\x")), st.text(st.sampled_from("/#?@:;&= x")))
def test_any_password_is_left_out(form, before, after):
    address = form.format(password=f"Q{before}Z{after}Q", port=1)
    assert holds_password(address)
    assert not {"Q", "Z"} & set(without_password(address))


@pytest.mark.parametrize(
    "address",
    ["postgresql://reader@db:5432/shop", "bolt://[::1]:7687", "data/key=1/a.csv", "in/12:00/me@work.csv", "a@2x.csv"],
)
def test_other_addresses_and_paths_hold_none(address):
    assert not holds_password(address)


def test_a_file_whose_name_looks_like_a_login_is_read(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "at12:00@home.csv").write_text("a,b\n1,2\n")
    assert "1 rows" in cli("profile", "at12:00@home.csv").out


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("password", ["hunter2/hunter2", "hunter2#'hunter2\\"])
def test_no_message_shows_it(cli, form, password, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    address = form.format(password=password, port=free_port())
    for arguments, error in [
        (("load", "t.csv", "--store", address), "NEO4J_PASSWORD"),
        (("profile", address), "URL"),
        (("submit", "load", address, "--store", "graph"), "may hold no password"),
        (("submit", "mine", "--store", address), "may hold no password"),
        (("clean", "t.csv", "--out", address), "--out"),
        (("profile", "t.csv", f"--config={address}"), "***"),
        (("mine", address, "--store", "graph"), "***"),
        ((address,), "***"),
    ]:
        assert "hunter2" not in cli(*arguments, error=error).err
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
