"""A Screenwriter on any LangChain chat model: tool calls, else JSON schema, else plain text."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import openai
from langchain_core.exceptions import ContextOverflowError, ModelInvalidRequestError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable

from theatergen.agents.briefing import cue_schema, messages, read_reply
from theatergen.agents.screenwriter import CUT_OFF, Brief, Draft, InvalidReplyError
from theatergen.errors import LLMError

TIMEOUT = 120  # seconds
MOST_TOKENS = 4096
_TOO_LONG = ("length", "max_tokens")

Way = Runnable[Any, Any]


def openai_model(name: str) -> BaseChatModel:
    from langchain_openai import ChatOpenAI

    own_server = os.environ.get("OPENAI_BASE_URL")
    if not (own_server or os.environ.get("OPENAI_API_KEY")):
        raise LLMError(f"openai:{name} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.")
    settings: dict[str, Any] = {"model": name, "timeout": TIMEOUT, "max_retries": 2}
    if own_server:
        # Local servers need no key, and read only the older name of the token limit.
        key = os.environ.get("OPENAI_API_KEY") or "unused"
        settings |= {"base_url": own_server, "api_key": key, "use_responses_api": False}
        settings |= {"extra_body": {"max_tokens": MOST_TOKENS}, "temperature": 0}
    return ChatOpenAI(**settings)


class ChatScreenwriter:
    def __init__(self, model: BaseChatModel) -> None:
        # One tool takes all the cues, because many models make only one call in a reply.
        offers: list[Callable[[], Way]] = [
            lambda: model.bind_tools([cue_schema()], tool_choice="any"),
            lambda: model.with_structured_output(cue_schema(), method="json_schema", include_raw=True),
        ]
        self._ways = [*filter(None, map(_if_offered, offers)), model]

    def write(self, brief: Brief) -> Draft:
        ways, chat = self._ways, messages(brief)
        for number, way in enumerate(ways[:-1]):
            try:
                answer = ask(way, chat)
            except LLMError as error:
                if _unsupported(error.__cause__):
                    continue
                raise
            try:
                draft = _read(answer)
            except InvalidReplyError:
                if _is_prose(answer):  # the server took the tool or the schema, and ignored it
                    continue
                raise
            self._ways = ways[number:]
            return draft
        draft = _read(ask(ways[-1], chat))
        self._ways = ways[-1:]
        return draft


def ask(way: Way, chat: Sequence[Mapping[str, Any]]) -> AIMessage:
    try:
        output = way.invoke(chat)
    except openai.LengthFinishReasonError:
        raise InvalidReplyError("", CUT_OFF) from None
    except Exception as error:  # each provider raises its own kinds
        raise LLMError(_failure(error)) from error
    answer: AIMessage = output["raw"] if isinstance(output, dict) else output
    if (refusal := answer.additional_kwargs.get("refusal")) or _ending(answer) in ("content_filter", "refusal"):
        raise LLMError(f"The language model refused: {refusal or 'its content filter stopped the reply.'}")
    return answer


def _failure(error: Exception) -> str:
    cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
    if isinstance(error, openai.APITimeoutError):
        return f"The language model at {error.request.url.netloc.decode()} did not answer in time."
    if isinstance(error, openai.APIConnectionError):
        return f"Cannot reach the language model at {error.request.url.netloc.decode()}. Is its server running?"
    if isinstance(error, openai.AuthenticationError):
        return "The language model's server refused the API key (401). Check OPENAI_API_KEY."
    if isinstance(error, openai.RateLimitError):
        return f"The language model is over its rate limit or quota: {cause}."
    return f"The language model failed: {cause}."


def _if_offered(offer: Callable[[], Way]) -> Way | None:
    try:
        return offer()
    except NotImplementedError, TypeError, ValueError:
        return None


def _unsupported(error: BaseException | None) -> bool:
    """Whether a server turned the request down for its tool or schema. Some say so with status 500."""
    refused = isinstance(error, ModelInvalidRequestError) or getattr(error, "status_code", 0) in (400, 422)
    named = any(word in str(error).lower() for word in ("tool", "schema", "response_format", "grammar"))
    return not isinstance(error, ContextOverflowError) and (refused or named)


def _ending(answer: AIMessage) -> str | None:
    return answer.response_metadata.get("finish_reason") or answer.response_metadata.get("stop_reason")


def _read(answer: AIMessage) -> Draft:
    if _ending(answer) in _TOO_LONG:
        raise InvalidReplyError(_text(answer), CUT_OFF)
    return read_reply(_text(answer))


def _is_prose(answer: AIMessage) -> bool:
    # A model that was cut off while it thought may have been about to call the tool.
    thinking = _ending(answer) in _TOO_LONG and (not answer.text or "<think>" in answer.text)
    return not (thinking or answer.tool_calls or answer.invalid_tool_calls or '"cues"' in answer.text)


def _text(answer: AIMessage) -> str:
    if answer.invalid_tool_calls:
        return answer.invalid_tool_calls[0]["args"] or ""
    calls = [call["args"] for call in answer.tool_calls]
    if len(calls) > 1 and all(isinstance(call.get("cues"), list) for call in calls):
        calls = [{"cues": [cue for call in calls for cue in call["cues"]]}]
    return json.dumps(calls[0], ensure_ascii=False) if calls else str(answer.text)
