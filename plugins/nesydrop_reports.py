"""An Airflow plugin that shows the store's reports at /nesydrop/, behind Airflow's own sign-in.

Reports name students, so a reader must be allowed to edit the `score` DAG. Every Airflow process loads this
file, so the slow imports wait for a request.
"""

import mimetypes
import os
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlencode

from airflow.plugins_manager import AirflowPlugin
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

# Never inbox/: anyone who can write a page there could otherwise run it as an Airflow user.
REPORTS = (
    "alerts",
    "exports",
    "impact",
    "index.html",
    "latest",
    "models",
    "monitor",
    "nights",
    "tutors",
    "validation",
)


async def show(request: Request) -> Response:
    from airflow.api_fastapi.core_api.security import bearer_scheme, get_user, requires_access_dag

    try:
        user = await get_user(request, None, await bearer_scheme(request))
    except HTTPException:
        airflow = request.scope["root_path"].removesuffix("/nesydrop")
        return RedirectResponse(f"{airflow}/api/v2/auth/login?{urlencode({'next': request.url.path})}")
    await run_in_threadpool(requires_access_dag("PUT", param_dag_id="score"), request, user)
    key = PurePosixPath(request.path_params["key"])
    is_report = key.suffix and key.parts[0] in REPORTS and ".." not in key.parts
    if not is_report or (content := await run_in_threadpool(lambda: store().read(str(key)))) is None:
        raise HTTPException(404, "There is no such report. It may have expired.")
    kind = mimetypes.guess_type(key)[0] or "application/octet-stream"
    return Response(content, media_type=kind, headers={"Cache-Control": "no-store"})


@cache
def store() -> Any:
    from nesydrop.pipeline.workspace import Workspace

    return Workspace.open(os.environ.get("NESYDROP_WORKSPACE") or Path(__file__).parents[1]).store


class Reports(AirflowPlugin):
    name = "nesydrop_reports"
    fastapi_apps = (
        {"name": name, "url_prefix": "/nesydrop", "app": Starlette(routes=[Route("/{key:path}", show)])},
    )
