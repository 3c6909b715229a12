"""The OpenAPI document says what the routes really do, and its page needs no other host."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from ..studio.browser import CHROMIUM, HOW_TO_GET, chromium
from . import workflows as w
from .servers import API_KEY, served_canvases


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with served_canvases(tmp_path_factory.mktemp("api"), w.TYPED, w.READING) as served:
        yield served


def body_of(document, workflow):
    operation = document["paths"][f"/v1/workflows/{workflow}/runs"]["post"]
    return operation["requestBody"]["content"]["application/json"]["schema"]


def test_the_document_is_typed_by_the_inputs(api):
    document = api.user.get("/openapi.json").json()
    inputs = body_of(document, "typed")["properties"]["inputs"]
    assert (inputs["required"], inputs["additionalProperties"]) == (["plan"], False)
    assert inputs["properties"] == {
        "plan": {"type": "string", "enum": ["free", "pro"], "description": "The tier."},
        "seats": {"type": ["integer", "null"], "default": 3},
        "note": {"type": ["string", "null"], "maxLength": 5},
        "extra": {"type": ["object", "null"]},
    }
    fields = body_of(document, "reading")["properties"]
    assert fields["inputs"]["properties"]["photos"]["items"] == fields["files"]["items"]
    assert api.user.get("/v1/workflows").json()["workflows"][0]["inputs"] == inputs


def test_the_document_has_every_route(api):
    documented = set(api.stranger.get("/openapi.json").json()["paths"])
    paths = {route.path_format for route in api.app.routes}
    assert documented == {path for path in paths if path[:4] == "/v1/"} | {"/health"}


def test_a_stranger_is_shown_no_workflow(api):
    text = api.stranger.get("/openapi.json").text
    assert not any(word in text for word in ("typed", "reading", "The tier"))
    wrong = {"authorization": "Bearer wrong"}
    assert api.stranger.get("/openapi.json", headers=wrong).status_code == 401


def test_schemathesis_finds_nothing(api, tmp_path):
    # No schema can say that the last of a chat's messages has to be the user's.
    (tmp_path / "schemathesis.toml").write_text(
        "[[operations]]\n"
        'include-path = "/v1/chat/completions"\n'
        "checks.positive_data_acceptance.enabled = false\n"
    )
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{api.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {API_KEY}", "--no-shrink"),
        *("--seed", "1", "--max-examples", "4", "--phases", "fuzzing", "--no-color"),
    ]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr


@pytest.mark.skipif(not CHROMIUM, reason=HOW_TO_GET)
def test_the_page_shows_the_workflows_once_it_has_the_key(api):
    with chromium() as browser:
        page, faults = browser.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(api.url) or faults.append(r.url))
        page.goto(f"{api.url}/docs")
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.get_by_label("auth-bearer-value").fill(API_KEY)
        page.get_by_role("button", name="Apply credentials").click()
        expect(page.get_by_text("Run typed")).to_be_visible()
        page.get_by_role("button", name="Close", exact=True).click()
        page.get_by_text("Run typed").click()
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/runs") as sent:
            page.get_by_role("button", name="Execute").click()
        assert (sent.value.json()["status"], faults) == ("finished", [])
