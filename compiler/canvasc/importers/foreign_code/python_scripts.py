"""Judges a script that defines `main`, and that another tool ran afresh for every call.

Most scripts only define functions and constants, and mean the same as a part of a larger module.
Others keep state or do work at their top level, and mean the same inside one function.
"""

import ast
import builtins
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from ..steps.python_source import Source, module_names, parameters_of, variables_in

ImportStatement = ast.Import | ast.ImportFrom
# These see the module as a whole.
_MODULE_VIEWS = {"globals", "locals", "__file__", "__name__", "__doc__", "__builtins__"}
_READING_METHODS = {"get", "items", "keys", "values", "index", "count", "copy"}
_READING_FUNCTIONS = {
    "len",
    "sorted",
    "list",
    "set",
    "dict",
    "enumerate",
    "zip",
    "join",
}


class Script:
    """A parsed script, and what can be told about it without running it."""

    def __init__(self, source: Source) -> None:
        self.source, self.statements = source, source.tree.body
        self.uses = module_names(source.tree)
        self.nodes = list(ast.walk(source.tree))
        # These count how often each name of the module is bound, and hold all that are used.
        self.bindings = Counter(use.name for use in self.uses if use.binds)
        self.names = {use.name for use in self.uses}
        self.all_names = self.names | variables_in(source.tree)

    @cached_property
    def main(self) -> ast.FunctionDef | None:
        """Returns the definition of `main`, if that is one plain function."""
        for statement in self.statements:
            if isinstance(statement, ast.FunctionDef) and statement.name == "main":
                is_plain = self.bindings["main"] == 1 and not statement.decorator_list
                return statement if is_plain else None
        return None

    @property
    def evaluates_text(self) -> bool:
        """Says whether it may reach its names through a text, so that none can be changed."""
        return bool(self.names & {"eval", "exec"})

    def why_not_callable(self, arguments: Sequence[str]) -> str:
        """Says why `main` cannot be called with these keywords, or returns nothing."""
        if not self.main:
            has_star = any(use.name == "*" for use in self.uses)
            return "" if self.bindings["main"] or has_star else "it has no `main`"
        signature = self.main.args
        named = [parameter.arg for parameter in signature.args + signature.kwonlyargs]
        if extra := [n for n in arguments if n not in named and not signature.kwarg]:
            return f"`main` does not take `{extra[0]}`"
        positional = signature.posonlyargs + signature.args
        needed = positional[: len(positional) - len(signature.defaults)]
        defaults = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
        needed += [parameter for parameter, default in defaults if not default]
        missing = [p.arg for p in needed if p.arg not in arguments]
        return f"nothing gives `main` its `{missing[0]}`" if missing else ""

    @cached_property
    def needs_own_module(self) -> bool:
        """Says whether it would mean something else inside a function."""
        for node in self.nodes:
            if isinstance(node, ast.ImportFrom) and (
                node.level or node.module == "__future__" or node.names[0].name == "*"
            ):
                return True
        # At the top level, `list = list(rows)` reads the built-in name. In a function it fails.
        rebinds_builtin = any(
            use.binds and isinstance(use.node, ast.Name) and use.name in vars(builtins)
            for use in self.uses
        )
        return rebinds_builtin or bool(self.names & _MODULE_VIEWS)

    @cached_property
    def only_defines(self) -> bool:
        """Says whether loading it does no work, and a call leaves nothing for the next one."""
        if self.needs_own_module or not self.main:
            return False
        own = {name for name in self.bindings if name not in self._imported}
        if any(self.bindings[name] > 1 for name in own):
            return False
        for node in self.nodes:
            match node:
                case ast.Global():
                    return False
                case ast.Attribute(value=ast.Name(id=name), ctx=ast.Store()):
                    if name in own:
                        return False
        # A `main` that calls itself must not go through the step's decorators again.
        if sum(use.name == "main" for use in self.uses) > 1:
            return False
        return all(map(self._is_definition, self.statements))

    @cached_property
    def _imported(self) -> set[str]:
        """Returns the names that one import binds, perhaps several times over, and nothing else."""
        ways: dict[str, set[str]] = {}
        for statement in self.statements:
            for name, node, binds in module_names(statement):
                if binds and isinstance(node, ast.alias):
                    module = getattr(statement, "module", "")
                    target = node.name if node.asname or module else name
                    ways.setdefault(name, set()).add(f"{module} {target}")
                elif binds:
                    ways.setdefault(name, set()).update(("bound", "otherwise"))
        return {name for name, found in ways.items() if len(found) == 1}

    def movable_imports(self) -> Iterator[ImportStatement]:
        """Yields the imports that run before any other work, and whose names never change."""
        declared = {use.name for use in self.uses if isinstance(use.node, ast.Global)}
        for statement in self.statements:
            if isinstance(statement, ImportStatement):
                names = {use.name for use in module_names(statement)}
                if names <= self._imported - declared:
                    yield statement
            elif not self._is_definition(statement):
                return

    def _is_definition(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                return True
            case ast.FunctionDef(args=signature, decorator_list=[], returns=returns):
                defaults = filter(None, [*signature.defaults, *signature.kw_defaults])
                types = [returns, *(p.annotation for p in parameters_of(signature))]
                return all(map(self._is_constant, defaults)) and all(
                    map(self._is_type, types)
                )
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                return self._is_constant(value) or self._is_table(name, value)
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                is_fixed = self._is_constant(value) or self._is_table(name, value)
                return is_fixed and self._is_type(statement.annotation)
        return False

    def _is_constant(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant() | ast.UnaryOp(op=ast.USub(), operand=ast.Constant()):
                return True
            case ast.Tuple(elts=items):
                return all(map(self._is_constant, items))
            case ast.Call(func=ast.Attribute(ast.Name(id="re"), "compile"), args=given):
                flags = (ast.unparse(flag).split(" | ") for flag in given[1:])
                return (
                    "re" in self._imported
                    and not node.keywords
                    and all(map(self._is_constant, given[:1]))
                    and all(
                        f[:3] == "re." and f[3:].isupper() for s in flags for f in s
                    )
                )
        return False

    def _is_type(self, annotation: ast.expr | None) -> bool:
        """An annotation is evaluated on loading, so it may only name what is there."""
        for node in ast.walk(annotation) if annotation else ():
            if isinstance(node, ast.Name):
                if node.id not in self._imported and node.id not in vars(builtins):
                    return False
            elif isinstance(node, ast.Call) or (
                isinstance(node, ast.Subscript)
                and ast.unparse(node.value) in ("str", "int", "float", "object", "any")
            ):
                return False
        return True

    def _is_table(self, name: str, value: ast.expr) -> bool:
        """Says whether this is a list, a set or a dict of constants that is only ever read."""
        if not isinstance(value, ast.List | ast.Set | ast.Dict):
            return False
        if isinstance(value, ast.Dict):
            items = [*value.keys, *value.values]
        else:
            items = [*value.elts]
        if not all(item and self._is_constant(item) for item in items):
            return False
        reads = (use.node for use in self.uses if use.name == name and not use.binds)
        return all(node in self._only_read for node in reads)

    @cached_property
    def _only_read(self) -> set[ast.AST]:
        """Returns the expressions whose value is neither changed nor handed on."""
        found: set[ast.AST] = set()
        for node in self.nodes:
            match node:
                case ast.Subscript(value=value, ctx=ast.Load()):
                    found.add(value)
                case ast.Attribute(value=value, attr=name) if name in _READING_METHODS:
                    found.add(value)
                case ast.For(iter=value) | ast.comprehension(iter=value):
                    found.add(value)
                case ast.Compare(comparators=values):
                    found.update(values)
                case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                    if name in _READING_FUNCTIONS:
                        found.update(node.args)
        return found

    def self_tests(self) -> Iterator[ast.If]:
        """Yields each `if __name__ == "__main__"` that tries out `main`, and prepares nothing."""
        for statement in self.statements:
            if not isinstance(statement, ast.If) or statement.orelse:
                continue
            if ast.unparse(statement.test) != "__name__ == '__main__'":
                continue
            inside = module_names(statement)
            nodes = {use.node for use in inside}
            outside = {use.name for use in self.uses if use.node not in nodes}
            is_test = any(use.name in ("main", "print") for use in inside)
            if is_test and not any(use.binds and use.name in outside for use in inside):
                yield statement
