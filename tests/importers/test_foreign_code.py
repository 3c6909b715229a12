"""An author's Python or JavaScript does in the steps file what it did in a sandbox of its own."""

import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import dedent
from unittest.mock import patch

import pytest

from canvasc.importers.canvas.builder import CanvasBuilder
from canvasc.importers.foreign_code import helpers
from canvasc.importers.foreign_code.javascript import add_javascript
from canvasc.importers.foreign_code.python import add_python
from canvasc.importers.result import Origin
from canvasc.importers.steps.file import StepsFile

ANY_RESULT = {"type": "object", "properties": {"r": {}}}
KEY = "q7Zp2Lk9Xw4Rt8Vb"


class Imported:
    """Holds the steps that some programs become, which have been saved and loaded."""

    def __init__(
        self, folder, *programs, add=add_python, outputs=ANY_RESULT, **options
    ):
        steps = StepsFile(CanvasBuilder("app"))
        options.setdefault("arguments", ["x"])
        origin = Origin("app.yml", "Step", "code")
        self.steps = [
            add(steps, "Step", dedent(code), origin, outputs=outputs, **options)
            for code in programs
        ]
        steps.finish()
        self.result = steps.builder.finish(steps.builder.add_node("Go", "start").id)
        for name, text in self.result.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text, "utf-8")
        self.text = self.result.files["app_steps.py"]
        self.all_text = "".join(self.result.files.values())
        with patch.object(sys, "path", [str(folder), *sys.path]):
            self.names = runpy.run_path(str(folder / "app_steps.py"))
        sys.modules.pop("app_helpers", None)

    def call(self, index=0, **arguments):
        step = self.steps[index]
        function = self.names[step.reference.partition(":")[2]]
        return function(**step.config(arguments or {"x": 2})["arguments"])


def test_a_simple_script_is_a_plain_function(tmp_path):
    code = """
        import json, re  # Both are needed.
        WORD = re.compile("[a-z]+", re.I | re.S)
        NAMES = {2: "two"}

        # This counts.
        def main(x: int, more=(")", ":")) -> dict:  # It is short.
            return {"r": json.dumps(WORD.findall(NAMES[x]))}
    """
    app = Imported(tmp_path, code, code)
    assert app.call(0) == app.call(1) == {"r": '["two"]'}
    assert app.text.count("import json") == 1
    assert app.text.count("def ") == 2 and "requirements" not in app.result.canvas
    assert "# Both are needed." in app.text and "main" not in app.text
    assert (
        '# This counts.\n@checked\ndef step(x: int, more=(")", ":")) -> StepResult:  # It is short.'
        in app.text
    )


SCRIPTS = {
    "a list": "seen = []\ndef main(x):\n    seen.append(x)\n    return {'r': len(seen) + 1}",
    "a default": "def main(x, seen=[]):\n    seen.append(x)\n    return {'r': len(seen) + 1}",
    "global": "n = 1\ndef main(x):\n    global n\n    n += 1\n    return {'r': n}",
    "a new global": "def f():\n    global n\n    n = 2\ndef main(x):\n    f()\n    return {'r': n}",
    "a hidden global": "n = 2\ndef main(x):\n    n = 5\n    def f():\n        global n\n        return n\n    return {'r': f()}",
    "a class": "class C:\n    n = 1\ndef main(x):\n    C.n += 1\n    return {'r': C.n}",
    "a dataclass": "import dataclasses\n@dataclasses.dataclass\nclass C:\n    n: int\ndef main(x): return {'r': C(x).n}",
    "an attribute": "def f(): pass\ndef main(x):\n    f.n = getattr(f, 'n', 1) + 1\n    return {'r': f.n}",
    "the argument's name": "x = [9]\ndef main(x): return {'r': x}",
    "a helper": "def f(): return 2\ndef main(x): return {'r': f()}",
    "another helper": "def f(x): return x\ndef main(x): return {'r': f(x)}",
    "a helper in an f-string": "def f(): return 2\ndef main(x): return {'r': len(f'{f()=}') - 3}",
    "a built-in's name": "def len(x): return x\ndef main(x): return {'r': len(x)}",
    "a rebound built-in": "abs = abs(-2)\ndef main(x): return {'r': abs}",
    "our own name": "def checked(x): return x\ndef main(x): return {'r': checked(x)}",
    "the step's name": "def main(x):\n    step = x\n    return {'r': step}",
    "a module": "import datetime\ndef main(x): return {'r': datetime.date(1, 1, x).day}",
    "its member": "from datetime import datetime\ndef main(x): return {'r': datetime(1, 1, x).day}",
    "a star": "from math import *\ndef main(x): return {'r': int(pow(x, 1).real)}",
    "the future": "from __future__ import annotations\ndef main(x: Later): return {'r': json.loads('2')}",
    "an implied import": "def main(x): return {'r': json.loads('2')}",
    "eval": "def f(): return 2\ndef main(x): return {'r': eval('f()')}",
    "globals": "def f(): return 2\ndef main(x): return {'r': globals()['f']()}",
    "its file": "def main(x): return {'r': x if __file__ else 0}",
    "tabs and CRLF": "n = [1]\r\ndef main(x):\r\n\tif x:\r\n\t\treturn {'r': x}\r\n",
    "a long string": "n = ['''\n''']\ndef main(x): return {'r': len(n[0] + f'''{''}\n''')}",
    "semicolons": "import re; n = 2\ndef main(x): return {'r': n}",
    "recursion": "def main(x): return {'r': main(0)} if x < 0 else {'r': main(-1)['r'] - 1} if x else 3",
    "keywords": "def main(**given): return {'r': given['x']}",
    "a long sum": "def main(x): return {'r': x" + " + 0" * 1500 + "}",
    "a lambda": "main = lambda x: {'r': x}",
    "a self-test": "def main(x): return {'r': x}\nif __name__ == '__main__':\n    print(main(1 / 0))",
    "a set-up": "def main(x): return {'r': n}\nif __name__ == '__main__':\n    n = 2",
    "an optional import": "try:\n    import no_such\nexcept ImportError:\n    no_such = 2\ndef main(x): return {'r': no_such}",
    "newer f-strings": """def main(x):\n    d = {"k": x}\n    t = ("{" f"{d["k"]:>{x}}{"\\n".join("ab")!r}{{{x = }")\n    return {'r': x if t == "{ 2'a\\\\nb'{x = 2" else t}""",
}


