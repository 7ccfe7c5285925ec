"""What differs between the dbt settings of a table as they are recorded and as a project has them."""

from collections.abc import Iterator

from model.check.comparison import Finding
from model.check.records import Difference, Uncertainty
from model.datasets.names import Name
from model.dbt.settings import OPAQUE, Settings


def compared(table: Name, recorded: Settings, proposed: Settings, *, has_header: bool) -> Iterator[Finding]:
    """`has_header` says of a seed that its columns are compared too."""

    def doubt(reason: str) -> Uncertainty:
        return Uncertainty("uncompared", reason, (table, None), if_used=True)

    changed = [name for name, value in proposed.items() if recorded.get(name, value) != value]
    if of_rows := [name for name in changed if name not in OPAQUE]:
        texts = ("; ".join(f"{name}: {side[name] or 'none'}" for name in of_rows) for side in (recorded, proposed))
        yield Difference((table, None), "rows", *texts)
    yield from (doubt(f"its `{name}` is not that of the last import") for name in changed if name in OPAQUE)
    if "file" in changed and not has_header:
        yield doubt("its file has changed and was not found, so its columns are not compared")
