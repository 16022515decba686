"""Converts models, runs the files on the real runtimes, and compares with the reference."""

from .build import dynamic, model_of, random_array, single_op, text_model
from .checks import assert_close, check, check_files, check_text, refusal
from .converter import Conversion, convert, run_circlet
from .reference import run_reference
from .runtimes import TARGETS, run_converted

__all__ = [
    "TARGETS",
    "Conversion",
    "assert_close",
    "check",
    "check_files",
    "check_text",
    "convert",
    "dynamic",
    "model_of",
    "random_array",
    "refusal",
    "run_circlet",
    "run_converted",
    "run_reference",
    "single_op",
    "text_model",
]
