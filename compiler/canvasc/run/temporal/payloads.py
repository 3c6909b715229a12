"""What passes through Temporal's history, and the names that it goes by."""

import json
import lzma
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue

from ...bsp import GraphError
from ...bsp.texts import to_json

WORKFLOW, ANSWER, PING = "canvasc", "answer", "ping"
# Activities: running a node, and telling whoever follows the run of what ran in the workflow.
STEP, NOTE = "step", "note"

# Temporal takes 2 MiB, with what it adds itself.
_LARGEST = 2_000_000
_LARGEST_PLAIN = 32_000
_JSON, _COMPRESSED = b"json/plain", b"binary/plain"
# A result is in an outcome several times, so the window has to be wide.
_WIDEST_WINDOW = 1 << 24


class TooLarge(GraphError):
    """The message names what cannot be sent."""


def pack(value: Any, what: str) -> RawValue:
    """Small ones stay readable in Temporal's UI. Its own JSON would sort the keys."""
    data, encoding = to_json(value).encode(), _JSON
    if len(data) > _LARGEST_PLAIN:
        method = {
            "id": lzma.FILTER_LZMA2,
            "preset": 1,
            "dict_size": min(len(data), _WIDEST_WINDOW),
        }
        data, encoding = lzma.compress(data, filters=[method]), _COMPRESSED
    if len(data) > _LARGEST:
        raise TooLarge(
            f"{what} is too large for Temporal: {len(data) / 1e6:.1f} MB compressed, and a "
            f"payload holds {_LARGEST / 1e6:g} MB. Keep large data in a file or a database, "
            "and pass on its name"
        )
    return RawValue(Payload(metadata={"encoding": encoding}, data=data))


def unpack(payload: Payload) -> Any:
    is_compressed = payload.metadata["encoding"] == _COMPRESSED
    return json.loads(lzma.decompress(payload.data) if is_compressed else payload.data)
