"""Runs Jinja in its sandbox, with limits. The compiler checks templates with this too.

Jinja's sandbox keeps a template from Python's internals, but lets it run for ever. So the
template's tree is rewritten before it is compiled: each loop, call and filter reports to
the environment, which looks at the clock and at the size of the result.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sized
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any, cast

from jinja2 import (
    ChainableUndefined,
    Template,
    TemplateRuntimeError,
    Undefined,
    nodes,
    pass_context,
)
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from .jinja_unset import (
    Absent,
    LeftOut,
    Unset,
    as_json,
    is_none,
    left_out_as_null,
    required,
    spelling_of,
    sum_of_given,
)
from .placeholders import PREFIXES

MAX_SIZE = 10_000_000
MAX_SECONDS = 5
_MAX_BITS = 100_000
# These filters and methods make a result that is as large as one of their arguments says.
_PADDING = [
    "batch",
    "center",
    "expandtabs",
    "indent",
    "ljust",
    "rjust",
    "slice",
    "zfill",
]


class LiteralText(str):
    """This is text that the template's author wrote outside `{{ }}`."""

    __slots__ = ()

    def __str__(self) -> str:
        # Jinja calls `str` on all that it writes, which would lose the class.
        return self


@dataclass
class Rendering:
    """One rendering of a template has its own values, and its own deadline."""

    values: Mapping[str, Any]
    # These keys and fields are empty where they are not set.
    optional: Collection[str] = ()
    is_lenient: bool = False
    # This gets the value of a template that is one `{{ }}` and nothing else.
    only_value: Any = None
    # Only this thread's own work counts, so a busy machine fails no template.
    began: float = field(default_factory=time.thread_time)

    def run(self, template: Template) -> list[str]:
        """Returns the pieces of the text. The author's own are `LiteralText`."""
        token = _rendering.set(self)
        try:
            return _within_size(template.generate(self.values))
        finally:
            _rendering.reset(token)


_rendering: ContextVar[Rendering] = ContextVar("rendering")


