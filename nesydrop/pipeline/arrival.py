"""Whether tonight's drop has arrived, and is complete."""

import os
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TypedDict

from nesydrop.pipeline.workspace import When, Workspace
from nesydrop.services.drops import MARKER, Listing, list_drop

DATE = "{as_of}"


class Arrival(TypedDict):
    ready: bool
    drop: str
    reason: str


def check_arrival(workspace: Workspace, as_of: When, drop: str | None = None) -> Arrival:
    day = workspace.as_of(as_of)
    pattern = drop_pattern(workspace, drop)
    location = pattern.replace(DATE, day.isoformat())
    wait = _reason_to_wait(workspace, list_drop(location), None if DATE in pattern else day)
    return {"ready": not wait, "drop": location, "reason": f"The drop {location} {wait or 'is complete'}."}


def drop_pattern(workspace: Workspace, drop: str | None = None) -> str:
    """Where drops arrive, with `DATE` still in it."""
    pattern = drop or os.environ.get("NESYDROP_DROP") or workspace.settings.operations.drop
    return pattern if "://" in pattern else str(workspace.root / Path(pattern).expanduser())


def _reason_to_wait(workspace: Workspace, listing: Listing, must_follow: date | None) -> str | None:
    """A drop that is overwritten each night `must_follow` the as-of day, or it is still yesterday's."""
    if listing.uploading:
        return f"is still being uploaded: {listing.uploading[0]}"
    if not listing.tables:
        return "has not arrived"
    if must_follow and workspace.as_of_at(listing.modified) < must_follow:
        return f"was last written at {listing.modified:%Y-%m-%d %H:%M} UTC, before {must_follow} had ended"
    if listing.marked and listing.marked >= listing.modified:
        return None
    # Tonight's marker may have overtaken a large table. Last night's says that tonight's is still to come.
    if listing.marked and workspace.as_of_at(listing.marked) < (must_follow or date.min):
        return f"has changed since its {MARKER} file was written"
    quiet = (datetime.now(UTC) - listing.modified).total_seconds()
    if max(quiet, 0) < workspace.settings.operations.settle_seconds:
        return f"changed {quiet:.0f} seconds ago, so it may still be being uploaded"
    return None
