"""The ASKWELL_* variables. docs/settings.md describes each."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ASKWELL_", env_ignore_empty=True)

    data_dir: Path = user_data_path("askwell", appauthor=False)
    database_url: str | None = None
    public_url: str | None = None
    encoder: str = "intfloat/e5-small-v2"
    generator: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    device: str | None = None
    threads: int = Field(default=max(1, (os.cpu_count() or 2) - 1), ge=1)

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
    def address_file(self) -> Path:
        """Where the server notes its address, so that commands can print links that work."""
        return self.data_dir / "address"

    @property
    def link_base(self) -> str:
        if self.public_url:
            return self.public_url
        return self.address_file.read_text() if self.address_file.exists() else "http://127.0.0.1:8000"
