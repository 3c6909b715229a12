"""Finds the keys that a Jinja template reads.

A name is a key unless the template has bound it. A variable that stands for a part of a key,
as `row` does in `{% for row in rows %}`, is followed, so that its fields are checked too.
A read is optional where Jinja accepts an unset value, and where a test has shown it is set.
"""

import re
from collections.abc import Container, Iterable
from typing import NamedTuple

from jinja2 import nodes

from ...shim.core.jinja_sandbox import prefixed_key
from ..diagnostics import Location
from .jinja_uses import operands_of
from .reads import Read
from .templates import Use

# These filters give some of a list's items, and these give one.
_KEEP_ITEMS = (
    "default d list reject rejectattr required reverse select selectattr sort unique"
)
_PICK_ITEM = "first last max min"
_ACCEPT_UNSET = ("default", "d", "defined", "undefined", "required")
_NUMERIC_FILTERS = ("abs", "filesizeformat", "float", "int", "round")
_ORDERINGS = ("gt", "gteq", "lt", "lteq")
_DEFINED_IN_MACROS = ("caller", "kwargs", "varargs")
_WORD = re.compile(r"[\w.]+|.?")


class _Path(NamedTuple):
    """A path is a key and the fields that lead into its value. None is any index."""

    key: str
    fields: tuple[str | None, ...] = ()
    # It is true for a variable's path, whose key was read where the variable was bound.
    is_bound: bool = False

    def to(self, field: str | None) -> "_Path":
        return self._replace(fields=(*self.fields, field))


class _Scope(NamedTuple):
    # This has each of the template's own variables, with its path if that is known.
    variables: dict[str, _Path | None]
    # A test has shown that these keys are set.
    proved: frozenset[str] = frozenset()

    def inner(self, proved: frozenset[str] = frozenset()) -> "_Scope":
        return _Scope(dict(self.variables), self.proved | proved)

    def proving(self, keys: frozenset[str]) -> "_Scope":
        return self._replace(proved=self.proved | keys)


def reads_of(
    tree: nodes.Template,
    text: str,
    location: Location,
    keys: Container[str],
    functions: Container[str],
) -> tuple[list[Read], list[Use]]:
    """Each node's `lineno` is its offset in `text`. `functions` are Jinja's own names."""
    finder = _Finder(tree, text, location, keys, functions)
    finder.statements(tree.body, _Scope({}))
    return finder.reads, finder.uses


def word_at(text: str, offset: int) -> tuple[int, int]:
    """Returns the span of the dotted name at this offset, or else of one character."""
    word = _WORD.match(text, offset)
    assert word
    return word.span()


