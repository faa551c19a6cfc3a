"""Where a workspace stands."""

from typing import Any

from nesydrop.pipeline.data import ingests
from nesydrop.pipeline.exports import INDEX, NIGHTS, current_edition
from nesydrop.pipeline.stored_plan import bullets, suspect_data
from nesydrop.pipeline.workspace import Workspace

MODELS_SHOWN = 5


def status(workspace: Workspace) -> dict[str, Any]:
    """For JSON. It names no student."""
    accepted, champion = ingests(workspace.store), workspace.registry.champion()
    night = None
    if accepted:  # The store may have moved since.
        report = accepted[-1]["report_url"]
        accepted[-1]["report_url"] = workspace.link(report[report.rindex("validation/") :])
    if latest := current_edition(workspace.store, NIGHTS):
        night = {**latest[1], "cohorts": list(latest[1]["cohorts"]), "suspect": suspect_data(latest[1])}
        night["index_url"] = workspace.link(f"{latest[0]}/{INDEX}")
    return {
        "workspace": str(workspace.root),
        "store": workspace.store.url(),
        "data": accepted[-1] if accepted else None,
        "champion": champion and champion.number,
        "models": [
            version.model_dump(mode="json") | {"is_starter": version.is_starter}
            for version in workspace.registry.versions()
        ],
        "night": night,
    }


def status_text(state: dict[str, Any]) -> str:
    data, night = state["data"], state["night"]
    rows = [("Workspace", state["workspace"]), ("Store", state["store"])]
    if data:
        rows += [
            ("Data", f"version {data['data_version']}, {data['verdict']} as of {data['as_of']}"),
            ("", data["report_url"]),
        ]
    else:
        rows.append(("Data", "none yet: run `nesydrop run DROP`"))
    rows.append(("Champion", f"version {state['champion']}" if state["champion"] else "none yet"))
    for age, model in enumerate(reversed(state["models"])):
        if age < MODELS_SHOWN or model["number"] == state["champion"]:
            rows += _model_rows(model, state["champion"])
    if night:
        summary = (
            f"{len(night['cohorts'])} cohorts as of {night['as_of']}, by version {night['model_version']}"
        )
        rows += [("Published", summary), ("", night["index_url"])]
        for label, key in ("Held back", "held_back"), ("Failed", "failed"), ("Check", "suspect"):
            rows += [(label, line.removeprefix("- ")) for line in bullets(night[key]).splitlines()]
    else:
        rows.append(("Published", "nothing yet"))
    return "\n".join(f"{label:<12}{text}" for label, text in rows)


def _model_rows(model: dict[str, Any], champion: int | None) -> list[tuple[str, str]]:
    verdict, standing = model["verdict"], model["standing"].replace("_", " ")
    if model["number"] == champion:
        standing = "champion"
    elif standing == "promoted":
        standing = "kept for rollbacks and backfills"
    elif standing == "challenger":
        standing = (
            "not judged yet" if not verdict else "waits to be promoted" if verdict["passed"] else "refused"
        )
    learned = f"trained as of {model['as_of']} on {len(model['cohorts'])} cohorts"
    if model["is_starter"]:
        learned = "the starter, trained on OULAD"
    reasons = verdict["reasons"] if verdict and standing in ("champion", "refused") else ()
    return [
        (f"Version {model['number']}", f"{standing}; {learned}"),
        *(("", f"- {reason}") for reason in reasons),
    ]
