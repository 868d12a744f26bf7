"""Private web search and page reading for AI agents. `__version__` is the only public name."""

__version__ = "0.1.0"
