"""Works out which distributions a piece of Python needs, from its imports."""

import ast
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata

# These modules come from a distribution with another name.
_DISTRIBUTIONS = {
    "attr": "attrs",
    "Bio": "biopython",
    "bs4": "beautifulsoup4",
    "Crypto": "pycryptodome",
    "Cryptodome": "pycryptodomex",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "dns": "dnspython",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "faiss": "faiss-cpu",
    "fitz": "pymupdf",
    "fpdf": "fpdf2",
    "git": "gitpython",
    "github": "pygithub",
    "google.auth": "google-auth",
    "google.genai": "google-genai",
    "google.generativeai": "google-generativeai",
    "google.oauth2": "google-auth",
    "google.protobuf": "protobuf",
    "googleapiclient": "google-api-python-client",
    "jose": "python-jose",
    "jwt": "pyjwt",
    "Levenshtein": "levenshtein",
    "magic": "python-magic",
    "mpl_toolkits": "matplotlib",
    "mysql": "mysql-connector-python",
    "MySQLdb": "mysqlclient",
    "nacl": "pynacl",
    "odf": "odfpy",
    "OpenSSL": "pyopenssl",
    "pdfminer": "pdfminer.six",
    "PIL": "pillow",
    "pkg_resources": "setuptools",
    "pptx": "python-pptx",
    "py_mini_racer": "mini-racer",
    "psycopg2": "psycopg2-binary",
    "pylab": "matplotlib",
    "qcloud_cos": "cos-python-sdk-v5",
    "serial": "pyserial",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "slugify": "python-slugify",
    "socks": "pysocks",
    "tencentcloud": "tencentcloud-sdk-python",
    "websocket": "websocket-client",
    "yaml": "pyyaml",
}
# Several distributions share each of these packages, and are named after their part of it.
_NAMESPACES = ("google", "google.cloud", "azure", "azure.ai", "azure.storage", "ruamel")
# Every generated package has these already.
_PROVIDED = {"google-adk", "google-genai", "pydantic", "typing-extensions"}


def requirements_of(tree: ast.AST, local: Iterable[str] = ()) -> set[str]:
    """Returns the distributions that the code imports from, anywhere in it.

    `local` names the modules that are files beside the code.
    """
    return {_distribution_of(module) for module in _modules_of(tree, local)} - _PROVIDED


def missing_libraries(tree: ast.AST) -> dict[str, str]:
    """Returns the distribution of each package that the code imports, if it is not installed."""
    found = {_package_of(m): _distribution_of(m) for m in sorted(_modules_of(tree, ()))}
    return {
        package: distribution
        for package, distribution in found.items()
        if distribution not in _PROVIDED and not is_installed(distribution)
    }


def _modules_of(tree: ast.AST, local: Iterable[str]) -> set[str]:
    at_hand = sys.stdlib_module_names.union(local)
    modules: set[str] = set()
    for node in _needed_parts(tree):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.update(f"{node.module}.{alias.name}" for alias in node.names)
    return {module for module in modules if module.partition(".")[0] not in at_hand}


def is_installed(distribution: str) -> bool:
    return any(metadata.distributions(name=distribution))


def _needed_parts(tree: ast.AST) -> Iterator[ast.AST]:
    """Yields all that is in a tree, except the imports that the code can do without."""
    optional: set[ast.AST] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Try) and any(map(_goes_on_without, node.handlers)):
            optional.update(node.body)
        if node not in optional:
            yield node


def _goes_on_without(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else ""
    gives_up = any(isinstance(n, ast.Raise | ast.Return) for n in ast.walk(handler))
    return ("ImportError" in caught or "ModuleNotFound" in caught) and not gives_up


def _package_of(module: str) -> str:
    package, *parts = module.split(".")
    while package in _NAMESPACES and parts:
        package += f".{parts.pop(0)}"
    return package


def _distribution_of(module: str) -> str:
    package = _package_of(module)
    usual = package.lower().replace("_", "-").replace(".", "-")
    return _DISTRIBUTIONS.get(package, usual)
