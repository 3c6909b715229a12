"""Packs the values that pass through Temporal's history, and names its messages."""

import json
import lzma
from typing import Any

import zstandard
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue

from ...bsp import GraphError
from ...bsp.texts import to_json

WORKFLOW, ANSWER, PING = "canvasc", "answer", "ping"
# One activity runs a node. The other reports on the workflow to whoever follows the run.
STEP, REPORT = "step", "note"
# A run that starts with this key reports what each step has told the user.
REPORTS_TEXT = "reports_text"
# These are keys inside payloads. Their values are in the histories of released versions.
OVERRIDES, SERVICE_LOG, BODY_CHECKPOINT = "cast", "keepsakes", "flight"

# Temporal takes 2 MiB, with what it adds itself.
_MAX_BYTES = 2_000_000
_MAX_UNCOMPRESSED_BYTES = 32_000
_JSON, _COMPRESSED = b"json/plain", b"binary/plain"
# A result is in an outcome several times, so the compressor needs a wide window.
# A workflow packs the inputs of all its ready steps within one short deadline, and again
# at each replay, so the compressor must also be fast.
_COMPRESSION = zstandard.ZstdCompressionParameters(
    compression_level=9, window_log=24, enable_ldm=True
)
# The histories of canvasc 0.1.0 are compressed with xz, whose data starts like this.
_XZ = b"\xfd7zXZ\x00"


class TooLarge(GraphError):
    """A value does not fit in a payload. The message says which."""


def pack(value: Any, what: str) -> RawValue:
    """Returns the value as a payload. `what` names it in the error if it is too large.

    Temporal's own converter would sort the keys. Small values are not compressed, so that
    they stay readable in its UI.
    """
    data, encoding = to_json(value).encode(), _JSON
    if len(data) > _MAX_UNCOMPRESSED_BYTES:
        compressor = zstandard.ZstdCompressor(compression_params=_COMPRESSION)
        data, encoding = compressor.compress(data), _COMPRESSED
    if len(data) > _MAX_BYTES:
        raise TooLarge(
            f"{what} is too large for Temporal: {len(data) / 1e6:.1f} MB compressed, and a "
            f"payload holds {_MAX_BYTES / 1e6:g} MB. Keep large data in a file or a database, "
            "and pass on its name"
        )
    return RawValue(Payload(metadata={"encoding": encoding}, data=data))


def unpack(payload: Payload) -> Any:
    data = payload.data
    if payload.metadata["encoding"] == _COMPRESSED:
        decompress = lzma.decompress if data.startswith(_XZ) else zstandard.decompress
        data = decompress(data)
    return json.loads(data)
