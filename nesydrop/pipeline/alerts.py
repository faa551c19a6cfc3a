"""Telling the data team that a night needs them."""

import logging
import os
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlencode, urlsplit
from uuid import uuid4

from nesydrop.pipeline.workspace import Workspace

log = logging.getLogger(__name__)

ALERTS = "alerts"
WEBHOOK = "NESYDROP_WEBHOOK_URL"
UNWANTED = ("version", "title", "type", "attachments")
"""The other fields of Apprise's own JSON."""


def notify(workspace: Workspace, subject: str, detail: str = "", link: str | None = None) -> None:
    """Log an alert, post it and store it. It never raises, since the outage may be the news.

    A chat service is outside the university's store, so it gets the subject and link only: a refused drop's
    detail quotes students' rows. Without a `link`, it leads to the stored alert.
    """
    now = datetime.now(UTC)
    key = f"{ALERTS}/{now:%Y-%m-%d/%H%M%S}-{uuid4().hex[:8]}.json"
    link = link or workspace.link(key)
    log.warning("%s", "\n".join(filter(None, [subject, detail, link])))
    if (address := os.environ.get(WEBHOOK)) and not _post(address, f"NeSy-Drop: {subject}\n{link}"):
        log.error("The alert could not be posted to %s.", WEBHOOK)
    try:
        alert = {"time": now.isoformat(), "subject": subject, "detail": detail, "link": link}
        workspace.store.write_json(key, alert)
    except Exception as error:
        log.error("The alert could not be stored: %s", error)


def _post(address: str, text: str) -> bool:
    """Apprise knows the webhooks of Teams, Slack and others. Any other web address gets {"text": ...}."""
    from apprise import Apprise, AppriseAsset

    logging.getLogger("apprise").disabled = True  # It may quote the address, which is a secret.
    sender = Apprise(asset=AppriseAsset(image_url_mask="", image_url_logo=""))
    if not sender.add([address]) and (url := urlsplit(address)).scheme in ("http", "https"):
        query = [(f"-{name}", value) for name, value in parse_qsl(url.query)]
        query += [(":message", "text"), *((f":{name}", "") for name in UNWANTED)]
        sender.add([url._replace(scheme=url.scheme.replace("http", "json"), query=urlencode(query)).geturl()])
    return bool(sender.notify(text))
