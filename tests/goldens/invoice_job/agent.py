"""
Generated workflow: Invoice Job
Description: Reads an attached or pasted invoice, compares each line with the agreed
price, and writes a report.

Written by canvasc. To change it, edit invoice_job.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.adk.workflow import START, Workflow
from pydantic import BaseModel

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

# A turn begins by checking inputs and setting `user_files`, and ends with the reply.
begin, finish = rt.turn(rt.FileTurn, resets=["agreed", "lines", "texts", "total"])

read_invoice = rt.DocumentAgent(
    name="ReadInvoice", file=lambda state: state["user_files"], output_key="texts"
)


class Line(BaseModel):
    sku: str
    description: str
    quantity: float
    unit_price: float


class LineExtractorOutput(rt.ListReply):
    items: list[Line]


line_extractor = LlmAgent(
    name="LineExtractor",
    model="gemini-3.5-flash",
    output_schema=LineExtractorOutput,
    output_key="lines",
)
rt.as_node(
    line_extractor,
    messages=[
        (
            "system",
            (
                "List each line of this invoice as it is printed. Leave out taxes and "
                "totals. If it is no invoice, list nothing."
            ),
        ),
        ("user", rt.JinjaTemplate("{{ texts | join('\\n\\n') or user_input }}")),
    ],
)


# The edges that leave the node before this have conditions, which are tested here.
@rt.router("after_LineExtractor")
def after_line_extractor(state: rt.State) -> str:
    return "true" if len(state["lines"]) > 0 else "false"


add_up = rt.AssignAgent(
    name="AddUp",
    values={
        "total": lambda state: (
            round(
                sum(line["quantity"] * line["unit_price"] for line in state["lines"]), 2
            )
        ),
    },
)

# Every path starts here, so that the Workflow has one first node.
check_lines_body_begin = rt.Gate(name="CheckLines_body_begin")

agreed_price = rt.HttpAgent(
    name="AgreedPrice",
    url=rt.Template("${ERP_API_URL}/prices/{line.sku}"),
    headers={"Authorization": rt.Template("Bearer ${ERP_API_TOKEN}")},
)

# Every path ends here, where the output is returned to the caller.
check_lines_body_finish = rt.Return(name="CheckLines_body_finish")

# The map runs this for each element, on a copy of the state.
check_lines_body = Workflow(
    name="CheckLines_body",
    edges=[(START, check_lines_body_begin, agreed_price, check_lines_body_finish)],
)

check_lines = rt.MapAgent(
    name="CheckLines",
    body=check_lines_body,
    over=lambda state: state["lines"],
    list_name="lines",
    item="line",
    on_error="null",
    output_key="agreed",
)

report = rt.TemplateAgent(
    name="Report",
    template=rt.JinjaTemplate("""\
# Invoice check

| SKU | Item | Quantity | Unit price | Verdict |
| --- | --- | --- | --- | --- |
{% for line in lines -%}
{% set response = agreed[loop.index0] -%}
| {{ line.sku }} | {{ line.description }} | {{ "%.10g" | format(line.quantity) }} | \
{{ "%.2f" | format(line.unit_price) }} |
{%- if response is none %} Check by hand: the price could not be looked up
{%- elif line.unit_price > response.json.price %} Too high: {{ "%.2f" | \
format(response.json.price) }} was agreed
{%- else %} OK
{%- endif %} |
{% endfor %}
Total before tax: {{ "%.2f" | format(total) }}"""),
)

no_lines = rt.TemplateAgent(
    name="NoLines",
    template=rt.Template("No invoice lines were found. Check this one by hand."),
)

root_agent = Workflow(
    name="Invoice_Job",
    edges=[
        (START, begin, read_invoice, line_extractor, after_line_extractor),
        (after_line_extractor, {"true": add_up, "false": no_lines}),
        (add_up, check_lines, report, finish),
        (no_lines, finish),
    ],
)
rt.as_root_workflow(root_agent)
