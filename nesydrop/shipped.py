"""The files that `nesydrop init` puts in a workspace, and their upgrade to a new release's."""

import difflib
import json
import textwrap
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import yaml

from nesydrop.settings import Section, Settings

HEADER = "# Every setting of this workspace. Addresses and secrets come from the environment instead.\n"


def params_text(settings: Settings) -> str:
    return HEADER + "".join(
        f"\n{_comment(section.__doc__)}{_block(name, section)}" for name, section in settings
    )


def _block(name: str, section: Section) -> str:
    body = ""
    for key, plain in section.model_dump(mode="json").items():
        body += _comment(type(section).model_fields[key].description)
        if isinstance(value := getattr(section, key), Section):
            body += _block(key, value)
        elif isinstance(plain, dict) and plain:
            body += f"{key}:\n" + "".join(f"  {_json(k)}: {_json(v)}\n" for k, v in plain.items())
        else:
            body += f"{key}: {_json(plain)}\n"
    return f"{name}:\n{textwrap.indent(body, '  ')}" if body else f"{name}: {{}}\n"


def _json(value: object) -> str:
    """JSON is YAML with its text in quotes, so a date typed in its place stays text, as DVC needs."""
    return json.dumps(value, ensure_ascii=False)


def _comment(text: str | None) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(" ".join((text or "").split()), 100))


PARAMS = "params.yaml"
DVC_CONFIG = "[core]\n    no_scm = true\n    analytics = false\n    check_update = false\n"
RECORD = ".shipped.json"
"""The hash of each file as it was shipped, and the defaults that params.yaml then spelled out."""
FIRST_RECORD = Path(__file__).with_name("shipped-0.1.0.json")
"""What 0.1.0 shipped, which left no record in its workspaces."""


def shipped() -> Path:
    """A wheel carries the workspace's files inside the package, and a checkout has them beside it."""
    package = Path(__file__).parent
    return package if (package / "dvc.yaml").exists() else package.parent


def shipped_suites() -> Path:
    return shipped() / "expectations"


def shipped_files() -> dict[str, str]:
    patterns = ("dags/*", "expectations/*", "sources/*/*", "plugins/*", "dvc.yaml", ".dvcignore")
    paths = (path for pattern in patterns for path in sorted(shipped().glob(pattern)))
    return {path.relative_to(shipped()).as_posix(): _text(path) for path in paths if path.is_file()} | {
        PARAMS: params_text(Settings()),
        ".dvc/config": DVC_CONFIG,
        ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
        ".gitignore": "/.nesydrop/\n/data/\n/out/\n__pycache__/\n",
    }


def lay_out(folder: Path, upgrade: bool = False) -> list[str]:
    """Write the shipped files that `folder` lacks and, to upgrade, the unedited ones. Says what changed."""
    record = json.loads((folder / RECORD if (folder / RECORD).exists() else FIRST_RECORD).read_bytes())
    files, hashes, report = shipped_files(), record["files"], []
    for name in dict.fromkeys([PARAMS, *files, *hashes]):
        path, new = folder / name, files.get(name, "")
        old, text = _text(path) if path.exists() else None, new
        if old not in (None, new):
            if not upgrade:
                continue
            if _hash(old) == hashes.get(name):
                report.append(f"{'Replaced' if new else 'Removed'} {name}.")
            elif name != PARAMS:
                report.append(f"Kept {name}, which you have edited.\n{_difference(name, old, new)}")
                continue
            elif _hash(new) == hashes[name]:
                continue
            else:
                chosen = dict(_chosen(yaml.safe_load(old) or {}, record["defaults"], Settings()))
                text = params_text(Settings.check(chosen, path))
                (folder / f"{name}.orig").write_bytes(path.read_bytes())
                report.append(f"Rewrote {name} with your values, and kept yours as {name}.orig.")
        if not new:
            path.unlink(missing_ok=True)
        elif text != old:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        hashes[name] = _hash(new)
        if name == PARAMS:
            record["defaults"] = Settings().model_dump(mode="json")
    (folder / RECORD).write_text(json.dumps(record) + "\n")
    return report


def _chosen(values: dict[str, Any], defaults: dict[str, Any], section: Section) -> Iterator[tuple[str, Any]]:
    """The values that differ from the `defaults` of their day. The others follow this release's."""
    for key, value in values.items():
        if isinstance(inner := getattr(section, key, None), Section) and isinstance(value, dict):
            yield key, dict(_chosen(value, defaults.get(key) or {}, inner))
        elif key not in defaults or value != defaults[key]:
            yield key, value


def _difference(name: str, yours: str, new: str) -> str:
    return "".join(difflib.unified_diff(yours.splitlines(True), new.splitlines(True), name, "shipped"))


def _text(path: Path) -> str:
    """Line endings are normalised, since git may have changed them."""
    return path.read_text(encoding="utf-8", errors="replace")


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]
