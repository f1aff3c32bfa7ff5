"""Each kind of evidence alone, the paper's vote, and calibrated fusion, on the same folds of real photos.

Usage: python benchmarks/fusion.py DATA, where DATA holds endgrain-fips and barkvn20.
"""

import sys
from pathlib import Path

import woodlens

SETS = {"endgrain-fips": "pores+bigd+glcm", "barkvn20/samples.csv": "bigd+glcm+percentiles"}


def main(data, *names):
    for name in names or SETS:
        methods = [*(f"{kind}:svm" for kind in SETS[name].split("+")), "bigd:linear", "vote-fusion", "fusion"]
        records = woodlens.compare(Path(data, name), methods, settings={"evidence": SETS[name]}).records()
        print(f"\n{name}: {records[0]['photos']} photos scored, in {records[0]['groups']} groups\n")
        print("| method | accuracy | 95% interval | kappa | calibration error |\n| --- | --- | --- | --- | --- |")
        for record in records:
            interval = "{:.1%} to {:.1%}".format(*record["accuracy_95"])
            figures = "{accuracy:.1%} | {interval} | {kappa:.3f} | {calibration_error:.1%}".format(
                interval=interval, **record
            )
            print(f"| `{record['method']}` | {figures} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