def test_scripts_share_no_names_and_no_state(tmp_path):
    app = Imported(tmp_path, *SCRIPTS.values())
    for index, name in enumerate(SCRIPTS):
        assert (name, app.call(index), app.call(index)) == (name, {"r": 2}, {"r": 2})
    assert "requirements" not in app.result.canvas


def test_loading_runs_nothing(tmp_path, capsys):
    app = Imported(tmp_path, "print('ran')\ndef main(x): return {'r': x}")
    assert capsys.readouterr().out == ""
    app.call()
    assert capsys.readouterr().out == "ran\n"


def test_arguments_may_have_any_name(tmp_path):
    code = "def main(**given): return {'r': given}"
    given = {"a-b": 1, "class": 2, "a_b": 3, "main": 4, "1": 5}
    assert Imported(tmp_path, code, arguments=[*given]).call(**given) == {"r": given}


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def main(x:\n    return 1", "in its line 1"),
        ("return 1\ndef main(x): pass", "'return' outside function"),
        ("def run(x): pass", "it has no `main`"),
        ("def main(): pass", "`main` does not take `x`"),
        ("def main(x, y): pass", "nothing gives `main` its `y`"),
        ("def main(x): pass\0", "null bytes|cannot read"),
    ],
)
def test_code_that_cannot_run_is_kept_as_open_work(tmp_path, code, cause):
    app = Imported(tmp_path, code)
    assert f"# {code.splitlines()[0].strip(chr(0))}\n" in app.text
    with pytest.raises(NotImplementedError, match=f"TODO: .*{cause}"):
        app.call()


def test_a_result_is_held_to_its_outputs(tmp_path):
    fields = {
        "n": {"type": "number"},
        "a-b": {"type": "array", "items": {"type": "string"}},
    }
    outputs = {"type": "object", "properties": fields}
    code = "def main(x): return eval(x.pop())"
    app = Imported(tmp_path, code, outputs=outputs)
    given = ["{'a-b': ('x\\0', None), 'n': True}"]
    assert str(app.call(x=given)) == "{'n': 1, 'a-b': ['x', None]}" and given
    for result, cause in {
        "None": "the result is NoneType",
        "{'n': 1}": r"has the fields \['n'\], not \['n', 'a-b'\]",
        "{'n': 1, 'a-b': [], 'c': 1}": "has the fields",
        "{'n': '1', 'a-b': []}": "`result.n` is str",
        "{'n': 1, 'a-b': [1]}": r"`result.a-b\[0\]` is int",
        "{'n': {1}, 'a-b': []}": "not JSON serializable",
        "exit()": "exited",
    }.items():
        with pytest.raises((TypeError, RuntimeError), match=cause):
            app.call(x=[result])


def test_a_library_is_required_but_not_imported_by_importing():
    steps = StepsFile(CanvasBuilder("app"))
    code = "import no_such_lib, yaml\ndef main(): return {}"
    add_python(steps, "Step", code, Origin("app.yml", "Step"))
    steps.finish()
    assert steps.builder.settings["requirements"] == ["no-such-lib", "pyyaml"]
    [note] = steps.builder.notes
    assert note.kind == "to do" and "pip install no-such-lib" in note.text


