"""On Temporal a request is an activity, which is sent only the keys that it reads."""

from canvasc.run.temporal.steps import StepRunner

from ..http.test_workflows import everywhere
from ..meaning.test_answers import cut_off
from ..support.canvases import assign, canvas, node, seq
from ..support.web_server import Reply
from .test_parity import compare  # noqa: F401 - it is a fixture


def test_requests_mean_the_same(compare, web):  # noqa: F811
    [(state, _, _)] = compare(*everywhere(web), 15, ["yes"])
    assert "410 Gone" in state["why"] and len(state["items"]) == 2


def test_an_activity_gets_its_keys_and_gives_no_secret(compare, web, monkeypatch):  # noqa: F811
    monkeypatch.setenv("SHOP_TOKEN", "t0ken-for-the-shop")
    web.replies["/7"] = lambda request: Reply(dict(request.headers))
    states, run = [], StepRunner._run

    async def watched(self, request):
        states.append(request["state"])
        return await run(self, request)

    monkeypatch.setattr(StepRunner, "_run", watched)
    headers = {"Authorization": "Bearer ${SHOP_TOKEN}"}
    call = node("call", "http", url=web.url + "/{id}", headers=headers)
    drawn = canvas(seq(assign("set", id=7, other="large"), call))
    [(_, _, output)] = compare(drawn, {}, 2000, ["Go"])
    assert states == [{"id": 7}]
    assert output["json"]["Authorization"] == "Bearer ${SHOP_TOKEN}"
    assert len(web.requests) == 2


def test_answers_outlast_a_timeout(compare, web):  # noqa: F811
    drawn, files, expected = cut_off(web)
    [(_, _, output)] = compare(drawn, files, 2000, ["Go"], only_temporal=True)
    assert output == expected
