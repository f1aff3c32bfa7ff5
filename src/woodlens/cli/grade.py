from woodlens.cli import _boards as shared
from woodlens.core import Board


def command(
    results: shared.ResultsArgument,
    *,
    rules: shared.RulesOption = "appearance",
    faces: shared.FacesOption = None,
    mirror: shared.MirrorOption = "across",
    as_json: shared.JsonOption = False,
) -> None:
    """Grade saved results again, with no new scan."""
    from woodlens.boards import judge

    saved, loaded = shared.open_saved(results, rules, faces, mirror)
    judged = (judge(each, loaded, None) if isinstance(each, Board) else each for each in saved)
    shared.report_run(judged, len(saved), as_json=as_json, with_defects=False)
