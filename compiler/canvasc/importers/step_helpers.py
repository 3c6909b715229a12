"""These functions are copied into a steps file, to run the code that another tool ran.

They may import nothing of canvasc's, as a generated package runs without it.
"""

import functools
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args, get_origin

Step = Callable[..., Any]


def checked(function: Step) -> Step:
    """Passes arguments and result through JSON, and holds the result to its declared type."""

    @functools.wraps(function)
    def step(**arguments: Any) -> Any:
        try:
            result = function(**json.loads(json.dumps(arguments)))
        except SystemExit:
            raise RuntimeError("the code exited without a result") from None
        if not isinstance(result, dict):
            raise TypeError(f"the result is {type(result).__name__}, not an object")
        declared = function.__annotations__["return"]
        return _as_declared(json.loads(json.dumps(result)), declared, "result")

    return step


def _as_declared(value: Any, declared: Any, path: str) -> Any:
    """An object must have exactly its declared fields, and any value may be None."""
    if value is None or declared is Any:
        return value
    fields = getattr(declared, "__annotations__", None)
    kind = dict if fields is not None else get_origin(declared) or declared
    if kind is float and isinstance(value, int):
        return int(value)
    if not isinstance(value, kind):
        raise TypeError(f"`{path}` is {type(value).__name__}, not {kind.__name__}")
    if kind is list:
        item = get_args(declared)[0]
        return [_as_declared(v, item, f"{path}[{i}]") for i, v in enumerate(value)]
    if fields is None:
        return value.replace("\0", "") if isinstance(value, str) else value
    if value.keys() != fields.keys():
        raise TypeError(f"`{path}` has the fields {[*value]}, not {[*fields]}")
    return {k: _as_declared(value[k], t, f"{path}.{k}") for k, t in fields.items()}


def uses_secrets(*names: str) -> Callable[[Step], Step]:
    """Requires these environment variables, and keeps their values out of the stored result."""

    def decorate(function: Step) -> Step:
        @functools.wraps(function)
        def step(**arguments: Any) -> Any:
            if unset := [name for name in names if not os.environ.get(name)]:
                raise RuntimeError(f"set {', '.join(unset)} in the environment")
            return _without_secrets(function(**arguments), names)

        # Until they are set, `canvasc run --mock` makes up the result.
        vars(step)["required_variables"] = names
        return step

    return decorate


def _without_secrets(value: Any, names: tuple[str, ...]) -> Any:
    if isinstance(value, dict):
        return dict(_without_secrets([*value.items()], names))
    if isinstance(value, list | tuple):
        return [_without_secrets(item, names) for item in value]
    for name in names:
        secret = os.environ[name]
        # A short secret could be a part of any text by chance.
        if isinstance(value, str) and (len(secret) >= 6 or value == secret):
            value = value.replace(secret, f"${{{name}}}")
    return value


def run_script(path: str, arguments: dict[str, Any]) -> Any:
    """Runs a Python file afresh, and calls its `main` with the arguments."""
    file = Path(__file__).parent / path
    names: dict[str, Any] = {"__name__": "__main__", "__file__": str(file)}
    exec(compile(file.read_bytes(), file, "exec"), names)  # noqa: S102
    return names["main"](**arguments)


JAVASCRIPT_SECONDS = 15
JAVASCRIPT_MEGABYTES = 256


def run_javascript(path: str, arguments: dict[str, Any], *variables: str) -> Any:
    """Calls `main(arguments)` of a file in a new V8 engine, which has no files or network.

    The environment variables that are named are in `process.env`.
    """
    import py_mini_racer as v8

    process = {"env": {name: os.environ[name] for name in variables}}
    call = f"""(async () => JSON.stringify(
        await main(JSON.parse({json.dumps(json.dumps(arguments))}))
    ) ?? "null")()"""
    code = (Path(__file__).parent / path).read_text("utf-8")
    try:
        with v8.MiniRacer() as engine:
            engine.set_hard_memory_limit(JAVASCRIPT_MEGABYTES << 20)
            engine.eval(f"process = {json.dumps(process)}; module = {{exports: {{}}}}")
            promise: Any = engine.eval(f"{code}\n;{call}", None, JAVASCRIPT_SECONDS)
            return json.loads(promise.get(timeout=JAVASCRIPT_SECONDS))
    except v8.JSTimeoutException:
        raise TimeoutError(f"{path} ran for over {JAVASCRIPT_SECONDS} s") from None
    except v8.JSOOMException:
        raise MemoryError(f"{path} needed over {JAVASCRIPT_MEGABYTES} MB") from None
    except (v8.JSEvalException, v8.JSPromiseError) as error:
        cause = str(error).removeprefix("JavaScript rejected promise with reason: ")
        raise RuntimeError(cause.strip().replace("<anonymous>", path)) from None