def test_python_reads_its_secrets_from_the_environment(tmp_path, monkeypatch, capsys):
    code = f'''
        """It needs {KEY}."""
        TOKEN_OF = {{"api_key": "{KEY}"}}  # Rotate {KEY}.
        def main(x, given):
            print(given)
            texts = [f"{{x:>2}}{KEY}{{'{KEY}'!r}}", b"{KEY}".decode(), "a {KEY}".upper()]
            return {{"r": [[text[::-1] for text in texts], given, TOKEN_OF]}}
    '''
    options = {"arguments": ["x", "given"], "environment": {"given": "OTHER_KEY"}}
    app = Imported(tmp_path, code, **options)
    assert KEY not in app.all_text and "# Rotate ${API_KEY}." in app.text
    assert app.result.variables.keys() == {"API_KEY", "OTHER_KEY"}
    with pytest.raises(RuntimeError, match="set API_KEY, OTHER_KEY"):
        app.call()
    monkeypatch.setenv("API_KEY", "first-1")
    monkeypatch.setenv("OTHER_KEY", "second-2")
    texts = [" 2first-1'first-1'", "first-1", "A FIRST-1"]
    hidden = ["${OTHER_KEY}", {"api_key": "${API_KEY}"}]
    assert app.call() == {"r": [[text[::-1] for text in texts], *hidden]}
    assert capsys.readouterr().out == ""
    assert any("returns a secret" in note.text for note in app.result.notes)


def test_javascript_runs_afresh_and_in_parallel(tmp_path):
    code = """
        let calls = 0; // It could require("fs").
        function main({x}) { return {r: [++calls, x, (1234.5).toLocaleString("de"), "fetch()"]} }
    """
    app = Imported(tmp_path, code, add=add_javascript)
    assert app.result.canvas["files"] == ["app_scripts/step.js"]
    assert app.result.canvas["requirements"] == ["mini-racer"]
    given = ["é\u2028`${a}", {"__proto__": 1}, None, 1.5]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda x: app.call(x=x)["r"], given))
    assert results == [[1, x, "1.234,5", "fetch()"] for x in given]


def test_a_body_of_javascript_has_variables_and_may_wait(tmp_path):
    code = "await new Promise(done => setTimeout(done, 1)); if ($input) return $input + 1 // End"
    options = {"arguments": ["$input"], "form": "body", "outputs": None}
    app = Imported(tmp_path, code, add=add_javascript, **options)
    assert app.call(**{"$input": 1}) == 2
    assert app.call(**{"$input": 0}) is None


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("throw new Error('No.')", "Error: No."),
        ("return (", r"step.js:\d: SyntaxError"),
        ("for (;;);", "ran for over"),
        ("for (;;) await 0;", "ran for over"),
        ("await new Promise(() => {})", "never happens"),
        ("await new Promise(done => setTimeout(done, 1)); for (;;);", "ran for over"),
        ("const all = []; for (;;) all.push(Array(1e5).fill(1))", "needed over"),
    ],
)
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_javascript_fails_with_its_cause(tmp_path, monkeypatch, body, message):
    seconds = 0.1 if message == "ran for over" else 30
    monkeypatch.setattr(helpers, "JAVASCRIPT_SECONDS", seconds)
    monkeypatch.setattr(helpers, "JAVASCRIPT_MEGABYTES", 16)
    Path(tmp_path, "step.js").write_text(f"async function main() {{ {body} }}")
    with pytest.raises((RuntimeError, TimeoutError, MemoryError), match=message):
        helpers.run_javascript(str(tmp_path / "step.js"), {})


@pytest.mark.parametrize(
    "use", ["require('fs')", "await fetch(x)", "Buffer.from(x)", "`${new URL(x)}`"]
)
def test_javascript_that_needs_node_is_open_work(tmp_path, use):
    app = Imported(tmp_path, f"function main({{x}}) {{ {use} }}", add=add_javascript)
    assert use in app.text and "requirements" not in app.result.canvas
    with pytest.raises(NotImplementedError, match="the embedded engine has no"):
        app.call()


def test_javascript_reads_its_secrets_from_the_environment(tmp_path, monkeypatch):
    code = f"""
        const apiKey = '{KEY}'; /* {KEY} */
        const main = () => ({{r: [apiKey, "a {KEY}", `{KEY}!`].map(text => text.length)}})
    """
    app = Imported(tmp_path, code, add=add_javascript)
    assert KEY not in app.all_text
    monkeypatch.setenv("API_KEY", "123456")
    assert app.call() == {"r": [6, 8, 7]}


@pytest.mark.parametrize(
    "line",
    [
        "get(x, auth=('admin', '{}'))",
        "HTTPBasicAuth(x, '{}')",
        "smtp.login('ann@example.com', '{}')",
        "user, password = 'ann', '{}'",
        "QIANFAN_SK = '{}'",
    ],
)
def test_a_secret_is_known_by_its_position_or_a_short_name(tmp_path, line):
    app = Imported(tmp_path, f"def main(x):\n    {line.format(KEY)}")
    assert KEY not in app.all_text and app.text.count("os.environ[") == 1
