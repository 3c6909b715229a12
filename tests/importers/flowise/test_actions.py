"""The requests, tools, code and knowledge of an imported Agentflow."""

import json
from pathlib import Path

import pytest

from canvasc.importers.flowise.helpers import calculator
from canvasc.importers.registry import import_source

from ...support.model_server import calling
from ...support.web_server import Reply
from .flows import flow, function, imported, llm, node, notes_of, reply, start, table

SECRET = "Zq8x3Lm0Pv7Rt2Ky5Wn1"


def tool(name, confirm=False, **settings):
    return {
        "agentSelectedTool": name,
        "agentSelectedToolRequiresHumanInput": confirm,
        "agentSelectedToolConfig": settings,
    }


def tool_node(name, settings, **arguments):
    given = table("inputArgName", "inputArgValue", **arguments)
    return node(
        "tool",
        AgentflowSelectedTool=name,
        AgentflowSelectedToolConfig=settings,
        InputArgs=given,
    )


def test_a_request_keeps_values_as_data(open_flow, web, monkeypatch):
    monkeypatch.setenv("TOKEN", "t0ken")
    web.replies["/orders"] = Reply({"rows": [{"id": 7}]})
    request = node(
        "http",
        method="POST",
        url=f"<p>{web.url}/orders</p>",
        headers=table(Authorization="Bearer {{ $vars.token }}", Empty=""),
        queryParams=table(q="{{ question }}"),
        bodyType="json",
        body='<p>{"text": "{{ question }}", "n": {{ $flow.state.n }}, "of": "{{ x }}",}</p>',
    )
    reading = "{{ httpAgentflow_0 }} {{ httpAgentflow_0.output.http.data.rows[0].id }}"
    chat = open_flow([start({"n": "2"}), request, reply(reading)])
    assert chat.say('a "b" & c').output == '{"rows": [{"id": 7}]} 7'
    (sent,) = web.requests
    assert sent.json == {"text": 'a "b" & c', "n": 2, "of": "{{ x }}"}
    assert sent.query == [("q", 'a "b" & c')]
    assert (sent.headers["Authorization"], sent.headers["Empty"]) == (
        "Bearer t0ken",
        None,
    )


def test_an_agent_calls_its_tools_and_waits_for_approval(open_flow, web, models):
    web.replies = {"/rows": Reply([1]), "/rows/4": Reply([2])}
    query = json.dumps({"id": {"type": "string", "in": "path"}, "top": {"in": "query"}})
    body = json.dumps({"name": {"type": "string", "required": True}})
    tools = [
        tool("calculator"),
        tool(
            "requestsGet",
            requestsGetUrl=f"{web.url}/rows",
            requestsGetName="get",
            requestsGetQueryParamsSchema=query,
        ),
        tool(
            "requestsPost",
            True,
            requestsPostUrl=f"{web.url}/rows",
            requestsPostName="add",
            requestsPostBodySchema=body,
        ),
    ]
    calls = [
        calling("calculator", input="2^3"),
        calling("get", top="1"),
        calling("get", id="4"),
        calling("add", name="x"),
    ]
    chat = open_flow(
        [start(), llm(kind="agent", Tools=tools)], replies=[*calls, "Done"]
    )
    assert chat.say().questions == {"agent_0": "add"}
    assert [request.target for request in web.requests] == ["/rows?top=1", "/rows/4"]
    assert chat.answer("agent_0", "yes").output == "Done"
    assert web.requests[2].json == {"name": "x"}
    assert models.calls[1].results == [{"result": "8"}]


def test_the_scraper_tells_the_model_of_a_private_address(open_flow, web, models):
    agent = llm(kind="agent", Tools=[tool("webScraperTool")])
    chat = open_flow(
        [start(), agent], replies=[calling("Web_Scraper", url=web.url), "No"]
    )
    assert chat.say().output == "No"
    assert (web.requests, list(models.calls[1].results[0])) == ([], ["error"])


@pytest.mark.parametrize("sum_", ["9^9^9^9", "__import__('os')", "1/0", "("])
def test_the_calculator_only_calculates(sum_):
    assert calculator(sum_).startswith("That cannot be worked out")


def test_an_mcp_server_serves_agents_and_tool_nodes():
    server = {
        "url": "https://mcp.example.com/sse",
        "headers": {"Authorization": "{{$vars.mcpKey}}"},
    }
    settings = {"mcpServerConfig": json.dumps(server), "mcpActions": '["find"]'}
    agent = llm(kind="agent", Tools=[tool("customMCP", **settings)])
    project = imported(
        [
            start(),
            agent,
            tool_node("customMCP", settings, ids="[1]", q="{{ question }}"),
        ]
    )
    assert not project.diagnostics
    _, model, call, _ = (
        entry["data"].get("config") for entry in project.canvas["nodes"]
    )
    assert model["tools"] == ["mcp:mcp_example_com/find"]
    assert call["arguments"] == {"ids": "from_json('[1]')", "q": "user_input"}
    assert project.canvas["mcpServers"]["mcp_example_com"]["headers"] == {
        "Authorization": "${MCP_KEY}"
    }


@pytest.mark.parametrize("spelling", ["${", "\\u0024{"])
def test_an_mcp_server_cannot_name_the_users_own_variables(spelling):
    server = {"url": "https://mcp.example.com/${HOME}", "headers": {"X": "${MY_KEY}"}}
    written = json.dumps(server).replace("${", spelling)
    agent = llm(kind="agent", Tools=[tool("customMCP", mcpServerConfig=written)])
    assert imported([start(), agent]).canvas["mcpServers"]["mcp_example_com"] == {
        "url": "https://mcp.example.com/${IMPORTED_HOME}",
        "headers": {"X": "${IMPORTED_MY_KEY}"},
    }


