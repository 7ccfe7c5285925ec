"""The rules of docs/reference/rules.md about time, each as slow and as literal as it can be."""

from dataclasses import dataclass, field
from itertools import product
from math import inf

# Every row of a table has a day and a date. It may be a day or a date that no partition is named for.
CELLS = frozenset(product(("day=1", "day=2", "another day"), ("2026/03/01", "2026-03-02", "another date")))


def cells_of(partitions):
    return {cell for cell in CELLS if not partitions or set(cell) & set(partitions)}


@dataclass(eq=False)
class Write:
    dataset: str
    run: str | None
    job: str
    mode: str
    effect: float
    started: float
    standing: str = "settled"  # or "pending", or "failed"
    owner: str | None = None  # the job that counts for rule 14 (a)
    variant: object = None  # a mapped task's index, or the sources of a job with a made-up name
    parent: str | None = None
    streams_until: float | None = None
    confirmed: bool = True
    counted: bool = False
    version: str | None = None
    replaced_partitions: frozenset = frozenset()
    partitions: frozenset = frozenset()
    sources: set = field(default_factory=set)
    inferred: set = field(default_factory=set)  # among the sources
    flows: list = field(default_factory=list)
    schema: tuple | None = None
    renamed: str | None = None
    view: bool = False
    inner_run: str | None = None  # of a write that was reported twice

    @property
    def order(self):
        return self.effect, self.started, self.run or ""

    @property
    def settled(self):
        return self.standing == "settled"


@dataclass(eq=False)
class Reader:
    run: str
    started: float
    ended: float = inf
    streaming: bool = False
    inputs: dict = field(default_factory=dict)  # dataset: the version it declares, or None
    outer_runs: tuple = ()  # those that report a write of this run a second time
    partitions: dict = field(default_factory=dict)  # dataset: the only ones that it read


def later_settled(write, writes):
    return [other for other in writes if other.dataset == write.dataset and other.settled and other.order > write.order]


def may_displace(later, earlier):
    """Rule 11."""
    return later.confirmed or not earlier.counted


def replaces(later, earlier, writes):
    """Rule 14."""
    siblings = earlier.parent is not None and earlier.parent == later.parent
    tops_up = (earlier.mode, later.mode) == ("overwrite", "append")
    same_code = earlier.owner == later.owner and (earlier.variant == later.variant or later.mode == "overwrite")
    same_job = same_code and not siblings and not tops_up
    both_overwrite = earlier.mode == later.mode == "overwrite"
    dropped_between = any(w.mode == "drop" and w.order < later.order for w in later_settled(earlier, writes))
    sourced = bool(later.sources - {later.dataset})
    return sourced and (dropped_between or ((same_job or both_overwrite) and may_displace(later, earlier)))


def current(writes, at=inf):
    """Rules 14 and 15."""
    live = [write for write in writes if write.standing != "failed" and write.effect <= at]
    return [write for write in live if not any(replaces(later, write, live) for later in later_settled(write, live))]


def during(writes, since=-inf, until=inf):
    """Rule 15."""
    return [
        write
        for write in writes
        if write.standing != "failed"
        and write.effect <= until
        and since <= max(write.effect, -inf if write.streams_until is None else write.streams_until)
    ]


def erased(later, earlier):
    """Rule 16: the cells in which a write hides an earlier one."""
    if later.mode == "drop":
        return CELLS
    if not may_displace(later, earlier):
        return set()
    same_code = (later.job, later.variant) == (earlier.job, earlier.variant)
    if later.mode == "overwrite":
        return CELLS
    return cells_of(later.partitions) if later.replaced_partitions or (later.mode == "unknown" and same_code) else set()


def cells_left(write, writes):
    after = (later for later in later_settled(write, writes) if later.run)
    return cells_of(write.partitions).difference(*(erased(later, write) for later in after))


def contents(writes, partitions=()):
    """Rule 16: what is left of some writes of one dataset, in some of its partitions or in any."""
    writes = [write for write in writes if write.run and write.settled]
    return [write for write in writes if write.mode != "drop" and cells_left(write, writes) & cells_of(partitions)]


