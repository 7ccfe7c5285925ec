"""The data folder: its lock, its backups and its restoring."""

import json
import shutil
import sqlite3
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from collector.config.settings import Settings
from collector.journal import format
from collector.journal.reader import JournalReader
from collector.projector.state import store
from model.errors import UpriverError

URL_FILE = "collector.url"
TOKENS = "tokens.json"
SETTINGS = "upriver.toml"
# Where the latest `serve` found those two, since `backup` may be run from another folder and without its flags.
PLACES_FILE = "places.json"


@contextmanager
def locked(data: Path) -> Iterator[None]:
    """Only one collector may use a folder. The operating system drops the lock when its holder dies."""
    lock = FileLock(data / "collector.lock", blocking=False)
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UpriverError(f"another upriver is using {data}; stop it, or choose another folder with --data") from None
    except OSError as error:
        raise UpriverError(f"{data} cannot be the data folder: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def running_url(data: Path) -> str | None:
    """Where the collector that holds a folder listens, once it does."""
    if not (data / URL_FILE).exists():
        return None
    try:
        with locked(data):
            return None
    except UpriverError:
        return (data / URL_FILE).read_text()


def journal_in(data: Path) -> JournalReader:
    if not (data / format.FILE).exists():
        raise UpriverError(f"{data} holds no journal; name the data folder with --data")
    return JournalReader(data / format.FILE)


def note_places(settings: Settings) -> None:
    places = {name: str(file.resolve()) for name, file in _places(settings).items()}
    (settings.data / PLACES_FILE).write_text(json.dumps(places))


def files_to_keep(settings: Settings) -> dict[str, Path]:
    """The tokens and the settings of a data folder, by their names in a backup."""
    try:
        noted = {name: Path(file) for name, file in json.loads((settings.data / PLACES_FILE).read_text()).items()}
    except (FileNotFoundError, ValueError):
        noted = {}
    candidates = (*_places(settings).items(), *noted.items())
    return {name: file for name, file in candidates if file.is_file()}


def _places(settings: Settings) -> dict[str, Path]:
    return {TOKENS: settings.tokens_path} | ({SETTINGS: settings.config} if settings.config else {})


def back_up(data: Path, files: dict[str, Path], archive: Path) -> int:
    """Writes one consistent copy of what cannot be derived, even while events arrive. Returns how many events."""
    with journal_in(data) as journal, tempfile.TemporaryDirectory(dir=archive.parent, prefix=".upriver-") as scratch:
        copy, draft = Path(scratch, format.FILE), Path(scratch, "backup.tar")
        with closing(sqlite3.connect(copy)) as db:
            journal.copy_to(db)
            db.execute("PRAGMA journal_mode = DELETE")
            [(events,)] = db.execute("SELECT value FROM about WHERE name = 'events'")
        draft.touch(mode=0o600)
        with tarfile.open(draft, "w:gz", compresslevel=1) as tar:
            for name, file in ({format.FILE: copy} | files).items():
                tar.add(file.resolve(), name)
        draft.replace(archive)
    return int(events)


def restore(archive: Path, data: Path) -> int:
    """Fills a folder that has no journal. The next `serve` builds the graph."""
    with locked(data), tempfile.TemporaryDirectory(dir=data) as scratch:
        if (data / format.FILE).exists():
            raise UpriverError(f"{data} has a journal already; restore into a new folder")
        names = _unpack(archive, Path(scratch))
        with closing(format.connect(Path(scratch, format.FILE))) as db:
            if (verdict := db.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise UpriverError(f"the journal in {archive} is damaged: {verdict}")
            [(events,)] = db.execute("SELECT value FROM about WHERE name = 'events'")
        for ledger in (data / store.FILE, *data.glob(f"graph-*/{store.FILE}")):
            store.discard(ledger)
        # The journal comes last: a folder that has it is whole.
        for name in reversed(names):
            Path(scratch, name).replace(data / name)
    return int(events)


def _unpack(archive: Path, scratch: Path) -> list[str]:
    try:
        with tarfile.open(archive) as tar:
            names = [name for name in (format.FILE, TOKENS, SETTINGS) if name in tar.getnames()]
            for name in names:
                Path(scratch, name).touch(mode=0o600)
                if content := tar.extractfile(name):
                    with open(scratch / name, "wb") as out:
                        shutil.copyfileobj(content, out)
    except (tarfile.TarError, EOFError) as error:
        raise UpriverError(f"{archive} is not a whole Upriver backup: {str(error).splitlines()[0]}") from None
    if format.FILE not in names:
        raise UpriverError(f"{archive} is not an Upriver backup: it has no journal")
    return names
