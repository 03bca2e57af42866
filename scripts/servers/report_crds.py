"""Lets a test cluster hold PolicyReports."""

from pathlib import Path

import yaml


def install_report_crds(cluster):
    for each in yaml.safe_load_all(Path(__file__).with_suffix(".yaml").read_text()):
        cluster.apply(each)
