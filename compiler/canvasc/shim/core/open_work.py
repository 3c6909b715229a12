"""Keeps a workflow from starting while a part of it has yet to be filled in."""

from .errors import WorkflowError


class OpenWork:
    """Lists the functions that are still to be written, and the folders to be filled."""

    def __init__(self, *items: str) -> None:
        self.items = items
        # canvasc's own runtimes set this. They check first, and know if a run is mocked.
        self.is_checked_by_host = False

    @property
    def message(self) -> str:
        return f"the workflow is not ready to run: {'; '.join(self.items)}"

    def __call__(self) -> None:
        if not self.is_checked_by_host:
            raise WorkflowError(self.message)
