import math
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from searchwell.settings.fields import Group, HttpUrl, setting

DEFAULT_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"


def _model(value: str) -> str:
    if value.lower() == "off":
        return "off"
    if (folder := Path(value).expanduser()).is_dir():
        return str(folder.resolve())
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", value):
        raise ValueError(f"write a folder that exists, a name such as {DEFAULT_MODEL}, or off")
    return value


def _number_or_nan(value: Any) -> float:
    """searxng-mcp starts with any weight, and warns of a bad one. So does the ranker."""
    try:
        return float(value)
    except ValueError:
        return math.nan


class Ranking(Group):
    """Ranking"""

    rerank_model: Annotated[str, AfterValidator(_model)] = setting(
        DEFAULT_MODEL, "The built-in reranker: a Hugging Face name, a folder or `off`."
    )
    reranker_url: HttpUrl | None = setting(
        None, "A Jina-compatible reranker, asked before the built-in one."
    )
    rerank_recency_weight: Annotated[float, BeforeValidator(_number_or_nan)] = setting(
        0.15, "What a result dated today gains, on a relevance scale of 0 to 1."
    )
