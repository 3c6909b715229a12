"""Loads a user's Python file, with the local modules that it imports.

The copies keep their folders under `user_code/`, and their imports of each other are made
relative, so that they work wherever the package is put.
"""

import ast
import keyword
import posixpath
import re
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib.util import decode_source
from pathlib import PurePosixPath
from typing import NamedTuple

from ..limits import exceeded_python_limit
from ..reserved import MODULES
from ..syntax.refs import Ref
from .data_files import (
    DataFiles,
    DataReader,
    Layout,
    Lookup,
    ReadFile,
    find_lookups,
    lay_out,
)
from .file_patterns import ListFolder
from .template_files import TemplateFiles

_CODING = re.compile(r"\A((?:[ \t]*(?:#.*)?\n)??[ \t]*#.*?coding[:=][ \t]*)[-\w.]+")


class UserCodeError(Exception):
    """A user's file cannot be used. The arguments are the message and the hint."""


class Module(NamedTuple):
    tree: ast.Module
    text: str


class UserCode:
    """This collects all the user's files that one package needs."""

    def __init__(
        self, read_file: ReadFile, list_folder: ListFolder = lambda path: ()
    ) -> None:
        self._read_file, self.data = read_file, DataFiles(read_file, list_folder)
        self.templates = TemplateFiles(read_file, list_folder)
        self._modules: dict[str, Module | None] = {}
        # Errors are remembered, so that a bad file is not parsed again for each node.
        self._errors: dict[str, tuple[str, ...]] = {}
        self._copies: dict[str, str] = {}
        # This lists the local modules that each module imports.
        self._imports: dict[str, list[str]] = {}
        self._lookups: dict[str, list[Lookup]] = {}
        # This holds each script with its modules, by the path of its copy.
        self._scripts: dict[str, UserCode] = {}
        # This maps the dotted name of each copy to the path of its original.
        self._originals: dict[tuple[str, ...], str] = {}

    def load(self, path: str, home: str = "") -> Module:
        """Loads a file and its imports. `home` is the folder of the canvas that names it.

        It raises `UserCodeError` if any of these files cannot be used.
        """
        if path in self._copies and (module := self._modules[path]):
            return module
        if not (module := self._module(path)):
            hint = "the path is from the canvas's folder"
            raise UserCodeError(f"there is no file `{path}`", hint)
        # Imports are searched for where Python would look: above the file's package,
        # beside the canvas, and beside the file, as it does for a script.
        folder = top = posixpath.dirname(path)
        while module_name(top)[-1:] not in ((), ("up",)) and self._is_package(top):
            top = posixpath.dirname(top)
        roots = list(dict.fromkeys([top, home, folder]))
        pending = [path]
        while pending:
            if (next_path := pending.pop()) not in self._copies:
                imported = self._imports[next_path] = []
                self._copies[next_path] = self._copy(next_path, roots, imported)
                pending += imported
        self._check_names_differ()
        return module

    def add_script(self, path: str) -> str:
        """Adds an MCP server's script and its modules, which are copied unchanged.

        It returns the path of the script's copy from `scripts_layout.top`.
        """
        script = UserCode(self._read_file)
        script.load(path, posixpath.dirname(path))
        self._scripts[_script_path(path)] = script
        return _script_path(path)

    def lookups_in(self, path: str) -> list[Lookup]:
        """Returns the expressions with which a loaded module looks for data files."""
        return self._lookups.get(path, [])

    def lookups_behind(self, path: str) -> dict[str, list[Lookup]]:
        """Returns the lookups of a module and of all that it imports, by module."""
        paths = [path]
        for importer in paths:
            paths += sorted(set(self._imports.get(importer, ())) - set(paths))
        return {path: found for path in paths if (found := self.lookups_in(path))}

    def lookups_of_script(self, script: str) -> dict[str, list[Lookup]]:
        """Returns a script's lookups by module. `script` is the result of `add_script`."""
        lookups = self._scripts[script]._lookups
        return {path: found for path, found in lookups.items() if found}

    def _is_package(self, folder: str) -> bool:
        return self.exists(_joined(folder, "__init__.py"))

    def _check_names_differ(self) -> None:
        """Raises if a module and a folder would be imported by the same name."""
        for name, path in self._originals.items():
            for length in range(len(name)):
                other = self._originals.get(name[:length])
                if other and posixpath.basename(other) != "__init__.py":
                    message = f"`{other}` and the folder of `{path}` have the same name"
                    raise UserCodeError(message, "rename one of them")

    def exists(self, path: str) -> bool:
        return self._read_file(path) is not None

    def modules(self) -> list[Module]:
        """Returns the modules that have been loaded, with all that they import."""
        return [module for path in self._copies if (module := self._modules[path])]

    def is_function(self, ref: Ref) -> bool:
        """Says whether the reference is known to name an undecorated function."""
        if not (module := self._modules.get(ref.source)):
            return False
        return any(
            isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef)
            and (statement.name,) == ref.names
            and not statement.decorator_list
            for statement in module.tree.body
        )

    def originals(self) -> list[str]:
        """Returns the paths of the modules that are copied."""
        return sorted(self._copies)

    def files(self) -> dict[str, str]:
        """Returns the text of each copied module, by its path in the package."""
        files = {
            f"{self.scripts_layout.top}/{_script_path(path)}": _as_utf_8(module.text)
            for script in self._scripts.values()
            for path in script.originals()
            if (module := script._modules[path])
        }
        for path, text in sorted(self._copies.items()):
            copy = f"{self.layout.top}/{_copy_path(path)}"
            for folder in PurePosixPath(copy).parents[:-1]:
                files.setdefault(f"{folder}/__init__.py", "")
            files[copy] = text
        return dict(sorted(files.items()))

    def data_files(self) -> dict[str, bytes]:
        """Returns the data files by their path in the package. Modules take precedence."""
        files, modules = self.layout.files | self.scripts_layout.files, self.files()
        return {path: files[path] for path in sorted(files.keys() - modules.keys())}

    def data_clash(self) -> tuple[str, str] | None:
        """Returns two different data files that would be copied to one path, or None."""
        return self.layout.clash or self.scripts_layout.clash

    @cached_property
    def layout(self) -> Layout:
        """This says where modules and their data go. Read it only when all are loaded."""
        readers = self._readers(_copy_path)
        if not (readers or self.scripts_layout.files):
            # Whatever reads the files does so in a way that is not recognised.
            readers = [DataReader("", "", "")]
        return lay_out("user_code", readers, self.data)

    @cached_property
    def scripts_layout(self) -> Layout:
        scripts = self._scripts.values()
        readers = [reader for s in scripts for reader in s._readers(_script_path)]
        return lay_out("servers", readers, self.data)

    def _readers(self, copy_path: Callable[[str], str]) -> list[DataReader]:
        """Returns the modules whose copies need the data files beside them."""
        lookups = (lookup for found in self._lookups.values() for lookup in found)
        has_indirect_lookup = any(lookup.is_indirect for lookup in lookups)
        return [
            DataReader(
                posixpath.dirname(path),
                posixpath.dirname(copy_path(path)),
                self._copies[path],
            )
            for path in self._copies
            if has_indirect_lookup or self._lookups[path]
        ]

    def _module(self, path: str) -> Module | None:
        if path in self._errors:
            raise UserCodeError(*self._errors[path])
        if path not in self._modules:
            data = self._read_file(path)
            try:
                self._modules[path] = None if data is None else parse_module(path, data)
            except UserCodeError as error:
                self._errors[path] = error.args
                raise
        return self._modules[path]

    def _copy(self, path: str, roots: list[str], found: list[str]) -> str:
        """Returns a module's text with relative imports, and adds their files to `found`."""
        if (other := self._originals.setdefault(module_name(path), path)) != path:
            message = f"`{path}` and `{other}` would be the same module"
            raise UserCodeError(message, "rename one of them")
        module = self._modules[path]
        assert module
        self._lookups[path] = find_lookups(*module)
        lines = [line.encode() for line in module.text.split("\n")]
        imports = [
            node
            for node in ast.walk(module.tree)
            if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        # Editing from the end keeps the positions of the earlier imports valid.
        for node in sorted(imports, key=lambda n: (-n.lineno, -n.col_offset)):
            if isinstance(node, ast.Import):
                _make_relative(
                    node, self._rewrite_import(node, path, roots, found), lines
                )
            elif source := self._relative_source(node, path, roots, found):
                _replace_source(node, source, lines)
        return _as_utf_8(b"\n".join(lines).decode())

    def _rewrite_import(
        self, node: ast.Import, importer: str, roots: list[str], found: list[str]
    ) -> Iterator[tuple[str, bool]]:
        """Yields a statement for each name that is imported, and whether it is local."""
        for alias in node.names:
            parts = alias.name.split(".")
            renamed = f" as {alias.asname}" if alias.asname else ""
            for root in self._roots_for(parts, roots):
                if self._find(root, parts, importer, found):
                    break
            else:
                yield f"import {alias.name}{renamed}", False
                continue
            parent = _relative_name(posixpath.join(root, *parts[:-1]), importer)
            if renamed or len(parts) == 1:
                yield f"from {parent} import {parts[-1]}{renamed}", True
            else:
                # `import a.b` loads b and binds a.
                yield f"from {parent} import {parts[-1]} as _{'_'.join(parts)}", True
                yield f"from {_relative_name(root, importer)} import {parts[0]}", True

    def _relative_source(
        self, node: ast.ImportFrom, importer: str, roots: list[str], found: list[str]
    ) -> str | None:
        """Returns the relative name of the module that is imported from, if it is local."""
        parts = node.module.split(".") if node.module else []
        if not node.level:
            roots = self._roots_for(parts, roots)
        else:
            folder = posixpath.dirname(importer)
            roots = [_joined(folder, *[".."] * (node.level - 1))]
        for root in roots:
            wanted = [parts, *([*parts, alias.name] for alias in node.names)]
            # `any` would stop early, and each call adds what it finds to `found`.
            if [name for name in wanted if self._find(root, name, importer, found)]:
                return _relative_name(_joined(root, *parts), importer)
        if node.level and parts:
            message = f"`{importer}` imports `{'.' * node.level}{node.module}`"
            raise UserCodeError(f"{message}, which is not there", "fix the import")
        return None

    def _roots_for(self, parts: list[str], roots: list[str]) -> list[str]:
        """Returns the folders to search for an import.

        Inside a package, `import logging` means the installed module whatever lies beside
        it.
        """
        if parts[0] not in MODULES:
            return roots
        return [root for root in roots if not self._is_package(root)]

    def _find(
        self, root: str, parts: list[str], importer: str, found: list[str]
    ) -> bool:
        """Says whether this is a local module, and adds its file and packages to `found`."""
        if parts[-1:] == ["*"]:
            return False
        candidates = [_joined(root, *parts, "__init__.py")]
        if parts:
            candidates.append(_joined(root, *parts) + ".py")
        # A file named `random.py` that imports `random` means the real one.
        hits = (path for path in candidates if path != importer and self._module(path))
        if not (path := next(hits, None)):
            return False
        packages = (
            _joined(root, *parts[:n], "__init__.py") for n in range(1, len(parts))
        )
        found += [path, *filter(self._module, packages)]
        return True


def module_name(path: str) -> tuple[str, ...]:
    """Returns the dotted name of a file's or a folder's copy, from the top of the copies."""
    steps = path.removesuffix(".py").split("/")
    return tuple(_as_identifier(step) for step in steps if step not in ("", "__init__"))


def _copy_path(path: str) -> str:
    """Returns the path of a module's copy, from the top of the copies."""
    if posixpath.basename(path) == "__init__.py":
        return "/".join([*module_name(path), "__init__.py"])
    return "/".join(module_name(path)) + ".py"


def _script_path(path: str) -> str:
    return "/".join("up" if step == ".." else step for step in path.split("/"))


def _as_utf_8(text: str) -> str:
    """Updates the coding comment, if there is one, because copies are saved as UTF-8."""
    return _CODING.sub(r"\g<1>utf-8", text)


def _as_identifier(step: str) -> str:
    name = "up" if step == ".." else step
    if not name.isidentifier():
        name = re.sub(r"\W", "_", name, flags=re.ASCII)
    return f"_{name}" if name[0].isdigit() or keyword.iskeyword(name) else name


def _joined(*steps: str) -> str:
    path = posixpath.normpath(posixpath.join(*steps))
    return "" if path == "." else path


def _relative_name(target: str, importer: str) -> str:
    here, there = module_name(posixpath.dirname(importer)), module_name(target)
    shared = len(posixpath.commonprefix([here, there]))
    return "." * (len(here) - shared + 1) + ".".join(there[shared:])


def parse_module(path: str, data: bytes) -> Module:
    if excess := exceeded_python_limit(data):
        raise UserCodeError(f"`{path}` is over {excess}", "split it")
    try:
        text = decode_source(data)
        with warnings.catch_warnings(action="ignore"):
            # Some errors, such as a stray `await`, are found only by compiling.
            compile(text, path, "exec", dont_inherit=True)
            return Module(ast.parse(text), text)
    except SyntaxError as error:
        cause = f"{error.msg} (line {error.lineno})" if error.lineno else error.msg
    except (ValueError, RecursionError, MemoryError) as error:
        cause = str(error)
    message = f"`{path}` is not valid Python: {cause}"
    raise UserCodeError(message, "fix the file, and save it as UTF-8")


def _make_relative(
    node: ast.Import, statements: Iterator[tuple[str, bool]], lines: list[bytes]
) -> None:
    texts, are_local = zip(*statements, strict=True)
    if any(are_local):
        assert node.end_lineno
        start = lines[node.lineno - 1][: node.col_offset]
        end = lines[node.end_lineno - 1][node.end_col_offset :]
        lines[node.lineno - 1 : node.end_lineno] = [
            start + "; ".join(texts).encode() + end
        ]


def _replace_source(node: ast.ImportFrom, source: str, lines: list[bytes]) -> None:
    """Changes only the module's name, so the statement keeps its layout."""
    first, last = node.lineno - 1, node.end_lineno
    text = b"\n".join(lines[first:last])
    statement = re.sub(
        rb"(?s)from\b.*?\bimport\b",
        f"from {source} import".encode(),
        text[node.col_offset :],
        count=1,
    )
    lines[first:last] = (text[: node.col_offset] + statement).split(b"\n")
