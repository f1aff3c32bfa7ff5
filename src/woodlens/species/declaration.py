"""Checking a declared species. Whatever puts the answer in doubt gives "cannot tell"."""

from collections.abc import Sequence
from difflib import get_close_matches

from woodlens.core import Declaration, Identification, Sample, Verdict
from woodlens.io import name_key
from woodlens.species.fusion import Fusion
from woodlens.species.identifier import Identifier

# A verdict needs the declared species' probability to be at least CONSISTENT, or at most INCONSISTENT.
CONSISTENT, INCONSISTENT = 0.9, 0.05
# A modality conflicts with the answer when it favours another species this firmly, and by these odds.
_FIRM, _CONFLICTING_ODDS = 0.5, 4
# A taught name that is this similar to the declared one is suggested, in case of a typing mistake.
_NEAR_SPELLING = 0.85


def check_declared(
    declared: str, answer: Identification, samples: Sequence[Sample], model: Identifier, scale_mm: float | None
) -> Declaration:
    """`answer` must have every class among its candidates."""
    match = next((each for each in answer.candidates if _spelling(each.label) == _spelling(declared)), None)
    if match is None:
        names = {_spelling(label): label for label in model.classes}
        near = get_close_matches(_spelling(declared), names, n=1, cutoff=_NEAR_SPELLING)
        reason = "the model was not taught this species" + (f" (it knows {names[near[0]]})" if near else "")
        return Declaration(species=declared, verdict="cannot tell", probability=None, reasons=[reason])
    best = answer.candidates[0]
    reasons = [*_doubts(answer), *_magnification_doubts(samples, model, best.label, scale_mm)]
    if any(row["label"] == match.label and not row["photos"] for row in model.scores.get("classes", [])):
        reasons.append("the model was taught one specimen of this species, so its error there was never measured")
    if isinstance(model.predictor, Fusion):
        kinds = {each.kind for each in answer.evidence}
        used = [each for each in model.predictor.modalities if each.kind in kinds]
        if not any(each.has_class[model.classes.index(match.label)] for each in used):
            reasons.append(f"the model was taught no {' or '.join(each.kind for each in used)} of this species")
    verdict: Verdict = "cannot tell"
    if not reasons and match.probability >= CONSISTENT:
        verdict, reasons = "consistent", [f"of the {len(model.classes)} species taught, it is most like {match.label}"]
    elif not reasons and match.probability <= INCONSISTENT and match is not best:
        verdict, reasons = "inconsistent", [f"it is more like {best.label} ({best.probability:.1%})"]
    elif not reasons:
        reasons = [f"its probability is between {INCONSISTENT:.0%} and {CONSISTENT:.0%}, which decides nothing"]
    return Declaration(species=match.label, verdict=verdict, probability=match.probability, reasons=reasons)


def _doubts(answer: Identification) -> list[str]:
    doubts = list(answer.warnings)
    if answer.label is None:
        doubts.append("it is unlike anything that the model was taught")
    elif strange := [each.kind for each in answer.evidence if not each.familiar]:
        doubts.append(f"by its {' and '.join(strange)}, it is unlike anything taught")
    if any(each.probability >= max(_FIRM, _CONFLICTING_ODDS * each.support) for each in answer.evidence):
        doubts.append(
            "the evidence conflicts: " + ", ".join(f"{each.kind} says {each.label}" for each in answer.evidence)
        )
    return doubts


def _magnification_doubts(
    samples: Sequence[Sample], model: Identifier, label: str, scale_mm: float | None
) -> list[str]:
    if model.magnification is None or "photo" not in model.inputs:
        return []
    photos = (sample.photo for sample in samples if sample.photo is not None)
    doubts = (model.magnification.doubt(photo, model.classes.index(label), scale_mm) for photo in photos)
    return [f"a photo seems to be at another magnification: {doubt}" for doubt in dict.fromkeys(doubts) if doubt]


def _spelling(name: str) -> str:
    """Folders are often named with underscores where a document has spaces."""
    return name_key(name.replace("_", " "))