class _Finder:
    def __init__(
        self,
        tree: nodes.Template,
        text: str,
        location: Location,
        keys: Container[str],
        functions: Container[str],
    ) -> None:
        self._text, self._location = text, location
        self._keys, self._functions = keys, functions
        # A macro sees the variables and the macros that are defined after it.
        self._defined = {name.name for name in _names_bound_by(tree)}
        self._defined.update(macro.name for macro in tree.find_all(nodes.Macro))
        # These are the `id()`s of the operands that fail if they are left out.
        self._operands: set[int] = set()
        # Some test has named these so far, whatever it has proved.
        self._tested: set[str] = set()
        self.reads: list[Read] = []
        self.uses: list[Use] = []

    def statements(self, body: Iterable[nodes.Node], scope: _Scope) -> None:
        for statement in body:
            self._statement(statement, scope)

    def _statement(self, node: nodes.Node, scope: _Scope) -> None:
        match node:
            case nodes.If():
                self._if(node, scope)
            case nodes.For():
                self._for(node, scope)
            case nodes.Assign():
                self._bind(node.target, self._value(node.node, scope), scope)
            case nodes.AssignBlock():
                self.statements(node.body, scope.inner())
                self._expression(node.filter, scope)
                self._bind(node.target, None, scope)
            case nodes.With():
                inner = scope.inner()
                for target, value in zip(node.targets, node.values, strict=True):
                    self._bind(target, self._value(value, scope), inner)
                self.statements(node.body, inner)
            case nodes.Macro() | nodes.CallBlock():
                self._macro(node, scope)
            case nodes.Expr():
                self._expression(node, scope)
            case nodes.Output():
                self.statements(node.nodes, scope)
            case _:
                self.statements(node.iter_child_nodes(), scope.inner())

    def _if(self, node: nodes.If, scope: _Scope) -> None:
        branches, rest = [], scope.inner()
        for arm in (node, *node.elif_):
            self._expression(arm.test, rest, may_be_unset=True)
            branches.append(rest.inner(self._proved(arm.test, True, rest)))
            self.statements(arm.body, branches[-1])
            rest = rest.proving(self._proved(arm.test, False, rest))
        self.statements(node.else_, rest)
        branches.append(rest)
        # What a branch sets outlives the `if`. On another branch, the name is still a key.
        for name in {name for branch in branches for name in branch.variables}:
            is_set = [name in b.variables or name in b.proved for b in branches]
            if all(is_set) or name not in self._keys:
                paths = {branch.variables.get(name) for branch in branches}
                scope.variables[name] = paths.pop() if len(paths) == 1 else None

    def _for(self, node: nodes.For, scope: _Scope) -> None:
        self._add_uses(node, scope)
        items, inner = self._value(node.iter, scope), scope.inner()
        self._bind(node.target, items and items.to(None), inner)
        if node.test:
            self._expression(node.test, inner, may_be_unset=True)
            inner = inner.proving(self._proved(node.test, True, inner))
        inner.variables["loop"] = None
        self.statements(node.body, inner)
        self.statements(node.else_, scope.inner())

    def _macro(self, node: nodes.Macro | nodes.CallBlock, scope: _Scope) -> None:
        inner = scope.inner()
        if isinstance(node, nodes.Macro):
            scope.variables[node.name] = None
            later = (name for name in self._defined if name not in self._keys)
            inner.variables.update(dict.fromkeys(later))
        else:
            self._expression(node.call, scope)
        names = [*(argument.name for argument in node.args), *_DEFINED_IN_MACROS]
        inner.variables.update(dict.fromkeys(names))
        self.statements([*node.defaults, *node.body], inner)

    def _bind(self, target: nodes.Node, path: _Path | None, scope: _Scope) -> None:
        if isinstance(target, nodes.Name):
            scope.variables[target.name] = path and path._replace(is_bound=True)
        else:
            scope.variables.update(
                (name.name, None) for name in _names_bound_by(target)
            )

    def _value(self, node: nodes.Node, scope: _Scope) -> _Path | None:
        """Records the reads of a value that a variable gets, and returns its path."""
        self._expression(node, scope)
        return self._path_of(node, scope)

    def _expression(
        self, node: nodes.Node | None, scope: _Scope, may_be_unset: bool = False
    ) -> None:
        """Records an expression's reads. `may_be_unset` says that its use accepts that."""
        if node:
            self._add_uses(node, scope)
            self._operands.update(map(id, _computed_with(node)))
        match node:
            case None:
                pass
            case nodes.Name() | nodes.Getattr() | nodes.Getitem():
                self._lookup(node, scope, may_be_unset)
            case nodes.Not():
                self._expression(node.node, scope, may_be_unset=True)
            case nodes.And() | nodes.Or():
                is_and = isinstance(node, nodes.And)
                self._expression(node.left, scope, may_be_unset or not is_and)
                after = scope.proving(self._proved(node.left, is_and, scope))
                self._expression(node.right, after, may_be_unset)
            case nodes.CondExpr():
                self._expression(node.test, scope, may_be_unset=True)
                for outcome, value in ((True, node.expr1), (False, node.expr2)):
                    after = scope.proving(self._proved(node.test, outcome, scope))
                    self._expression(value, after, may_be_unset)
            case nodes.Filter() | nodes.Test():
                is_guard = node.name in _ACCEPT_UNSET
                self._expression(node.node, scope, is_guard)
                self.statements(node.iter_child_nodes(exclude=("node",)), scope)
                self._attribute_argument(node, scope)
            case nodes.Call(node=nodes.Getattr(node=owner)):
                # A method's name is no field.
                self._expression(owner, scope)
                self.statements(node.iter_child_nodes(exclude=("node",)), scope)
            case _:
                for child in node.iter_child_nodes():
                    self._expression(child, scope)

    def _lookup(self, node: nodes.Node, scope: _Scope, may_be_unset: bool) -> None:
        """Records a name with all the fields and indexes after it as one read."""
        start = node
        while isinstance(start, nodes.Getattr | nodes.Getitem):
            if prefixed_key(start):
                start = start.node
                break
            if isinstance(start, nodes.Getitem):
                self._add_uses(start, scope)
                self._expression(start.arg, scope)
                # Jinja takes a slice without asking the sandbox.
                may_be_unset = may_be_unset and not isinstance(start.arg, nodes.Slice)
            start = start.node
        path = self._path_of(node, scope)
        if not isinstance(start, nodes.Name):
            self._expression(start, scope)
            path = path and path._replace(is_bound=True)
        if path and (start is not node or not path.is_bound):
            self._add(path, start.lineno, may_be_unset or path.key in scope.proved)
            if id(node) in self._operands and path.key not in self._tested:
                self.reads[-1] = self.reads[-1]._replace(needs_value=not path.is_bound)

    def _attribute_argument(
        self, use: nodes.Filter | nodes.Test, scope: _Scope
    ) -> None:
        """Records the field in such a filter as `rows | sum(attribute="price")`."""
        arguments = [pair.value for pair in use.kwargs if pair.key == "attribute"]
        if use.name in ("selectattr", "rejectattr", "groupby"):
            arguments += use.args[:1]
        items = self._path_of(use.node, scope)
        for argument in arguments:
            match argument:
                case nodes.Const(value=str(name)) if items and name.isidentifier():
                    field = items.to(None).to(name)._replace(is_bound=True)
                    self._add(field, argument.lineno + 1, True)

    def _add(self, path: _Path, offset: int, is_optional: bool) -> None:
        start, end = word_at(self._text, offset)
        location = self._location._replace(span=(start, end))
        guarded = f"{self._text[start:end]} | default('')"
        is_optional = is_optional or path.is_bound
        read = Read(path.key, location, path.fields, is_optional, guarded)
        self.reads.append(read._replace(is_through_variable=path.is_bound))

    def _add_uses(self, node: nodes.Node, scope: _Scope) -> None:
        for operand, fields, test, other in operands_of(node):
            if path := self._path_of(operand, scope):
                self.uses.append(Use(path.key, (*path.fields, *fields), test, other))

    def _path_of(self, node: nodes.Node | None, scope: _Scope) -> _Path | None:
        if node and (key := prefixed_key(node)):
            return _Path(key)
        match node:
            case nodes.Name(name=name):
                if name in scope.variables:
                    return scope.variables[name]
                is_key = name in self._keys or name not in self._functions
                return _Path(name) if is_key else None
            case nodes.Getitem(arg=nodes.Slice()):
                return self._path_of(node.node, scope)
            case (
                nodes.Getattr(attr=field)
                | nodes.Getitem(arg=nodes.Const(value=str(field)))
            ):
                owner = self._path_of(node.node, scope)
                return owner and owner.to(field)
            case nodes.Filter(name=name) if name in _KEEP_ITEMS.split():
                return self._path_of(node.node, scope)
            case nodes.Filter(name=name) if name not in _PICK_ITEM.split():
                return None
            case nodes.Getitem() | nodes.Filter():
                items = self._path_of(node.node, scope)
                return items and items.to(None)
        return None

    def _proved(self, test: nodes.Node, outcome: bool, scope: _Scope) -> frozenset[str]:
        """Returns the keys that must be set for the test to have this outcome."""
        names = (test, *test.find_all(nodes.Name))
        self._tested.update(n.name for n in names if isinstance(n, nodes.Name))
        match test:
            case nodes.Not():
                return self._proved(test.node, not outcome, scope)
            case nodes.And() | nodes.Or():
                left = self._proved(test.left, outcome, scope)
                right = self._proved(test.right, outcome, scope)
                both_hold = outcome == isinstance(test, nodes.And)
                return left | right if both_hold else left & right
            case nodes.Test(name="defined" | "undefined" as name):
                return self._proved(test.node, outcome == (name == "defined"), scope)
            case nodes.Filter(name="default" | "d", args=[] | [nodes.Const(value=_)]):
                has_true_default = any(value.as_const() for value in test.args)
                if test.node and not has_true_default:
                    return self._proved(test.node, outcome, scope)
            case nodes.Name() | nodes.Getattr() | nodes.Getitem() if outcome:
                if path := self._path_of(test, scope):
                    return frozenset([path.key])
        return frozenset()


def _computed_with(node: nodes.Node) -> list[nodes.Node | None]:
    """Returns the parts of an expression with which it fails if they are undefined."""
    match node:
        case nodes.And() | nodes.Or() | nodes.Not():
            return []
        case nodes.Mod(left=nodes.Const(value=str())):
            # This formats text, and does no arithmetic.
            return []
        case nodes.BinExpr():
            return [node.left, node.right]
        case nodes.UnaryExpr():
            return [node.node]
        case nodes.Compare() if all(other.op in _ORDERINGS for other in node.ops):
            return [node.expr, *(other.expr for other in node.ops)]
        case nodes.Filter() if node.name in _NUMERIC_FILTERS:
            return [node.node]
        case nodes.Call(node=nodes.Getattr(node=owner)):
            return [owner]
    return []


def _names_bound_by(node: nodes.Node) -> list[nodes.Name]:
    return [name for name in node.find_all(nodes.Name) if name.ctx != "load"]
