"""A request whose worker is lost is sent again only under `retry`, or when asked."""

from ..cli.processes import Started, call, document, save, wait_until
from ..http.test_crashes import hang_once, pay, sent
from ..support.canvases import canvas, each, node, par
from .test_workers import ON_TEMPORAL, workers


def test_a_post_is_not_sent_again_unasked(temporal, web):
    arrivals = [hang_once(web, path) for path in ("/pay", "/again", "/get")]
    again = node("again", "http", url=web.url + "/again", method="POST", retry=2)
    get = node("get", "http", url=web.url + "/get")
    path = save("pay.json", canvas(par(each("[1]", pay(web)), again, get)))
    with (
        workers(1, path) as (first,),
        Started("run", path, "Go", *ON_TEMPORAL) as client,
    ):
        wait_until(lambda: all(event.is_set() for event in arrivals))
        first.kill()
        with workers(1, path):
            assert "may or may not have arrived" in client.done().stderr
            assert (sent(web), len(web.requests)) == (1, 5)
            (run,) = document("runs")["runs"]
            assert call("resume", run["runId"]).returncode == 0
    assert (sent(web), len(web.requests)) == (2, 6)
