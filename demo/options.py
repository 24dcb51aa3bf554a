"""How the page is served, and to whom."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError
from core.registry import MODELS


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class ServerOptions:
    host: str = "127.0.0.1"
    port: int | None = None
    logins: Path | None = None
    public_demo: bool = False
    workspace: Path | None = None
    example_folders: tuple[Path, ...] = ()
    extra_models: tuple[str, ...] = ()
    words: str | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        if not (is_loopback(self.host) or self.logins or self.public_demo):
            raise InputError(
                "To serve other computers, add --logins FILE, or --public-demo to keep nothing."
            )
        if missing := [folder for folder in self.example_folders if not folder.exists()]:
            raise InputError(f"There is no folder called {missing[0]}.")

    @property
    def models(self) -> dict[str, str]:
        """The only models that a visitor can choose, so that no visitor names a path.

        A public demo offers a download only if it was named at launch, which fetches it.
        """
        listed = {
            name: model.use
            for name, model in MODELS.items()
            if not (self.public_demo and model.download) or name in self.extra_models
        }
        added = (name for name in self.extra_models if name not in listed)
        return listed | dict.fromkeys(added, "Added when this page was started.")

    def accounts(self) -> dict[str, str] | None:
        if self.logins is None:
            return None
        try:
            lines = [
                line for line in self.logins.read_text("utf-8-sig").splitlines() if line.strip()
            ]
        except (OSError, UnicodeError) as error:
            raise InputError(f"{self.logins} can't be read as UTF-8 text: {error}") from error
        pairs = [(name.strip(), secret) for name, _, secret in (x.partition(":") for x in lines)]
        if not pairs or not all(name and secret for name, secret in pairs):
            raise InputError(f"Each line of {self.logins} must be name:password.")
        return dict(pairs)
