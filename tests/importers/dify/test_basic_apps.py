"""The `chat`, `agent-chat` and `completion` apps, which have no graph."""

from pathlib import Path

import canvasc

from ...support.model_server import calling
from .apps import MODEL
from .running import Case, Turn, check_imported, import_app

FORM = [
    {"text-input": {"variable": "topic", "label": "Topic", "required": True}},
    {"select": {"variable": "tone", "options": ["dry", "warm"], "default": "dry"}},
]
DATASETS = {"datasets": {"datasets": [{"dataset": {"enabled": True, "id": "a1"}}]}}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def basic(mode, **config):
    return {
        "app": {"name": "App", "mode": mode},
        "model_config": {"model": MODEL} | config,
    }


def test_a_chat_has_its_prompt_its_memory_and_its_files(models):
    prompt = "Be {{tone}} on {{topic}}. {{other}} {{#a.b#}}"
    upload = {"image": {"enabled": True}}
    app = basic("chat", pre_prompt=prompt, user_input_form=FORM, file_upload=upload)
    system = "system: Be dry on tea. {other} {{#a.b#}}\n"
    replies = {"Be": "Fine."}
    first = Turn(
        "Fine.",
        prompts=[[system, "user: Hello"]],
        inputs={"topic": "tea"},
        replies=replies,
    )
    later = [system, "user: Hello", "assistant: Fine.", "user: This? [image/png]"]
    second = Turn(
        "Fine.", prompts=[later], query="This?", files=["a.png"], replies=replies
    )
    check_imported(Case(app, [first, second], files={"a.png": PNG}), models)


def test_a_completion_sends_its_prompt_as_the_users_message(models):
    app = basic("completion", pre_prompt="Write on {{topic}}.", user_input_form=FORM)
    prompts = [["user: Write on tea.\n"]]
    turn = Turn(
        "Ode", prompts=prompts, inputs={"topic": "tea"}, replies={"Write": "Ode"}
    )
    check_imported(Case(app, turn), models)


def test_an_advanced_prompt_keeps_its_roles(models):
    messages = [{"role": "system", "text": "Rhyme."}, {"role": "user", "text": "Cat"}]
    messages.append({"role": "assistant", "text": "Hat"})
    app = basic("chat", prompt_type="advanced", chat_prompt_config={"prompt": messages})
    prompts = [["system: Rhyme.", "user: Cat", "assistant: Hat", "user: Hello"]]
    check_imported(Case(app, Turn("re: Rhyme.", prompts=prompts)), models)


def test_a_chats_dataset_is_searched_before_the_model_is_asked(models):
    import_app(basic("chat", pre_prompt="Help.", dataset_configs=DATASETS))
    Path("app_knowledge/dataset_1/tea.md").write_text("Tea is green.")
    with canvasc.load("app.json") as workflow:
        workflow.run("Tea?")
    assert "<context>\nTea is green.\n</context>" in models.calls[0].system


def test_an_agent_app_has_its_tools_and_its_datasets(models):
    day = {"enabled": True, "provider_id": "time", "provider_type": "builtin"}
    day |= {
        "tool_name": "weekday",
        "tool_parameters": {"year": 2024, "month": "", "day": ""},
    }
    mode = {"enabled": True, "strategy": "function_call", "tools": [day]}
    import_app(basic("agent-chat", agent_mode=mode, dataset_configs=DATASETS))
    Path("app_knowledge/dataset_1/tea.md").write_text("Tea is green.")
    models.script(**{"": [calling("weekday", month=1, day=1), "Monday."]})
    with canvasc.load("app.json") as workflow:
        assert workflow.run("When?").output == "Monday."
    assert models.calls[0].tools == ["weekday", "dataset_1"]
    assert models.calls[1].results == [{"result": "January 1, 2024 is Monday."}]
