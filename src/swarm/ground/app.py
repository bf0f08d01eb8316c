"""The ground station's HTTP interface, and who may use it."""

import re
import secrets
import tempfile
import time
from pathlib import Path

from flask import Flask, Response, abort, request
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_json
from werkzeug.exceptions import HTTPException

from swarm.common.documents import MAX_BYTES
from swarm.common.errors import InputError
from swarm.ground.station import Station
from swarm.onboard.orders import OrderWords
from swarm.report.templating import render_template
from swarm.world.schema import Position

HOSTS = ["127.0.0.1", "localhost"]
MAX_DELAY = 5.0  # s from the last state that a page showed to the arrival of its order

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'unsafe-inline' data:; "
    "style-src 'unsafe-inline'; img-src data:; connect-src 'self'; frame-ancestors 'none'; "
    "form-action 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _OrderForm(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    verb: str
    drones: list[str]
    to: Position | None
    seen: float | None
    """The `clock` of the last state that the sender had."""


def create_app(station: Station, token: str) -> Flask:
    """Anyone on this computer may watch. Orders need the token, and come from no other site."""
    app, session = Flask(__name__, static_folder=None), secrets.token_hex(8)
    app.config.update(TRUSTED_HOSTS=HOSTS, MAX_CONTENT_LENGTH=MAX_BYTES + 100_000)
    setup = station.setup | {"session": session, "max_file": MAX_BYTES}
    html = render_template("swarm.ground", "ground.html", setup=setup)

    @app.before_request
    def refuse_other_sites() -> None:
        if request.origin not in (None, f"http://{request.host}"):
            abort(403, "requests from other sites are refused")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> tuple[Response, int]:
        return _json({"error": error.description}), error.code or 500

    @app.get("/")
    def page() -> bytes:
        return html.encode(errors="replace")

    @app.get("/state")
    def state() -> Response:
        own = {"session": session, "clock": time.monotonic(), "authorized": _authorized(token)}
        return _json(station.state() | own)

    @app.get("/routes/<drone>/<int:checksum>")
    def route(drone: str, checksum: int) -> Response:
        return _json(station.route(drone, checksum))

    @app.post("/orders")
    def order() -> tuple[Response, int]:
        if not _authorized(token):
            abort(403, "orders need the token that the ground station printed")
        with tempfile.TemporaryDirectory(prefix="swarm-") as folder:
            try:
                return _json({"id": station.give(_words(Path(folder)))}), 202
            except InputError as error:
                abort(400, str(error).replace(f"{folder}/", ""))

    return app


def _authorized(token: str) -> bool:
    given = request.headers.get("Authorization", "")
    return secrets.compare_digest(given.encode(), f"Bearer {token}".encode())


def _words(folder: Path) -> OrderWords:
    """The order of this request. Any file that came with it is put in `folder`."""
    form = request.form
    try:
        order = _OrderForm.model_validate(
            {key: form.get(key) for key in ("verb", "seen")}
            | {"drones": form.getlist("drones"), "to": form.getlist("to") or None}
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg'].lower()}") from None
    if (
        order.seen is not None
        and time.monotonic() - order.seen > MAX_DELAY
        and order.verb != "hold"
    ):
        raise InputError("it came too late, or from a page whose data had stopped; give it again")
    file = None
    if upload := request.files.get("file"):
        file = folder / (re.sub(r"[^\w .()-]", "_", upload.filename or "")[-60:].lstrip(".") or "_")
        upload.save(file)
    return OrderWords(order.verb, order.drones, order.to, file=file)


def _json(value: object) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), mimetype="application/json")
