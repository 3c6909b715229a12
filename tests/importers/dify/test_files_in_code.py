"""Code is told of files in Dify's own fields, and of those that were left out as Dify tells it."""

from pathlib import Path

import canvasc

from .apps import code, document, end, optional, start, workflow
from .running import import_app


def test_code_gets_files_and_their_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = {"one": "start.one", "many": "start.many", "text": "read.text"}
    app = workflow(
        start(one=optional("file"), many=optional("file-list")),
        document("read", "start.one"),
        code("c", "{'r': dict(one=one, many=many, text=text)}", {"r": "object"}, given),
        end(r="c.r"),
    )
    import_app(app)
    path = Path("a.txt")
    path.write_text("Tea")
    file = {"filename": "a.txt", "mime_type": "text/plain", "size": 3}
    file |= {"extension": ".txt", "type": "document"}
    with canvasc.load("app.json") as loaded:
        runner = loaded.runner(store=None)
        assert runner.invoke("Hi").output["r"] == {
            "one": None,
            "many": None,
            "text": [],
        }
        result = runner.invoke("Hi", inputs={"one": path, "many": [path]})
        assert result.output["r"] == {"one": file, "many": [file], "text": "Tea"}
