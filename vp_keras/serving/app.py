"""The routes of TensorFlow Serving's REST API."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import NoReturn

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from vp_keras.serving.guard import Guard
from vp_keras.serving.limits import Limits, Refusal, quoted
from vp_keras.serving.predicting import Predictor
from vp_keras.serving.versions import Versions

POLL_SECONDS = 1  # TensorFlow Serving's default.


def create_app(versions: Versions, limits: Limits, local_names: set[str] | None) -> FastAPI:
    predictor = Predictor(limits)

    async def predict(request: Request) -> Response:
        number, model = versions.find(*_asked_for(request))
        body, media = await predictor(request.scope["exchange"], request.query_params, model)
        return Response(body, media_type=media, headers={"Model-Version": str(number)})

    async def status(request: Request) -> Response:
        return JSONResponse({"model_version_status": versions.status(*_asked_for(request))})

    async def metadata(request: Request) -> Response:
        number, model = versions.find(*_asked_for(request))
        spec = {"name": versions.name, "signature_name": "", "version": str(number)}
        signatures = {"signature_def": {"signature_def": model.signature_defs}}
        return JSONResponse({"model_spec": spec, "metadata": signatures})

    async def malformed(request: Request, _: Exception) -> NoReturn:
        path = request.scope["path"]
        raise Refusal(
            400 if path.startswith("/v1/") else 404,
            f"Malformed request: {quoted(f'{request.method} {path}')}. This server answers GET "
            f"/v1/models/{versions.name}[/versions/N][/metadata] and POST "
            f"/v1/models/{versions.name}[/versions/N]:predict.",
        )

    async def watch() -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await asyncio.to_thread(versions.refresh)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        watching = asyncio.create_task(watch())
        yield
        watching.cancel()

    app = FastAPI(
        lifespan=lifespan,
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers={404: malformed, 405: malformed},
    )
    routes = ("POST", ":predict", predict), ("GET", "/metadata", metadata), ("GET", "", status)
    for method, ending, endpoint in routes:
        for model in "/v1/models/{name}", "/v1/models/{name}/versions/{version}":
            app.add_route(model + ending, endpoint, [method])
    app.add_middleware(Guard, limits=limits, local_names=local_names)
    return app


def _asked_for(request: Request) -> tuple[str, str | None]:
    return request.path_params["name"], request.path_params.get("version")
