"""No secret of a Dify app is written or shown, and each still works where it was used."""

import base64
import json
from pathlib import Path

import pytest
from dotenv import dotenv_values

import canvasc
from canvasc.errors import CannotRun
from canvasc.importers.secrets import search

from .apps import (
    answer,
    body,
    chatflow,
    code,
    condition,
    end,
    http,
    if_else,
    llm,
    node,
    optional,
    start,
    template,
    workflow,
)
from .running import import_app


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def all_output(imported):
    files = (p for p in Path().rglob("*") if p.is_file() and p.name != "app.yml")
    texts = [f"{path}\n{path.read_bytes().decode(errors='replace')}" for path in files]
    return "\n".join([*texts, repr(imported.notes), repr(imported.diagnostics)])


def variables():
    return list(dotenv_values(".env.example"))


def test_no_secret_is_left_anywhere():
    planted = []

    def secret(start=""):
        planted.append(f"{start}Zq{len(planted) + 10}x7Lm2Kp9Rw4Tv8Yb3Nc6Hd1Jf5Gs")
        return planted[-1]

    shared, password = secret(), secret()
    basic = {"type": "basic", "api_key": f"me:{password}"}
    bearer = {"type": "bearer", "api_key": secret()}
    app = chatflow(
        start(token=optional("text-input", default=secret())),
        http(
            "a",
            f"/v1?access_token={secret()}&q={{{{#sys.query#}}}}",
            "post",
            authorization={"type": "api-key", "config": bearer},
            headers=f"X-Api-Key:{secret()}\nX-Other:{shared}\nCookie:a={secret()}",
            params=f"appkey:{secret()}\nkey:{{{{#env.plain_key#}}}}",
            body=body("json", json.dumps({"in": {"client_secret": secret()}})),
            desc=f"The password is {password}",
        ),
        http(
            "b",
            f"/bot/v2/hook/{secret()}",
            "post",
            authorization={"type": "api-key", "config": basic},
            body=body("form-data", password=secret(), t="{{#start.token#}}"),
        ),
        code("c", f"# {secret('sk-')}\ndef main():\n  token = '{secret()}'", {}),
        code("d", f"def main(:\n  api_key = '{secret()}'", {}),
        code(
            "e",
            f"function main() {{ fetch('https://u:{secret()}@h') }} // {shared}",
            {},
            code_language="javascript",
        ),
        node(
            "f",
            "tool",
            tool_name="search",
            provider_id="someone/search",
            tool_configurations={"api_key": secret()},
            tool_parameters={"token": {"type": "mixed", "value": secret()}},
        ),
        llm("g", f"user: Use {secret('app-')}。密钥：{secret()}{' and so on' * 50}"),
        template("h", f"{shared} Bearer {secret()}"),
        answer("i", "{{#env.hidden#}} {{#conversation.session_token#}} {{#env.db#}}"),
        env={
            "hidden": ("secret", shared),
            "plain_key": secret(),
            "db": f"postgres://me:{secret()}@db/shop",
            "unread_token": secret(),
        },
        conversation={"session_token": secret()},
    )
    app["app"]["description"] = f"API key: {secret()}"
    app["workflow"]["features"] = {"opening_statement": secret("sk-")}
    note = {"id": "n", "type": "custom-note", "data": {"text": f"token={secret()}"}}
    app["workflow"]["graph"]["nodes"].append(note)
    planted.append(base64.b64encode(f"me:{password}".encode()).decode())

    imported = import_app(app)
    assert [d for d in imported.diagnostics if d.severity == "error"] == []
    output = all_output(imported)
    assert [secret for secret in planted if secret[-28:] in output] == []
    assert {"PLAIN_KEY", "X_API_KEY", "A_API_KEY"} <= set(variables())
    assert "UNREAD_TOKEN" not in variables()


def test_a_secret_works_in_code_and_is_not_stored(monkeypatch):
    source = "{'length': len(key), 'echo': key.join('<>')}"
    outputs = {"length": "number", "echo": "string"}
    app = workflow(
        start(),
        code("c", source, outputs, {"key": "env.shop"}),
        end(length="c.length", echo="c.echo"),
        env={"shop": ("secret", "")},
    )
    import_app(app)
    assert variables() == ["SHOP_SECRET"]
    with canvasc.load("app.json", mock=True) as loaded:
        assert loaded.runner(store=None).invoke("Hi").output.keys() == outputs.keys()
    with canvasc.load("app.json") as loaded:
        with pytest.raises(CannotRun, match="SHOP_SECRET is not set"):
            loaded.runner(store=None).invoke("Hi")
        monkeypatch.setenv("SHOP_SECRET", "open-sesame")
        result = loaded.runner(store="runs").invoke("Hi")
    assert result.output == {"length": 11, "echo": "<${SHOP_SECRET}>"}
    stored = b"".join(p.read_bytes() for p in Path("runs").rglob("*") if p.is_file())
    assert b"SHOP_SECRET" in stored and b"sesame" not in stored


