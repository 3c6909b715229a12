"""The table from each type of Dify's nodes to its converter."""

from pkgutil import resolve_name

from ..converter import Converter

# Each converter is named as `module:class`, within this package.
_CONVERTERS = {
    # These begin and end a run.
    "start": "start:Start",
    "trigger-webhook": "start:Trigger",
    "trigger-schedule": "start:Trigger",
    "trigger-plugin": "start:Trigger",
    "iteration-start": "start:BodyStart",
    "loop-start": "start:BodyStart",
    "answer": "answer:Answer",
    "end": "end:End",
    # These make text, and choose among values.
    "llm": "llm:Llm",
    "template-transform": "template:TemplateTransform",
    "variable-aggregator": "aggregator:Aggregator",
    # These steer the run.
    "if-else": "if_else:IfElse",
    "question-classifier": "classifier:Classifier",
    "parameter-extractor": "extractor:Extractor",
    "assigner": "assigner:Assigner",
    "iteration": "iteration:Iteration",
    "loop": "loop:Loop",
    "loop-end": "loop:LoopEnd",
    "list-operator": "list_operator:ListOperator",
    "human-input": "human_input:HumanInput",
    # These run code, and read files.
    "code": "code:Code",
    "document-extractor": "document:DocumentExtractor",
    # These reach other services.
    "http-request": "http_request:HttpRequest",
    "tool": "tool:Tool",
    "agent": "agent:Agent",
    "knowledge-retrieval": "knowledge:KnowledgeRetrieval",
}


def converter_for(type_: str) -> type[Converter]:
    name = _CONVERTERS.get(type_, "unknown:Unknown")
    converter: type[Converter] = resolve_name(f"{__package__}.{name}")
    return converter
