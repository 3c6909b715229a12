"""The agent for a `retrieve` node."""

from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from pydantic import Field, InstanceOf

from ..core.template import Template
from ..knowledge.search import KnowledgeBase, Query, search
from .leaf import LeafAgent


class RetrieveAgent(LeafAgent):
    """Finds the passages in some knowledge bases that match a query best."""

    # `adk web` fails on a field that it cannot write as JSON, unless it is excluded.
    bases: list[InstanceOf[KnowledgeBase]] = Field(exclude=True)
    query: Template = Field(exclude=True)
    top_k: int = 4
    # Mock runs turn this off, so that they call no service.
    uses_embeddings: bool = True

    async def work(self, context: ReadonlyContext) -> list[dict[str, Any]]:
        query = Query(await self.query(context), self.top_k, self.uses_embeddings)
        return await search(self.bases, query)
