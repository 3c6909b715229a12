"""What an http-request node sends if its fields are put together in people's odd ways."""

from .. import apps
from ..running import Case, Turn


def _post(id, text):
    return apps.http(id, "/", "post", body=apps.body("json", text))


json_from_text = Case(
    apps.workflow(
        apps.start(words="paragraph", note=apps.optional("text-input")),
        apps.constants(
            "v",
            escaped='a\\n\\"b\\"',
            dumped='"c\\nd"',
            items='{"a": 1}, {"a": 2}',
            fields='"x": 1, "y": 2',
            flag=True,
            rows=[{"a": "b"}],
        ),
        _post("lines", '{"a": "{{#start.words#}}", "b": "{{#start.note#}}"}'),
        _post("escaped", '{"a": "<{{#v.escaped#}}>", "b": {{#v.dumped#}}}'),
        _post("items", '{"all": [{{#v.items#}}, {"a": 3}]}'),
        _post("fields", '{"w": 0, {{#v.fields#}}}'),
        _post("types", '{"a": {{#v.flag#}}, "b": {{#v.rows#}}, "c": "{{#v.flag#}}"}'),
        _post("comments", '{\n  "a": 1, // one\n  "b": "it\'s {{#v.flag#}}"\n}'),
        _post("braces", '{"js": "`${HOME} ${{#v.flag#}}` {words} {% x", "o": {}}'),
        _post("templates", '{"a": {"file": "a.md"}, "b": {"jinja": "{{ 1 }}"}}'),
        _post("empty", "{}"),
        apps.end(),
    ),
    Turn(
        {},
        inputs={"words": 'one\nsays "two" here'},
        requests=[
            {"json": {"a": 'one\nsays "two" here', "b": ""}},
            {"json": {"a": '<a\n"b">', "b": "c\nd"}},
            {"json": {"all": [{"a": 1}, {"a": 2}, {"a": 3}]}},
            {"json": {"w": 0, "x": 1, "y": 2}},
            {"json": {"a": True, "b": [{"a": "b"}], "c": "True"}},
            {"json": {"a": 1, "b": "it's True"}},
            {"json": {"js": "`${HOME} $True` {words} {% x", "o": {}}},
            {"json": {"a": {"file": "a.md"}, "b": {"jinja": "{{ 1 }}"}}},
            {"json": {}, "Content-Type": "application/json"},
        ],
    ),
)

constants_and_fields = Case(
    apps.workflow(
        apps.start(note=apps.optional("text-input"), name="text-input"),
        apps.constants("v", texts=["a", "b"], n=2),
        apps.http("base", "", url="{{#env.base#}}/{{#env.path#}}?n={{#v.n#}}"),
        apps.http(
            "fields",
            "/",
            params="a:{{#start.note#}}\na:{{#v.texts#}}\n:none\nhome:${HOME}",
            headers="X-N:{{#v.n#}}\n\nX-Note:{{#start.note#}}\nAccept:a/b",
        ),
        apps.http("named", "/", params="{{#start.name#}}:{{#v.n#}}"),
        apps.end(),
        env={"base": apps.WEB, "path": "v1/items"},
    ),
    Turn(
        {},
        inputs={"name": "size"},
        requests=[
            {"target": "/v1/items?n=2"},
            {
                "query": [("a", ""), ("a", '["a", "b"]'), ("home", "${HOME}")],
                "X-N": "2",
                "X-Note": "",
                "Accept": "a/b",
            },
            {"query": [("size", "2")]},
        ],
    ),
)
