"""A vision chat model, for what a detector cannot see: whether actions and expressions show."""

import base64
import io
import json

from langchain_core.language_models import BaseChatModel
from PIL import Image, ImageOps
from pydantic import BaseModel, ValidationError

from theatergen.agents.briefing import prompt
from theatergen.agents.chat import ask
from theatergen.agents.screenwriter import InvalidReplyError
from theatergen.book.model import Book
from theatergen.book.reading import read_json
from theatergen.errors import BookError, LLMError

SIDE = 768
MOST_FINDINGS, LONGEST_FINDING = 4, 300


class _Verdict(BaseModel):
    findings: list[str]


class VisionJudge:
    def __init__(self, model: BaseChatModel) -> None:
        self._model = model

    def __call__(self, image: Image.Image, book: Book) -> list[str]:
        if not book.characters:
            return []
        ImageOps.contain(image, (min(SIDE, max(image.size)),) * 2).save(jpeg := io.BytesIO(), "JPEG", quality=90)
        cast = [{"is": entry.prompt, "box": entry.box} for entry in book.characters]
        content = [
            {"type": "text", "text": json.dumps({"size": book.size, "characters": cast}, ensure_ascii=False)},
            {"type": "image", "base64": base64.b64encode(jpeg.getvalue()).decode(), "mime_type": "image/jpeg"},
        ]
        chat: list[dict[str, object]] = [
            {"role": "system", "content": prompt("judge")},
            {"role": "user", "content": content},
        ]
        try:
            verdict = _Verdict.model_validate(read_json(ask(self._model, chat).text))
        except BookError, InvalidReplyError, ValidationError:
            raise LLMError("The judge did not answer with a list of findings.") from None
        except LLMError as error:  # a provider's words may quote its key, and these are kept with the frame
            raise LLMError(f"The judge's model failed with {type(error.__cause__ or error).__name__}.") from error
        return [finding.strip()[:LONGEST_FINDING] for finding in verdict.findings if finding.strip()][:MOST_FINDINGS]
