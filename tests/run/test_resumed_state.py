"""A run that ADK's Runner has resumed reports all of its state."""

import asyncio

from canvasc.bsp import Store
from canvasc.run.adk.runtime import AdkRuntime

from ..bsp.test_working_parity import TOOLS
from ..support.canvases import canvas, llm, par, seq
from ..support.model_server import calling
from ..support.running import import_package


def test_it_may_go_on_at_a_model_in_a_parallel_branch(build, models, tmp_path):
    clerk = llm(
        "clerk", tools=["tools.py:pay"], confirm=["pay"], outputs=["paid_clerk"]
    )
    noter = llm("noter", tools=["tools.py:note"], outputs=["note_noter"])
    drawn = canvas(par(noter, seq(clerk, llm("last", key="said"))))
    root = import_package(build(drawn, {"tools.py": TOOLS})).root_agent
    models.script(clerk=calling("pay", text="5"), noter=calling("note", text="hi"))

    async def approved():
        runtime = AdkRuntime(root, store=Store(tmp_path))
        waiting = await runtime.ainvoke("Pay")
        return await runtime.aresume(waiting.run_id, answer="yes")

    assert asyncio.run(approved()).state == {
        "user_input": "Pay",
        "paid_clerk": ["5"],
        "note_noter": "hi",
        "said": "last 1",
    }
