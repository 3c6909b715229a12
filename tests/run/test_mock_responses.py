"""`--mock` makes up an HTTP response that fits what the canvas reads from it."""

import json

import pytest

import canvasc
from canvasc.bsp.compiled import RunFailed

from ..support.canvases import assign, canvas, each, if_, llm, loop, node, seq

URL = "https://api.example.com/orders"


def request(**config):
    return node("get", "http", url=URL, outputKey="r", **config)


def computed(id_="calc", **values):
    return node(id_, "custom", assign=values)


def jinja(text):
    return node("show", "template", template={"jinja": text})


@pytest.fixture
def mock_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*nodes, **fields):
        (tmp_path / "c.json").write_text(json.dumps(canvas(seq(*nodes), **fields)))
        with canvasc.load("c.json", mock=True) as workflow:
            return workflow.run("Hi")

    return run


@pytest.mark.parametrize(
    ("readers", "data"),
    [
        ([], {"result": "Mock result from get."}),
        (
            [llm("a", "{r.json.user.name} has {r.json.rows[0].id}")],
            {"user": {"name": "mock name"}, "rows": [{"id": "mock id"}]},
        ),
        (
            [
                if_(
                    "r.json.total > 100 and r.json.paid and r.json.kind == 'b'",
                    llm("a"),
                )
            ],
            {"total": 101, "paid": True, "kind": "b"},
        ),
        (
            [computed(n="sum(x.price * x.count for x in r.json.rows if x.ok)")],
            {"rows": [{"price": 1, "count": 1, "ok": True}]},
        ),
        (
            [
                computed(order="{'lines': r.json.data[:5]}"),
                each("order.lines", computed("inner", cost="round(item.cost, 2)")),
            ],
            {"data": [{"cost": 1}]},
        ),
        (
            [assign("copy", n="{r.json.size}"), if_("n >= 3", llm("a"))],
            {"size": 3},
        ),
        (
            [computed(a="from_json(r.text).name.upper()", b="r.json.id + '!'")],
            {"name": "mock name", "id": "mock id"},
        ),
        (
            [
                jinja(
                    "{% for row in r.json.rows %}{{ '%.2f' | format(row.net * 2) }}"
                    "{% for tag in row.tags %}{{ tag }}{% endfor %}{% endfor %}"
                    "{{ r.json.rows | map(attribute='tax') | sum }}"
                    "{% for name, rate in r.json.rates.items() %}{% endfor %}"
                )
            ],
            {
                "rows": [{"net": 1, "tags": ["mock tags"], "tax": 1}],
                "rates": {"key": "mock key"},
            },
        ),
    ],
)
def test_the_data_has_what_is_read(mock_run, readers, data):
    response = mock_run(request(), *readers).state["r"]
    assert (response["status"], response["json"]) == (200, data)
    assert json.loads(response["text"]) == data


def test_the_request_succeeds_whichever_branch_comes_first(mock_run):
    branch = if_("r.status == 404", llm("missing"), llm("found", "{r.headers.etag}"))
    assert mock_run(request(acceptAnyStatus=True), branch).path == ["get", "found"]


def test_text_that_a_condition_looks_for_is_there(mock_run):
    assert mock_run(request(), if_("'pong' in r.text", llm("a"))).path == ["get", "a"]


def test_a_models_text_is_json_where_it_is_read_as_that(mock_run):
    branch = if_("from_json(said).score > 3", llm("b"))
    assert mock_run(llm("a", key="said"), branch).state["said"] == '{"score": 4}'


def test_a_models_json_has_the_fields_that_a_map_reads(mock_run):
    rows = each("from_json(said).rows", llm("b", "{item.name}"))
    said = mock_run(llm("a", key="said"), rows).state["said"]
    assert json.loads(said) == {"rows": [{"name": "mock name"}]}


def test_lists_are_long_enough_and_an_input_may_name_a_field(mock_run):
    data = mock_run(
        request(),
        llm("a", "{r.json.a[2]}"),
        jinja("{{ r.json.b[1].id }}"),
        computed(rate="r.json.rates[currency] * 2"),
        inputs={"currency": {"default": "USD"}},
    ).state["r"]["json"]
    assert (len(data["a"]), len(data["b"]), data["rates"]) == (3, 2, {"USD": 1})


def test_paging_ends(mock_run):
    gather = computed(rows="rows + r.json.rows")
    pages = loop(request(), gather, until="r.json.next is None")
    result = mock_run(computed("none", rows="[]"), pages, llm("a", "{rows[0].id}"))
    assert result.state["r"]["json"] == {"next": None, "rows": [{"id": "mock id"}]}


def test_the_responses_of_a_map_fit_what_is_read_of_its_list(mock_run):
    result = mock_run(
        each("[1, 2]", request(), outputKey="all"),
        computed(total="sum(one.json.size for one in all)"),
    )
    assert result.state["total"] == 2


@pytest.mark.parametrize(
    ("config", "read"),
    [
        ({"output": "r.json"}, "all[1].size"),
        ({"output": "{'data': r.json.data}"}, "all[1].data.size"),
        ({"output": "r.json.rows", "flatten": True}, "all[1].size"),
        ({"output": "r", "flatten": True}, "all[1].json.size"),
    ],
)
def test_a_response_is_followed_through_the_output_of_a_map(mock_run, config, read):
    rows = each("[1, 2]", request(), outputKey="all", **config)
    assert mock_run(rows, computed(total=f"{read} * 2")).state["total"] == 2


def test_responses_are_followed_into_a_subflow_and_out_of_it(mock_run, tmp_path):
    own = node("more", "http", url=URL + "/{order.id}", outputKey="r")
    inner = canvas(seq(own), inputs={"order": {"type": "object"}}, output="r.json")
    (tmp_path / "inner.json").write_text(json.dumps(inner))
    config = {"canvas": "inner.json", "inputs": {"order": "r.json"}, "outputKey": "out"}
    state = mock_run(
        request(), node("sub", "subflow", **config), computed(n="out.size * 2")
    ).state
    assert (state["r"]["json"], state["out"]) == ({"id": "mock id"}, {"size": 1})


@pytest.mark.parametrize(
    ("body", "read", "message"),
    [
        ("<p>", "r.json.a.b", "`r.json.a.b` cannot be read: `r.json` is null, .*JSON"),
        ("<p>", "len(r.json)", "`r.json` is not set, or is null"),
        ('{"a": {"c": 1}}', "r.json.a.b", r"`r.json.a` has no field 'b'.*\['c'\]"),
        ("[[]]", "[x[0] for x in r.json]", r"`x\[0\]` .* `x` is a list of length 0"),
    ],
)
def test_a_read_that_a_response_does_not_fit_is_named(tmp_path, body, read, message):
    drawn = canvas(seq(request(), if_(f"{read} is None", llm("a"))))
    (tmp_path / "c.json").write_text(json.dumps(drawn))
    replies = {"get": [{"returns": {"status": 200, "text": body}}]}
    with (
        canvasc.load(tmp_path / "c.json", mock=True, replies=replies) as workflow,
        pytest.raises(RunFailed, match=message),
    ):
        workflow.run("Hi")
