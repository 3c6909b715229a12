import pytest

from . import workflows as w
from .servers import served_canvases


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """A server of all the small workflows, whose bodies may have a megabyte."""
    canvases = (
        w.ECHO,
        w.TALK,
        w.HELD,
        w.BROKEN,
        w.ASKING,
        w.REFUND,
        w.TYPED,
        w.READING,
    )
    folder, settings = tmp_path_factory.mktemp("api"), {"max_body_bytes": 1_000_000}
    with served_canvases(folder, *canvases, files=w.STEPS, settings=settings) as served:
        yield served
