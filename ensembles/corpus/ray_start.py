"""Starting Ray so that it contacts nothing but the cluster that the user names."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

import regex

from textjury.core.errors import SetupError, first_line

LOCAL = "local"

ADDRESS = regex.compile(r"local|auto|\w+://.+|(?:[\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}")
_LOOPBACK = regex.compile(r"local|(?:localhost|127\.0\.0\.1|\[::1\]):\d+")

_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_USAGE_DISABLED": "1",
    # Under `uv run`, Ray would upload the working folder and install packages in each worker.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
# Despite its name, this holds on Linux too. Without it Ray trades 127.0.0.1 for the address
# that a socket to 8.8.8.8 gets, and listens on every interface.
_ONE_MACHINE = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def check(address: str) -> None:
    """Refuse what cannot work, without importing Ray."""
    if not ADDRESS.fullmatch(address) or "://" in address:
        raise SetupError(
            f"--ray takes HOST:PORT or auto, not {address!r}; run it on a node of the cluster"
        )
    if find_spec("ray") is None:
        raise SetupError("--ray needs Ray: install textjury with its [ray] extra")


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Enter this before importing Ray, which reads its variables on import."""
    from unittest.mock import patch

    variables = _ALWAYS | (_ONE_MACHINE if _LOOPBACK.fullmatch(address) else {})
    variables["RAY_BACKEND_LOG_LEVEL"] = os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")
    if address == LOCAL:
        # For this run only. Left to itself, Ray saves a token in the user's home folder.
        variables |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with patch.dict(os.environ, variables):
        if address != "auto":
            os.environ.pop("RAY_ADDRESS", None)
        try:
            import ray
            import ray.data
        except ImportError as error:
            raise SetupError(
                f"--ray needs Ray Data ({first_line(error)}): install textjury with its [ray] extra"
            ) from error
        # Ray prints its news of workers on standard output, where `--json` puts results.
        with patch("ray._private.worker.print_to_stdstream", lambda *_, **__: None):
            try:
                _start(address)
                yield
            finally:
                ray.shutdown()


def _start(address: str) -> None:
    from unittest.mock import patch

    import ray
    from ray._private import node, ray_constants

    options: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
    with ExitStack() as changes:
        # In case a plugin has imported Ray already. Each change fails if Ray renames its target.
        changes.enter_context(patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        if _LOOPBACK.fullmatch(address):
            changes.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        if address == LOCAL:
            # Even with the dashboard and usage statistics off, Ray starts the dashboard's
            # process, which asks three clouds' metadata servers where it is. No option stops it.
            changes.enter_context(patch.object(node.Node, "start_api_server"))
            options |= {
                "include_dashboard": False,
                "_node_ip_address": "127.0.0.1",
                "_skip_env_hook": True,
                "resources": {"TPU": 0},  # a TPU that is found is looked up in Google's metadata
                "_system_config": {"enable_metrics_collection": False},
            }
        try:
            ray.init(address, **options)
        except Exception as error:
            action = "start Ray" if address == LOCAL else f"join the Ray cluster at {address}"
            raise SetupError(f"cannot {action}: {first_line(error)}") from error
