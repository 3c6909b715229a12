"""Tool nodes, agents and datasets: those that work, and those that are left as open work."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

import canvasc
from canvasc.bsp import RunFailed

from ...support.documents import pdf
from ...support.model_server import calling
from ...support.web_server import Reply, WebServer
from . import apps
from .running import Case, Turn, check_imported, import_app

PAGE = b"<title>Tea</title><nav>Home</nav><script>x</script><p>Green <b>tea</b></p><p>Mint</p>"
HTML = {"Content-Type": "text/html"}


def tool(id, provider, name, kind="builtin", settings=None, **parameters):
    """A parameter is a template, or a selector as a list."""
    given = {
        key: {
            "type": "variable" if isinstance(value, list) else "mixed",
            "value": value,
        }
        for key, value in parameters.items()
    }
    fields = {"provider_id": provider, "provider_name": provider, "provider_type": kind}
    fields |= {"tool_name": name, "tool_configurations": settings or {}}
    return apps.node(id, "tool", tool_parameters=given, **fields)


def agent(*tools, strategy="function_calling", **parameters):
    model = {"provider": "google", "model": "gemini-3.5-flash"}
    given = {"model": model, "instruction": "Help.", "query": "{{#sys.query#}}"}
    given |= {"tools": list(tools), **parameters}
    values = {name: {"type": "constant", "value": it} for name, it in given.items()}
    node = apps.node(
        "ask", "agent", agent_strategy_name=strategy, agent_parameters=values
    )
    return apps.chatflow(apps.start(), node, apps.answer("say", "{{#ask.text#}}"))


def agent_tool(provider, name, *chosen, kind="builtin", **settings):
    return {
        "provider_name": provider,
        "tool_name": name,
        "type": kind,
        "parameters": {key: {"auto": 1, "value": None} for key in chosen},
        "settings": {key: {"value": value} for key, value in settings.items()},
    }


def run(message="Hello", inputs=None, **options):
    with canvasc.load("app.json", **options) as workflow:
        return workflow.run(message, inputs=inputs or {}).output


def codes(imported):
    return [found.code for found in imported.diagnostics]


def test_the_time_tools_work(models):
    utc = {"timezone": {"type": "constant", "value": "UTC"}}
    app = apps.workflow(
        apps.start(),
        tool("now", "time", "current_time", settings={"format": "%Y"}),
        tool(
            "stamp", "time", "localtime_to_timestamp", localtime="1970-01-01 08:01:00"
        ),
        tool(
            "local",
            "time",
            "timestamp_to_localtime",
            settings=utc,
            timestamp="{{#stamp.text#}}",
        ),
        tool("tokyo", "time", "timezone_conversion", current_time="{{#local.text#}}"),
        tool("day", "time", "weekday", year="2024", month="2", day="29"),
        apps.end(**{name: f"{name}.text" for name in ("now", "stamp", "tokyo", "day")}),
    )
    output = {
        "now": str(datetime.now(UTC).year),
        "stamp": "60",
        "tokyo": "1970-01-01 01:01:00",
        "day": "February 29, 2024 is Thursday.",
    }
    check_imported(Case(app, Turn(output)), models)


def test_a_page_reader_gives_the_text_of_a_page_or_a_pdf(models):
    web = {
        "/page": Reply(PAGE, headers=HTML),
        "/paper": Reply(pdf("A paper"), headers={"Content-Type": "application/pdf"}),
        "/gone": Reply(status=404),
    }
    readers = [
        tool(path[1:], "webscraper", "webscraper", url=apps.WEB + path) for path in web
    ]
    end = apps.end(page="page.text", paper="paper.text", gone="gone.text")
    output = {
        "page": "TITLE: Tea\nTEXT:\n\nGreen tea\nMint",
        "paper": "A paper",
        "gone": "URL returned status code 404.",
    }
    turn = Turn(output, web=web, requests=[{"path": path} for path in web])
    check_imported(Case(apps.workflow(apps.start(), *readers, end), turn), models)


def test_a_page_that_a_user_names_has_to_be_public():
    reader = tool(
        "read", "langgenius/jina_tool/jina", "jina_reader", url="{{#sys.query#}}"
    )
    import_app(
        apps.chatflow(apps.start(), reader, apps.answer("say", "{{#read.text#}}"))
    )
    assert run(mock=True)
    with WebServer() as web:
        with pytest.raises(RunFailed, match="allowPrivate"):
            run(web.url)
        assert not web.requests


def test_uses_of_a_plugin_share_one_function_that_is_open_until_it_is_written():
    settings = {"max-results": 5, "api_key": "Zx81kQp0Lm3Nv7Rt5Ws9"}
    app = apps.workflow(
        apps.start(),
        tool(
            "one",
            "acme/find/find",
            "search",
            settings=settings,
            query="a {{#sys.query#}}",
        ),
        tool(
            "two", "find", "search", settings=settings, query=["one", "text"], page="2"
        ),
        apps.llm("look", "user: Look", vision="two.files"),
        apps.end(text="two.text", json="one.json", total="two.total"),
    )
    assert codes(import_app(app)) == ["OPEN_WORK"]
    assert run(mock=True).keys() == {"text", "json", "total"}
    with pytest.raises(canvasc.CannotRun, match="search"):
        run()
    steps = Path("app_steps.py").read_text()
    assert "API_KEY" in steps and "Zx81" not in steps
    body = 'return {"text": f"{query} {max_results} {page}", "json": [], "total": 1, "files": []}'
    Path("app_steps.py").write_text(steps[: steps.index("raise NotImpl")] + body)
    assert run(replies={"look": ["Seen."]})["text"] == "a Hello 5 None 5 2"


def test_an_mcp_tool_is_called_at_the_url_in_the_environment(mcp_port, monkeypatch):
    divide = tool("half", "sums", "divide", "mcp", a="{{#start.n#}}")
    divide["data"]["paramSchemas"] = [{"name": "a", "type": "number"}]
    end = apps.end(json="half.json", quotient="half.quotient")
    import_app(apps.workflow(apps.start(n="number"), divide, end))
    assert run(inputs={"n": 7}, mock=True).keys() == {"json", "quotient"}
    monkeypatch.setenv("SUMS_MCP_URL", f"http://127.0.0.1:{mcp_port}/mcp")
    assert run(inputs={"n": 7}) == {"json": [{"quotient": 3.5}], "quotient": 3.5}


def test_a_workflow_is_open_work_until_its_export_is_beside_the_app(models):
    call = tool("call", "0ad2", "double", "workflow", n="21")
    end = apps.end(text="call.text", json="call.json", twice="call.twice")
    app = apps.workflow(apps.start(), call, end)
    assert codes(import_app(app)) == ["OPEN_WORK"]
    inner = apps.workflow(
        apps.start(n="number"),
        apps.code("sum", "{'twice': 2 * n}", {"twice": "number"}, {"n": "start.n"}),
        apps.end(twice="sum.twice"),
    )
    inner["app"]["name"] = "double"
    Path("export (1).yml").write_text(yaml.safe_dump(inner))
    output = {"text": '{"twice": 42}', "json": [{"twice": 42}], "twice": 42}
    check_imported(Case(app, Turn(output)), models)

    import_app(agent(agent_tool("0ad2", "double", kind="workflow")))
    models.script(**{"": [calling("double", n=4), "Eight."]})
    assert run() == "Eight."
    assert models.calls[-1].results == [{"twice": 8}]


def test_a_workflow_that_calls_itself_stays_open():
    app = apps.workflow(
        apps.start(), tool("call", "0ad2", "App", "workflow"), apps.end()
    )
    assert codes(import_app(app)) == ["OPEN_WORK"]


def test_an_agent_chooses_only_its_own_parameters_and_is_told_of_failures(models):
    convert = agent_tool("time", "localtime_to_timestamp", "localtime", timezone="UTC")
    off = agent_tool("acme/x/x", "x") | {"enabled": False}
    reader = agent_tool("webscraper", "webscraper", "url")
    import_app(agent(convert, off, reader, maximum_iterations=4))
    with WebServer() as web:
        replies = [
            calling("localtime_to_timestamp", localtime="noon"),
            calling("webscraper", url=web.url),
            calling("localtime_to_timestamp", localtime="1970-01-01 00:00:07"),
        ]
        models.script(**{"": [*replies, "Seven."]})
        assert run() == "Seven."
        assert not web.requests
    first, *_, last = models.calls
    assert first.tools == ["localtime_to_timestamp", "webscraper"]
    assert list(first.parameters["localtime_to_timestamp"]["properties"]) == [
        "localtime"
    ]
    wrong, refused, right = last.results
    assert "noon" in wrong["error"] and "allowPrivate" in refused["error"]
    assert right == {"result": "7"}
    assert last.body["toolConfig"] == {"functionCallingConfig": {"mode": "NONE"}}


def test_an_agent_has_the_mcp_servers_of_its_strategy(models, mcp_port):
    server = {"transport": "streamable_http", "url": f"http://127.0.0.1:{mcp_port}/mcp"}
    servers = json.dumps({"sums": server})
    import_app(agent(strategy="mcp_sse_ReAct", mcp_servers_config=servers))
    models.script(**{"": [calling("divide", a=3), "Half."]})
    assert run() == "Half."
    assert models.calls[-1].results[0]["structuredContent"] == {"quotient": 1.5}


def test_an_unknown_strategy_or_node_is_open_work():
    assert codes(import_app(agent(strategy="TOD"))) == ["OPEN_WORK"]
    assert run(mock=True)
    app = apps.chatflow(
        apps.start(),
        apps.node("new", "oracle", question="{{#sys.query#}}"),
        apps.answer("yes", "Yes: {{#new.reason#}}"),
        apps.answer("no", "No"),
        edges="start > new; new:yes > yes; new:no > no",
    )
    assert codes(import_app(app)) == ["OPEN_WORK"]
    result = {"returns": {"branch": "yes", "reason": "why not"}}
    assert run(replies={"new": [result]}) == "Yes: why not"


def test_a_dataset_is_a_folder_whose_passages_have_difys_shape():
    search = apps.node(
        "find",
        "knowledge-retrieval",
        dataset_ids=["a1"],
        query_variable_selector=["start", "sys.query"],
        multiple_retrieval_config={"top_k": 1},
    )
    app = apps.workflow(apps.start(), search, apps.end(found="find.result"))
    assert codes(import_app(app)) == ["OPEN_WORK"]
    assert "found" in run(mock=True)
    Path("app_knowledge/dataset_1/tea.md").write_text("Tea is green.")
    Path("app_knowledge/dataset_1/pots.md").write_text(
        "A pot is for tea, and is round."
    )
    (found,) = run("green tea")["found"]
    assert (found["content"], found["title"]) == ("Tea is green.", "tea.md")
    assert found["metadata"]["score"] > 0
