"""Times runs on Dify's engine for `benchmarks.dify`, in the engine's own Python.

Each line of its input is a job, which it answers with the output and the CPU seconds.
"""

import json
import logging
import sys
import time
from functools import cache

import jinja2
from tests.importers.dify.engine import Conversation


def main():
    logging.disable()
    compiling, caching = jinja2.Template, cache(jinja2.Template)
    for line in sys.stdin:
        job = json.loads(line)
        jinja2.Template = caching if job["keeps_templates"] else compiling
        conversation = Conversation(job["app"])
        began = time.process_time()
        for _ in range(job["runs"]):
            result = conversation.take_turn(**job["turn"])
        seconds = time.process_time() - began
        assert not result["error"], result["error"]
        print(json.dumps([result["output"], seconds]), flush=True)


if __name__ == "__main__":
    main()
