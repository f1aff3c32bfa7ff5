"""Grading and cutting saved results."""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import woodlens
from workloads import Workload, command

KINDS = ("live_knot", "live_knot", "dead_knot", "cracked_knot", "crack", "resin", "pith")
SHORT_BILL = Path(__file__).resolve().parents[2] / "examples" / "bill.csv"


def result(seed: int, length_mm: float, defects: int) -> dict[str, Any]:
    rng, found = random.Random(seed), []
    for kind in rng.choices(KINDS, k=defects):
        along, across = (rng.uniform(4, 35),) * 2 if kind.endswith("knot") else (rng.uniform(10, 120), 4)
        start, near = rng.uniform(0, length_mm - along), rng.uniform(0, 150 - across)
        spans = {"along_mm": (start, start + along), "across_mm": (near, near + across)}
        found.append({"kind": kind} | {key: [round(end, 1) for end in span] for key, span in spans.items()})
    return {"source": f"{seed}.jpg", "length_mm": length_mm, "width_mm": 150, "defects": found}


def save(path: Path, count: float, length_mm: float = 4800, defects: int = 15) -> Path:
    path.write_text("".join(json.dumps(result(seed, length_mm, defects)) + "\n" for seed in range(int(count))))
    return path


def write_bill(path: Path, parts: float) -> Path:
    """Two parts in three have a small quantity, half have a grade, and one in six is of random length."""
    rng, lines = random.Random(0), ["part,length_mm,value,quantity,quality,max_length_mm"]
    for number in range(int(parts)):
        length, quality = rng.randrange(150, 2400), rng.choice(["", "", "", "A", "B", "C"])
        value = (length / 100) ** 1.1 * {"": 1, "A": 0.8, "B": 0.6, "C": 0.4}[quality] * rng.uniform(0.85, 1.15)
        quantity, longest = rng.randint(1, 12) if number % 3 else "", "" if number % 6 else 2 * length
        lines.append(f"part {number},{length},{value:.2f},{quantity},{quality},{longest}")
    path.write_text("\n".join(lines))
    return path


def workloads(scratch: Path) -> Iterator[Workload]:
    results, bill = scratch / "results.jsonl", scratch / "bill.csv"

    def grade_in_python(count: float) -> Callable[[], object]:
        save(results, count)
        return lambda: [woodlens.grade(board, "example") for board in woodlens.read_results(results)]

    def cut_to_bill(parts: float) -> Callable[[], object]:
        return command("cut", save(results, 20, 6000, 20), "--cut-bill", write_bill(bill, parts), "--json")

    def cut_one(parts: float, metres: float) -> Callable[[], object]:
        (board,) = woodlens.read_results(save(results, 1, 1000 * metres, int(4 * metres)))
        write_bill(bill, parts)
        return lambda: woodlens.cut(board, bill)

    def cut_many(count: float) -> Callable[[], object]:
        return command("cut", save(results, count), "--cut-bill", SHORT_BILL, "--saw-csv", scratch / "saw.csv")

    yield Workload("grade saved results", "command", 1000, "boards", lambda n: command("grade", save(results, n)))
    yield Workload("grade by every kind of rule", "Python", 500, "boards", grade_in_python)
    yield Workload("cut saved results to 4 parts", "command", 300, "boards", cut_many)
    yield Workload("cut 20 boards of 6 m", "command", 60, "parts", cut_to_bill)
    yield Workload("cut one board of 6 m", "Python", 60, "parts", lambda parts: cut_one(parts, 6))
    yield Workload("cut one board to 60 parts", "Python", 6, "m", lambda metres: cut_one(60, metres))
