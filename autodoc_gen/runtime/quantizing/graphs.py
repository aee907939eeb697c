"""Keeps a graph in order while it is edited: what its nodes read, their order, and what is left unread."""

from graphlib import TopologicalSorter

from onnx import GraphProto, NodeProto


def drop_unread(graph: GraphProto) -> None:
    read = graph_reads(graph)
    for place in reversed(range(len(graph.initializer))):
        if graph.initializer[place].name not in read:
            del graph.initializer[place]


def drop_unread_nodes(graph: GraphProto) -> None:
    """Remove the nodes whose results no output needs. The graph must be sorted."""
    read = {output.name for output in graph.output}
    for place in reversed(range(len(graph.node))):
        node = graph.node[place]
        if read.isdisjoint(node.output):
            del graph.node[place]
        else:
            read |= node_reads(node)


def sort_nodes(graph: GraphProto) -> None:
    """The quantizers' own order overlooks what a subgraph reads from outside."""
    nodes = list(graph.node)
    producers = {name: place for place, node in enumerate(nodes) for name in node.output if name}
    needs = [{producers[name] for name in _outer_reads(node) if name in producers} for node in nodes]
    is_sorted = all(earlier < place for place, needed in enumerate(needs) for earlier in needed)
    if not is_sorted:
        order = TopologicalSorter(dict(enumerate(needs))).static_order()
        graph.ClearField("node")
        graph.node.extend(nodes[place] for place in order)


def _outer_reads(node: NodeProto) -> set[str]:
    """A node's inputs, and the values that its subgraphs take from around it."""
    read = set(node.input)
    for attribute in node.attribute:
        inner = attribute.g
        own = {each.name for each in inner.input} | {each.name for each in inner.initializer}
        own.update(*(each.output for each in inner.node))
        read |= {each.name for each in inner.output}.union(*map(_outer_reads, inner.node)) - own
    return read


def node_reads(node: NodeProto) -> set[str]:
    return set(node.input).union(*(graph_reads(attribute.g) for attribute in node.attribute))


def graph_reads(graph: GraphProto) -> set[str]:
    return {output.name for output in graph.output}.union(*map(node_reads, graph.node))
