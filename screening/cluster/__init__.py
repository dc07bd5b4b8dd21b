"""Runs tasks in process or on Dask. Nothing else imports Dask."""

from screening.cluster.runner import Runner
from screening.cluster.settings import Cluster

__all__ = ["Cluster", "Runner"]
