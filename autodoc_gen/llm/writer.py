"""Asks an OpenAI-compatible server for summaries. A failure is a notice, never an error."""

import os
from urllib.parse import urlsplit

from autodoc_gen.config.settings import Llm
from autodoc_gen.errors import some
from autodoc_gen.llm.fact_check import invented
from autodoc_gen.report.report import LlmSummary

PROMPT = (
    "You write for engineers who must decide whether to deploy a neural network. From the facts given, and nothing "
    "else, write an executive summary of three or four plain sentences: what the model is, what it costs, where it "
    "runs, and what to watch for. Use only numbers that stand in the facts. Say nothing of its accuracy, training or "
    "purpose, which are not known. Use no Markdown."
)
_MOST_TOKENS = 1200
_MOST_CHARACTERS = 2000


class NoSummary(Exception):
    """Why a model has no summary."""


class _Fatal(NoSummary):
    """A failure that every later call would meet too."""


class Writer:
    """Gets summaries from one server, and stops asking after a failure that would only recur."""

    def __init__(self, settings: Llm) -> None:
        self.settings = settings
        self.base_url = settings.base_url or os.environ.get("OPENAI_BASE_URL") or None
        self._stopped: str | None = None
        """The words of the first fatal failure."""

    def identity(self, digest: str) -> list[str | None]:
        """All that a reply depends on, for a cache key."""
        return [PROMPT, self.settings.model, self.base_url, digest]

    def reply(self, digest: str) -> str:
        """The server's text, unchecked, or an empty one if it is of no use. Raises `NoSummary` if the call fails."""
        if not self._stopped:
            try:
                return self._ask(digest)
            except _Fatal as failure:
                self._stopped = str(failure)
        raise NoSummary(self._stopped)

    def checked(self, reply: str, digest: str) -> LlmSummary:
        """The reply as a summary. Raises `NoSummary` if it is empty or has figures that the digest lacks."""
        if not reply:
            raise NoSummary("the server's reply is empty, too long or cut short")
        if made_up := invented(reply, digest):
            raise NoSummary(f"{self.settings.model} gave figures that the report does not have ({some(made_up, 3)})")
        return LlmSummary(text=reply, model=self.settings.model)

    def _ask(self, digest: str) -> str:
        try:
            import openai
        except ImportError as error:
            raise _Fatal("the openai package is missing; install it, or the llm extra") from error
        official = not self.base_url or urlsplit(self.base_url).hostname == "api.openai.com"
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not key and official:
            raise _Fatal("OPENAI_API_KEY is not set")
        # Other servers still want some key, and many know only the older name of the limit.
        limit = {"max_completion_tokens" if official else "max_tokens": _MOST_TOKENS}
        try:
            with openai.OpenAI(
                api_key=key or "none", base_url=self.base_url, timeout=self.settings.timeout, max_retries=0
            ) as client:
                response = client.chat.completions.create(
                    model=self.settings.model,
                    messages=[{"role": "system", "content": PROMPT}, {"role": "user", "content": digest}],
                    extra_body=limit,
                )
            choice = response.choices[0]
            after_reasoning = (choice.message.content or "").rpartition("</think>")[2]
            text = " ".join(after_reasoning.split())
        except openai.APITimeoutError as error:
            raise _Fatal(f"the server gave no answer in {self.settings.timeout:g} s; raise llm.timeout") from error
        except openai.APIConnectionError as error:
            raise _Fatal("the server cannot be reached") from error
        except openai.APIStatusError as error:  # the server's own words may quote the key
            raise self._refusal(error.status_code) from error
        except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            raise NoSummary("the server's reply is malformed") from error  # with status 200, the SDK passes anything on
        if not text or len(text) > _MOST_CHARACTERS or choice.finish_reason == "length":
            return ""  # paid for like any other, so it is kept, and refused by `checked`
        return text.encode(errors="replace").decode()  # JSON may hold lone surrogates, which no file can

    def _refusal(self, status: int) -> NoSummary:
        lasting_causes = {
            401: "refused the key",
            403: "refused the key",
            404: f"has no model {self.settings.model}",
            429: "reports a rate limit",
        }
        if status in lasting_causes:
            return _Fatal(f"the server {lasting_causes[status]} (status {status})")
        return NoSummary(f"the server failed (status {status})")
