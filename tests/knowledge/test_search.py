"""Keyword search finds the right passage, for the node and for the tool."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from canvasc.shim.knowledge import passages
from canvasc.shim.knowledge.index import best_places, index_of

from ..support import documents
from ..support.canvases import (
    canvas,
    compiled,
    each,
    llm,
    par,
    plan,
    record,
    seq,
    subflow,
    workforce,
)
from ..support.model_server import calling
from .samples import POLICIES, retrieve, searching, sources

TEXTS = {
    "refund": "A refund takes five working days.",
    "chatter": "How do you do? How do they do it, and how long have they done so?",
    "it": "Ask IT for a laptop.",
    "hamlet": "To be, or not to be.",
    "accents": "Le café de la Straße à Łódź.",
    "code": "Error E-4021 means that the snake_case name is taken.",
    "wide": "型番はＸＺ９０００、ﾊﾟｽﾜｰﾄﾞは別送です。",
    "退款": "退款会在五个工作日内原路返回。",
    "猫": "我们不能邮寄猫和狗。",
    "送料": "五千円以上のご注文は送料が無料です。",
    "ねこ": "うちのねこはよくねます。",
    "korean": "환불은 영업일 기준 닷새가 걸립니다.",
    "thai": "การคืนเงินใช้เวลาห้าวัน",
    "hindi": "वापसी में पाँच दिन लगते हैं।",
    "russian": "Возврат занимает пять дней.",
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    files = {f"{number}.txt": folder / f"{number}.txt" for number in range(len(TEXTS))}
    for file, text in zip(files.values(), TEXTS.values(), strict=True):
        file.write_text(text, "utf-8")
    return index_of("texts", files)


def best(index, query):
    return [list(TEXTS)[place] for place in best_places(index.scores(query), 1)]


def test_a_natural_question_finds_its_passage(index):
    expected = {
        "How long do refunds take?": "refund",
        "Who is in IT?": "it",
        "to be or not to be": "hamlet",
        "CAFE": "accents",
        "cafe\u0301": "accents",
        "strasse": "accents",
        "Lodz": "accents",
        "e-4021": "code",
        "snake case": "code",
        "ｒｅｆｕｎｄ": "refund",
        "xz9000": "wide",
        "パスワード": "wide",
        "退款": "退款",
        "请问退款要多久？": "退款",
        "猫": "猫",
        "送料はいくらですか": "送料",
        "ねこ": "ねこ",
        "환불": "korean",
        "คืนเงิน": "thai",
        "वापसी": "hindi",
        "ВОЗВРАТ": "russian",
        'refund" OR NEAR(x) AND -y* content:{z} \\ \0': "refund",
    }
    found = {query: best(index, query) for query in expected}
    assert found == {query: [name] for query, name in expected.items()}


@pytest.mark.parametrize(
    "query", ["What is the capital of Peru?", "这是什么桥？", "?!", "*"]
)
def test_an_unrelated_query_finds_nothing(index, query):
    assert best(index, query) == []


@settings(max_examples=100)
@given(query=st.text(st.characters()))
def test_any_query_is_just_text(index, query):
    assert (index.scores(query) >= 0).all()


def test_a_model_answers_from_the_passages(chat, models):
    drawn = searching(seq(retrieve(), llm("reply", "Use: {found}")))
    (passage,) = chat(drawn, POLICIES).say("How long do refunds take?").state["found"]
    assert passage.pop("score") > 0
    assert passage == {
        "content": POLICIES["docs/refunds.md"],
        "source": "docs/refunds.md",
    }
    assert "five working days" in models.last("reply").instruction


@pytest.mark.parametrize(
    "model", ["gemini-3.5-flash", "openai/gpt-5", "anthropic/claude-sonnet-4-5"]
)
def test_a_model_searches_with_the_tool(finder, models, model):
    asker = llm(
        "ask", key="found", tools=["knowledge:docs"], modelConfig={"model": model}
    )
    models.script(
        ask=[
            calling("docs"),
            calling("docs", query="bicycles"),
            calling("docs", query="Peru"),
        ]
    )
    finder(searching(asker, description="Our policies."), POLICIES)("Hi")
    missing, found, nothing = models.last("ask").results
    assert "`query` is missing" in missing["error"]
    assert sources(found["result"]) == ["docs/warranty.txt"]
    assert nothing == {"result": []}
    assert "Our policies." in str(models.last("ask").body)


def test_a_base_may_have_any_name(finder, models):
    name = '政策 "a"/../b'
    asker = llm(
        "ask", tools=[f"knowledge:{name}"], modelConfig={"model": "openai/gpt-5"}
    )
    drawn = canvas(seq(retrieve(name), asker), knowledge={name: {"files": "docs"}})
    assert sources(finder(drawn, POLICIES)("refund")) == ["docs/refunds.md"]
    assert models.last("ask").tools[0].startswith("knowledge_")


def test_a_long_document_gives_short_passages_up_to_top_k(finder):
    sections = (
        f"## Rule {n}\n\n" + f"Tickets of class c{n} are valid. " * 20 for n in range(9)
    )
    find = finder(searching(retrieve(topK=6)), {"docs/a.md": "\n\n".join(sections)})
    found = find("tickets of class c7")
    assert len(found) == 6 and found[0]["content"].startswith("## Rule 7")
    assert all(len(passage["content"]) <= 1000 for passage in found)
    scores = [passage["score"] for passage in found]
    assert scores == sorted(scores, reverse=True)
    assert find("  ") == []


def test_documents_of_every_format_are_searched(finder):
    files = {
        "docs/a.pdf": documents.pdf("Contents", "Kettles boil water."),
        "docs/b.docx": documents.word("Toasters brown bread."),
        "docs/c.xlsx": documents.excel(prices=[["item", "price"], ["blender", 20]]),
        "docs/d.pptx": documents.powerpoint("Ovens", "They bake."),
        "docs/e.TXT": "Fridges keep\r\nmilk.".encode("utf-16"),
    }
    find = finder(searching(), files)
    queries = ("kettle", "toaster", "blender", "oven", "fridge")
    assert [sources(find(query)) for query in queries] == [[name] for name in files]


def test_a_heading_counts_for_all_the_passages_under_it(finder):
    rules = "\n\n".join(
        f"Rule {n} is that " + "we pay soon and " * 61 for n in range(3)
    )
    text = f"# Terms\n\n## Refunds\n\n{rules}\n\n## Shipping\n\nBy post."
    found = finder(searching(retrieve(topK=9)), {"docs/a.md": text})("refunds")
    contents = sorted(passage["content"] for passage in found)
    assert contents[0].startswith("# Terms\n\n## Refunds\n\nRule 0")
    assert [content[:6] for content in contents[1:]] == ["Rule 1", "Rule 2"]


@given(
    st.lists(
        st.sampled_from(["word", "退", "# ", "```", ". ", "\n", "\n\n", " " * 70]),
        max_size=60,
    )
)
def test_splitting_loses_no_text(parts):
    text = "".join(
        f"{part}{n}" if part.isalpha() else part for n, part in enumerate(parts)
    )
    with pytest.MonkeyPatch.context() as patch:
        for name, size in (("_PASSAGE_SIZE", 12), ("_OVERLAP", 0), ("_WINDOW", 40)):
            patch.setattr(passages, name, size)
        joined = "".join(passage.content for passage in passages.passages_in(text))
    assert "".join(joined.split()) == "".join(text.split())


def test_bases_are_ranked_as_one(finder):
    """By itself, `small` would take "days" for a rare word, and "refund" is common in `big`."""
    files = {f"big/{n}.md": f"Refund note {n}: allow some days." for n in range(30)}
    files |= {
        "big/best.md": "A refund takes days.",
        "small/a.md": "Open on all days.",
        "small/b.md": "Closed.",
    }
    knowledge = {"small": {"files": "small"}, "big": {"files": ["big", "small/a.md"]}}
    drawn = canvas(retrieve("small", "big", topK=50), knowledge=knowledge)
    found = sources(finder(drawn, files)("refund days"))
    assert (found[0], found[-1], len(found)) == ("big/best.md", "small/a.md", 32)


def test_subflows_have_their_own_knowledge(graph_chat):
    files = POLICIES | {
        "hr/flow.json": searching(
            retrieve(query="{topic}"), files=["docs", "../all.md"]
        )
        | {"inputs": {"topic": {}}},
        "hr/docs/leave.md": "A refund of leave is paid in March.",
        "all.md": "Bicycles park outside.",
    }
    inner = subflow("hr", "hr/flow.json", inputs={"topic": "item"})
    both = par(retrieve(), each("['refund', 'bicycle']", inner, outputKey="hr"))
    state = graph_chat(searching(both), files).say("refund").state
    assert sources(state["found"]) == ["docs/refunds.md"]
    assert [sources(found) for found in state["hr"]] == [
        ["docs/leave.md"],
        ["../all.md"],
    ]


def test_a_team_and_a_node_that_is_a_tool_share_a_base(graph_chat, models):
    lookup = retrieve(
        id_="look", key=None, query="{topic}", parameters=record(topic="string")
    )
    team = workforce(llm("clerk", tools=["knowledge:docs"]))
    models.script(
        ask=calling("look", topic="bicycles"),
        team_planner=plan(a="clerk"),
        team_coordinator={"worker": "clerk"},
        clerk=calling("docs", query="refunds"),
    )
    graph_chat(
        searching(seq(llm("ask", tools=["agent:look"]), team), lookup), POLICIES
    ).say()
    assert "two years" in str(models.last("ask").results)
    assert "five working days" in str(models.last("clerk").results)


def test_a_package_has_only_what_its_knowledge_needs():
    package = compiled(
        searching(), POLICIES | {"docs/.env": "KEY=1", "docs/a.env": "KEY=1"}
    )
    assert sorted(package.data) == [f"knowledge/docs/{path}" for path in POLICIES]
    needs = package.files["requirements.txt"]
    assert "bm25s" in needs and "litellm" not in needs and "pypdf" not in needs
    assert "_shim/knowledge/embeddings.py" not in package.files
    with_more = searching(embedding={"model": "gemini-embedding-001"})
    needs = compiled(with_more, {"docs/a.html": "<p>Hi</p>"}).files["requirements.txt"]
    assert "litellm" in needs and "markdownify" in needs
    own = compiled(searching(files=None, retriever="shop.store:search"))
    assert "bm25s" not in "".join(own.files.values())


STORE = """
def texts(query):
    return [f"{query} {n}" for n in range(9)]

