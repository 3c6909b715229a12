"""Lowers the knowledge bases that a canvas's nodes use, and lays out their documents."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ..analysis import Analysis
from ..canvas.model import Node
from ..dataflow.knowledge import Knowledge, bases_named_by
from ..ir import module as ir
from ..ir.knowledge import Documents, Embedding, KnowledgeBase, KnowledgeTool, Retriever
from ..ir.names import Symbol
from ..nodes.config import ModelConfig
from ..providers import endpoint_of
from ..syntax.refs import Ref
from .names import Namer, identifier

_SEARCH_LIBRARIES = (
    "bm25s>=0.3,<0.4",
    "filelock>=3.16",
    "numpy>=1.26",
    "platformdirs>=4",
    "pystemmer>=3",
    "semantic-text-splitter>=0.27,<1",
)


class KnowledgeLowering:
    """Lowers each base of one canvas once, when a node first uses it."""

    def __init__(
        self, analysis: Analysis, namer: Namer, symbol: Callable[[Ref], Symbol]
    ) -> None:
        self._analysis, self._namer, self._symbol = analysis, namer, symbol
        self._bases: dict[str, KnowledgeBase] = {}
        # These are the documents of the bases that are used, by their paths in the package.
        self.files: dict[str, bytes] = {}

    def with_bases(self, call: ir.Call, node: Node) -> ir.Call:
        """Puts the bases that a `retrieve` node names in the place of their names."""
        if not (names := dict.fromkeys(name for name, _ in bases_named_by(node))):
            return call
        bases = [self._base(name) for name in names]
        return replace(call, arguments=call.arguments | {"bases": bases})

    def tools_of(self, node: Node) -> Iterator[KnowledgeTool]:
        for tool in self._analysis.fields[node].tools:
            if tool.kind == "knowledge":
                description = self._analysis.knowledge[tool.name].spec.description
                yield KnowledgeTool(self._base(tool.name), tool.short_name, description)

    def _base(self, name: str) -> KnowledgeBase:
        if name not in self._bases:
            base = self._analysis.knowledge[name]
            variable = self._namer.shared_variable(
                identifier(f"{name} knowledge", start="base_")
            )
            if base.retriever:
                self._bases[name] = Retriever(
                    variable, name, self._symbol(base.retriever)
                )
            else:
                self._bases[name] = self._documents(variable, name, base)
        return self._bases[name]

    def _documents(self, variable: str, name: str, base: Knowledge) -> Documents:
        folder = f"knowledge/{self._namer.folder(self._analysis.source.path, name)}"
        for source, content in base.documents.items():
            steps = ("__up__" if step == ".." else step for step in source.split("/"))
            self.files["/".join([folder, *steps])] = content
        requirements = (*_SEARCH_LIBRARIES, *sorted(base.libraries))
        embedding = _embedding(base.spec.embedding) if base.spec.embedding else None
        return Documents(variable, name, folder, embedding, requirements)


def _embedding(config: ModelConfig) -> Embedding:
    endpoint = endpoint_of(config)
    assert endpoint
    settings = {
        "provider": config.provider,
        "model": config.model.strip(),
        "base_url": endpoint.base_url,
        "api_key_env_var": endpoint.key_variable,
        "timeout": config.timeout,
        "params": config.params,
    }
    return Embedding(endpoint, settings)
