"""Stands in for Neo4j: takes the projector's rows, and answers the read statements that the rules' tests need.

Each statement has a twin here under its own name in lower case. tests/api puts the same questions to the real one.
"""

import re
from collections import defaultdict
from types import SimpleNamespace

from graph.read import catalog, directory, history, inventory, runs, uses, views
from graph.write.statements import STATEMENTS
from model.times import FOREVER, SECOND

_NAMES = {
    text: name.lower()
    for module in (catalog, directory, history, inventory, runs, uses, views)
    for name, text in vars(module).items()
    if re.fullmatch(r"_[A-Z_]+", name) and isinstance(text, str)
}
_ENDS = {
    "FEEDS": ("datasets", "datasets"),
    "INFLUENCES_ALL": ("columns", "datasets"),
    **dict.fromkeys(("READS", "WRITES"), ("jobs", "datasets")),
    **dict.fromkeys(("FLOWS_TO", "INFLUENCES"), ("columns", "columns")),
}


def _micros(epoch):
    return epoch and epoch[0] * SECOND + epoch[1] // 1000


class MemoryGraph:
    def __init__(self):
        self.nodes = defaultdict(dict)  # by kind and key
        self.links = {}  # properties by kind, start and end
        self._changed = []

    def whole(self):
        return {(kind, key): node for kind, nodes in self.nodes.items() for key, node in nodes.items()} | self.links

    def relationships(self, namespaces):
        """Those of current lineage, each as its kind and the names of its ends."""

        def described(kind, key):
            node = self.nodes[kind][key]
            holder = self.nodes["datasets"][node["dataset"]] if kind == "columns" else None
            return (
                (holder["namespace"], f"{holder['name']}.{node['name']}")
                if holder
                else (node["namespace"], node["name"])
            )

        for (kind, start, end), properties in self.links.items():
            (_, one), (namespace, other) = map(described, _ENDS[kind], (start, end))
            if namespace in namespaces:
                yield "MASKED" if kind == "FLOWS_TO" and properties[0] else kind.removesuffix("_ALL"), one, other

    # Writing. Making a thing twice, or removing what is not there, is the projector's fault and fails.

    def apply(self, rows):
        for name in STATEMENTS:
            verb, _, kind = name.rpartition(" ")
            for row in rows.get(name, ()):
                if verb == "link":
                    assert (kind, *row[:2]) not in self.links
                    self.links[kind, *row[:2]] = row[2:]
                elif verb == "unlink":
                    self.links.pop((kind, *row), None)
                elif verb == "remove":
                    self._remove("runs" if kind == "declarations" else kind, row)
                elif kind in ("tags", "owners", "exposures"):
                    self._annotate(verb or "dataset", kind, row)
                else:
                    getattr(self, "_put_" + name.replace(" ", "_").lower())(row)
        self._writes = defaultdict(list)
        for run in self.nodes["runs"].values():
            for kind, dataset, write in run["writes"]:
                self._writes[kind, write.get("dataset")].append((run, kind, write))
                assert dataset in self.nodes["datasets"]
            assert all(read["dataset"] in self.nodes["datasets"] for read in run.get("read", ()))
            assert all(key in self.nodes["mappings"] for key in run.get("applied", ()))
        for transform in self.nodes["transforms"].values():
            assert all(end[0] in self.nodes["columns"] for end in transform["ends"] if end[0] is not None)
        assert {key for mapping in self.nodes["mappings"].values() for key in mapping["transforms"]} == {
            *self.nodes["transforms"]
        }
        assert all(start in self.nodes[_ENDS[k][0]] and end in self.nodes[_ENDS[k][1]] for k, start, end in self.links)

    def _make(self, kind, key, node):
        assert key not in self.nodes[kind]
        self.nodes[kind][key] = node

    def _remove(self, kind, key):
        self.nodes[kind].pop(key, None)
        if kind == "runs":
            self.nodes["failures"].pop(key, None)
            for child in self._where("runs", parent=key):
                del child["parent"]
        if kind == "datasets":
            for parts in (self.nodes["columns"], self.nodes["aliases"]):
                for part in [part for part, held in parts.items() if held["dataset"] == key]:
                    del parts[part]

    def _put_datasets(self, row):
        self.nodes["datasets"][row["key"]] = row

    def _put_jobs(self, row):
        self.nodes["jobs"][row["key"]] = row

    def _put_unalias(self, key):
        self._remove("aliases", key)

    def _put_aliases(self, row):
        self._make("aliases", row["key"], row)

    def _put_uses(self, row):
        assert row[0] in self.nodes["jobs"]
        assert row[1] in self.nodes["datasets"]
        assert all(column[0] in self.nodes["columns"] for column in row[4])
        self.nodes["uses"].setdefault(row[2]["key"], []).append(row)

    def _put_unuse(self, key):
        del self.nodes["uses"][key]

    def _put_directory(self, keys):
        self._changed += keys

    def _put_columns(self, row, gone=False):
        for key, name, kind in row[1]:
            self._make("columns", key, {"dataset": row[0], "name": name, "type": kind, "gone": gone})

    def _put_past_columns(self, row):
        self._put_columns(row, gone=True)

    def _put_gone_columns(self, key):
        self.nodes["columns"][key]["gone"] = True

    def _put_returned_columns(self, key):
        self.nodes["columns"][key]["gone"] = False

    def _put_respell(self, row):
        for end in (end for transform in self.nodes["transforms"].values() for end in transform["ends"]):
            if end[:2] == [row["old"], row["before"]]:
                end[:2] = row["new"], row["after"]

    def _annotate(self, holder, kind, row):
        if holder != "exposure":
            key = self.nodes["columns"][row[0]]["dataset"] if holder == "column" else row[0]
            self.nodes["job notes" if holder == "job" else "dataset notes"].setdefault(key, []).append([kind, *row])

    def _put_unannotate_datasets(self, key):
        del self.nodes["dataset notes"][key]

    def _put_unannotate_jobs(self, key):
        del self.nodes["job notes"][key]

    def _put_unused_annotations(self, _):
        """Tags, owners and exposures have no nodes of their own here."""

    def _put_retype_columns(self, row):
        self.nodes["columns"][row[0]]["type"] = row[1]

    def _put_mappings(self, row):
        self._make("mappings", row["properties"]["key"], row | {"transforms": {new[0] for new in row["transforms"]}})
        for key, *how, made, spelled, inputs in row["transforms"]:
            self._make("transforms", key, {"how": how, "ends": [[made, spelled], *inputs]})

    def _put_shared_transforms(self, row):
        self.nodes["mappings"][row[0]]["transforms"].update(row[1])

    def _put_schema_spans(self, row):
        self._put_current_spans(row)
        self.nodes["spans"][row[1]]["of schema"] = True

    def _put_external_ids(self, row):
        for run, kind in row[2]:
            self.nodes["ids"].setdefault(run, set()).add((kind, row[1]))

    def _put_unidentify_runs(self, identifier):
        del self.nodes["ids"][identifier]

    def _put_failures(self, row):
        self.nodes["failures"].pop(row[0], None)
        if any(row[1:]):
            self.nodes["failures"][row[0]] = row[1:]

    def _put_current_spans(self, row):
        self._make("spans", row[1], dict(zip(("dataset", "key", "body", "since", "until"), row[:5], strict=True)))

    _put_past_spans = _put_current_spans

    def _put_extend_spans(self, row):
        self.nodes["spans"][row[0]]["body"] = row[1]

    def _put_unrelate_runs(self, identifier):
        del self.nodes["runs"][identifier]

    def _put_new_runs(self, row, kind="WROTE"):
        self._make("runs", row["id"], row | {"writes": [(kind, *wrote) for wrote in row.get("wrote", ())]})

    _put_changed_runs = _put_new_runs

    def _put_declarations(self, row):
        self._put_new_runs(row, "DECLARED")

    def _put_parents(self, row):
        if row[1] in self.nodes["runs"]:
            self.nodes["runs"][row[0]]["parent"] = row[1]

    def _put_tried(self, row, kind="TRIED"):
        self.nodes["runs"][row[0]]["writes"].append((kind, *row[1:]))

    def _put_touched(self, row):
        self._put_tried(row, "TOUCHED")

    # Reading

    def rows(self, statement, **parameters):
        given = SimpleNamespace(**parameters)
        if statement.endswith(views._AND_RETIRED):
            return [self._ahead(statement, given), self._retired(given)]
        if other := re.search(r"\[w:(TRIED|DECLARED)\]", statement) if "$asked" in statement else None:
            return getattr(self, _NAMES[statement.replace(other[1], "WROTE")])(given, other[1])
        return getattr(self, _NAMES[statement])(given)

    def _where(self, kind, **wanted):
        return [node for node in self.nodes[kind].values() if all(node.get(k) == v for k, v in wanted.items())]

    def _ends(self, kind, start=None, end=None):
        return [b if end is None else a for k, a, b in self.links if k == kind and (a == start or b == end)]

    def _summaries_of(self, kind, keys):
        return [self.nodes[kind][key]["summary"] for key in keys if key in self.nodes[kind]]

    def _find(self, given):
        return self._summaries_of(
            "datasets", (self.nodes["aliases"].get(k, {"dataset": k})["dataset"] for k in given.keys)
        )

    def _summaries(self, given):
        return self._summaries_of("datasets", given.keys)

    def _job_summaries(self, given):
        return self._summaries_of("jobs", given.keys)

    def _uses(self, given):
        rows = (row for held in self.nodes["uses"].values() for row in held)
        return [[row[1], row[2]["body"]] for row in rows if row[1] in given.keys]

    def _written_after(self, given):
        def first(read):
            alike = self._where("runs", parent=read["parent"], job=read["job"])
            tables = {each["dataset"] for each in read.get("read", ())}
            return min(r["at"] for r in alike if r is read or tables & {each["dataset"] for each in r.get("read", ())})

        return [
            [read["id"], dataset, run["job"]]
            for read in map(self.nodes["runs"].get, given.runs)
            for run in self._where("runs", parent=read.get("parent", ""))
            for kind, dataset, write in run["writes"]
            if kind == "WROTE" and run["at"] >= first(read) and "partOf" not in write and write["mode"] != "drop"
        ]

    def _clock(self, given):
        """Runs from the future are tested against Neo4j."""
        return [[], [run["at"] for run in sorted(self.nodes["runs"].values(), key=lambda run: -run["at"])]]

    def _step(self, _):
        return [FOREVER]

    def _retired(self, _):
        return [job["summary"] for job in self._where("jobs", retired=True)]

    def _tagged(self, _):
        return [dataset["summary"] for dataset in self._where("datasets", tagged=True)]

    _any_tagged = _tagged

    def _dropped(self, _):
        return [dataset["key"] for dataset in self._where("datasets", dropped=True)]

    def _dataset(self, given):
        node = self.nodes["datasets"][given.key]
        jobs = [self._summaries_of("jobs", self._ends(kind, end=given.key)) for kind in ("WRITES", "READS")]
        return [node["details"], node["dropped"], *jobs]

    def _schemas_at(self, given):
        spans = sorted(self._where("spans", **{"of schema": True}), key=lambda span: (span["since"], span["key"]))
        then = [span for span in spans if span["since"] <= given.at < span["until"]]
        return [
            [key, self.nodes["datasets"][key]["details"], [span["body"] for span in then if span["dataset"] == key]]
            for key in given.keys
        ]

    def _news(self, given):
        return [id(self), len(self._changed), self._changed[given.seen :]]

    def _some(self, given):
        datasets, jobs = self.nodes["datasets"], self.nodes["jobs"]
        return [
            [key, *map(datasets.get(key, {}).get, ("summary", "descriptions")), jobs.get(key, {}).get("summary")]
            for key in given.keys
        ]

    def _all_datasets(self, given):
        return sorted(
            [k, d["summary"], d["descriptions"]] for k, d in self.nodes["datasets"].items() if k > given.after
        )

    def _all_jobs(self, given):
        return sorted([key, job["summary"]] for key, job in self.nodes["jobs"].items() if key > given.after)

    def _mappings(self, given):
        return [[key, self.nodes["mappings"][key]["properties"]["body"]] for key in given.keys]

    def _mappings_around(self, given):
        return [key for key, row in self.nodes["mappings"].items() if given.key in (row["target"], *row["sources"])]

    def _ever_made_from(self, given):
        spans = (span["body"] for span in self.nodes["spans"].values() if "of schema" not in span)
        return [
            [key, mapping, span]
            for span, mapping in ((span, views._read_span(span).mapping) for span in spans)
            for key in {*given.keys} & {*self.nodes["mappings"][mapping]["sources"]}
        ]

    def _schemas(self, given):
        return [[key, self.nodes["datasets"][key]["details"]] for key in given.keys]

    def _standing(self, keys, moment):
        bodies = {key: [] for key in keys if key in self.nodes["datasets"]}
        for span in self.nodes["spans"].values():
            if span["dataset"] in bodies and "of schema" not in span and span["since"] <= moment < span["until"]:
                bodies[span["dataset"]].append(span["body"])
        return [[self.nodes["datasets"][key]["summary"], held, key] for key, held in bodies.items()]

    def _current(self, given):
        return self._standing(given.keys, FOREVER - 1)

    def _at(self, given):
        return self._standing(given.keys, given.at)

    def _all_current(self, given):
        return self._standing(sorted(key for key in self.nodes["datasets"] if key > given.after), FOREVER - 1)

    def _ahead(self, statement, given):
        kind, depth = re.search(r":(\w+)\*0\.\.(\d+)", statement).groups()
        side, nodes = "end" if "<-[:F" in statement else "start", "datasets" if kind == "FEEDS" else "columns"
        found = frontier = {given.key} & self.nodes[nodes].keys()
        for _ in range(int(depth)):
            frontier = {end for key in frontier for end in self._ends(kind, **{side: key})} - found
            found = found | frontier
        keys = {self.nodes[nodes][key].get("dataset", key) for key in found}
        return (
            self._standing(keys, given.at)
            if "$at" in statement
            else [[*row[:2], 1] for row in self._standing(keys, FOREVER - 1)]
        )

    def _current_readers(self, given):
        return self._summaries_of("datasets", {end for key in given.keys for end in self._ends("FEEDS", key)})

    def _readers_ever(self, given):
        ever = {row["target"] for row in self.nodes["mappings"].values() if {*given.keys} & {*row["sources"]}}
        return self._summaries_of("datasets", ever) + self._current_readers(given)

    def _latest_write(self, given, kind="WROTE"):
        def latest(dataset, like):
            writes = (found for found in self._writes[kind, dataset] if found[2]["kind"] == like)
            return max(_order(run, write) for run, _, write in writes if write["effect"] <= given.at)

        return [[ask, latest(*ask)] for ask in given.asked]

    def _between(self, given):
        def during(key):
            for run, kind, write in self._writes["WROTE", key] + self._writes["DECLARED", key]:
                lasted = max(write["effect"], write.get("streamedUntil", write["effect"]))
                if write["effect"] <= given.until and given.since <= lasted and write.get("mode", "drop") != "drop":
                    yield _in_view(run, kind, write)

        return [[self.nodes["datasets"][key]["summary"], [*during(key)]] for key in given.keys]

    def _of_run(self, given):
        written, family = defaultdict(list), [self.nodes["runs"][run] for run in self._family(given)]
        for run in family:
            for kind, dataset, write in run["writes"]:
                if "partOf" not in write or run["id"] == given.id:
                    written[dataset].append(_in_view(run, kind, write))
        read = self._summaries_of("datasets", {read["dataset"] for run in family for read in run.get("read", ())})
        return family and [[[self.nodes["datasets"][key]["summary"], held] for key, held in written.items()], read, []]

    def _family(self, given):
        found = [given.id] if given.id in self.nodes["runs"] else []
        for identifier in found:
            found += (child["id"] for child in self._where("runs", parent=identifier))
        return found

    def _failed_below(self, given):
        steps = map(self.nodes["runs"].get, self._family(given)[1:])
        return [self._run_row(step) for step in steps if step["state"] in ("FAILED", "ABORTED")]

    def _jobs_of(self, given):
        return [[identifier, self.nodes["runs"][identifier].get("job")] for identifier in given.ids]

    def _run(self, given):
        return (run := self.nodes["runs"].get(given.id)) and self._run_row(run)

    def _detail(self, given):
        if not (run := self.nodes["runs"].get(given.id)):
            return []
        children = [*map(self._run_row, self._where("runs", parent=given.id))]
        return [self._run_row(run), run.get("warnings", []), self._accesses(run), len(children), children, None]

    def _accesses_below(self, given):
        uses = (
            [step["at"], *use]
            for step in map(self.nodes["runs"].get, self._family(given))
            for use in self._accesses(step)
        )
        return [[use for use in uses if use[3] != "TOUCHED" and "partOf" not in use[4]], []]

    def _accesses(self, run):
        reads = [("READ", read["dataset"], read) for read in run.get("read", ()) if "implied" not in read]
        return [
            [self.nodes["datasets"][key]["summary"], run["id"], kind, how] for kind, key, how in reads + run["writes"]
        ]

    def _run_row(self, run):
        head = [run["id"], run["at"], run.get("job"), run["state"], "started" in run, _micros(run.get("ended"))]
        ids, failures = self.nodes["ids"].get(run["id"], ()), self.nodes["failures"].get(run["id"], (None, None))
        return [
            *head,
            *map(run.get, ("parent", "user", "error")),
            list(ids),
            *failures,
            *map(run.get, ("commit", "codeUrl", "tags", "environment")),
        ]

    def _by_external_id(self, given):
        named = {run for run, ids in self.nodes["ids"].items() if any(name == given.external_id for _, name in ids)}
        found = sorted(map(self.nodes["runs"].get, named), key=lambda run: (run.get("parent") in named, -run["at"]))
        return [*map(self._run_row, found)][given.skip :][: given.limit]

    def _by_commit(self, given):
        found = [run for run in self.nodes["runs"].values() if run.get("commit", "").startswith(given.commit)]
        tops = [run for run in found if not given.top_level or "parent" not in run]
        return [*map(self._run_row, sorted(tops, key=lambda run: -run["at"]))][: given.limit]

    def _views(self):
        return [row for row in self.nodes["mappings"].values() if row["properties"]["view"]]

    def _views_among(self, given):
        return [row["target"] for row in self._views() if row["target"] in given.datasets]

    def _views_over(self, given):
        return [row["target"] for row in self._views() if {*given.datasets} & {*row["sources"]}]

    def _writes_since(self, given):
        rows = (_write_row(*found) for key in given.datasets for found in self._writes["WROTE", key])
        return [row for row in rows if row[0] >= given.since]

    def _latest_writes(self, given, kind="WROTE"):
        def latest(dataset, until):
            rows = (_write_row(*found) for found in self._writes[kind, dataset] if found[2]["effect"] <= until)
            return sorted(rows, key=lambda row: row[:3], reverse=True)[: given.limit]

        return [row for ask in given.asked for row in latest(*ask)]

    def _writes_of(self, given):
        found = ((run, *write) for run in map(self.nodes["runs"].get, given.runs) for write in run["writes"])
        return [[dataset, _write_row(run, kind, write)] for run, kind, dataset, write in found if kind != "TOUCHED"]

    def _reads_of(self, given):
        return [_read_row(run, read) for run in map(self.nodes["runs"].get, given.runs) for read in run.get("read", ())]

    def _last_reads(self, given):
        reads = (read for run in self.nodes["runs"].values() for read in run.get("read", ()))
        return sorted([read["dataset"], read["reach"]] for read in reads if read["dataset"] in given.datasets)

    def _checks(self, runs):
        reads = ((run, read) for run in runs for read in run.get("read", ()) if "checkedAt" in read)
        return [[read["dataset"], run["id"], read["checkedAt"], read["assertions"]] for run, read in reads]

    def _checks_by(self, given):
        return self._checks(map(self.nodes["runs"].get, given.runs))

    def _latest_checks(self, given):
        rows = (row for row in self._checks(self.nodes["runs"].values()) if row[0] in given.datasets)
        return sorted((row for row in rows if row[2] <= given.until), key=lambda row: row[2], reverse=True)

    def _readers_since(self, given):
        def made(run):
            wrote = ((key, w) for kind, key, w in run["writes"] if kind == "WROTE" and "pending" not in w)
            return [
                [w.get("partOf", run["id"]), key, w["mapping"], w["effect"], w.get("form")]
                for key, w in wrote
                if w["mode"] != "drop"
            ]

        def later(run):
            steps = (step for step in self._where("runs", parent=run.get("parent", "")) if step["at"] >= run["at"])
            return [[*row[:2], None, *row[3:]] for step in steps for row in made(step) if row[0] == step["id"]]

        reads = ((run, read) for run in self.nodes["runs"].values() for read in run.get("read", ()))
        return [
            [_read_row(run, r), made(run), later(run) if "toDriver" in r else []]
            for run, r in reads
            if r["dataset"] in given.datasets and r["reach"] >= given.since
        ]


def _order(run, write):
    return [write["effect"], run["at"], run["id"]]


def _in_view(run, kind, write):
    return [_order(run, write), run.get("job"), kind == "DECLARED", write.get("pending"), write["mapping"]]


def _write_row(run, kind, write):
    return [
        *_order(run, write),
        *map(write.get, ("dataset", "mapping", "pending", "mode")),
        *(run.get("job"), kind),
        *map(write.get, ("confirmed", "counted", "rows", "bytes")),
        run.get("streaming"),
        *map(write.get, ("version", "partitions", "overwritesPartitions", "partOf", "variant")),
        *map(write.get, ("partitionedBy", "mayReplace", "form")),
        run.get("commit"),
        write.get("presumedWhole"),
    ]


def _read_row(run, read):
    head = [run["id"], read["dataset"], run["at"], _micros(run.get("ended")), "streaming" in run]
    return [*head, *map(read.get, ("version", "partitions", "limits"))]
