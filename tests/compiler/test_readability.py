"""Generated code is short, says why its undrawn nodes are there, and states no defaults."""

import ast
import json

import black
import pytest
from hypothesis import example, given, settings

from canvasc.compiler.emit.constructors import MAP_DEFAULTS
from canvasc.compiler.emit.models import DEFAULT_TIMEOUT
from canvasc.compiler.pipeline import compile_canvas
from canvasc.compiler.syntax.templates import literal
from canvasc.shim.llm import model_call
from canvasc.shim.nodes.nested import MapAgent

from ..support.canvases import EXAMPLES, canvas, compiled, llm, node, seq
from ..support.random_cases import cases
from ..support.running import import_package, write_package
from .test_generated_code import AWKWARD, texts


def modules_of(folder):
    return {file.name: file.read_text("utf-8") for file in folder.glob("[!_]*.py")}


def agent_name_in(statement):
    match statement:
        case ast.FunctionDef(decorator_list=[ast.Call(args=[name])]):
            return name.value
        case ast.Assign(value=ast.Call(keywords=[ast.keyword("name", name), *_])):
            return name.value
        case ast.Assign(value=ast.Call(func=ast.Attribute(attr="with_attempts"))):
            return "a wrapper"
    return None


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_just_the_nodes_that_were_not_drawn_have_a_comment(path, examples):
    folder = examples / path.stem
    manifest = json.loads((folder / "manifest.json").read_text())
    for text in modules_of(folder).values():
        lines = text.splitlines()
        assert max(map(len, lines)) <= 88
        assert sum("_shim" in line for line in lines) == 1
        for statement in ast.parse(text).body:
            name = agent_name_in(statement)
            first = min(
                part.lineno
                for part in [statement, *getattr(statement, "decorator_list", ())]
            )
            if (
                not name
                or lines[first - 1].startswith("root_agent")
                or "McpServer" in lines[first - 1]
            ):
                continue
            id_ = manifest["nodes"].get(name)
            is_drawn = id_ and id_ not in manifest.get("parts", {})
            comment = lines[first - 2]
            # The gate of a loop has the id of a node that it only stands beside.
            if not is_drawn:
                assert comment.startswith("# ") and comment.endswith("."), name
            elif "LoopGate" not in lines[first - 1]:
                assert comment == "", name


@pytest.mark.parametrize(
    ("name", "most"), [("contract_review", 99), ("launch_plan", 119)]
)
def test_an_agent_module_is_short(name, most, examples):
    assert len(modules_of(examples / name)["agent.py"].splitlines()) <= most


def test_no_keyword_restates_a_default():
    assert MAP_DEFAULTS == {
        name: MapAgent.model_fields[name].default for name in MAP_DEFAULTS
    }
    assert DEFAULT_TIMEOUT == model_call.DEFAULT_TIMEOUT
    model = llm("a", modelConfig={"timeout": DEFAULT_TIMEOUT})
    each = node("each", "map", model, over="[1]", item="item", maxConcurrency=8)
    code = compiled(canvas(each)).files["agent.py"]
    assert not any(word in code for word in ("timeout", "item=", "max_concurrency"))


@pytest.mark.parametrize("name", ["my flow.json", 'a""" + x + """\\.json'])
def test_the_header_names_the_canvas_and_no_folder(name):
    data = json.dumps(canvas(llm("a"))).encode()
    code = compile_canvas(data, f"/home/me/{name}").package.files["agent.py"]
    header = " ".join(ast.get_docstring(ast.parse(code)).split())
    assert f"edit {name} and run" in header
    assert "/home" not in code


def test_a_node_may_take_the_name_of_the_turns_gates(run, models):
    drawn = canvas(
        seq(llm("begin"), llm("finish"), llm("turn"), llm("rt")), target="workflow"
    )
    assert run(drawn).output == "rt 1"


@settings(max_examples=cases(10))
@given(text=texts, other=texts)
@example(text="".join(AWKWARD), other="".join(reversed(AWKWARD)))
def test_any_text_survives_in_a_teams_prompts(tmp_path_factory, text, other):
    worker = llm("planner", description=f"Knows {other}")
    wording = f"Plan {text}"
    team = node(
        "team", "workforce", worker, label=text, plannerInstruction=literal(wording)
    )
    package = compiled(canvas(team))
    (name,) = (path for path in package.files if path.startswith("workforce_"))
    code = package.files[name]
    assert black.format_str(code, mode=black.Mode()) == code
    module = import_package(write_package(package, tmp_path_factory.mktemp("team")))
    prompt = getattr(module, name.removesuffix(".py")).planner.instruction
    about = " ".join(f"Knows {other}".split())
    assert prompt.filled_from({"_task": "Go"}) == (
        f"{wording}\n\nThe workers:\n- planner: {about}\n\nThe task:\nGo"
    )


def test_teams_share_a_server_with_the_rest_of_the_canvas(tmp_path):
    def team(id_):
        worker = llm(f"{id_}_worker", tools=["mcp:files"], description="Reads files.")
        return node(id_, "workforce", worker)

    root = seq(llm("first", tools=["mcp:files"]), team("a"), team("b"))
    package = compiled(canvas(root, mcpServers={"files": {"command": "serve"}}))
    module = import_package(write_package(package, tmp_path))
    servers = [module, module.workforce_a, module.workforce_b]
    assert len({id(each.files_server) for each in servers}) == 1
