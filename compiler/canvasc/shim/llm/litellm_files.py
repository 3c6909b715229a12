"""The feature that sends files through LiteLLM in the form that each provider takes.

ADK would upload a PDF to OpenAI's Files API, where it stays, and which compatible servers
lack. LiteLLM leaves out, without a word, a file that it has no form for.
"""

from functools import partial

from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.genai.types import Blob, Content, Part

from ..core.events import parts_of
from ..files.objects import PDF, base_name
from .file_refusal import FileNotTaken
from .litellm_arguments import Arguments, is_litellm, with_edited_arguments
from .model_call import ModelCall, SilenceLimit
from .model_names import prefix_of

_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_AUDIO = ("audio/wav", "audio/x-wav", "audio/mpeg", "audio/mp3")
# A provider that is not listed is sent any file, and refuses for itself.
_ACCEPTED: dict[str, tuple[str, ...]] = {
    "anthropic": (*_IMAGES, PDF),
    "azure": (*_IMAGES, *_AUDIO, PDF),
    "docker_model_runner": (),
    "heroku": (),
    "ollama": _IMAGES,
    "openai": (*_IMAGES, *_AUDIO, PDF),
    "sambanova": (),
}
# ADK puts a part of this type into the request as it is, where it is found again.
_INLINE_PDF = "image/x-canvasc-pdf"


class LiteLlmFiles(ModelCall):
    @classmethod
    def applies_to(cls, model: BaseLlm) -> bool:
        return is_litellm(model)

    def __init__(
        self, model: BaseLlm, request: LlmRequest, stream: bool, silence: SilenceLimit
    ) -> None:
        parts = (part for content in request.contents for part in parts_of(content))
        blobs = [part.inline_data for part in parts if part.inline_data]
        for blob in blobs:
            _check_accepted(blob, model.model)
        if names := [_name_of(blob) for blob in blobs if blob.mime_type == PDF]:
            contents = [_with_inline_pdfs(content) for content in request.contents]
            request = request.model_copy(update={"contents": contents})
            model = with_edited_arguments(model, partial(_as_file_blocks, names))
        super().__init__(model, request, stream, silence)


def _check_accepted(blob: Blob, model: str) -> None:
    accepted = _accepted_by(model)
    if accepted is None or blob.mime_type in accepted:
        return
    remedy = (
        "read it with a `document` node" if blob.mime_type == PDF else "leave it out"
    )
    raise FileNotTaken(
        f"{model} cannot be sent the file {_name_of(blob)!r} ({blob.mime_type}), as it "
        f"takes only {', '.join(['text', *accepted])}: {remedy}, or choose another model"
    )


def _accepted_by(model: str) -> tuple[str, ...] | None:
    if prefix_of(model) != "deepseek":
        return _ACCEPTED.get(prefix_of(model))
    import litellm

    return _IMAGES if litellm.supports_vision(model) else ()


def _name_of(blob: Blob) -> str:
    return base_name(blob.display_name, blob.mime_type)


def _with_inline_pdfs(content: Content) -> Content:
    parts = []
    for part in parts_of(content):
        if part.inline_data and part.inline_data.mime_type == PDF:
            blob = Blob(data=part.inline_data.data, mime_type=_INLINE_PDF)
            part = Part(inline_data=blob)
        parts.append(part)
    return content.model_copy(update={"parts": parts})


def _as_file_blocks(names: list[str], arguments: Arguments) -> None:
    """Makes a `file` block of each PDF. `names` has their names, in order."""
    unused = iter(names)
    for message in arguments["messages"]:
        blocks = message.get("content")
        if not isinstance(blocks, list):
            continue
        for index, block in enumerate(blocks):
            url = block.get("image_url", {}).get("url", "")
            if url.startswith(f"data:{_INLINE_PDF};"):
                data = url.replace(_INLINE_PDF, PDF, 1)
                file = {"filename": next(unused), "file_data": data}
                blocks[index] = {"type": "file", "file": file}
