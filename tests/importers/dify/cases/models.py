"""What the llm, question-classifier and parameter-extractor nodes send and put out."""

from .. import apps
from ..running import FAILS, Case, Mentioning, Turn

messages = Case(
    apps.workflow(
        apps.start(blank=apps.optional("text-input")),
        apps.llm("alone", "system: Only this."),
        apps.llm(
            "roles",
            "system: {{#start.blank#}}",
            "user: One",
            "assistant: Two",
            "user: ",
            "user: Three",
        ),
        apps.jinja_llm("jinja", "{% if x %}Was {{ x }}{% endif %}!", x="alone.text"),
        apps.llm("silent", "user: Say nothing."),
        apps.end(roles="roles.text", silent="silent.text"),
    ),
    Turn(
        {"roles": "re: One", "silent": ""},
        replies={"Say nothing": ""},
        prompts=[
            ["system: Only this."],
            ["user: One", "assistant: Two", "user: Three"],
            ["user: Was re: Only this.!"],
            ["user: Say nothing."],
        ],
    ),
)

no_message_is_left = Case(
    apps.workflow(
        apps.start(blank=apps.optional("text-input")),
        apps.llm("ask", "user: {{#start.blank#}}"),
        apps.end(),
    ),
    Turn(FAILS),
)

context = Case(
    apps.workflow(
        apps.start(),
        apps.constants(
            "v",
            text="As it is",
            texts=["a", "b"],
            found=[{"content": "c", "summary": "s"}, {"content": "d", "title": "t"}],
        ),
        apps.llm("text", "user: <{{#context#}}>", context="v.text"),
        apps.llm("texts", "user: <{{#context#}}>", context="v.texts"),
        apps.llm("found", "user: <{{#context#}}>", context="v.found"),
        apps.llm("unused", "user: No placeholder", context="v.text"),
        apps.llm("off", "user: <{{#context#}}>"),
        apps.end(),
    ),
    Turn(
        {},
        prompts=[
            ["user: <As it is>"],
            ["user: <a\nb>"],
            ["user: <s\nc\nd>"],
            ["user: No placeholder"],
            ["user: <>"],
        ],
    ),
)

CITY = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "people": {"type": "number"}},
    "required": ["name", "people"],
    "additionalProperties": False,
}

outputs = Case(
    apps.workflow(
        apps.start(),
        apps.llm("city", "user: A city?", schema=CITY),
        apps.llm("tagged", "user: Think."),
        apps.llm("apart", "user: Think.", reasoning_format="separated"),
        apps.end(
            city="city.structured_output",
            name="city.structured_output.name",
            tagged="tagged.text",
            apart="apart.text",
            reasoning="apart.reasoning_content",
        ),
    ),
    Turn(
        {"city": {"name": "Oslo", "people": 7}, "name": "Oslo"}
        | {"tagged": "<think>Hm</think>Yes", "apart": "Yes", "reasoning": "Hm"},
        replies={
            "city": {"name": "Oslo", "people": 7},
            "Think": "<think>Hm</think>Yes",
        },
        prompts=[["user: A city?"], ["user: Think."], ["user: Think."]],
    ),
)

ONE, TWO = ["user: one", "assistant: re: A #1"], ["user: two", "assistant: re: A #2"]

memory = Case(
    apps.chatflow(
        apps.start(),
        apps.llm("all", "system: A", memory=apps.memory()),
        apps.llm("window", "system: B", memory=apps.memory(2, "Q: {{#sys.query#}}")),
        apps.answer("say", "{{#all.text#}}"),
        apps.answer("count", " #{{#sys.dialogue_count#}}"),
    ),
    [
        Turn(
            "re: A #1",
            query="one",
            prompts=[["system: A", "user: one"], ["system: B", "user: Q: one"]],
        ),
        Turn(
            "re: A #2",
            query="two",
            prompts=[
                ["system: A", *ONE, "user: two"],
                ["system: B", *ONE, "user: Q: two"],
            ],
        ),
        Turn(
            "re: A #3",
            query="three",
            prompts=[
                ["system: A", *ONE, *TWO, "user: three"],
                ["system: B", *TWO, "user: Q: three"],
            ],
        ),
    ],
)

CLASSIFYING = [Mentioning("Hello", "About bills", "About 故障", "Be strict.")]

classifier = Case(
    apps.chatflow(
        apps.start(),
        apps.classifier(
            "sort",
            "sys.query",
            {"1": "About bills", "1711": "About 故障"},
            instruction="Be strict.",
        ),
        apps.answer("bills", "first: {{#sort.class_name#}}"),
        apps.answer("faults", "second: {{#sort.class_name#}} {{#sort.class_id#}}"),
        edges="start > sort:1 > bills; sort:1711 > faults",
    ),
    Turn("second: About 故障 1711", replies={"": {"class": 1}}, prompts=CLASSIFYING),
    Turn("first: About bills", replies={"": {"class": 0}}, prompts=CLASSIFYING),
    Turn(
        "first: About bills",
        replies={"": {"category_id": "?", "category_name": "?"}},
        prompts=CLASSIFYING,
    ),
    Turn(FAILS, replies={"": {"status": 400}}, prompts=CLASSIFYING),
)

EXTRACTING = [Mentioning("Hello", "Mind the units.")]
EXTRACTED = {"city": "Oslo", "days": 2, "size": "M", "tags": ["a"]}

extractor = Case(
    apps.chatflow(
        apps.start(),
        apps.extractor(
            "take",
            "sys.query",
            {
                "city": "string",
                "days": "number",
                "size": {"type": "select", "options": ["S", "M"]},
                "tags": "array[string]",
            },
            instruction="Mind the units.",
        ),
        apps.answer(
            "say",
            "{{#take.__is_success#}}|{{#take.city#}}|{{#take.days#}}|{{#take.size#}}"
            "|{{#take.tags#}}",
        ),
    ),
    Turn("1|Oslo|2|M|- a", replies={"": EXTRACTED}, prompts=EXTRACTING),
    Turn("0|Oslo|0||", replies={"": {"city": "Oslo"}}, prompts=EXTRACTING),
    Turn(
        "0|Oslo|2|XL|- a", replies={"": EXTRACTED | {"size": "XL"}}, prompts=EXTRACTING
    ),
    Turn("0|Oslo|2|M|- a", replies={"": EXTRACTED | {"x": 1}}, prompts=EXTRACTING),
    Turn(
        "1|Oslo|2.5|M|- a", replies={"": EXTRACTED | {"days": 2.5}}, prompts=EXTRACTING
    ),
    Turn("0||0||", replies={"": "No JSON here"}, prompts=EXTRACTING),
    Turn(FAILS, replies={"": {"status": 400}}, prompts=EXTRACTING),
)
