"""Writes `.env.example`, which lists the environment variables that an import needs."""

import re
from collections.abc import Mapping

FILE_NAME = ".env.example"
_HEADER = "# Copy this file to .env and fill it in. Keep .env out of version control.\n"


def with_variables(text: str, descriptions: Mapping[str, str]) -> str:
    """Adds the variables that the file lacks, as other workflows may share its folder."""
    entries = [
        f"\n# {' '.join(description.split())}\n{name}=\n"
        for name, description in descriptions.items()
        if not re.search(
            rf"^[#\s]*(export\s+)?{re.escape(name)}\s*=", text, re.MULTILINE
        )
    ]
    return (text or _HEADER) + "".join(entries) if entries else text