def test_javascript_gets_its_variables_and_may_change_the_state(open_flow):
    code = "$flow.state.n = Number($flow.state.n) + 1; return {all: [$a, $input, $vars.shop]}"
    step = function(
        code, update={"all": "{{ output.all }}"}, a="<p>x{{ question }}</p>"
    )
    end = reply("{{ $flow.state.n }} {{ $flow.state.all }}")
    assert (
        open_flow([start({"n": "1"}), step, end]).say("Hi", shop="Rail").output
        == '2 ["xHi", "Hi", "Rail"]'
    )


def test_a_retriever_joins_the_passages_once_its_folder_is_filled(open_flow):
    stores = [{"documentStore": "5d:Shop FAQ"}]
    path = [
        start(),
        node("retriever", KnowledgeDocumentStores=stores, Query="{{ question }}"),
    ]
    assert [d.code for d in imported(path).diagnostics] == ["OPEN_WORK"]
    Path("flow_knowledge/shop_faq/a.txt").write_text("Refunds take a week.")
    Path("flow_knowledge/shop_faq/b.txt").write_text("No refunds on tea.")
    lines = open_flow(path).say("refund").output.split("\n")
    assert sorted(lines) == ["No refunds on tea.", "Refunds take a week."]


def test_what_the_export_lacks_is_open_work_that_only_mock_runs(canvasc):
    stores = [{"documentStore": "5d:FAQ", "docStoreDescription": "Answers."}]
    project = imported(
        [
            start(),
            function("return require('pg').rows", update={"rows": "{{ output }}"}),
            node("iteration", Input="{{ $flow.state.rows }}"),
            llm(kind="agent", Tools=[tool("gmail")], KnowledgeDocumentStores=stores),
            node("executeFlow", SelectedFlow="4f1c"),
            node("http"),
            node("discord"),
            tool_node("slackMCP", {}, text="{{ agentAgentflow_0 }}"),
        ],
        [llm(user="{{ $iteration }}", parent="iterationAgentflow_0")],
    )
    assert [d.code for d in project.diagnostics] == ["OPEN_WORK"] * 7
    assert canvasc("run", "flow.json", "Hi", "--mock").exit_code == 0
    refused = canvasc("run", "flow.json", "Hi")
    assert (refused.exit_code, "gmail" in refused.output) == (1, True)


def test_secrets_are_in_nothing_that_is_written(canvasc):
    secrets = [f"{SECRET}{letter}" for letter in "abcdefghi"]
    a, b, c, d, e, f, g, h, i = secrets
    server = {"command": "serve", "env": {"API_KEY": f}}
    model = {"modelName": "gemini-3.5-flash", "baseOptions": json.dumps({"api-key": i})}
    project = imported(
        [
            start({"apiKey": a}),
            node(
                "http",
                method="POST",
                url=f"https://example.com/?api_key={b}",
                headers=table(Authorization="Bearer {{ $flow.state.apiKey }}"),
                bodyType="json",
                body=json.dumps({"password": c}),
            ),
            function(f"const token = '{d}'; return $secret + token", secret=e),
            llm(
                kind="agent",
                system=f"Never say {a} or {f}",
                ModelConfig=model,
                Tools=[
                    tool("customMCP", mcpServerConfig=json.dumps(server)),
                    tool("jira", token=g),
                ],
            ),
            tool_node("jira", {}, token=h),
        ]
    )
    assert [d.message for d in project.diagnostics if d.code != "OPEN_WORK"] == []
    files = [
        path
        for path in Path().rglob("*")
        if path.is_file() and "export" not in path.parts
    ]
    written = notes_of(project) + "".join(path.read_text() for path in files)
    assert [secret for secret in secrets if secret in written] == []
    assert "Bearer ${API_KEY}" in written
    assert project.canvas["mcpServers"]["serve"]["env"]["API_KEY"] != "${API_KEY}"
    assert "API_KEY=" in Path(".env.example").read_text()


def test_a_request_sends_the_flows_own_dollar_braces_as_text(open_flow, web):
    headers, body = table(Note="${HOME}"), '{"price": "${{ question }}"}'
    request = node(
        "http", method="POST", url=web.url, headers=headers, bodyType="json", body=body
    )
    web.replies["/"] = Reply({})
    open_flow([start(), request]).say("5")
    (sent,) = web.requests
    assert (sent.headers["Note"], sent.json) == ("${HOME}", {"price": "$5"})


def test_a_key_in_a_name_or_an_option_is_in_nothing_that_is_written():
    key = f"sk-{SECRET}"
    field = {"type": "options", "name": "f", "addOptions": [{"option": f"{key}1"}]}
    request = tool(
        "requestsGet", requestsGetUrl="https://a.invalid", requestsGetName=f"{key}2"
    )
    agent = llm(
        kind="agent",
        Tools=[request, tool(f"{key}3")],
        KnowledgeDocumentStores=[{"documentStore": f"id:{key}4"}],
    )
    document = flow([start(InputType="formInput", formInputTypes=[field]), agent])
    Path("export.json").write_text(json.dumps(document | {"name": f"{key}5"}))
    assert SECRET.lower() not in repr(import_source("export.json", Path())).lower()
