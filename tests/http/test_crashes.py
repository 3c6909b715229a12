"""A request that is not safe to repeat is sent again only under `retry`, or when asked."""

import asyncio
import threading

import pytest

from canvasc.bsp import RunFailed, Store
from canvasc.run import Runner

from ..cli.processes import Started, call, save, wait_until
from ..support.canvases import canvas, each, llm, node, par, seq, subflow
from ..support.model_server import calling
from ..support.running import import_package
from ..support.web_server import Reply

IN_DOUBT = "pay.* failed: .* may or may not have arrived"


def pay(web, **config):
    return node("pay", "http", **{"url": web.url + "/pay", "method": "POST"} | config)


def hang_once(web, path="/pay", after=()):
    """Has the server keep one request unanswered. Returns an event for its arrival."""
    has_arrived = threading.Event()

    def hang(request):
        has_arrived.set()
        web.has_stopped.wait()

    web.replies[path] = [*after, hang, *[Reply(b"paid")] * 5]
    return has_arrived


def sent(web):
    return sum(request.target == "/pay" for request in web.requests)


@pytest.fixture
def interrupted(build, tmp_path):
    """Runs a canvas until an event is set, and returns a function that resumes the run."""

    def run(drawn, event, files=None):
        root = import_package(build(drawn, files or {})).root_agent
        runner = Runner(root, store=Store(tmp_path / "store"))

        async def until_event():
            task = asyncio.create_task(runner.ainvoke("Go", run_id="run"))
            while not (event.is_set() or task.done()):
                await asyncio.sleep(0.005)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task

        asyncio.run(until_event())
        return lambda: runner.resume("run")

    return run


@pytest.mark.parametrize("where", ["alone", "map", "subflow", "tool"])
def test_only_a_second_resume_sends_it_again(interrupted, web, models, where):
    no_fields = {"type": "object", "properties": {"note": {"type": "string"}}}
    drawn = {
        "alone": canvas(seq(pay(web))),
        "map": canvas(each("[1]", pay(web))),
        "subflow": canvas(subflow("sub", "sub.json")),
        "tool": canvas(
            llm("clerk", tools=["agent:pay"]), pay(web, parameters=no_fields)
        ),
    }[where]
    models.script(clerk=[*[calling("pay", note="a")] * 3, "Done"])
    resume = interrupted(drawn, hang_once(web), {"sub.json": canvas(pay(web))})
    with pytest.raises(RunFailed, match=IN_DOUBT):
        resume()
    assert sent(web) == 1
    resume()
    assert sent(web) == 2


def test_a_get_is_sent_again(interrupted, web):
    resume = interrupted(canvas(pay(web, method="GET")), hang_once(web))
    assert (resume().output["text"], sent(web)) == ("paid", 2)


def test_retry_sends_it_again_while_it_has_attempts(interrupted, web):
    resume = interrupted(canvas(pay(web, retry=2)), hang_once(web))
    assert (resume().output["text"], sent(web)) == ("paid", 2)


def test_an_interrupted_last_attempt_is_not_made_again(interrupted, web):
    has_arrived = hang_once(web, after=[Reply(status=503)])
    resume = interrupted(canvas(pay(web, retry=2, errorKey="why")), has_arrived)
    assert "may or may not" in resume().state["why"] and sent(web) == 2


def test_a_map_goes_on_without_it(interrupted, web):
    drawn = canvas(each("[1, 2, 3]", pay(web), maxConcurrency=1, onError="null"))
    resume = interrupted(drawn, hang_once(web, after=[Reply(b"paid")]))
    assert [reply and reply["text"] for reply in resume().output] == [
        "paid",
        None,
        "paid",
    ]
    assert sent(web) == 3


def test_one_that_failed_before_the_interruption_is_not_sent_again(interrupted, web):
    has_arrived = hang_once(web, "/slow")
    web.replies["/pay"] = Reply(status=500)
    web.replies["/wait"] = lambda request: wait_until(lambda: sent(web)) and Reply()
    wait, slow = (node(n, "http", url=f"{web.url}/{n}") for n in ("wait", "slow"))
    resume = interrupted(canvas(par(pay(web), seq(wait, slow))), has_arrived)
    with pytest.raises(RunFailed, match=IN_DOUBT):
        resume()
    assert sent(web) == 1


def test_a_tool_whose_result_is_stored_can_be_called_again(interrupted, web, models):
    fields = {"type": "object", "properties": {"note": {"type": "string"}}}
    drawn = canvas(
        llm("clerk", tools=["agent:pay", "agent:look"]),
        pay(web, parameters=fields),
        node("look", "http", url=web.url + "/look", parameters=fields),
    )
    calls = [calling(name, note="a") for name in ("pay", "look", "pay")]
    models.script(clerk=[*calls, "Done"])
    resume = interrupted(drawn, hang_once(web, "/look"))
    assert (resume().output, sent(web)) == ("Done", 2)


def test_after_a_process_is_killed(web, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    has_arrived = hang_once(web)
    save("pay.json", canvas(pay(web)))
    with Started("run", "pay.json", "Go") as process:
        wait_until(has_arrived.is_set)
        process.kill()
    (run,) = Store().runs()
    assert "may or may not have arrived" in call("resume", run.id).stderr
    assert sent(web) == 1
    call("resume", run.id)
    assert sent(web) == 2
