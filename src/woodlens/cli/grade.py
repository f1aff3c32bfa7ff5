from woodlens.cli._boards import (
    FacesOption,
    JsonOption,
    MirrorChoice,
    MirrorOption,
    ResultsArgument,
    RulesOption,
    report_run,
)


def command(
    results: ResultsArgument,
    *,
    rules: RulesOption = "appearance",
    faces: FacesOption = None,
    mirror: MirrorOption = MirrorChoice.across,
    as_json: JsonOption = False,
) -> None:
    """Grade saved results again, with no new scan."""
    from woodlens.boards import judge
    from woodlens.cli._saved import open_saved
    from woodlens.core import Board

    saved, loaded = open_saved(results, rules, faces, mirror.value)
    judged = (judge(each, loaded, None) if isinstance(each, Board) else each for each in saved)
    report_run(judged, len(saved), as_json=as_json, with_defects=False)
