"""Reads the environment and the settings file."""

import logging
import os
from collections import Counter
from pathlib import Path
from typing import Literal, get_args, get_origin

import msgspec
import platformdirs
from msgspec.structs import replace

from backscan.errors import InputError
from backscan.files.sources import Source, blaming
from backscan.files.yaml_text import yaml_values
from backscan.policies.schedules import Schedule
from backscan_models.db.connection import Database
from backscan_tasks.settings import Settings

_BROKER = "BACKSCAN_BROKER_URL"

_logger = logging.getLogger(__name__)


def open_database() -> Database:
    default = f"sqlite:///{platformdirs.user_data_path('backscan') / 'backscan.db'}"
    return Database(os.environ.get("BACKSCAN_DATABASE_URL") or default)


def broker_url() -> str:
    if not (url := os.environ.get(_BROKER, "").strip()):
        raise InputError("is not set", field=_BROKER, remedy="set it to redis://HOST:6379/0")
    return url


def load_settings() -> Settings:
    """The defaults, if no file is named."""
    if not (name := os.environ.get("BACKSCAN_CONFIG")):
        return Settings()
    source = Source(Path(name), named=True)
    with blaming(source.name):
        documents = [each.body for each in yaml_values(source.read())]
        if len(documents) > 1:
            raise InputError("has more than one YAML document", remedy="merge them")
        return _anchored(_checked(documents[0] if documents else {}), source.path.absolute().parent)


class LastGoodSettings:
    """A bad edit of the settings file must not stop a process that is already running."""

    def __init__(self) -> None:
        self._settings = load_settings()
        self._complaint = ""

    def __call__(self) -> Settings:
        try:
            self._settings, self._complaint = load_settings(), ""
        except InputError as error:
            if str(error) != self._complaint:
                _logger.error(
                    "keeping the last good settings", extra={"fields": {"reason": str(error)}}
                )
            self._complaint = str(error)
        return self._settings


def _checked(fields: object) -> Settings:
    if isinstance(fields, dict):
        fields = {name: value for name, value in fields.items() if value is not None}
    try:
        settings = msgspec.convert(fields, Settings)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$.")
        field = path.rstrip("`")
        raise InputError(problem, field=field, remedy=_remedy_for(field)) from None
    try:
        Schedule.parse(settings.schedule)
    except InputError as error:
        error.field = "schedule"
        raise
    for name, count in Counter(each.name for each in settings.clusters).items():
        if count > 1:
            raise InputError(f"has {name!r} twice", field="clusters", remedy="rename one")
    return settings


def _remedy_for(field: str) -> str:
    wanted = Settings.__annotations__.get(field)
    if get_origin(wanted) is Literal:
        return f"use {' or '.join(get_args(wanted))}"
    return "see docs/configuration.md for the fields"


def _anchored(settings: Settings, folder: Path) -> Settings:
    def anchor(path: str) -> str:
        return str(folder / Path(path).expanduser()) if path else ""

    clusters = tuple(replace(e, kubeconfig=anchor(e.kubeconfig)) for e in settings.clusters)
    policies = tuple(anchor(path or ".") for path in settings.policies)
    registries = tuple(replace(e, ca_file=anchor(e.ca_file)) for e in settings.registries)
    settings = replace(settings, registries=registries, trusted_root=anchor(settings.trusted_root))
    return replace(settings, clusters=clusters, policies=policies)