class Sandbox(SandboxedEnvironment):
    """All templates share one sandbox, as making one takes longer than most renderings."""

    intercepted_binops = frozenset(["*", "**"])

    def __init__(self) -> None:
        super().__init__(undefined=Unset, optimized=False)
        self.undefined = cast(Any, self._unset)
        # A run that is replayed has to get the same text again.
        del self.filters["random"], self.globals["lipsum"]
        self.filters["sum"], self.tests["none"] = sum_of_given, is_none
        self.filters["json"] = _with_width_checked(as_json)
        self.filters["required"] = required
        self.policies["json.dumps_kwargs"] = {
            "sort_keys": True,
            "default": left_out_as_null,
        }
        for name in self.filters.keys() & _PADDING:
            self.filters[name] = _with_width_checked(self.filters[name])
        # No template can write a name that has a space.
        self.filters["the literal"] = _literal
        self.filters["the result"] = self._checked
        self.filters["the items"] = self._checked_items
        self.filters["the only value"] = self._keep
        self.filters["the key"] = self._prefixed
        self.filters["the read"] = _named_if_absent

    def template_for(self, tree: nodes.Template) -> Template:
        """Compiles a parsed template, which is changed on the way."""
        is_one_value = has_only_a_value(tree)
        tree = _instrumented(tree)
        if is_one_value:
            output = cast(nodes.Output, tree.body[0])
            output.nodes = [_through("the only value", output.nodes[0])]
        tree.set_environment(self)
        # Jinja's own globals are a ChainMap, which each rendering would be slow to copy.
        return Template.from_code(self, self.compile(tree), dict(self.globals))

    def concat(self, pieces: Iterable[str]) -> str:
        """Jinja joins the text of a macro or of a block with this."""
        return "".join(_within_size(pieces))

    def getitem(self, obj: Any, argument: Any) -> Any:
        """Reads `order.items` as the order's field, and never as a method of `dict`."""
        if isinstance(obj, dict) and isinstance(argument, str) and argument not in obj:
            return self.undefined(obj=obj, name=argument)
        return super().getitem(obj, argument)

    def call(self, context: Context, obj: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._check_time()
        if getattr(obj, "__name__", None) in _PADDING:
            _check_widths(args)
        return super().call(context, obj, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        """Refuses a product or a power that is too large before any of it is made."""
        if isinstance(left, int) and isinstance(right, int):
            factor = right if operator == "**" and abs(left) > 1 else 1
            if left.bit_length() * factor > _MAX_BITS:
                raise TemplateRuntimeError("the template makes too large a number")
        elif isinstance(left, Sized) and isinstance(right, int):
            _check_size(len(left) * right)
        elif isinstance(left, int) and isinstance(right, Sized):
            _check_size(left * len(right))
        return super().call_binop(context, operator, left, right)

    def _unset(self, *args: Any, **details: Any) -> Undefined:
        # Jinja also asks for one while it compiles, when it works out a constant.
        rendering = _rendering.get(None)
        if rendering and rendering.is_lenient:
            return ChainableUndefined(*args, **details)
        is_optional = rendering and details.get("name") in rendering.optional
        return (LeftOut if is_optional else Unset)(*args, **details)

    def _check_time(self) -> None:
        if time.thread_time() > _rendering.get().began + MAX_SECONDS:
            raise TemplateRuntimeError(
                f"the template has computed for more than {MAX_SECONDS} seconds"
            )

    # A filter that takes the context is never run while the template is compiled.

    @pass_context
    def _checked(self, context: Context, value: Any) -> Any:
        self._check_time()
        if isinstance(value, str | list | tuple | dict):
            _check_size(len(value))
        return value

    @pass_context
    def _checked_items(self, context: Context, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self._check_time()
            yield item

    @pass_context
    def _keep(self, context: Context, value: Any) -> Any:
        _rendering.get().only_value = value
        return value

    @pass_context
    def _prefixed(self, context: Context, key: str) -> Any:
        return self.getitem(dict(_rendering.get().values), key)


shared_sandbox = cache(Sandbox)


def prefixed_key(node: nodes.Node) -> str | None:
    """Returns the key in `state["user:name"]`, which no Jinja name could spell."""
    match node:
        case nodes.Getitem(node=nodes.Name(name="state"), arg=nodes.Const(value=key)):
            if isinstance(key, str) and key.startswith(PREFIXES):
                return key
    return None


def has_only_a_value(tree: nodes.Template) -> bool:
    match tree.body:
        case [nodes.Output(nodes=[only])]:
            return not isinstance(only, nodes.TemplateData)
    return False


def _instrumented(node: Any, parent: nodes.Node | None = None) -> Any:
    """Returns the node with its parts passed through the sandbox's own filters."""
    if key := prefixed_key(node):
        return _through("the key", nodes.Const(key))
    spelling = nodes.Const(spelling_of(node))
    for name, part in node.iter_fields():
        if isinstance(part, nodes.Node):
            setattr(node, name, _instrumented(part, node))
        elif isinstance(part, list):
            part[:] = [
                _instrumented(item, node) if isinstance(item, nodes.Node) else item
                for item in part
            ]
    is_called = isinstance(parent, nodes.Call) and parent.node is node
    match node:
        case nodes.TemplateData():
            return _through("the literal", nodes.Const(node.data))
        case nodes.For():
            node.iter = _through("the items", cast(nodes.Expr, node.iter))
        case nodes.Getattr() if not is_called:
            item = nodes.Getitem(node.node, nodes.Const(node.attr), node.ctx)
            return _through("the read", item, spelling)
        case nodes.Getitem():
            return _through("the read", node, spelling)
        case nodes.Call() if isinstance(parent, nodes.CallBlock):
            # Jinja needs to find the call itself there.
            return node
        case nodes.Call() | nodes.Filter() | nodes.Concat() | nodes.BinExpr():
            return _through("the result", node)
    return node


def _through(filter_name: str, value: nodes.Expr, *args: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(
        value, filter_name, list(args), [], None, None, lineno=value.lineno
    )


@pass_context
def _named_if_absent(context: Context, value: Any, read: str) -> Any:
    return value.read_as(read) if isinstance(value, Absent) else value


@pass_context
def _literal(context: Context, text: str) -> str:
    return Markup(text) if context.eval_ctx.autoescape else LiteralText(text)


def _with_width_checked(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        _check_widths([*args, *kwargs.values()])
        return function(*args, **kwargs)

    return checked


def _check_widths(arguments: Iterable[Any]) -> None:
    for argument in arguments:
        if isinstance(argument, int):
            _check_size(argument)


def _within_size(pieces: Iterable[str]) -> list[str]:
    kept, size = [], 0
    for piece in pieces:
        size += len(piece)
        _check_size(size)
        kept.append(piece)
    return kept


def _check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise TemplateRuntimeError(
            f"the template makes more than {MAX_SIZE:,} characters or items"
        )
