"""These are the documents and the canvases that the tests of knowledge share."""

from ..support.canvases import canvas, node

POLICIES = {
    "docs/refunds.md": "# Money back\n\nA refund takes five working days.",
    "docs/shipping.md": "How we do it: parcels are sent by courier, and do not go abroad.",
    "docs/warranty.txt": "The warranty on a bicycle lasts for two years.",
}


def retrieve(*bases, id_="find", key="found", **config):
    return node(id_, "retrieve", from_=list(bases or ["docs"]), outputKey=key, **config)


def searching(root=None, *others, **base):
    """Returns a canvas with the base `docs`, whose other fields are given."""
    knowledge = {"docs": {"files": ["docs"]} | base}
    return canvas(root or retrieve(), *others, knowledge=knowledge)


def sources(passages):
    return [passage["source"] for passage in passages]
