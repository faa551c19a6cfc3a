"""Telling the data team that a night needs them."""

import json
import logging
import os
from datetime import UTC, datetime
from urllib.request import Request, urlopen
from uuid import uuid4

from nesydrop.pipeline.workspace import Workspace

log = logging.getLogger(__name__)

WEBHOOK = "NESYDROP_WEBHOOK_URL"


def notify(workspace: Workspace, subject: str, detail: str = "", link: str | None = None) -> None:
    """Log an alert, post it and store it. It never raises, since the outage may be the news.

    A chat service is outside the university's store, so it gets the subject and link only: a refused drop's
    detail quotes students' rows.
    """
    log.warning("%s", "\n".join(filter(None, [subject, detail, link])))
    if webhook := os.environ.get(WEBHOOK):
        body = json.dumps({"text": "\n".join(filter(None, [f"NeSy-Drop: {subject}", link]))}).encode()
        try:
            urlopen(Request(webhook, body, {"Content-Type": "application/json"}), timeout=10).close()
        except Exception as error:  # Its text may quote the address, which is a secret.
            log.error("The alert could not be posted to %s: %s.", WEBHOOK, type(error).__name__)
    now = datetime.now(UTC)
    try:
        alert = {"time": now.isoformat(), "subject": subject, "detail": detail, "link": link}
        workspace.store.write_json(f"alerts/{now:%Y-%m-%d/%H%M%S}-{uuid4().hex[:8]}.json", alert)
    except Exception as error:
        log.error("The alert could not be stored: %s", error)
