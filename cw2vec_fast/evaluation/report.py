"""Format results as JSON data, or as tables whose first row is the header."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cw2vec_fast.config.summary import format_setting
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.evaluation.results import Result, Score

Settings = dict[str, Any]


def find_differing_settings(files: Sequence[Vectors]) -> list[Settings]:
    """Return the settings of each of `files`, limited to those whose values differ."""
    file_settings = [{**file.info().get("settings", {}), "dim": file.dim} for file in files]
    differing_names = [
        name
        for name in _list_setting_names(file_settings)
        if len({settings[name] for settings in file_settings if name in settings}) > 1
    ]
    return [
        {name: settings[name] for name in differing_names if name in settings}
        for settings in file_settings
    ]


def build_json_report(
    paths: Sequence[str], file_settings: list[Settings], results: Sequence[Result]
) -> dict[str, Any]:
    """Return `paths`, `file_settings` and `results` as the object that --json prints.

    The field names of `Result` and `Score` are public, and are also the JSON keys.
    """
    return {"files": list(paths), "settings": file_settings, "results": list(map(asdict, results))}


def describe_coverage(result: Result) -> str:
    """Return one line that states how many items of `result` were scored."""
    counts = f"{result.shared:,} of {result.total:,} {result.unit}"
    return f"{result.task} {result.name}: scored on {counts}"


def build_summary_table(
    paths: Sequence[str], file_settings: list[Settings], results: Sequence[Result]
) -> list[list[str]]:
    """Return a row for each of `paths`, with its `file_settings` and its overall `results`."""
    columns = [["file", *paths]]
    for name in _list_setting_names(file_settings):
        columns.append(
            [name, *(format_setting(settings.get(name, "-")) for settings in file_settings)]
        )
    for label, result in zip(_make_set_labels(results), results, strict=True):
        overall_scores = [score for score in result.scores if score.section is None]
        for score in overall_scores:
            heading = f"{label}:{score.metric}" if len(overall_scores) > 1 else label
            columns += _format_score(heading, score)
    return list(map(list, zip(*columns, strict=True)))


def build_detailed_table(paths: Sequence[str], results: Sequence[Result]) -> list[list[str]]:
    """Return a column for each of `paths`, with its coverage and section scores in `results`."""
    rows = [["set", "section", "items", "measure", *paths]]
    for label, result in zip(_make_set_labels(results), results, strict=True):
        rows.append([label, "all", str(result.total), "covered", *map(str, result.covered)])
        for score in result.scores:
            section = "all" if score.section is None else score.section or "no section"
            item_count = str(result.shared if score.items is None else score.items)
            rows += (
                [label, section, item_count, *cells] for cells in _format_score(score.metric, score)
            )
    return rows


def _list_setting_names(file_settings: list[Settings]) -> list[str]:
    return list(dict.fromkeys(name for settings in file_settings for name in settings))


def _make_set_labels(results: Sequence[Result]) -> list[str]:
    """Return each test set's file name without directory and suffixes, unless that is ambiguous."""
    stems = [Path(result.name).name.split(".")[0] for result in results]
    stem_counts = Counter(stems)
    return [
        stem if stem and stem_counts[stem] == 1 else f"{result.task}:{result.name}"
        for stem, result in zip(stems, results, strict=True)
    ]


def _format_score(name: str, score: Score) -> list[list[str]]:
    """Return the cells for the values of `score`, and for its standard deviations if it has any."""
    series = {name: score.values, f"{name}:sd": score.spreads}
    return [
        [heading, *("n/a" if value is None else f"{value:.2f}" for value in values)]
        for heading, values in series.items()
        if values is not None
    ]
