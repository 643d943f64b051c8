"""From what `llm` names to a Screenwriter. Each kind's libraries load only when it is used."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from theatergen.agents.playwright import CAPABLE, Writer
from theatergen.agents.screenwriter import Screenwriter
from theatergen.errors import InputError, LLMError

if TYPE_CHECKING:
    import torch
    from langchain_core.language_models import BaseChatModel

    from theatergen.agents.judge import VisionJudge

Author = Callable[[list[dict[str, str]]], str]  # from a chat to its answer


def check_llm(llm: object) -> None:
    if not isinstance(llm, str):
        known = llm is None or hasattr(llm, "bind_tools")
    else:
        kind, _, name = llm.partition(":")
        known = llm == "pocket" or (kind in ("openai", "hf") and bool(name))
    if not known:
        raise InputError(
            f"Unknown language model {llm!r}. Use pocket, openai:MODEL, hf:REPO or a LangChain chat model."
        )


def screenwriter_for(llm: "str | BaseChatModel", device: "Callable[[], torch.device]") -> Screenwriter:
    if llm == "pocket":
        from theatergen.agents.pocket import PocketScreenwriter

        return PocketScreenwriter(device())
    if isinstance(llm, str) and llm.startswith("hf:"):
        from theatergen.agents.local import LocalScreenwriter

        return LocalScreenwriter(llm.removeprefix("hf:"), device())
    from theatergen.agents.chat import ChatScreenwriter, openai_model

    return ChatScreenwriter(openai_model(llm.removeprefix("openai:")) if isinstance(llm, str) else llm)


def is_in_process(llm: "str | BaseChatModel") -> bool:
    return isinstance(llm, str) and not llm.startswith("openai:")


def llm_name(llm: "str | BaseChatModel") -> str:
    return llm if isinstance(llm, str) else str(getattr(llm, "model", None) or type(llm).__name__)


def author_for(llm: "str | BaseChatModel", device: "Callable[[], torch.device]", schema: dict[str, Any]) -> Author:
    """For longer work than a turn's. A model in this process is held to `schema`; others follow their prompt."""
    if isinstance(llm, str) and llm.startswith("hf:"):
        from theatergen.agents.local import LocalModel

        return LocalModel(llm.removeprefix("hf:"), device(), schema).answer
    return _chat_author(llm)


def writer_for(llm: "str | BaseChatModel", screenwriter: Callable[[], Screenwriter]) -> Writer:
    """For the playwright. A model in this process is the Screenwriter's own, so that it is loaded once."""
    if llm == "pocket":
        raise LLMError(f"The pocket language model knows only single turns, and cannot plan a storyboard. {CAPABLE}")
    if isinstance(llm, str) and llm.startswith("hf:"):
        from theatergen.agents.local import LocalScreenwriter

        local = screenwriter()
        assert isinstance(local, LocalScreenwriter)
        return local.model.answer
    author = _chat_author(llm)
    return lambda chat, _: author(chat)


def _chat_author(llm: "str | BaseChatModel") -> Author:
    from theatergen.agents.chat import ask, openai_model

    model = openai_model(llm.removeprefix("openai:")) if isinstance(llm, str) else llm
    return lambda chat: str(ask(model, chat).text)


def judge_for(judge: "str | BaseChatModel") -> "VisionJudge":
    from theatergen.agents.chat import openai_model
    from theatergen.agents.judge import VisionJudge

    if isinstance(judge, str) and judge.startswith("openai:") and (name := judge.removeprefix("openai:")):
        return VisionJudge(openai_model(name))
    if isinstance(judge, str) or not hasattr(judge, "bind_tools"):
        raise InputError(f"Unknown judge {judge!r}. Use openai:MODEL or a LangChain chat model that takes pictures.")
    return VisionJudge(judge)