def behind(dataset, moment, writes):
    """Rule 16: the datasets that a view shows at a moment, through other views too."""

    def sources(name):
        own = (w for w in writes if w.dataset == name and w.settled)
        deciding = [w for w in own if (w.sources if w.view else w.mode in ("overwrite", "drop"))]
        deciding.sort(key=lambda write: write.order)
        then = [write for write in deciding if write.effect <= moment][-1:] or deciding[:1]
        return then[0].sources - {name} if then and then[0].view else set()

    found = sources(dataset)
    while more := set().union(*map(sources, found)) - found:
        found |= more
    return found


def reads(reader, writes):
    """Rule 16: each write that a run read, and the earliest moment at which it did."""
    named = [(dataset, version, reader.partitions.get(dataset, ())) for dataset, version in reader.inputs.items()]
    shown = [(table, None, ()) for dataset in reader.inputs for table in behind(dataset, reader.started, writes)]
    for dataset, version, partitions in named + shown:
        others = [w for w in writes if w.dataset == dataset and w.settled and w.run not in (None, reader.run)]
        declaring = [w.order for w in others if version and w.version == version and w.effect < reader.ended]
        if declaring:
            moment, held = max(declaring)[0], [w for w in others if w.order <= max(declaring)]
        else:
            moment, held = reader.started, [w for w in others if w.effect <= reader.started]
        asked = () if reader.streaming else partitions
        yield from ((write, max(moment, reader.started)) for write in contents(held, asked))
        if reader.streaming:
            yield from ((w, w.effect) for w in others if reader.started < w.effect < reader.ended and w.mode != "drop")


def read_by(reader, writes):
    return [write for write, _ in reads(reader, writes)]


def tainted_by(bad_runs, readers, writes):
    """Rule 17: every tainted run, and from when its writes are bad."""
    since = dict.fromkeys(bad_runs, -inf)
    made = [(r, [w for w in writes if w.run == r.run and w.settled and w.mode != "drop"]) for r in readers]
    # To define a view takes nothing from its tables.
    of_data = [reader for reader, own in made if not (own and all(write.view for write in own))]
    seen = [(reader, *read) for reader in of_data for read in reads(reader, writes)]
    while True:
        before = dict(since)
        for reader, write, moment in seen:
            if write.view and write.run not in bad_runs:
                continue
            bad_from = min(since.get(write.run, inf), since.get(write.inner_run, inf))
            if reader.streaming and (bad_from <= moment or bad_from < reader.ended):
                arrived = max(reader.started, write.effect, bad_from)
                since[reader.run] = min(since.get(reader.run, inf), arrived)
            elif bad_from <= moment:
                since |= dict.fromkeys([reader.run, *reader.outer_runs], -inf)
        if since == before:
            return since


def bad_writes(bad_runs, tainted_runs, writes):
    """Rule 17, earliest first. A view holds no data, so its definition is bad only if that was the bad run's."""
    settled = sorted((w for w in writes if w.run and w.settled and w.mode != "drop"), key=lambda write: write.order)
    return [write for write in settled if {write.run, write.inner_run} & {*(bad_runs if write.view else tainted_runs)}]


def still_tainted(bad, writes):
    """Rule 17: the bad writes that datasets hold today, earliest first."""
    return [write for write in bad if write in contents(writes)]


def spoiled(bad, writes):
    """Rule 17: the datasets that hold a bad write, and the views that show those."""
    held = {write.dataset for write in still_tainted(bad, writes)}
    return held | {write.dataset for write in writes if behind(write.dataset, inf, writes) & held}


def to_redo(bad, writes):
    """Rule 17: the bad writes that are held, and each job's last one of the dropped tables that these came from."""
    settled = sorted((write for write in writes if write.run and write.settled), key=lambda write: write.order)
    dropped = {name for name, last in {write.dataset: write for write in settled}.items() if last.mode == "drop"}
    needed = still_tainted(bad, writes)
    for write in needed:
        lasts = {
            (other.dataset, other.job): other for other in bad if other.dataset in made_from(write, writes) & dropped
        }
        needed += (other for other in lasts.values() if other not in needed)
    return needed


def made_from(write, writes):
    return write.sources.union(*(behind(source, write.started, writes) for source in write.sources))


def must_precede(bad, writes):
    """Rule 17: the pairs of jobs of which the first feeds the second through bad writes, but not the other way."""
    feeds = {(a.job, b.job) for a in bad for b in bad if a.dataset in made_from(b, writes) - {b.dataset}}
    for _ in bad:
        feeds |= {(a, d) for a, b in feeds for c, d in feeds if b == c}
    return {(first, second) for first, second in feeds if (second, first) not in feeds}
