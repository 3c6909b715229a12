"""What any host promises its callers."""

import asyncio
import math

import pytest

from canvasc.service.hosting import (
    AlreadyAnswered,
    ConversationBusy,
    Draining,
    FileData,
    InvalidAnswer,
    InvalidRequest,
    KeyReused,
    NotFound,
    TooLarge,
    TooManyRuns,
)

from ..support.model_server import Reply, calling
from .callers import in_loop, say, send, until_noted, until_stopped
from .workflows import hold, notes

DOC = FileData("a.txt", b"text")


@in_loop
async def test_a_caller_gets_the_reply_and_nothing_of_a_failure(open_host, caplog):
    async with open_host() as host:
        finished, failed = await say(host, "echo"), await say(host, "echo", "fail")
        assert await host.run(failed.run_id) == failed
    assert (finished.status, finished.output) == ("finished", "Hi")
    assert failed.status == "failed" and failed.run_id in failed.error
    for inner in ("inner", "secret_node", "db.internal", "steps.py", "last"):
        assert inner not in repr([finished, failed])
    assert "db.internal" in caplog.text


@in_loop
async def test_a_run_outlives_those_who_wait_for_it(open_host):
    gate = hold("Hi")
    async with open_host() as host:
        handle = await send(host, "echo")
        waiting = asyncio.create_task(handle.wait())
        await until_noted("second Hi")
        waiting.cancel()
        gate.unlink()
        assert (await until_stopped(host, handle.run_id)).output == "Hi"


@in_loop
async def test_messages_to_one_conversation_take_turns_in_their_order(open_host):
    async with open_host() as host:
        handles = [await send(host, "echo", text, conversation="c") for text in "abcd"]
        outputs = [(await handle.wait()).output for handle in handles]
        turns = (await host.conversation("echo", "c")).turns
    assert outputs == ["a", "a|b", "a|b|c", "a|b|c|d"]
    assert [turn.message for turn in turns] == list("abcd")
    assert [turn.run.output for turn in turns] == outputs


@in_loop
async def test_an_idempotency_key_makes_one_run_for_a_user_and_a_workflow(open_host):
    same = {"idempotency_key": "k", "user": "ann"}
    async with open_host() as host:
        views = await asyncio.gather(*(say(host, "echo", **same) for _ in range(5)))
    async with open_host() as host:
        views.append(await say(host, "echo", stream=True, **same))
        assert len({view.run_id for view in views}) == 1
        assert notes() == ["first Hi", "second Hi"]
        for change in ({"message": "Bye"}, {"conversation": "c"}, {"files": [DOC]}):
            with pytest.raises(KeyReused):
                await send(host, "echo", **same | change)
        bobs = await say(host, "echo", **same | {"user": "bob"})
        other = await say(host, "notes", **same)
        assert len({views[0].run_id, bobs.run_id, other.run_id}) == 3


@in_loop
async def test_users_share_no_conversation_run_or_question(open_host):
    async with open_host() as host:
        anns = await say(host, "echo", "a", conversation="c", user="ann")
        for user in ("bob", None):
            with pytest.raises(NotFound):
                await host.conversation("echo", "c", user)
            with pytest.raises(NotFound):
                await host.delete_conversation("echo", "c", user)
            view = await say(host, "echo", "b", conversation="c", user=user)
            assert view.output == "b"
        assert len(await host.conversation_owners("c")) == 3
        (question,) = (await say(host, "sizes", user="ann")).questions
        for attempt in (
            host.run(anns.run_id, "bob"),
            host.cancel(question.run_id, "bob"),
            host.answer(question.id, "S", "user", "bob"),
        ):
            with pytest.raises(NotFound):
                await attempt
        assert await host.questions("user", "bob") == []
        assert await host.questions("user", "ann") == [question]


@in_loop
async def test_user_keys_are_shared_only_by_a_named_users_runs(open_host):
    callers = [("ann", "c"), ("ann", None), ("bob", "c")]
    callers += [(None, "c"), (None, "c"), (None, "d"), (None, None), (None, None)]
    async with open_host() as host:
        outputs = [
            (await say(host, "notes", str(n), user=user, conversation=id_)).output
            for n, (user, id_) in enumerate(callers)
        ]
    assert list(map("".join, outputs)) == ["0", "01", "2", "3", "34", "5", "6", "7"]