async def counted(query, k):
    return [{"content": query, "source": f"top {k}", "score": 7, "title": "dropped"}]

def by_keyword(query, language="en", *, top_k):
    yield {"content": f"{language} {top_k}"}

def no_list(query):
    return "text"

def no_text(query):
    return [{"text": query}]
"""


def own_store(finder, function):
    drawn = searching(retrieve(topK=2), files=None, retriever=f"store.py:{function}")
    return finder(drawn, {"store.py": STORE})


def test_a_retriever_is_called_as_its_signature_asks(finder):
    assert own_store(finder, "texts")("a") == [
        {"content": "a 0", "source": "docs", "score": 1},
        {"content": "a 1", "source": "docs", "score": 0.75},
    ]
    assert own_store(finder, "counted")("a") == [
        {"content": "a", "source": "top 2", "score": 7}
    ]
    assert own_store(finder, "by_keyword")("a")[0]["content"] == "en 2"


@pytest.mark.parametrize(
    ("function", "cause"), [("no_list", "type str"), ("no_text", "item 0 has no text")]
)
def test_a_retrievers_wrong_result_is_explained(finder, function, cause):
    with pytest.raises(
        Exception, match=f"find failed: the retriever of `docs`.*{cause}"
    ):
        own_store(finder, function)("a")


def test_a_retriever_and_documents_are_merged_by_rank(finder):
    knowledge = {"docs": {"files": "docs"}, "own": {"retriever": "store.py:texts"}}
    find = finder(
        canvas(retrieve("docs", "own", topK=3), knowledge=knowledge),
        POLICIES | {"store.py": STORE},
    )
    assert sources(find("refund")) == ["docs/refunds.md", "own", "own"]
