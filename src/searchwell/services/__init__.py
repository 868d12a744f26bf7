"""Clients of what the operator runs: chat models and Kiwix."""

from contextlib import AsyncExitStack

from searchwell.services.chat import ChatModel
from searchwell.settings import Settings


def open_chat_model(settings: Settings, stack: AsyncExitStack) -> ChatModel | None:
    if not settings.ollama_url:
        return None
    from searchwell.services.ollama import Ollama

    model = Ollama(settings, settings.ollama_url)
    stack.push_async_callback(model.aclose)
    return model
