"""Operators that make several rows of one: explode and its kin, table functions, rollups and unpivots."""

from msgspec.structs import replace

from model.datasets.mapping import Reason
from model.plan import algebra as plan
from model.plan.algebra import PICK, Attribute, Call, Expression, Query, Trait
from model.spark_plan import text
from model.spark_plan.calls import at, one_of
from model.spark_plan.expressions import Reader, unknown
from model.spark_plan.nodes import Node, id_of, kind_of, name_of
from model.spark_plan.relations import Rows, Term, named, values
from model.spark_plan.rules import COPY_NUMBER, any_of

# The columns by which Spark tells apart the copies of a row in a rollup, or in an aggregate with several DISTINCTs.
COPY_NUMBERS = frozenset({"gid", "spark_grouping_id"})


def generate(read: Reader, child: Rows) -> Rows:
    (generator,), outputs = read.take("generator", "udtf"), read.take("generatorOutput", "resultAttrs")
    call = read.term(generator)
    if "requiredChildOutput" in read.fields:
        kept = list(map(read.output, read.take("requiredChildOutput")))
    elif read.fields.pop("unrequiredChildIndex", None) == []:
        kept = list(child.columns)
    else:
        # Some of the generator's arguments are dropped, but the plan does not say which.
        consumed = {id_of(each["exprId"]) for each in generator if kind_of(each) == "AttributeReference"}
        kept = [column for column in child.columns if column.heading.id not in consumed]
    element = Call(f"generate {read.fields.pop('outer', False)}", (call.value,), ((),), Trait.SET)
    terms = enumerate(_generated(generator[0], call, len(outputs)))
    generated = (replace(term, value=plan.passing(f"column {place}", term.value, element)) for place, term in terms)
    made = [read.define(output[0], term) for output, term in zip(outputs, generated, strict=True)]
    rows = read.project(child.relation, kept + made, extends=True)
    rows = replace(rows, columns=(*rows.columns, (Attribute("element"), element)))
    return Rows("generate", rows, (*kept, *made), call.label.sql, child.hidden + child.columns)


def _generated(generator: Node, call: Term, width: int) -> list[Term]:
    """The value of each column that a generator makes."""
    kind, arguments = kind_of(generator), values(call.parts)
    if kind == "ReplicateRows":
        return list(call.parts[1:])
    if (function := text.user_function(generator)) and any(part.members for part in call.parts):
        # With a TABLE argument, whole rows go in.
        return [named(plan.Unknown(function, arguments, Reason.OPAQUE), call.label.sql)] * width
    if kind == "Stack":
        found = [one_of(arguments[1 + each :: width] or [plan.NULL]) for each in range(width)]
    elif kind in ("Explode", "PosExplode", "Inline"):
        (collection,) = arguments
        found = [Call("position", arguments)] if kind == "PosExplode" else []
        parts = width - len(found)
        found += [collection] if parts == 1 and kind != "Inline" else [at(collection, each) for each in range(parts)]
    else:
        return [call] * width
    return [
        Term(Call("element", (it,), ((PICK,),), written=call.formula.sql), call.formula, call.label) for it in found
    ]


def expand(read: Reader, child: Rows) -> Rows:
    outputs = [tree[0] for tree in read.take("output")]
    if not (projections := read.fields.pop("projections", None)):
        columns = tuple(map(read.define, outputs, _without_projections(outputs, child, read.around.optimised)))
        copies = plan.Opaque(read.kind, (Query(child.relation, (plan.marker("row", *child.everything.columns),)),))
        return Rows("expand", read.project(copies, columns), columns)
    copied = [[read.term(tree) for tree in projection] for projection in projections]
    columns = tuple(
        read.define(output, _copy_number(output) if _is_copy_number(output, values(choices)) else any_of(choices))
        for output, choices in zip(outputs, zip(*copied, strict=True), strict=True)
    )
    queries = tuple(Query(child.relation, values(row)) for row in copied)
    return Rows("expand", plan.SetOperation("union", queries, tuple(it.attribute for it in columns)), columns)


def _is_copy_number(output: Node, choices: tuple[Expression, ...] = ()) -> bool:
    return output["name"] in COPY_NUMBERS and all(isinstance(each, plan.Literal) for each in choices)


def _copy_number(output: Node) -> Term:
    return replace(named(plan.Literal(output["name"]), output["name"]), node=COPY_NUMBER)


def _without_projections(outputs: list[Node], child: Rows, optimised: bool) -> list[Term]:
    """Spark fails to serialise the projections of an unpivot and, before version 4, those for several DISTINCTs."""
    passed, ids = {it.heading.id: it.term for it in child.columns}, [id_of(output["exprId"]) for output in outputs]
    new = {key: output for key, output in zip(ids, outputs, strict=True) if key not in passed}
    if any(map(_is_copy_number, new.values())):
        made = [_copy_number(it) if _is_copy_number(it) else _namesake(name_of(it), child) for it in new.values()]
    else:
        consumed = [term for key, term in passed.items() if key not in ids]
        made = _unpivoted(list(new.values()), consumed if optimised else [])
    passed.update(zip(new, made, strict=True))
    return [passed[key] for key in ids]


def _namesake(name: str, child: Rows) -> Term:
    """Each copy of a column is named after it, perhaps with its table in front."""
    parts = name.replace("`", "").split(".")
    found = [it for it in child.columns if it.heading.name == parts[-1]] if all(map(str.isidentifier, parts)) else []
    return found[0].term if len(found) == 1 else named(unknown(f"Expand\t{name}"), name)


def _unpivoted(new: list[Node], consumed: list[Term]) -> list[Term]:
    """The optimiser leaves below an unpivot only what it reads, so all that is not passed on feeds its one value."""
    has_label = len(new) > 1 and new[0].get("dataType") == "string" and new[0].get("nullable") is False
    label = [named(Call("label", traits=Trait.VOLATILE), name_of(new[0]))] if has_label else []
    if consumed and len(new) == len(label) + 1:
        return [*label, any_of(consumed)]
    return label + [named(unknown("Expand"), name_of(value)) for value in new[len(label) :]]
