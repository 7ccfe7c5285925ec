"""Which writes a dataset holds at a moment, and so which ones a run read. Worked out when asked, never stored."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from urllib.parse import unquote

from model.datasets.partitions import WHOLE_TABLE, Slice, allow, partitions_within, shared, slice_of, slices_of
from model.runs.writes import Read, Write
from model.times import FOREVER


def wipes(write: Write) -> bool:
    """Whether nothing written before it can still be in the dataset."""
    return write.mode == "drop" or (write.mode == "overwrite" and write.confirmed)


def partition_columns(writes: Sequence[Write]) -> list[str]:
    folders = (folder for write in writes for partition in write.partitions for folder in partition.split("/"))
    named = (unquote(folder.partition("=")[0]).lower() for folder in folders if "=" in folder)
    return list(dict.fromkeys([*(column for write in writes for column in write.partitioned_by), *named]))


class History:
    """The settled writes of one dataset's runs, in order. A position is a number of writes that have taken effect.

    It answers with all that may be so. With `surely` it answers with only what must be so, and the difference between
    the two is what is `possibly` so.
    """

    def __init__(self, writes: Iterable[Write], *, surely: bool = False) -> None:
        counting = (write for write in writes if write.status == "settled" and write.mode and not write.declared)
        self.writes, self._surely = sorted(counting, key=lambda write: write.order), surely
        self._effects = [write.effect for write in self.writes]
        self._declaring: dict[str | None, list[int]] = defaultdict(list)
        self.index_of: dict[str, list[int]] = defaultdict(list)
        for index, write in enumerate(self.writes):
            self._declaring[write.version].append(index)
            self.index_of[write.run].append(index)
        self._hidden_by: dict[int, int] = {}
        self._asked: dict[Hashable, list[Slice]] = {}

    @cached_property
    def _erasures(self) -> "_Erasures":
        return _Erasures(self.writes, surely=self._surely)

    @cached_property
    def columns(self) -> list[str]:
        """Those that the dataset is partitioned by, as far as these writes show."""
        return partition_columns(self.writes)

    @cached_property
    def last_wipe(self) -> int:
        proven = (index for index, write in enumerate(self.writes) if wipes(write) and not write.presumed_whole)
        return max(proven, default=-1)

    def is_presumed_gone(self, index: int) -> bool:
        """Whether a write that is out of the contents is not proven to be."""
        end, partitions = self.hidden_by(index), self.writes[index].partitions
        if (hiding := self.writes[end]).presumed_whole and partitions:
            return end > self.last_wipe and any(self._last_filled.get(part, -1) <= index for part in partitions)
        return end > self.last_wipe and (hiding.mode == "unknown" or not hiding.confirmed or hiding.presumed_whole)

    @cached_property
    def _last_filled(self) -> dict[str, int]:
        """An overwrite replaces the one partition that it fills, whatever else it does."""
        overwrites = ((index, write) for index, write in enumerate(self.writes) if wipes(write))
        return {write.partitions[0]: index for index, write in overwrites if len(write.partitions) == 1}

    def hidden_by(self, index: int) -> int:
        """The index of the write that took the last of a write out of the contents; past the end if none did."""
        if index not in self._hidden_by:
            parts = slices_of(self.writes[index].partitions)
            self._hidden_by[index] = max([self._erasures.first_after(index, rows) for rows in parts])
        return self._hidden_by[index]

    def leaves_doubt(self, reads: Iterable[Read]) -> bool:
        """Whether any answer, for these reads, may differ with `surely`."""
        shapes = {frozenset(dict(rows)) for write in self.writes for rows in slices_of(write.partitions)}
        if len(shapes) > 1 or any(write.may_replace or not write.confirmed for write in self.writes):
            return True
        return any(not self._chooses_by(read) <= shape for shape in shapes for read in reads)

    def _chooses_by(self, read: Read) -> set[str]:
        named = (column for partition in read.partitions for column, _ in slice_of(partition))
        return {*named, *(limit.column for limit in read.limits if limit.column in self.columns)}

    def holds(self, index: int, position: int) -> bool:
        return index < position <= self.hidden_by(index) and self.writes[index].mode != "drop"

    def partitions_left(self, index: int) -> tuple[str, ...]:
        """Those of a write's partitions that nothing has replaced since."""
        partitions, end = self.writes[index].partitions, len(self.writes)
        return tuple(part for part in partitions if self._erasures.first_after(index, slice_of(part)) == end)

    def asked_for(self, read: Read) -> list[Slice]:
        """The slices outside which a read took nothing."""
        # What a stream says is only of its latest batch.
        if read.streaming or not (read.partitions or read.limits):
            return [WHOLE_TABLE]
        if (question := (read.partitions, read.limits)) not in self._asked:
            filtered = slices_of(partitions_within(read.limits, self.columns)[0] if read.limits else ())
            both = (shared(named, rows) for named in slices_of(read.partitions) for rows in filtered)
            self._asked[question] = [rows for rows in both if rows is not None]
        return self._asked[question]

    def takes_from(self, read: Read, index: int, position: int) -> bool:
        """Whether a read at a position takes any row of a write."""
        write = self.writes[index]
        if index >= position or write.mode == "drop":
            return False
        if not (read.partitions or read.limits):
            return position <= self.hidden_by(index)
        for written in slices_of(write.partitions):
            if self._surely and _is_a_part(write) and not self._chooses_by(read) <= dict(written).keys():
                continue
            for asked in self.asked_for(read) if read.streaming or allow(read.limits, written) else ():
                if (rows := shared(written, asked)) is not None and position <= self._erasures.first_after(index, rows):
                    return True
        return False

    def position_by_version(self, read: Read) -> int | None:
        if not (read.version and (declaring := self._declaring.get(read.version))):
            return None
        end = FOREVER if read.ended is None else read.ended
        found = (i for i in reversed(declaring) if self.writes[i].effect < end and self.writes[i].run != read.run)
        return next((index + 1 for index in found), None)

    def position(self, read: Read) -> int:
        return self.position_by_version(read) or bisect_right(self._effects, read.started)

    def moment(self, read: Read) -> int:
        """When a batch run read: at its start, unless the version it declares came later."""
        position = self.position_by_version(read)
        return max(read.started, self._effects[position - 1]) if position else read.started

    def wrote_before_reading(self, read: Read) -> bool:
        return read.run in self.index_of and self.index_of[read.run][0] < self.position(read)

    def read_by(self, reads: Iterable[Read]) -> list[Write]:
        """What any of the reads saw. A run never reads its own write, nor does that write hide anything from it."""
        alike: dict[Hashable, dict[int, Read]] = defaultdict(dict)
        found = dict[tuple[int, int, str], Write]()
        for read in reads:
            if self.wrote_before_reading(read):
                others = History((write for write in self.writes if write.run != read.run), surely=self._surely)
                found |= {write.order: write for write in others.read_by([read])}
                continue
            alike[read.partitions, read.limits, read.streaming][self.position(read)] = read
            if read.streaming:
                end = FOREVER if read.ended is None else read.ended
                meanwhile = self.writes[bisect_right(self._effects, read.started) : bisect_left(self._effects, end)]
                found |= {write.order: write for write in meanwhile if write.run != read.run}
        for by_position in alike.values():
            positions = sorted(by_position)
            for index, write in enumerate(self.writes[: positions[-1]]):
                first_after = positions[bisect_right(positions, index)]
                if self.takes_from(by_position[first_after], index, first_after):
                    found[write.order] = write
        return [found[order] for order in sorted(found) if found[order].mode != "drop"]

    def reaches_back_for(self, reads: Iterable[Read]) -> bool:
        """Whether these writes, being only the latest, are enough to say what the reads saw."""
        whole = range(bisect_right(self._effects, self._effects[0]), len(self.writes)) if self.writes else ()
        for read in reads:
            if read.version and not self.position_by_version(read):
                return False
            end = min(self.position(read), bisect_right(self._effects, read.started))
            before = [self.writes[index] for index in whole if index < end and self.writes[index].run != read.run]
            rewrites = (write for write in before if write.overwrites_partitions and write.confirmed)
            rewritten = {slice_of(part) for write in rewrites for part in write.partitions}
            is_rewritten = all(any(part <= rows for part in rewritten) for rows in self.asked_for(read))
            if not (is_rewritten or any(map(wipes, before))):
                return False
        return True


