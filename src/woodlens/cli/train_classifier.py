from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli import _learning as shared
from woodlens.cli._console import log, progress
from woodlens.core import UsageError

_PAIRING = "A pairing of your own"
_EXPLANATION_LINES = 60


def command(
    data: shared.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    *,
    method: Annotated[str | None, typer.Option(help="One of `woodlens methods`.", show_default="default")] = None,
    backbone: Annotated[str | None, typer.Option(help="A network's name on Hugging Face, or its folder.")] = None,
    features: Annotated[
        str | None, typer.Option(help="Such as first-order,glcm or lbp or embedding.", rich_help_panel=_PAIRING)
    ] = None,
    reduction: Annotated[
        str | None,
        typer.Option(help="pca, kernel-pca, oblique-pca, fisher, factors or stepwise.", rich_help_panel=_PAIRING),
    ] = None,
    learner: Annotated[
        str | None,
        typer.Option(
            help="linear, tree, fuzzy, knn, svm, mlp, secant-mlp, pnn, boosted or forest.", rich_help_panel=_PAIRING
        ),
    ] = None,
    settings: shared.Settings = None,
    minutes: Annotated[float | None, typer.Option(min=0, help="Not used: no classifier is timed.")] = None,
    scale: Annotated[
        str | None, typer.Option(help="Millimetres a pixel of the photos, to check later ones against.")
    ] = None,
    seed: shared.Seed = 0,
    explain: Annotated[Path | None, typer.Option(metavar="FILE", help="Write all the rules as text.")] = None,
    report: shared.Page = None,
    as_json: shared.AsJson = False,
    no_cache: shared.NoCache = False,
    file_column: shared.FileColumn = None,
    spectrum_column: shared.SpectrumColumn = None,
    label_column: shared.LabelColumn = None,
    group_column: shared.GroupColumn = None,
) -> None:
    """Teach a classifier your photos or spectra, and measure it on groups that it didn't see."""
    from woodlens.core import noun
    from woodlens.io import Columns, refuse_overwriting, replacing
    from woodlens.methods import train_classifier

    refuse_overwriting([out, report, explain], [data])
    name = _method_name(method, features, reduction, learner)
    given = shared.parse_settings(settings) | ({"backbone": backbone} if backbone else {})
    # The option exists only so that all three `train` commands accept it.
    if minutes is not None:
        log(f"{name} has no use for --minutes.")
    columns = Columns(file_column, label_column, group_column, spectrum_column)
    training = train_classifier(
        data, out, method=name, scale=scale, columns=columns, cache=not no_cache,
        settings=given, seed=seed, tell=log, progress=progress,
    )  # fmt: skip

    samples = training.report.outcomes[0].answers.samples
    explanation = training.model.predictor.explanation
    if explain is not None:
        refuse_overwriting([explain], (file for sample in samples for file in sample.files))
        with replacing(explain) as partial:
            partial.write_text(explanation or f"{name} has no rules to print.", encoding="utf-8")
    elif explanation and not as_json:
        lines = explanation.splitlines()
        print("\n".join(lines[:_EXPLANATION_LINES]))
        more = len(lines) - _EXPLANATION_LINES
        print(f"  ... and {more} more lines: --explain FILE writes them all.\n" if more > 0 else "")
    try:
        shared.show_report(training.report, report, as_json=as_json)
    finally:
        if not as_json:
            scores = training.model.scores
            caveat = "by group" if scores["groups_given"] else "which may flatter"
            figure = (
                f"{scores['accuracy']:.1%} on {scores['photos']} of {training.model.training['photos']} {noun(samples)}"
            )
            print(f"\nSaved {out}. Cross-validated accuracy: {figure}, {caveat}.")


def _method_name(method: str | None, features: str | None, reduction: str | None, learner: str | None) -> str:
    if not (features or reduction or learner):
        return method or "default"
    if method:
        raise UsageError("--method has its own features, reduction and learner: give either it or those")
    parts = ((features or "embedding").replace(",", "+"), reduction, learner or "linear")
    return ":".join(filter(None, parts))
