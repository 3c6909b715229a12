"""Writes the statements that define knowledge bases, and the tools that search them."""

from ..ir.knowledge import KnowledgeBase, KnowledgeTool, Retriever
from .arguments import given
from .imports import Imports
from .layout import assignment, bracketed, short_call
from .literals import string


def base_statement(base: KnowledgeBase, use: Imports) -> str:
    arguments = [string(base.name)]
    if isinstance(base, Retriever):
        class_name = use.from_shim("knowledge.retriever", "Retriever")
        arguments.append(f"function={use.symbol(base.function)}")
    else:
        class_name = use.from_shim("knowledge.documents", "Documents")
        arguments.append(f"folder={string(base.folder)}")
        if base.embedding:
            opening = f"embedding={use.from_shim('knowledge.embeddings', 'Embedding')}("
            arguments.append(bracketed(opening, given(**base.embedding.settings), ")"))
    return assignment(short_call(f"{base.variable} = {class_name}", arguments))


def knowledge_tool(tool: KnowledgeTool, use: Imports) -> str:
    name = "" if tool.name == tool.base.name else tool.name
    arguments = [tool.base.variable, *given(name=name, about=tool.description)]
    return f"{use.from_shim('knowledge.tool', 'KnowledgeTool')}({', '.join(arguments)})"
