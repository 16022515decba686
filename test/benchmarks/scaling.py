"""Shows how time grows with the number of nodes, and memory with the size of the weights."""

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import MIB, best_of_three, convert_command, print_header, print_row

GENERATOR = Path(__file__).with_name("generated_models.py")


def generate(kind: str, size: int, folder: Path) -> Path:
    """In another process, so that this one stays small."""
    path = folder / f"{kind}{size}.onnx"
    subprocess.run([sys.executable, GENERATOR, kind, str(size), path], check=True)
    return path


def compare_node_counts(folder: Path) -> None:
    print_header("Graph", "10,000 nodes (s)", "100,000 nodes (s)", "Ratio")
    for kind in ("deep", "wide", "chain"):
        commands = [convert_command(generate(kind, size, folder)) for size in (10_000, 100_000)]
        small, large = (run.seconds for run in best_of_three(commands, folder / "output"))
        print_row(kind, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}")


def convert_heavy_model(folder: Path) -> None:
    model = generate("heavy", 3072, folder)
    variants = [("--target", "litert"), ("--weights", "q8_0")]
    commands = [["cp", "--reflink=never", f"{model}.data"]]
    copying, *runs = best_of_three(
        [*commands, *(convert_command(model, *flags) for flags in variants)], folder / "output"
    )
    print_header("3 GiB of weights", "Seconds", "Peak MiB", "Over cp")
    for flags, run in zip(variants, runs, strict=True):
        ratio = run.seconds / copying.seconds
        print_row(
            " ".join(flags), f"{run.seconds:.1f}", f"{run.peak_bytes / MIB:.0f}", f"{ratio:.1f}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare_node_counts(Path(scratch))
        convert_heavy_model(Path(scratch))
