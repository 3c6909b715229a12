"""The feature of a package that reads the user's uploads with a `document` node.

Its models have that node's text. They are not sent each document as well, which would be
paid for twice, and which a model that takes only text would refuse.
"""

from .model_run import ModelRun


class DocumentsAsText(ModelRun):
    # `Attachments` looks for this.
    has_document_node = True
