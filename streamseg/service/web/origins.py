"""Which web pages may connect. A browser names the origin of every WebSocket that it opens."""

import ipaddress
import socket
from collections.abc import Iterable
from urllib.parse import urlsplit

from ...errors import SettingError

_DEFAULT_PORTS = {"http": 80, "https": 443}


def _normal(origin: str) -> tuple[str, str, int | None]:
    parts = urlsplit(origin.strip())
    if not parts.scheme or not parts.hostname:
        raise ValueError(origin)
    return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)


class Origins:
    def __init__(self, allowed: Iterable[str], host: str) -> None:
        try:
            self._allowed = {_normal(origin) for origin in allowed}
        except ValueError as error:
            raise SettingError(
                f"an origin looks like https://hydra.ojack.xyz or http://localhost:8000 ({error})"
            ) from None
        machine = socket.gethostname().lower()
        self._own_names = {"localhost", host.lower(), machine, f"{machine}.local"}

    def admit(self, origin: str | None, host: str, any_host: bool = False) -> bool:
        """`host` is the request's Host header, which names another site after DNS rebinding."""
        try:
            own = _normal(f"{'https' if (origin or '').startswith('https:') else 'http'}://{host}")
            if origin is not None and _normal(origin) != own:
                return _normal(origin) in self._allowed
            return any_host or own[1] in self._own_names or bool(ipaddress.ip_address(own[1]))
        except ValueError:
            return False