def test_a_test_against_a_password_reads_it_from_the_environment(monkeypatch):
    app = chatflow(
        start(password="text-input"),
        if_else("test", yes=condition("start.password", "is", "hunter2hunter2")),
        answer("in", "In"),
        answer("out", "Out"),
        edges="start > test; test:yes > in; test:false > out",
    )
    assert "hunter2" not in all_output(import_app(app))
    monkeypatch.setenv("PASSWORD", "new-one")
    with canvasc.load("app.json") as loaded:
        for given, said in {"new-one": "In", "${PASSWORD}": "Out"}.items():
            result = loaded.runner(store=None).invoke("Hi", inputs={"password": given})
            assert result.output == said


def test_a_password_that_is_a_word_stays_in_a_prompt():
    app = chatflow(
        start(),
        llm("ask", "user: You are the admin."),
        env={"password": ("secret", "admin")},
    )
    assert "You are the admin." in all_output(import_app(app))


@pytest.mark.parametrize(
    "text",
    [
        "Call https://example.com/v1?key=YOUR_API_KEY&token={{#start.token#}}.",
        "Authorization: Bearer sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "Connect to mysql://user:password@localhost/db or ftp://anonymous@host.",
        'Reply as {"key": "value1", "token": "string", "password": "the password"}.',
        "![chart](https://cdn.example.com/a.png?Expires=171&Signature=a1B2c3D4e5F6g7H8)",
        "Key: performance2024, max_tokens: 4096, secret: ingredient, 密码：请输入密码",
        "The id is 3f2b8c1e-77aa-4c0e-9d1b-0a9e5c7d1f22, and the model gpt-4o-2024-08-06.",
        "See https://example.com/docs/webhooks/getting-started-with-webhooks for more.",
        "The task-specific-instructions-for-step-2 and sk-learn-compatible-model-v2",
    ],
)
def test_a_sample_in_a_prompt_is_no_secret(text):
    assert search.in_prose(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "key = 'name'; sort_key = 'created_at_2024'; token = '<eos>'; token = 'word'",
        "token = tokens[0]; api_key = load_key_v2_from_file(); password = args['password']",
        "return {'password': '请输入密码', 'access_token': 'access_token', 'secret': ''}",
        "headers = {'Authorization': f'Bearer {api_key}'}; api_key = 'your-api-key'",
        "headers = {'Authorization': 'Bearer ' + key, 'token': 'Bearer %s' % key}",
        "url = 'https://example.com/?access_token=' + token + '&key=' + key_of_2024_v1",
        "client = Client(api_key='ollama'); return {'user_token': 'invalid'}",
        """'{"password": "MINE"}'.replace("MINE", given)""",
        "FIELDS = ('API_KEY', 'region'); row.get('access_token', 'none')",
        "if token == 'PLUS': next_token = 'LPAREN'; split_token = '----'",
    ],
)
def test_ordinary_code_has_no_secret(text):
    assert [text[start:end] for start, end, _ in search.in_code(text)] == []


@pytest.mark.parametrize(
    "text",
    [
        "password = 'tr0ub4dor'",
        "connect(host='db', passwd='tr0ub4dor')",
        "def main(app_secret: str = 'tr0ub4dor'): pass",
        "os.getenv('APP_SECRET', 'tr0ub4dor')",
        "headers['Authorization'] = 'Bearer tr0ub4dor'",
        "const options = {apiKey: `tr0ub4dor`}",
        "self.client_secret = (\n    'tr0ub4dor'\n)",
        "url = 'redis://:tr0ub4dor@cache'",
    ],
)
def test_a_secret_in_code_is_found(text):
    [(start, end, _)] = search.in_code(text)
    assert text[start:end] == "tr0ub4dor"


@pytest.mark.parametrize("word", ["testpwd", "adminpass", "super-secret", "123456"])
def test_a_weak_password_in_code_is_a_secret_too(word):
    assert search.in_code(f"const PASSWORD = '{word}'")


def test_a_variable_with_any_name_may_hold_a_known_secret():
    key = "q7Zp2Lk9Xw4Rt8Vb"
    app = workflow(
        start(),
        http("a", "/", headers=f"X-Api-Key:{key}"),
        http("b", "/", headers="X-Shop:{{#env.shop#}}"),
        env={"shop": key},
    )
    nodes = import_app(app).canvas["nodes"]
    assert nodes[-1]["data"]["config"]["headers"]["X-Shop"] == "${X_API_KEY}"
