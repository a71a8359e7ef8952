"""The review page's server: on loopback only, for requests that bring its token and come from its own page."""

import logging
import secrets
import socket
import threading
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import flask
import msgspec
from werkzeug.serving import make_server

from graphmend.graph_schema.errors import GraphmendError, InputError
from graphmend.services.review.page.checks import BrokenRuleError
from graphmend.services.review.page.decisions import Decision, Settlement
from graphmend.services.review.page.reading import PageRequest, Search
from graphmend.services.review.review_list import ReviewList
from graphmend.services.templates import TEMPLATES

T = TypeVar("T")
HOST = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Files(NamedTuple):
    folder: Path
    write: Callable[[], list[str]]
    """It gives the names of the files."""


class ReviewServer:
    def __init__(self, review_list: ReviewList, port: int = 0, files: Files | None = None) -> None:
        token, self._turn = secrets.token_urlsafe(24), threading.Lock()
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its access log would print the token
        try:
            listener = socket.create_server((HOST, port))
        except OSError as error:
            raise InputError(f"Port {port} is taken or not allowed. Leave out --port to get a free one.") from error
        with listener:
            self._server = make_server(
                HOST, port, _app(review_list, files, token, self._turn), threaded=True, fd=listener.fileno()
            )
            self.url = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"

    def serve(self) -> None:
        """Answer until Ctrl-C or `stop`. A decision that is being written is finished, and no other begins."""
        self._server.serve_forever(poll_interval=0.1)
        self._turn.acquire()

    def stop(self) -> None:
        self._server.shutdown()


def _app(review_list: ReviewList, files: Files | None, token: str, turn: threading.Lock) -> flask.Flask:
    app = flask.Flask(__name__, static_url_path=f"/{token}")
    app.config["MAX_CONTENT_LENGTH"] = 1_000_000
    # Another site can point its own name at loopback, and its requests then carry that name.
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]

    @app.before_request
    def admit() -> tuple[dict[str, str], int] | None:
        request = flask.request
        if request.headers.get("Origin", own := f"http://{request.host}") != own:
            return {"error": "Only the review page itself may call this server."}, 403
        # A module's imports drop the query of its address, so its token is in the path.
        given = request.args.get("token", request.path.split("/")[1])
        if not secrets.compare_digest(given.encode(), token.encode()):
            return {"error": "Open the whole address that `graphmend review` printed, with its token."}, 403
        return None

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(GraphmendError)
    @app.errorhandler(msgspec.DecodeError)
    def refuse(error: Exception) -> tuple[dict[str, object], int]:
        return {"error": str(error), "may_insist": isinstance(error, BrokenRuleError)}, 400

    @app.get("/")
    def page() -> str:
        return TEMPLATES.get_template("review/review.html").render(token=token, folder=files and str(files.folder))

    @app.get("/theme.css")
    def theme() -> flask.Response:
        return flask.Response(
            resources.files("graphmend.services").joinpath("theme.css").read_bytes(), mimetype="text/css"
        )

    def offer(name: str, body: type[T], answer: Callable[[T], dict[str, Any]]) -> None:
        def view() -> dict[str, Any]:
            asked = msgspec.json.decode(flask.request.get_data(), type=body)
            with turn:  # a store has one connection
                return answer(asked)

        app.add_url_rule(f"/api/{name}", name + "_api", view, methods=["POST"])

    reader = review_list.reader
    offer("overview", object, lambda _: reader.overview() | review_list.state())
    offer("page", PageRequest, lambda asked: reader.page(asked) | review_list.state())
    offer("detail", str, reader.detail)
    offer("search", Search, reader.search)
    offer("preview", Decision, reader.preview)
    offer("decide", Decision, review_list.decide)
    offer("settle", Settlement, review_list.settle)
    offer("undo", object, lambda _: review_list.undo())
    offer("redo", object, lambda _: review_list.redo())
    if files:
        offer("write", object, lambda _: {"files": files.write()})
    return app
