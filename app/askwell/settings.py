"""The ASKWELL_* variables. docs/settings.md describes each."""

import re
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from askwell.cores import usable_cores


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ASKWELL_", env_ignore_empty=True)

    data_dir: Path = user_data_path("askwell", appauthor=False)
    database_url: str | None = None
    public_url: str | None = None
    encoder: str = "intfloat/e5-small-v2"
    generator: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    device: str | None = None
    threads: int = Field(default_factory=lambda: max(1, usable_cores() - 1), ge=1)
    trusted_proxies: str = "127.0.0.1"
    rate_limit: int = Field(default=30_000, ge=10)
    metrics_token: SecretStr | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_issuer: str | None = None
    oidc_sign_up: bool = False
    llm_model: str | None = None
    llm_url: str | None = None
    llm_key: SecretStr | None = None
    llm_concurrency: int = Field(default=4, ge=1, le=64)
    llm_rate_limit: int = Field(default=600, ge=1, le=60_000)
    llm_timeout: float = Field(default=60, gt=0, le=3600)
    llm_max_tokens: int = Field(default=1024, ge=1)

    @field_validator("llm_url")
    @classmethod
    def _usable_endpoint(cls, url: str | None, info: ValidationInfo) -> str | None:
        if url and not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?(/[^\s?#]*)?", url):
            raise ValueError("Must be like http://127.0.0.1:11434/v1, with no query and no password in it")
        if url and not info.data.get("llm_model"):
            raise ValueError("Needs ASKWELL_LLM_MODEL too")
        return url and url.rstrip("/")

    @field_validator("llm_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not re.fullmatch(r"\s*[!-~]+\s*", key.get_secret_value(), re.ASCII):
            raise ValueError("Must be ASCII, with no spaces")
        return key and SecretStr(key.get_secret_value().strip())

    @field_validator("oidc_issuer")
    @classmethod
    def _usable_issuer(cls, issuer: str | None, info: ValidationInfo) -> str | None:
        if issuer and not (info.data.get("oidc_client_id") and info.data.get("public_url")):
            raise ValueError("Needs ASKWELL_OIDC_CLIENT_ID and ASKWELL_PUBLIC_URL too")
        if issuer and not issuer.startswith(("https://", "http://127.0.0.1:", "http://localhost:")):
            raise ValueError("Must start with https://")
        if issuer and not find_spec("authlib"):
            raise ValueError("Needs the extra: pip install '.[oidc]'")
        return issuer

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("database_url")
    @classmethod
    def _with_driver(cls, url: str | None) -> str | None:
        if url is None or url.startswith("sqlite:///"):
            return url
        scheme, _, rest = url.partition("://")
        if scheme not in ("postgres", "postgresql", "postgresql+psycopg"):
            raise ValueError("Must start with postgresql:// or sqlite:///")
        return f"postgresql+psycopg://{rest}"

    @field_validator("public_url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://")):
            raise ValueError("Must start with http:// or https://")
        return url and url.rstrip("/")

    @property
    def url(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir / 'askwell.sqlite'}"

    @property
    def queue_url(self) -> str:
        """Where DBOS keeps its tables. On SQLite that is a file of its own, so it never holds up an answer."""
        return f"sqlite:///{self.data_dir / 'queue.sqlite'}" if self.url.startswith("sqlite") else self.url

    @property
    def uploads_dir(self) -> Path:
        return self.data_dir / "uploads"

    @property
    def artifacts_dir(self) -> Path:
        return self.data_dir / "artifacts"

    @property
    def models_dir(self) -> Path:
        return self.data_dir / "models"

    @property
    def path_prefix(self) -> str:
        return urlsplit(self.public_url or "").path

    @property
    def llm_host(self) -> str | None:
        return urlsplit(self.llm_url).netloc if self.llm_url else None

    @property
    def address_file(self) -> Path:
        """Where the server notes its address, so that commands can print links that work."""
        return self.data_dir / "address"

    @property
    def link_base(self) -> str:
        if self.public_url:
            return self.public_url
        return self.address_file.read_text() if self.address_file.exists() else "http://127.0.0.1:8000"
