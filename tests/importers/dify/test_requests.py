"""Where an imported request is safer than Dify's, or its export lacks something."""

import pytest

import canvasc
from canvasc.bsp import RunFailed

from ...support.web_server import WebServer
from . import apps
from .running import Case, Turn, check_imported, import_app


def test_a_users_text_stays_data(models):
    text = 'x", "admin": true, "path": "C:\\new'
    body = apps.body("json", '{"name": "{{#start.name#}}"}')
    app = apps.workflow(
        apps.start(name="text-input", id="text-input"),
        apps.http("save", "/users/{{#start.id#}}", "post", body=body),
        apps.end(),
    )
    sent = {"target": "/users/..%2Fa%3Fb", "json": {"name": text}}
    turn = Turn({}, inputs={"name": text, "id": "../a?b"}, requests=[sent])
    check_imported(Case(app, turn), models)


def test_secrets_are_sent_from_the_environment(models, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", 'se"cret')
    body = apps.body("json", '{"a": "{{#env.SHOP_TOKEN#}}", "b": {{#v.text#}}}')
    app = apps.workflow(
        apps.start(),
        apps.constants("v", text="[1]"),
        apps.http("send", "/", "post", body=body, headers="X-A:{{#env.SHOP_TOKEN#}}"),
        apps.end(),
        env={"SHOP_TOKEN": ("secret", "")},
    )
    sent = {"json": {"a": 'se"cret', "b": [1]}, "X-A": 'se"cret'}
    check_imported(Case(app, Turn({}, requests=[sent])), models)


@pytest.mark.parametrize("url", ["{{#start.a#}}/x", "{{#start.a#}}{{#start.b#}}"])
def test_a_host_from_an_input_has_to_be_public(url):
    start = apps.start(a="text-input", b="text-input")
    import_app(apps.workflow(start, apps.http("get", "", url=url), apps.end()))
    with WebServer() as web, canvasc.load("app.json") as workflow:
        with pytest.raises(RunFailed, match="allowPrivate"):
            workflow.run("", inputs={"a": web.url, "b": "/x"})
        assert not web.requests


@pytest.mark.parametrize("url", ["", None, "example.com/a", "{{#env.base#}}/a"])
def test_a_url_that_the_export_lacks_is_a_variable(url):
    request = apps.http("get", "", url=url)
    imported = import_app(
        apps.workflow(apps.start(), request, apps.end(), env={"base": ""})
    )
    (node,) = (node for node in imported.canvas["nodes"] if node["type"] == "http")
    assert node["data"]["config"]["url"] in ("${REQUEST_URL}", "${APP_BASE}/a")
    assert not imported.diagnostics
