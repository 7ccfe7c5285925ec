"""What the collector and its projector say to each other."""

from msgspec import Struct

# After its settings, the collector sends lines of these letters: one a second, and one whenever somebody waits.
# The projector answers each with an empty line, so that the collector notices when it is stuck.
HURRY = b"h"  # somebody waits for the graph
REPLAYING = b"r"  # the journal does not yet have what Kafka held at the start
TELLING = b"t"  # it is this projector's turn to deliver webhooks
KEEP_LEASE = b"k"  # another projector of this collector is about to take its place


class ProjectorConfig(Struct):
    data: str
    folder: str  # of the generation
    neo4j: tuple[str, str, str, str]
    conventions: str  # as JSON
    holder: str
    take_over: bool
    log_level: str
    log_json: bool
    webhooks: list[str]  # each as JSON
    webhook_max_age: str
    page_url: str


class Progress(Struct):
    """Every event up to `position` is in the graph."""

    position: int = 0
    attached: bool = False
    whole: bool = False
    trouble: str | None = None
    set_aside: tuple[int, list[tuple[str, str]]] = (0, [])
    fatal: str | None = None
    webhook_trouble: str | None = None
    told: str | None = None  # the receipt of the latest webhook that was delivered
