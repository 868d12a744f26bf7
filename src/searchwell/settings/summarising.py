from pydantic import SecretStr

from searchwell.settings.fields import Group, HttpUrl, setting


class Summarising(Group):
    """Chat model"""

    llm_base_url: HttpUrl | None = setting(
        None,
        "An OpenAI-compatible server, such as `http://localhost:8080/v1`, in place of Ollama.",
    )
    llm_model: str | None = setting(None, "Its model. Unset: the two named for Ollama.")
    llm_api_key: SecretStr | None = setting(None, "Sent to it as a bearer token.")
    ollama_url: HttpUrl | None = setting(
        None, "Writes summaries and query rewrites. With no model, replies are verbatim passages."
    )
    ollama_api_key: SecretStr | None = setting(None, "Sent to Ollama as a bearer token.")
    ollama_summarize_model: str = setting("qwen3:14b", "The model that summarises.")
    ollama_expand_model: str = setting("qwen3:4b-instruct", "The model that rewrites queries.")
    ollama_context_tokens: int = setting(
        8192, "The model's context, on either kind of server. Passages are sized to it.", ge=2048
    )
    summary_timeout_seconds: float = setting(
        55, "The deadline of `search_and_summarize` with a model.", gt=0, allow_inf_nan=False
    )
    expand_queries: bool = setting(False, "The default of the `expand` argument.")

    @property
    def summary_seconds(self) -> float | None:
        """A longer deadline, where there is a model to wait for."""
        return self.summary_timeout_seconds if self.llm_base_url or self.ollama_url else None
