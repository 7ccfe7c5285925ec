"""Which columns are unchanged copies of others, and so mean what those do."""

from collections.abc import Callable, Iterable

from model.datasets.names import Name, Node
from model.lineage.views import View

MOST_HOPS = 50


def originals(view: View, columns: Iterable[Node], may_see: Callable[[Name], bool]) -> dict[Node, list[Node]]:
    """For each column, the one that it copies, the one that this copies, and so on."""
    chains = {column: [column] for column in columns}
    growing = list(chains.values())
    for _ in range(MOST_HOPS):
        view.load(tables := {chain[-1][0] for chain in growing})
        unexplained = {(table, gap.column) for table in tables for gap, _ in view.gaps(table)}
        steps = ((chain, _copied_by(view, chain[-1])) for chain in growing if chain[-1] not in unexplained)
        found = [(chain, source) for chain, source in steps if source and source not in chain and may_see(source[0])]
        for chain, source in found:
            chain.append(source)
        growing = [chain for chain, _ in found]
    return {column: chain[1:] for column, chain in chains.items()}


def _copied_by(view: View, column: Node) -> Node | None:
    edges = [edge for edge in view.flows_into(column) if edge.flow.type != "INDIRECT" and edge.source != column]
    unchanged = all(e.target == column and e.flow.subtypes == ("IDENTITY",) and not e.flow.masked for e in edges)
    return edges[0].source if unchanged and len({edge.source for edge in edges}) == 1 else None
