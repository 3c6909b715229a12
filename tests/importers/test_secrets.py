"""Which values an import takes for secrets, and which it leaves alone."""

import json
import re
from pathlib import Path

import pytest

from canvasc.importers import import_source
from canvasc.importers.adk.secret_variables import required_secret_variables
from canvasc.importers.canvas.builder import CanvasBuilder
from canvasc.importers.result import Origin
from canvasc.importers.secrets.patterns import as_wanted, replace_in_prose

from ..cli.processes import save

UUID = "123e4567-e89b-12d3-a456-426614174000"


def add_server(settings):
    """Returns the server as the canvas has it, and the builder."""
    builder = CanvasBuilder("Tools")
    name = builder.add_mcp_server(
        settings, lambda field: Origin("a.yaml:1", "A", field)
    )
    canvas = builder.finish(builder.add_node("A", "noop").id).canvas
    return canvas["mcpServers"][name], builder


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
        settings = {"command": "run"} | server
        cleaned, builder = add_server(settings)
        text = json.dumps(cleaned)
        assert not re.search(rf"hun|(?<!-)ter|{UUID}", text + str(builder.notes)), text
        for value, name in builder.vault.variables.items():
            text = text.replace(f"${{{name}}}", json.dumps(value)[1:-1])
        assert json.loads(text) == settings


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
    settings = {"command": "run"} | server
    assert add_server(settings)[0] == settings


def test_prose_loses_only_what_is_surely_a_secret():
    text = "Use db://me:hun@ter@db/x and https://a.b/?token=hunter."
    assert (
        replace_in_prose(text, "S", as_wanted)
        == "Use db://${S}@db/x and https://a.b/?token=${S}."
    )
    text = "The key: brevity. Mail a@b.c, or see https://a.b/?key={key}."
    assert replace_in_prose(text, "S", as_wanted) == text


def test_sample_data_in_a_copied_file_is_no_secret():
    text = 'a = {"key1": "value1"}\nb = {"DB_PASS": "hunter2"}\n'
    save("shop/tools.py", text + "def work(): pass")
    save(
        "shop/root_agent.yaml", "{name: A, instruction: Go., tools: [shop.tools.work]}"
    )
    (note,) = import_source("shop", Path()).notes
    assert (note.kind, note.place) == ("secret", "shop/tools.py:2")


def test_only_secrets_that_a_project_cannot_do_without_are_required():
    text = """
a, b = os.getenv("KEYWORDS"), os.getenv("A_KEY", "public")
tools = [search] if os.getenv("B_KEY") else []
token = os.environ.get("C_KEY")
if token: tools.append(issues)
key = os.getenv("D_KEY")
if not key: raise ValueError
other = os.environ["E_KEY"]
"""
    package = Path(save("shop/agent.py", text)).parent.resolve()
    assert required_secret_variables(package) == {"D_KEY", "E_KEY"}
