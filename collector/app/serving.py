"""How the collector and its query server both serve HTTP."""

import gc
import sys
from typing import Any

import uvicorn
from starlette.types import ASGIApp


def http_config(app: ASGIApp, **options: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        # Longer than any client's pauses: Java's loses an event that it sends on a connection just closed.
        timeout_keep_alive=600,
        timeout_graceful_shutdown=5,
        **options,
    )


def tune_interpreter() -> None:
    """Call it once started. A thread that reads a large body or script must not keep the event loop waiting."""
    sys.setswitchinterval(0.001)
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
