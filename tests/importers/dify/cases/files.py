"""Files as inputs, in prompts, conditions, lists and requests, and as replies."""

from ....support.web_server import Reply
from .. import apps
from ..running import FAILS, Case, Turn

PNG = b"\x89PNG\r\n\x1a\n" + bytes(24)
FILES = {"a.txt": "Café\n".encode(), "b.md": b"# B", "cat.png": PNG}

documents = Case(
    apps.workflow(
        apps.start(one="file", several="file-list", none=apps.optional("file-list")),
        apps.document("read_one", "start.one"),
        apps.document("read_several", "start.several", is_array_file=True),
        apps.document("read_none", "start.none", is_array_file=True),
        apps.end(
            one="read_one.text",
            several="read_several.text",
            none="read_none.text",
            name="start.one.name",
            size="start.one.size",
            extension="start.one.extension",
            mime_type="start.one.mime_type",
            kind="start.one.type",
        ),
    ),
    Turn(
        {"one": "Café\n", "several": ["# B", "Café\n"], "none": [], "name": "a.txt"}
        | {
            "size": 6,
            "extension": ".txt",
            "mime_type": "text/plain",
            "kind": "document",
        },
        inputs={"one": "a.txt", "several": ["b.md", "a.txt"]},
    ),
    files=FILES,
)

attachments = Case(
    apps.chatflow(
        apps.start(photo="file"),
        apps.llm("sees", "user: What is it?", vision="sys.files"),
        apps.llm("blind", "user: And now?"),
        apps.llm("named", "user: Look.{{#start.photo#}}"),
        apps.answer("say", "Done"),
    ),
    Turn(
        "Done",
        inputs={"photo": "cat.png"},
        files=["cat.png"],
        prompts=[
            ["user: What is it? [image/png]"],
            ["user: And now?"],
            ["user: Look. [image/png]"],
        ],
    ),
    files=FILES,
)


def _any_file(operator, attribute, test, value):
    inner = {"key": attribute, "comparison_operator": test, "value": value}
    tests = {"logical_operator": "and", "conditions": [inner]}
    return apps.condition("sys.files", operator, sub_variable_condition=tests)


file_lists = Case(
    apps.chatflow(
        apps.start(),
        apps.if_else(
            "test",
            none=apps.condition("sys.files", "empty"),
            text=_any_file("contains", "extension", "is", "txt"),
            no_image=_any_file("contains", "type", "not in", ["image"]),
        ),
        apps.answer("none", "none"),
        apps.list_operator(
            "keep",
            "sys.files",
            where=[("in", ["document"], "type")],
            order="asc",
            by="size",
        ),
        apps.answer("text", "{{#keep.first_record.name#}}"),
        apps.answer("no_image", "no image"),
        apps.answer("other", "other"),
        edges="start > test:none > none; test:text > keep > text;"
        "test:no_image > no_image; test:false > other",
    ),
    Turn("none"),
    Turn("b.md", files=["cat.png", "a.txt", "b.md"]),
    Turn("no image", files=["b.md"]),
    Turn("other", files=["b.md", "cat.png"]),
    files=FILES,
)

in_requests = Case(
    apps.workflow(
        apps.start(one="file"),
        apps.http(
            "form", "/", "post", body=apps.body("form-data", a="1", f=["start", "one"])
        ),
        apps.http("binary", "/", "put", body=apps.body("binary", ["start", "one"])),
        apps.http("fetch", "/cat"),
        apps.llm("sees", "user: What is it?", vision="fetch.files"),
        apps.end(body="fetch.body", no_files="form.files"),
    ),
    Turn(
        {"body": "", "no_files": []},
        inputs={"one": "a.txt"},
        web={"/cat": Reply(PNG, headers={"Content-Type": "image/png"})},
        requests=[
            {"parts": {"a": (None, b"1"), "f": ("a.txt", FILES["a.txt"])}},
            {"body": FILES["a.txt"]},
            {"path": "/cat"},
        ],
        prompts=[["user: What is it? [image/png]"]],
    ),
    files=FILES,
)


no_sub_condition = Case(
    apps.chatflow(
        apps.start(),
        apps.if_else("test", yes=apps.condition("sys.files", "contains")),
        apps.answer("some", "Some"),
        apps.answer("other", "None"),
        edges="start > test; test:yes > some; test:false > other",
    ),
    Turn("None"),
    Turn(FAILS, files=["a.txt"]),
    files={"a.txt": b"A"},
)
