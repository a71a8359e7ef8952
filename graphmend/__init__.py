"""graphmend fills the missing values of knowledge graphs, and of the tables that become them."""

from importlib.metadata import version

__version__ = version("graphmend")
