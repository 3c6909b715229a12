"""`check`, `import` and a failure's text agree on what is a secret, and none shows one."""

import logging
import traceback

import pytest

from canvasc.compiler.diagnostics.render import render
from canvasc.importers.secrets.patterns import as_wanted, replace_in_setting
from canvasc.shim.core.redaction import (
    known_secrets,
    redact_error,
    redacted,
    without_secrets,
)

from ..support.canvases import canvas, diagnostics, llm, node, seq
from ..support.model_server import calling
from ..support.running import Chat

SECRET = "made-up-Zq81-x7"
# These hold a secret whatever their value is.
SURE_NAMES = """
    STRIPE_KEY DB_PASS PGPASSWORD NGROK_AUTHTOKEN OPENAI_API_KEY_2 SECRET_KEY_BASE MYSQL_PWD
    AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN GITHUB_PAT GH_TOKEN HF_TOKEN SSHPASS DBPASS
    SMTP_PASS MYSQL_ROOT_PASSWORD DB_PASSWORD_PROD REDISCLI_AUTH DJANGO_SECRET_KEY JWT_SECRET
    AZURE_CLIENT_SECRET RAILS_MASTER_KEY SUPABASE_SERVICE_ROLE_KEY NEW_RELIC_LICENSE_KEY
    GPG_PASSPHRASE DD_APP_KEY API_KEYS apiKey clientSecret npm_config__authToken
    X-Api-Key Authorization Proxy-Authorization Cookie Ocp-Apim-Subscription-Key RABBITMQ_DEFAULT_PASS
""".split()  # noqa: SIM905
DOUBTFUL_NAMES = [
    "ACME_KEY",
    "KEY",
    "TOKEN_GITHUB",
    "ACCESS_TOKENS",
    "NEO4J_AUTH",
    "HASH_SALT",
    "key1",
]
ORDINARY = """
    key1=value1 KEY=name SORT_KEY=created_at PARTITION_KEY=tenant#42x CACHE_KEY=v2-a81f9c
    MAX_TOKENS=4096 OUTPUT_TOKENS=100 TOKENIZERS_PARALLELISM=false PWD=/srv/App1 OLDPWD=/srv
    BYPASS=cache2 PROXY_BYPASS=host1 COMPASS=north1 GIT_ASKPASS=helper1 PASS_RATE=0.95
    PROXY_PASS=http://backend:8000 KEYBOARD=us101 KEYWORDS=a1,b2 MONKEY=george1 AUTHOR=Ann2
    AUTH_MODE=oauth2 AUTH=none SSH_AUTH_SOCK=agent.123 TOKEN_URL=https://example.com/token
    PASSWORD_MIN_LENGTH=128 PASSWORD_FILE=db1 SECRET_NAME=prod/db1 KEY_VAULT_NAME=vault1
    GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/Key.json CREDENTIALS=client.json SSH_KEY=~/.ssh/id_rsa
    JIRA_PROJECT_KEY=ENG2 STRIPE_PUBLISHABLE_KEY=pk_1234567 EOS_TOKEN=</s> TENANT_KEY=customerId
    ALLOW_EMPTY_PASSWORD=yes ACCESS_TOKEN_EXPIRE_MINUTES=300 PATH=/usr/bin PASSENGERS=120
    CONTEXT_TOKENS=128000 TOKENS_PER_MINUTE=1000000 TOKEN_ENCODING=cl100k_base MY_KEY=value1
    API_KEY_HEADER=X-API-Key JIRA_KEY=ENG-123 MEMORY_KEY=chat_history_v2 KMS_KEY_ID=alias/my-app
    API_AUTH=disabled KEY_PATTERN=user:* SSH_KEY=keys/id_rsa S3_KEY=reports/2024/q1.csv
    TOKEN_EXPIRES_IN=3600 REPO=git+ssh://git@example.com/a.git ME=http://localhost:80/a@b.c
""".split()  # noqa: SIM905


def faults_of(**server):
    drawn = canvas(llm("a", tools=["mcp:s"]), mcpServers={"s": server})
    return "".join(map(render, diagnostics(drawn)))


