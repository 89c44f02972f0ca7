"""What the three commands share."""

from scorer.commandline import kit_group, require_extra, warn
from scorer.version import __version__

__all__ = ["__version__", "kit_group", "require_extra", "warn"]
