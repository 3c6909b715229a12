"""Names that generated code must leave alone.

They are listed here, and not asked of the running Python, so that every version of it gives a
canvas the same names.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


KEYWORDS = _names("""
    False None True and as assert async await break class continue def del elif else
    except finally for from global if import in is lambda nonlocal not or pass raise
    return try while with yield
""")

# The names that generated code can import from libraries, by their module.
_LIBRARY_NAMES = {
    "typing": "Annotated Any Literal",
    "google.adk.agents": "LlmAgent LoopAgent ParallelAgent SequentialAgent",
    "google.adk.models": "Gemini",
    "google.adk.models.lite_llm": "LiteLlm",
    "google.adk.tools.agent_tool": "AgentTool",
    "google.adk.tools.long_running_tool": "LongRunningFunctionTool",
    "google.adk.tools.enterprise_search_tool": "enterprise_web_search_tool",
    "google.adk.tools.exit_loop_tool": "exit_loop",
    "google.adk.tools.google_maps_grounding_tool": "google_maps_grounding",
    "google.adk.tools.google_search_tool": "google_search",
    "google.adk.tools.load_artifacts_tool": "load_artifacts_tool",
    "google.adk.tools.load_memory_tool": "load_memory_tool",
    "google.adk.tools.preload_memory_tool": "preload_memory_tool",
    "google.adk.tools.url_context_tool": "url_context",
    "google.adk.workflow": "START JoinNode Workflow",
    "google.genai.types": (
        "GenerateContentConfig HarmBlockThreshold HarmCategory HttpOptions "
        "SafetySetting ThinkingConfig ThinkingLevel"
    ),
    "pydantic": "BaseModel ConfigDict Field",
}
LIBRARY_MODULE_OF = {
    name: module for module, names in _LIBRARY_NAMES.items() for name in names.split()
}
# All of the shim is behind this one name, so its own names need no reserving.
SHIM_ALIAS = "rt"

# A generated module may import, define or use these, or ADK looks for them in it.
VARIABLES = _names("""
    root_agent app turn state value
    len int float str bool list dict round min max sum sorted any all
""") | {SHIM_ALIAS, *LIBRARY_MODULE_OF}

# pydantic's BaseModel has these, or they are types that a field would hide from the next.
ATTRIBUTES = _names("""
    construct copy dict from_orm json parse_file parse_obj parse_raw schema schema_json
    update_forward_refs validate bool float int list str
""")

# A package must not hide the standard library or what ADK and LiteLLM import. The last
# names are those of devices on Windows.
MODULES = _names("""
    abc aifc annotationlib antigravity argparse array ast asynchat asyncio asyncore
    atexit audioop base64 bdb binascii bisect builtins bz2 calendar cgi cgitb chunk
    cmath cmd code codecs codeop collections colorsys compileall compression concurrent
    configparser contextlib contextvars copy copyreg crypt csv ctypes curses dataclasses
    datetime dbm decimal difflib dis distutils doctest email encodings ensurepip enum
    errno faulthandler fcntl filecmp fileinput fnmatch fractions ftplib functools gc
    genericpath getopt getpass gettext glob graphlib grp gzip hashlib heapq hmac html
    http idlelib imaplib imghdr imp importlib inspect io ipaddress itertools json keyword
    lib2to3 linecache locale logging lzma mailbox mailcap marshal math mimetypes mmap
    modulefinder msilib msvcrt multiprocessing netrc nis nntplib nt ntpath nturl2path
    numbers opcode operator optparse os ossaudiodev pathlib pdb pickle pickletools pipes
    pkgutil platform plistlib poplib posix posixpath pprint profile profiling pstats pty
    pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline
    reprlib resource rlcompleter runpy sched secrets select selectors shelve shlex shutil
    signal site sitecustomize smtpd smtplib sndhdr socket socketserver spwd sqlite3
    sre_compile sre_constants sre_parse ssl stat statistics string stringprep struct
    subprocess sunau symtable sys sysconfig syslog tabnanny tarfile telnetlib tempfile
    termios textwrap this threading time timeit tkinter token tokenize tomllib trace
    traceback tracemalloc tty turtle turtledemo types typing unicodedata unittest urllib
    usercustomize uu uuid venv warnings wave weakref webbrowser winreg winsound wsgiref
    xdrlib xml xmlrpc zipapp zipfile zipimport zlib zoneinfo

    a2a aiohttp aiosqlite anthropic anyio attr attrs authlib black boto3 botocore
    canvasc certifi cffi click cryptography dateutil distro dotenv fastapi filelock
    fsspec google graphviz grpc h11 httpcore httpx huggingface_hub idna jinja2 jiter
    jsonschema litellm markupsafe mcp multipart numpy openai opentelemetry packaging
    pandas pip pydantic pytest referencing regex requests rich rpds setuptools six
    sniffio sqlalchemy starlette tenacity tiktoken tokenizers tqdm tzlocal urllib3
    uvicorn vertexai watchdog websockets yaml yarl

    user con prn aux nul com1 com2 com3 com4 com5 com6 com7 com8 com9
    lpt1 lpt2 lpt3 lpt4 lpt5 lpt6 lpt7 lpt8 lpt9
""")