@in_loop
async def test_only_the_reviewer_approves_and_the_chat_gets_the_outcome(
    open_host, models
):
    models.script(agent=[calling("refund", amount=5), "Refunded."])
    chat = {"conversation": "c", "user": "ann"}
    async with open_host() as host:
        assert host.workflows["refunds"].asks_reviewer
        waiting = await say(host, "refunds", **chat)
        assert (waiting.status, waiting.waits_for_reviewer) == ("waiting", True)
        assert not waiting.questions and "amount" not in repr(waiting)
        assert await host.questions("user", "ann") == []
        (question,) = await host.questions("reviewer")
        assert (question.user, question.conversation) == ("ann", "c")
        for message in ("yes", "Make it 5000"):
            assert await say(host, "refunds", message, **chat) == waiting
        with pytest.raises(NotFound):
            await host.answer(question.id, "yes", "user", "ann")
        assert notes() == [] and await host.questions("reviewer") == [question]
        await (await host.answer(question.id, "yes", "reviewer")).wait()
        (turn,) = (await host.conversation("refunds", "c", "ann")).turns
    assert (turn.run.status, turn.run.output) == ("finished", "Refunded.")
    assert notes() == ["refund 5"] and not turn.answers


@in_loop
async def test_a_message_that_was_queued_before_a_review_waits_for_it(
    open_host, models
):
    models.script(agent=[calling("refund", amount=5), "Refunded.", "Bye."])
    async with open_host() as host:
        first = await send(host, "refunds", conversation="c")
        held = await say(host, "refunds", "yes", conversation="c")
        await first.wait()
        assert (held.status, held.waits_for_reviewer) == ("waiting", True)
        assert (await host.health()).runs_in_flight == 0
    async with open_host() as host:
        (question,) = await host.questions("reviewer")
        await (await host.answer(question.id, "yes", "reviewer")).wait()
        assert (await until_stopped(host, held.run_id)).output == "Bye."
    assert notes() == ["refund 5"]


@in_loop
async def test_an_approval_does_not_outlive_its_run(open_host, models):
    models.script(agent=[calling("refund", amount=5), calling("refund", amount=5000)])
    async with open_host() as host:
        small = await say(host, "refunds", conversation="c")
        (question,) = await host.questions("reviewer")
        assert (await host.cancel(small.run_id)).status == "cancelled"
        assert (await say(host, "refunds", conversation="c")).waits_for_reviewer
        with pytest.raises(AlreadyAnswered):
            await host.answer(question.id, "yes", "reviewer")
        (large,) = await host.questions("reviewer")
    assert "5000" in large.prompt and notes() == []


@in_loop
async def test_two_answers_to_one_question_count_once(open_host):
    async with open_host() as host:
        (question,) = (await say(host, "sizes")).questions
        with pytest.raises(InvalidAnswer, match="'S', 'L'"):
            await host.answer(question.id, "XL", "user")
        with pytest.raises(NotFound):
            await host.answer(question.id, "S", "reviewer")
        answers = [host.answer(question.id, size, "user") for size in "SL"]
        results = await asyncio.gather(*answers, return_exceptions=True)
        (taken,) = [r for r in results if not isinstance(r, AlreadyAnswered)]
        output = (await taken.wait()).output
    assert notes() == ["first Hi", output.replace("got", "after")]


@in_loop
async def test_questions_of_one_run_can_be_answered_at_the_same_time(open_host):
    async with open_host() as host:
        waiting = await say(host, "both", conversation="c")
        assert [question.prompt for question in waiting.questions] == ["Name?"]
        (review,) = await host.questions("reviewer")
        await send(host, "both", "Ann", conversation="c")
        await host.answer(review.id, "!", "reviewer")
        assert (await until_stopped(host, waiting.run_id)).output == "got Ann!"


@in_loop
async def test_a_message_answers_the_users_question_or_else_withdraws_it(open_host):
    async with open_host() as host:
        first = await say(host, "sizes", conversation="c")
        again = {"conversation": "c", "idempotency_key": "k"}
        answered = await say(host, "sizes", "l", **again)
        assert (answered.run_id, answered.output) == (first.run_id, "got L")
        assert await say(host, "sizes", "l", **again) == answered
        (question,) = (await say(host, "sizes", conversation="c")).questions
        assert (await say(host, "sizes", "skip", conversation="c")).output == "got none"
        with pytest.raises(AlreadyAnswered):
            await host.answer(question.id, "S", "user")
        turns = (await host.conversation("sizes", "c")).turns
    assert [turn.run.status for turn in turns] == ["finished", "cancelled", "finished"]
    assert [(said.prompt, said.answer) for said in turns[0].answers] == [("Size?", "L")]


@in_loop
async def test_running_and_queued_runs_stay_cancelled(open_host):
    hold("a")
    async with open_host() as host:
        a, b, c = [await send(host, "echo", text, conversation="c") for text in "abc"]
        await until_noted("second a")
        for handle in (b, a):
            assert (await host.cancel(handle.run_id)).status == "cancelled"
            assert (await handle.wait()).status == "cancelled"
        assert (await c.wait()).output == "a|c"
        assert (await host.cancel(c.run_id)).status == "finished"
    async with open_host() as host:
        turns = (await host.conversation("echo", "c")).turns
    assert [turn.run.status for turn in turns] == ["cancelled", "cancelled", "finished"]
    assert notes() == ["first a", "second a", "first c", "second c"]


