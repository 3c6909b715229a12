"""What is taken for a secret, and what is not."""

import json
import re
from pathlib import Path

import pytest

from canvasc.importers.adk.conversion import Draft
from canvasc.importers.adk.copied_files import copied_code, remarks_on
from canvasc.importers.adk.environment import stand_in_for_secrets
from canvasc.importers.adk.objects import AdkObject
from canvasc.importers.adk.servers import server_tools
from canvasc.importers.secrets import in_prose, unclaimed

from ..cli.processes import save

UUID = "123e4567-e89b-12d3-a456-426614174000"


def drawn(**server):
    draft, given = Draft(Path()), {"connection_params": {"command": "run"} | server}
    toolset = AdkObject("McpToolset", "tools", "a.yaml:1", given)
    server_tools(toolset, draft.fields_of(toolset), draft)
    return draft


def test_secrets_leave_a_server_and_their_variables_restore_it():
    for server in [
        {"url": "https://me:hun@ter/hun@example.com/mcp"},
        {"url": "https://me:hun/ter@example.com/mcp"},
        {"url": f"https://example.com/{UUID}/mcp"},
        {"url": "https://example.com/mcp?page=1&code=hunter"},
        {"args": ["--password=hun ter"]},
        {"args": ["--token", "-hunter"]},
        {"args": ["root:hun@ter@tcp(db:3306)/shop"]},
        {"args": ["-phunter"]},
        {"args": ["-u", "root", "-p", "hunter"]},
        {"args": ["-u", "root:hunter"]},
        {"args": ["-c", "serve --password hunter --token 'hun ter'"]},
        {"args": ["--header", "X-Api-Key: hun ter"]},
        {"env": {"DBPASS": "hunter", "MYSQL_PW": "hunter", "apiKey2": "hunter"}},
        {"env": {"EXTRA": "{'level': 1, 'token': 'hun ter'}"}},
        {"env": {"EXTRA": '{"db": {"password":"hun,ter"}}'}},
        {"env": {"DB": "Server=db;Pwd=hun ter;Port=1"}},
        {"env": {"DB": "postgres://${USER}:hunter@db/shop"}},
    ]:
        draft = drawn(**server)
        text = json.dumps(draft.servers)
        assert not re.search(rf"hun|(?<!-)ter|{UUID}", text + str(draft.remarks)), text
        for value, name in draft._variables.items():
            text = text.replace(f"${{{name}}}", json.dumps(value)[1:-1])
        assert [*json.loads(text).values()] == [{"command": "run"} | server]


@pytest.mark.parametrize(
    "server",
    [
        {"args": ["--no-auth", "./data", "--auth-mode", "oauth", "--max-tokens", "9"]},
        {"args": ["-p", "80:80", "-port", "npm:tool@1.2", "--project", UUID]},
        {"env": {"AUTH_MODE": "oauth", "KEYBOARD": "us", "TOKEN_LIMIT": "5"}},
        {"env": {"KEYWORDS": "a b", "AUTH": "false", "DB": "db://me:${PW}@db"}},
        {"env": {"key1": "value1", "SORT_KEY": "created_at", "BYPASS": "cache"}},
        {"url": "https://example.com:8443/@team/mcp?page=2"},
    ],
)
def test_other_settings_stay(server):
    assert [*drawn(**server).servers.values()] == [{"command": "run"} | server]


def test_prose_loses_only_what_is_surely_a_secret():
    text = "Use db://me:hun@ter@db/x and https://a.b/?token=hunter."
    assert (
        in_prose(text, "S", unclaimed)
        == "Use db://${S}@db/x and https://a.b/?token=${S}."
    )
    text = "The key: brevity. Mail a@b.c, or see https://a.b/?key={key}."
    assert in_prose(text, "S", unclaimed) == text


def test_sample_data_in_a_copied_file_is_no_secret(tmp_path):
    text = 'a = {"key1": "value1"}\nb = {"DB_PASS": "hunter2"}\n'
    (tmp_path / "tools.py").write_text(text)
    (remark,) = remarks_on(tmp_path, copied_code(tmp_path, ["tools.py"]), [], [])
    assert remark.place.endswith("tools.py:2")


def test_only_a_secret_that_is_needed_gets_a_stand_in(monkeypatch):
    monkeypatch.setattr("os.environ", environment := {})
    text = """
a, b = os.getenv("KEYWORDS"), os.getenv("A_KEY", "public")
tools = [search] if os.getenv("B_KEY") else []
token = os.environ.get("C_KEY")
if token: tools.append(issues)
key = os.getenv("D_KEY")
if not key: raise ValueError
other = os.environ["E_KEY"]
"""
    stand_in_for_secrets(Path(save("shop/agent.py", text)).parent.resolve())
    assert environment == {"D_KEY": "${D_KEY}", "E_KEY": "${E_KEY}"}
