"""The commands on the page about Dify do what it says."""

from pathlib import Path

from ...cli.processes import call
from ...support.canvases import PROJECT
from ...test_docs import blocks, run_lines

PAGE = "docs/reference/importing-dify.md"


def test_the_example_is_imported_built_and_run():
    Path("canvases").symlink_to(PROJECT / "canvases")
    assert run_lines(blocks(PAGE, "sh")[0]) == "Mock reply 1 from Write_reply.\n"
    again = call("import", "canvases/dify/order_help.yml", "--force")
    assert again.stderr == blocks(PAGE, "text")[0]
