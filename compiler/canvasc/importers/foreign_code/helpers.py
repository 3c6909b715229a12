"""These functions are copied beside a steps file, to run the code that another tool ran.

They may import nothing of canvasc's, as a generated package runs without it.
"""

import asyncio
import functools
import json
import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args, get_origin
from urllib.parse import quote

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


def uses_secrets(*variables: str, **parameters: str) -> Callable[[Step], Step]:
    """Requires these environment variables, and keeps their values out of the stored result.

    A keyword names a parameter that is given its variable's value.
    """
    names = (*variables, *parameters.values())

    def decorate(function: Step) -> Step:
        @functools.wraps(function)
        def step(**arguments: Any) -> Any:
            if unset := [name for name in names if not os.environ.get(name)]:
                raise RuntimeError(f"set {', '.join(unset)} in the environment")
            arguments |= {key: os.environ[name] for key, name in parameters.items()}
            return _without_secrets(function(**arguments), names)

        # Until these are set, a real run does not start, and a mock run makes up the result.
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
            for spelling in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1]):
                value = value.replace(spelling, f"${{{name}}}")
    return value


def needs_libraries(distributions: dict[str, str]) -> Callable[[Step], Step]:
    """Requires these packages, each of which is given with the name that pip knows it by."""

    def decorate(function: Step) -> Step:
        # Until these are installed, a real run does not start, and a mock run makes up the result.
        vars(function)["missing_libraries"] = [
            name for package, name in distributions.items() if not _can_import(package)
        ]
        return function

    return decorate


def _can_import(package: str) -> bool:
    try:
        return find_spec(package) is not None
    except ModuleNotFoundError:
        return False


def run_script(path: str, arguments: dict[str, Any]) -> Any:
    """Runs a Python file afresh, and calls its `main` with the arguments."""
    file = Path(__file__).parent / path
    names: dict[str, Any] = {"__name__": "__main__", "__file__": str(file)}
    exec(compile(file.read_bytes(), file, "exec"), names)  # noqa: S102
    return names["main"](**arguments)


JAVASCRIPT_SECONDS = 15
JAVASCRIPT_MEGABYTES = 256
# What the engine's own timers run cannot be stopped, so Python runs these one by one.
_JAVASCRIPT_TIMERS = """
var __timers = [];
setTimeout = (run, wait, ...given) => {
  const timer = {at: Date.now() + (+wait || 0), run: () => run(...given)};
  __timers = [...__timers, timer].sort((a, b) => a.at - b.at);
  return timer;
};
clearTimeout = timer => { __timers = __timers.filter(other => other !== timer) };
"""


def run_javascript(path: str, arguments: dict[str, Any], *variables: str) -> Any:
    """Calls `main(arguments)` of a file in a new V8 engine, which has no files or network.

    The environment variables that are named are in `process.env`.
    """
    try:
        import py_mini_racer as v8
    except ModuleNotFoundError:
        raise RuntimeError("JavaScript needs `pip install mini-racer`") from None

    # With the processor's protection keys, V8 crashes the process when it is entered from
    # a thread that does not descend from the one that started it.
    flags = [*v8.DEFAULT_V8_FLAGS, "--no-memory-protection-keys"]
    v8.init_mini_racer(flags=flags, ignore_duplicate_init=True)

    process = {"env": {name: os.environ[name] for name in variables}}
    given = json.dumps(json.dumps(arguments))
    call = f"""(async () => JSON.stringify(await main(JSON.parse({given}))))().then(
        json => {{ __result = json ?? "null" }},
        error => {{ __error = String(error?.stack ?? error) }})"""

    source = (Path(__file__).parent / path).read_text("utf-8")

    async def outcome() -> tuple[Any, Any]:
        # An engine that is stopped still calls back, so the event loop has to outlast it.
        with v8.mini_racer() as engine:
            engine.set_hard_memory_limit(JAVASCRIPT_MEGABYTES << 20)
            run = engine.eval_cancelable
            await run(f"{_JAVASCRIPT_TIMERS} var __result = null, __error = null;")
            await run(f"process = {json.dumps(process)}; module = {{exports: {{}}}}; 0")
            await run(source + "\n;null")
            await run(f"void {call}")
            while await run("(__result ?? __error) === null && __timers.length > 0"):
                await asyncio.sleep(0.002)
                await run(
                    "if (__timers[0].at <= Date.now()) void __timers.shift().run()"
                )
            return await run("__result"), await run("__error")

    try:
        result, cause = asyncio.run(asyncio.wait_for(outcome(), JAVASCRIPT_SECONDS))
        if result is not None:
            return json.loads(result)
        cause = cause or "it waits for something that never happens"
    except TimeoutError:
        raise TimeoutError(f"{path} ran for over {JAVASCRIPT_SECONDS} s") from None
    except v8.JSOOMException:
        raise MemoryError(f"{path} needed over {JAVASCRIPT_MEGABYTES} MB") from None
    except v8.JSEvalException as error:
        cause = str(error)
    raise RuntimeError(cause.strip().replace("<anonymous>", path))
