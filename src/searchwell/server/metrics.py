"""`/metrics`. The hosts that were read go only to a caller who has no one else to spy on."""

from starlette.requests import Request
from starlette.responses import Response

from searchwell.server.gate import Gate, bearer
from searchwell.server.routes import Route, endpoint
from searchwell.server.tokens import Tokens
from searchwell.telemetry.prometheus import CONTENT_TYPE, Metrics


def metrics_route(metrics: Metrics, gate: Gate, tokens: Tokens) -> Route:
    async def series(request: Request) -> Response:
        if not (hosts := tokens.is_for_metrics(bearer(request).encode("latin-1"))):
            await gate.admit(request, limited=False)
            identity = request.state.identity
            hosts = tokens.admit_only(identity) and metrics.read_only_by(identity)
        return Response(metrics.render(hosts=hosts), media_type=CONTENT_TYPE)

    return Route(endpoint(series), "open")
