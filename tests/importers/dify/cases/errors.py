"""What a code node may return, and what retries and error strategies make of a failure."""

from ....support.web_server import Reply
from .. import apps
from ..running import FAILS, Case, Turn

RETURNS = """
    def main(way: str) -> dict:
        return {
            "pair": {"texts": ("a\\0b", "c")},
            "null": {"texts": None},
            "extra": {"texts": [], "more": 1},
            "absent": {},
            "mistyped": {"texts": [1]},
        }[way]
"""

code_results = Case(
    apps.workflow(
        apps.start(way="text-input"),
        apps.code("run", RETURNS, {"texts": "array[string]"}, {"way": "start.way"}),
        apps.end(texts="run.texts"),
    ),
    Turn({"texts": ["ab", "c"]}, inputs={"way": "pair"}),
    Turn({"texts": None}, inputs={"way": "null"}),
    Turn(FAILS, inputs={"way": "extra"}),
    Turn(FAILS, inputs={"way": "absent"}),
    Turn(FAILS, inputs={"way": "mistyped"}),
    Turn(FAILS, inputs={"way": "raises"}),
)

default_value = Case(
    apps.workflow(
        apps.start(by="number"),
        apps.code(
            "divide",
            "{'n': 6 // by, 'object': {}, 'texts': []}",
            {"n": "number", "object": "object", "texts": "array[string]"},
            {"by": "start.by"},
            **apps.default_values(
                n=("number", "1.5"),
                object=("object", '{"k": 1}'),
                texts=("array[string]", '["a"]'),
            ),
        ),
        apps.llm("ask", "user: Go.", **apps.default_values(text="Sorry")),
        apps.end(
            n="divide.n", o="divide.object", texts="divide.texts", text="ask.text"
        ),
    ),
    Turn(
        {"n": 3, "o": {}, "texts": [], "text": "re: Go."},
        inputs={"by": 2},
        prompts=[["user: Go."]],
    ),
    Turn(
        {"n": 1.5, "o": {"k": 1}, "texts": ["a"], "text": "Sorry"},
        inputs={"by": 0},
        replies={"Go": {"status": 400}},
        prompts=[["user: Go."]],
    ),
)

fail_branch = Case(
    apps.chatflow(
        apps.start(),
        apps.code(
            "parse",
            "{'n': int(text)}",
            {"n": "number"},
            {"text": "sys.query"},
            **apps.FAIL_BRANCH,
        ),
        apps.answer("good", "Got {{#parse.n#}}"),
        apps.template(
            "why",
            "{{ n }} {{ 'invalid literal' in message }} {{ kind is string }}",
            n="parse.n",
            message="parse.error_message",
            kind="parse.error_type",
        ),
        apps.answer("bad", "{{#why.output#}}"),
        apps.answer("last", "."),
        edges="start > parse > good > last; parse:fail-branch > why > bad > last",
    ),
    Turn("Got 7.", query="7"),
    Turn("None True True.", query="seven"),
)

DOWN, UP = Reply(b"down", 500), Reply(b"up", headers={"Content-Type": "text/plain"})

statuses = Case(
    apps.workflow(
        apps.start(),
        apps.http("plain", "/plain"),
        apps.http("again", "/again", retry_config=apps.retry(2)),
        apps.http(
            "caught", "/caught", **apps.default_values(body="none", status_code=0)
        ),
        apps.end(plain="plain.status_code", again="again.body", caught="caught.body"),
    ),
    # A 500 is a success, unless the node has a retry or an error strategy.
    Turn(
        {"plain": 500, "again": "up", "caught": "none"},
        web={"/plain": DOWN, "/again": [DOWN, DOWN, UP], "/caught": DOWN},
        requests=[{"path": "/plain"}, *[{"path": "/again"}] * 3, {"path": "/caught"}],
    ),
    Turn(
        FAILS,
        web={"/again": DOWN},
        requests=[{"path": "/plain"}, *[{"path": "/again"}] * 3],
    ),
)

retried_model = Case(
    apps.chatflow(
        apps.start(),
        apps.llm("ask", "user: Go.", retry_config=apps.retry(1), **apps.FAIL_BRANCH),
        apps.answer("good", "{{#ask.text#}}"),
        apps.answer("bad", "Sorry"),
        edges="start > ask > good; ask:fail-branch > bad",
    ),
    Turn("Yes", replies={"Go": [{"status": 400}, "Yes"]}, prompts=[["user: Go."]] * 2),
    Turn("Sorry", replies={"Go": {"status": 400}}, prompts=[["user: Go."]] * 2),
)

a_fail_branch_in_a_loop = Case(
    apps.chatflow(
        apps.start(),
        apps.loop(
            "twice",
            2,
            apps.assigner("count", ("twice.n", "+=", 1)),
            apps.code(
                "divide",
                "{'r': 6 // (2 - n)}",
                {"r": "number"},
                {"n": "twice.n"},
                **apps.FAIL_BRANCH,
            ),
            apps.answer("good", "{{#divide.r#}}, "),
            apps.answer("bad", "{{#divide.r#}}"),
            variables={"n": 0},
            edges="twice_start > count > divide > good; divide:fail-branch > bad",
        ),
    ),
    Turn("6, divide.r"),
)
