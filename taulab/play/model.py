"""Where a model is served and how to call it. Holds the name of the key's variable, and never the key."""

import os
import re
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, JsonValue, field_validator, model_validator

from taulab.core.errors import InputError
from taulab.core.messages import Record

_NOT_SAMPLING = re.compile(r"model|messages|tools|stream|n|seed|.*(url|api_base|headers|retries|fallbacks)")
_SECRET = re.compile(r"(api|access|secret)[_-]?(key|token)|credentials|password|session_token|ad_token", re.IGNORECASE)


class Model(Record):
    model_config = ConfigDict(hide_input_in_errors=True, allow_inf_nan=False)

    name: str = Field(min_length=1)
    """A litellm model name. With a `url`, a name without a provider is served OpenAI-style."""
    url: str | None = None
    key_env: str | None = None
    """The environment variable that holds the key. A server with a `url` is sent no other."""
    transport: Literal["litellm", "direct"] = "litellm"
    sampling: dict[str, JsonValue] = Field(default_factory=dict)
    label: str | None = None
    """What to call the model in results, where two servers use one name for different weights."""

    input_price: float | None = Field(default=None, ge=0)
    output_price: float | None = Field(default=None, ge=0)
    """Both in dollars per million tokens. They replace litellm's price list."""

    request_timeout: float = Field(default=300, gt=0)
    retries: int = Field(default=5, ge=0)
    backoff: float = Field(default=0.5, ge=0)
    """Seconds before the first retry; it doubles each time."""
    max_reply_bytes: int = Field(default=2_000_000, gt=0)
    requests_per_minute: float | None = Field(default=None, gt=0)
    tokens_per_minute: float | None = Field(default=None, gt=0)
    max_in_flight: int | None = Field(default=None, gt=0)

    @field_validator("url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if re.search(r",\s*https?://", url):
            raise ValueError("must be one URL. To give each model its own, use a table for each in a TOML file")
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must start with http:// or https://, as in http://localhost:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("is stored with the run, so it may hold no password or query; use key_env")
        return parts.geturl().rstrip("/").removesuffix("/chat/completions")

    @field_validator("key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        # Some providers' keys look like identifiers, but those are long and of mixed case.
        if name is not None and not (name.isidentifier() and (name.isupper() or len(name) < 24)):
            raise ValueError("must be the name of an environment variable, such as MY_API_KEY, and not the key")
        return name

    @field_validator("sampling")
    @classmethod
    def _only_sampling(cls, sampling: dict[str, Any]) -> dict[str, Any]:
        # What is in extra_body is sent beside the other settings, and overrides them.
        if not isinstance(extra := sampling.get("extra_body"), dict | None):
            raise ValueError("extra_body must be a JSON object")
        for name in (*sampling, *(extra or ())):
            if _NOT_SAMPLING.fullmatch(name) or _SECRET.search(name):
                raise ValueError(f"{name!r} is not a sampling setting; keys, URLs, seeds and retries have their own")
        # 0 and 0.0 are one setting, and must give one cell.
        return {
            name: int(value) if isinstance(value, float) and value.is_integer() else value
            for name, value in sampling.items()
            if value is not None
        }

    @model_validator(mode="after")
    def _both_prices(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both input_price and output_price, or neither")
        return self

    def key(self) -> str | None:
        if self.key_env is None:
            return None
        key = os.environ.get(self.key_env, "").strip()
        if not key:
            raise InputError(
                f"The environment variable {self.key_env}, which holds the key of {self.name}, is not set."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"The key in {self.key_env} holds a line break or another character that no key has.")
        return key
