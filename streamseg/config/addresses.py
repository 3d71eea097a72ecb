"""Network addresses, as people type them."""

import ipaddress
from urllib.parse import urlsplit

from ..errors import SettingError


def host_and_port(text: int | str) -> tuple[str, int]:
    """Read [HOST:]PORT. With no host, it is this machine."""
    typed = str(text).strip()
    address = f":{typed}" if typed.isdecimal() else typed.rpartition("://")[2]
    try:
        parts = urlsplit(f"//{address}")
        if not parts.port:
            raise ValueError
        return (parts.hostname or "127.0.0.1").encode("idna").decode(), parts.port
    except ValueError:
        raise SettingError(f"{typed!r} must look like HOST:PORT, such as 127.0.0.1:57120") from None


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def shown(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
