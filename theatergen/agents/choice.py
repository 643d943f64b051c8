"""From what `llm` names to a Screenwriter. Each kind's libraries load only when it is used."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from theatergen.agents.screenwriter import Screenwriter
from theatergen.errors import InputError

if TYPE_CHECKING:
    import torch
    from langchain_core.language_models import BaseChatModel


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

        folder = Path(source := llm.removeprefix("hf:")).expanduser()
        return LocalScreenwriter(str(folder.resolve()) if folder.is_dir() else source, device())
    from theatergen.agents.chat import ChatScreenwriter, openai_model

    return ChatScreenwriter(openai_model(llm.removeprefix("openai:")) if isinstance(llm, str) else llm)
