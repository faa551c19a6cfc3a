"""Settings as the text of a params.yaml, each under its description. Run it to print the defaults."""

import json
import sys
import textwrap

from nesydrop.settings import Settings
from nesydrop.settings.section import Section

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


if __name__ == "__main__":
    sys.stdout.write(params_text(Settings()))
