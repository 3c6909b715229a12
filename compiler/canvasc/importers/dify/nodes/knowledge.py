"""Converts a knowledge-retrieval node. An export has no documents, so each dataset is a folder to fill."""

from typing import Any

from ...result import Json
from ..converter import Converter
from ..fields import as_flag, as_list, as_number, as_object, as_selector, as_text
from ..texts import EMPTY
from ..values import Output
from ..variables import selectors_in

_USUAL_TOP_K = 4
_AS_IN_DIFY = (
    "[{{'content': passage.content, 'title': passage.source.split('/')[-1], "
    "'metadata': {{'document_name': passage.source.split('/')[-1], 'score': passage.score, "
    "'dataset_name': passage.source.split('/')[1]}}}} for passage in {passages}]"
)


def knowledge_bases(converter: Converter, dataset_ids: list[Any]) -> list[str]:
    """Returns the name of each dataset's knowledge base, which its first user adds."""
    builder, made = converter.builder, converter.context.shared
    bases = builder.settings.setdefault("knowledge", {})
    # People take the ids out of an export that they share.
    ids = [as_text(id_) for id_ in dataset_ids] or [f"of {converter.node.id}"]
    for id_ in ids:
        if ("dataset", id_) not in made:
            name = made["dataset", id_] = f"dataset_{len(bases) + 1}"
            description = f"The documents that `{converter.node.title}` searches."
            converter.steps.knowledge_base(name)["description"] = description
    text = "the search is by keyword, with no reranking. Give the knowledge base an `embedding` to search by meaning"
    converter.note("differs", text)
    return [made["dataset", id_] for id_ in dict.fromkeys(ids)]


class KnowledgeRetrieval(Converter):
    def outputs(self) -> dict[str, Output]:
        self._key = self.new_key()
        return {"result": Output(self._key, "array[object]")}

    def draw(self) -> None:
        data = self.data
        settings: Json = {}
        if data.get("retrieval_mode") != "single":
            settings = as_object(data.get("multiple_retrieval_config"))
        elif len(as_list(data.get("dataset_ids"))) > 1:
            self.note(
                "differs", "all its datasets are searched, and no model picks one"
            )
        has_threshold = as_flag(settings.get("score_threshold_enabled"), default=True)
        if has_threshold and as_number(settings.get("score_threshold")):
            text = "its score threshold, as these scores are on another scale"
            self.note("not carried over", text)
        if data.get("metadata_filtering_mode") in ("automatic", "manual"):
            self.note("not carried over", "its filter on the documents' metadata")

        is_reshaped = self._is_read_beyond_context()
        passages = self.new_key("passages") if is_reshaped else self._key
        config = {
            "from": knowledge_bases(self, as_list(data.get("dataset_ids"))),
            "query": self._query(),
            "topK": max(int(as_number(settings.get("top_k")) or _USUAL_TOP_K), 1),
            "outputKey": passages,
        }
        self.add("retrieve", config)
        if is_reshaped:
            assigned = {self._key: _AS_IN_DIFY.format(passages=passages)}
            self.add("custom", {"assign": assigned}, f"Results of {self.node.title}")

    def _query(self) -> Any:
        selector = self.data.get("query_variable_selector")
        if not as_selector(selector):
            self.note("to do", "it has no query")
            return EMPTY
        return self.template_of([self.read(selector)], "prompt") or EMPTY

    def _is_read_beyond_context(self) -> bool:
        """A model's context takes only each passage's `content`, which needs no other shape."""
        return any(
            selector[0] == self.node.id
            for node in self.context.schedule.nodes
            for name, value in node.data.items()
            if (node.type, name) != ("llm", "context")
            for selector in selectors_in(value)
        )
