"""The feature for a request with a `form` or a `body`, whose values may be files."""

import re
from typing import Any

from ..files.objects import UNKNOWN_TYPE, is_file
from ..files.storage import read_bytes
from .requests import RequestBuilder, Upload

_MEDIA_TYPE = re.compile(r"[\w.+-]+/[ -~]+", re.ASCII)


class FileUploads(RequestBuilder):
    """A builder that sends a file of the state as its bytes."""

    async def upload_of(self, value: Any) -> Upload | None:
        if not is_file(value):
            return None
        # Whoever uploads a file chooses its type, and httpx would write that as it is.
        is_plain = _MEDIA_TYPE.fullmatch(value["mimeType"])
        data = await read_bytes(self.context, value)
        return Upload(
            value["name"], data, value["mimeType"] if is_plain else UNKNOWN_TYPE
        )
