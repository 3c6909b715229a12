"""The tool `knowledge:NAME`, with which a model searches a knowledge base."""

from typing import Any

from google.adk.agents import Context
from google.adk.tools.base_tool import BaseTool
from google.genai.types import FunctionDeclaration

from ..core.errors import blamed_on
from ..core.state import as_text
from .search import KnowledgeBase, Query, search

_TOP_K = 4
_PARAMETERS = {
    "type": "object",
    "properties": {
        "query": {
            "type": "string",
            "description": "A question or some keywords, in the documents' language.",
        }
    },
    "required": ["query"],
}


class KnowledgeTool(BaseTool):
    """It gives the model what a `retrieve` node would, under `result`."""

    def __init__(self, base: KnowledgeBase, name: str = "", about: str = "") -> None:
        """`name` is for a base whose own name is not one that providers accept."""
        description = (
            f'Searches the knowledge base "{base.name}", and returns the passages that '
            f"match best, each with its source. {about}"
        )
        super().__init__(name=name or base.name, description=description.strip())
        self.bases = [base]
        self.uses_embeddings = True
        # A mock model calls it, unless that would run the user's code unasked.
        self.canvasc_is_lookup = not hasattr(base, "function")

    @property
    def canvasc_identity(self) -> object:
        return self.bases

    def _get_declaration(self) -> FunctionDeclaration:
        return FunctionDeclaration(
            name=self.name,
            description=self.description,
            parameters_json_schema=_PARAMETERS,
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: Context) -> Any:
        if "query" not in args:
            return {"error": "The parameter `query` is missing. Call again with it."}
        query = Query(as_text(args["query"]), _TOP_K, self.uses_embeddings)
        with blamed_on(tool_context.agent_name):
            return {"result": await search(self.bases, query)}
