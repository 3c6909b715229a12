"""The turn of a canvas that reads files, which begins by finding the message's."""

from dataclasses import dataclass
from typing import ClassVar

from google.adk.agents import Context

from ..adk_compat import is_called_as_tool
from ..core.errors import Unusable, WorkflowError
from ..core.state import START_STATE
from ..core.turn import Turn
from .inputs import FileInput, with_attachments
from .uploads import read_message


@dataclass(frozen=True)
class FileTurn(Turn):
    """Also sets `user_files`, and each file input that names an attachment."""

    takes_files: ClassVar[bool] = True

    async def begin(self, callback_context: Context) -> None:  # type: ignore[override]
        ctx, state = callback_context.get_invocation_context(), callback_context.state
        try:
            message = await read_message(ctx)
        except Unusable as error:
            raise WorkflowError(str(error)) from None
        for key, declared in self.inputs.items():
            if isinstance(declared, FileInput):
                given = state.get(key)
                if (files := with_attachments(given, message.files)) != given:
                    state[key] = files
        super().begin(callback_context)
        keys = {"user_input": message.text, "user_files": message.files}
        if is_called_as_tool(ctx):
            # A write would be passed on to the caller, which may have these keys too.
            callback_context.session.state.update(keys)
        else:
            state.update(keys)
        if START_STATE in state:
            state[START_STATE] = state[START_STATE] | keys