def classifications(name, value, monkeypatch):
    """Says whether `check`, `import` and an error each take the value for a secret."""
    monkeypatch.setattr("os.environ", {name: value})
    faults = faults_of(command="run", env={name: value})
    assert value not in faults
    return (
        "LITERAL_API_KEY" in faults,
        replace_in_setting(name, value, "NAME", as_wanted) != value,
        value not in redacted(f"refused '{value}'"),
    )


def test_all_three_take_these_for_secrets(monkeypatch):
    pairs = [(name, SECRET) for name in SURE_NAMES + DOUBTFUL_NAMES]
    pairs += [(name, value) for name in SURE_NAMES for value in ("swordfish", "9071")]
    pairs += [
        ("ACME_KEY", "sk_abc_def"),
        ("AZURE_SEARCH_KEY", "a8f3k2j4h5g6f7d8s9"),
        ("FB_PAGE_TOKEN", "EAAG1234567890abcdefXYZ"),
        ("SLACK_TOKEN_USER", "xk29dk3l2k4j5h6g"),
        ("DB_PASS_READONLY", "swordfish"),
        ("DBPW", "swordfish"),
        ("DATABASE_URL", "postgres://me:swordfish@db/x"),
        ("SENTRY_DSN", "https://0a1b2c3d4e@example.com/1"),
        ("STORAGE", "AccountName=me;AccountKey=swordfish;Port=1"),
        ("ODBC", "UID=me;PWD=swordfish"),
        ("HOOK", "https://hooks.slack.com/services/T000/B000/madeUpMadeUp"),
    ]
    assert [
        pair for pair in pairs if not all(classifications(*pair, monkeypatch))
    ] == []


def test_none_of_the_three_takes_these(monkeypatch):
    pairs = (setting.split("=") for setting in ORDINARY)
    assert [pair for pair in pairs if any(classifications(*pair, monkeypatch))] == []


@pytest.mark.parametrize(
    "args",
    [
        ["--token", "swordfish"],
        ["--db-pass=swordfish"],
        ["-e", "PGPASSWORD=swordfish"],
        ["--header", "X-Api-Key: swordfish"],
        ["--header", "Authorization:Bearer swordfish"],
        ["-c", "serve --password swordfish"],
        ['{"password": "swordfish"}'],
    ],
)
def test_a_secret_among_a_servers_arguments_is_refused(args):
    faults = faults_of(command="run", args=args)
    assert "LITERAL_API_KEY" in faults and "swordfish" not in faults
    variables = [text.replace("swordfish", "${NAME}") for text in args]
    assert faults_of(command="run", args=variables) == ""


def test_an_error_loses_more_than_data_does(monkeypatch):
    variables = {"DB_PASS": "tiger", "API_KEY": "a/b c+1", "DB": "db://me:p%40ss1@db"}
    monkeypatch.setattr("os.environ", variables)
    text = "tiger, tigers, a%2Fb+c%2B1, p@ss1, ftp://you:other@host"
    assert redacted(text) == "${DB_PASS}, tigers, ${API_KEY}, ${DB}, ftp://***@host"
    assert redacted(redacted(text)) == redacted(text)
    assert without_secrets(text, known_secrets()).startswith(
        "tiger, tigers, ${API_KEY}"
    )


RAISING = """
import os, subprocess
from dataclasses import dataclass
import pydantic
from google.adk.agents import BaseAgent
from google.adk.workflow import START, Workflow

@dataclass(frozen=True)
class Refused(Exception):
    details: dict
    def __str__(self):
        return f"refused {self.details}"

def caught(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        return error

def fail():
    secret = os.environ["PGPASSWORD"]
    members = [
        caught(open, f"/nowhere/{secret}"),
        caught(pydantic.TypeAdapter(int).validate_python, secret),
        caught({}.__getitem__, secret),
        subprocess.CalledProcessError(1, ["psql", secret]),
        Refused({"password": secret}),
    ]
    try:
        raise ExceptionGroup(f"with {secret}", members)
    except Exception:
        error = ValueError(f"no login with {secret}")
        error.add_note(f"tried {secret}")
        raise error

def step(state): fail()
def tool(): fail()
def callback(callback_context): fail()
def on_model(callback_context, llm_request): fail()
def validate(callback_context): pydantic.TypeAdapter(int).validate_python(os.environ["PGPASSWORD"])
flow = Workflow(name="inner", edges=[(START, tool)])

class Agent(BaseAgent):
    async def _run_async_impl(self, ctx):
        yield fail()
"""
FAILING = {
    "step": node("a", "custom", function="s.py:step"),
    "agent": node("a", "custom", agentClass="s.py:Agent"),
    "function": node("a", "custom", adkNode="s.py:tool"),
    "tool": llm("a", tools=["s.py:tool"]),
    "before agent": llm("a", callbacks={"beforeAgent": ["s.py:callback"]}),
    "before model": llm("a", callbacks={"beforeModel": ["s.py:on_model"]}),
    "pydantic": llm("a", callbacks={"afterAgent": ["s.py:validate"]}),
}


