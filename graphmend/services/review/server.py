"""The review page's server: on loopback only, for requests that bring its token and come from its own page."""

import logging
import secrets
import socket
import threading
from collections.abc import Callable
from importlib.resources import files
from typing import Annotated, Any, TypeVar

import flask
import msgspec
from werkzeug.serving import make_server

from graphmend.graph_schema.errors import GraphmendError, InputError
from graphmend.services.review.review_list import Decision, Filter, ReviewList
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


class PageRequest(msgspec.Struct):
    cells: Filter
    offset: Annotated[int, msgspec.Meta(ge=0)] = 0


class ReviewServer:
    def __init__(self, review_list: ReviewList, port: int = 0) -> None:
        token, self._turn = secrets.token_urlsafe(24), threading.Lock()
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its access log would print the token
        try:
            listener = socket.create_server((HOST, port))
        except OSError as error:
            raise InputError(f"Port {port} is taken or not allowed. Leave out --port to get a free one.") from error
        with listener:
            self._server = make_server(
                HOST, port, _app(review_list, token, self._turn), threaded=True, fd=listener.fileno()
            )
            self.url = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"

    def serve(self) -> None:
        """Answer until Ctrl-C or `stop`. A decision that is being written is finished, and no other begins."""
        self._server.serve_forever(poll_interval=0.1)
        self._turn.acquire()

    def stop(self) -> None:
        self._server.shutdown()


def _app(review_list: ReviewList, token: str, turn: threading.Lock) -> flask.Flask:
    app = flask.Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 1_000_000
    # Another site can point its own name at loopback, and its requests then carry that name.
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]

    @app.before_request
    def admit() -> tuple[dict[str, str], int] | None:
        request = flask.request
        if request.headers.get("Origin", own := f"http://{request.host}") != own:
            return {"error": "Only the review page itself may call this server."}, 403
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            return {"error": "Open the whole address that `graphmend review` printed, with its token."}, 403
        return None

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(GraphmendError)
    @app.errorhandler(msgspec.DecodeError)
    def refuse(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.get("/")
    def page() -> str:
        return TEMPLATES.get_template("review/review.html").render(token=token)

    @app.get("/theme.css")
    def theme() -> flask.Response:
        return flask.Response(files("graphmend.services").joinpath("theme.css").read_bytes(), mimetype="text/css")

    def offer(name: str, body: type[T], answer: Callable[[T], dict[str, Any]]) -> None:
        def view() -> dict[str, Any]:
            asked = msgspec.json.decode(flask.request.get_data(), type=body)
            with turn:  # a store has one connection
                return answer(asked)

        app.add_url_rule(f"/api/{name}", name + "_api", view, methods=["POST"])

    offer("choices", object, lambda _: review_list.choices())
    offer("page", PageRequest, lambda asked: review_list.page(asked.cells, asked.offset))
    offer("detail", str, review_list.detail)
    offer("decide", Decision, review_list.decide)
    offer("undo", object, lambda _: review_list.undo())
    return app
