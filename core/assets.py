"""Where the files that ship with Fewsight are, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent

ASSETS = _ROOT / "assets"
CHECKPOINTS = _ROOT / "checkpoints"
