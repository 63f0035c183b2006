"""Pipes that declare their schemas, with the interface of the Schemaflow package."""

from pipeproof.schemaflow import exceptions, ops, pipe, pipeline, types
from pipeproof.schemaflow.model import ModelPipe
from pipeproof.schemaflow.pipe import Pipe
from pipeproof.schemaflow.pipeline import Pipeline

__all__ = ["ModelPipe", "Pipe", "Pipeline", "exceptions", "ops", "pipe", "pipeline", "types"]
