"""The result of `benchmark` in the terminal."""

from pathlib import Path

from autodoc_gen.render.console.screen import Screen
from autodoc_gen.render.tables.measurements import node_times_table, runtime_text, shapes_text
from autodoc_gen.report import units
from autodoc_gen.report.measurements import Measurement


def print_measurement(measurement: Measurement, file: Path) -> None:
    """Print the timings, the slowest nodes, and where the record went."""
    screen = Screen()
    screen.line(
        f"{measurement.label}: {runtime_text(measurement)}, for {shapes_text(measurement.input_shapes)}", "bold"
    )
    screen.pairs(
        [
            ("Median", units.duration(measurement.median_ms), f"of {units.plural(measurement.runs, 'run')}"),
            ("90th percentile", units.duration(measurement.p90_ms), ""),
            ("Loading", units.duration(measurement.load_ms), ""),
            ("Memory", units.size(measurement.peak_memory_bytes), "that the process grew by"),
        ]
    )
    screen.table("The slowest nodes, under the profiler", node_times_table(measurement, 5))
    screen.line()
    if measurement.fallback:
        screen.line(f"These fell back to the CPU: {', '.join(measurement.fallback)}.", "yellow")
    if not measurement.steady:
        screen.line("The median did not settle to within 2%. Is something else running?", "yellow")
    screen.line(f"Added to {file}. Commit it, and the model's pages will show it.")