@in_loop
async def test_runs_past_the_limit_are_refused_and_a_drain_finishes_the_rest(open_host):
    gate = hold("Hi")
    async with open_host(runs_in_flight=2) as host:
        first = await send(host, "echo", conversation="c", idempotency_key="k")
        queued = await send(host, "echo", conversation="c")
        with pytest.raises(TooManyRuns):
            await send(host, "echo")
        repeated = await send(host, "echo", conversation="c", idempotency_key="k")
        assert repeated.run_id == first.run_id
        draining = asyncio.create_task(host.drain(20))
        await asyncio.sleep(0)
        await until_noted("second Hi")
        assert (await host.health()).status == "draining"
        with pytest.raises(Draining):
            await send(host, "echo")
        gate.unlink()
        await draining
        assert (await queued.wait()).output == "Hi|Hi"


@in_loop
async def test_a_deleted_conversation_is_gone_with_its_questions(open_host):
    gate = hold("a")
    async with open_host() as host:
        running = await send(host, "echo", "a", conversation="c")
        with pytest.raises(ConversationBusy):
            await host.delete_conversation("echo", "c")
        gate.unlink()
        await running.wait()
        waiting = await say(host, "sizes", conversation="c")
        for workflow, run_id in (("echo", running.run_id), ("sizes", waiting.run_id)):
            await host.delete_conversation(workflow, "c")
            with pytest.raises(NotFound):
                await host.run(run_id)
        assert await host.questions("user") == []
        assert (await say(host, "echo", "b", conversation="c")).output == "b"


@in_loop
async def test_a_bookmark_goes_with_its_run_or_expires(open_host):
    async with open_host() as host:
        marks = host.bookmarks
        gone, kept = [await say(host, "echo", conversation=name) for name in "ab"]
        await marks.set("gone", "1", run_id=gone.run_id)
        await marks.set("moved", "1", run_id=gone.run_id)
        await marks.set("moved", "2", run_id=kept.run_id)
        await marks.set("expired", "1", seconds=0)
        await host.delete_conversation("echo", "a")
        values = [await marks.get(key) for key in ("gone", "moved", "expired")]
        assert values == [None, "2", None]
        assert [await marks.add("expired", n, seconds=60) for n in "23"] == ["2", "2"]


@in_loop
async def test_files_come_and_go_as_bytes(open_host, models):
    models.script(reply=Reply("Here.", image=b"PNG"))
    async with open_host() as host:
        by_name = {"inputs": {"doc": "a.txt"}, "files": [DOC], "conversation": "c"}
        views = [
            await say(host, "forms", inputs={"doc": FileData("../../b.txt", b"text")}),
            await say(host, "forms", **by_name),
            await say(host, "forms", conversation="c"),
        ]
        for view in views:
            assert view.files == [FileData("copy.txt", b"TEXT", "text/plain")]
        drawn = await say(host, "chat")
        assert await host.run(drawn.run_id) == drawn
    assert [(file.data, file.mime_type) for file in drawn.files] == [
        (b"PNG", "image/png")
    ]


MADE_UP = {"name": "a", "mimeType": "text/plain", "size": 0, "sha256": "0" * 64}
BAD_REQUESTS = [
    ({"inputs": {}}, "`doc` is missing"),
    ({"inputs": {"doc": __file__}}, "a file's data"),
    ({"inputs": {"doc": MADE_UP}}, "a file's data"),
    ({"inputs": {"doc": DOC, "extra": {"a": [MADE_UP]}}}, "does not take a file"),
    ({"inputs": {"doc": DOC, "extra": {"a": math.nan}}}, "not finite"),
    ({"inputs": {"doc": DOC, "tone": "wet"}}, "one of 'dry'"),
    ({"inputs": {"doc": DOC, "result": 1}}, "no input 'result'"),
    ({"inputs": {"doc": DOC, "user:notes": []}}, "no input 'user:notes'"),
    ({"files": [FileData("a", b"", "a b")]}, "MIME type"),
    ({"message": "\ud800"}, "surrogate"),
    ({"user": ""}, "`user` must be"),
    ({"user": "(no user) 1"}, "may not begin"),
    ({"conversation": "a\n"}, "`conversation` must be"),
]


@in_loop
async def test_a_bad_request_is_refused_and_leaves_nothing(open_host):
    async with open_host(files=2) as host:
        for fields, fault in BAD_REQUESTS:
            with pytest.raises(InvalidRequest, match=fault):
                await send(host, "forms", **{"conversation": "c"} | fields)
        with pytest.raises(TooLarge):
            await send(host, "echo", files=[DOC] * 3)
        with pytest.raises(NotFound):
            await send(host, "missing")
        assert await host.conversation_owners("c") == []
