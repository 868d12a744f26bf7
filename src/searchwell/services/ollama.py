"""The two calls that we make to Ollama."""

from typing import Any

from pydantic import BaseModel

from searchwell.errors import Unavailable
from searchwell.net.service import Service, ServiceReply, bearer
from searchwell.services.chat import ChatModel, PromptTooLong
from searchwell.settings import Settings

_TOO_LONG = "The prompt is too long for the model. Check OLLAMA_CONTEXT_TOKENS."


class _Message(BaseModel, defer_build=True):
    content: str


class _Chat(BaseModel, defer_build=True):
    message: _Message
    done_reason: str = "stop"
    prompt_eval_count: int = 0


class _Completion(BaseModel, defer_build=True):
    response: str


class _Tags(BaseModel, defer_build=True):
    models: list[dict[str, Any]]


class Ollama(ChatModel):
    name = "Ollama"

    def __init__(self, settings: Settings, url: str) -> None:
        self._settings = settings
        self._context_tokens = settings.ollama_context_tokens
        self._answer_tokens = min(1024, self._context_tokens // 4)
        self.prompt_tokens = self._context_tokens - self._answer_tokens
        # No rest after a failure: a timeout often means that a model was still loading.
        self._service = Service(
            "Ollama", url, setting="OLLAMA_URL", timeout=12, headers=bearer(settings.ollama_api_key)
        )
        self.address = self._service.url

    async def aclose(self) -> None:
        await self._service.aclose()

    async def complete(self, prompt: str, *, seconds: float) -> str:
        request = {"prompt": prompt, "options": {"num_predict": 150, "temperature": 0.3}}
        model = self._settings.ollama_expand_model
        reply = await self._post("/api/generate", model, request, seconds)
        return reply.parse(_Completion).response

    async def chat(self, system: str, user: str, *, schema: dict[str, Any], seconds: float) -> str:
        request = {
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            "format": schema,
            # Otherwise a long prompt silently loses its start.
            "truncate": False,
            "shift": False,
            "options": {
                "num_ctx": self._context_tokens,
                "num_predict": self._answer_tokens,
                "temperature": 0,
            },
        }
        model = self._settings.ollama_summarize_model
        chat = (await self._post("/api/chat", model, request, seconds)).parse(_Chat)
        if chat.prompt_eval_count >= self._context_tokens:  # older versions ignore `truncate`
            raise PromptTooLong(_TOO_LONG)
        if chat.done_reason == "length":
            raise Unavailable("The model's answer was cut off before its end.")
        return chat.message.content

    async def probe(self) -> str:
        tags = _successful(await self._service.request("GET", "/api/tags")).parse(_Tags)
        present = {str(model.get("name")).removesuffix(":latest") for model in tags.models}
        wanted = [self._settings.ollama_summarize_model, self._settings.ollama_expand_model]
        for model in wanted:
            if model.removesuffix(":latest") not in present:
                raise _missing(model)
        return f"has {' and '.join(dict.fromkeys(wanted))}"

    async def _post(
        self, path: str, model: str, request: dict[str, Any], seconds: float
    ) -> ServiceReply:
        body = {"model": model, "stream": False, "think": False, **request}
        reply = await self._service.request("POST", path, json=body, timeout=seconds)
        if reply.status == 404 and "model" in reply.excerpt:
            raise _missing(model)
        if reply.status == 400 and "context" in reply.excerpt:
            raise PromptTooLong(_TOO_LONG)
        return _successful(reply)


def _successful(reply: ServiceReply) -> ServiceReply:
    if reply.status == 200:
        return reply
    fix = (
        "OLLAMA_URL, which takes no /v1 or /api"
        if reply.status == 404
        else "its log and OLLAMA_API_KEY"
    )
    raise Unavailable(f"Ollama returned HTTP {reply.status}. Check {fix}.", quote=reply.excerpt)


def _missing(model: str) -> Unavailable:
    return Unavailable(f"Ollama does not have the model {model}. Run `ollama pull {model}`.")