def _is_a_part(write: Write) -> bool:
    """Whether there may be partitions that it has no rows in."""
    return write.mode != "overwrite" or bool(write.partitions or write.partitioned_by)


# In place of a slice: the rows of a write whose partitions are not known.
_UNPLACED: Slice = frozenset([("", "")])


class _Erasures:
    """The writes that replace earlier rows, by the slice that they replace, so that none is ever searched for."""

    def __init__(self, writes: list[Write], *, surely: bool) -> None:
        self._writes = writes
        # By slice, and by the code whose writes alone they replace: all, and those that outrank any write.
        self._erasers: dict[tuple[Slice, Hashable], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for index, write in enumerate(writes):
            code = (write.job, write.variant) if write.mode == "unknown" else None
            for rows in _replaced_by(write, surely=surely):
                every, confirmed = self._erasers[rows, code]
                every.append(index)
                if write.confirmed or write.mode == "drop" or surely:
                    confirmed.append(index)
        self._shapes = {(frozenset(dict(rows)), code is not None) for rows, code in self._erasers}

    def first_after(self, index: int, rows: Slice) -> int:
        """The index of the write that replaces all of a write's rows in a slice; past the end if none does."""
        write, first = self._writes[index], len(self._writes)
        rows = rows if write.partitions else rows | _UNPLACED
        for columns, by_code in self._shapes:
            around = frozenset([pair for pair in rows if pair[0] in columns])
            if found := self._erasers.get((around, (write.job, write.variant) if by_code else None)):
                erasers = found[write.counted]
                if (place := bisect_right(erasers, index)) < len(erasers):
                    first = min(first, erasers[place])
        return first


def _replaced_by(write: Write, *, surely: bool) -> Iterator[Slice]:
    if write.mode in ("drop", "overwrite") or (surely and write.may_replace == "table"):
        yield WHOLE_TABLE
    elif write.mode == "unknown":
        yield from slices_of(write.partitions)
    elif write.overwrites_partitions or (surely and write.may_replace):
        yield from map(slice_of, write.partitions)
        if surely:
            yield _UNPLACED
