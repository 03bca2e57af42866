"""Gives a run its registries."""

from backscan.registry.live.registries import LiveRegistries
from backscan_models.db.connection import Database
from backscan_tasks.settings import Settings


def registries_for(database: Database, settings: Settings) -> LiveRegistries:
    return LiveRegistries(settings.registry_options)
