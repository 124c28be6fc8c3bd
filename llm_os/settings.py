"""Settings from the environment and from `.env` in the working folder. The environment wins."""

import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from dotenv import load_dotenv
from platformdirs import user_data_path

from assistants.models.endpoint import PRESETS, Endpoint, parse_endpoint
from knowledge.models.choice import Choice
from storage.errors import UserError

ROLES = ("fallback", "cheap", "research", "code", "finance")
_LIMITS = {name: f"LLM_OS_MAX_{name.upper()}" for name in ("steps", "seconds", "tokens", "dollars")}
API_RATE = 600  # requests a minute, for each user


@dataclass(frozen=True)
class Oidc:
    issuer: str
    client_id: str
    client_secret: str | None = field(default=None, repr=False)
    admits: frozenset[str] = frozenset()  # the email addresses and domains that get an account, or "*"


@dataclass(frozen=True)
class Settings:
    home: Path
    database_url: str | None = field(default=None, repr=False)
    endpoint: Endpoint | None = None
    model: str | None = None
    preset_keys: dict[str, str] = field(default_factory=dict, repr=False)
    search_models: dict[str, Choice] = field(default_factory=dict)  # by role: "embedder" or "reranker"
    searxng_url: str | None = None
    allow_hosts: frozenset[str] = frozenset()
    sec_contact: str | None = None
    sec_url: str | None = None
    role_models: dict[str, str] = field(default_factory=dict)  # by a name in ROLES
    limits: dict[str, float] = field(default_factory=dict)  # the fields of a run's budget
    needs_approval: frozenset[str] = frozenset()
    transcription: tuple[Endpoint, str] | None = None  # and its model
    otlp_url: str | None = None
    storage_url: str | None = None
    temporal_address: str | None = None
    server_names: frozenset[str] = frozenset()
    api_origins: frozenset[str] = frozenset()
    api_rate: int = API_RATE
    oidc: Oidc | None = None


def load_settings() -> Settings:
    try:
        load_dotenv(".env", encoding="utf-8-sig")
    except ValueError as error:
        raise UserError("The .env file is not UTF-8 text; save it again as UTF-8.") from error
    os.environ.setdefault("LANCEDB_LOG", "error")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    return Settings(
        home=Path(_get("LLM_OS_HOME") or user_data_path("llm-os", appauthor=False)).expanduser().resolve(),
        database_url=_get("LLM_OS_DATABASE_URL"),
        endpoint=_endpoint(),
        model=_get("LLM_MODEL", "LLM_MODEL_ID"),
        # OPENAI_API_KEY is left out: it belongs to OPENAI_BASE_URL, wherever that points.
        preset_keys={
            name: key
            for name, preset in PRESETS.items()
            if name != "openai" and preset.key_variable and (key := _get(preset.key_variable))
        },
        search_models={
            role: search_model(chosen, _get(f"{variable}_URL"), _get(f"{variable}_KEY"))
            for role, variable in (("embedder", "LLM_OS_EMBEDDER"), ("reranker", "LLM_OS_RERANKER"))
            if (chosen := _get(variable))
        },
        searxng_url=_get("LLM_OS_SEARXNG_URL"),
        sec_contact=_get("LLM_OS_SEC_CONTACT"),
        sec_url=_get("LLM_OS_SEC_URL"),
        role_models={role: model for role in ROLES if (model := _get(f"LLM_OS_{role.upper()}_MODEL"))},
        limits={name: _amount(variable) for name, variable in _LIMITS.items() if _get(variable)},
        needs_approval=frozenset(re.findall(r"\w+", _get("LLM_OS_APPROVE") or "")),
        transcription=_transcription(),
        otlp_url=_get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"),
        allow_hosts=_listed("LLM_OS_ALLOW_HOSTS"),
        storage_url=_get("LLM_OS_STORAGE_URL"),
        temporal_address=_get("LLM_OS_TEMPORAL_ADDRESS"),
        server_names=frozenset(map(host_name, _listed("LLM_OS_SERVER_NAMES"))),
        api_origins=frozenset(origin.rstrip("/") for origin in _listed("LLM_OS_API_ORIGINS")),
        api_rate=math.ceil(_amount("LLM_OS_API_RATE")) if _get("LLM_OS_API_RATE") else API_RATE,
        oidc=_oidc(),
    )


def search_model(name: str, url: str | None, key: str | None) -> Choice:
    endpoint = parse_endpoint(url, key) if url else None
    return Choice(name.strip(), endpoint.base_url, endpoint.key) if endpoint else Choice(name.strip())


def _endpoint() -> Endpoint | None:
    """With both spellings set, a key goes with the address of the same spelling."""
    if url := _get("OPENAI_BASE_URL"):
        return parse_endpoint(url, _get("OPENAI_API_KEY", "LLM_API_KEY"))
    if url := _get("LLM_BASE_URL"):
        return parse_endpoint(url, _get("LLM_API_KEY", "OPENAI_API_KEY"))
    key = _get("OPENAI_API_KEY", "LLM_API_KEY")
    return parse_endpoint(PRESETS["openai"].base_url, key) if key else None


def _transcription() -> tuple[Endpoint, str] | None:
    url, model = _get("LLM_OS_TRANSCRIBE_URL"), _get("LLM_OS_TRANSCRIBE_MODEL")
    endpoint = parse_endpoint(url, _get("LLM_OS_TRANSCRIBE_KEY")) if url else _endpoint() if model else None
    return (endpoint, model or "whisper-1") if endpoint else None


def _oidc() -> Oidc | None:
    issuer, client = _get("LLM_OS_OIDC_ISSUER"), _get("LLM_OS_OIDC_CLIENT_ID")
    if issuer and client:
        admits = frozenset(each.removeprefix("@") for each in _listed("LLM_OS_OIDC_ADMIT"))
        return Oidc(issuer, client, _get("LLM_OS_OIDC_CLIENT_SECRET"), admits)
    if issuer or client:
        raise UserError("Only one of LLM_OS_OIDC_ISSUER and LLM_OS_OIDC_CLIENT_ID is set; set both, or neither.")
    return None


def host_name(address: str) -> str:
    """Of a URL or a Host header. Empty if it is neither."""
    try:
        return (urlsplit(address if "//" in address else f"//{address}").hostname or "").rstrip(".")
    except ValueError:
        return ""


def _listed(variable: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\s,;]+", (_get(variable) or "").lower()))


def _amount(variable: str) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?", value := _get(variable) or "") or not float(value):
        raise UserError(f"{variable} is {value}; set it to a plain number above zero.")
    return float(value)


def _get(*names: str) -> str | None:
    return next((value for name in names if (value := os.environ.get(name, "").strip())), None)
