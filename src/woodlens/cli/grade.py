from woodlens.cli import _boards as shared


def command(
    results: shared.ResultsArgument,
    *,
    rules: shared.RulesOption = "appearance",
    faces: shared.FacesOption = None,
    mirror: shared.MirrorOption = "across",
    as_json: shared.JsonOption = False,
) -> None:
    """Grade saved results again, with no new scan."""
    from woodlens.boards import each_board, judge

    saved, loaded = shared.open_saved(results, rules, faces, mirror)
    judged = each_board(lambda board: judge(board, loaded, None), saved)
    shared.report_run(judged, len(saved), as_json=as_json, with_defects=False)
