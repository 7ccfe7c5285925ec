"""Operators that make several rows of one: explode and its kin, table functions, rollups and unpivots."""

from msgspec.structs import replace

from model.datasets.mapping import REPEATING
from model.spark_plan import text
from model.spark_plan.expressions import Tracer
from model.spark_plan.lineage import CONSTANT, Lineage, Packing, combined, either, opaque, unknown
from model.spark_plan.members import member
from model.spark_plan.nodes import Node, Tree, id_of, kind_of, name_of
from model.spark_plan.relations import Column, Relation

# The columns by which Spark tells apart the copies of a row in a rollup, or in an aggregate with several DISTINCTs.
COPY_NUMBERS = frozenset({"gid", "spark_grouping_id"})


def generate(node: Node, children: list[Relation], tracer: Tracer) -> Relation:
    child = children[0]
    generator: Tree = node.get("generator") or node["udtf"]
    outputs = node.get("generatorOutput") or node["resultAttrs"]
    call = tracer.value(generator)
    values = _generated(generator, call, tracer.arguments(generator), len(outputs))
    made = [Column.of(output[0], value) for output, value in zip(outputs, values, strict=True)]
    if "requiredChildOutput" in node:
        kept = [tracer.column(attribute) for attribute in node["requiredChildOutput"]]
    elif node.get("unrequiredChildIndex") == []:
        kept = list(child.columns)
    else:
        # Some of the generator's arguments are dropped, but the plan does not say which.
        consumed = {id_of(each["exprId"]) for each in generator if kind_of(each) == "AttributeReference"}
        kept = [column for column in child.columns if column.id not in consumed]
    influence = Lineage(call.uses).through(REPEATING)
    return Relation("generate", (*kept, *made), influence, call.label.sql, child.hidden + child.columns)


def _generated(generator: Tree, call: Lineage, arguments: list[Lineage], width: int) -> list[Lineage]:
    """The value of each column that a generator makes."""
    kind = kind_of(generator[0])
    if kind == "ReplicateRows":
        return arguments[1:]
    if (function := text.user_function(generator[0])) and any(each.packing is Packing.STRUCT for each in arguments):
        return [opaque(function, arguments).called(call.label.sql)] * width  # A TABLE argument: whole rows go in.
    if kind == "Stack":
        values = [either(arguments[1 + each :: width] or [CONSTANT]) for each in range(width)]
    elif kind in ("Explode", "PosExplode", "Inline"):
        (collection,) = arguments
        position = [replace(combined(arguments), packing=Packing.PLAIN)] if kind == "PosExplode" else []
        parts = width - len(position)
        is_whole = parts == 1 and kind != "Inline"
        values = position + ([collection] if is_whole else [member(collection, each) for each in range(parts)])
    else:
        return [call] * width
    return [replace(value.through("TRANSFORMATION"), formula=call.formula, label=call.label) for value in values]


def expand(node: Node, children: list[Relation], tracer: Tracer, *, optimised: bool) -> Relation:
    outputs: list[Node] = [attribute[0] for attribute in node["output"]]
    if projections := node.get("projections"):
        rows = [tracer.values(projection) for projection in projections]
        values = [either(list(choices)) for choices in zip(*rows, strict=True)]
    else:
        values = _without_projections(outputs, children[0], optimised)
    columns = (
        Column.named(output, CONSTANT) if _is_copy_number(output, value) else Column.of(output, value)
        for output, value in zip(outputs, values, strict=True)
    )
    return Relation("expand", tuple(columns))


def _is_copy_number(output: Node, value: Lineage) -> bool:
    return output["name"] in COPY_NUMBERS and not value.uses


def _without_projections(outputs: list[Node], child: Relation, optimised: bool) -> list[Lineage]:
    """Spark fails to serialise the projections of an unpivot and, before version 4, those for several DISTINCTs."""
    passed = {column.id: column.as_reference() for column in child.columns}
    new = [output for output in outputs if id_of(output["exprId"]) not in passed]
    if any(output["name"] in COPY_NUMBERS for output in new):
        made = [_namesake(name_of(output), child) for output in new]
    else:
        ids = {id_of(output["exprId"]) for output in outputs}
        consumed = [column.as_reference() for column in child.columns if column.id not in ids]
        made = _unpivoted(new, consumed if optimised and child.columns else None)
    passed.update((id_of(output["exprId"]), value) for output, value in zip(new, made, strict=True))
    return [passed[id_of(output["exprId"])] for output in outputs]


def _namesake(name: str, child: Relation) -> Lineage:
    """Each copy of a column is named after it, perhaps with its table in front."""
    plain = name.replace("`", "")
    is_column = all(part.isidentifier() for part in plain.split("."))
    found = [column for column in child.columns if column.name == plain.rpartition(".")[2]] if is_column else []
    return found[0].as_reference() if len(found) == 1 else unknown("Expand").called(name)


def _unpivoted(new: list[Node], consumed: list[Lineage] | None) -> list[Lineage]:
    """The optimiser leaves below an unpivot only what it reads, so all that is not passed on feeds its one value."""
    has_label = len(new) > 1 and new[0].get("dataType") == "string" and new[0].get("nullable") is False
    label = [CONSTANT.called(name_of(new[0]))] if has_label else []
    values = new[len(label) :]
    if consumed and len(values) == 1:
        return [*label, either(consumed)]
    return label + [unknown("Expand").called(name_of(value)) for value in values]