@pytest.mark.parametrize("kind", FAILING)
def test_a_traceback_has_its_frames_and_no_secret(
    kind, chat, models, monkeypatch, caplog
):
    monkeypatch.setenv("PGPASSWORD", SECRET)
    if kind == "tool":
        models.script(a=calling("tool"))
    with pytest.raises(Exception, match=r"\$\{PGPASSWORD\}") as raised:
        chat(canvas(seq(FAILING[kind])), {"s.py": RAISING}).say()
    printed = "".join(traceback.format_exception(raised.value))
    assert 'user_code/s.py", line' in printed
    assert SECRET not in printed + caplog.text


def test_a_redacted_exception_can_still_be_told_by_its_class(monkeypatch):
    monkeypatch.setenv("PGPASSWORD", SECRET * 4)
    exec(RAISING, module := {})  # noqa: S102
    error = module["caught"](module["fail"])
    assert redact_error(error) is error
    assert error.__notes__ == ["tried ${PGPASSWORD}"]
    missing, invalid, key, process, refused = error.__context__.exceptions
    assert (type(missing), missing.errno) == (FileNotFoundError, 2)
    assert isinstance(invalid, ValueError) and "valid integer" in str(invalid)
    assert SECRET not in str(invalid)
    assert (key.args, process.returncode) == (("${PGPASSWORD}",), 1)
    assert isinstance(refused, module["Refused"])


def test_an_error_key_gives_a_model_no_secret(graph_chat, models, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "tiger")
    failing = node("a", "custom", function="s.py:step", errorKey="why")
    drawn = canvas(seq(failing, llm("b", "Explain {why?}")))
    result = graph_chat(drawn, {"s.py": RAISING}).say()
    assert models.last("b").instruction.endswith("no login with ${PGPASSWORD}")
    assert "tiger" not in str(result)


def test_the_error_event_of_a_hand_written_workflow_has_no_secret(
    graph_chat, monkeypatch, caplog
):
    monkeypatch.setenv("PGPASSWORD", SECRET)
    caplog.set_level(logging.CRITICAL, "google_adk")
    failing = node("a", "custom", adkNode="s.py:flow", errorKey="why")
    events = str(graph_chat(canvas(failing), {"s.py": RAISING}).say().events)
    assert "${PGPASSWORD}" in events and SECRET not in events


@pytest.mark.parametrize("model", ["gemini-3.5-flash", "openai/m"])
def test_a_models_key_is_a_secret_before_it_is_used(model, build, monkeypatch):
    monkeypatch.setenv("TEAM_LLM", SECRET)
    steps = "import os\ndef step(state): raise ValueError(os.environ['TEAM_LLM'])"
    keyed = llm("b", modelConfig={"model": model, "apiKeyEnvVar": "TEAM_LLM"})
    talk = Chat(build(canvas(seq(FAILING["step"], keyed)), {"s.py": steps}))
    with pytest.raises(Exception, match=r"ValueError: \$\{TEAM_LLM\}"):
        talk.say()


def test_only_adks_log_is_redacted(run, monkeypatch, caplog):
    monkeypatch.setenv("PGPASSWORD", SECRET)
    run(canvas(llm("a")))
    # A command that another test ran in this process may have silenced ADK.
    caplog.set_level(logging.WARNING, "google_adk")
    logging.getLogger("google_adk.tools").warning("failed: %s", SECRET)
    logging.getLogger("the_application").warning("mine: %s", SECRET)
    assert caplog.messages[-2:] == ["failed: ${PGPASSWORD}", f"mine: {SECRET}"]
