"""What an http-request node sends, and what it makes of the reply."""

from ....support.web_server import Reply
from .. import apps
from ..running import Case, Turn


def _key(kind, key, header=""):
    config = {"type": kind, "api_key": key, "header": header}
    return {"type": "api-key", "config": config}


url_headers_and_reply = Case(
    apps.workflow(
        apps.start(id="text-input", words="text-input"),
        apps.http(
            "get",
            "/items/{{#start.id#}}",
            params="q:{{#start.words#}}\nat: 12:30\nblank:",
            headers="X-Item:{{#start.id#}}\nReferer: http://a/b",
        ),
        apps.http("bearer", "/", authorization=_key("bearer", "{{#start.id#}}")),
        apps.http("basic", "/", authorization=_key("basic", "ann:{{#start.id#}}")),
        apps.http(
            "custom", "/", authorization=_key("custom", "{{#start.id#}}", "X-Id")
        ),
        apps.end(status="get.status_code", body="get.body", tag="get.headers.etag"),
    ),
    Turn(
        {"status": 201, "body": '{"a": 1}', "tag": "v1"},
        inputs={"id": "7", "words": "tea & é"},
        web={"/items/7": Reply({"a": 1}, 201, {"ETag": "v1"})},
        requests=[
            {
                "method": "GET",
                "path": "/items/7",
                "query": [("q", "tea & é"), ("at", "12:30"), ("blank", "")],
                "X-Item": "7",
                "Referer": "http://a/b",
            },
            {"Authorization": "Bearer 7"},
            {"Authorization": "Basic YW5uOjc="},
            {"X-Id": "7", "Authorization": None},
        ],
    ),
)

JSON = '{"text": "Say {{#v.text#}}", "n": {{#v.n#}}, "as_text": "{{#v.n#}}", "all": {{#v.texts#}}}'


def _post(id, body):
    return apps.http(id, "/", "post", body=body)


bodies = Case(
    apps.workflow(
        apps.start(),
        apps.constants("v", text="é & b", n=2, texts=["a"], object={"k": [1]}),
        _post("json", apps.body("json", JSON)),
        _post("whole", apps.body("json", "{{#v.object#}}")),
        _post("repaired", apps.body("json", "{'a': {{#v.n#}}, b: [1,],}")),
        _post("old_form", {"type": "json", "data": '{"n": {{#v.n#}}}'}),
        _post("raw", apps.body("raw-text", "Raw {{#v.text#}}")),
        _post("form", apps.body("x-www-form-urlencoded", a="{{#v.text#}}", b="2")),
        _post("parts", apps.body("form-data", a="{{#v.text#}}")),
        apps.http("none", "/", "delete"),
        apps.end(),
    ),
    Turn(
        {},
        requests=[
            {
                "json": {"text": "Say é & b", "n": 2, "as_text": "2", "all": ["a"]},
                "Content-Type": "application/json",
            },
            {"json": {"k": [1]}},
            {"json": {"a": 2, "b": [1]}},
            {"json": {"n": 2}},
            {"body": "Raw é & b".encode()},
            {
                "body": b"a=%C3%A9+%26+b&b=2",
                "Content-Type": "application/x-www-form-urlencoded",
            },
            {"parts": {"a": (None, "é & b".encode())}},
            {"method": "DELETE", "body": b""},
        ],
    ),
)
