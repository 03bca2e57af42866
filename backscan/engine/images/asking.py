"""Tells which policies may have to wait for a registry."""

import re

import msgspec

from backscan.policies.policy import Policy

_ASKS = re.compile(rb'"verifyImages":\[\{|"imageRegistry":\{|image\.[gG]etMetadata|getImageData')


def asks_registries(policy: Policy) -> bool:
    """It decides only when a policy is run, so a mistake costs time and never a result."""
    is_about_images = policy.info.kind.endswith("ImageValidatingPolicy")
    return is_about_images or bool(_ASKS.search(msgspec.json.encode(policy.document["spec"])))
