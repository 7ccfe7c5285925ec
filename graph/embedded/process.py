"""One run of Neo4j's JVM, and what its output says about a failed start."""

import os
import re
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from graph.embedded.home import Neo4jHome

ENTRY_POINT = "org.neo4j.server.CommunityEntryPoint"

JVM_FLAGS = (
    # What Neo4j's own launcher passes.
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "--add-opens=java.base/java.io=ALL-UNNAMED",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
    "--enable-native-access=ALL-UNNAMED",
    "-Dio.netty.tryReflectionSetAccessible=true",
    "-Djdk.nio.maxCachedBufferSize=1024",
    "-Dlog4j2.disable.jmx=true",
    "-Dfile.encoding=UTF-8",
    # A restart heals a JVM that ran out of memory; limping on does not.
    "-XX:+ExitOnOutOfMemoryError",
    # With one writer and a small heap, the other collectors take more memory and CPU and write no faster.
    "-XX:+UseSerialGC",
    # Otherwise the whole heap is collected several times while Neo4j's classes are loaded.
    "-XX:MetaspaceSize=256m",
    # Every jar has just passed its checksum, and verifying their bytecode as well is a fifth of a start.
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    # Only Linux's JVM knows this flag. Where the kernel has such pages turned off, it does nothing.
    *(["-XX:+UseTransparentHugePages"] if sys.platform == "linux" else []),
)

# The optimising compiler halves Neo4j's CPU, but as it comes it takes a core to itself for the first 100,000 events.
# It gains nearly as much for a fraction of that if it inlines less, and takes only methods ten times as hot.
COMPILER_FLAGS = (
    *("-XX:MaxInlineLevel=5", "-XX:FreqInlineSize=100", "-XX:InlineSmallCode=1000"),
    *("-XX:Tier4InvocationThreshold=50000", "-XX:Tier4MinInvocationThreshold=6000"),
    *("-XX:Tier4CompileThreshold=150000", "-XX:Tier4BackEdgeThreshold=400000"),
    # While it is busy, other methods run without the counters that it will need, which are slow.
    *("-XX:Tier3DelayOn=1", "-XX:Tier3DelayOff=0"),
)

# How Neo4j 5.26 words missing, emptied and garbled files. Any other failure leaves the store where it is.
DAMAGE = re.compile(
    r"missing and recovery is not possible|while database files are missing"
    r"|Metadata store is empty|Failed to load data from legacy metadata store"
    r"|Unrecognized transaction log format|Error reading transaction logs|Fail to read .*transaction log"
    r"|This usually indicate a store corruption|transaction logs are corrupted|contains corrupted header"
    r"|(?:MetadataMismatch|TreeInconsistency|InvalidRecord|CorruptIndex|ChecksumMismatch|IncompleteLogHeader)Exception"
)
# A healthy store can look damaged to a server that cannot read, write or lock it.
MACHINE_TROUBLE = re.compile(
    r"No space left on device|Disk quota exceeded|File too large|Read-only file system|Permission denied"
    r"|AccessDeniedException|Too many open files|Input/output error|OutOfMemoryError|Cannot allocate memory"
    r"|FileLockException|Address already in use"
)
# After a failed write, as on a full disk, Neo4j lives on but takes no more writes until it is restarted.
BREAKDOWN = re.compile(r"^ERROR .*(?:Database panic|has been put into read-only mode)")
# Progress, stack frames and the JVM's stock phrases say nothing about a cause.
CHATTER = re.compile(r"^(?:INFO |WARN |\t+at |\t+\.\.\. |Error: Could not create|Error: A fatal|$)")


class Neo4jProcess:
    def __init__(self, home: Neo4jHome, java: Path, jars: Sequence[Path], heap: str) -> None:
        self.has_started = False
        self.has_broken_down = False
        self._output: deque[str] = deque(maxlen=200)
        self._process = subprocess.Popen(
            [java, *JVM_FLAGS, *COMPILER_FLAGS, f"-Xms{heap}", f"-Xmx{heap}", *launch_arguments(home)],
            cwd=home.path,
            env=os.environ | {"CLASSPATH": os.pathsep.join(str(jar.absolute()) for jar in jars)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            # Ctrl-C must reach the collector alone, which finishes its writes before it stops Neo4j.
            start_new_session=True,
        )
        self.pid = self._process.pid
        self._listener = threading.Thread(target=self._listen, name="neo4j-output", daemon=True)
        self._listener.start()

    @property
    def exit_status(self) -> int | None:
        return self._process.poll()

    def end(self, patience: float) -> None:
        self._process.terminate()
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._listener.join(5)

    def output(self) -> list[str]:
        return list(self._output)

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in map(str.rstrip, lines):
                if line == "INFO Started.":
                    self.has_started = True
                elif not CHATTER.search(line):
                    self._output.append(line)
                    self.has_broken_down |= bool(BREAKDOWN.match(line))


def launch_arguments(home: Neo4jHome) -> list[str]:
    return [ENTRY_POINT, f"--home-dir={home.path}", f"--config-dir={home.conf}", "--console-mode"]


def shows_damage(output: Sequence[str]) -> bool:
    return any(map(DAMAGE.search, output)) and not any(map(MACHINE_TROUBLE.search, output))


def root_cause(output: Sequence[str]) -> str:
    """The most telling line of a failed start, without Java's class names."""
    causes = [line for line in output if line.startswith("Caused by: ")]
    telling = [line for line in output if MACHINE_TROUBLE.search(line)] or causes or list(output)
    # This exception's message is a bare path.
    cause = telling[-1].strip().replace("java.nio.file.AccessDeniedException:", "Permission denied:")
    return re.sub(r"^(?:ERROR |Caused by: |(?:\w+\.)+[\w$]+: )+", "", cause)[:400].rstrip(".")
