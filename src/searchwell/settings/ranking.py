from searchwell.settings.fields import Group, HttpUrl, setting

DEFAULT_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Ranking(Group):
    """Ranking"""

    rerank_model: str = setting(
        DEFAULT_MODEL, "The built-in reranker: a Hugging Face name, a folder or `off`."
    )
    reranker_url: HttpUrl | None = setting(
        None, "A Jina-compatible reranker, asked before the built-in one."
    )
    rerank_recency_weight: float = setting(
        0.15, "What a result dated today gains, on a relevance scale of 0 to 1."
    )
