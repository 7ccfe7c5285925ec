"""A copy of the base's files, made without any change to the repository."""

import difflib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from model.errors import InvalidError, UpriverError


def _git(folder: Path, *arguments: str, **variables: str) -> subprocess.CompletedProcess[bytes]:
    # Git would otherwise refresh the index as it compares, and run the repository's hooks and monitor.
    quiet = (
        "core.splitIndex=false",
        "core.fsmonitor=false",
        "diff.autoRefreshIndex=false",
        f"core.hooksPath={os.devnull}",
    )
    command = ["git", *(word for setting in quiet for word in ("-c", setting)), *arguments]
    try:
        return subprocess.run(
            command, cwd=folder, env=os.environ | {"GIT_OPTIONAL_LOCKS": "0"} | variables, capture_output=True
        )
    except FileNotFoundError:
        raise UpriverError("--spark needs git, which is not on the PATH") from None


@dataclass(frozen=True)
class Repository:
    root: Path
    base: str

    @classmethod
    def around(cls, scripts: list[Path], base: str) -> "Repository":
        if (top := _git(scripts[0].parent, "rev-parse", "--show-toplevel")).returncode:
            raise InvalidError(f"{scripts[0]} must be in a git repository, which holds the base: {_said(top)}")
        root = Path(os.fsdecode(top.stdout.rstrip(b"\n"))).resolve()
        if (commit := _git(root, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")).returncode:
            raise InvalidError(f"git knows no commit {base}; fetch it, since a shallow clone has only the last one")
        for script in scripts:
            if not script.is_relative_to(root):
                raise InvalidError(f"all scripts must be in one repository, and {script} is not in {root}")
            if not _git(root, "check-ignore", "--quiet", str(script)).returncode:
                raise InvalidError(f"git ignores {script}, so it has no base to be compared with")
        return cls(root, commit.stdout.decode().strip())

    def moved(self, path: Path, root: Path) -> Path:
        path = path.resolve()
        return root / path.relative_to(self.root) if path.is_relative_to(self.root) else path

    def check_out(self, folder: Path) -> Path:
        """What git ignores, such as `.env`, is the same for both passes. Python's files never are, nor a build."""
        folder.mkdir(parents=True)
        index = {"GIT_INDEX_FILE": str(folder.with_name(f"{folder.name}.index"))}
        self._names("read-tree", self.base, **index)
        self._names("checkout-index", "--all", f"--prefix={folder}/", **index)
        for name in self._names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
            source, link = self.root / name, folder / name
            is_code = source.suffix in (".py", ".pyc") or source.name in ("__pycache__", "build", "dist")
            if not is_code and link.parent.is_dir() and not os.path.lexists(link):
                link.symlink_to(source)
        return folder

    def changed_lines(self, base_root: Path) -> dict[str, list[int]]:
        """Each file that differs, with the lines of the working tree that do if it is Python's."""
        names = self._names("diff", "--name-only", "--no-renames", "-z", self.base, "--")
        names += self._names("ls-files", "-z", "--others", "--exclude-standard")
        changed = {}
        for name in names:
            old, new = (file.read_bytes() if file.is_file() else None for file in (base_root / name, self.root / name))
            if (old != new or (self.root / name).is_dir()) and not name.endswith(".pyc"):
                changed[name] = _lines(old or b"", new or b"") if name.endswith(".py") else []
        return changed

    def modules(self) -> list[str]:
        return self._names("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", "*.py")

    def _names(self, *arguments: str, **variables: str) -> list[str]:
        if (done := _git(self.root, *arguments, **variables)).returncode:
            raise UpriverError(f"git {arguments[0]} failed: {_said(done)}")
        return [os.fsdecode(name) for name in done.stdout.split(b"\0") if name]


def _said(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode(errors="replace").strip().partition("\n")[0]


def _lines(old: bytes, new: bytes) -> list[int]:
    matcher = difflib.SequenceMatcher(None, old.splitlines(), new.splitlines(), autojunk=False)
    return [line + 1 for tag, _, _, first, end in matcher.get_opcodes() if tag != "equal" for line in range(first, end)]
