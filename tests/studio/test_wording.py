"""The studio words each problem in terms of its board and its forms."""

import ast
import json
import re
from pathlib import Path

import pytest

import canvasc.compiler
from canvasc.compiler.explain import ALL_RULES
from canvasc.server.studio.documents import Document
from canvasc.server.studio.problems import problems_of

from ..support.canvases import canvas, if_, llm, node, record, seq

FAULTY = Path(__file__).parents[1] / "faulty"
JSON_SYNTAX = r'"\w+": |in the JSON|`\w+: \w+`'
HIDDEN = re.compile(rf"{JSON_SYNTAX}|`(data|config)\.|`canvasc |`--|\(\"|sourceHandle")
# These are about the file as text, which the studio then does not draw.
NOT_DRAWN = ("INVALID_JSON", "NOT_A_CANVAS", "LIMIT_EXCEEDED")


def worded(drawn, folder):
    document = Document(folder / "canvas.json")
    found, analysis = document.examine(json.dumps(drawn))
    problems = problems_of(document, found or document.file.advice(analysis), analysis)
    return [f"{problem['message']}. {problem['hint']}" for problem in problems]


def check_words(text, folder):
    drawn = json.loads(text)
    nodes = [entry for entry in drawn.get("nodes", []) if isinstance(entry, dict)]
    for entry in nodes:
        entry.setdefault("data", {})["label"] = f"The {entry.get('id')}".title()
    sentences = worded(drawn, folder)
    assert sentences
    for sentence in sentences:
        assert not HIDDEN.search(sentence), sentence
        is_spelling = re.search("unknown field|wrong level|no effect|keyword", sentence)
        assert is_spelling or not re.search("`[a-z]+[A-Z][a-z][A-Za-z]*`", sentence), (
            sentence
        )


@pytest.mark.parametrize(
    "rule",
    [r for r in ALL_RULES if r.code.value not in NOT_DRAWN],
    ids=lambda r: r.code.value,
)
def test_a_rule_speaks_of_nothing_that_is_hidden(rule, tmp_path):
    for path, text in rule.files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    check_words(rule.example, tmp_path)


def test_the_faulty_canvases_speak_of_nothing_that_is_hidden():
    for file in FAULTY.glob("*.json"):
        if not any(code in file.with_suffix(".txt").read_text() for code in NOT_DRAWN):
            check_words(file.read_text(), FAULTY)


def test_every_hint_that_spells_out_json_has_a_wording_for_forms():
    compiler = Path(canvasc.compiler.__file__).parent
    folders = ("rules", "advice", "cfg", "dataflow", "syntax", "user_code")
    files = [
        *compiler.glob("*.py"),
        *(f for d in folders for f in (compiler / d).glob("*.py")),
    ]
    for file in files:
        tree = ast.parse(file.read_text().partition("\nRULE = ")[0])
        exempt = {
            inner
            for outer in ast.walk(tree)
            if isinstance(outer, ast.Expr)
            and isinstance(outer.value, ast.Constant)
            or (isinstance(outer, ast.Call) and getattr(outer.func, "id", "") == "Hint")
            for inner in ast.walk(outer)
        }
        for part in set(ast.walk(tree)) - exempt:
            if isinstance(part, ast.Constant) and "`" in str(part.value):
                assert not re.search(JSON_SYNTAX, part.value), f"{file}:{part.lineno}"


def test_labels_and_titles_are_used_and_the_users_own_words_are_kept(tmp_path):
    drawn = canvas(
        seq(
            llm("n1", key="query", outputSchema=record(name="string", url="string")),
            if_("query.name == 'x'", llm("n2", key="input", label='Say "hi"')),
            llm("n3", "{input} {qurey} {query.method}", label="Reply"),
            node("n4", "loop", llm("n5"), maxIterations=0),
        )
    )
    assert worded(drawn, tmp_path) == [
        (
            "`input` is not set on the path `n1` → `choice` (`query.name == 'x'` is false) "
            "→ “Reply”. write it on that path too, or read it as `{input?}`"
        ),
        "nothing writes `qurey`. did you mean `query`? If not, declare it in “Inputs”",
        "`query` has no field `method`. its fields are `name` and `url`",
        "“Max iterations” must be at least 1, not `0`. make it at least 1",
    ]


def test_a_row_that_is_still_empty_is_named_and_leads_to_its_list(tmp_path):
    drawn = canvas(seq(llm("a", tools=[""]), node("b", "retrieve", from_=[""])))
    tool, knowledge = worded(drawn, tmp_path)
    assert tool.startswith('unknown tool `""`. choose one from the list')
    assert knowledge.startswith('there is no knowledge base `""`.')


def test_a_new_node_is_told_what_it_lacks_without_the_name_of_its_type(tmp_path):
    new = node("template", "template"), node("hub", "hub", label="Panel")
    assert worded(canvas(seq(*new)), tmp_path) == [
        "`template` has no “Template”. give “Template” a value",
        "“Panel” has no children. drag nodes into it",
    ]


def test_only_a_fault_of_the_id_leads_to_the_field_for_the_id(tmp_path):
    document = Document(tmp_path / "canvas.json")
    for other, path in (("lone", ("nodes", 1)), ("a", ("nodes", 1, "id"))):
        text = json.dumps(canvas(llm("a"), llm(other)))
        assert problems_of(document, *document.examine(text))[0]["path"] == path
