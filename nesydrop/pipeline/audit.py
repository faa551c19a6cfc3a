"""The audit log: who changed the champion, overrode a check, or disclosed or erased data, and when."""

from datetime import UTC, datetime
from uuid import uuid4

from nesydrop.pipeline.workspace import Workspace
from nesydrop.services.store import Record

AUDIT = "audit"


def record_action(workspace: Workspace, action: str, detail: str) -> None:
    """Call it before acting, so that nothing happens unrecorded. An entry never expires."""
    now = datetime.now(UTC)
    entry = {"time": now.isoformat(), "who": workspace.user, "action": action, "detail": detail}
    workspace.store.write_json(f"{AUDIT}/{now:%Y-%m-%dT%H%M%S.%f}-{uuid4().hex[:8]}.json", entry)


def audit_log(workspace: Workspace) -> list[Record]:
    """Oldest first."""
    return [entry for found in workspace.store.list(AUDIT) if (entry := workspace.store.read_json(found.key))]
